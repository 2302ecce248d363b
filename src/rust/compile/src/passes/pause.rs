//! Lets the region's own loop leave between iterations when the runtime asks, so that other code
//! can take over in mid-run. It also counts the iterations of a `while` or a `repeat`.
//!
//! It comes after `poll`, so a loop in strips looks only between them and can be vectorised.

use crate::abi::{COUNTER_SLOT, DEPTH_SLOT, PAUSE_WORD};
use crate::ir::{
    BlockId, Exit, Field, Function, Instruction, Kind, LoopKind, Op, Operand, Placement, Primitive,
    ReasonId, SlotId,
};
use crate::plan::OwnLoop;

/// No plan has this many reasons.
pub const REASON: ReasonId = ReasonId(i32::MAX as u32);

const COUNTER: Operand = Operand::Slot(SlotId::Variable(COUNTER_SLOT as u32));
const COUNT: Field = Field::Payload(0);

pub fn run(function: &mut Function, own: OwnLoop) {
    let mut loops = Vec::new();
    function.visit(Function::ENTRY, &mut |instruction| {
        if let Op::For(looping) | Op::Loop(looping) = instruction.op
            && looping.kind == LoopKind::Source
            && looping.site == own.site
        {
            loops.push((instruction.blocks[0], looping));
        }
    });
    let Some(&(body, looping)) = loops.first() else { return };
    let is_strip = |it: &Instruction| matches!(it.op, Op::For(inner) if inner.site == own.site);
    let strip = function[body].instructions.iter().position(is_strip).filter(|_| loops.len() > 1);

    let (mut code, mut leaving) = (Vec::new(), Vec::new());
    if own.has_sequence {
        let counter = Operand::Value(function[body].params[0]);
        leaving.push(Instruction::plain(Op::Write(COUNT), &[COUNTER, counter]));
    } else if let Some(at) = strip {
        let (bounds, mut after) = (function[body].instructions[at].args.clone(), Vec::new());
        let length = function.append(&mut after, Primitive::Sub, &[bounds[1], bounds[0]]);
        count_iterations(function, &mut after, length);
        function[body].instructions.splice(at + 1..at + 1, after);
    } else {
        count_iterations(function, &mut code, Operand::Int(1));
    }
    let exit = Exit { reason: REASON, checkpoint: looping.entry, placement: Placement::Pinned };
    leaving.push(Instruction::plain(Op::Exit(exit), &[]));

    let depth = Operand::Slot(SlotId::Variable(DEPTH_SLOT as u32));
    let is_asked = read(function, &mut code, depth, Field::Payload(PAUSE_WORD as u8));
    let is_asked = function.append(&mut code, Primitive::Less, &[Operand::Int(0), is_asked]);
    let [leaves, stays]: [BlockId; 2] = [(); 2].map(|()| function.new_block());
    function[leaves].instructions = leaving;
    function[stays].instructions = vec![Instruction::plain(Op::Jump(leaves), &[])];
    let choice = Instruction::plain(Op::If, &[is_asked]);
    code.push(Instruction { blocks: vec![leaves, stays], ..choice });
    function[body].instructions.splice(..0, code);
}

fn count_iterations(function: &mut Function, code: &mut Vec<Instruction>, more: Operand) {
    let count = read(function, code, COUNTER, COUNT);
    let count = function.append(code, Primitive::Add, &[count, more]);
    code.push(Instruction::plain(Op::Write(COUNT), &[COUNTER, count]));
}

fn read(
    function: &mut Function,
    code: &mut Vec<Instruction>,
    slot: Operand,
    field: Field,
) -> Operand {
    let word = function.new_value(Kind::Int);
    code.push(Instruction { results: vec![word], ..Instruction::plain(Op::Read(field), &[slot]) });
    Operand::Value(word)
}
