//! Index expressions, array views, loop nests and schedules.

mod expr;
mod isl;
mod jam;
mod lower;
mod schedule;
mod tree;

pub use expr::{Comparison, Expr, Op};
pub use jam::unroll_and_jam;
pub use lower::{
    Binding, Bindings, Gap, Layout, Nest, Overflow, View, close_gap, emit_expr, whole_number,
};
pub use schedule::{Problem, affine, loops_of_map};
pub use tree::Node;
