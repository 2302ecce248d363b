//! What the branches on a path say about the values of a function, so that a condition that is
//! tested twice goes the same way twice.

mod arms;
mod facts;
mod merges;
mod ranges;
mod remembered;
mod symbols;
mod terms;

pub use arms::{Arm, arms};
pub use facts::Facts;
pub use merges::{Merge, merges};
pub use ranges::Ranges;
pub use remembered::{Assignments, Read, Remembered, assignments};
pub use symbols::Symbols;
pub use terms::{Factors, NIL, Term, TermId, Terms};
