//! What a function is seen to do with its inputs, and what it is seen to do wrong.

use super::term::{Term, Text};
use crate::api::TypeSet;
use crate::snapshot::{FuncId, InstId, Location};

/// One use of an input, or of a part of one. `site` is in the function that the terms belong to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Use {
    pub site: InstId,
    pub subject: Term,
    pub kind: UseKind,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UseKind {
    /// The named routine takes only these types.
    Needs(&'static str, TypeSet),
    /// Its tests leave a few types, and the routine cannot take those in `has`.
    Misreads {
        routine: &'static str,
        needs: TypeSet,
        has: TypeSet,
    },
    Coerces(&'static str, TypeSet),
    /// The named routine tells these types from others.
    Tests(&'static str, TypeSet),
    /// Its type code is taken, for whatever purpose.
    AsksType,
    /// A `switch` on its type has these cases.
    Switches(Vec<i64>),
    /// Its extents are read.
    Matrix,
    /// Elements from the first to the last of these 0-based indices are read.
    Reads(Option<Term>, Option<Term>),
    EqualsInteger(i64),
    EqualsString(Text),
    /// It is taken from a pairlist, as the arguments of `.External` are.
    Taken,
    Writes,
    /// It is handed to code that may write to it, or a value that may be it is written to.
    MayWrite,
}

impl UseKind {
    pub(super) fn substitute(&self, inputs: &[Option<Term>]) -> Self {
        let bound = |term: &Option<Term>| term.as_ref()?.substitute(inputs);
        match self {
            Self::Reads(first, last) => Self::Reads(bound(first), bound(last)),
            _ => self.clone(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fault {
    pub function: FuncId,
    pub location: Option<Location>,
    pub kind: FaultKind,
    /// Where a helper does it, if `location` is the call that hands the helper the object.
    pub access: Option<Location>,
    /// The object came from the function's caller.
    pub(super) passed: bool,
    /// The object is in a slot of one that the routine was given.
    pub on_slot: bool,
    /// The object has attributes that are not known.
    pub may_be_tagged: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FaultKind {
    TypeMismatch {
        routine: &'static str,
        needs: TypeSet,
        has: TypeSet,
    },
    /// A `CHARSXP` is stored where an R value belongs.
    BareString {
        routine: &'static str,
        exposure: Exposure,
    },
    /// The array for `mkNamed()` has so many names, and no empty string after them.
    Unterminated {
        names: i64,
    },
    /// `index` is 0-based.
    IndexRange {
        index: i64,
        length: i64,
    },
    /// The index is the length of the vector, or more, whatever that length is.
    PastTheEnd,
    /// `param` is a parameter of the routine that was asked about.
    ModifiesArgument {
        param: u32,
    },
}

/// When R code gets to see what is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exposure {
    Always,
    /// A list may only serve to keep objects alive.
    IfReturned,
}
