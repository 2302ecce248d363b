//! What the branches on a path say about the values of a function, so that a condition that is
//! tested twice goes the same way twice.

mod facts;
mod merges;
mod ranges;
mod symbols;
mod terms;

pub use facts::Facts;
pub use merges::{Merge, merges};
pub use ranges::Ranges;
pub use symbols::Symbols;
pub use terms::{NIL, Term, TermId, Terms};
