//! Decides what becomes of a region: byte code, or which native code.
//!
//! Planning is cheap and LLVM is not. So a region is planned early, and compiled once R has spent
//! more time in it than compiling would take, or is certain to.

use std::cell::Cell;
use std::time::Instant;

use rustc_hash::FxHashSet;

use crate::abi::{self, Advice, Code, Ending, Handle, Lookup, Moment, Tally, Verdict, Visit};
use crate::backend::Optimised;
use crate::build::{self, Request, Source};
use crate::feedback::Feedback;
use crate::ir::Exit;
use crate::plan::{Estimate, Obstacle, Plan};
use crate::syntax::Tree;
use crate::types::Type;
use crate::version::Version;
use crate::world::World;
use crate::{Options, cost, leading};

const MOST_LIVE_VERSIONS: usize = 6;
/// With a threshold of 0, the plans after which a region is treated as any other.
const MOST_EAGER_PLANS: u32 = 40;
/// R's time in a region between two plans, as a multiple of the time that planning takes.
const PLANNING_INTERVAL: f64 = 30.0;
/// The calls after which a body is worth running once just to see its variables.
const CALLS_BEFORE_WATCHING: u64 = 500;
/// Of the calls of a body, this many have their arguments looked at, and then one in this many.
const SAMPLING_INTERVAL: u64 = 64;

thread_local! {
    /// LLVM's time on this machine, as a multiple of the estimate.
    static SLOWNESS: Cell<f64> = const { Cell::new(1.0) };
}

/// What the last plan came to.
pub enum Outlook {
    Unplanned,
    /// It would gain, once it is hot enough to pay this many nanoseconds.
    Warming {
        price: f64,
    },
    /// There is code for it already.
    Compiled,
    Unprofitable,
    Obstructed(Obstacle),
    /// It is past a limit, or llvmr has a fault.
    Failed(String),
}

/// R's time in the region.
#[derive(Clone, Copy, Default)]
struct Sample {
    time: f64,
    iterations: f64,
    runs: f64,
}

pub struct Region {
    code: Handle,
    is_loop: bool,
    pub(crate) options: Options,
    pub(crate) source: Option<Source>,
    leading: Vec<Lookup>,
    feedback: Feedback,
    /// None is ever freed before the region, since a run of it may be under way.
    #[expect(clippy::vec_box, reason = "a run points to its `code`, which must not move")]
    pub(crate) versions: Vec<Box<Version>>,
    /// The last plan that was not compiled.
    pub(crate) plan: Option<Plan>,
    pub(crate) outlook: Outlook,
    /// The time in byte code that has not paid for a compilation yet.
    heat: f64,
    since_plan: Sample,
    planning_time: f64,
    plans: u32,
    visits: u64,
    /// Digests of the types and sizes of the variables, for which there has been a plan.
    planned_for: FxHashSet<u64>,
    has_news: bool,
    has_watched: bool,
    /// R has been seen to take long over the part of a body before its first loop.
    has_slow_prologue: bool,
    /// The version and the reason of the last guard to fail, until its cost is known.
    blamed: Option<(usize, u32)>,
}

impl Region {
    pub fn new(code: Handle, is_loop: bool, options: Options) -> Self {
        Self {
            code,
            is_loop,
            options,
            source: None,
            leading: Vec::new(),
            feedback: Feedback::default(),
            versions: Vec::new(),
            plan: None,
            outlook: Outlook::Unplanned,
            heat: 0.0,
            since_plan: Sample::default(),
            planning_time: 0.0,
            plans: 0,
            visits: 0,
            planned_for: FxHashSet::default(),
            has_news: false,
            has_watched: false,
            has_slow_prologue: false,
            blamed: None,
        }
    }

    /// The code to try at an entry, newest first.
    pub fn live_code(&self, index: usize) -> Option<&Code> {
        self.versions
            .iter()
            .rev()
            .filter(|it| it.is_live)
            .take(MOST_LIVE_VERSIONS)
            .nth(index)
            .map(|it| &it.code)
    }

    pub fn plan_of(&self, version: usize) -> Option<&Plan> {
        Some(&self.versions.get(version)?.plan)
    }

    pub fn tree(&self) -> Option<&Tree> {
        Some(&self.source.as_ref()?.tree)
    }

    /// Reads the code, if that has not been tried yet.
    pub fn open(&mut self, world: &mut dyn World) {
        if self.source.is_some() || !matches!(self.outlook, Outlook::Unplanned) {
            return;
        }
        let mut tree = Tree::default();
        let Some(root) = world.read(self.code, &mut tree) else {
            return self.outlook = Outlook::Failed("the region is too large".to_owned());
        };
        if !self.is_loop {
            self.leading = leading::lookups(&tree, root, world);
        }
        self.source = Some(Source::new(tree, root, self.is_loop));
    }

    pub fn leading(&self) -> &[Lookup] {
        &self.leading
    }

    /// `type_of` gives the type of the variable in a slot, as the run left it.
    pub fn ran(
        &mut self,
        id: usize,
        tally: &Tally,
        type_of: impl FnOnce(u32) -> Option<Type>,
    ) -> Ending {
        let Some(version) = self.versions.get_mut(id) else { return Ending::Unsuitable };
        let met = version.reason(tally).and_then(|reason| reason.variable).and_then(type_of);
        let ending = version.ran(tally, met, &mut self.feedback, self.options.eager);
        let failed = matches!(ending, Ending::BetweenIterations | Ending::Deoptimised);
        self.blamed = failed.then(|| (id, Exit::decode(tally.cause).reason.0));
        self.has_news |= failed || ending == Ending::Unsuitable;
        ending
    }

    /// What the region must cost to be compiled, if it is waiting for that.
    pub fn price(&self) -> Option<f64> {
        let Outlook::Warming { price } = self.outlook else { return None };
        Some(price * SLOWNESS.get() * (1.0 + self.versions.len() as f64 / 2.0))
    }

    pub fn review(
        &mut self,
        visit: &Visit,
        outer_price: Option<f64>,
        world: &mut dyn World,
    ) -> Verdict {
        self.options.eager = visit.threshold == 0.0;
        self.note(visit);
        if !self.ends_prologue(visit) && self.is_due(visit, outer_price, world) {
            let optimised = self.replan(visit, world);
            if let Some(optimised) = optimised.filter(|_| self.can_pay(visit, outer_price)) {
                let spent = std::mem::take(&mut self.heat) as i64;
                if self.compile(&optimised) {
                    return Verdict { advice: Advice::Run, spent };
                }
            }
        }
        Verdict { advice: self.advice(visit), spent: 0 }
    }

    fn ends_prologue(&self, visit: &Visit) -> bool {
        visit.moment == Moment::Middle && !self.is_loop
    }

    fn note(&mut self, visit: &Visit) {
        let mut time = visit.elapsed as f64;
        let failures = self
            .blamed
            .filter(|_| time > 0.0)
            .and_then(|(id, reason)| self.versions[id].failures.get_mut(&reason));
        if let Some(failures) = failures {
            failures.lost += time;
            self.blamed = None;
        }
        if visit.moment == Moment::Start {
            self.visits += 1;
            self.since_plan.runs += 1.0;
            // Nothing tells when a body ends, so its time is an estimate.
            if !self.is_loop {
                time += self
                    .latest_plan()
                    .map_or(0.0, |plan| plan.estimate.saved)
                    .max(cost::CLOSURE_CALL)
                    + cost::WATCHING;
            }
        }
        if self.ends_prologue(visit) && !self.has_slow_prologue {
            self.has_slow_prologue = true;
            if matches!(self.outlook, Outlook::Unprofitable) {
                self.outlook = Outlook::Unplanned;
            }
        }
        self.heat += time;
        self.since_plan.time += time;
        self.since_plan.iterations += visit.iterations as f64;
    }

    pub(crate) fn latest_plan(&self) -> Option<&Plan> {
        self.plan.as_ref().or(self.versions.last().map(|version| &version.plan))
    }

    fn wants_types(&self) -> bool {
        let delegations = self.latest_plan().map_or(&[][..], |plan| &plan.delegations);
        let wanting = delegations.iter().filter(|it| it.obstacle.for_want_of_types).count();
        !self.has_watched && wanting > 0 && (self.options.eager || 2 * wanting >= delegations.len())
    }

    fn is_due(&mut self, visit: &Visit, outer_price: Option<f64>, world: &mut dyn World) -> bool {
        let eager = self.options.eager && self.plans < MOST_EAGER_PLANS;
        if visit.moment == Moment::End && self.wants_types() && (eager || !self.is_loop) {
            self.has_watched = true;
            self.observe(world);
            self.versions.iter_mut().for_each(|version| version.is_live &= !eager);
            (self.has_news, self.outlook) = (true, Outlook::Unplanned);
        }
        // At a loop's start its variables have not settled, and after a body they are not its entry's.
        let is_typical = if self.is_loop {
            visit.moment != Moment::Start
        } else {
            visit.moment == Moment::Start
        };
        let unplanned = matches!(self.outlook, Outlook::Unplanned);
        if self.source.is_none() || self.versions.len() == abi::MOST_VERSIONS as usize {
            return false;
        }
        if eager {
            let is_waiting =
                matches!(self.outlook, Outlook::Warming { .. } | Outlook::Unprofitable);
            return visit.moment != Moment::End
                && (unplanned || is_waiting || self.has_news || self.looks_new(world));
        }
        if !is_typical {
            if self.visits <= 1 || self.visits.is_multiple_of(SAMPLING_INTERVAL) {
                self.observe(world);
            }
            return false;
        }
        let is_sampled = self.price().is_none() || !self.is_loop && self.visits < SAMPLING_INTERVAL;
        let is_stale = self.since_plan.time > PLANNING_INTERVAL * self.planning_time;
        let looks_new =
            (unplanned || is_sampled && self.versions.is_empty()) && self.looks_new(world);
        unplanned || looks_new || is_stale || self.can_pay(visit, outer_price)
    }

    fn observe(&mut self, world: &mut dyn World) -> u64 {
        self.source.as_ref().map_or(0, |source| build::observe(source, world, &mut self.feedback))
    }

    fn looks_new(&mut self, world: &mut dyn World) -> bool {
        let digest = self.observe(world);
        self.planned_for.len() < MOST_EAGER_PLANS as usize && self.planned_for.insert(digest)
    }

    fn can_pay(&self, visit: &Visit, outer_price: Option<f64>) -> bool {
        let Some(price) = self.price().map(|price| price * visit.threshold) else { return false };
        // Code for the loop around this one would cover this one too.
        let price = outer_price.map_or(price, |outer| price.max(1.5 * outer * visit.threshold));
        let each = self.since_plan.time / self.since_plan.iterations.max(1.0);
        let is_foreseen = self.heat > price / 50.0 && each * visit.remaining as f64 > 2.0 * price;
        self.options.eager || is_foreseen || self.heat > 1.25 * price
    }

    /// Gives the program if it is new and would gain.
    fn replan(&mut self, visit: &Visit, world: &mut dyn World) -> Option<Optimised> {
        let start = Instant::now();
        let sequence = (visit.sequence != Handle::default())
            .then(|| Type::of(&world.view(visit.sequence)))
            .flatten();
        let (source, feedback) = (self.source.as_mut()?, &mut self.feedback);
        let sequence = sequence.map(|ty| feedback.observe_sequence(&ty));
        let outcome =
            build::plan(Request { source, world, feedback, options: &self.options, sequence });
        let mut optimised = None;
        (self.outlook, self.plan) = match outcome {
            Err(obstacle) => (Outlook::Obstructed(obstacle), None),
            Ok(plan)
                if self.versions.iter().any(|it| {
                    it.plan.gives_same_code(&plan) && (it.is_live || !self.options.eager)
                }) =>
            {
                (Outlook::Compiled, None)
            }
            Ok(plan) if !self.options.eager && !self.would_gain(&plan) => {
                (Outlook::Unprofitable, Some(plan))
            }
            Ok(plan) => match Optimised::new(&plan) {
                Ok(program) => {
                    (Outlook::Warming { price: optimised.insert(program).price() }, Some(plan))
                }
                Err(error) => (Outlook::Failed(error.message), None),
            },
        };
        (self.plans, self.has_news) = (self.plans + 1, false);
        // Each plan that comes to nothing makes the next less likely to.
        let patience = if optimised.is_some() { 1.0 } else { f64::from(self.plans.min(50)) };
        self.planning_time = start.elapsed().as_nanos() as f64 * patience;
        // What is kept of the sample gives the time of an iteration, and no longer counts as recent.
        let Sample { time, iterations, runs } = self.since_plan;
        let kept = (self.planning_time / time.max(1.0)).min(1.0);
        self.since_plan =
            Sample { time: time * kept, iterations: iterations * kept, runs: runs * kept };
        optimised
    }

    fn would_gain(&self, plan: &Plan) -> bool {
        let Estimate { saved, calls, open_ended, has_traps, completes } = plan.estimate;
        let entry = cost::OFFER + cost::importing(&plan.lookups);
        let overhead = calls * cost::calling_r(&plan.lookups);
        if !completes || !self.is_loop {
            let recurses = plan.program.functions.len() > 1;
            let has_long_vectors = self.has_slow_prologue && calls == 0.0;
            return completes && (recurses || has_long_vectors || saved > 2.0 * (entry + overhead));
        }
        let Sample { time, iterations, runs } = self.since_plan;
        let is_all_native = calls == 0.0 && (open_ended || !has_traps);
        let share = if calls == 0.0 { 0.15 } else { 0.3 };
        time > 3.0 * entry * runs
            && (is_all_native
                || saved - overhead > share * time / iterations.max(f64::MIN_POSITIVE))
    }

    fn compile(&mut self, optimised: &Optimised) -> bool {
        let (start, Some(plan)) = (Instant::now(), self.plan.take()) else { return false };
        match Version::new(self.versions.len(), plan, optimised, &self.options) {
            Ok(version) => {
                self.versions.push(Box::new(version));
                self.outlook = Outlook::Compiled;
            }
            Err(error) => self.outlook = Outlook::Failed(error.message),
        }
        let slowness = start.elapsed().as_nanos() as f64 / optimised.price();
        SLOWNESS.set(0.8 * SLOWNESS.get() + 0.2 * slowness.clamp(0.25, 4.0));
        matches!(self.outlook, Outlook::Compiled)
    }

    fn advice(&self, visit: &Visit) -> Advice {
        let has_code = self.live_code(0).is_some();
        match self.outlook {
            Outlook::Unplanned | Outlook::Warming { .. } => Advice::Interpret,
            _ if self.options.eager || has_code => Advice::Interpret,
            _ if visit.brief == 0 => Advice::Decline,
            _ if !self.is_loop && self.wants_types() => match self.visits < CALLS_BEFORE_WATCHING {
                true => Advice::Interpret,
                false => Advice::Watch,
            },
            Outlook::Compiled
            | Outlook::Unprofitable
            | Outlook::Obstructed(_)
            | Outlook::Failed(_) => Advice::Sleep,
        }
    }
}
