//! Rough times of native code, in nanoseconds. They choose loops, and affect no result.

use crate::abi::Routine;
use crate::ir::{BlockId, Effects, Function, Instruction, Kind, Op, Primitive};

/// The iterations that a loop is taken to make, if that is not known.
const USUAL_COUNT: f64 = 100.0;
const USUAL_REPEATS: f64 = 20.0;
/// LLVM makes straight code of a loop this short.
const MOST_UNROLLED: i64 = 16;
/// Keeping an element that is next to others, and one by itself.
const KEEPING_AMONG_MANY: f64 = 0.3;
const KEEPING_ONE: f64 = 6.0;

#[derive(Clone, Copy, Default)]
pub struct Work {
    /// What the plain loop does too.
    pub useful: f64,
    pub overhead: f64,
}

pub fn constant_count(counted: &Instruction) -> Option<i64> {
    counted.args[1].as_int()?.checked_sub(counted.args[0].as_int()?)
}

pub fn is_short(counted: &Instruction) -> bool {
    constant_count(counted).is_some_and(|count| count <= MOST_UNROLLED)
}

/// Whether each run of `block` takes about as long.
pub fn is_even(function: &Function, block: BlockId) -> bool {
    let mut is_even = true;
    function.visit(block, &mut |inner| {
        is_even &= match inner.op {
            Op::For(_) => constant_count(inner).is_some(),
            Op::Loop(_) | Op::Call(_) => false,
            op => !is_long_routine(op),
        };
    });
    is_even
}

/// Whether it goes through a vector.
fn is_long_routine(op: Op) -> bool {
    use Routine::{FetchElement, Keep, LacksMethods, Length, Part, PostElement, PutPart};
    let Op::Runtime(routine) = op else { return false };
    op.effects().has(Effects::READS)
        && !matches!(
            routine,
            Keep | Part | PutPart | FetchElement | PostElement | Length | LacksMethods
        )
}

fn time_of(function: &Function, instruction: &Instruction) -> f64 {
    let is_wide = function.kinds_of(&instruction.results) == [Kind::Wide];
    match instruction.op {
        Op::Pure(Primitive::Div | Primitive::Mod) => 3.0,
        Op::Pure(Primitive::FloatDiv) | Op::Math("llvm.sqrt.f64") => 1.0,
        Op::Pure(Primitive::FloatAdd) if is_wide => 1.0,
        Op::Pure(Primitive::FloatAdd | Primitive::FloatSub | Primitive::FloatMul) => 0.25,
        Op::Math("llvm.fabs.f64" | "llvm.fma.f64" | "llvm.floor.f64" | "llvm.ceil.f64") => 0.25,
        Op::Math(_) => 8.0,
        Op::Rmath(_) => 25.0,
        Op::Element(_) | Op::Store(_) => 0.3,
        Op::Call(_) => 20.0 * USUAL_COUNT,
        op if is_long_routine(op) => 3.0 * USUAL_COUNT,
        Op::Runtime(_) => 3.0,
        Op::If => 0.3,
        Op::Write(_) | Op::Jump(_) | Op::Scope => 0.0,
        _ => 0.05,
    }
}

impl Work {
    pub fn of(function: &Function, block: BlockId) -> Self {
        let mut work = Self::default();
        work.add(function, block, 1.0);
        work
    }

    /// That of a stage, for each iteration.
    pub fn of_stage(function: &Function) -> Self {
        let Self { useful, overhead } = Self::of(function, Function::ENTRY);
        Self { useful: useful / USUAL_COUNT, overhead: overhead / USUAL_COUNT }
    }

    fn add(&mut self, function: &Function, block: BlockId, weight: f64) {
        for instruction in &function[block].instructions {
            match instruction.op {
                Op::Send | Op::Receive => self.overhead += 0.3 * weight,
                Op::Runtime(Routine::Keep) => {
                    let count = |at: usize| {
                        instruction.args[at].as_int().map_or(USUAL_COUNT, |it| it as f64)
                    };
                    self.overhead +=
                        weight * (KEEPING_ONE + KEEPING_AMONG_MANY * count(3) * count(5));
                }
                _ if block == Function::ENTRY => {}
                _ => self.useful += weight * time_of(function, instruction),
            }
            let times = match instruction.op {
                Op::For(_) => constant_count(instruction).map_or(USUAL_COUNT, |it| it as f64),
                Op::Loop(_) => USUAL_REPEATS,
                _ => 1.0 / instruction.blocks.len() as f64,
            };
            instruction.blocks.iter().for_each(|&inner| self.add(function, inner, times * weight));
        }
    }
}
