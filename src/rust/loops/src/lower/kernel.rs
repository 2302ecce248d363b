//! The parts of a register tile that are worked on once it has its statements.

use llvmr_ir::{Block, Value};

use super::Gap;

/// The loops over the terms of a block of sums.
pub struct Kernel {
    /// The block before them.
    pub start: Block,
    /// The last block of the innermost loop over terms.
    pub terms_latch: Block,
    pub lanes_latch: Block,
    pub lanes: u32,
    /// The statements of each vector of sums.
    pub copies: Vec<Vec<Gap>>,
    pub panel: Option<Panel>,
}

/// Empty loops that run before the first of several kernels with the same rows and terms.
pub struct Panel {
    /// The variable that says whether they have run. It is made just before the loop of kernels.
    pub is_packed: Value,
    /// Their body.
    pub block: Block,
    pub filling: Counters,
    /// The same counters in the kernel.
    pub using: Counters,
    pub first_term: Value,
    pub most_terms: u32,
}

#[derive(Clone, Copy)]
pub struct Counters {
    pub term: Value,
    pub lane: Value,
}
