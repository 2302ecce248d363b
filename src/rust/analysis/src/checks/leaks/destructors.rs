//! The C++ objects that are alive when R jumps. They are those that the compiler would destroy if the
//! same call threw an exception.

use super::jumps::{Jump, Jumps};
use crate::api::{Protection, Random};
use crate::checks::finding::{Finding, Rule, Severity, by_habit, listed};
use crate::checks::flow::{Flow, Paths, unwinding};
use crate::checks::paths::Facts;
use crate::snapshot::{BlockId, Exit, FuncId, Function, InstId, Location, Op, Operand, Site};

/// What the jump skips.
enum Skipped {
    /// The destructor of the local variable with this name, or of a temporary.
    Object(Option<String>),
    /// The end of a `catch` block, which frees the exception.
    Handler,
    /// The objects that a generated wrapper holds, such as its `RNGScope`.
    Wrapper,
}

/// What one change of style would mend.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Habit {
    Own(FuncId),
    /// The error is raised here, and could be thrown.
    Helper(Option<Location>),
    ErrorInHandler,
}

pub fn check(flow: &Flow, jumps: &Jumps) -> Vec<Finding> {
    let package = flow.package;
    if !package.program.has_handlers {
        return Vec::new();
    }
    let releasing = flow.reaching(|call| releases(flow, call));
    let mut findings = Vec::new();
    for id in flow.own_functions() {
        let function = &package.snapshot[id];
        for block in function.block_ids() {
            let Exit::Invoke { unwind, .. } = function[block].exit else { continue };
            let Some((inst, _)) = function.insts_of(block).next_back() else { continue };
            if !jumps.is_possible(Site { function: id, inst }) {
                continue;
            }
            let paths = flow.paths(id);
            let skipped = skipped_from(flow, paths, &releasing, inst, unwind);
            let unknown = Facts::default();
            let facts = paths.known_at(block).unwrap_or(&unknown);
            let jump = jumps.at(paths, facts, inst).filter(|_| !skipped.is_empty());
            let Some(mut jump) = jump else { continue };
            let skipped = if function.wraps.is_some() { vec![Skipped::Wrapper] } else { skipped };
            jump.calls = package.authors_calls(&jump.calls).to_vec();
            let has_object = skipped.iter().any(|it| !matches!(it, Skipped::Handler));
            let mut finding = report(flow, &jump, &skipped);
            finding.limit_to(if has_object { Severity::Error } else { Severity::Note });
            let habit = match jump.calls[..] {
                _ if !has_object => Habit::ErrorInHandler,
                [_, .., raise] => Habit::Helper(package.snapshot[raise].location),
                _ => Habit::Own(jump.calls[0].function),
            };
            findings.push((habit, finding));
        }
    }
    by_habit(findings)
}

/// Whether a call gives back something that R would not reclaim after the jump.
fn releases(flow: &Flow, call: Site) -> bool {
    match (flow.routine(call), &flow.package.snapshot[call].op) {
        (Some(routine), _) => {
            routine.frees
                || routine.closes
                || routine.protection == Some(Protection::Release)
                || routine.random == Some(Random::LeavesScope)
        }
        (None, &Op::Call { callee: Operand::Function(id), .. }) => {
            let callee = &flow.package.snapshot[id];
            // That of `std::allocator` does nothing.
            !callee.is_defined() && is_destructor(callee) && !callee.name.starts_with("_ZNSa")
        }
        (None, _) => false,
    }
}

fn is_destructor(function: &Function) -> bool {
    ["D1Ev", "D2Ev"].iter().any(|ending| function.name.ends_with(ending))
}

/// Follows an exception that no handler of this function catches.
fn skipped_from(
    flow: &Flow,
    paths: &Paths,
    releasing: &[bool],
    jump: InstId,
    pad: BlockId,
) -> Vec<Skipped> {
    let (snapshot, function) = (flow.package.snapshot, paths.function);
    let mut skipped = Vec::new();
    for block in unwinding(function, pad) {
        for (inst, _) in function.insts_of(block) {
            let Op::Call { callee: Operand::Function(id), ref args } = function[inst].op else {
                continue;
            };
            let matters = releasing[id.index()] || releases(flow, paths.site(inst));
            match snapshot[id].name.as_str() {
                "__cxa_begin_catch" => return skipped,
                "__cxa_end_catch" => skipped.push(Skipped::Handler),
                _ if is_destructor(&snapshot[id]) && matters => {
                    // A member or the result is at an address that is no local's.
                    if let Some(&Operand::Inst(object)) = args.first()
                        && matches!(function[object].op, Op::Alloca)
                        && !is_still_empty(paths, object, jump)
                    {
                        skipped.push(Skipped::Object(source_name(function, object)));
                    }
                }
                _ => {}
            }
        }
    }
    skipped
}

/// Whether a local is a container of the standard library that has only been made, with no arguments.
fn is_still_empty(paths: &Paths, object: InstId, jump: InstId) -> bool {
    let (function, snapshot) = (paths.function, paths.package.snapshot);
    let before = function.insts.iter().take(jump.index());
    let uses: Vec<&Op> = before
        .map(|inst| &inst.op)
        .filter(|op| op.operands().contains(&Operand::Inst(object)))
        .collect();
    let block = function.block_of(jump).unwrap_or_default();
    matches!(uses[..], [Op::Call { callee: Operand::Function(maker), args }]
        if args.len() == 1 && snapshot[*maker].name.starts_with("_ZNSt"))
        && paths.facts.graph.loops_around(block).next().is_none()
}

/// clang names its own locals with a dot, as in `ref.tmp`.
fn source_name(function: &Function, local: InstId) -> Option<String> {
    function[local].variable.as_deref().filter(|name| !name.contains('.')).map(str::to_owned)
}

fn report(flow: &Flow, jump: &Jump, skipped: &[Skipped]) -> Finding {
    let call = jump.calls[0];
    let names = skipped.iter().rev().map(|it| match it {
        Skipped::Object(Some(name)) => format!("`{name}`"),
        Skipped::Object(None) => "a temporary object".to_owned(),
        Skipped::Wrapper => "the objects that the generated wrapper holds".to_owned(),
        Skipped::Handler => "the exception that is being handled".to_owned(),
    });
    let message = format!("{} skips the destructor of {}.", jump.subject(flow), listed(names));
    let location = flow.package.snapshot[call].location;
    jump.explain(
        flow,
        Finding::new(Rule::LeakOnError, jump.severity(), call.function, location, message),
    )
}
