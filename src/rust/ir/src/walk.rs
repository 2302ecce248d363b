//! Walking: operands, users, the instructions of a block and the edges between blocks.

use crate::llvm_sys::{core::*, prelude::*};
use crate::{Block, Instruction, Value, ffi};
use std::ffi::c_char;

unsafe extern "C" {
    fn llvmr_opcode(instruction: LLVMValueRef) -> u32;
    fn llvmr_opcode_name(instruction: LLVMValueRef) -> *const c_char;
    fn llvmr_switch_case_value(switch: LLVMValueRef, index: u32) -> LLVMValueRef;
}

impl Value {
    /// A switch counts its case values as operands, in every LLVM version.
    pub fn operand_count(self) -> u32 {
        if self.is(LLVMIsASwitchInst) {
            2 * unsafe { LLVMGetNumSuccessors(self.raw()) }
        } else if self.is(LLVMIsAUser) {
            unsafe { LLVMGetNumOperands(self.raw()) as u32 }
        } else {
            0
        }
    }

    pub fn operand(self, index: u32) -> Option<Value> {
        if index >= self.operand_count() {
            return None;
        }
        unsafe {
            if index < 2 || !self.is(LLVMIsASwitchInst) {
                Value::from_nullable(LLVMGetOperand(self.raw(), index))
            } else if index.is_multiple_of(2) {
                Value::from_nullable(llvmr_switch_case_value(self.raw(), index / 2 - 1))
            } else {
                Block::from_raw(LLVMGetSuccessor(self.raw(), index / 2)).map(|block| *block)
            }
        }
    }

    pub fn operands(self) -> Vec<Value> {
        (0..self.operand_count()).filter_map(|index| self.operand(index)).collect()
    }

    /// One entry per use, oldest first. Plain constants are shared by all modules and have none.
    pub fn users(self) -> Vec<Value> {
        if self.is_constant() && !self.is_global() && self.operand_count() == 0 {
            return Vec::new();
        }
        let uses = unsafe { ffi::linked(LLVMGetFirstUse(self.raw()), LLVMGetNextUse) };
        let mut users: Vec<Value> =
            uses.map(|it| unsafe { Value::from_raw(LLVMGetUser(it)) }).collect();
        users.reverse();
        users
    }

    /// What a call, invoke or callbr calls.
    pub fn callee(self) -> Option<Value> {
        self.is_call().then(|| unsafe { Value::from_raw(LLVMGetCalledValue(self.raw())) })
    }

    /// The arguments of a call, invoke or callbr: no callee, destination or bundle operand.
    pub fn call_arguments(self) -> Vec<Value> {
        let count = if self.is_call() { unsafe { LLVMGetNumArgOperands(self.raw()) } } else { 0 };
        (0..count).filter_map(|index| self.operand(index)).collect()
    }
}

impl Instruction {
    /// LLVM's own number for the opcode, and its mnemonic.
    pub fn opcode_and_name(self) -> (u32, String) {
        unsafe {
            (llvmr_opcode(self.raw()), ffi::text(llvmr_opcode_name(self.raw())).unwrap_or_default())
        }
    }

    pub fn block(self) -> Option<Block> {
        self.parent()?.as_block()
    }

    pub fn is_terminator(self) -> bool {
        self.is(LLVMIsATerminatorInst)
    }

    /// The targets of a terminator, the true one first.
    pub fn successors(self) -> Vec<Block> {
        let count =
            if self.is_terminator() { unsafe { LLVMGetNumSuccessors(self.raw()) } } else { 0 };
        (0..count)
            .filter_map(|index| unsafe { Block::from_raw(LLVMGetSuccessor(self.raw(), index)) })
            .collect()
    }

    /// The predecessors that a phi lists, in the order of its values.
    pub fn incoming_blocks(self) -> Vec<Block> {
        let count = if self.is(LLVMIsAPHINode) { self.operand_count() } else { 0 };
        (0..count)
            .filter_map(|index| unsafe { Block::from_raw(LLVMGetIncomingBlock(self.raw(), index)) })
            .collect()
    }
}

impl Block {
    pub fn instructions(self) -> impl Iterator<Item = Instruction> {
        unsafe { ffi::linked(LLVMGetFirstInstruction(self.raw_block()), LLVMGetNextInstruction) }
            .filter_map(|raw| unsafe { Value::from_raw(raw) }.as_instruction())
    }

    pub fn last_instruction(self) -> Option<Instruction> {
        unsafe { Value::from_nullable(LLVMGetLastInstruction(self.raw_block())) }?.as_instruction()
    }

    pub fn terminator(self) -> Option<Instruction> {
        self.last_instruction().filter(|last| last.is_terminator())
    }

    pub fn successors(self) -> Vec<Block> {
        self.terminator().map(Instruction::successors).unwrap_or_default()
    }

    /// One entry per edge, in LLVM's order: the newest first.
    pub fn predecessors(self) -> Vec<Block> {
        let users = self.users().into_iter().rev().filter_map(Value::as_instruction);
        users.filter(|user| user.is_terminator()).filter_map(Instruction::block).collect()
    }
}
