//! What may be unset in a new vector, and where that shows.

use std::collections::BTreeMap;

use super::loops::Sweep;
use crate::checks::flow::Role;
use crate::snapshot::{BlockId, InstId, Location, Operand, Site};

/// A vector or block of memory that nothing has written to.
#[derive(Clone, Copy)]
pub struct Fresh {
    /// The call that makes it, or the parameter by which a helper gets it.
    pub origin: Operand,
    pub role: Role,
    /// The number of elements and their bytes, if both are small constants.
    pub elements: Option<(u32, i64)>,
}

/// What is not set on a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    Whole,
    /// The elements whose bits are not in this set.
    Outside(u64),
    /// The elements that the loop with this header passes over.
    Skipped(BlockId),
    /// The elements before the first that this loop sets.
    Before(BlockId),
    /// The elements that a helper's loop leaves out.
    InHelper,
    /// All but as many bytes as it has elements.
    Tail,
}

#[derive(Clone, Copy)]
pub struct Use {
    pub gap: Gap,
    pub is_doubtful: bool,
    /// The branch that leads past a write.
    pub turn: Option<Location>,
    /// The load, which may be in a helper.
    pub read: Option<Site>,
    /// It is returned as an element of a list.
    pub is_in_list: bool,
}

#[derive(Default)]
pub struct Uses {
    pub reads: BTreeMap<InstId, Use>,
    pub returns: BTreeMap<Option<Location>, Use>,
    /// The instructions that may be the first to write to it.
    pub writers: BTreeMap<InstId, Option<Sweep>>,
}
