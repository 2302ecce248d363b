//! Memory and open files that a function holds when R jumps out of it.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::jumps::{Jump, Jumps};
use crate::api::Returns;
use crate::checks::finding::{Finding, Rule, Severity, by_cause, listed};
use crate::checks::flow::{Cell, Edge, Flow, Names, Path, Paths, Role, Start, Tracker};
use crate::checks::paths::Ranges;
use crate::snapshot::{Exit, FuncId, InstId, Location, Op, Operand, Predicate, Site, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Memory,
    File,
}

/// What a call leaves its caller to release.
#[derive(Clone)]
struct Gift {
    kind: Kind,
    /// Where it is, in terms of the callee's parameters; `None` if it is the result.
    output: Option<Cell>,
    /// The results with which it is given.
    results: Ranges,
}

struct Leak {
    origin: InstId,
    kind: Kind,
    jump: Jump,
}

pub fn check(flow: &Flow, jumps: &Jumps) -> Vec<Finding> {
    let mut gifts: FxHashMap<FuncId, Gift> = FxHashMap::default();
    let mut findings = Vec::new();
    for id in flow.own_functions() {
        let mut leaks: BTreeMap<InstId, Vec<Leak>> = BTreeMap::new();
        for call in flow.calls(id) {
            let Some(gift) = gift_of(flow, &gifts, call) else { continue };
            let Some(holder) = follow(flow, jumps, call, &gift) else { continue };
            for (at, jump) in holder.jumps_over {
                leaks.entry(at).or_default().push(Leak {
                    origin: call.inst,
                    kind: gift.kind,
                    jump,
                });
            }
            if let Some(passed_on) = holder.passed_on.filter(|_| !holder.may_be_kept) {
                gifts.entry(id).or_insert(passed_on);
            }
        }
        for leaks in leaks.into_values() {
            let finding = report(flow, id, &leaks);
            // Errors that leak nothing newer than an earlier one did go with that one.
            let newest = leaks.last().filter(|_| finding.severity > Severity::Note);
            findings.push(((id, newest.map(|leak| leak.origin)), finding));
        }
    }
    by_cause(findings)
}

fn gift_of(flow: &Flow, gifts: &FxHashMap<FuncId, Gift>, call: Site) -> Option<Gift> {
    let Some(routine) = flow.routine(call) else { return gifts.get(&flow.helper(call)?).cloned() };
    let is_memory = routine.returns == Returns::Memory && !routine.transient;
    let kind = if routine.opens { Kind::File } else { is_memory.then_some(Kind::Memory)? };
    Some(Gift { kind, output: None, results: successes(flow.package.snapshot[call].ty) })
}

/// A pointer that is not null, or a file descriptor.
fn successes(result: Type) -> Ranges {
    Ranges::above(if result == Type::Pointer { 0 } else { -1 })
}

fn follow<'a>(flow: &'a Flow, jumps: &'a Jumps, call: Site, gift: &Gift) -> Option<Holder<'a>> {
    let paths = flow.paths(call.function);
    let role = Role::Data(None);
    let names = match gift.output {
        Some(Cell { base: Operand::Param(position), offset }) => {
            let passed = *flow.args(call).get(position as usize)?;
            Names::in_cell(Cell::at(paths, passed, offset)?, role)
        }
        _ => Names::new(Operand::Inst(call.inst), role),
    };
    let kind = gift.kind;
    let new = || Holder {
        flow,
        jumps,
        paths,
        kind,
        jumps_over: BTreeMap::new(),
        passed_on: None,
        may_be_kept: false,
    };
    paths.walk(&Start::After(call.inst, gift.results.clone()), names, new).ok()
}

fn report(flow: &Flow, id: FuncId, leaks: &[Leak]) -> Finding {
    let paths = flow.paths(id);
    let likeliest = leaks
        .iter()
        .map(|leak| &leak.jump)
        .fold(&leaks[0].jump, |best, jump| if jump.is_likelier_than(best) { jump } else { best });
    let describe = |leak: &Leak| match leak.kind {
        Kind::Memory => paths.describe(leak.origin, "memory"),
        Kind::File => paths.describe(leak.origin, "file"),
    };
    let message =
        format!("{} leaks {}.", likeliest.subject(flow), listed(leaks.iter().map(describe)));
    let location = flow.package.snapshot[likeliest.calls[0]].location;
    let finding = Finding::new(Rule::LeakOnError, likeliest.severity(), id, location, message);
    let finding = leaks.iter().fold(finding, |finding, leak| {
        let text = if leak.kind == Kind::File { "opened here" } else { "allocated here" };
        finding.step(paths.function[leak.origin].location, text)
    });
    likeliest.explain(flow, finding)
}

/// Follows one resource until it is released, or kept where something else may release it.
struct Holder<'a> {
    flow: &'a Flow<'a>,
    jumps: &'a Jumps<'a>,
    paths: &'a Paths<'a>,
    kind: Kind,
    jumps_over: BTreeMap<InstId, Jump>,
    passed_on: Option<Gift>,
    /// Some path puts it in a global or an external pointer, which a caller may have asked for.
    may_be_kept: bool,
}

impl Tracker for Holder<'_> {
    type State = Names;

    fn run(&mut self, inst: InstId, path: &mut Path<Names>, _: &mut Vec<Path<Names>>) -> bool {
        let touch = path.state.run(self.flow, self.paths, inst);
        if touch.is_some_and(|touch| touch.handling.takes) {
            let routine = self.flow.routine(self.paths.site(inst));
            self.may_be_kept |= matches!(self.paths.function[inst].op, Op::Store { .. })
                || routine.is_some_and(|routine| routine.returns == Returns::ExternalPtr);
            return false;
        }
        // An exception runs the destructor of an object that holds the resource.
        let thrown = || {
            Jump::thrown(self.flow, self.paths.site(inst)).filter(|_| !path.state.is_in_memory())
        };
        // What lies in the caller's memory may be released by a handler of the caller's.
        if path.state.output().is_none()
            && let Some(jump) = self.jumps.at(self.paths, &path.facts, inst).or_else(thrown)
        {
            self.jumps_over.entry(inst).or_insert(jump);
        }
        true
    }

    fn cross(&mut self, edge: Edge, _: &Ranges, path: &mut Path<Names>) -> bool {
        let is_lost = self.equals_other(edge, &path.state);
        path.state.cross(self.paths, edge);
        !is_lost
    }

    fn returns(&mut self, _: Option<Location>, result: Option<Operand>, path: &Path<Names>) {
        let is_result = result.is_some_and(|result| path.state.role(self.paths, result).is_some());
        let output = path.state.output();
        let results = match result {
            _ if is_result && output.is_none() => successes(self.paths.function.result.ty),
            _ if is_result || output.is_none() => return,
            Some(result) => self.paths.value(&path.facts, result),
            None => Ranges::all(),
        };
        let none = Ranges::of([]);
        let gift = self.passed_on.get_or_insert(Gift { kind: self.kind, output, results: none });
        if gift.output == output {
            gift.results = gift.results.union(&results);
        }
    }

    fn is_alarmed(&self) -> bool {
        !self.jumps_over.is_empty()
    }
}

impl Holder<'_> {
    /// Whether the edge takes the resource to be null, or a buffer that needs no release.
    fn equals_other(&self, edge: Edge, names: &Names) -> bool {
        let function = self.paths.function;
        let Exit::Branch { condition, then, .. } = function[edge.from].exit else { return false };
        let Some(&Op::Compare(predicate, a, b, Type::Pointer)) = function.definition(condition)
        else {
            return false;
        };
        let is_equal = match predicate {
            Predicate::Eq => edge.to == then,
            Predicate::Ne => edge.to != then,
            _ => false,
        };
        is_equal && names.role(self.paths, a).is_some() != names.role(self.paths, b).is_some()
    }
}
