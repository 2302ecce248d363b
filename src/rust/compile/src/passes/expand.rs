//! Spells out each map that is left as an allocation and loops that store its elements.

use crate::abi::Routine;
use crate::ir::{Field, Function, Instruction, Kind, Looping, Op, Operand, Primitive, Storage};
use crate::types::Mode;

pub fn run(function: &mut Function) {
    for block in function.innermost_first() {
        let mut code = Vec::new();
        for instruction in function.take(block) {
            expand(function, instruction, &mut code);
        }
        function[block].instructions = code;
    }
}

fn expand(function: &mut Function, map: Instruction, code: &mut Vec<Instruction>) {
    let Op::Map { storage, logical, looping, no_memory } = map.op else { return code.push(map) };
    let (slot, extents, body) = (map.args[0], &map.args[1..], map.blocks[0]);
    let mode = match storage {
        Storage::Int32 if logical => Mode::Logical.code(),
        Storage::Int32 => Mode::Integer.code(),
        Storage::Int64 | Storage::Float64 => Mode::Double.code(),
        Storage::Byte => crate::abi::MODE_RAW,
    };
    let columns = extents.get(1).copied();
    let length = [extents[0], columns.unwrap_or(Operand::Int(1))];
    let length = function.append(code, Primitive::Mul, &length);
    let allocated = function.new_value(Kind::Bool);
    let allocate = [slot, Operand::Int(mode), length];
    code.extend([
        Instruction {
            results: vec![allocated],
            ..Instruction::plain(Op::Runtime(Routine::Allocate), &allocate)
        },
        Instruction::plain(Op::Guard(no_memory), &[Operand::Value(allocated)]),
        Instruction {
            results: map.results.clone(),
            ..Instruction::plain(Op::Read(Field::Payload(0)), &[slot])
        },
    ]);

    let indices = function[body].params.clone();
    let mut store = vec![Operand::Value(map.results[0])];
    store.extend(indices.iter().copied().map(Operand::Value));
    store.extend(columns.map(|_| extents[0]));
    store.extend(function[body].instructions.pop().into_iter().flat_map(|jump| jump.args));
    function[body].params.truncate(1);
    function[body].instructions.extend([
        Instruction::plain(Op::Store(storage), &store),
        Instruction::plain(Op::Jump(body), &[]),
    ]);
    let counted = |looping, end, body| Instruction {
        blocks: vec![body],
        ..Instruction::plain(Op::For(looping), &[Operand::Int(0), end])
    };
    let down_rows = counted(looping, extents[0], body);
    let Some(columns) = columns else { return code.push(down_rows) };
    let outer = function.new_block();
    function[outer].params = vec![indices[1]];
    function[outer].instructions = vec![down_rows, Instruction::plain(Op::Jump(outer), &[])];
    code.push(counted(Looping { cost: 1, ..looping }, columns, outer));
}
