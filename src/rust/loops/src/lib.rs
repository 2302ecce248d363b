//! Index expressions, array views, loop nests and schedules.

mod expr;
mod isl;
mod jam;
mod lower;
mod machine;
mod registers;
mod schedule;
mod tree;

pub use expr::{Comparison, Expr, Op};
pub use jam::unroll_and_jam;
pub use lower::{
    Binding, Bindings, Counters, Gap, Kernel, Layout, Nest, Overflow, Panel, SharedLoop, View,
    close_gap, emit_expr, whole_number,
};
pub use machine::Machine;
pub use registers::tile_registers;
pub use schedule::{Problem, Tiling, affine, loops_of_map};
pub use tree::Node;
