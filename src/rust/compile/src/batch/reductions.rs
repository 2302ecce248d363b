//! The totals that each batch can compute by itself, for the ordered stage to combine.

use super::FAILURE;
use super::flow::{Flow, Values};
use super::outline::Outline;
use crate::ir::Operand::{Bool, Int, Value};
use crate::ir::Primitive::{self, *};
use crate::ir::{Field, Function, Instruction, Kind, Op, Operand, ValueId};
use crate::passes::rewrite::alias;

/// A batch's own sum may take up this share of a range that the total is tested to be in.
const SHARE_OF_RANGE: i64 = 8;

#[derive(Clone, Copy, PartialEq)]
enum Operator {
    /// The value of the last iteration.
    Last,
    Sum(Primitive),
    /// One for which combining a value twice does no harm.
    Lattice(Primitive),
    /// The first that no other beats, by this comparison of the two.
    Extreme {
        comparison: Primitive,
        is_greatest: bool,
    },
}

/// A test that `sum + offset` is from 0 to below `end`.
#[derive(Clone)]
struct Limit {
    test: ValueId,
    sum: Operand,
    offset: i64,
    end: i64,
}

#[derive(Clone)]
pub struct Reduction {
    pub param: ValueId,
    operator: Operator,
    /// The total at each point of an iteration.
    pub chain: Values,
    limits: Vec<Limit>,
    /// The words of slots that it is written to.
    pub words: Vec<(Operand, Field)>,
}

/// The operator by which `value` follows from one of `chain`, which is the first of the pair.
fn step(flow: &Flow, value: Operand, chain: &Values, fast_math: bool) -> Option<Operator> {
    let is_total = |it: Operand| it.as_value().is_some_and(|it| chain.contains(&it));
    let (primitive, args) = flow.primitive(value)?;
    if let (Select, &[test, yes, no]) = (primitive, args) {
        let (comparison @ (Less | FloatLess), &[low, high]) = flow.primitive(test)? else {
            return None;
        };
        let is_greatest = [low, high] == [no, yes];
        let chooses = is_total(no) && !is_total(yes) && (is_greatest || [low, high] == [yes, no]);
        return chooses.then_some(Operator::Extreme { comparison, is_greatest });
    }
    let &[a, b] = args else { return None };
    let is_step =
        is_total(a) != is_total(b) && (is_total(a) || !matches!(primitive, Sub | FloatSub));
    match primitive {
        _ if !is_step => None,
        Add | Sub => Some(Operator::Sum(Add)),
        FloatAdd | FloatSub | FloatAccumulate if fast_math => Some(Operator::Sum(FloatAdd)),
        And | Or | Min | Max => Some(Operator::Lattice(primitive)),
        _ => None,
    }
}

/// The values that a merge or a selection passes on.
fn passed(flow: &Flow, value: Operand) -> Option<&[Operand]> {
    match flow.primitive(value) {
        Some((Select, [_, arms @ ..])) => Some(arms),
        _ => flow.merged(value),
    }
}

impl Reduction {
    pub fn of(outline: &Outline, flow: &Flow, param: ValueId, fast_math: bool) -> Option<Self> {
        let function = &outline.function;
        matches!(function.kind(Value(param)), Kind::Bool | Kind::Int | Kind::Float).then_some(())?;
        let (mut chain, values) = (Values::from_iter([param]), flow.values().collect::<Vec<_>>());
        let has =
            |chain: &Values, it: &Operand| it.as_value().is_some_and(|it| chain.contains(&it));
        loop {
            let follows = |it: &&ValueId| {
                !chain.contains(it)
                    && (step(flow, Value(**it), &chain, fast_math).is_some()
                        || passed(flow, Value(**it))
                            .is_some_and(|all| all.iter().any(|it| has(&chain, it))))
            };
            let more: Vec<_> = values.iter().filter(follows).copied().collect();
            if more.is_empty() {
                break;
            }
            chain.extend(more);
        }
        let (mut operators, mut comparisons) = (Vec::new(), Vec::new());
        for &value in chain.iter().filter(|&&it| it != param) {
            match step(flow, Value(value), &chain, fast_math) {
                Some(operator) => {
                    operators.push(operator);
                    comparisons.extend(
                        flow.primitive(Value(value)).filter(|it| it.0 == Select).map(|it| it.1[0]),
                    );
                }
                None => {
                    passed(flow, Value(value))?.iter().all(|it| has(&chain, it)).then_some(())?
                }
            }
        }
        let nexts = &flow.merged(Value(param))?[1..];
        let operator = operators.first().copied().unwrap_or(Operator::Last);
        let continues = |next| has(&chain, next) == (operator != Operator::Last);
        let is_another_total =
            |it: &ValueId| *it != param && function[outline.body].params.contains(it);
        if operators.iter().any(|&it| it != operator)
            || !nexts.iter().all(continues)
            || chain.iter().any(is_another_total)
        {
            return None;
        }
        let mut reduction = Self { param, operator, chain, limits: Vec::new(), words: Vec::new() };
        let mut is_closed = true;
        function
            .visit(outline.body, &mut |it| is_closed &= reduction.note_use(flow, it, &comparisons));
        function.visit(outline.body, &mut |it| {
            if let (Op::Write(field), &[slot, value]) = (it.op, &it.args[..]) {
                is_closed &=
                    !reduction.words.contains(&(slot, field)) || has(&reduction.chain, &value);
            }
        });
        is_closed.then_some(reduction)
    }

    /// Whether an instruction does the same with a batch's own total as with the true one, or can be
    /// made to.
    fn note_use(
        &mut self,
        flow: &Flow,
        instruction: &Instruction,
        comparisons: &[Operand],
    ) -> bool {
        let is_total = |it: &Operand| it.as_value().is_some_and(|it| self.chain.contains(&it));
        let (args, result) = (&instruction.args[..], instruction.results.first().copied());
        let is_in_chain = result.is_some_and(|it| self.chain.contains(&it));
        let is_extreme = matches!(self.operator, Operator::Extreme { .. });
        if args.iter().any(|it| comparisons.contains(it) && !is_total(it)) && is_extreme {
            let is_step = step(flow, result.map_or(Int(0), Value), &self.chain, false).is_some();
            return instruction.op == Op::Pure(Select) && is_in_chain && is_step;
        }
        match (instruction.op, args) {
            _ if !args.iter().any(is_total) => true,
            _ if self.operator == Operator::Last => false,
            (Op::Jump(_) | Op::Loop(_), _) => true,
            (Op::For(_), [start, end, ..]) => !is_total(start) && !is_total(end),
            (Op::Pure(Select), [test, ..]) => is_in_chain && !is_total(test),
            (Op::Pure(_), _) if is_in_chain => true,
            (Op::Pure(Less | FloatLess), _) => {
                result.is_some_and(|it| comparisons.contains(&Value(it)))
            }
            // No NaN is ever chosen, so each total is one only if the first is.
            (Op::Pure(Ordered), _) => is_extreme,
            (Op::Pure(Below), &[shifted, Int(end @ SHARE_OF_RANGE..)])
                if self.operator == Operator::Sum(Add) =>
            {
                let (sum, offset) = match flow.primitive(shifted) {
                    Some((Add, &[sum, Int(offset)])) => (sum, offset),
                    _ => (shifted, 0),
                };
                self.limits.extend(result.map(|test| Limit { test, sum, offset, end }));
                // A sum that starts from 0 must lie well within the range.
                (end / 4..end - end / 4).contains(&offset)
            }
            (Op::Write(field @ Field::Payload(_)), &[slot, _]) => {
                self.words.extend((!self.words.contains(&(slot, field))).then_some((slot, field)));
                true
            }
            _ => false,
        }
    }

    /// What a batch's own total starts from, if not from the job's.
    pub fn neutral(&self) -> Option<Operand> {
        match self.operator {
            Operator::Sum(Add) => Some(Int(0)),
            Operator::Sum(_) => Some(Operand::float(-0.0)),
            Operator::Last | Operator::Lattice(_) | Operator::Extreme { .. } => None,
        }
    }

    /// Appends an instruction of the parallel stage, in which a limit is one on the batch's own sum.
    pub fn restate(
        &self,
        function: &mut Function,
        instruction: &Instruction,
        code: &mut Vec<Instruction>,
    ) -> bool {
        let Some(limit) = self.limits.iter().find(|it| instruction.results == [it.test]) else {
            return false;
        };
        let share = limit.end / SHARE_OF_RANGE;
        let shifted = function.append(code, Add, &[limit.sum, Int(share / 2)]);
        let is_within = function.append(code, Below, &[shifted, Int(share)]);
        code.extend([
            Instruction::plain(Op::Check(FAILURE), &[is_within]),
            alias(limit.test, Bool(true)),
        ]);
        true
    }

    /// Guards that the total so far leaves room for the batch's share of each range.
    pub fn guard_limits(
        &self,
        function: &mut Function,
        code: &mut Vec<Instruction>,
        so_far: Operand,
    ) {
        for &Limit { offset, end, .. } in &self.limits {
            let share = end / SHARE_OF_RANGE;
            let shifted = function.append(code, Add, &[so_far, Int(offset - share / 2)]);
            let is_within = function.append(code, Below, &[shifted, Int(end - share)]);
            code.push(Instruction::plain(Op::Guard(FAILURE), &[is_within]));
        }
    }

    pub fn combine(
        &self,
        function: &mut Function,
        code: &mut Vec<Instruction>,
        so_far: Operand,
        own: Operand,
    ) -> Operand {
        match self.operator {
            Operator::Last => own,
            Operator::Sum(by) | Operator::Lattice(by) => function.append(code, by, &[so_far, own]),
            Operator::Extreme { comparison, is_greatest } => {
                let pair = if is_greatest { [so_far, own] } else { [own, so_far] };
                let beats = function.append(code, comparison, &pair);
                function.append(code, Select, &[beats, own, so_far])
            }
        }
    }
}
