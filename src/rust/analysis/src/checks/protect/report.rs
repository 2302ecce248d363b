//! Turns what the second walk sees into findings and a summary.

use std::collections::{BTreeMap, BTreeSet};

use super::access::Access;
use super::addresses::{Base, CellId};
use super::examine::{Examined, Gap, Verdict};
use super::exceptions::ends_handler;
use super::modes::Known;
use super::objects::{Entry, Object, Source};
use super::plan::Plan;
use super::summary::{Outcome, Output, ParamFate, Reach, Risk, Summary};
use super::walk::Path;
use crate::api::Protection;
use crate::checks::finding::{Finding, Rule, Severity};
use crate::checks::suppressions::is_cpp_library;
use crate::snapshot::{BlockId, FuncId, Inst, InstId, Location, Op, Operand, Site};

const STEPS_SHOWN: usize = 8;

/// A finding of `protect-missing` or `protect-arguments`.
pub struct Danger {
    pub finding: Finding,
    /// Where its object was put in lasting memory, which may be the cause.
    pub stored_at: Option<Site>,
}

/// One way in which a function returns.
pub struct Return {
    pub outcome: Outcome,
    /// The helpers that have changed the depth on the way.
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
    pub calls: Vec<InstId>,
}

pub struct Report<'a> {
    pub plan: &'a Plan<'a>,
    pub summary: Summary,
    pub verdict: Verdict,
    pub outputs: BTreeMap<CellId, Output>,
    /// By position: whether it is released at every return so far.
    pub released: BTreeMap<u32, bool>,
    /// The findings for each call that makes an object.
    missing: BTreeMap<InstId, Vec<Danger>>,
    /// The gravest finding for each call whose arguments clash, and the objects that these cover.
    pub clashes: BTreeMap<InstId, Finding>,
    pub explained: BTreeSet<(InstId, Severity)>,
}

pub fn severity(risk: Risk) -> Severity {
    if risk == Risk::Usual { Severity::Warning } else { Severity::Note }
}

impl<'a> Report<'a> {
    pub fn new(plan: &'a Plan<'a>) -> Self {
        let memory = &plan.memory;
        let arguments =
            (0..plan.function.params.len() as u32).map(|it| memory.reach(Base::Param(it)));
        let reaches = arguments.chain(memory.inputs.iter().map(|input| input.reach));
        let summary = Summary {
            params: reaches.map(|reach| ParamFate { reach, ..ParamFate::default() }).collect(),
            inputs: memory.inputs.iter().map(|input| input.access.clone()).collect(),
            address: memory.address.clone(),
            wraps: memory.wraps,
            accessor: plan.elements.accessor,
            is_symbol: matches!(plan.effects.known_result(), Some(Known::Symbol(_))),
            is_bound: plan.effects.known_result() == Some(Known::Bound),
            modes: plan.effects.modes(),
            ..Summary::default()
        };
        let output = |(&cell, access): (&CellId, &Access)| {
            (
                cell,
                Output {
                    access: access.clone(),
                    copies: Vec::new(),
                    is_partial: false,
                    fresh: None,
                },
            )
        };
        let escaped = memory.reaches.iter().filter_map(|(&base, &reach)| match base {
            Base::Global(global) if reach == Reach::Escapes => Some(global),
            _ => None,
        });
        Self {
            plan,
            summary,
            verdict: Verdict { escaped_globals: escaped.collect(), ..Verdict::default() },
            outputs: memory.outputs.iter().map(output).collect(),
            released: BTreeMap::new(),
            missing: BTreeMap::new(),
            clashes: BTreeMap::new(),
            explained: BTreeSet::new(),
        }
    }

    pub fn finish(mut self) -> Examined {
        for (origin, mut dangers) in std::mem::take(&mut self.missing) {
            let is_explained = |severity| self.explained.contains(&(origin, severity));
            dangers.retain(|it| {
                !is_explained(it.finding.severity) && !is_explained(Severity::Warning)
            });
            let stored_at = dangers.iter().find_map(|danger| danger.stored_at);
            let merged = Finding::merged(dangers.into_iter().map(|danger| danger.finding));
            self.verdict.dangers.extend(merged.map(|finding| Danger { finding, stored_at }));
        }
        for mut output in std::mem::take(&mut self.outputs).into_values() {
            let most = self.output_risk(&output.access, output.is_partial);
            output.fresh.take_if(|_| is_cpp_library(self.plan.package, self.plan.function));
            output.fresh.iter_mut().for_each(|fresh| fresh.risk = fresh.risk.min(most));
            self.summary.outputs.push(output);
        }
        for (&position, &is_released) in &self.released {
            let fate = &mut self.summary.params[position as usize];
            fate.released = is_released;
            // This function has the finding for an input that it uses after releasing it.
            if is_released && position as usize >= self.plan.function.params.len() {
                fate.misused = Risk::Never;
            }
        }
        let clashes = self.clashes.into_values().map(|finding| Danger { finding, stored_at: None });
        self.verdict.dangers.extend(clashes);
        Examined { summary: self.summary, verdict: self.verdict }
    }

    /// Before each call.
    pub fn calls(&mut self, call: InstId, callee: Operand, path: &Path) {
        if self.plan.package.snapshot.api(callee).is_none() {
            self.expose_globals(path);
        }
        let plan = self.plan;
        let Op::Call { args, .. } = &plan.function[call].op else { return };
        let is_passed = |entry: &Entry| {
            args.iter().filter_map(|&arg| plan.object(arg)).any(|arg| entry.is_inside(arg))
        };
        let is_held = |entry: &Entry| {
            entry.is_in_danger() && matches!(entry.object, Object::Inst(_)) && !is_passed(entry)
        };
        if plan.effects.unresolved.contains(&call)
            && plan.effects.of(call).is_some_and(|effect| effect.collects == Risk::Never)
            && path.objects.all().iter().any(is_held)
        {
            self.verdict.gaps.insert(Gap::UnknownCallee);
        }
    }

    /// `user` is `None` for a return.
    pub fn used(&mut self, block: BlockId, user: Option<InstId>, entry: &Entry, path: &Path) {
        let place =
            user.map_or_else(|| self.return_location(block, path), |user| self.location(user));
        if let Source::Param(position) = entry.source
            && position as usize >= self.plan.function.params.len()
        {
            let fate = &mut self.summary.params[position as usize];
            fate.used = fate.used.or(place).or(self.plan.function.location);
        }
        let Some((risk, collector)) = entry.collected else { return };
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
            (Source::Fresh(freshness), _) if freshness.max(risk) == Risk::Rare => {}
            (Source::Fresh(freshness), Some(origin)) => {
                let (severity, place) = (severity(risk.min(freshness)), self.location(collector));
                let finding = Finding::new(
                    Rule::ProtectMissing,
                    severity,
                    self.plan.id,
                    place,
                    String::new(),
                );
                let finding =
                    describe(self, self.trace(finding, entry, origin), self.name(entry, origin));
                self.add_missing(origin, Danger { finding, stored_at: entry.history.stored_at });
            }
            (Source::Fresh(_), None) => {}
        }
    }

    /// Adds the steps by which an object came to be unprotected.
    fn trace(&self, finding: Finding, entry: &Entry, origin: InstId) -> Finding {
        let birth = match entry.source {
            _ if self.plan.elements.is_read(origin) => "read here",
            Source::Fresh(Risk::Usual) => "allocated here",
            _ => "may be allocated here",
        };
        let loss = match entry.released.map(|call| (call, &self.plan.function[call].op)) {
            Some((call, _)) if self.plan.elements.is_write(call) => "replaced here",
            Some((_, &Op::Call { callee, .. }))
                if entry.is_released
                    || self.plan.protection(callee) == Some(Protection::Release) =>
            {
                "released here"
            }
            _ => "unprotected here",
        };
        finding
            .step(self.location(origin).filter(|_| !entry.history.is_inherited), birth)
            .step(entry.released.and_then(|call| self.location(call)), loss)
    }

    /// Further uses after one collection are further steps of one finding.
    fn add_missing(&mut self, origin: InstId, danger: Danger) {
        let dangers = self.missing.entry(origin).or_default();
        let new = &danger.finding;
        let is_same = |old: &&mut Danger| {
            let old = &old.finding;
            (old.place, old.severity, &old.message) == (new.place, new.severity, &new.message)
        };
        let Some(Danger { finding: old, .. }) = dangers.iter_mut().find(is_same) else {
            return dangers.push(danger);
        };
        if let Some(last) = new.steps.last()
            && !old
                .steps
                .iter()
                .any(|it| (it.location.line, &it.text) == (last.location.line, &last.text))
            && old.steps.len() < STEPS_SHOWN
        {
            old.steps.push(last.clone());
        }
    }

    pub fn kept(&mut self, entry: &Entry) {
        if let Object::Param(index) = entry.object {
            self.summary.params[index as usize].kept = true;
        }
    }

    /// clang sends every `return` to one block; the jump there has the statement's line.
    pub fn return_location(&self, block: BlockId, path: &Path) -> Option<Location> {
        let function = self.plan.function;
        let from = path.came_from.filter(|_| function[block].gathers_returns).unwrap_or(block);
        // A jump out of a C++ handler has no line, and the call that ends the handler has that of
        // its closing brace.
        let is_statement = |inst: &&Inst| !ends_handler(self.plan.package.snapshot, &inst.op);
        let statements = function.insts_of(from).rev().map(|(_, inst)| inst).filter(is_statement);
        (function[from].exit_location.into_iter())
            .chain(statements.filter_map(|inst| inst.location))
            .chain(function[block].exit_location)
            .next()
    }

    pub fn location(&self, inst: InstId) -> Option<Location> {
        self.plan.function[inst].location
    }

    pub fn callee(&self, call: InstId) -> String {
        self.plan.package.callee_name(&self.plan.function[call].op)
    }

    fn name(&self, entry: &Entry, origin: InstId) -> String {
        if entry.history.is_inherited {
            return "The released object".to_owned();
        }
        // The variable that takes the result of such a call holds something else.
        let effect = self.plan.effects.of(origin);
        if effect.is_some_and(|it| it.fresh == Risk::Never && !it.outputs.is_empty()) {
            return format!("The object that {} stores", self.callee(origin));
        }
        let is_copy = |index: usize| {
            self.plan.object(Operand::Inst(InstId::new(index))) == Some(Object::Inst(origin))
        };
        // clang has names such as `ref.tmp` for its temporaries.
        let is_in_source = |name: &&str| !name.contains('.');
        let mut copies =
            self.plan.function.insts.iter().enumerate().filter(|&(index, _)| is_copy(index));
        match copies.find_map(|(_, inst)| inst.variable.as_deref().filter(is_in_source)) {
            Some(variable) => format!("`{variable}`"),
            None => format!("The result of {}", self.callee(origin)),
        }
    }
}
