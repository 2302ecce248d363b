//! The rule `rng-state`: random numbers that are drawn outside `GetRNGstate()` and `PutRNGstate()`.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::finding::{Finding, Rule, Severity, by_cause};
use super::flow::{Arguments, Contexts, Flow, Path, Paths, Start, Tracker, Witness};
use super::paths::Ranges;
use crate::api::{Random, Returns};
use crate::snapshot::{FuncId, InstId, Location, Operand, Site};

/// Scopes within one another that are counted.
const MAX_SCOPES: u8 = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    /// The state is in `.Random.seed`.
    #[default]
    Stored,
    Got,
    /// It has changed since it was got.
    Drawn,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Generator {
    phase: Phase,
    /// Of Rcpp's `RNGScope`.
    scopes: u8,
    got_by: Witness<Option<Site>>,
    drawn_by: Witness<Option<Site>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Misuse {
    DrawWithoutGet,
    GetAfterDraw,
}

#[derive(Clone)]
struct Fault {
    /// The call in this function, and those within it that lead to R's routine.
    calls: Vec<Site>,
    /// Whether a helper on the way also has a path without it.
    is_conditional: bool,
}

#[derive(Clone)]
struct Return {
    results: Ranges,
    turn: Option<Location>,
}

#[derive(Default)]
struct Summary {
    returns: BTreeMap<(Generator, Option<Location>), Return>,
    faults: BTreeMap<(Misuse, InstId), Fault>,
}

struct Checker<'a> {
    flow: &'a Flow<'a>,
    /// By function: whether it uses the generator, itself or through others.
    uses: Vec<bool>,
    /// Likewise for getting its state.
    gets: Vec<bool>,
    contexts: Contexts<Generator, Summary>,
}

pub fn check(flow: &Flow) -> Vec<Finding> {
    let use_at = |call| flow.routine(call).and_then(|routine| routine.random);
    let package = flow.package;
    // A routine whose address is taken may be called through a pointer.
    let mut uses = flow.reaching(|call| {
        let mut targets = package.program.targets(call).into_iter().flatten();
        use_at(call).is_some()
            || targets.any(|&id| package.snapshot[id].api.is_some_and(|it| it.random.is_some()))
    });
    for id in package.snapshot.function_ids() {
        uses[id.index()] |= package.snapshot[id].api.is_some_and(|it| it.random.is_some());
    }
    let gets =
        flow.reaching(|call| matches!(use_at(call), Some(Random::Gets | Random::EntersScope)));
    let checker = Checker { flow, uses, gets, contexts: Contexts::new() };
    let routines = package.called_by_r().into_iter().filter(|id| checker.uses[id.index()]);
    let summaries: Vec<(FuncId, Rc<Summary>)> = routines
        .filter_map(|id| {
            Some((id, checker.summary(id, Generator::default(), Arguments::default())?))
        })
        .collect();
    // R code may call one routine that only gets the state, and then others that draw.
    let does_more = flow.reaching(|call| use_at(call).is_some_and(|used| used != Random::Gets));
    let may_be_got =
        summaries.iter().any(|(id, _)| checker.gets[id.index()] && !does_more[id.index()]);
    let mut findings = Vec::new();
    for (id, summary) in &summaries {
        for (&(misuse, _), fault) in &summary.faults {
            let is_doubtful = may_be_got || fault.is_conditional && checker.gets[id.index()];
            findings.push(((*id, Some(misuse)), checker.misused(misuse, fault, is_doubtful)));
        }
        findings.extend(checker.left_open(*id, summary).map(|it| ((*id, None), it)));
    }
    // One that is called in some other way may be meant to leave the state to its caller, but not if it
    // puts the state on another path.
    let (entries, routines) = (package.entry_points(), package.called_by_r());
    let puts = |id: &FuncId| flow.calls(*id).any(|call| use_at(call) == Some(Random::Puts));
    let others =
        flow.own_functions().into_iter().filter(|id| entries[id.index()] && !routines.contains(id));
    for id in others.filter(puts) {
        let Some(summary) = checker.summary(id, Generator::default(), Arguments::default()) else {
            continue;
        };
        findings.extend(checker.left_open(id, &summary).map(|it| ((id, None), it)));
    }
    by_cause(findings)
}

impl Checker<'_> {
    fn summary(
        &self,
        id: FuncId,
        generator: Generator,
        arguments: Arguments,
    ) -> Option<Rc<Summary>> {
        let entry =
            Generator { phase: generator.phase, scopes: generator.scopes, ..Generator::default() };
        self.contexts.summary(id, entry, arguments, |arguments| {
            let paths = self.flow.paths(id);
            let new = || Walker { checker: self, paths, entry, summary: Summary::default() };
            Some(paths.walk(&Start::Entry(arguments), entry, new).ok()?.summary)
        })
    }

    fn misused(&self, misuse: Misuse, fault: &Fault, is_doubtful: bool) -> Finding {
        let package = self.flow.package;
        let calls = package.authors_calls(&fault.calls);
        let call = calls[0];
        let callee = package.callee_name(&package.snapshot[call].op);
        let (message, last) = match misuse {
            Misuse::DrawWithoutGet => (
                format!(
                    "{callee} draws a random number with no GetRNGstate() before it, so set.seed() is ignored."
                ),
                "drawn here",
            ),
            Misuse::GetAfterDraw => (
                format!(
                    "{callee} gets the generator's state again before PutRNGstate(), so the same numbers come twice."
                ),
                "got again here",
            ),
        };
        let severity = if is_doubtful { Severity::Note } else { Severity::Warning };
        Finding::new(
            Rule::RngState,
            severity,
            call.function,
            package.snapshot[call].location,
            message,
        )
        .step(package.snapshot[call.function].location, "R calls this routine")
        .calls(package, calls, last)
    }

    fn left_open(&self, id: FuncId, summary: &Summary) -> impl Iterator<Item = Finding> {
        let returns = summary.returns.iter();
        returns.filter_map(move |(&(generator, at), exit)| self.not_put(id, generator, at, exit))
    }

    fn not_put(
        &self,
        id: FuncId,
        generator: Generator,
        at: Option<Location>,
        exit: &Return,
    ) -> Option<Finding> {
        let (severity, message) = match generator.phase {
            Phase::Stored => return None,
            Phase::Got => (
                Severity::Note,
                "This returns without PutRNGstate(). Nothing seems to be drawn on the way.",
            ),
            Phase::Drawn => (
                Severity::Warning,
                "This returns without PutRNGstate(), so the next call draws the same numbers.",
            ),
        };
        let place = |site: Option<Site>| self.flow.package.snapshot[site?].location;
        let finding = Finding::new(Rule::RngState, severity, id, at, message.to_owned())
            .step(place(generator.got_by.0), "the state is got here")
            .step(place(generator.drawn_by.0), "a number is drawn here")
            .step(exit.turn, "the path turns here");
        Some(finding.step(at, "returns here"))
    }
}

struct Walker<'a> {
    checker: &'a Checker<'a>,
    paths: &'a Paths<'a>,
    entry: Generator,
    summary: Summary,
}

/// How a call may end.
#[derive(Default)]
struct Outcomes {
    returns: Vec<(Generator, Ranges)>,
    faults: Vec<(Misuse, Fault)>,
}

impl Generator {
    fn after(self, used: Random, call: Site) -> Result<Self, Misuse> {
        let got = Self {
            phase: Phase::Got,
            got_by: Witness(Some(call)),
            drawn_by: Witness(None),
            ..self
        };
        Ok(match (used, self.phase) {
            (Random::Draws, _) if self.scopes > 0 => self,
            (Random::Draws, Phase::Stored) => return Err(Misuse::DrawWithoutGet),
            (Random::Draws, Phase::Got) => {
                Self { phase: Phase::Drawn, drawn_by: Witness(Some(call)), ..self }
            }
            (Random::Draws, Phase::Drawn) => self,
            (Random::Gets | Random::Puts, _) if self.scopes > 0 => self,
            (Random::Gets, Phase::Drawn) => return Err(Misuse::GetAfterDraw),
            (Random::Gets, Phase::Stored | Phase::Got) => got,
            (Random::Puts, _) => Self::default(),
            (Random::EntersScope, _) => {
                Self { scopes: MAX_SCOPES.min(self.scopes + 1), ..Self::default() }
            }
            (Random::LeavesScope, _) => {
                Self { scopes: self.scopes.saturating_sub(1), ..Self::default() }
            }
        })
    }
}

impl Walker<'_> {
    fn of_routine(used: Random, call: Site, generator: Generator) -> Outcomes {
        match generator.after(used, call) {
            Ok(next) => Outcomes { returns: vec![(next, Ranges::all())], faults: Vec::new() },
            Err(misuse) => Outcomes {
                returns: Vec::new(),
                faults: vec![(misuse, Fault { calls: vec![call], is_conditional: false })],
            },
        }
    }

    fn of_target(
        &self,
        target: FuncId,
        call: Site,
        generator: Generator,
        arguments: Arguments,
    ) -> Outcomes {
        let (checker, callee) = (self.checker, &self.checker.flow.package.snapshot[target]);
        if let Some(used) = callee.api.and_then(|routine| routine.random) {
            return Self::of_routine(used, call, generator);
        }
        let is_walked = callee.is_defined() && checker.uses[target.index()];
        let Some(summary) =
            is_walked.then(|| checker.summary(target, generator, arguments)).flatten()
        else {
            return Outcomes { returns: vec![(generator, Ranges::all())], faults: Vec::new() };
        };
        let returns = summary.returns.iter().map(|(&(left, _), exit)| {
            let earlier =
                |site: Witness<Option<Site>>| site.0.filter(|_| left.phase != Phase::Stored);
            let got_by = Witness(left.got_by.0.or(earlier(generator.got_by)));
            let drawn_by = Witness(left.drawn_by.0.or(earlier(generator.drawn_by)));
            (Generator { got_by, drawn_by, ..left }, exit.results.clone())
        });
        let faults = summary.faults.iter().map(|(&(misuse, _), fault)| {
            let calls = [call].into_iter().chain(fault.calls.iter().copied()).collect();
            (misuse, Fault { calls, is_conditional: !summary.returns.is_empty() })
        });
        Outcomes { returns: returns.collect(), faults: faults.collect() }
    }

    /// `None` if the call leaves the generator alone.
    fn outcomes(&self, inst: InstId, path: &Path<Generator>) -> Option<Outcomes> {
        let (flow, call) = (self.checker.flow, self.paths.site(inst));
        let routine = flow.routine(call);
        if let Some(used) = routine.and_then(|routine| routine.random) {
            return Some(Self::of_routine(used, call, path.state));
        }
        let uses = |id: &FuncId| self.checker.uses[id.index()];
        if routine.is_some_and(|routine| routine.returns == Returns::Callback) {
            let function = |&arg| if let Operand::Function(id) = arg { Some(id) } else { None };
            let callbacks: Vec<FuncId> =
                flow.args(call).iter().filter_map(function).filter(uses).collect();
            return match callbacks[..] {
                [] => None,
                [only] => Some(self.of_target(only, call, path.state, Arguments::default())),
                // The clean-up may put what the body gets.
                _ => Some(Outcomes::default()),
            };
        }
        let targets = flow.package.program.targets(call).filter(|all| all.iter().any(uses))?;
        let arguments = self.paths.arguments(&path.facts, inst);
        let each: Vec<Outcomes> = targets
            .iter()
            .map(|&id| self.of_target(id, call, path.state, arguments.clone()))
            .collect();
        // This call need not have all the targets that its pointer ever has.
        let is_sure = each.iter().all(|outcomes| !outcomes.faults.is_empty());
        let mut all = Outcomes::default();
        for outcomes in each {
            all.returns.extend(outcomes.returns);
            all.faults.extend(outcomes.faults.into_iter().filter(|_| is_sure));
        }
        Some(all)
    }
}

impl Tracker for Walker<'_> {
    type State = Generator;

    fn run(
        &mut self,
        inst: InstId,
        path: &mut Path<Generator>,
        forks: &mut Vec<Path<Generator>>,
    ) -> bool {
        let Some(outcomes) = self.outcomes(inst, path) else { return true };
        for (misuse, fault) in outcomes.faults {
            self.summary.faults.entry((misuse, inst)).or_insert(fault);
        }
        for (generator, results) in outcomes.returns {
            let mut fork = path.clone();
            fork.state = generator;
            fork.facts.set(self.paths.terms.of(Operand::Inst(inst)), results);
            forks.push(fork);
        }
        false
    }

    fn returns(&mut self, at: Option<Location>, result: Option<Operand>, path: &Path<Generator>) {
        let results =
            result.map_or_else(Ranges::all, |result| self.paths.value(&path.facts, result));
        let turn = self.paths.branch_location(path.turn);
        let known = self.summary.returns.entry((path.state, at));
        let known = known.or_insert(Return { results: Ranges::of([]), turn });
        known.results = known.results.union(&results);
    }

    fn is_alarmed(&self) -> bool {
        let is_left_open = |exit: &(Generator, _)| {
            self.entry.phase == Phase::Stored && exit.0.phase != Phase::Stored
        };
        !self.summary.faults.is_empty() || self.summary.returns.keys().any(is_left_open)
    }
}
