//! The summary of each call in a function: from the API table, from the callee, or by caution.

use std::borrow::Cow;

use rustc_hash::FxHashSet;

use super::summary::{ParamFate, Risk, Summary};
use crate::api::{self, Owner, Protection, Returns, Routine, Variable};
use crate::checks::Package;
use crate::snapshot::{Exit, FuncId, Function, InstId, Op, Operand};

/// By instruction; `None` for what is no call.
pub fn of_calls<'a>(
    package: &Package,
    id: FuncId,
    summaries: &'a [Summary],
) -> Vec<Option<Cow<'a, Summary>>> {
    let function = &package.snapshot[id];
    let mut installed = Vec::new();
    let objects = evident_objects(package, function);
    let mut effect = |call: InstId| {
        let Op::Call { callee, ref args } = function[call].op else { return None };
        let Operand::Function(callee) = callee else {
            // A function pointer that gives an R object nearly always makes it.
            let (collects, fresh) = if objects.contains(&Operand::Inst(call)) {
                (Risk::Usual, Risk::Rare)
            } else {
                Default::default()
            };
            return Some(Cow::Owned(Summary { collects, fresh, ..unknown(args.len()) }));
        };
        let summary = &summaries[callee.index()];
        Some(match package.snapshot[callee].api {
            Some(routine) => {
                let collects = allocation(package, function, routine, args, &mut installed);
                let mut summary = of_routine(routine, args.len(), collects);
                let is_lookup = routine.returns == Returns::Evaluation
                    && args.first().is_some_and(|&code| is_variable(package, function, code));
                if is_lookup || routine.returns == Returns::ClassDefinition {
                    summary.fresh = Risk::Rare;
                }
                if routine.returns == Returns::WithS4Bit
                    && args.first().is_some_and(|&object| is_new(package, function, object))
                {
                    summary.fresh = Risk::Never;
                }
                Cow::Owned(summary)
            }
            // The depth that a recursion leaves has no fixed point.
            None if package.calls.same_component(id, callee) => {
                Cow::Owned(Summary { outcomes: Vec::new(), ..summary.clone() })
            }
            None => Cow::Borrowed(summary),
        })
    };
    (0..function.insts.len()).map(|index| effect(InstId::new(index))).collect()
}

/// The values that a function returns as a `SEXP`, or protects.
fn evident_objects(package: &Package, function: &Function) -> FxHashSet<Operand> {
    let protected = function.insts.iter().filter_map(|inst| match inst.op {
        Op::Call { callee, ref args } => package
            .snapshot
            .api(callee)?
            .protection
            .filter(|&kind| kind == Protection::Protect)
            .and(args.first().copied()),
        _ => None,
    });
    let returned = function.blocks.iter().filter_map(|block| match block.exit {
        Exit::Return(result) if function.result.may_be_sexp() => result,
        _ => None,
    });
    protected.chain(returned).collect()
}

/// A callee that may do anything gets the benefit of the doubt.
pub fn unknown(count: usize) -> Summary {
    Summary {
        params: vec![ParamFate { kept: true, ..ParamFate::default() }; count],
        ..Summary::default()
    }
}

/// `installed` has the names that the function has made symbols of so far.
fn allocation<'a>(
    package: &Package<'a>,
    function: &Function,
    routine: &Routine,
    args: &[Operand],
    installed: &mut Vec<&'a [u8]>,
) -> Risk {
    match (routine.returns, args) {
        (Returns::Attribute, &[_, symbol]) => match symbol_name(package, function, symbol) {
            Some(b"row.names") => Risk::Usual,
            Some(b".Data") if routine.uses_slots => Risk::Usual,
            Some(b".S3Class") if routine.uses_slots => Risk::Rare,
            Some(b"names") => Risk::Rare,
            _ => Risk::Never,
        },
        (Returns::Symbol, &[name]) => match package.snapshot.string(name) {
            Some(name) if installed.contains(&name) || package.is_base_symbol(name) => Risk::Rare,
            name => {
                installed.extend(name);
                Risk::Usual
            }
        },
        _ if routine.rarely_allocates => Risk::Rare,
        _ if routine.allocates => Risk::Usual,
        _ => Risk::Never,
    }
}

/// Whether an expression is a symbol, or the promise of one. An environment holds its value.
fn is_variable(package: &Package, function: &Function, code: Operand) -> bool {
    let Some(Op::Call { callee, args }) = function.definition(code) else { return false };
    package.snapshot.api(*callee).is_some_and(|routine| {
        match (routine.protection, args.first().and_then(|&arg| function.definition(arg))) {
            (Some(_), Some(&Op::Call { callee, .. })) => package
                .snapshot
                .api(callee)
                .is_some_and(|inner| inner.owner == Some(Owner::Session)),
            _ => routine.owner == Some(Owner::Session),
        }
    })
}

/// Whether the function has just made an object, which is therefore not shared.
fn is_new(package: &Package, function: &Function, mut object: Operand) -> bool {
    // The bound is for unreachable code, where a call can be its own argument.
    for _ in &function.insts {
        let Some(Op::Call { callee, args }) = function.definition(object) else { break };
        match (package.snapshot.api(*callee), args.first()) {
            (Some(routine), Some(&inner)) if routine.returns == Returns::Argument(0) => {
                object = inner
            }
            (routine, _) => {
                return routine.is_some_and(|routine| routine.owner == Some(Owner::Fresh));
            }
        }
    }
    false
}

fn symbol_name<'a>(
    package: &Package<'a>,
    function: &Function,
    symbol: Operand,
) -> Option<&'a [u8]> {
    match *function.definition(symbol)? {
        Op::Load { address: Operand::Global(global, 0), .. } => {
            match api::variable(&package.snapshot[global].name)? {
                Variable::Symbol(name) => Some(name.as_bytes()),
                _ => None,
            }
        }
        Op::Call { callee, ref args }
            if package.snapshot.api(callee)?.returns == Returns::Symbol =>
        {
            package.snapshot.string(*args.first()?)
        }
        _ => None,
    }
}

fn of_routine(routine: &Routine, count: usize, collects: Risk) -> Summary {
    let fresh = match routine.owner {
        Some(Owner::Fresh) => Risk::Usual,
        Some(_) if routine.rarely_allocates || routine.returns == Returns::Attribute => collects,
        _ => Risk::Never,
    };
    let collected =
        if routine.protects_args || routine.rarely_allocates { Risk::Never } else { collects };
    let fate = |index| ParamFate {
        collected,
        // A routine with no result, such as `warning`, reads its arguments first.
        misused: if routine.owner.is_some() && !routine.reads_args_first {
            collected
        } else {
            Risk::Never
        },
        stored_in: routine
            .stores
            .iter()
            .find(|&&(_, value)| value == index)
            .map(|&(container, _)| container),
        held_by_result: routine.holds_args,
        holds_result: routine.owner == Some(Owner::Argument(index)),
        ..ParamFate::default()
    };
    Summary { collects, fresh, params: (0..count).map(fate).collect(), outcomes: Vec::new() }
}
