//! Dominators and loops. R holds an analysis by its function, and a loop by its header.

use crate::metadata::{Within, all_within};
use crate::r::Arg;
use crate::routines;
use llvmr_ir::{Answer, Block, Flow, Function, Result, Value};

fn analysable(function: Function) -> Result<Function> {
    Flow::of(function).map(|_| function)
}

/// Without a function, that of `a`.
fn dominates(function: Option<Function>, a: Arg<'_>, b: Arg<'_>, post: bool) -> Result<bool> {
    let expected = "a BasicBlock or an Instruction of a function";
    let (first, second) = (a.value(expected)?, b.value(expected)?);
    let function = function.or(first.function()).ok_or_else(|| a.refuse(expected))?;
    Flow::of(function)?.dominates(first, second, post)
}

fn ask_loop(
    header: Block,
    question: &str,
    value: Option<Value>,
) -> Result<Option<Vec<Within<Answer>>>> {
    let answers = Flow::ask(header, question, value)?;
    Ok(header.module().map(|module| all_within(module, answers)))
}

routines! {
    analysable("fun"),
    dominates("tree", "x", "y", "post"),
    loop_headers("x") = |function| Flow::of(function)?.loops(),
    loop_for("loopInfo", "block") = |function, block| Flow::of(function)?.loop_for(block),
    ask_loop("loop", "question", "val"),
}
