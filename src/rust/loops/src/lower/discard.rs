//! Taking back code that was left unfinished by an error.

use std::collections::HashSet;

use llvmr_ir::llvm_sys::core::*;
use llvmr_ir::{Block, Cursor, Value, ffi};

/// `first` and the blocks after it. New blocks are added at the end of a function, so these are the
/// ones made since.
pub fn blocks_from(first: Block) -> Vec<Block> {
    // SAFETY: the list holds the live blocks of one function.
    unsafe {
        let blocks = ffi::linked(first.raw_block(), LLVMGetNextBasicBlock);
        blocks.filter_map(|raw| Block::from_raw(raw)).collect()
    }
}

/// Erases an instruction that is in a block. What used it is left with poison.
pub fn erase(instruction: Value) {
    // SAFETY: no use is left when it is erased.
    unsafe {
        if !LLVMGetFirstUse(instruction.raw()).is_null() {
            LLVMReplaceAllUsesWith(instruction.raw(), LLVMGetPoison(instruction.raw_type()));
        }
        LLVMInstructionEraseFromParent(instruction.edit());
    }
}

/// Deletes `first` and the blocks after it. One that earlier code refers to is only emptied.
pub fn discard_from(first: Block) {
    let Some(function) = first.function() else { return };
    let blocks = blocks_from(first);
    for block in &blocks {
        while let Some(last) = block.last_instruction() {
            erase(*last);
        }
    }
    // A phi names its blocks without being their user.
    let named: HashSet<_> = function.instructions().flat_map(|it| it.incoming_blocks()).collect();
    for block in blocks {
        // Erasing also takes the block out of the phis that were removed from the function.
        if !block.users().is_empty() || named.contains(&block) || block.erase().is_err() {
            _ = Cursor::at(*block).and_then(|cursor| cursor.unreachable());
        }
    }
}
