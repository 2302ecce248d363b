//! The R compiler's routines for R code. Those for its C runtime are in `compiler/entry.rs`.

mod entry;
mod session;

use std::cell::RefCell;

use extendr_api::Robj;
use llvmr_compile::abi::{Handle, PieceKind, Routine};
use llvmr_compile::ir::Exit;
use llvmr_compile::plan::{Plan, Step};
use llvmr_compile::syntax::{NodeId, Tree};
use llvmr_compile::{Habits, Options, Region, builtins};
use llvmr_ir::{Result, bail};

use crate::r::{self, Class, Object, Protected, Sexp, ToR};
use crate::record;
use session::Context;

/// A region, with what it needs of R. The C runtime has its address, for as long as R has it.
pub struct Compiler {
    region: RefCell<Region>,
    context: Context,
}

impl Class for Compiler {
    const NAME: &'static str = "Compiler";
}

unsafe extern "C" {
    safe static llvmr_routines: [usize; Routine::ALL.len()];
}

/// `kept` is a pairlist that keeps `code`, `definition`, `functions` and whatever is added to it alive.
fn new_region(
    kept: Sexp,
    is_loop: bool,
    fast_math: bool,
    digits: u32,
    habits: Vec<&str>,
) -> Result<Robj> {
    let parts: Vec<_> = kept.pairlist_items().collect();
    let [code, definition, functions] = parts[..] else {
        bail!(Internal, "a region needs its code and R's functions")
    };
    let habits = Habits {
        long_double_digits: digits,
        seq_keeps_integers: habits.contains(&"seqKeepsIntegers"),
        multiplies_small_powers: habits.contains(&"multipliesSmallPowers"),
        rounds_to_doubles: habits.contains(&"roundsToDoubles"),
        multiplies_complex_as_c: habits.contains(&"multipliesComplexAsC"),
        multiplies_complex_plainly: habits.contains(&"multipliesComplexPlainly"),
        divides_complex_by_ratio: habits.contains(&"dividesComplexByRatio"),
        has_series_near_zero: habits.contains(&"hasSeriesNearZero"),
    };
    let options = Options { fast_math, eager: false, habits, routines: &llvmr_routines };
    let definition = (!definition.is_null()).then(|| session::handle(definition));
    let region = RefCell::new(Region::new(session::handle(code), definition, is_loop, options));
    let compiler = Object::new(Compiler { region, context: Context { kept, functions } }, kept);
    let owner = Protected::new(compiler.pointer());
    let address =
        Sexp::pointer(std::ptr::from_ref::<Compiler>(&compiler) as usize, Sexp::null(), *owner);
    record!(address = address, owner = *owner).to_robj()
}

fn with_region<T>(owner: Sexp, work: impl FnOnce(&Region) -> Result<T>) -> Result<T> {
    let Some(compiler) = Object::<Compiler>::at(owner) else {
        bail!(Stale, "the function's compiler is gone")
    };
    let Ok(region) = compiler.region.try_borrow() else {
        bail!(Unsupported, "the function is being compiled")
    };
    work(&region)
}

fn with_plan<T>(
    owner: Sexp,
    version: Option<u32>,
    work: impl FnOnce(&Region, &Tree, &Plan) -> Result<T>,
) -> Result<T> {
    with_region(owner, |region| {
        let plan = version.map_or(region.shown_plan(), |version| region.plan_of(version as usize));
        let Some((tree, plan)) = region.tree().zip(plan) else {
            bail!(Argument, "the region has no code")
        };
        work(region, tree, plan)
    })
}

fn path(tree: &Tree, node: NodeId) -> Vec<i32> {
    tree.locate(node).path.into_iter().map(|position| position as i32).collect()
}

/// The expression that a node is in, and the way to it.
fn place(tree: &Tree, node: NodeId) -> Result<Robj> {
    let root: Handle = tree.locate(node).root;
    record!(root = session::object(root), path = path(tree, node)).to_robj()
}

fn region_piece(owner: Sexp, version: u32, index: u32) -> Result<Robj> {
    with_plan(owner, Some(version), |_, tree, plan| {
        let Some(piece) = plan.pieces.get(index as usize) else {
            bail!(Internal, "there is no such piece")
        };
        let kind = match piece.kind {
            PieceKind::Statement => "statement",
            PieceKind::Condition => "condition",
            PieceKind::Result => "result",
        };
        record!(kind = kind, path = path(tree, piece.node)).to_robj()
    })
}

fn describe_step(tree: &Tree, step: &Step) -> Result<Robj> {
    let last = |node| path(tree, node).last().copied().unwrap_or(0);
    let (kind, node, detail) = match step {
        Step::Evaluated { node, .. } => ("evaluated", node, ().to_robj()),
        Step::Finished { node } => ("finished", node, ().to_robj()),
        Step::Advanced { node, count } => ("advanced", node, (*count as i32).to_robj()),
        Step::Tested { node, truth } => ("tested", node, truth.to_robj()),
        Step::Switched { node, arm } => ("switched", node, last(*arm).to_robj()),
        Step::Iterating { node, .. } => ("iterating", node, ().to_robj()),
        Step::Calling { node, lookup, method, arguments, .. } => {
            let helper = record!(
                helper = *lookup as i32 + 1,
                method = method.as_ref().map_or(Sexp::null(), |it| session::object(it.symbol)),
                positions = arguments.iter().map(|passed| last(passed.node)).collect::<Vec<_>>(),
                parameters = arguments
                    .iter()
                    .map(|it| session::object(it.parameter.symbol))
                    .collect::<Vec<_>>(),
            );
            ("calling", node, helper.to_robj())
        }
        Step::Entered { node, variables } => {
            let symbols: Vec<_> =
                variables.iter().map(|it| session::object(it.name.symbol)).collect();
            ("entered", node, symbols.to_robj())
        }
    };
    record!(
        kind = kind,
        path = path(tree, *node),
        detail = detail?,
        slots = step.slots().len() as i32
    )
    .to_robj()
}

/// `exit` is the low half of the code that a function left with.
fn checkpoint_steps(owner: Sexp, version: u32, exit: u32) -> Result<Vec<Robj>> {
    with_plan(owner, Some(version), |_, tree, plan| {
        let checkpoint = plan.checkpoints.get(Exit::decode(exit.into()).checkpoint.0 as usize);
        checkpoint.iter().flat_map(|it| &it.steps).map(|step| describe_step(tree, step)).collect()
    })
}

fn places(tree: &Tree, nodes: impl Iterator<Item = NodeId>) -> Result<Vec<Robj>> {
    nodes.map(|node| place(tree, node)).collect()
}

fn region_status(owner: Sexp) -> Result<Robj> {
    with_region(owner, |region| {
        let (status, guards) = (region.status(), region.failed_guards());
        let nodes = guards.iter().map(|guard| guard.node);
        record!(
            runs = status.runs as f64,
            reason = status.reason,
            isOptimised = status.is_optimised,
            hasPlan = region.shown_plan().is_some(),
            guards = region.tree().map_or(Ok(Vec::new()), |tree| places(tree, nodes))?,
            failures = guards.iter().map(|guard| guard.what.to_owned()).collect::<Vec<_>>(),
            counts = guards.iter().map(|guard| guard.count as f64).collect::<Vec<_>>(),
        )
        .to_robj()
    })
}

fn region_report(owner: Sexp) -> Result<Robj> {
    with_plan(owner, None, |region, tree, plan| {
        let (loops, variables) = (region.loops(plan)?, plan.variables.iter());
        let within =
            variables.clone().map(|it| it.within.as_ref().map_or("", |name| &name.text).to_owned());
        record!(
            within = within.collect::<Vec<_>>(),
            variables = variables.clone().map(|it| it.name.text.to_string()).collect::<Vec<_>>(),
            types = variables.map(|it| it.ty.to_string()).collect::<Vec<_>>(),
            loops = places(tree, loops.iter().map(|it| it.node))?,
            vectorised = loops.iter().map(|it| it.vectorised).collect::<Vec<_>>(),
            parallel = loops.iter().map(|it| it.parallel).collect::<Vec<_>>(),
            reordered = loops.iter().map(|it| it.reordered).collect::<Vec<_>>(),
            whyNotParallel = loops.iter().map(|it| it.reason.clone()).collect::<Vec<_>>(),
            delegated = places(tree, plan.delegations.iter().map(|it| it.node))?,
            reasons = plan.delegations.iter().map(|it| it.obstacle.why.clone()).collect::<Vec<_>>(),
        )
        .to_robj()
    })
}

fn region_ir(owner: Sexp, optimised: bool) -> Result<String> {
    with_plan(owner, None, |region, _, plan| region.mid_level_ir(plan, optimised))
}

fn region_module(owner: Sexp) -> Result<llvmr_ir::OwnedModule> {
    r::new_module(&with_plan(owner, None, |region, _, plan| region.bitcode(plan))?, "compiled")
}

fn builtin_table() -> Result<Robj> {
    let column = |field: fn(&builtins::Builtin) -> &str| -> Vec<String> {
        builtins::table().iter().map(|builtin| field(builtin).to_owned()).collect()
    };
    record!(
        name = column(|builtin| builtin.name),
        package = column(|builtin| builtin.package),
        group = column(|builtin| builtin.group),
        isListed = builtins::table().iter().map(builtins::Builtin::is_listed).collect::<Vec<_>>(),
        isBorrowed =
            builtins::table().iter().map(builtins::Builtin::is_borrowed).collect::<Vec<_>>(),
    )
    .to_robj()
}

crate::routines! {
    new_region("kept", "isLoop", "fastMath", "digits", "habits"),
    region_piece("region", "version", "piece"),
    checkpoint_steps("region", "version", "exit"),
    region_status("region"),
    region_report("region"),
    region_ir("region", "optimised"),
    region_module("region"),
    builtin_table(),
}

/// These are in src/compiler-session.c.
pub fn c_routines() -> Vec<r::Routine> {
    unsafe extern "C" {
        fn llvmr_start_compiler();
        fn llvmr_local_state();
        fn llvmr_remake_closure();
        fn llvmr_body_region();
        fn llvmr_peek_function();
        fn llvmr_replace_locked();
        fn llvmr_replace_part();
        fn llvmr_call_compiled();
        fn llvmr_site_state();
    }
    let start = ["namespace", "methods", "sequences", "stackRoom"];
    vec![
        r::Routine::new("start_compiler", llvmr_start_compiler as *const u8, &start),
        r::Routine::new("local_state", llvmr_local_state as *const u8, &["pointer", "creates"]),
        r::Routine::new(
            "remake_closure",
            llvmr_remake_closure as *const u8,
            &["closure", "body", "environment"],
        ),
        r::Routine::new("body_region", llvmr_body_region as *const u8, &["closure"]),
        r::Routine::new(
            "peek_function",
            llvmr_peek_function as *const u8,
            &["symbol", "environment", "inherits"],
        ),
        r::Routine::new(
            "replace_locked",
            llvmr_replace_locked as *const u8,
            &["symbol", "closure", "environment"],
        ),
        r::Routine::new(
            "replace_part",
            llvmr_replace_part as *const u8,
            &["parts", "position", "code"],
        ),
        r::Routine::new("call_compiled", llvmr_call_compiled as *const u8, &["site", "arguments"]),
        r::Routine::new("site_state", llvmr_site_state as *const u8, &["site"]),
    ]
}
