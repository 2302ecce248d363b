//! Gathers the checks of a transaction into flags that are tested after it, so that the loop has
//! one way out and can be vectorised. A failure then loses the work of that one loop.

use crate::ir::{Function, Instruction, Kind, LoopKind, Op, Operand, Primitive};

/// A shorter loop is unrolled, and there a branch is cheaper than a flag.
const FEWEST_VECTORISED: i64 = 8;

pub fn run(function: &mut Function) {
    for block in function.innermost_first() {
        let mut code = Vec::new();
        for mut instruction in function.take(block) {
            let checks = match instruction.op {
                Op::For(looping) if looping.kind == LoopKind::Transaction => {
                    defer(function, &mut instruction)
                }
                _ => Vec::new(),
            };
            code.push(instruction);
            code.extend(checks);
        }
        function[block].instructions = code;
    }
}

/// Gives the checks to make after the loop.
fn defer(function: &mut Function, counted: &mut Instruction) -> Vec<Instruction> {
    let body = counted.blocks[0];
    if counted.args[1].as_int().is_some_and(|end| end < FEWEST_VECTORISED) {
        return Vec::new();
    }
    // A guard would keep the loop scalar, and could fail only because a check had.
    if function[body].instructions.iter().any(|inner| matches!(inner.op, Op::Guard(_))) {
        return Vec::new();
    }
    // A jump out of the loop would pass by the checks after it.
    if function.escapes(counted) {
        return Vec::new();
    }
    let (mut code, mut flags, mut checks) = (Vec::new(), Vec::new(), Vec::new());
    for instruction in function.take(body) {
        if !matches!(instruction.op, Op::Check(_)) {
            code.push(instruction);
            continue;
        }
        let so_far = function.add_param(body, Kind::Bool);
        flags.push(function.append(&mut code, Primitive::And, &[so_far, instruction.args[0]]));
        let throughout = function.new_value(Kind::Bool);
        counted.args.push(Operand::Bool(true));
        counted.results.push(throughout);
        checks.push(Instruction::plain(instruction.op, &[Operand::Value(throughout)]));
    }
    // The body of a transaction has one jump, at its end.
    if let Some(jump) = code.last_mut() {
        jump.args.extend(flags);
    }
    function[body].instructions = code;
    checks
}
