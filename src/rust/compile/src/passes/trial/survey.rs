//! Finds whether a straight body can be tried ahead of its effects, and would then be vectorised.

use rustc_hash::FxHashMap;

use super::straighten::{Step, Straight};
use crate::emit::vector_maths;
use crate::ir::Operand::{Bool, Int, Value};
use crate::ir::{Field, Function, Kind, Op, Operand, Placement, Primitive};

/// The intrinsics that are one instruction on a vector.
const VECTOR_INTRINSICS: [&str; 7] = ["fabs", "sqrt", "floor", "ceil", "trunc", "nearbyint", "fma"];

/// With these, no sum over the iterations of a trial can overflow.
pub const LARGEST_TERM: i64 = 1 << 32;
const LARGEST_OFFSET: u64 = 1 << 56;

/// How a value depends on the iteration.
#[derive(Clone, Copy, PartialEq)]
pub enum Course {
    Invariant,
    /// It is linear in the counter; the stride is given if it is a constant.
    Linear(Option<i64>),
    /// A condition that holds in all iterations if it does in the first and the last.
    Convex,
    /// It depends on no other iteration.
    Independent,
    /// One of the loop's values plus some terms, and then plus a constant.
    Running {
        total: usize,
        offset: i64,
    },
}

/// What an iteration can add to one of the loop's integers, or take from it.
#[derive(Clone, Default)]
pub struct Drift {
    pub constant: i64,
    pub terms: Vec<Operand>,
    pub limits: Vec<Limit>,
}

/// A test that a running total plus `offset` is from 0 to below `end`.
#[derive(Clone)]
pub struct Limit {
    pub test: Operand,
    pub offset: i64,
    pub end: Operand,
}

/// What a word of a slot holds after the loop, if `when` held in any iteration.
pub struct LastWrite {
    pub slot: Operand,
    pub field: Field,
    pub when: Operand,
    pub written: Written,
}

#[derive(Clone, Copy)]
pub enum Written {
    Invariant(Operand),
    /// One of the loop's results.
    Result(usize),
    /// This value, as the last iteration has it.
    Last(Operand),
}

pub struct Survey {
    courses: FxHashMap<Operand, Course>,
    pub drifts: Vec<Drift>,
    pub writes: Vec<LastWrite>,
    fast_math: bool,
}

impl Survey {
    pub fn of(
        function: &Function,
        params: &[Operand],
        body: &Straight,
        fast_math: bool,
    ) -> Option<Self> {
        let totals = &params[1..];
        let mut survey = Self {
            courses: FxHashMap::from_iter([(params[0], Course::Linear(Some(1)))]),
            drifts: vec![Drift::default(); totals.len()],
            writes: Vec::new(),
            fast_math,
        };
        for (total, &param) in totals.iter().enumerate() {
            survey.courses.insert(param, Course::Running { total, offset: 0 });
        }
        for step in &body.steps {
            let course = survey.step(function, step)?;
            survey.courses.extend(step.result().map(|result| (result, course)));
        }
        for (index, (&param, &next)) in totals.iter().zip(&body.next).enumerate() {
            let is_read = body.next.contains(&param)
                || body.steps.iter().any(|step| step.instruction.args.contains(&param));
            match survey.course(next) {
                Course::Running { total, offset } if total == index => {
                    survey.drift(total, offset)?
                }
                _ if !is_read && survey.stands_alone(next) => {}
                _ => return None,
            }
        }
        survey.note_writes(function, totals, body)?;
        (gains(body) && keeps_to_own_elements(body)).then_some(survey)
    }

    pub fn course(&self, operand: Operand) -> Course {
        self.courses.get(&operand).copied().unwrap_or(Course::Invariant)
    }

    /// Whether an iteration can compute it without those before.
    pub fn stands_alone(&self, operand: Operand) -> bool {
        match self.course(operand) {
            Course::Invariant | Course::Linear(_) | Course::Convex | Course::Independent => true,
            Course::Running { .. } => false,
        }
    }

    /// The course of a step's result; `None` if the step rules out a trial.
    fn step(&mut self, function: &Function, step: &Step) -> Option<Course> {
        let args = &step.instruction.args[..];
        let stands_alone = args.iter().chain([&step.when]).all(|&it| self.stands_alone(it));
        let is_fine = match step.instruction.op {
            Op::Pure(primitive) if stands_alone => return self.of_own(function, primitive, args),
            Op::Pure(primitive) => return self.of_total(function, primitive, args, step.result()?),
            Op::Math(_) if args.iter().all(|&it| self.course(it) == Course::Invariant) => {
                return Some(Course::Invariant);
            }
            Op::Math(name) => {
                let name = name.trim_start_matches("llvm.").trim_end_matches(".f64");
                VECTOR_INTRINSICS.contains(&name)
                    || self.fast_math && vector_maths::routine(name).is_some()
            }
            Op::Element(_) => matches!(self.stride(args), Some(-1..=1)),
            Op::Store(_) => matches!(self.stride(&args[..args.len() - 1]), Some(-1 | 1)),
            // One that has failed would waste a trial each time.
            Op::Check(exit) => exit.placement != Placement::Pinned,
            Op::Guard(exit) => {
                exit.placement != Placement::Pinned
                    && matches!(self.course(args[0]), Course::Invariant | Course::Convex)
            }
            Op::Write(_) | Op::Charge => return Some(Course::Invariant),
            _ => false,
        };
        (is_fine && stands_alone).then_some(Course::Independent)
    }

    fn slope(&self, operand: Operand) -> Option<i64> {
        match self.course(operand) {
            Course::Invariant => Some(0),
            Course::Linear(stride) => stride,
            _ => None,
        }
    }

    /// How far an address moves from one iteration to the next.
    fn stride(&self, address: &[Operand]) -> Option<i64> {
        let mut others = address.iter().take(1).chain(&address[2..]);
        self.slope(address[1]).filter(|_| others.all(|&it| self.course(it) == Course::Invariant))
    }

    fn of_own(
        &self,
        function: &Function,
        primitive: Primitive,
        args: &[Operand],
    ) -> Option<Course> {
        use Primitive::*;
        let all = |test: fn(Course) -> bool| {
            args.iter().map(|&it| self.course(it)).all(|it| it == Course::Invariant || test(it))
        };
        if all(|_| false) {
            return Some(Course::Invariant);
        }
        let is_linear = all(|it| matches!(it, Course::Linear(_)));
        let is_invariant = |at: usize| self.course(args[at]) == Course::Invariant;
        let slopes = || self.slope(args[0]).zip(self.slope(args[1]));
        let scaled = |at: usize| self.slope(args[at])?.checked_mul(args[1 - at].as_int()?);
        Some(match primitive {
            Add if is_linear => Course::Linear(slopes().and_then(|(a, b)| a.checked_add(b))),
            Sub if is_linear => Course::Linear(slopes().and_then(|(a, b)| a.checked_sub(b))),
            Mul if is_linear && (is_invariant(0) || is_invariant(1)) => {
                Course::Linear(scaled(0).or(scaled(1)))
            }
            Less | AtMost if is_linear => Course::Convex,
            Below if is_linear && is_invariant(1) => Course::Convex,
            And if all(|it| it == Course::Convex) => Course::Convex,
            Div | Mod if args[1].as_int().is_none_or(|it| it.count_ones() != 1) => return None,
            MulOverflows | FloatToInt | Widen => return None,
            _ if function.kinds(args).contains(&Kind::Wide) => return None,
            _ => Course::Independent,
        })
    }

    fn drift(&mut self, total: usize, by: i64) -> Option<()> {
        self.drifts[total].constant += by.checked_abs().filter(|&by| by <= LARGEST_TERM)?;
        Some(())
    }

    fn of_total(
        &mut self,
        function: &Function,
        primitive: Primitive,
        args: &[Operand],
        result: Operand,
    ) -> Option<Course> {
        use Course::Running;
        use Primitive::*;
        let (mut args, is_own) = (args.to_vec(), |it| self.stands_alone(it));
        if matches!(primitive, Add | FloatAdd) && is_own(args[0]) {
            args.swap(0, 1);
        }
        let courses: Vec<_> = args.iter().map(|&it| self.course(it)).collect();
        Some(match (primitive, &courses[..]) {
            (Add | Sub, &[Running { total, offset }, _]) if is_own(args[1]) => match args[1] {
                Int(by) => {
                    let moved = if primitive == Add { by } else { by.checked_neg()? };
                    let offset = offset.checked_add(moved);
                    Running {
                        total,
                        offset: offset.filter(|it| it.unsigned_abs() < LARGEST_OFFSET)?,
                    }
                }
                term => {
                    self.drifts[total].terms.push(term);
                    courses[0]
                }
            },
            (FloatAdd | FloatSub, &[Running { .. }, _])
                if is_own(args[1]) && self.fast_math && function.kind(result) == Kind::Float =>
            {
                courses[0]
            }
            (Select, &[_, Running { total, offset }, Running { total: same, offset: other }])
                if is_own(args[0]) && total == same =>
            {
                self.drift(total, offset.abs().max(other.abs()))?;
                Running { total, offset: 0 }
            }
            (Below, &[Running { total, offset }, Course::Invariant]) => {
                self.drifts[total].limits.push(Limit { test: result, offset, end: args[1] });
                Course::Independent
            }
            _ => return None,
        })
    }

    fn note_writes(
        &mut self,
        function: &Function,
        totals: &[Operand],
        body: &Straight,
    ) -> Option<()> {
        for step in &body.steps {
            let (Op::Write(field), &[slot, value]) =
                (step.instruction.op, &step.instruction.args[..])
            else {
                continue;
            };
            let (when, is_number) =
                (step.when, matches!(function.kind(value), Kind::Int | Kind::Float));
            let is_kept_by = |(&param, &next): (&Operand, &Operand)| {
                let selects = |it: &Step| {
                    it.result() == Some(next)
                        && it.instruction.op == Op::Pure(Primitive::Select)
                        && it.instruction.args == [when, value, param]
                };
                if when == Bool(true) { next == value } else { body.steps.iter().any(selects) }
            };
            let written = match totals.iter().zip(&body.next).position(is_kept_by) {
                _ if self.course(value) == Course::Invariant => Written::Invariant(value),
                Some(index) => Written::Result(index),
                None if when == Bool(true) && is_number && self.stands_alone(value) => {
                    Written::Last(value)
                }
                None => return None,
            };
            let is_same = |it: &LastWrite| (it.slot, it.field) == (slot, field);
            if when == Bool(true) {
                self.writes.retain(|it| !is_same(it));
            }
            // Of two writes to one word, nothing would tell which was the last.
            let differs = |it: &LastWrite| {
                is_same(it) && !matches!(it.written, Written::Invariant(same) if same == value)
            };
            if matches!(slot, Value(_)) || self.writes.iter().any(differs) {
                return None;
            }
            self.writes.push(LastWrite { slot, field, when, written });
        }
        Some(())
    }
}

/// Whether LLVM could not vectorise the loop as it is, and it goes through some vector.
fn gains(body: &Straight) -> bool {
    let hinders = |step: &Step| match step.instruction.op {
        Op::Check(_) | Op::Guard(_) => true,
        Op::Write(_) => step.when != Bool(true),
        _ => false,
    };
    let accesses = |step: &Step| matches!(step.instruction.op, Op::Element(_) | Op::Store(_));
    body.steps.iter().any(hinders) && body.steps.iter().any(accesses)
}

/// Whether no store can change what is loaded later, in its own iteration or in another.
fn keeps_to_own_elements(body: &Straight) -> bool {
    let instructions = || body.steps.iter().map(|step| &step.instruction).enumerate();
    instructions().filter(|(_, it)| matches!(it.op, Op::Store(_))).all(|(stored_at, store)| {
        let address = &store.args[..store.args.len() - 1];
        instructions()
            .filter(|(_, it)| matches!(it.op, Op::Element(_)) && it.args[0] == address[0])
            .all(|(loaded_at, load)| loaded_at < stored_at && load.args == address)
    })
}
