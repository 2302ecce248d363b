//! A `SEXP` that was never set, or is a null pointer, and goes to R.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::checks::finding::{Finding, Rule, Severity, by_cause};
use crate::checks::flow::{
    Arguments, Edge, Flow, Path, Paths, Source, Sources, Start, Tracker, Witness,
};
use crate::checks::paths::Ranges;
use crate::snapshot::{BlockId, Exit, FuncId, InstId, Location, Op, Operand, Site};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Blank {
    Unset,
    Null,
}

/// Why a path that leaves a variable blank may never be taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Doubt {
    None,
    /// No case of a `switch` or its kin fits.
    NoCase,
    /// A loop would have set it, had it run.
    NoLap,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Value {
    blank: Blank,
    doubt: Doubt,
    history: Witness<History>,
}

#[derive(Clone, Copy)]
struct History {
    source: Source,
    /// The `return` of the helper that it comes from.
    from_helper: Option<Location>,
    turn: Option<Edge>,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Blanks {
    /// The registers that are blank.
    values: BTreeMap<InstId, Value>,
    /// The last branch found no case that fits.
    has_missed: bool,
}

/// The helpers that may return a null pointer, each with such a `return`.
type Nullable = Sources<Option<Location>>;

/// Where a blank goes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sink {
    Result(Option<Location>),
    Argument(InstId),
}

pub fn check(flow: &Flow) -> Vec<Finding> {
    let routines = flow.package.called_by_r();
    let mut nullable = Nullable::new();
    let mut findings = Vec::new();
    for id in flow.own_functions() {
        // One walk for all would keep each combination of their states apart.
        let walk = |followed: FxHashSet<Operand>| {
            let paths = flow.paths(id);
            let new = || Follower {
                flow,
                paths,
                followed: &followed,
                nullable: &nullable,
                found: BTreeMap::new(),
            };
            let follower = paths.walk(&Start::Entry(&Arguments::default()), Blanks::default(), new);
            follower.map(|follower| follower.found).unwrap_or_default()
        };
        let found: Vec<_> =
            blank_variables(flow, id, &nullable).into_iter().flat_map(walk).collect();
        for ((sink, _), value) in found {
            match (sink, value.blank) {
                (Sink::Result(at), Blank::Null) if !routines.contains(&id) => {
                    let History { source, from_helper, .. } = value.history.0;
                    if value.doubt == Doubt::None {
                        nullable.add(id, from_helper.or(at), source);
                    }
                }
                _ => findings.push(((id, value.blank), report(flow, flow.paths(id), sink, value))),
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

/// The registers of each variable that flows to a sink, and may be blank.
fn blank_variables(flow: &Flow, id: FuncId, nullable: &Nullable) -> Vec<FxHashSet<Operand>> {
    let function = &flow.package.snapshot[id];
    let results = function.blocks.iter().filter_map(|block| match block.exit {
        Exit::Return(result) => result.filter(|_| gives_object(flow, id)),
        _ => None,
    });
    let sinks: Vec<Operand> =
        flow.calls(id).flat_map(|call| object_arguments(flow, call)).chain(results).collect();
    let (mut variables, mut covered) = (Vec::new(), FxHashSet::default());
    // The last use of a variable leads back to the earlier ones.
    for sink in sinks.into_iter().rev() {
        let facts = flow.package.program.facts(id);
        if covered.contains(&facts.original(sink)) {
            continue;
        }
        let (mut pending, mut registers) = (vec![sink], FxHashSet::default());
        while let Some(value) = pending.pop().map(|value| facts.original(value)) {
            if registers.insert(value)
                && let Some(Op::Phi(incoming)) = function.definition(value)
            {
                pending.extend(incoming.iter().map(|&(_, value)| value));
            }
        }
        let may_be_blank = |&value: &Operand| match value {
            Operand::Inst(inst) => {
                flow.helper(Site { function: id, inst }).is_some_and(|it| nullable.has(it))
            }
            _ => matches!(value, Operand::Null | Operand::Undefined),
        };
        covered.extend(registers.iter().filter(|value| matches!(value, Operand::Inst(_))));
        covered.insert(sink);
        if registers.iter().any(may_be_blank) {
            variables.push(registers);
        }
    }
    variables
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
    let condition = match value.doubt {
        Doubt::None => "",
        Doubt::NoCase => ", if no case fits",
        Doubt::NoLap => ", if the loop does not run",
    };
    let (at, subject, is_used) = match sink {
        Sink::Result(at) => (at, "This returns".to_owned(), is_result_used(flow, paths.id)),
        Sink::Argument(call) => {
            let inst = &paths.function[call];
            // A null pointer is often a sentinel, whose tests the check may not connect.
            let is_clear = value.blank == Blank::Unset;
            (inst.location, format!("{} is given", flow.package.callee_name(&inst.op)), is_clear)
        }
    };
    let severity =
        if is_used && value.doubt == Doubt::None { Severity::Warning } else { Severity::Note };
    let message = format!("{subject} {what}{condition}.");
    Finding::new(Rule::Uninitialised, severity, paths.id, at, message)
        .step(value.history.0.from_helper, "a helper returns a null pointer here")
        .step(paths.branch_location(value.history.0.turn), "the path turns here")
        .step(at, "used here")
}

struct Follower<'a> {
    flow: &'a Flow<'a>,
    paths: &'a Paths<'a>,
    followed: &'a FxHashSet<Operand>,
    nullable: &'a Nullable,
    found: BTreeMap<(Sink, Blank), Value>,
}

impl Follower<'_> {
    fn blank(&self, operand: Operand, block: BlockId, path: &Path<Blanks>) -> Option<Value> {
        let blank = match self.paths.facts.original(operand) {
            Operand::Undefined => Blank::Unset,
            Operand::Null => Blank::Null,
            Operand::Inst(inst) => return path.state.values.get(&inst).copied(),
            _ => return None,
        };
        let history =
            History { source: Source { block, call: None }, from_helper: None, turn: path.turn };
        let doubt = if path.state.has_missed { Doubt::NoCase } else { Doubt::None };
        Some(Value { blank, doubt, history: Witness(history) })
    }

    fn block_of(&self, inst: InstId) -> BlockId {
        self.paths.function.block_of(inst).unwrap_or_default()
    }

    fn reaches(&mut self, sink: Sink, value: Value) {
        let known = self.found.entry((sink, value.blank)).or_insert(value);
        *known = value.min(*known);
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
        let mut arguments = object_arguments(self.flow, self.paths.site(inst)).into_iter();
        if let Some(value) = arguments.find_map(|arg| self.blank(arg, self.block_of(inst), path)) {
            self.reaches(Sink::Argument(inst), value);
            // A null pointer may yet be returned, which is the graver finding.
            return value.blank == Blank::Null;
        }
        if self.followed.contains(&Operand::Inst(inst))
            && let Some(from_helper) =
                self.nullable.result(self.flow, self.paths, &path.facts, inst)
        {
            let source = Source { block: self.block_of(inst), call: Some(inst) };
            let history = Witness(History { source, from_helper, turn: None });
            let mut fork = path.clone();
            fork.state
                .values
                .insert(inst, Value { blank: Blank::Null, doubt: Doubt::None, history });
            fork.facts.set(self.paths.terms.of(Operand::Inst(inst)), Ranges::only(0));
            forks.push(fork);
            path.state.values.remove(&inst);
        }
        true
    }

    fn cross(&mut self, edge: Edge, _: &Ranges, path: &mut Path<Blanks>) -> bool {
        let (function, facts) = (self.paths.function, self.paths.facts);
        if path.turn == Some(edge) {
            path.state.has_missed = self.paths.misses_every_case(edge, &path.facts);
        }
        let is_loop = !facts.graph.loop_blocks(edge.to).is_empty();
        let doubt = match (is_loop, path.state.has_missed) {
            (true, _) => Doubt::NoLap,
            (false, true) => Doubt::NoCase,
            (false, false) => Doubt::None,
        };
        let phis = function.insts_of(edge.to).map_while(|(phi, inst)| {
            let Op::Phi(incoming) = &inst.op else { return None };
            let from = incoming.iter().find(|&&(from, _)| from == edge.from)?.1;
            let value = self
                .blank(from, edge.from, path)
                .filter(|_| self.followed.contains(&Operand::Inst(phi)));
            Some((phi, value.map(|it| Value { doubt: it.doubt.max(doubt), ..it })))
        });
        for (phi, value) in phis.collect::<Vec<_>>() {
            match value {
                Some(value) => path.state.values.insert(phi, value),
                None => path.state.values.remove(&phi),
            };
        }
        path.state.values.retain(|&inst, _| facts.liveness.is_live(edge.to, inst));
        true
    }

    fn returns(&mut self, at: Option<Location>, result: Option<Operand>, path: &Path<Blanks>) {
        let result = result.filter(|_| gives_object(self.flow, self.paths.id));
        if let Some(value) = result.and_then(|result| self.blank(result, BlockId(0), path)) {
            self.reaches(Sink::Result(at), value);
        }
    }

    fn is_alarmed(&self) -> bool {
        !self.found.is_empty()
    }
}
