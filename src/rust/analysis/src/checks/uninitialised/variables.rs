//! A `SEXP` that was never set, or is a null pointer, and goes to R.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::checks::finding::{Finding, Rule, Severity, by_cause};
use crate::checks::flow::{Arguments, Edge, Flow, Path, Paths, Start, Tracker, Witness};
use crate::checks::paths::Ranges;
use crate::snapshot::{Exit, FuncId, InstId, Location, Op, Operand, Site};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Blank {
    Unset,
    Null,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Value {
    blank: Blank,
    /// A loop would have set it, had it run.
    skips_loop: bool,
    /// The `return` of the helper that it comes from.
    from_helper: Witness<Option<Location>>,
    turn: Witness<Option<Edge>>,
}

/// The registers that are blank on a path.
type Blanks = BTreeMap<InstId, Value>;

/// Where a blank goes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sink {
    Result(Option<Location>),
    Argument(InstId),
}

pub fn check(flow: &Flow) -> Vec<Finding> {
    let routines = flow.package.called_by_r();
    // By helper: a `return` that gives a null pointer.
    let mut nullable: FxHashMap<FuncId, Option<Location>> = FxHashMap::default();
    let mut findings = Vec::new();
    for id in flow.own_functions() {
        let Some(followed) = followed_values(flow, id, &nullable) else { continue };
        let paths = flow.paths(id);
        let new = || Follower {
            flow,
            paths,
            followed: &followed,
            nullable: &nullable,
            found: BTreeMap::new(),
        };
        let Ok(follower) = paths.walk(&Start::Entry(&Arguments::default()), Blanks::new(), new)
        else {
            continue;
        };
        for ((sink, _), value) in follower.found {
            match (sink, value.blank) {
                (Sink::Result(at), Blank::Null) if !routines.contains(&id) => {
                    if !value.skips_loop {
                        nullable.entry(id).or_insert(value.from_helper.0.or(at));
                    }
                }
                _ => findings.push(((id, value.blank), report(flow, paths, sink, value))),
            }
        }
    }
    by_cause(findings)
}

fn gives_object(flow: &Flow, id: FuncId) -> bool {
    flow.package.snapshot[id].result.declared.as_ref().is_some_and(|declared| declared.is_sexp)
}

/// The arguments of a call that R takes to be objects, and reads or keeps.
fn object_arguments(flow: &Flow, call: Site) -> Vec<Operand> {
    let (Some(routine), args) = (flow.routine(call), flow.args(call)) else { return Vec::new() };
    let stored = routine.stores.iter().flat_map(|&(container, value)| [container, value]);
    let positions = stored.chain(routine.requires.iter().map(|needed| needed.0));
    positions.filter_map(|position| args.get(position).copied()).collect()
}

/// All that flows to a sink; `None` if no blank does.
fn followed_values(
    flow: &Flow,
    id: FuncId,
    nullable: &FxHashMap<FuncId, Option<Location>>,
) -> Option<FxHashSet<Operand>> {
    let function = &flow.package.snapshot[id];
    let results = function.blocks.iter().filter_map(|block| match block.exit {
        Exit::Return(result) => result.filter(|_| gives_object(flow, id)),
        _ => None,
    });
    let mut pending: Vec<Operand> =
        flow.calls(id).flat_map(|call| object_arguments(flow, call)).chain(results).collect();
    if pending.is_empty() {
        return None;
    }
    let facts = flow.package.program.facts(id);
    let (mut followed, mut has_blank) = (FxHashSet::default(), false);
    while let Some(value) = pending.pop().map(|value| facts.original(value)) {
        has_blank |= matches!(value, Operand::Null | Operand::Undefined);
        let Operand::Inst(inst) = value else { continue };
        match function[inst].op {
            _ if !followed.insert(value) => {}
            Op::Phi(ref incoming) => pending.extend(incoming.iter().map(|&(_, value)| value)),
            _ => {
                let helper = flow.helper(Site { function: id, inst });
                has_blank |= helper.is_some_and(|helper| nullable.contains_key(&helper));
            }
        }
    }
    has_blank.then_some(followed)
}

/// Whether R, or any caller, looks at what a function returns.
fn is_result_used(flow: &Flow, id: FuncId) -> bool {
    let uses = |&caller: &FuncId| {
        flow.package.snapshot[caller].operands().any(|operand| match operand {
            Operand::Inst(inst) => flow.helper(Site { function: caller, inst }) == Some(id),
            _ => false,
        })
    };
    flow.package.is_outermost(id) || flow.package.calls.callers(id).iter().any(uses)
}

fn report(flow: &Flow, paths: &Paths, sink: Sink, value: Value) -> Finding {
    let what = match value.blank {
        Blank::Unset => "a SEXP that was never set",
        Blank::Null => "a null pointer, which is not R's NULL",
    };
    let condition = if value.skips_loop { " if the loop does not run" } else { "" };
    let (at, subject, is_used) = match sink {
        Sink::Result(at) => (at, "This returns".to_owned(), is_result_used(flow, paths.id)),
        Sink::Argument(call) => {
            let inst = &paths.function[call];
            // A null pointer is often a sentinel, whose tests the check may not connect.
            let is_clear = value.blank == Blank::Unset;
            (inst.location, format!("{} is given", flow.package.callee_name(&inst.op)), is_clear)
        }
    };
    let severity = if is_used && !value.skips_loop { Severity::Warning } else { Severity::Note };
    let message = format!("{subject} {what}{condition}.");
    Finding::new(Rule::Uninitialised, severity, paths.id, at, message)
        .step(value.from_helper.0, "a helper returns a null pointer here")
        .step(paths.branch_location(value.turn.0), "the path turns here")
        .step(at, "used here")
}

struct Follower<'a> {
    flow: &'a Flow<'a>,
    paths: &'a Paths<'a>,
    followed: &'a FxHashSet<Operand>,
    nullable: &'a FxHashMap<FuncId, Option<Location>>,
    found: BTreeMap<(Sink, Blank), Value>,
}

impl Follower<'_> {
    fn blank(&self, operand: Operand, path: &Path<Blanks>) -> Option<Value> {
        let blank = match self.paths.facts.original(operand) {
            Operand::Undefined => Blank::Unset,
            Operand::Null => Blank::Null,
            Operand::Inst(inst) => return path.state.get(&inst).copied(),
            _ => return None,
        };
        Some(Value {
            blank,
            skips_loop: false,
            from_helper: Witness(None),
            turn: Witness(path.turn),
        })
    }

    fn reaches(&mut self, sink: Sink, value: Value) {
        let known = self.found.entry((sink, value.blank)).or_insert(value);
        if known.skips_loop {
            *known = value;
        }
    }
}

impl Tracker for Follower<'_> {
    type State = Blanks;

    fn run(
        &mut self,
        inst: InstId,
        path: &mut Path<Blanks>,
        forks: &mut Vec<Path<Blanks>>,
    ) -> bool {
        let call = self.paths.site(inst);
        let mut arguments = object_arguments(self.flow, call).into_iter();
        if let Some(value) = arguments.find_map(|arg| self.blank(arg, path)) {
            self.reaches(Sink::Argument(inst), value);
            // A null pointer may yet be returned, which is the graver finding.
            return value.blank == Blank::Null;
        }
        let helper =
            self.flow.helper(call).filter(|_| self.followed.contains(&Operand::Inst(inst)));
        if let Some(&at) = helper.and_then(|helper| self.nullable.get(&helper)) {
            let result = self.paths.terms.of(Operand::Inst(inst));
            let mut fork = path.clone();
            let value = Value {
                blank: Blank::Null,
                skips_loop: false,
                from_helper: Witness(at),
                turn: Witness(None),
            };
            fork.state.insert(inst, value);
            fork.facts.set(result, Ranges::only(0));
            forks.push(fork);
            path.state.remove(&inst);
        }
        true
    }

    fn cross(&mut self, edge: Edge, _: &Ranges, path: &mut Path<Blanks>) -> bool {
        let (function, facts) = (self.paths.function, self.paths.facts);
        let enters_loop = !facts.graph.loop_blocks(edge.to).is_empty();
        let phis = function.insts_of(edge.to).map_while(|(phi, inst)| {
            let Op::Phi(incoming) = &inst.op else { return None };
            let from = incoming.iter().find(|&&(from, _)| from == edge.from)?.1;
            let value =
                self.blank(from, path).filter(|_| self.followed.contains(&Operand::Inst(phi)));
            Some((phi, value.map(|it| Value { skips_loop: it.skips_loop || enters_loop, ..it })))
        });
        for (phi, value) in phis.collect::<Vec<_>>() {
            match value {
                Some(value) => path.state.insert(phi, value),
                None => path.state.remove(&phi),
            };
        }
        path.state.retain(|&inst, _| facts.liveness.is_live(edge.to, inst));
        true
    }

    fn returns(&mut self, at: Option<Location>, result: Option<Operand>, path: &Path<Blanks>) {
        let result = result.filter(|_| gives_object(self.flow, self.paths.id));
        if let Some(value) = result.and_then(|result| self.blank(result, path)) {
            self.reaches(Sink::Result(at), value);
        }
    }

    fn is_alarmed(&self) -> bool {
        !self.found.is_empty()
    }
}
