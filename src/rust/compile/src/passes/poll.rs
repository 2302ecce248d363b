//! Makes every loop use fuel, so that R gets to look for an interrupt every few milliseconds.
//!
//! An innermost counted loop stays free of calls, for the vectoriser: it runs in strips, with a
//! poll after each. Other loops poll in each iteration.

use crate::ir::{BlockId, Function, Instruction, Kind, LoopKind, Looping, Op, Operand, Primitive};

/// The most iterations between two polls.
const STRIP: i64 = 1 << 16;

/// A loop of no more iterations than this is counted in the cost of the code around it.
pub const SHORT: i64 = 64;

/// A loop whose inner loops are charged more fuel than this polls in each iteration.
const MOST_CHARGED: i64 = 1 << 16;

pub fn run(function: &mut Function) {
    for block in function.innermost_first() {
        let mut code = Vec::new();
        for instruction in function.take(block) {
            match instruction.op {
                Op::For(looping) => counted(function, instruction, looping, &mut code),
                Op::Loop(looping) if looping.kind != LoopKind::Update => {
                    code.push(polling_each(function, instruction, looping));
                }
                _ => code.push(instruction),
            }
        }
        function[block].instructions = code;
    }
}

fn polling_each(function: &mut Function, repeated: Instruction, looping: Looping) -> Instruction {
    let poll = Instruction::plain(Op::Poll, &[Operand::Int(looping.cost.into())]);
    function[repeated.blocks[0]].instructions.insert(0, poll);
    repeated
}

fn counted(
    function: &mut Function,
    instruction: Instruction,
    looping: Looping,
    code: &mut Vec<Instruction>,
) {
    let cost = Operand::Int(looping.cost.into());
    let count = function.append(code, Primitive::Sub, &[instruction.args[1], instruction.args[0]]);
    let is_short = count.as_int().is_some_and(|count| count <= SHORT);
    if is_short && looping.kind != LoopKind::Source {
        return code.push(instruction);
    }
    let times = count.as_int().filter(|_| is_short).unwrap_or(1);
    let is_heavy = charged(function, instruction.blocks[0]).saturating_mul(times) > MOST_CHARGED;
    if is_short && !is_heavy || looping.kind == LoopKind::Update {
        let fuel = function.append(code, Primitive::Mul, &[count, cost]);
        return code.extend([Instruction::plain(Op::Charge, &[fuel]), instruction]);
    }
    let mut polls = false;
    function.visit(instruction.blocks[0], &mut |inner| polls |= inner.op == Op::Poll);
    if polls || is_heavy || function.escapes(&instruction) {
        return code.push(polling_each(function, instruction, looping));
    }
    code.push(in_strips(function, instruction, looping));
}

/// The most fuel that `block` is charged, for which it does not poll.
fn charged(function: &Function, block: BlockId) -> i64 {
    let each = |instruction: &Instruction| {
        let inner = instruction.blocks.iter().map(|&inner| charged(function, inner));
        let inner = inner.max().unwrap_or(0);
        match (instruction.op, &instruction.args[..]) {
            (Op::Charge, [fuel]) => fuel.as_int().unwrap_or(i64::MAX),
            (Op::For(_), [Operand::Int(start), Operand::Int(end), ..]) => {
                inner.saturating_mul(end - start)
            }
            _ => inner,
        }
    };
    function[block].instructions.iter().map(each).fold(0, i64::saturating_add)
}

/// `scope { loop(start, values) { for start..stop; poll; if more, again, else leave } }`
fn in_strips(function: &mut Function, mut counted: Instruction, looping: Looping) -> Instruction {
    let [scope, strip, again, done] = [(); 4].map(|()| function.new_block());
    let (end, kinds) = (counted.args[1], function.kinds_of(&counted.results));
    let initial = [&counted.args[..1], &counted.args[2..]].concat();

    let mut code = Vec::new();
    let start = function.add_param(strip, Kind::Int);
    let limit = function.append(&mut code, Primitive::Add, &[start, Operand::Int(STRIP)]);
    let stop = function.append(&mut code, Primitive::Min, &[limit, end]);
    counted.args = vec![start, stop];
    counted.args.extend(kinds.iter().map(|&kind| function.add_param(strip, kind)));
    let inner_results = kinds.iter().map(|&kind| function.new_value(kind)).collect();
    let results = std::mem::replace(&mut counted.results, inner_results);
    let values: Vec<_> = counted.results.iter().copied().map(Operand::Value).collect();
    code.push(counted);

    let count = function.append(&mut code, Primitive::Sub, &[stop, start]);
    let fuel =
        function.append(&mut code, Primitive::Mul, &[count, Operand::Int(looping.cost.into())]);
    code.push(Instruction::plain(Op::Poll, &[fuel]));
    let more = function.append(&mut code, Primitive::Less, &[stop, end]);
    code.push(Instruction { blocks: vec![again, done], ..Instruction::plain(Op::If, &[more]) });
    code.push(Instruction::plain(Op::Unreachable, &[]));
    function[strip].instructions = code;
    let next = [&[stop], &values[..]].concat();
    function[again].instructions = vec![Instruction::plain(Op::Jump(strip), &next)];
    function[done].instructions = vec![Instruction::plain(Op::Jump(scope), &values)];
    let strips = Instruction::plain(Op::Loop(Looping { cost: 0, ..looping }), &initial);
    function[scope].instructions = vec![Instruction { blocks: vec![strip], ..strips }];
    Instruction { results, op: Op::Scope, args: Vec::new(), blocks: vec![scope] }
}
