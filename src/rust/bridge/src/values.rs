//! Walking values: names, operands, users, instructions and edges.

use crate::r::{Arg, Name, Position};
use crate::routines;
use llvmr_ir::llvm_sys::{LLVMOpcode, core::*};
use llvmr_ir::{Block, Instruction, Result, Value, bail};

/// `NA` for an unnamed value.
fn value_names(values: Vec<Value>) -> Vec<Option<String>> {
    values.into_iter().map(|value| Some(value.name()).filter(|name| !name.is_empty())).collect()
}

/// The elements of a constant aggregate count as its operands, however LLVM stores them.
fn operands(value: Value) -> Vec<Value> {
    if value.is(LLVMIsAConstantDataSequential) { value.members() } else { value.operands() }
}

fn operand_count(value: Value) -> u64 {
    let packed = value.plain_type().length().filter(|_| value.is(LLVMIsAConstantDataSequential));
    packed.unwrap_or(value.operand_count().into())
}

fn operand(value: Value, index: Position<'_>) -> Result<Option<Value>> {
    let index = index.within(operand_count(value) as usize)?;
    Ok(value.operand(index as u32).or_else(|| value.members().get(index).copied()))
}

/// The instructions of a block or function.
fn instructions(x: Arg<'_>) -> Result<Vec<Instruction>> {
    let expected = "a BasicBlock or a Function";
    let value = x.value(expected)?;
    let of_function = || value.as_function().map(|function| function.instructions().collect());
    value
        .as_block()
        .map(|block| block.instructions().collect())
        .or_else(of_function)
        .ok_or_else(|| x.refuse(expected))
}

fn block_instruction(block: Block, index: Position<'_>) -> Result<Option<Instruction>> {
    let found = index.within(usize::MAX).ok().and_then(|index| block.instructions().nth(index));
    found.map_or_else(
        || index.within(block.instructions().count()).map(|_| None),
        |found| Ok(Some(found)),
    )
}

fn successors(x: Arg<'_>) -> Result<Vec<Block>> {
    let expected = "a BasicBlock or a terminator";
    let value = x.value(expected)?;
    let of_terminator =
        || value.as_instruction().filter(|it| it.is_terminator()).map(Instruction::successors);
    value.as_block().map(Block::successors).or_else(of_terminator).ok_or_else(|| x.refuse(expected))
}

/// `None` for a branch that has no condition.
fn condition(x: Instruction) -> Result<Option<Value>> {
    match x.opcode() {
        Some(LLVMOpcode::LLVMBr) if x.operand_count() == 1 => Ok(None),
        Some(LLVMOpcode::LLVMBr | LLVMOpcode::LLVMSwitch | LLVMOpcode::LLVMSelect) => {
            Ok(x.operand(0))
        }
        _ => Err(x.mistyped("x", "a branch, switch or select")),
    }
}

fn incoming_blocks(phi: Instruction) -> Result<Vec<Block>> {
    if phi.is(LLVMIsAPHINode) {
        Ok(phi.incoming_blocks())
    } else {
        Err(phi.mistyped("phi", "a PHINode"))
    }
}

fn opcode(instruction: Instruction) -> crate::r::Named<u32> {
    let (number, name) = instruction.opcode_and_name();
    crate::r::Named(vec![(name, number)])
}

fn parent(x: Arg<'_>) -> Result<crate::r::Sexp> {
    use crate::r::ToR;
    let value = x.value("an Instruction, BasicBlock, Argument or global")?;
    if value.is_constant() && !value.is_global() {
        bail!(Argument, "{} has no parent.", value.describe());
    }
    if value.is_global() { value.module().to_r() } else { value.parent().to_r() }
}

routines! {
    value_names("obj"),
    set_value_name("obj", "name") = |value: Value, name: Name<'_>| value.set_name(name.0),
    value_text("x") = Value::text,
    value_class("value") = Value::class_name,
    value_parent("x") = parent,
    value_function("x") = Value::function,
    operands("x"),
    operand_count("x") = |value| operand_count(value) as usize,
    operand("instruction", "index"),
    element_at("x", "i") = |items: Vec<Value>, index: Position<'_>| index.of(&items),
    users("obj") = Value::users,
    instructions("x"),
    instruction_count("x") = |x| instructions(x).map(|all| all.len()),
    block_instruction("x", "i"),
    terminator("block") = Block::terminator,
    successors("x"),
    predecessors("x") = Block::predecessors,
    condition("x"),
    incoming_blocks("phi"),
    opcode("x"),
}
