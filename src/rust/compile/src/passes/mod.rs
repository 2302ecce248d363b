//! The passes over the mid-level IR. Each has text tests in the crate's `filetests` folder.

mod count;
mod defer;
mod expand;
mod flatten;
mod fuse;
mod hoist;
mod in_place;
pub mod pause;
pub mod poll;
pub mod rewrite;
pub mod simplify;
#[cfg(test)]
mod tests;
mod trial;

use llvmr_ir::{Result, bail};

use crate::batch;
use crate::ir::{Function, Program, verify};
use crate::plan::OwnLoop;

struct Pass {
    name: &'static str,
    run: fn(&mut Function),
}

/// These give each loop its shape, and come before loops get batches.
const EARLY: &[Pass] = &[
    Pass { name: "simplify", run: simplify::run },
    Pass { name: "flatten", run: flatten::run },
    Pass { name: "fuse", run: fuse::run },
    Pass { name: "expand", run: expand::run },
    Pass { name: "count", run: count::run },
    Pass { name: "simplify", run: simplify::run },
];

const LATE: &[Pass] = &[
    Pass { name: "hoist", run: hoist::run },
    Pass { name: "defer", run: defer::run },
    Pass { name: "poll", run: poll::run },
    Pass { name: "simplify", run: simplify::run },
];

/// Runs every pass, and gives batches to loops if there is a `batching`. The verifier runs before
/// the first pass and after the last, and if `verifies_each` also after the others.
pub fn optimise(
    program: &mut Program,
    own_loop: Option<OwnLoop>,
    batching: Option<&batch::Setting>,
    verifies_each: bool,
) -> Result<batch::Outcome> {
    let run_all = |program: &mut Program, passes: &[Pass]| {
        passes.iter().try_for_each(|pass| {
            program.all_mut().for_each(pass.run);
            if verifies_each { require_valid(program, pass.name) } else { Ok(()) }
        })
    };
    require_valid(program, "building")?;
    run_all(program, EARLY)?;
    let outcome = batching.map(|setting| batch::run(program, setting)).unwrap_or_default();
    if !program.stages.is_empty() {
        require_valid(program, "making batches")?;
        program.all_mut().skip(1).for_each(simplify::run);
    }
    run_all(program, LATE)?;
    if let Some(own_loop) = own_loop {
        pause::run(&mut program.functions[0], own_loop);
    }
    require_valid(program, "the passes").map(|()| outcome)
}

/// Runs the passes that pay only if LLVM goes on to vectorise, on what `optimise` has made.
pub fn prepare_vectorising(program: &mut Program, fast_math: bool) -> Result<()> {
    for function in program.all_mut() {
        trial::run(function, fast_math);
        simplify::run(function);
    }
    require_valid(program, "trial")
}

fn require_valid(program: &Program, stage: &str) -> Result<()> {
    if let Some(fault) = verify::faults(program).first() {
        bail!(Internal, "llvmr has a fault; please report it: after {stage}, {fault}");
    }
    Ok(())
}
