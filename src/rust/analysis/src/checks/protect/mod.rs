//! The rules `protect-imbalance`, `protect-missing` and `protect-arguments`.
//!
//! Each function is walked once its callees have summaries. A helper that changes the depth of the
//! stack is taken at its word if a caller makes up for it, and is blamed otherwise.

mod arguments;
mod calls;
mod effects;
mod lifetimes;
mod objects;
mod plan;
mod report;
mod summary;
mod walk;

use rustc_hash::FxHashSet;

use super::Package;
use super::finding::{Finding, Rule, Severity, by_cause};
use crate::api::TypeSet;
use crate::infer::Inference;
use crate::snapshot::FuncId;
use crate::solver::{Analysis, solve};
use plan::Plan;
use report::{Report, Return};
use summary::{Outcome, Summary};
use walk::{Detail, Walk};

/// The limit on effort: how often each block may be visited on average, at each level of detail.
const VISITS_PER_BLOCK: usize = 100;
const SPARE_VISITS: usize = 2000;
const MAX_VISITS: usize = 250_000;

/// A helper that can return in more ways than this is summed up by its depths alone.
const MAX_OUTCOMES: usize = 16;

#[derive(Default)]
struct Verdict {
    findings: Vec<Finding>,
    returns: Vec<Return>,
    /// The depth at its returns cannot be trusted.
    tangled: bool,
}

impl Verdict {
    fn is_balanced(&self) -> bool {
        self.returns
            .iter()
            .all(|way| way.outcome.pushed == Some(0) && way.outcome.popped_by.is_none())
    }
}

pub struct Checker<'a> {
    package: &'a Package<'a>,
    summaries: Vec<Summary>,
    verdicts: Vec<Verdict>,
    /// The functions that must leave the stack as they found it.
    accountable: Vec<bool>,
    /// The types of each parameter with which a function can return, where they were asked for.
    accepted: Vec<Vec<TypeSet>>,
}

impl<'a> Checker<'a> {
    pub fn run(package: &'a Package<'a>) -> Self {
        let functions = || package.snapshot.function_ids();
        let mut checker = Self {
            package,
            summaries: functions().map(|_| Summary::default()).collect(),
            verdicts: functions().map(|_| Verdict::default()).collect(),
            accountable: package.entry_points(),
            accepted: functions().map(|_| Vec::new()).collect(),
        };
        let mut stale: Vec<FuncId> = functions().collect();
        while !stale.is_empty() {
            checker.update(stale);
            stale = checker.unexcused();
            stale.iter().for_each(|id| checker.accountable[id.index()] = true);
        }
        checker
    }

    /// A helper may reject the types on which an unbalanced path depends. Type inference knows, so
    /// those functions are walked again with what it found.
    pub fn finish(mut self, inference: &mut Inference) -> Vec<Finding> {
        let snapshot = self.package.snapshot;
        let mut narrowed = Vec::new();
        for id in snapshot.function_ids() {
            if self.accountable[id.index()] && self.is_unbalanced(id) {
                let accepted = &mut self.accepted[id.index()];
                accepted.extend(inference.signature(id).params.iter().map(|param| param.required));
                if accepted.iter().any(|&types| types != TypeSet::ALL) {
                    narrowed.push(id);
                }
            }
        }
        self.update(narrowed);
        snapshot.function_ids().flat_map(|id| self.findings(id)).collect()
    }

    /// Walks these functions again, and the callers of those that change.
    fn update(&mut self, stale: Vec<FuncId>) {
        let package = self.package;
        let mut stale: FxHashSet<FuncId> = stale.into_iter().collect();
        package.calls.solve(|id| {
            if !package.snapshot[id].is_defined() || !stale.remove(&id) {
                return false;
            }
            let (summary, verdict) = self.examine(id);
            self.verdicts[id.index()] = verdict;
            let old = self.summaries[id.index()].clone();
            self.summaries[id.index()].absorb(summary);
            let new = &self.summaries[id.index()];
            if *new != old {
                stale.extend(package.calls.callers(id));
            }
            *new != Summary { outcomes: new.outcomes.clone(), ..old }
        });
    }

    fn examine(&self, id: FuncId) -> (Summary, Verdict) {
        let graph = &self.package.program.facts(id).graph;
        let effects = effects::of_calls(self.package, id, &self.summaries);
        let run = |for_callers| {
            let mut plan = Plan::new(self.package, id, graph, &effects, for_callers);
            plan.terms.limit_types(&self.accepted[id.index()]);
            refine(&plan)
        };
        let (mut summary, mut verdict) = run(false);
        if verdict.is_balanced() {
            return (summary, verdict);
        }
        if self.package.is_guard(id) {
            // A destructor will undo it, on a path that cannot be matched with this one.
            summary.params.iter_mut().for_each(|fate| fate.kept |= fate.left_protected);
            verdict.returns.clear();
        } else if !self.accountable[id.index()] {
            let (_, detailed) = run(true);
            summary.outcomes =
                distinct_outcomes(if detailed.tangled { &verdict } else { &detailed });
        }
        (summary, verdict)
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
        let is_suspect = |id: &FuncId| !excused.contains(id) && self.is_unbalanced(*id);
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
        let makes_up = |caller: &FuncId| {
            let ways = || {
                self.verdicts[caller.index()]
                    .returns
                    .iter()
                    .filter(|way| way.helpers.contains(&helper))
            };
            ways().any(|way| way.imbalance.is_none())
                && (is_steady || ways().all(|way| way.imbalance.is_none()))
        };
        self.package.only_protects(helper)
            || self.package.calls.callers(helper).iter().any(makes_up)
    }

    fn findings(&mut self, id: FuncId) -> Vec<Finding> {
        let Verdict { mut findings, returns, tangled } =
            std::mem::take(&mut self.verdicts[id.index()]);
        let accountable = self.accountable[id.index()] && !self.package.only_protects(id);
        let all_lost =
            !returns.is_empty() && returns.iter().all(|way| way.outcome.pushed.is_none());
        let reason = match () {
            _ if tangled => "it has too many paths",
            _ if accountable && all_lost => "it cannot be told how many objects it unprotects",
            _ => "",
        };
        if !reason.is_empty() {
            let message =
                format!("The protection in this function was not checked in full: {reason}.");
            findings.push(Finding::new(
                Rule::NotChecked,
                Severity::Note,
                id,
                self.package.snapshot[id].location,
                message,
            ));
        } else if accountable {
            // One finding for each return statement: the path that is off by least.
            let mut ways: Vec<_> = returns.into_iter().filter_map(|way| way.imbalance).collect();
            ways.sort_by_key(|way| (way.finding.place, way.cause.depth.abs()));
            ways.dedup_by_key(|way| way.finding.place);
            findings.extend(by_cause(ways.into_iter().map(|way| (way.cause, way.finding))));
        }
        findings
    }
}

/// Most functions are clean even with all their paths merged. The others get as much detail as
/// the limit allows.
fn refine(plan: &Plan) -> (Summary, Verdict) {
    let Some((summary, mut verdict)) = walk(plan, Detail { conditions: false, objects: false })
    else {
        return (
            effects::unknown(plan.function.params.len()),
            Verdict { tangled: true, ..Verdict::default() },
        );
    };
    if verdict.findings.is_empty() && verdict.is_balanced() {
        return (summary, verdict);
    }
    if let Some(exact) = walk(plan, Detail { conditions: true, objects: true }) {
        return exact;
    }
    if !verdict.is_balanced() {
        verdict = match walk(plan, Detail { conditions: true, objects: false }) {
            Some((_, finer)) => finer,
            None => Verdict { returns: Vec::new(), tangled: true, ..verdict },
        };
    }
    if !verdict.findings.is_empty() {
        match walk(plan, Detail { conditions: false, objects: true }) {
            Some((_, finer)) => verdict
                .findings
                .retain(|finding| finer.findings.iter().any(|other| other.place == finding.place)),
            None => {
                verdict.findings.iter_mut().for_each(|finding| finding.severity = Severity::Note)
            }
        }
    }
    (summary, verdict)
}

/// `None` past the limit.
fn walk(plan: &Plan, detail: Detail) -> Option<(Summary, Verdict)> {
    let mut walk = Walk { plan, detail, report: None };
    let (entry, limit) =
        (walk.entry(), SPARE_VISITS + VISITS_PER_BLOCK * plan.function.blocks.len());
    let solution = solve(plan.graph, &mut walk, entry, limit.min(MAX_VISITS)).ok()?;
    walk.report = Some(Report::new(plan));
    for ((block, _), path) in solution {
        walk.flow(block, path, &mut Vec::new());
    }
    let report = walk.report?;
    let findings = report.findings();
    Some((report.summary, Verdict { findings, returns: report.returns, tangled: false }))
}

fn distinct_outcomes(verdict: &Verdict) -> Vec<Outcome> {
    let mut outcomes: Vec<Outcome> = Vec::new();
    for outcome in verdict.returns.iter().map(|way| &way.outcome) {
        if !outcomes.contains(outcome) {
            outcomes.push(outcome.clone());
        }
    }
    if outcomes.len() > MAX_OUTCOMES {
        outcomes = outcomes.into_iter().map(Outcome::without_conditions).collect();
        outcomes.sort_by_key(|outcome| outcome.pushed);
        outcomes.dedup();
    }
    outcomes
}
