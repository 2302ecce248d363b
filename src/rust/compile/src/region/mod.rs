//! Decides what becomes of a region: byte code, or which native code.
//!
//! Each step waits until R has spent about as long in the region as the step takes, or is certain
//! to: first planning, then quick code. `version.rs` does the same for LLVM's optimiser.

mod planning;

use llvmr_ir::Result;
use rustc_hash::FxHashSet;

use crate::abi::{
    self, Advice, Code, Ending, Handle, Lookup, Moment, Receipt, Tally, Times, Verdict, Visit,
};
use crate::backend::{Lowered, Tier};
use crate::build::Source;
use crate::feedback::Feedback;
use crate::hope::Hope;
use crate::ir::Exit;
use crate::plan::{Obstacle, Plan};
use crate::race::{Lap, Turn};
use crate::syntax::Tree;
use crate::types::Type;
use crate::version::{Failures, LONG_RUN, Prospect, Version, Work};
use crate::world::World;
use crate::{Options, cost, leading};

const MOST_LIVE_VERSIONS: usize = 6;
/// The same for those that are timed.
const WATCHING_INTERVAL: u64 = 8;
/// What quick code is expected to take, beside R's time and beside that of optimised code.
const QUICK_SHARE_OF_R: f64 = 0.1;
const QUICK_SLOWDOWN: f64 = 3.0;
/// A region with less of its time outside native code than this gains little from quick code.
const LEAST_OWN_SHARE: f64 = 0.1;
/// A guard that fails more often than this has all the time of its failures held against the code.
const OCCASIONAL_FAILURES: u64 = 16;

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
    runs: f64,
    /// The time in the optimised code of regions within it.
    optimised: f64,
}

pub struct Region {
    code: Handle,
    /// As in its `Source`.
    definition: Option<Handle>,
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
    hope: Hope,
    since_plan: Sample,
    /// R's latest pace, with the native code of other regions and without.
    in_r: Lap,
    own_in_r: Lap,
    /// The time in optimised code of the last call that was watched.
    optimised_in_call: f64,
    planning_time: f64,
    /// The nodes that the next plan must be allowed, since the last ran out of them.
    least_allowance: usize,
    /// The optimiser's price, if only its code would be no slower than that of the regions within.
    least_price: f64,
    plans: u32,
    /// The plans in a row that came to nothing.
    futile_plans: u32,
    threshold: f64,
    visits: u64,
    /// Digests of the types and sizes of the variables, for which there has been a plan.
    planned_for: FxHashSet<u64>,
    has_news: bool,
    /// A guard of optimised code has failed since the last version was made.
    replaces_optimised: bool,
    /// R's time in the loop's present run. One that returns, or is left by a jump, has no end.
    time_in_run: Option<f64>,
    /// The last run had no end, and was so brief that the offers slowed it.
    was_cut_short: bool,
    lessons: u32,
    /// The last of those has not led to a plan yet.
    has_lesson: bool,
    /// A call of the body is being watched, unless it was left by a jump.
    is_watching: bool,
    /// The version that ran last, until its time is known.
    untimed: Option<(usize, Work)>,
    /// The version that R is racing. No native code runs meanwhile.
    raced: Option<usize>,
    /// The version and the reason of the last guard to fail, until its cost is known.
    blamed: Option<(usize, u32)>,
}

impl Region {
    pub fn new(code: Handle, definition: Option<Handle>, is_loop: bool, options: Options) -> Self {
        Self {
            code,
            definition,
            is_loop,
            options,
            source: None,
            leading: Vec::new(),
            feedback: Feedback::default(),
            versions: Vec::new(),
            plan: None,
            outlook: Outlook::Unplanned,
            heat: 0.0,
            hope: Hope::default(),
            since_plan: Sample::default(),
            in_r: Lap::default(),
            own_in_r: Lap::default(),
            optimised_in_call: 0.0,
            planning_time: 0.0,
            least_allowance: 0,
            least_price: 0.0,
            plans: 0,
            futile_plans: 0,
            threshold: 1.0,
            visits: 0,
            planned_for: FxHashSet::default(),
            has_news: false,
            replaces_optimised: false,
            time_in_run: None,
            was_cut_short: false,
            lessons: 0,
            has_lesson: false,
            is_watching: false,
            untimed: None,
            raced: None,
            blamed: None,
        }
    }

    /// Newest first.
    pub(crate) fn live_versions(&self) -> impl Iterator<Item = &Version> {
        self.versions.iter().rev().map(|it| &**it).filter(|it| it.is_live).take(MOST_LIVE_VERSIONS)
    }

    /// The code to try at an entry.
    pub fn live_code(&self, index: usize) -> Option<&Code> {
        self.live_versions().nth(index).filter(|_| self.raced.is_none()).map(|it| &it.code)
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
        let definition = self.definition.and_then(|code| world.read(code, &mut tree));
        self.source = Some(Source::new(tree, root, self.is_loop, definition));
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
        let variable = version.reason(tally).and_then(|reason| reason.variable);
        let met = variable.map_or_else(|| Type::of(&tally.met), type_of);
        let ending = version.ran(tally, met, &mut self.feedback, self.options.eager);
        let failed = matches!(ending, Ending::BetweenIterations | Ending::Deoptimised);
        self.blamed = failed.then(|| (id, Exit::decode(tally.cause).reason.0));
        self.replaces_optimised |= failed && self.versions[id].tier == Tier::Optimised;
        self.has_news |= failed || ending == Ending::Unsuitable;
        // The iteration that failed is counted with R's time for it.
        let (count, fuel) = (tally.iterations as f64 + f64::from(!failed), tally.saved as f64);
        let work = Work { count, fuel, has_paused: ending == Ending::Paused };
        self.untimed = (ending != Ending::Unsuitable).then_some((id, work));
        ending
    }

    /// Takes the time of the last run, after which `remaining` iterations are known to come.
    /// `preparing` is the time that it took to make code for R.
    pub fn timed(&mut self, elapsed: &Times, preparing: i64, remaining: i64) -> Option<Receipt> {
        let (id, work) = self.untimed.take()?;
        if self.blamed.is_some() && !self.options.eager {
            let time = (preparing as f64).clamp(cost::DEOPTIMISATION, cost::DEEP_DEOPTIMISATION);
            self.lose(time);
            if self.blamed_failures().is_some_and(|it| it.count > OCCASIONAL_FAILURES) {
                self.versions.get_mut(id)?.charge(time - cost::DEOPTIMISATION);
            }
        }
        let version = self.versions.get_mut(id)?;
        // What R does for it may be the next region's to take over.
        let native = match version.plan.pieces.is_empty() {
            true => (elapsed.own - version.entry_cost as i64).max(0),
            false => 0,
        };
        let optimised = if version.tier == Tier::Optimised { native } else { 0 };
        let mut receipt = Receipt { native, optimised, has_compiled: 0 };
        if self.options.eager {
            return Some(receipt);
        }
        version.timed(work, elapsed.whole as f64);
        if matches!(version.race.turn, Turn::R { .. }) {
            self.raced = Some(id);
        } else if version.has_earned_optimising(remaining as f64, self.threshold) {
            if let Err(error) = version.optimise(&self.options) {
                self.outlook = Outlook::Failed(error.message);
            }
            receipt.has_compiled = 1;
        }
        Some(receipt)
    }

    /// What the region must cost to be compiled, if it is waiting for that.
    pub fn price(&self) -> Option<f64> {
        let Outlook::Warming { price } = self.outlook else { return None };
        let least = if self.needs_optimiser() { self.least_price } else { 0.0 };
        Some(price.max(least) * 1.4_f64.powi(self.versions.len() as i32))
    }

    /// Whether quick code would save too little around the native regions within this one: less
    /// than it loses in them, or than it costs to optimise them anew. Nor may it take the place of
    /// optimised code.
    fn needs_optimiser(&self) -> bool {
        self.replaces_optimised
            || (QUICK_SLOWDOWN - 1.0) * self.since_plan.optimised > self.since_plan.time
            || self.own_in_r.time < LEAST_OWN_SHARE * self.in_r.time
    }

    pub fn review(
        &mut self,
        visit: &Visit,
        outer_price: Option<f64>,
        world: &mut dyn World,
    ) -> Verdict {
        (self.threshold, self.options.eager) = (visit.threshold, visit.threshold == 0.0);
        self.note(visit);
        if self.raced.is_none() && self.is_due(visit, outer_price, world) {
            self.replan(visit, world);
            if self.can_pay(visit, outer_price) {
                match self.compile(visit, outer_price) {
                    Ok(Some(spent)) => return Verdict { advice: Advice::Run, spent: spent as i64 },
                    Ok(None) => {}
                    Err(error) => self.outlook = Outlook::Failed(error.message),
                }
            }
        }
        let advice = self.advice(visit);
        if !self.is_loop && visit.moment == Moment::Start {
            self.is_watching = advice == Advice::Watch;
            // Nothing tells when any other call ends.
            let pace = self.own_in_r.pace().filter(|_| !self.is_watching);
            self.warm(pace.unwrap_or(0.0) + cost::WATCHING);
            self.hope.add(pace.map_or(0.0, |_| self.nested_pace()), 0);
            self.since_plan.optimised += self.optimised_in_call * f64::from(!self.is_watching);
        }
        Verdict { advice, spent: 0 }
    }

    fn warm(&mut self, time: f64) {
        self.heat += time;
        self.since_plan.time += time;
    }

    /// Counts what the last guard to fail has cost beyond R's own work.
    fn lose(&mut self, time: f64) {
        self.warm(time);
        if let Some(failures) = self.blamed_failures() {
            failures.lost += time;
        }
    }

    fn blamed_failures(&mut self) -> Option<&mut Failures> {
        let (id, reason) = self.blamed?;
        self.versions.get_mut(id)?.failures.get_mut(&reason)
    }

    fn follow_run(&mut self, visit: &Visit) {
        let unended = self.time_in_run.filter(|_| visit.moment == Moment::Start);
        self.was_cut_short = unended.is_some_and(|time| time < abi::BRIEF_RUN as f64);
        if unended.is_some() {
            // Its last chunk was never timed.
            self.warm(2.0 * self.own_in_r.pace().unwrap_or(0.0));
            self.heat += cost::WATCHING;
        }
        self.time_in_run = match visit.moment {
            Moment::Start => Some(0.0),
            Moment::Middle => Some(self.time_in_run.unwrap_or(0.0) + visit.elapsed.own as f64),
            Moment::End => None,
        };
    }

    fn note(&mut self, visit: &Visit) {
        if self.is_loop {
            self.follow_run(visit);
        }
        let (time, count) = (visit.elapsed.own as f64, visit.iterations as f64);
        if let Some(failures) = self.blamed_failures().filter(|_| time > 0.0) {
            failures.lost += time;
            if let Some(version) = self.blamed.take().and_then(|(id, _)| self.versions.get_mut(id))
            {
                version
                    .race
                    .finished_by_r(Lap { time: visit.elapsed.whole as f64, count: count.max(1.0) });
            }
        }
        if visit.moment == Moment::Start {
            self.visits += 1;
            self.since_plan.runs += 1.0;
        }
        self.warm(time);
        self.since_plan.optimised += visit.elapsed.optimised as f64;
        if count == 0.0 {
            return;
        }
        let timing = if self.is_loop { 0.0 } else { cost::TIMING };
        let [whole, time] =
            [visit.elapsed.whole as f64, time].map(|it| (it - timing).max(it / 4.0));
        let lap = Lap { time: whole, count };
        self.in_r.fade_into(lap);
        self.own_in_r.fade_into(Lap { time, count });
        self.hope.add(whole - time, visit.remaining.saturating_div(visit.iterations.max(1)));
        (self.is_watching, self.optimised_in_call) = (false, visit.elapsed.optimised as f64);
        if let Some(version) = self.raced.and_then(|id| self.versions.get_mut(id)) {
            if time < whole / 2.0 && version.race.waits_for_others(lap) {
                return;
            }
            version.race.ran_in_r(lap);
            version.is_live &= version.race.turn != Turn::Lost;
            self.raced = self.raced.filter(|_| matches!(version.race.turn, Turn::R { .. }));
        }
    }

    pub(crate) fn latest_plan(&self) -> Option<&Plan> {
        self.plan.as_ref().or(self.versions.last().map(|version| &version.plan))
    }

    /// Gives the time in byte code that has paid for it, unless the price turns out higher.
    fn compile(&mut self, visit: &Visit, outer_price: Option<f64>) -> Result<Option<f64>> {
        let Some(plan) = &self.plan else { return Ok(None) };
        let mut lowered = Lowered::new(plan, &self.options)?;
        let prospect = Prospect::of(&lowered);
        self.least_price = prospect.map_or(f64::INFINITY, Prospect::price);
        if !self.can_pay(visit, outer_price) {
            return Ok(None);
        }
        let in_quick_code = QUICK_SHARE_OF_R * self.foreseen(visit);
        let is_long = |it: Prospect| in_quick_code > 2.0 * visit.threshold * it.break_even();
        let is_for_batches = !self.pays_by_itself(visit, outer_price);
        let skips_quick = self.options.eager
            || is_for_batches
            || self.needs_optimiser()
            || prospect.is_some_and(is_long);
        let tier = if skips_quick { lowered.best_tier() } else { Tier::Quick };
        let Sample { time, runs, .. } = self.since_plan;
        let in_r = self.foreseen(visit).max(time / runs.max(1.0));
        let runs_long = QUICK_SHARE_OF_R * in_r > LONG_RUN || self.hoped(visit) > 0.0;
        if tier == Tier::Optimised && (self.options.eager || runs_long) {
            lowered = Lowered::with_batches(plan, &self.options)?;
        }
        if is_for_batches && !lowered.has_batches_of_its_own(plan) {
            self.hope.disappoint();
            return Ok(None);
        }
        let (id, Some(plan)) = (self.versions.len(), self.plan.take()) else { return Ok(None) };
        let version =
            Version::new(id, plan, lowered, tier, self.in_r.settled_pace(), &self.options)?;
        self.versions.push(Box::new(version));
        (self.outlook, self.replaces_optimised) = (Outlook::Compiled, false);
        self.hope.disappoint();
        Ok(Some(std::mem::take(&mut self.heat)))
    }

    fn advice(&self, visit: &Visit) -> Advice {
        let can_watch = !self.is_loop && visit.moment == Moment::Start && !self.options.eager;
        let is_waiting = matches!(self.outlook, Outlook::Unplanned | Outlook::Warming { .. });
        let has_code = self.live_versions().next().is_some();
        if is_waiting || has_code || self.has_lesson || self.options.eager {
            let is_sampled = self.raced.is_some()
                || self.visits < WATCHING_INTERVAL
                || self.visits.is_multiple_of(WATCHING_INTERVAL);
            return if can_watch && is_sampled { Advice::Watch } else { Advice::Interpret };
        }
        match visit.brief {
            0 if !self.was_cut_short => Advice::Decline,
            // Its time may show that the estimates are too low.
            _ if can_watch && !self.is_watching => Advice::Watch,
            _ => Advice::Sleep,
        }
    }
}
