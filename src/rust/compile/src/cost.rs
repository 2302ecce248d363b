//! Rough costs in nanoseconds, which decide what is worth compiling. None affects a result.

use crate::abi::{Lookup, Purpose};
use crate::ir::{Op, Program};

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
pub const WATCHING: f64 = 1500.0;
/// What it takes to hand R the rest of an iteration.
pub const DEOPTIMISATION: f64 = 10_000.0;

/// Making all look-ups, at an entry or after a call to R.
pub fn importing(lookups: &[Lookup]) -> f64 {
    let each = |lookup: &Lookup| match lookup.purpose {
        Purpose::Unused => 0.0,
        Purpose::Local | Purpose::Field | Purpose::Leading | Purpose::Method => 50.0,
        Purpose::Variable | Purpose::Super | Purpose::Helper => 80.0,
        Purpose::Builtin => 200.0,
    };
    lookups.iter().map(each).sum()
}

/// What a call to R costs beyond the work that R does.
pub fn calling_r(lookups: &[Lookup]) -> f64 {
    250.0 + 1.3 * importing(lookups)
}

/// LLVM's time for a program that has been through the passes.
pub fn compiling(program: &Program) -> f64 {
    let instructions = program.count(|_| true) as f64;
    let loops = program.count(|instruction| matches!(instruction.op, Op::For(_))) as f64;
    1e6 * (8.0 + 0.1 * instructions + 5.0 * loops)
}
