//! Turns what the second walk sees into findings and a summary.

use std::collections::{BTreeMap, BTreeSet};

use super::objects::{Entry, Object, Source};
use super::plan::Plan;
use super::summary::{CellChange, Outcome, ParamFate, Risk, Summary};
use super::walk::Path;
use crate::checks::finding::{Finding, Rule, Severity, counted};
use crate::checks::paths::{Ranges, TermId};
use crate::snapshot::{BlockId, FuncId, InstId, Location, Op, Operand, Type};

/// One way in which a function returns.
pub struct Return {
    pub outcome: Outcome,
    /// The helpers on the way that may change the depth.
    pub helpers: BTreeSet<FuncId>,
    /// What to report if the stack should have been left as it was.
    pub imbalance: Option<Imbalance>,
}

pub struct Imbalance {
    pub cause: Excess,
    pub finding: Finding,
}

/// Returns that are off by as much, because of the same calls, have one cause.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Excess {
    pub depth: i64,
    calls: Vec<InstId>,
}

pub struct Report<'a> {
    pub plan: &'a Plan<'a>,
    pub summary: Summary,
    pub returns: Vec<Return>,
    /// The gravest finding for each call that makes an object.
    missing: BTreeMap<InstId, Finding>,
    /// The gravest finding for each call whose arguments clash, and the objects that these cover.
    pub clashes: BTreeMap<InstId, Finding>,
    pub explained: BTreeSet<(InstId, Severity)>,
}

pub fn severity(risk: Risk) -> Severity {
    if risk == Risk::Usual { Severity::Warning } else { Severity::Note }
}

impl<'a> Report<'a> {
    pub fn new(plan: &'a Plan<'a>) -> Self {
        let summary = Summary {
            params: vec![ParamFate::default(); plan.function.params.len()],
            ..Summary::default()
        };
        Self {
            plan,
            summary,
            returns: Vec::new(),
            missing: BTreeMap::new(),
            clashes: BTreeMap::new(),
            explained: BTreeSet::new(),
        }
    }

    pub fn findings(&self) -> Vec<Finding> {
        let is_explained = |origin, severity| {
            [severity, Severity::Warning]
                .iter()
                .any(|&level| self.explained.contains(&(origin, level)))
        };
        let missing = self
            .missing
            .iter()
            .filter(|&(&origin, finding)| !is_explained(origin, finding.severity));
        missing.map(|(_, finding)| finding).chain(self.clashes.values()).cloned().collect()
    }

    /// `user` is `None` for a return.
    pub fn used(&mut self, block: BlockId, user: Option<InstId>, entry: &Entry, path: &Path) {
        let Some((risk, collector)) = entry.collected else { return };
        let place =
            user.map_or_else(|| self.return_location(block, path), |user| self.location(user));
        self.endangered(
            block,
            entry,
            risk,
            collector,
            [self.location(collector), place],
            |report, finding, name| {
                let message = format!(
                    "{name} is not protected while {} allocates, and is used afterwards.",
                    report.callee(collector)
                );
                Finding { message, ..finding }
                    .step(report.location(collector), "may be collected here")
                    .step(place, "used here")
            },
        );
    }

    /// An unprotected object goes to a callee that uses it after allocating.
    pub fn misused(&mut self, block: BlockId, call: InstId, entry: &Entry, fate: &ParamFate) {
        let inside =
            fate.misuse.map(|place| place.filter(|&place| self.plan.package.owns(Some(place))));
        let places = inside.map(|place| place.or(self.location(call)));
        self.endangered(block, entry, fate.misused, call, places, |report, finding, name| {
            let message = format!(
                "{name} is passed unprotected to {}, which allocates and then uses it.",
                report.callee(call)
            );
            let passed =
                if inside[0].is_some() { "passed here" } else { "may be collected and used here" };
            Finding { message, ..finding }
                .step(report.location(call), passed)
                .step(inside[0], "may be collected here")
                .step(inside[1], "used here")
        });
    }

    fn endangered(
        &mut self,
        block: BlockId,
        entry: &Entry,
        risk: Risk,
        collector: InstId,
        places: [Option<Location>; 2],
        describe: impl FnOnce(&Self, Finding, String) -> Finding,
    ) {
        let risk = risk.min(self.plan.risk_in(block));
        match (entry.source, entry.origin) {
            (Source::Param(index), _) => {
                let fate = &mut self.summary.params[index as usize];
                if risk > fate.misused {
                    (fate.misused, fate.misuse) = (risk, places);
                }
            }
            // Two unusual things at once are not worth a note.
            (Source::Fresh(Risk::Rare), _) if risk == Risk::Rare => {}
            (Source::Fresh(freshness), Some(origin))
                if self.is_news(origin, risk.min(freshness)) =>
            {
                let severity = severity(risk.min(freshness));
                let finding = Finding::new(
                    Rule::ProtectMissing,
                    severity,
                    self.plan.id,
                    self.location(collector),
                    String::new(),
                )
                .step(
                    self.location(origin),
                    if freshness == Risk::Usual {
                        "allocated here"
                    } else {
                        "may be allocated here"
                    },
                )
                .step(entry.released.and_then(|call| self.location(call)), "unprotected here");
                let finding = describe(self, finding, self.name(origin));
                self.missing.insert(origin, finding);
            }
            _ => {}
        }
    }

    fn is_news(&self, origin: InstId, risk: Risk) -> bool {
        self.missing.get(&origin).is_none_or(|old| old.severity < severity(risk))
    }

    pub fn kept(&mut self, entry: &Entry) {
        if let Object::Param(index) = entry.object {
            self.summary.params[index as usize].kept = true;
        }
    }

    pub fn returned(&mut self, block: BlockId, result: Option<Operand>, path: &Path) {
        self.summary.collects = self.summary.collects.max(path.collects);
        let returned = result.and_then(|result| self.plan.object(result));
        for entry in path.objects.all() {
            match entry.source {
                _ if Some(entry.object) != returned => {}
                Source::Fresh(_) if !entry.slots.is_empty() => {}
                Source::Fresh(risk) => self.summary.fresh = self.summary.fresh.max(risk),
                Source::Param(index) => self.summary.params[index as usize].holds_result = true,
            }
            if let Object::Cell(cell) = entry.object {
                self.left_in_memory(cell, entry, returned);
            }
            let Object::Param(index) = entry.object else { continue };
            let fate = &mut self.summary.params[index as usize];
            if let (Some((risk, _)), true) = (entry.collected, entry.source == Source::Param(index))
            {
                fate.collected = fate.collected.max(risk);
            }
            let container = entry.holders.iter().find_map(|holder| {
                if let Object::Param(other) = *holder { Some(other as usize) } else { None }
            });
            fate.stored_in = fate.stored_in.or(container);
            fate.held_by_result |= returned.is_some_and(|returned| entry.is_inside(returned));
            fate.left_protected |= !entry.slots.is_empty();
        }
        let imbalance = self.imbalance(self.return_location(block, path), path);
        self.returns.push(Return {
            outcome: self.outcome(result, path),
            helpers: path.stack.helpers.clone(),
            imbalance,
        });
    }

    fn left_in_memory(&mut self, cell: TermId, entry: &Entry, returned: Option<Object>) {
        let is_loose =
            entry.slots.is_empty() && returned.is_none_or(|returned| !entry.is_inside(returned));
        let (Source::Fresh(Risk::Usual), Some(origin), true) =
            (entry.source, entry.origin, is_loose)
        else {
            return;
        };
        // R code often gives an object that a namespace holds.
        let is_new = matches!(self.plan.function[origin].op, Op::Call { callee, .. } if self.plan.package.snapshot.api(callee).is_some_and(|routine| !routine.evaluates));
        match self.plan.variable(cell) {
            // A result may tell the caller whether the variable was set.
            Some((Operand::Param(index), 0)) => {
                self.summary.params[index as usize].receives_fresh =
                    if self.plan.function.result.ty == Type::Void {
                        Risk::Usual
                    } else {
                        Risk::Rare
                    }
            }
            Some((Operand::Global(global, _), _))
                if is_new && entry.released.is_none() && self.plan.package.is_loose(global) =>
            {
                let message = format!(
                    "{} is left in a global variable, and nothing preserves it.",
                    self.name(origin)
                );
                let finding = Finding::new(
                    Rule::ProtectMissing,
                    Severity::Warning,
                    self.plan.id,
                    self.location(origin),
                    message,
                );
                self.missing.entry(origin).or_insert(finding);
            }
            _ => {}
        }
    }

    fn outcome(&self, result: Option<Operand>, path: &Path) -> Outcome {
        let terms = &self.plan.terms;
        let flags = self
            .plan
            .function
            .params
            .iter()
            .enumerate()
            .filter(|(_, param)| matches!(param.ty, Type::Int(_)));
        let known = |index: usize| {
            Some((index, path.facts.get(terms.of(Operand::Param(index as u32)))?.clone()))
        };
        let change = |&(cell, change)| {
            Some(CellChange { value: path.facts.get(cell)?.constant()?, ..change })
        };
        let mut returned = result
            .and_then(|result| self.plan.object(result))
            .into_iter()
            .flat_map(|object| path.objects.of(object));
        Outcome {
            pushed: (!path.stack.lost).then_some(path.stack.depth),
            popped_by: path.stack.popped_by,
            pushes_result: returned
                .any(|entry| entry.source == Source::Fresh(Risk::Usual) && !entry.slots.is_empty()),
            result: result
                .map_or_else(Ranges::all, |result| path.facts.value(terms, terms.of(result))),
            params: flags.filter_map(|(index, _)| known(index)).collect(),
            cells: self.plan.shared.iter().filter_map(change).collect(),
        }
    }

    fn imbalance(&self, place: Option<Location>, path: &Path) -> Option<Imbalance> {
        let depth = path.stack.depth;
        if depth == 0 || path.stack.lost || path.stack.popped_by.is_some() {
            return None;
        }
        let objects = counted(depth.unsigned_abs() as usize, "object");
        let message = match depth {
            1.. => format!("A path returns with {objects} still protected."),
            _ => format!("A path unprotects {objects} more than it has protected."),
        };
        let mut finding =
            Finding::new(Rule::ProtectImbalance, Severity::Error, self.plan.id, place, message);
        let mut pushes = path.pushes.clone();
        pushes.dedup();
        for &push in &pushes {
            finding = finding.step(self.location(push), "protected here");
        }
        let finding = finding
            .step(path.last_pop.and_then(|pop| self.location(pop)), "last unprotected here")
            .step(place, "returns here");
        let calls = if depth > 0 { pushes } else { path.last_pop.into_iter().collect() };
        Some(Imbalance { cause: Excess { depth, calls }, finding })
    }

    /// clang sends every `return` to one block; the jump there has the statement's line.
    fn return_location(&self, block: BlockId, path: &Path) -> Option<Location> {
        let function = self.plan.function;
        function[path.came_from.filter(|_| function[block].gathers_returns).unwrap_or(block)]
            .exit_location
    }

    pub fn location(&self, inst: InstId) -> Option<Location> {
        self.plan.function[inst].location
    }

    pub fn callee(&self, call: InstId) -> String {
        self.plan.package.callee_name(&self.plan.function[call].op)
    }

    fn name(&self, origin: InstId) -> String {
        let is_copy = |index: usize| {
            self.plan.object(Operand::Inst(InstId::new(index))) == Some(Object::Inst(origin))
        };
        let mut copies =
            self.plan.function.insts.iter().enumerate().filter(|&(index, _)| is_copy(index));
        match copies.find_map(|(_, inst)| inst.variable.as_ref()) {
            Some(variable) => format!("`{variable}`"),
            None => format!("The result of {}", self.callee(origin)),
        }
    }
}
