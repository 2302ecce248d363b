//! An unfinished nest as the list that R holds while it fills in the statements.

use llvmr_ir::Result;
use llvmr_loops::{Counters, Gap, Kernel, Nest, Panel, SharedLoop};

use super::field;
use crate::r::{Arg, FromR, Sexp, ToR};
use crate::record;

/// Converts each struct to and from a list with the names of its fields.
macro_rules! lists {
    ($($Struct:ident { $($name:ident),* })*) => {$(
        impl ToR for $Struct {
            fn to_r(self) -> Result<Sexp> {
                record!($($name = self.$name),*).to_r()
            }
        }

        impl FromR<'_> for $Struct {
            fn from_r(arg: Arg<'_>) -> Result<Self> {
                Ok(Self { $($name: field(arg.sexp, stringify!($name)).get()?),* })
            }
        }
    )*};
}

lists! {
    Nest {
        before, entry, exit, gaps, latches, parallel_latches, kernels, shared_loops, older_variables
    }
    Gap { statement, indices, block, after }
    Kernel { start, terms_latch, lanes_latch, lanes, copies, panel }
    Panel { is_packed, block, filling, using, first_term, most_terms }
    Counters { term, lane }
    SharedLoop { counter, fork, entry, exit, from, to, step, statements }
}
