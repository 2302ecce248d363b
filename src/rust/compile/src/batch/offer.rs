//! Rewrites a loop of the region so that it offers its iterations to the runtime, and runs the
//! stretches that it is left.
//!
//! ```text
//! loop(position, values) {
//!   position, stop, values = batches(position, end, values)
//!   values = for position..stop
//!   if stop < end, again
//! }
//! ```

use super::outline::position_slot;
use crate::abi::COUNTER_SLOT;
use crate::ir::Operand::{Int, Slot, Value};
use crate::ir::Primitive::{Add, AtMost, Less, Sub};
use crate::ir::{
    Field, Function, Instruction, Kind, LoopKind, Looping, Op, Operand, SlotId, ValueId,
};
use crate::passes::rewrite::{Renaming, copy, renamed};

pub struct Offer {
    pub number: u32,
    /// Fewer iterations are not offered.
    pub least: i64,
    pub questions: Vec<Instruction>,
    pub captured: Vec<ValueId>,
    /// The loop is the region's own `while`, whose iterations the runtime is told the number of.
    pub counts_iterations: bool,
}

pub fn wrap(
    function: &mut Function,
    mut counted: Instruction,
    looping: Looping,
    offer: Offer,
) -> Instruction {
    let [scope, stretch, offered, skipped, again, done] = [(); 6].map(|()| function.new_block());
    let (end, kinds) = (counted.args[1], function.kinds_of(&counted.results));
    let initial = [&counted.args[..1], &counted.args[2..]].concat();
    let position = function.add_param(stretch, Kind::Int);
    let mut asked = vec![position, end];
    asked.extend(kinds.iter().map(|&kind| function.add_param(stretch, kind)));
    let new_values = |function: &mut Function, kinds: &[Kind]| -> Vec<_> {
        kinds.iter().map(|&kind| function.new_value(kind)).collect()
    };
    let operands = |values: &[ValueId]| values.iter().copied().map(Value).collect::<Vec<_>>();

    let (mut renaming, asked_kinds) = (Renaming::default(), function.kinds(&asked));
    let mut offering: Vec<_> =
        offer.questions.iter().map(|it| copy(function, it, &mut renaming)).collect();
    let answers = new_values(function, &asked_kinds);
    let captured = offer.captured.iter().map(|&it| renamed(Value(it), &renaming));
    let args: Vec<_> = asked.iter().copied().chain(captured).collect();
    offering.push(Instruction {
        results: answers.clone(),
        ..Instruction::plain(Op::Batches(offer.number), &args)
    });
    if offer.counts_iterations {
        count_iterations(function, &mut offering, [position, Value(answers[0])]);
    }
    offering.push(Instruction::plain(Op::Jump(offered), &operands(&answers)));
    function[offered].instructions = offering;
    function[skipped].instructions = vec![Instruction::plain(Op::Jump(offered), &asked)];

    let mut code = Vec::new();
    let left = function.append(&mut code, Sub, &[end, position]);
    let is_long = function.append(&mut code, AtMost, &[Int(offer.least), left]);
    let given = new_values(function, &asked_kinds);
    counted.args = operands(&given);
    code.push(Instruction {
        results: given,
        op: Op::If,
        args: vec![is_long],
        blocks: vec![offered, skipped],
    });
    // A guard that is moved before the stretch has R resume from its start.
    if let Some(slot) = position_slot(function, counted.blocks[0]) {
        code.push(Instruction::plain(Op::Write(Field::Payload(0)), &[slot, counted.args[0]]));
    }
    let (stop, finals) = (counted.args[1], new_values(function, &kinds));
    let results = std::mem::replace(&mut counted.results, finals.clone());
    code.push(counted);
    let more = function.append(&mut code, Less, &[stop, end]);
    code.push(Instruction { blocks: vec![again, done], ..Instruction::plain(Op::If, &[more]) });
    code.push(Instruction::plain(Op::Unreachable, &[]));
    function[stretch].instructions = code;
    let next = [vec![stop], operands(&finals)].concat();
    function[again].instructions = vec![Instruction::plain(Op::Jump(stretch), &next)];
    function[done].instructions = vec![Instruction::plain(Op::Jump(scope), &operands(&finals))];
    // Of this kind it is neither polled nor paused; the loop in it is, if it may be.
    let stretches = Op::Loop(Looping { kind: LoopKind::Update, cost: 0, ..looping });
    function[scope].instructions =
        vec![Instruction { blocks: vec![stretch], ..Instruction::plain(stretches, &initial) }];
    Instruction { results, op: Op::Scope, args: Vec::new(), blocks: vec![scope] }
}

fn count_iterations(
    function: &mut Function,
    code: &mut Vec<Instruction>,
    [from, to]: [Operand; 2],
) {
    let (slot, word) = (Slot(SlotId::Variable(COUNTER_SLOT as u32)), Field::Payload(0));
    let before = function.produce(code, Op::Read(word), &[slot], Kind::Int);
    let more = function.append(code, Sub, &[to, from]);
    let after = function.append(code, Add, &[before, more]);
    code.push(Instruction::plain(Op::Write(word), &[slot, after]));
}
