//! The rules `protect-imbalance`, `protect-missing` and `protect-arguments`.
//!
//! Each function is walked once its callees have summaries. A helper that changes the depth of the
//! stack is taken at its word if a caller makes up for it, and is blamed otherwise.

mod access;
mod addresses;
mod arguments;
mod calls;
mod cells;
mod constants;
mod containers;
mod context;
mod effects;
mod elements;
mod examine;
mod exceptions;
mod lasting;
mod lifetimes;
mod memory;
mod modes;
mod objects;
mod plan;
mod preserving;
mod report;
mod returns;
mod routines;
mod summary;
mod targets;
mod walk;

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Package;
use super::finding::{Finding, Rule, Severity, by_cause};
use super::paths::Symbols;
use super::suppressions::{Guards, is_bare_wrapper};
use crate::api::TypeSet;
use crate::infer::Inference;
use crate::parallel;
use crate::snapshot::{FuncId, GlobalId, Operand};
use context::Context;
use examine::{Examined, Gap, Verdict};
use modes::Specialised;
use summary::Summary;

pub struct Checker<'a> {
    package: &'a Package<'a>,
    symbols: Symbols<'a>,
    guards: Guards,
    shared_globals: FxHashSet<GlobalId>,
    summaries: Vec<Arc<Summary>>,
    verdicts: Vec<Verdict>,
    /// The functions that must leave the stack as they found it.
    accountable: Vec<bool>,
    /// The types of each parameter with which a function can return, where they were asked for.
    accepted: Vec<Vec<TypeSet>>,
}

/// A function after its latest walk.
struct Revision {
    id: FuncId,
    summary: Arc<Summary>,
    verdict: Verdict,
}

impl<'a> Checker<'a> {
    pub fn run(package: &'a Package<'a>) -> Self {
        let snapshot = package.snapshot;
        let functions = || snapshot.function_ids();
        let mut checker = Self {
            package,
            symbols: Symbols::new(snapshot),
            guards: Guards::new(package),
            shared_globals: FxHashSet::default(),
            summaries: functions()
                .map(|id| Arc::new(routines::of_foreign(&snapshot[id])))
                .collect(),
            verdicts: functions().map(|_| Verdict::default()).collect(),
            accountable: functions().map(|id| package.is_outermost(id)).collect(),
            accepted: functions().map(|_| Vec::new()).collect(),
        };
        let mut stale: Vec<FuncId> = functions().collect();
        while !stale.is_empty() {
            checker.update(stale);
            stale = checker.share_globals();
            if stale.is_empty() {
                stale = checker.unexcused();
                stale.iter().for_each(|id| checker.accountable[id.index()] = true);
            }
        }
        checker
    }

    /// A helper may reject the types on which an unbalanced path depends. Type inference knows, so
    /// those functions are walked again with what it found.
    pub fn finish(mut self, inference: &mut Inference) -> Vec<Finding> {
        let package = self.package;
        let mut narrowed = Vec::new();
        for id in package.snapshot.function_ids() {
            if self.accountable[id.index()] && self.is_unbalanced(id) {
                let accepted = &mut self.accepted[id.index()];
                accepted.extend(inference.signature(id).params.iter().map(|param| param.required));
                if accepted.iter().any(|&types| types != TypeSet::ALL) {
                    narrowed.push(id);
                }
            }
        }
        self.update(narrowed);
        let entries = package.entry_points();
        let mut findings = lasting::findings(package, &entries, &self.summaries, &self.verdicts);
        for id in package.snapshot.function_ids() {
            findings.extend(self.gap_note(id, entries[id.index()]));
            findings.extend(self.imbalances(id));
        }
        findings
    }

    /// Walks these functions again, and the callers of those that change.
    fn update(&mut self, stale: Vec<FuncId>) {
        let package = self.package;
        let mut stale: FxHashSet<FuncId> = stale.into_iter().collect();
        let specialised = Specialised::default();
        for mut level in package.calls.levels() {
            let is_due = |id: &FuncId| package.snapshot[*id].is_defined() && stale.contains(id);
            level.retain(|members| members.iter().any(is_due));
            let revisions = parallel::map(&level, |members| self.revise(members, &specialised));
            for Revision { id, summary, verdict } in revisions.into_iter().flatten() {
                if summary != self.summaries[id.index()] {
                    stale.extend(package.calls.callers(id));
                }
                (self.summaries[id.index()], self.verdicts[id.index()]) = (summary, verdict);
            }
        }
    }

    /// Walks one function, or those of one recursion until their summaries are stable.
    fn revise(&self, members: &[FuncId], specialised: &Specialised) -> Vec<Revision> {
        let calls = self.package.calls;
        let mut context = Context {
            package: self.package,
            symbols: &self.symbols,
            guards: &self.guards,
            shared_globals: &self.shared_globals,
            specialised,
            summaries: &self.summaries,
            revised: members.iter().map(|&id| (id, Arc::default())).collect(),
        };
        let mut verdicts = FxHashMap::default();
        calls.solve_component(members[0], |id| {
            if !self.package.snapshot[id].is_defined() {
                return false;
            }
            let (accepted, accountable) =
                (&self.accepted[id.index()], self.accountable[id.index()]);
            let Examined { mut summary, verdict } =
                examine::function(&context, id, accepted, accountable);
            verdicts.insert(id, verdict);
            let mut has_changed = false;
            if calls.callees(id).iter().any(|&callee| calls.same_component(id, callee)) {
                let old = Summary::clone(context.summary(id));
                let latest = std::mem::replace(&mut summary, old.clone());
                summary.absorb(latest);
                has_changed = summary != Summary { outcomes: summary.outcomes.clone(), ..old };
            }
            context.revised.insert(id, Arc::new(summary));
            has_changed
        });
        let revision = |&id: &FuncId| {
            Some(Revision {
                id,
                summary: context.summary(id).clone(),
                verdict: verdicts.remove(&id)?,
            })
        };
        members.iter().filter_map(revision).collect()
    }

    /// Few globals ever hold an unprotected object, so only those are put in summaries. Returns the
    /// functions that use the ones which have just been found.
    fn share_globals(&mut self) -> Vec<FuncId> {
        let snapshot = self.package.snapshot;
        let exposed = self.verdicts.iter().flat_map(|verdict| &verdict.exposed_globals).copied();
        let found: FxHashSet<GlobalId> =
            exposed.filter(|&global| self.shared_globals.insert(global)).collect();
        if found.is_empty() {
            return Vec::new();
        }
        let is_found = |global| found.contains(&global);
        let names_one = |id: FuncId| {
            snapshot[id]
                .operands()
                .any(|it| matches!(it, Operand::Global(global, _) if is_found(global)))
        };
        let users: Vec<FuncId> = snapshot.function_ids().filter(|&id| names_one(id)).collect();
        // A caller may be handed the global's address.
        let gives_address = |id: &&FuncId| self.summaries[id.index()].address.global().is_some();
        let mut stale: FxHashSet<FuncId> = users.iter().copied().collect();
        let mut pending: Vec<FuncId> = users.iter().filter(gives_address).copied().collect();
        while let Some(id) = pending.pop() {
            let callers = self.package.calls.callers(id).iter().filter(|&&it| stale.insert(it));
            pending.extend(callers.filter(gives_address));
        }
        stale.into_iter().collect()
    }

    /// The helpers that change the depth with no caller to make up for it, and not because a
    /// helper of theirs does.
    fn unexcused(&self) -> Vec<FuncId> {
        let changes_depth = |id: &FuncId| !self.summaries[id.index()].outcomes.is_empty();
        let helpers: Vec<FuncId> =
            self.package.snapshot.function_ids().filter(changes_depth).collect();
        let mut excused = FxHashSet::default();
        let mut pending: Vec<FuncId> =
            helpers.iter().copied().filter(|&id| self.is_excused(id)).collect();
        while let Some(id) = pending.pop() {
            if excused.insert(id) {
                pending.extend(self.helpers_of(id).filter(|_| self.is_unbalanced(id)));
            }
        }
        let is_suspect =
            |id: &FuncId| changes_depth(id) && !excused.contains(id) && self.is_unbalanced(*id);
        helpers
            .into_iter()
            .filter(|id| is_suspect(id) && !self.helpers_of(*id).any(|inner| is_suspect(&inner)))
            .collect()
    }

    fn helpers_of(&self, id: FuncId) -> impl Iterator<Item = FuncId> {
        self.verdicts[id.index()].returns.iter().flat_map(|way| way.helpers.iter().copied())
    }

    fn is_unbalanced(&self, id: FuncId) -> bool {
        self.verdicts[id.index()].returns.iter().any(|way| way.imbalance.is_some())
    }

    fn is_excused(&self, helper: FuncId) -> bool {
        let summary = &self.summaries[helper.index()];
        let is_steady = summary.outcomes.windows(2).all(|pair| pair[0].pushed == pair[1].pushed);
        let ways = |caller: &FuncId| {
            let returns = self.verdicts[caller.index()].returns.iter();
            returns.filter(move |way| way.helpers.contains(&helper))
        };
        let makes_up = |caller: &FuncId| {
            ways(caller)
                .any(|way| way.imbalance.is_none() && (is_steady || way.outcome.pushed.is_some()))
                && (is_steady || ways(caller).all(|way| way.imbalance.is_none()))
        };
        // A caller that has lost count speaks for it only if no other speaks against it.
        let callers = self.package.calls.callers(helper);
        let mut all_ways = callers.iter().flat_map(ways).peekable();
        is_bare_wrapper(self.package, helper)
            || callers.iter().any(makes_up)
            || (all_ways.peek().is_some() && all_ways.all(|way| way.imbalance.is_none()))
    }

    fn gap_note(&self, id: FuncId, is_entry: bool) -> Option<Finding> {
        let verdict = &self.verdicts[id.index()];
        // The callers of a helper lose count too, so the note is theirs.
        let is_lost = (is_entry || self.accountable[id.index()])
            && !is_bare_wrapper(self.package, id)
            && verdict.returns.iter().any(|way| way.outcome.pushed.is_none());
        let gap = verdict.gaps.iter().copied().chain(is_lost.then_some(Gap::UnknownDepth)).min()?;
        let message =
            format!("The protection in this function was not checked in full: {}.", gap.reason());
        let location = self.package.snapshot[id].location;
        Some(Finding::new(Rule::NotChecked, Severity::Note, id, location, message))
    }

    fn imbalances(&mut self, id: FuncId) -> Vec<Finding> {
        let returns = std::mem::take(&mut self.verdicts[id.index()].returns);
        if !self.accountable[id.index()] || is_bare_wrapper(self.package, id) {
            return Vec::new();
        }
        // Of the paths to one return statement, the surest and then the least off speaks.
        let mut ways: Vec<_> = returns.into_iter().filter_map(|way| way.imbalance).collect();
        ways.sort_by_key(|way| {
            (way.finding.place, Reverse(way.finding.severity), way.cause.depth.abs())
        });
        ways.dedup_by_key(|way| way.finding.place);
        by_cause(ways.into_iter().map(|way| (way.cause, way.finding)))
    }
}
