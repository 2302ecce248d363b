//! Loop nests, emitted in three steps, since the statements come from R code that may jump:
//! the loops with a gap for each statement, then each gap, and then the nest is finished or abandoned.

use std::collections::HashSet;

use llvmr_ir::llvm_sys::{LLVMOpcode::LLVMAlloca, core::LLVMMoveBasicBlockAfter};
use llvmr_ir::{Block, Builder, Result, Value, bail};

use super::discard::{blocks_from, discard_from, erase};
use super::emitter::{Emitter, branch};
use super::writer::Writer;
use super::{Bindings, Kernel, Lowering, Overflow, SharedLoop, hints, locals, packing};
use crate::tree::Node;

/// Where one copy of a statement goes: at the end of `block`, and then on to `after`.
#[derive(Clone)]
pub struct Gap {
    pub statement: String,
    pub indices: Vec<Value>,
    pub block: Block,
    pub after: Block,
}

impl Gap {
    /// The blocks that the statement runs in, unless it branches to one that is not among `made`.
    pub(super) fn blocks(&self, made: &HashSet<Block>) -> Option<Vec<Block>> {
        let blocks = blocks_between(self.block, self.after);
        blocks[1..].iter().all(|block| made.contains(block)).then_some(blocks)
    }
}

/// `first`, and then the blocks that it leads to before `end`.
pub fn blocks_between(first: Block, end: Block) -> Vec<Block> {
    let (mut blocks, mut seen) = (vec![first], HashSet::from([first, end]));
    let mut visited = 0;
    while let Some(block) = blocks.get(visited) {
        blocks.extend(block.successors().into_iter().filter(|&next| seen.insert(next)));
        visited += 1;
    }
    blocks
}

pub struct Nest {
    /// The block that the builder was in.
    pub before: Block,
    pub entry: Block,
    /// The last block that was made before the statements made theirs.
    pub exit: Block,
    pub gaps: Vec<Gap>,
    /// The last block of each loop.
    pub latches: Vec<Block>,
    /// Those of the loops that carry no dependence.
    pub parallel_latches: Vec<Block>,
    pub kernels: Vec<Kernel>,
    pub shared_loops: Vec<SharedLoop>,
    /// With threads, the local variables that the function had before the nest.
    pub older_variables: Vec<Value>,
}

impl Nest {
    /// With `has_threads`, each outermost parallel loop is to run on several threads.
    pub fn begin(builder: &Builder, tree: &Node, ids: Bindings, has_threads: bool) -> Result<Self> {
        Emitter::run(builder, |emitter| {
            let mut older_variables = Vec::new();
            if has_threads {
                let all = emitter.cursor.function.instructions().map(|it| *it);
                older_variables.extend(all.filter(|it| it.opcode() == Some(LLVMAlloca)));
            }
            let before = emitter.block();
            let entry = emitter.start_block("loops")?;
            let empty = Self {
                before,
                entry,
                exit: entry,
                gaps: Vec::new(),
                latches: Vec::new(),
                parallel_latches: Vec::new(),
                kernels: Vec::new(),
                shared_loops: Vec::new(),
                older_variables,
            };
            let lowering = Lowering { emitter, ids, overflow: Overflow::Assume };
            let nest = Writer::write(lowering, empty, tree, has_threads)?;
            branch(before, entry).map(|_| nest)
        })
    }

    /// Leaves the builder after the loops. With `noalias`, tells LLVM that their arrays do not
    /// overlap, and which loops are therefore parallel.
    pub fn finish(&self, builder: &Builder, noalias: bool) -> Result<()> {
        let Some(function) = self.entry.function() else {
            bail!(Owner, "The loops are in no function.")
        };
        function.require_own(*self.exit, "exit")?;
        // Every refusal comes before the first change that abandoning the nest would not undo.
        let regions = self.shared_loops.iter().map(|shared| shared.checked_region(self));
        let regions = regions.collect::<Result<Vec<_>>>()?;
        if noalias {
            let blocks = blocks_from(self.entry);
            self.kernels.iter().try_for_each(|kernel| packing::pack(kernel, &blocks))?;
            hints::promise_no_overlap(&blocks, self)?;
        }
        for (shared, region) in self.shared_loops.iter().zip(regions) {
            shared.hand_to_threads(&region)?;
        }
        self.latches.iter().copied().try_for_each(locals::bound_stack_use)?;
        let blocks = blocks_from(self.entry);
        if let Some(last) = blocks.last().filter(|&&last| last != self.exit) {
            // SAFETY: they are different blocks of one function.
            unsafe { LLVMMoveBasicBlockAfter(self.exit.raw_block(), last.raw_block()) };
        }
        builder.move_to(*self.exit)
    }

    /// The blocks that the statements have made.
    pub(super) fn blocks_of_statements(&self) -> HashSet<Block> {
        blocks_from(self.exit).into_iter().skip(1).collect()
    }

    /// Removes the loops and what the statements have added.
    pub fn abandon(before: Block, entry: Block) {
        if let Some(jump) = before.terminator().filter(|jump| jump.successors() == [entry]) {
            erase(*jump);
        }
        discard_from(entry);
    }
}

/// Leads from wherever a statement ended to `after`, unless it left the loops by itself.
pub fn close_gap(builder: &Builder, after: Block) -> Result<()> {
    let end = builder.cursor()?.block;
    if end.function() != after.function() {
        bail!(Owner, "A statement must leave the builder in the function that holds the loops.");
    }
    if end.terminator().is_none() {
        branch(end, after)?;
    }
    Ok(())
}
