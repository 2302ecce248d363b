//! Lets a loop of the source be vectorised although it has checks, or assigns in a branch.
//!
//! A *trial* of the iterations runs first. It has no effect and one way out: it gathers the checks
//! into a flag, and carries what the loop would write to slots. If all is well those are written,
//! and a second loop, with no checks, makes the stores. Otherwise the loop runs as it was.
//!
//! A check on a running total would tie each iteration to the one before. So the trial adds up how
//! far the total can have moved, and both ends of that range are tested afterwards.

mod straighten;
mod survey;

use super::rewrite::{Renaming, copy, renamed};
use crate::ir::Operand::{Bool, Int, Value};
use crate::ir::Primitive::{Add, And, AtMost, Below, Max, Mul, Not, Or, Sub};
use crate::ir::{BlockId, Function, Instruction, Kind, LoopKind, Op, Operand, Primitive};
use straighten::{Step, Straight, straighten};
use survey::{Course, LARGEST_TERM, Survey, Written};

/// Fewer iterations would not fill the vectors, and with more the range of a total could overflow.
const FEWEST_TRIED: i64 = 16;
const MOST_TRIED: i64 = 1 << 16;

pub fn run(function: &mut Function, fast_math: bool) {
    for block in function.innermost_first() {
        let code = function.take(block).into_iter();
        function[block].instructions = code.map(|it| with_trial(function, it, fast_math)).collect();
    }
}

fn with_trial(function: &mut Function, counted: Instruction, fast_math: bool) -> Instruction {
    if !matches!(counted.op, Op::For(looping) if looping.kind == LoopKind::Source) {
        return counted;
    }
    if matches!(counted.args[..2], [Int(start), Int(end)] if end - start < FEWEST_TRIED) {
        return counted;
    }
    let params: Vec<_> = function[counted.blocks[0]].params.iter().copied().map(Value).collect();
    let Some(body) = straighten(function, counted.blocks[0]) else { return counted };
    let Some(survey) = Survey::of(function, &params, &body, fast_math) else { return counted };
    let original = Original { counted: &counted, params: &params, body: &body, survey: &survey };
    let scope = function.new_block();
    let mut code = Code { function, instructions: Vec::new(), renaming: Renaming::default() };
    let may_try = original.precondition(&mut code);
    code.when(may_try, |code| original.attempt(code, scope));

    let kinds = code.function.kinds_of(&counted.results);
    let finals = code.with_results(counted.clone(), &kinds);
    code.effect(Op::Jump(scope), &finals);
    function[scope].instructions = code.instructions;
    Instruction { results: counted.results, op: Op::Scope, args: Vec::new(), blocks: vec![scope] }
}

struct Original<'a> {
    counted: &'a Instruction,
    params: &'a [Operand],
    body: &'a Straight,
    survey: &'a Survey,
}

/// What a trial has found.
struct Outcome {
    finals: Vec<Operand>,
    checks_hold: Operand,
    /// For each of the loop's values, the sum of the magnitudes of the terms that are no constants.
    moved: Vec<Operand>,
    /// For each last write, whether it is made and its value.
    writes: Vec<[Operand; 2]>,
}

impl Original<'_> {
    /// Computes the invariants, and whether the guards hold at both ends, reached or not.
    fn precondition(&self, code: &mut Code<'_>) -> Operand {
        let (start, end) = (self.counted.args[0], self.counted.args[1]);
        let trips = code.pure(Sub, &[end, start]);
        let (enough, few) = (
            code.pure(AtMost, &[Int(FEWEST_TRIED), trips]),
            code.pure(AtMost, &[trips, Int(MOST_TRIED)]),
        );
        let mut holds = code.pure(And, &[enough, few]);
        for counter in [start, code.pure(Sub, &[end, Int(1)])] {
            code.bind(self.params[0], counter);
            for step in &self.body.steps {
                let course = step.result().map(|result| self.survey.course(result));
                if let Some(Course::Invariant | Course::Linear(_) | Course::Convex) = course {
                    code.run(step);
                } else if let Op::Guard(_) = step.instruction.op {
                    holds = code.pure(And, &[holds, code.now(step.instruction.args[0])]);
                }
            }
        }
        holds
    }

    /// Jumps to `done` with the loop's results, unless the trial fails.
    fn attempt(&self, code: &mut Code<'_>, done: BlockId) {
        let outcome = self.trial(code);
        let (mut fine, initial) = (outcome.checks_hold, &self.counted.args[2..]);
        let trips = code.pure(Sub, &[self.counted.args[1], self.counted.args[0]]);
        for ((drift, &moved), &from) in self.survey.drifts.iter().zip(&outcome.moved).zip(initial) {
            for limit in &drift.limits {
                let steady = code.pure(Mul, &[trips, Int(drift.constant)]);
                let reach = code.pure(Add, &[moved, steady]);
                let centre = code.pure(Add, &[from, Int(limit.offset)]);
                for direction in [Sub, Add] {
                    let farthest = code.pure(direction, &[centre, reach]);
                    let within = code.pure(Below, &[farthest, code.now(limit.end)]);
                    fine = code.pure(And, &[fine, within]);
                }
            }
        }
        code.when(fine, |code| {
            self.stores(code);
            for (write, &[is_made, value]) in self.survey.writes.iter().zip(&outcome.writes) {
                code.when(is_made, |code| {
                    code.effect(Op::Write(write.field), &[write.slot, value])
                });
            }
            code.effect(Op::Jump(done), &outcome.finals);
        });
    }

    /// Appends what an iteration computes, with the tests on running totals taken to hold. It calls
    /// `effect` at each other step.
    fn iteration(
        &self,
        code: &mut Code<'_>,
        has_totals: bool,
        mut effect: impl FnMut(&mut Code<'_>, &Step),
    ) {
        let limits = || self.survey.drifts.iter().flat_map(|drift| &drift.limits);
        for step in &self.body.steps {
            match step.result() {
                None => effect(code, step),
                Some(result) if limits().any(|it| it.test == result) => {
                    code.bind(result, Bool(true))
                }
                Some(result) if self.survey.course(result) == Course::Invariant => {}
                Some(result) if has_totals || self.survey.stands_alone(result) => code.run(step),
                Some(_) => {}
            }
        }
    }

    fn trial(&self, code: &mut Code<'_>) -> Outcome {
        let mut trial = self.open_loop(code);
        let mut totals = Vec::new();
        for (&param, &initial) in self.params[1..].iter().zip(&self.counted.args[2..]) {
            let total = trial.carry(code, initial);
            code.bind(param, total.so_far);
            totals.push(total);
        }
        let mut holds = Bool(true);
        self.iteration(code, true, |code, step| {
            if let Op::Check(_) = step.instruction.op {
                let skipped = code.pure(Not, &[code.now(step.when)]);
                let fine = code.pure(Or, &[skipped, code.now(step.instruction.args[0])]);
                holds = code.pure(And, &[holds, fine]);
            }
        });
        let finals: Vec<_> = totals
            .iter()
            .zip(&self.body.next)
            .map(|(it, &next)| trial.set(it, code.now(next)))
            .collect();

        let mut moved = Vec::new();
        for drift in &self.survey.drifts {
            let mut sum = Int(0);
            for &term in drift.terms.iter().filter(|_| !drift.limits.is_empty()) {
                let negated = code.pure(Sub, &[Int(0), code.now(term)]);
                let magnitude = code.pure(Max, &[code.now(term), negated]);
                let is_small = code.pure(Below, &[magnitude, Int(LARGEST_TERM)]);
                holds = code.pure(And, &[holds, is_small]);
                sum = code.pure(Add, &[sum, magnitude]);
            }
            moved.push(trial.reduce(code, Add, Int(0), sum));
        }
        let mut writes = Vec::new();
        for write in &self.survey.writes {
            let value = match write.written {
                Written::Invariant(value) => code.now(value),
                Written::Result(index) => finals[index],
                Written::Last(value) => {
                    let unset = if code.function.kind(value) == Kind::Float {
                        Operand::float(0.0)
                    } else {
                        Int(0)
                    };
                    let last = trial.carry(code, unset);
                    trial.set(&last, code.now(value))
                }
            };
            writes.push([trial.reduce(code, Or, Bool(false), code.now(write.when)), value]);
        }
        let checks_hold = trial.reduce(code, And, Bool(true), holds);
        trial.close(code);
        Outcome { finals, checks_hold, moved, writes }
    }

    fn stores(&self, code: &mut Code<'_>) {
        let is_store = |step: &Step| matches!(step.instruction.op, Op::Store(_));
        if self.body.steps.iter().any(is_store) {
            let storing = self.open_loop(code);
            self.iteration(code, false, |code, step| {
                if is_store(step) {
                    code.run(step);
                }
            });
            storing.close(code);
        }
    }

    /// Starts a loop over the same iterations. What `code` is given goes into it until it is closed.
    fn open_loop(&self, code: &mut Code<'_>) -> OpenLoop {
        let body = code.function.new_block();
        let counter = code.function.add_param(body, Kind::Int);
        code.bind(self.params[0], counter);
        let counted = Instruction::plain(self.counted.op, &self.counted.args[..2]);
        OpenLoop {
            counted: Instruction { blocks: vec![body], ..counted },
            next: Vec::new(),
            before: std::mem::take(&mut code.instructions),
        }
    }
}

struct OpenLoop {
    counted: Instruction,
    next: Vec<Operand>,
    before: Vec<Instruction>,
}

struct Carried {
    index: usize,
    so_far: Operand,
}

impl OpenLoop {
    fn carry(&mut self, code: &mut Code<'_>, initial: Operand) -> Carried {
        let kind = code.function.kind(initial);
        let so_far = code.function.add_param(self.counted.blocks[0], kind);
        self.counted.args.push(initial);
        self.counted.results.push(code.function.new_value(kind));
        self.next.push(so_far);
        Carried { index: self.next.len() - 1, so_far }
    }

    /// Gives the result that the loop has for it.
    fn set(&mut self, carried: &Carried, next: Operand) -> Operand {
        self.next[carried.index] = next;
        Value(self.counted.results[carried.index])
    }

    /// Combines the `term` of all iterations, of which there are some.
    fn reduce(
        &mut self,
        code: &mut Code<'_>,
        by: Primitive,
        neutral: Operand,
        term: Operand,
    ) -> Operand {
        if term == neutral || matches!(term, Bool(_)) {
            return term;
        }
        let carried = self.carry(code, neutral);
        let next = code.pure(by, &[carried.so_far, term]);
        self.set(&carried, next)
    }

    fn close(self, code: &mut Code<'_>) {
        let body = self.counted.blocks[0];
        code.effect(Op::Jump(body), &self.next);
        code.function[body].instructions = std::mem::replace(&mut code.instructions, self.before);
        code.instructions.push(self.counted);
    }
}

/// Code in the making, with what stands in it for the values of the straight body.
struct Code<'a> {
    function: &'a mut Function,
    instructions: Vec<Instruction>,
    renaming: Renaming,
}

impl Code<'_> {
    fn now(&self, operand: Operand) -> Operand {
        renamed(operand, &self.renaming)
    }

    fn bind(&mut self, original: Operand, now: Operand) {
        self.renaming.extend(original.as_value().map(|value| (value, now)));
    }

    fn pure(&mut self, primitive: Primitive, args: &[Operand]) -> Operand {
        self.function.append(&mut self.instructions, primitive, args)
    }

    fn effect(&mut self, op: Op, args: &[Operand]) {
        self.instructions.push(Instruction::plain(op, args));
    }

    fn with_results(&mut self, instruction: Instruction, kinds: &[Kind]) -> Vec<Operand> {
        let results: Vec<_> = kinds.iter().map(|&kind| self.function.new_value(kind)).collect();
        self.instructions.push(Instruction { results: results.clone(), ..instruction });
        results.into_iter().map(Value).collect()
    }

    /// Copies a step. An access to memory stays behind its condition, which may keep it in bounds.
    fn run(&mut self, step: &Step) {
        let when = self.now(step.when);
        let copied = copy(self.function, &step.instruction, &mut self.renaming);
        let (Op::Element(storage) | Op::Store(storage), false) = (copied.op, when == Bool(true))
        else {
            return self.instructions.push(copied);
        };
        let loaded: Vec<_> = copied.results.iter().copied().map(Value).collect();
        let nothing = if storage.kind() == Kind::Float { Operand::float(0.0) } else { Int(0) };
        let branch = self.branch(when, vec![copied], &loaded, &vec![nothing; loaded.len()]);
        let results = self.with_results(branch, &self.function.kinds(&loaded));
        step.result().into_iter().zip(results).for_each(|(original, now)| self.bind(original, now));
    }

    fn branch(
        &mut self,
        condition: Operand,
        mut arm: Vec<Instruction>,
        gives: &[Operand],
        otherwise: &[Operand],
    ) -> Instruction {
        let [yes, no] = [self.function.new_block(), self.function.new_block()];
        if !arm.last().is_some_and(|last| last.op.is_terminator()) {
            arm.push(Instruction::plain(Op::Jump(yes), gives));
        }
        self.function[yes].instructions = arm;
        self.function[no].instructions = vec![Instruction::plain(Op::Jump(yes), otherwise)];
        Instruction { blocks: vec![yes, no], ..Instruction::plain(Op::If, &[condition]) }
    }

    fn when(&mut self, condition: Operand, build: impl FnOnce(&mut Self)) {
        let before = std::mem::take(&mut self.instructions);
        build(self);
        let mut arm = std::mem::replace(&mut self.instructions, before);
        if condition == Bool(true) && !arm.last().is_some_and(|last| last.op.is_terminator()) {
            return self.instructions.append(&mut arm);
        }
        let branch = self.branch(condition, arm, &[], &[]);
        self.instructions.push(branch);
    }
}
