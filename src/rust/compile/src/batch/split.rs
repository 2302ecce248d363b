//! Splits an outlined loop into its two stages.
//!
//! Both keep the loop's shape, as far as they have code in it. What the ordered stage needs of the
//! other's values is sent where it is defined, and received at the same place.

use rustc_hash::FxHashSet;

use super::accesses::Accesses;
use super::flow::{self, Flow, Place, Values};
use super::ordered::Ordered;
use super::outline::{Course, Outline};
use super::reductions::Reduction;
use super::slots::definition_test;
use super::undo::{self, Insertion};
use crate::abi::{self, Routine};
use crate::ir::Operand::{Int, Slot, Value};
use crate::ir::Primitive::{self, Add, BitAnd, BoolToInt, Less, Mul, Sub};
use crate::ir::{
    BlockId, Effects, Field, Function, Instruction, Kind, Op, Operand, Stages, ValueId,
};
use crate::passes::rewrite::alias;

/// What the ordered stage takes from the rest of the loop.
#[derive(Default)]
struct Needs {
    /// The branches and loops that it has to follow.
    followed: FxHashSet<Place>,
    /// The values that it computes again, and those that it is sent.
    repeated: Values,
    sent: Values,
}

pub struct Splitter<'a> {
    outline: &'a Outline,
    accesses: &'a Accesses<'a>,
    ordered: &'a Ordered,
    reductions: &'a [Reduction],
    needs: Needs,
}

impl<'a> Splitter<'a> {
    /// `None` if the ordered stage would need the memory of an iteration, or a routine.
    pub fn new(
        outline: &'a Outline,
        accesses: &'a Accesses<'a>,
        ordered: &'a Ordered,
        reductions: &'a [Reduction],
    ) -> Option<Self> {
        let mut splitter = Self { outline, accesses, ordered, reductions, needs: Needs::default() };
        if ordered.is_empty() {
            return Some(splitter);
        }
        splitter.follow(outline.body);
        let (function, mut is_possible) = (&outline.function, true);
        let mut wanted = Vec::new();
        splitter.visit_followed(outline.body, &mut |instruction, is_ordered| {
            if is_ordered {
                function.visit_instruction(instruction, &mut |it| {
                    is_possible &= splitter.suits_order(it)
                });
                return wanted.extend(flow::free_in(function, std::slice::from_ref(instruction)));
            }
            wanted.extend(splitter.steering(instruction).into_iter().filter_map(Operand::as_value));
        });
        wanted.into_iter().for_each(|value| splitter.need(value));
        let can_be_sent = |it: &ValueId| {
            matches!(function.kind(Value(*it)), Kind::Bool | Kind::Int | Kind::Float)
        };
        let carries_data =
            ordered.values.iter().any(|&it| function.kind(Value(it)) == Kind::Pointer);
        (is_possible && !carries_data && splitter.needs.sent.iter().all(can_be_sent))
            .then_some(splitter)
    }

    fn suits_order(&self, instruction: &Instruction) -> bool {
        match instruction.op {
            Op::Element(_) | Op::Store(_) => self.accesses.reader.is_invariant(instruction.args[0]),
            Op::Runtime(routine) => {
                routine.signature().effects == Effects::NONE || routine == Routine::NoteDefinitions
            }
            Op::Read(field) => field == Field::Tag,
            op => !matches!(op, Op::Call(_)),
        }
    }

    /// Gives whether the ordered stage has anything to do in `block`.
    fn follow(&mut self, block: BlockId) -> bool {
        let (function, mut is_needed) = (&self.outline.function, false);
        for (index, instruction) in function[block].instructions.iter().enumerate() {
            let place = Place { block, index };
            if self.ordered.places.contains(&place) {
                is_needed = true;
            } else if !instruction.blocks.is_empty() {
                let inner = instruction.blocks.iter().filter(|&&it| self.follow(it)).count();
                let merges = flow::receivers(function, instruction)
                    .iter()
                    .any(|&it| self.ordered.has(Value(it)));
                is_needed |= inner > 0 || merges;
                if inner > 0
                    || merges
                    || instruction.op.is_terminator()
                    || function.escapes(instruction)
                {
                    self.needs.followed.insert(place);
                }
            }
        }
        is_needed
    }

    /// Visits the ordered instructions, and the control that leads to them.
    fn visit_followed(&self, block: BlockId, visitor: &mut impl FnMut(&Instruction, bool)) {
        let (function, mut index) = (&self.outline.function, 0);
        let code = &function[block].instructions;
        while let Some(instruction) = code.get(index) {
            let place = Place { block, index };
            if definition_test(function, &code[index..]).is_some() {
                index += 2;
            } else if self.ordered.places.contains(&place) {
                visitor(instruction, true);
            } else if self.needs.followed.contains(&place) || matches!(instruction.op, Op::Jump(_))
            {
                visitor(instruction, false);
                instruction.blocks.iter().for_each(|&inner| self.visit_followed(inner, visitor));
            }
            index += 1;
        }
    }

    /// The arguments of a branch, a loop or a jump that the ordered stage uses.
    fn steering(&self, instruction: &Instruction) -> Vec<Operand> {
        let function = &self.outline.function;
        let (initial, others) = flow::initial_and_other_args(instruction);
        let mut target = None;
        if let Op::Jump(label) = instruction.op {
            function.visit(Function::ENTRY, &mut |it| {
                if it.blocks.first() == Some(&label) {
                    target = Some(flow::receivers(function, it).to_vec());
                }
            });
        }
        let (passed, receivers, others) = match &target {
            Some(receivers) => (others, &receivers[..], &[][..]),
            None => (initial, flow::receivers(function, instruction), others),
        };
        let is_ordered = |pair: &(&Operand, &ValueId)| self.ordered.has(Value(*pair.1));
        passed
            .iter()
            .zip(receivers)
            .filter(is_ordered)
            .map(|pair| pair.0)
            .chain(others)
            .copied()
            .collect()
    }

    fn flow(&self) -> &'a Flow {
        &self.accesses.reader.inside
    }

    /// Whether it follows from counters and invariants alone.
    fn is_at_hand(&self, operand: Operand, budget: &mut u32) -> bool {
        let Value(value) = operand else { return true };
        *budget = budget.saturating_sub(1);
        match self.flow().primitive(operand) {
            _ if self.accesses.reader.is_invariant(operand) => true,
            Some((_, args)) => *budget > 0 && args.iter().all(|&it| self.is_at_hand(it, budget)),
            None => self.flow().is_counter(value),
        }
    }

    fn need(&mut self, value: ValueId) {
        const MOST_REPEATED: u32 = 12;
        let is_there = self.ordered.has(Value(value))
            || self.accesses.reader.is_invariant(Value(value))
            || self.flow().is_counter(value);
        let is_wide = self.outline.function.kind(Value(value)) == Kind::Wide;
        match self.flow().primitive(Value(value)) {
            _ if is_there => {}
            Some((_, args)) if is_wide || self.is_at_hand(Value(value), &mut { MOST_REPEATED }) => {
                if self.needs.repeated.insert(value) {
                    args.iter().filter_map(|it| it.as_value()).for_each(|it| self.need(it));
                }
            }
            _ => _ = self.needs.sent.insert(value),
        }
    }

    /// `insertions` go into the parallel stage. Neither function has its parameters yet.
    pub fn stages(&self, insertions: &[Insertion]) -> Stages {
        Stages { parallel: self.parallel_stage(insertions), ordered: self.ordered_stage() }
    }

    /// The place of a total among those that the loop still carries.
    fn position(&self, param: ValueId) -> usize {
        let params = &self.outline.function[self.outline.body].params[1..];
        params.iter().position(|&it| it == param).unwrap_or(0)
    }

    fn parallel_stage(&self, insertions: &[Insertion]) -> Function {
        let mut function = self.outline.function.clone();
        let mut code = function.take(Function::ENTRY);
        code.truncate(self.outline.place().index);
        let own = insertions.iter().filter(|it| it.place == self.outline.place());
        code.extend(own.flat_map(|it| it.code.clone()));
        let mut counted = self.outline.counted().clone();
        let mut after = Vec::new();
        for reduction in self.reductions {
            let at = self.position(reduction.param);
            counted.args[2 + at] = reduction.neutral().unwrap_or(counted.args[2 + at]);
            send(&mut function, &mut after, counted.results[at]);
        }
        self.keep_parallel(&mut function, self.outline.body, self.outline.body, insertions);
        code.push(counted);
        code.extend(after);
        code.push(Instruction::plain(Op::Return, &[]));
        function[Function::ENTRY].instructions = code;
        flow::retain_merges(&mut function, &|value| !self.ordered.has(Value(value)));
        function
    }

    fn keep_parallel(
        &self,
        function: &mut Function,
        block: BlockId,
        owner: BlockId,
        insertions: &[Insertion],
    ) {
        let (original, mut code) = (&self.outline.function, Vec::new());
        let send_any = |function: &mut Function, code: &mut Vec<_>, values: &[ValueId]| {
            let sent = values.iter().filter(|it| self.needs.sent.contains(it));
            sent.for_each(|&value| send(function, code, value));
        };
        send_any(function, &mut code, &original[block].params);
        let (instructions, mut index) = (&original[block].instructions, 0);
        while let Some(instruction) = instructions.get(index) {
            let (place, tested) =
                (Place { block, index }, definition_test(original, &instructions[index..]));
            let is_ordered = self.ordered.places.contains(&place);
            index += 1;
            if let Some(slot) = tested
                && (is_ordered || matches!(slot, Slot(slot) if self.ordered.slots.contains(&slot)))
            {
                index += 2;
            } else if is_ordered {
                code.extend(
                    instruction
                        .op
                        .is_terminator()
                        .then(|| Instruction::plain(Op::Jump(owner), &[])),
                );
            } else if instruction.op == Op::Runtime(Routine::NoteDefinitions) {
                code.push(Instruction::plain(Op::Runtime(Routine::RankDefinitions), &[]));
            } else {
                code.extend(
                    insertions.iter().filter(|it| it.place == place).flat_map(|it| it.code.clone()),
                );
                for &inner in &instruction.blocks {
                    self.keep_parallel(function, inner, instruction.blocks[0], insertions);
                }
                if !self.reductions.iter().any(|it| it.restate(function, instruction, &mut code)) {
                    code.push(instruction.clone());
                }
                send_any(function, &mut code, &instruction.results);
            }
        }
        function[block].instructions = code;
    }

    fn ordered_stage(&self) -> Function {
        let (outline, mut function) = (self.outline, self.outline.function.clone());
        let mut code = function.take(Function::ENTRY);
        code.truncate(outline.place().index);
        let mut counted = outline.counted().clone();
        let (mut after, mut totals) = (Vec::new(), Vec::new());
        let mut own_totals = Vec::new();
        for reduction in self.reductions {
            let own = function.new_value(function.kind(Value(reduction.param)));
            receive(&mut function, &mut after, own);
            own_totals.push((reduction, Value(own)));
        }
        for total in &outline.totals {
            let so_far = Value(total.so_far);
            totals.push(match total.course {
                Course::Unchanged => so_far,
                Course::Counted(step) => {
                    let [from, to] = outline.batch.map(Value);
                    let count = function.append(&mut after, Sub, &[to, from]);
                    let moved = function.append(&mut after, Mul, &[count, step]);
                    function.append(&mut after, Add, &[so_far, moved])
                }
                Course::Carried(param) => match own_totals.iter().find(|it| it.0.param == param) {
                    Some(&(reduction, own)) => {
                        finish(&mut function, &mut after, reduction, so_far, own)
                    }
                    None => {
                        counted.args[2 + self.position(param)] = so_far;
                        Value(counted.results[self.position(param)])
                    }
                },
            });
        }
        if !self.ordered.is_empty() {
            self.keep_ordered(&mut function, outline.body, false);
            code.push(counted);
        }
        code.extend(after);
        code.push(Instruction::plain(Op::Return, &totals));
        function.results = function.kinds(&totals);
        function[Function::ENTRY].instructions = code;
        flow::retain_merges(&mut function, &|value| self.ordered.has(Value(value)));
        function
    }

    fn keep_ordered(&self, function: &mut Function, block: BlockId, is_whole: bool) {
        let (original, mut code) = (&self.outline.function, Vec::new());
        let receive_any = |function: &mut Function, code: &mut Vec<_>, values: &[ValueId]| {
            let sent = values.iter().filter(|it| self.needs.sent.contains(it));
            sent.for_each(|&value| receive(function, code, value));
        };
        receive_any(function, &mut code, &original[block].params);
        let (instructions, mut index) = (&original[block].instructions, 0);
        while let Some(instruction) = instructions.get(index) {
            let place = Place { block, index };
            if definition_test(original, &instructions[index..]).is_some() {
                index += 3;
                continue;
            }
            let is_ordered = is_whole || self.ordered.places.contains(&place);
            let is_repeated = instruction.results.iter().any(|it| self.needs.repeated.contains(it));
            if is_ordered
                || is_repeated
                || self.needs.followed.contains(&place)
                || instruction.op.is_terminator()
            {
                code.extend(undo::keep_element(function, instruction));
                instruction
                    .blocks
                    .iter()
                    .for_each(|&inner| self.keep_ordered(function, inner, is_ordered));
                code.push(instruction.clone());
            }
            receive_any(function, &mut code, &instruction.results);
            index += 1;
        }
        function[block].instructions = code;
    }
}

fn send(function: &mut Function, code: &mut Vec<Instruction>, value: ValueId) {
    let number = match function.kind(Value(value)) {
        Kind::Bool => function.append(code, BoolToInt, &[Value(value)]),
        _ => Value(value),
    };
    code.push(Instruction::plain(Op::Send, &[number]));
}

fn receive(function: &mut Function, code: &mut Vec<Instruction>, value: ValueId) {
    if function.kind(Value(value)) != Kind::Bool {
        return code
            .push(Instruction { results: vec![value], ..Instruction::plain(Op::Receive, &[]) });
    }
    let number = function.produce(code, Op::Receive, &[], Kind::Int);
    let truth = function.append(code, Less, &[Int(0), number]);
    code.push(alias(value, truth));
}

/// Adds a batch's own total to that so far, and does the same in each slot that it was assigned to.
fn finish(
    function: &mut Function,
    code: &mut Vec<Instruction>,
    reduction: &Reduction,
    so_far: Operand,
    own: Operand,
) -> Operand {
    reduction.guard_limits(function, code, so_far);
    for &(slot, field) in &reduction.words {
        let tag = function.produce(code, Op::Read(Field::Tag), &[slot], Kind::Int);
        let tag = function.append(code, BitAnd, &[tag, Int(!abi::TAG_CLEAN)]);
        let is_assigned = function.append(code, Primitive::Less, &[Int(0), tag]);
        let mut correcting = Vec::new();
        let written =
            function.produce(&mut correcting, Op::Read(field), &[slot], function.kind(own));
        let total = reduction.combine(function, &mut correcting, so_far, written);
        correcting.push(Instruction::plain(Op::Write(field), &[slot, total]));
        function.when(code, is_assigned, correcting);
    }
    reduction.combine(function, code, so_far, own)
}
