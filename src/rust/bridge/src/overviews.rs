//! Whole functions at once: the table of instructions, and the graphs of blocks and of calls.

use crate::r::{Arg, Named};
use crate::{record, routines};
use extendr_api::Robj;
use llvmr_ir::llvm_sys::core::LLVMGetDebugLocLine;
use llvmr_ir::{Block, Callees, Function, Instruction, Module, Result, Value, text};
use rustc_hash::FxHashMap;

fn blocks_of(x: Arg<'_>) -> Result<Vec<Block>> {
    if let Ok(module) = x.get::<Module>() {
        return Ok(module.functions().flat_map(Function::blocks).collect());
    }
    let expected = "a BasicBlock, a Function or a Module";
    let value = x.value(expected)?;
    let of_function = || value.as_function().map(|function| function.blocks().collect());
    value.as_block().map(|block| vec![block]).or_else(of_function).ok_or_else(|| x.refuse(expected))
}

fn instruction_table(x: Arg<'_>, with_text: bool) -> Result<Named<Robj>> {
    let blocks = blocks_of(x)?;
    let labels = text::block_labels(&blocks)?;
    let routines: Vec<Option<String>> =
        blocks.iter().map(|block| block.function().map(|it| it.name())).collect();
    let (mut places, mut instructions) = (Vec::new(), Vec::new());
    for (at, block) in blocks.iter().enumerate() {
        for (position, instruction) in (1_u32..).zip(block.instructions()) {
            places.push((at, position));
            instructions.push(instruction);
        }
    }
    let mut types = FxHashMap::default();
    for instruction in &instructions {
        types.entry(instruction.raw_type()).or_insert_with(|| instruction.plain_type().to_string());
    }
    let name = |value: Value| Some(value.name()).filter(|name| !name.is_empty());
    let line =
        |it: &Instruction| Some(unsafe { LLVMGetDebugLocLine(it.raw()) }).filter(|&line| line > 0);
    macro_rules! column {
        ($of:expr, $each:expr) => {
            $of.iter().map($each).collect::<Vec<_>>()
        };
    }
    Ok(record!(
        routine = column!(places, |&(block, _)| routines[block].as_deref()),
        block = column!(places, |&(block, _)| labels[block].as_str()),
        position = column!(places, |&(_, position)| position),
        opcode = column!(instructions, |it| it.opcode_and_name().1),
        class = column!(instructions, |it| it.class_name()),
        name = column!(instructions, |it| name(**it)),
        type = column!(instructions, |it| types[&it.raw_type()].as_str()),
        operands = column!(instructions, |it| it.operand_count()),
        uses = column!(instructions, |it| it.users().len()),
        callee = column!(instructions, |it| it.callee().filter(|it| it.is_global()).and_then(name)),
        line = column!(instructions, line),
        text = with_text.then(|| text::instruction_texts(&instructions)),
    ))
}

/// The labels of the blocks, then of any others that they lead to; and the edges, by position.
fn block_graph(mut blocks: Vec<Block>) -> Result<Named<Robj>> {
    let mut positions: FxHashMap<Block, usize> = blocks.iter().copied().zip(1..).collect();
    let (mut from, mut to) = (Vec::new(), Vec::new());
    for source in 1..=blocks.len() {
        for target in blocks[source - 1].successors() {
            from.push(source);
            to.push(*positions.entry(target).or_insert_with(|| {
                blocks.push(target);
                blocks.len()
            }));
        }
    }
    Ok(record!(nodes = text::block_labels(&blocks)?, from = from, to = to))
}

fn called_functions(parts: Vec<Arg<'_>>) -> Result<Vec<Function>> {
    let mut instructions = Vec::new();
    for part in parts {
        match part.get::<Instruction>() {
            Ok(instruction) => instructions.push(instruction),
            Err(_) => {
                instructions.extend(blocks_of(part)?.into_iter().flat_map(Block::instructions))
            }
        }
    }
    Ok(Callees::of(instructions).functions)
}

/// An empty name stands for whatever is called through a pointer that cannot be followed.
fn callee_names(function: Function) -> Vec<String> {
    let callees = function.callees();
    callees
        .functions
        .iter()
        .map(|it| it.name())
        .chain(callees.has_unknown.then(String::new))
        .collect()
}

routines! {
    instruction_table("x", "text"),
    block_graph("x"),
    called_functions("x"),
    callee_names("funs"),
}
