//! Turns a branch between two short computations into a selection, which cannot be mispredicted.
//!
//! Both arms then run, so they may hold only pure operations, and checks. A check is made to hold
//! whenever its arm is not the one chosen. A guard stays behind its branch, as what it protects must.

use crate::ir::{BlockId, Function, Instruction, Op, Operand, Primitive};

const LONGEST_ARM: usize = 10;

pub fn run(function: &mut Function) {
    for block in function.innermost_first() {
        let mut code = Vec::new();
        for instruction in function.take(block) {
            match diamond(function, &instruction) {
                Some(diamond) => flatten(function, &instruction, diamond, &mut code),
                None => code.push(instruction),
            }
        }
        function[block].instructions = code;
    }
}

/// `scope { if condition { yes; jump } { go on }; no; jump }`
struct Diamond {
    condition: Operand,
    yes: BlockId,
}

fn diamond(function: &Function, scope: &Instruction) -> Option<Diamond> {
    let label = *scope.blocks.first().filter(|_| scope.op == Op::Scope)?;
    let code = &function[label].instructions;
    let at = code.iter().position(|instruction| !matches!(instruction.op, Op::Pure(_)))?;
    let (branch, no) = (&code[at], &code[at + 1..]);
    let &[yes, falls_through] = &branch.blocks[..] else { return None };
    let is_short_arm = |arm: &[Instruction]| {
        arm.split_last().is_some_and(|(last, work)| {
            last.op == Op::Jump(label) && work.len() <= LONGEST_ARM && work.iter().all(is_cheap)
        })
    };
    let just_goes_on =
        function[falls_through].instructions == [Instruction::plain(Op::Jump(yes), &[])];
    (just_goes_on && is_short_arm(&function[yes].instructions) && is_short_arm(no))
        .then_some(Diamond { condition: branch.args[0], yes })
}

fn is_cheap(instruction: &Instruction) -> bool {
    match instruction.op {
        Op::Pure(Primitive::Div | Primitive::Mod) => instruction.args[1].as_int().is_some(),
        Op::Pure(primitive) => primitive != Primitive::FloatDiv,
        other => matches!(other, Op::Check(_)),
    }
}

fn flatten(
    function: &mut Function,
    scope: &Instruction,
    diamond: Diamond,
    code: &mut Vec<Instruction>,
) {
    let mut before = function.take(scope.blocks[0]);
    let at = before.iter().position(|instruction| instruction.op == Op::If).unwrap_or(0);
    let no = before.split_off(at + 1);
    before.pop();
    code.append(&mut before);
    let opposite = function.append(code, Primitive::Not, &[diamond.condition]);
    let yes = function.take(diamond.yes);
    let yes_values = speculate(function, yes, opposite, code);
    let no_values = speculate(function, no, diamond.condition, code);
    for ((&result, yes), no) in scope.results.iter().zip(yes_values).zip(no_values) {
        let select = Instruction::plain(Op::Pure(Primitive::Select), &[diamond.condition, yes, no]);
        code.push(Instruction { results: vec![result], ..select });
    }
}

/// Appends an arm, and gives the values that it ends with.
fn speculate(
    function: &mut Function,
    mut arm: Vec<Instruction>,
    not_chosen: Operand,
    code: &mut Vec<Instruction>,
) -> Vec<Operand> {
    let values = arm.pop().map(|jump| jump.args).unwrap_or_default();
    for mut instruction in arm {
        if matches!(instruction.op, Op::Check(_)) {
            instruction.args[0] =
                function.append(code, Primitive::Or, &[not_chosen, instruction.args[0]]);
        }
        code.push(instruction);
    }
    values
}
