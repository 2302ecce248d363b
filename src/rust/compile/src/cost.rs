//! Rough costs in nanoseconds, which decide what is worth compiling. None affects a result.

use crate::abi::{Lookup, Purpose, Routine};
use crate::ir::{BlockId, Function, Op, Program};
use crate::plan::Plan;
use crate::quick;

/// In byte code: an operation on single numbers, and one that allocates a short vector.
pub const OPERATION: f64 = 15.0;
pub const VECTOR_OPERATION: f64 = 80.0;
/// What each element of a vector operation adds.
pub const ELEMENT: f64 = 2.0;
pub const CLOSURE_CALL: f64 = 500.0;
/// What a generic's dispatch adds, and reading and writing the generator's state.
pub const DISPATCH: f64 = 1500.0;
pub const SEEDING: f64 = 1200.0;
pub const MATH_FUNCTION: f64 = 15.0;

/// An offer that native code takes, before any look-up.
pub const OFFER: f64 = 300.0;
/// What a call loses to its twin and its offer while its body waits to be compiled.
pub const WATCHING: f64 = 800.0;
/// What the time of a call that is watched has in it besides the call.
pub const TIMING: f64 = 600.0;
/// What it takes to hand R the rest of an iteration.
pub const DEOPTIMISATION: f64 = 10_000.0;
/// The same from within helpers. What takes longer than this has made code that is kept.
pub const DEEP_DEOPTIMISATION: f64 = 400_000.0;

/// Making all look-ups, at an entry or after a call to R.
pub fn importing(lookups: &[Lookup]) -> f64 {
    let each = |lookup: &Lookup| match lookup.purpose {
        Purpose::Unused | Purpose::Top | Purpose::Captured => 0.0,
        Purpose::Local | Purpose::Field | Purpose::Leading | Purpose::Method => 50.0,
        Purpose::Variable | Purpose::Super | Purpose::Helper => 80.0,
        Purpose::Builtin | Purpose::Dots => 200.0,
    };
    lookups.iter().map(each).sum()
}

/// What a call to R costs beyond the work that R does.
pub fn calling_r(lookups: &[Lookup]) -> f64 {
    250.0 + 1.3 * importing(lookups)
}

/// The quick tier's time for a plan. It includes R's in making byte code for the pieces, and some
/// for the first guard that fails.
pub fn compiling_quickly(plan: &Plan) -> f64 {
    let (fixed, each) = if quick::SUITS_HOST { (0.8e6, 1000.0) } else { (5e6, 40_000.0) };
    fixed + each * plan.program.count(|_| true) as f64 + 0.5e6 * plan.pieces.len() as f64
}

/// LLVM's time for a program that has been through the passes.
pub fn optimising(program: &Program) -> f64 {
    let instructions = program.count(|_| true) as f64;
    let loops = program.count(|instruction| matches!(instruction.op, Op::For(_))) as f64;
    1e6 * (8.0 + 0.1 * instructions + 5.0 * loops)
}

/// The share of quick code's time that the optimiser would save: most of what is not in calls.
pub fn gain_of_optimising(program: &Program) -> f64 {
    let mut spent = Spent::default();
    program.functions.iter().for_each(|function| spent.add(function, Function::ENTRY, 1.0));
    0.05 + 0.75 * spent.inline / (spent.inline + spent.in_calls).max(1.0)
}

#[derive(Default)]
struct Spent {
    inline: f64,
    in_calls: f64,
}

impl Spent {
    fn add(&mut self, function: &Function, block: BlockId, weight: f64) {
        for instruction in &function[block].instructions {
            let op = instruction.op;
            self.inline += 0.25 * weight;
            self.in_calls += weight * time_in_call(op);
            let times = if op.is_loop() { 8.0 } else { 1.0 / instruction.blocks.len() as f64 };
            instruction.blocks.iter().for_each(|&inner| self.add(function, inner, times * weight));
        }
    }
}

fn time_in_call(op: Op) -> f64 {
    match op {
        Op::Runtime(Routine::CallR) => 2000.0,
        Op::Runtime(_) | Op::Rmath(_) | Op::Draw(_) => 10.0,
        Op::Math(_) => 2.0,
        _ => 0.0,
    }
}
