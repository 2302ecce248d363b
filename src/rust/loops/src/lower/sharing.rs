//! Loops whose turns are shared among threads.
//!
//! Such a loop is emitted in place, so that statements see one function. Once it has them it is
//! checked (`isolation.rs`), moved to a function (`outline.rs`), and called (`launch.rs`).

use std::collections::HashSet;

use llvmr_ir::llvm_sys::LLVMOpcode::LLVMAlloca;
use llvmr_ir::{Block, Function, Result, Value, bail};

use super::nest::blocks_between;
use super::{Gap, Nest, isolation, launch, outline};

/// The instructions that a call into the maths library counts as.
const LIBRARY_CALL_COST: usize = 200;

pub struct SharedLoop {
    pub counter: String,
    /// A block that only branches to `entry`.
    pub fork: Block,
    pub entry: Block,
    /// The block after the loop, which only branches on.
    pub exit: Block,
    /// Instructions in `entry` that pass on the loop's bounds.
    pub from: Value,
    pub to: Value,
    /// A positive constant.
    pub step: Value,
    /// A guess at how many statements it runs.
    pub statements: Value,
}

/// The code of a shared loop, which may run on any thread.
pub struct Region {
    pub function: Function,
    /// From `entry` on.
    pub blocks: Vec<Block>,
    members: HashSet<Block>,
    /// The block that `exit` branches to.
    pub join: Block,
    /// The statements' variables that their own loops have moved to the function's entry.
    pub moved_variables: Vec<Value>,
    /// The instructions in the longest statement, unless one has a loop or calls the user's code.
    pub statement_cost: Option<usize>,
    /// Whether it holds no other loop of the nest.
    pub is_innermost: bool,
}

impl Region {
    /// Whether `value` is one of its instructions.
    pub fn holds(&self, value: Value) -> bool {
        value
            .as_instruction()
            .and_then(|it| it.block())
            .is_some_and(|it| self.members.contains(&it))
    }

    pub fn instructions(&self) -> impl Iterator<Item = Value> {
        self.blocks.iter().flat_map(|block| block.instructions()).map(|it| *it)
    }
}

impl SharedLoop {
    /// Fails, and changes nothing, unless the loop's turns can run on other threads.
    pub(super) fn checked_region(&self, nest: &Nest) -> Result<Region> {
        let (Some(function), &[join]) = (self.entry.function(), &*self.exit.successors()) else {
            bail!(Argument, "A statement has changed the loop over `{}`.", self.counter);
        };
        let blocks = blocks_between(self.entry, join);
        let members: HashSet<_> = blocks.iter().copied().collect();
        let is_innermost = nest.latches.iter().filter(|it| members.contains(it)).count() == 1;
        let mut region = Region {
            function,
            blocks,
            members,
            join,
            moved_variables: Vec::new(),
            statement_cost: Some(1),
            is_innermost,
        };
        let is_private = |variable: &Value| {
            let users = variable.users();
            !nest.older_variables.contains(variable)
                && variable.operand(0).is_some_and(|count| count.as_i64().is_some())
                && !region.holds(*variable)
                && !users.is_empty()
                && users.into_iter().all(|user| region.holds(user))
        };
        let first_instructions = function.blocks().take(1).flat_map(Block::instructions);
        let variables =
            first_instructions.map(|it| *it).filter(|it| it.opcode() == Some(LLVMAlloca));
        region.moved_variables = variables.filter(is_private).collect();

        let (made, mut safe_functions) = (nest.blocks_of_statements(), HashSet::new());
        let gaps: Vec<&Gap> =
            nest.gaps.iter().filter(|gap| region.members.contains(&gap.block)).collect();
        for gap in gaps {
            let blocks = isolation::check_statement(gap, &made, &region, &mut safe_functions)?;
            region.statement_cost = region.statement_cost.zip(cost(&blocks)).map(|(a, b)| a.max(b));
        }
        isolation::check_borders(self, &region)?;
        Ok(region)
    }

    pub(super) fn hand_to_threads(&self, region: &Region) -> Result<()> {
        launch::call_in_place_or_on_threads(self, region, &outline::outline(self, region)?)
    }
}

/// The instructions that a statement runs at most, if its blocks tell.
fn cost(blocks: &[Block]) -> Option<usize> {
    let (mut total, mut passed) = (0, HashSet::new());
    for &block in blocks {
        passed.insert(block);
        // A branch to an earlier block may close a loop.
        if block.successors().iter().any(|next| passed.contains(next)) {
            return None;
        }
        for instruction in block.instructions() {
            total += match instruction.callee().filter(|callee| callee.intrinsic().is_none()) {
                Some(callee) if isolation::is_maths(&callee.name()) => LIBRARY_CALL_COST,
                Some(_) => return None,
                None => 1,
            };
        }
    }
    Some(total)
}
