//! What passes share to move and to copy code.

use rustc_hash::FxHashMap;

use crate::ir::{Block, BlockId, Function, Instruction, Op, Operand, Primitive, ValueId};

pub type Renaming = FxHashMap<ValueId, Operand>;

pub fn renamed(operand: Operand, to: &Renaming) -> Operand {
    operand.as_value().and_then(|value| to.get(&value)).copied().unwrap_or(operand)
}

/// Replaces the uses of values in `code`, and in all that it holds.
pub fn rename(function: &mut Function, code: &mut [Instruction], to: &Renaming) {
    for instruction in code {
        instruction.args.iter_mut().for_each(|arg| *arg = renamed(*arg, to));
        for &block in &instruction.blocks {
            let mut inner = function.take(block);
            rename(function, &mut inner, to);
            function[block].instructions = inner;
        }
    }
}

/// Defines `value` as `same`, in a way that `simplify` folds away.
pub fn alias(value: ValueId, same: Operand) -> Instruction {
    let select =
        Instruction::plain(Op::Pure(Primitive::Select), &[Operand::Bool(true), same, same]);
    Instruction { results: vec![value], ..select }
}

/// Copies an instruction that holds no blocks. Its results are new, and are added to `renaming`.
pub fn copy(
    function: &mut Function,
    original: &Instruction,
    renaming: &mut Renaming,
) -> Instruction {
    let args: Vec<_> = original.args.iter().map(|&arg| renamed(arg, renaming)).collect();
    let kinds = function.kinds_of(&original.results);
    let results: Vec<_> = kinds.into_iter().map(|kind| function.new_value(kind)).collect();
    let new = results.iter().copied().map(Operand::Value);
    renaming.extend(original.results.iter().copied().zip(new));
    Instruction { results, ..Instruction::plain(original.op, &args) }
}

/// Copies `code` with all that it holds. `labels` has the new block for each that is jumped to.
pub fn copy_all(
    function: &mut Function,
    code: &[Instruction],
    renaming: &mut Renaming,
    labels: &mut FxHashMap<BlockId, BlockId>,
) -> Vec<Instruction> {
    let mut copies = Vec::new();
    for original in code {
        let mut copied = copy(function, original, renaming);
        if let Op::Jump(label) = &mut copied.op {
            *label = labels.get(label).copied().unwrap_or(*label);
        }
        for &block in &original.blocks {
            let (new, Block { params, instructions }) =
                (function.new_block(), function[block].clone());
            labels.insert(block, new);
            for param in params {
                renaming
                    .insert(param, function.add_param(new, function.kind(Operand::Value(param))));
            }
            function[new].instructions = copy_all(function, &instructions, renaming, labels);
            copied.blocks.push(new);
        }
        copies.push(copied);
    }
    copies
}
