//! Walks one function, in as much detail as it needs and the limits allow.

use std::collections::BTreeSet;

use super::containers;
use super::context::Context;
use super::effects::Effects;
use super::lasting::{Leftover, Provenance};
use super::modes::Mode;
use super::plan::Plan;
use super::report::{Danger, Report, Return};
use super::summary::{Outcome, Summary, Throws};
use super::walk::{Detail, Walk};
use crate::api::TypeSet;
use crate::checks::finding::Severity;
use crate::checks::suppressions::is_cpp_library;
use crate::limits::{HELPER_OUTCOMES, SPARE_VISITS, VISITS_PER_BLOCK, WALK_VISITS};
use crate::snapshot::{BlockId, FuncId, GlobalId};
use crate::solver::{Analysis, Solution, solve};

const COARSE: Detail = Detail { conditions: false, objects: false, outlasts_loops: false };

/// Why part of a function was not checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    /// The depth at its returns cannot be trusted.
    TooManyPaths,
    UnknownDepth,
    LongLoop,
    TooManyFields,
    UnknownCallee,
}

impl Gap {
    pub fn reason(self) -> &'static str {
        match self {
            Self::TooManyPaths => "it has too many paths",
            Self::UnknownDepth => "it cannot be told how many objects it unprotects",
            Self::LongLoop => "a loop that changes the stack has too many laps to follow",
            Self::TooManyFields => {
                "it puts a new object in a struct with too many fields to follow"
            }
            Self::UnknownCallee => {
                "it holds an unprotected object while it calls a function that is not known"
            }
        }
    }
}

#[derive(Default)]
pub struct Verdict {
    pub dangers: Vec<Danger>,
    pub returns: Vec<Return>,
    pub leftovers: Vec<Leftover>,
    /// The globals that hold an unprotected object while another function may run.
    pub exposed_globals: BTreeSet<GlobalId>,
    /// The globals whose address it lets out of sight.
    pub escaped_globals: BTreeSet<GlobalId>,
    pub gaps: BTreeSet<Gap>,
}

pub struct Examined {
    pub summary: Summary,
    pub verdict: Verdict,
}

impl Verdict {
    pub fn is_tangled(&self) -> bool {
        self.gaps.contains(&Gap::TooManyPaths)
    }

    fn is_balanced(&self) -> bool {
        self.returns.iter().all(|way| way.outcome.is_balanced())
    }
}

/// `accepted` has the types of each parameter with which the function can return, if they are
/// known. An accountable function must leave the stack as it found it.
pub fn function(
    context: &Context,
    id: FuncId,
    accepted: &[TypeSet],
    accountable: bool,
) -> Examined {
    let function = &context.package.snapshot[id];
    if let Some(summary) = containers::summary(function) {
        return Examined { summary, verdict: Verdict::default() };
    }
    let mode = Mode::default();
    let effects = Effects::new(context, id, &mode);
    let run = |for_callers| {
        let mut plan = Plan::new(context, id, &effects, for_callers);
        plan.terms.limit_types(accepted);
        refine(&plan)
    };
    let Examined { mut summary, mut verdict } = run(false);
    if verdict.is_balanced() {
        return Examined { summary, verdict };
    }
    let is_left_to_destructor = is_left_to_destructor(context, id);
    // Callers take it as balanced, so what it leaves on the stack stays there.
    if is_left_to_destructor || accountable {
        summary.params.iter_mut().for_each(|fate| fate.kept |= fate.left_protected);
    }
    if is_left_to_destructor {
        summary.throws.depths.iter_mut().for_each(|depth| *depth = 0);
        summary.throws.depths.dedup();
        // This also excuses the helpers through which it pushes or pops.
        for way in &mut verdict.returns {
            (way.outcome, way.imbalance) = (Outcome::balanced(id), None);
        }
    } else if !accountable {
        let detailed = run(true).verdict;
        summary.outcomes =
            distinct_outcomes(if detailed.is_tangled() { &verdict } else { &detailed });
    }
    Examined { summary, verdict }
}

/// The summary of a helper for some of its arguments, if the walk gets through and is balanced.
pub fn in_mode(context: &Context, id: FuncId, mode: &Mode) -> Option<Summary> {
    let effects = Effects::new(context, id, mode);
    let Examined { summary, verdict } = refine(&Plan::new(context, id, &effects, false));
    let modes = context.summary(id).modes.clone();
    (verdict.is_balanced() && !verdict.is_tangled()).then_some(Summary { modes, ..summary })
}

fn is_left_to_destructor(context: &Context, id: FuncId) -> bool {
    let function = &context.package.snapshot[id];
    is_cpp_library(context.package, function) || context.guards.is_guard_member(function)
}

/// Most functions are clean even with all their paths merged. The others get as much detail as
/// the limit allows.
fn refine(plan: &Plan) -> Examined {
    let Some(coarse) = walk(plan, COARSE) else {
        let arity = plan.function.params.len();
        return Examined {
            summary: Summary { throws: Throws::balanced(false), ..Summary::unknown(arity) },
            verdict: Verdict { gaps: [Gap::TooManyPaths].into(), ..Verdict::default() },
        };
    };
    let Examined { summary, mut verdict } = coarse;
    let is_clean = verdict.dangers.is_empty()
        && verdict
            .leftovers
            .iter()
            .all(|left| left.source == Provenance::Argument || left.was_protected);
    if is_clean && verdict.is_balanced() {
        return Examined { summary, verdict };
    }
    if let Some(exact) = walk(plan, Detail { conditions: true, objects: true, ..COARSE }) {
        return exact;
    }
    if !verdict.is_balanced() {
        match walk(plan, Detail { conditions: true, ..COARSE }) {
            Some(finer) => verdict = finer.verdict,
            None => {
                verdict.returns.clear();
                verdict.gaps.insert(Gap::TooManyPaths);
            }
        }
    }
    if !verdict.dangers.is_empty() {
        match walk(plan, Detail { objects: true, ..COARSE }) {
            Some(Examined { verdict: finer, .. }) => verdict.dangers.retain(|danger| {
                finer.dangers.iter().any(|other| other.finding.place == danger.finding.place)
            }),
            None => verdict.dangers.iter_mut().for_each(|it| it.finding.limit_to(Severity::Note)),
        }
    }
    Examined { summary, verdict }
}

/// `None` past the limit.
fn fixed_point<'a>(plan: &'a Plan<'a>, detail: Detail) -> Option<(Walk<'a>, Solution<Walk<'a>>)> {
    let mut walk = Walk { plan, detail, report: None, thrown: Vec::new(), dropped_laps: false };
    let (entry, blocks) = (walk.entry(), plan.function.blocks.len());
    let limit = WALK_VISITS.value.min(SPARE_VISITS.value + VISITS_PER_BLOCK.value * blocks);
    let Ok(solution) = solve(plan.graph, &mut walk, entry, limit) else {
        (if limit == WALK_VISITS.value { &WALK_VISITS } else { &VISITS_PER_BLOCK }).hit();
        return None;
    };
    Some((walk, solution))
}

/// `None` past the limit.
fn walk(plan: &Plan, detail: Detail) -> Option<Examined> {
    let (mut walk, solution) = fixed_point(plan, detail)?;
    let mut report = Report::new(plan);
    if walk.dropped_laps && needs_more_laps(plan, detail, &solution) {
        report.verdict.gaps.insert(Gap::LongLoop);
    }
    walk.report = Some(report);
    for ((block, _), path) in solution {
        walk.flow(block, path, &mut Vec::new());
    }
    Some(walk.report?.finish())
}

/// The first laps of a loop stand for the rest, unless some code is reached only after more of
/// them.
fn needs_more_laps(plan: &Plan, detail: Detail, solution: &Solution<Walk>) -> bool {
    let mut unvisited: BTreeSet<BlockId> = plan.ordinary_blocks().collect();
    solution.keys().for_each(|(block, _)| _ = unvisited.remove(block));
    !unvisited.is_empty()
        && fixed_point(plan, Detail { outlasts_loops: true, ..detail })
            .is_none_or(|(_, further)| further.keys().any(|(block, _)| unvisited.contains(block)))
}

fn distinct_outcomes(verdict: &Verdict) -> Vec<Outcome> {
    let mut outcomes: Vec<Outcome> = Vec::new();
    for outcome in verdict.returns.iter().map(|way| &way.outcome) {
        if !outcomes.contains(outcome) {
            outcomes.push(outcome.clone());
        }
    }
    if !HELPER_OUTCOMES.allows(outcomes.len()) {
        outcomes = outcomes.into_iter().map(Outcome::without_conditions).collect();
        outcomes.sort_by_key(|outcome| outcome.pushed);
        outcomes.dedup();
    }
    outcomes
}
