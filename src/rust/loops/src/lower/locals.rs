//! Keeps the local variables that statements make from taking more stack at each turn of a loop.

use std::collections::HashSet;

use llvmr_ir::llvm_sys::LLVMOpcode::{LLVMAlloca, LLVMPHI};
use llvmr_ir::{Block, Cursor, Instruction, Result};

use super::emitter::call_intrinsic;

/// Moves the variables of a fixed size in the loop that `latch` closes to the function's entry, and
/// frees the others at the end of each turn.
pub fn bound_stack_use(latch: Block) -> Result<()> {
    let Some(jump) = latch.terminator() else { return Ok(()) };
    let entry = latch.function().and_then(|function| function.blocks().next());
    let (Some(entry), Some(&head)) = (entry, jump.successors().first()) else { return Ok(()) };
    let is_variable = |it: &Instruction| it.opcode() == Some(LLVMAlloca);
    let blocks = loop_blocks(head, latch).into_iter().filter(|&block| block != entry);
    let (fixed, varying): (Vec<_>, Vec<_>) = blocks
        .flat_map(Block::instructions)
        .filter(is_variable)
        .partition(|variable| variable.operand(0).is_some_and(|count| count.as_i64().is_some()));

    if let Some(code) = entry.instructions().find(|it| !is_variable(it)) {
        fixed.into_iter().try_for_each(|variable| variable.place_beside(*code, false))?;
    }
    let start = head.instructions().find(|it| it.opcode() != Some(LLVMPHI));
    if let (Some(variable), Some(start)) = (varying.first(), start) {
        let pointer = [variable.plain_type()];
        let level = call_intrinsic(&Cursor::at(*start)?, "llvm.stacksave", &pointer, &[]);
        call_intrinsic(&Cursor::at(*jump)?, "llvm.stackrestore", &pointer, &[level]);
    }
    Ok(())
}

/// The blocks on the ways from `head` to `latch`. The function is unfinished, so LLVM's own analysis
/// cannot be asked.
fn loop_blocks(head: Block, latch: Block) -> Vec<Block> {
    let (mut blocks, mut seen, mut pending) = (vec![head], HashSet::from([head]), vec![latch]);
    while let Some(block) = pending.pop() {
        if seen.insert(block) {
            blocks.push(block);
            pending.extend(block.predecessors());
        }
    }
    blocks
}
