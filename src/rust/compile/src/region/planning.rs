//! When a region gets a new plan, how large that may be, and whether its code would pay.

use std::cell::Cell;
use std::time::Instant;

use super::{Outlook, Region, Sample};
use crate::abi::{self, Handle, Moment, Visit};
use crate::build::{self, Request};
use crate::observe::{Observer, Sightings};
use crate::plan::{Estimate, Plan};
use crate::version::{LONG_RUN, PRICE_OF_BATCHES, Version};
use crate::world::World;
use crate::{budget, cost};

/// With a threshold of 0, the plans after which a region is treated as any other.
const MOST_EAGER_PLANS: u32 = 40;
/// R's time in a region between two plans, as a multiple of the time that planning takes, when
/// nothing is known to have changed.
const PLANNING_INTERVAL: f64 = 30.0;
/// The nodes of syntax that any region may have built, however cold it is.
const FREE_NODES: usize = 400;
/// A plan that takes no longer than this need not wait for R's time to pay for it.
const NEGLIGIBLE_PLANNING: f64 = 100_000.0;
/// Of the calls of a body, this many have their arguments looked at, and then one in this many.
const SAMPLING_INTERVAL: u64 = 64;
/// How often the variables that a body leaves may be a reason for a new plan.
const MOST_LESSONS: u32 = 3;
/// Code with loops that also calls R is tried if R's time is this multiple of what the calls add.
const HOPEFUL_SHARE: f64 = 200.0;
/// A loop waits for the one around it for up to this multiple of its own price.
const LONGEST_WAIT: f64 = 4.0;

thread_local! {
    /// The nanoseconds that planning takes for each node that it builds.
    static NODE_TIME: Cell<f64> = const { Cell::new(4000.0) };
}

impl Region {
    /// Whether seeing the variables that the code leaves may make more of it native.
    fn wants_types(&self) -> bool {
        let most_lessons = if self.options.eager { 1 } else { MOST_LESSONS };
        let delegations = self.latest_plan().map_or(&[][..], |plan| &plan.delegations);
        let is_wanting = delegations.iter().any(|it| it.obstacle.for_want_of_types);
        self.lessons < most_lessons && is_wanting
    }

    /// Learns from a call of a body that has just ended.
    fn look_back(&mut self, world: &mut dyn World) {
        let gains_after_all = matches!(self.outlook, Outlook::Unprofitable)
            && self.plan.as_ref().is_some_and(|plan| self.would_gain(plan));
        if gains_after_all {
            (self.outlook, self.has_news) = (Outlook::Unplanned, true);
        }
        if self.wants_types() {
            self.lessons += 1;
            self.observe(world);
            (self.has_news, self.has_lesson) = (true, true);
        }
    }

    pub(super) fn is_due(
        &mut self,
        visit: &Visit,
        outer_price: Option<f64>,
        world: &mut dyn World,
    ) -> bool {
        let eager = self.options.eager && self.plans < MOST_EAGER_PLANS;
        if visit.moment == Moment::End && eager && self.wants_types() {
            self.lessons += 1;
            self.observe(world);
            self.versions.iter_mut().for_each(|version| version.is_live = false);
            (self.has_news, self.outlook) = (true, Outlook::Unplanned);
        } else if visit.moment == Moment::End && !self.is_loop {
            self.look_back(world);
        }
        // At a loop's start its variables have not settled; after a body they are not its entry's.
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
            if self.is_loop && (self.visits <= 1 || self.visits.is_multiple_of(SAMPLING_INTERVAL)) {
                self.observe(world);
            }
            return false;
        }
        let is_waiting = unplanned || self.price().is_some();
        if self.versions.is_empty() && (!is_waiting || self.visits < SAMPLING_INTERVAL) {
            self.has_news |= self.looks_new(world) && !is_waiting;
        }
        if self.allowance(visit) < self.least_allowance {
            return false;
        }
        let patience = 1.0 + f64::from(self.futile_plans.min(50));
        // A region that waits to be compiled gets a new plan then.
        let interval = match self.has_news && !is_waiting {
            true => patience.min(PLANNING_INTERVAL),
            false => PLANNING_INTERVAL,
        };
        let is_stale = self.since_plan.time > interval * patience * self.planning_time;
        let gains_after_all = self.is_loop
            && matches!(self.outlook, Outlook::Unprofitable)
            && self.plan.as_ref().is_some_and(|plan| self.hope.is_alive() && self.would_gain(plan));
        let is_cheap = self.versions.is_empty() && self.planning_time < NEGLIGIBLE_PLANNING;
        unplanned
            || is_stale
            || gains_after_all
            || self.has_news && is_cheap && self.futile_plans < MOST_EAGER_PLANS
            || self.can_pay(visit, outer_price)
    }

    fn observe(&mut self, world: &mut dyn World) -> u64 {
        self.source.as_ref().map_or(0, |source| build::observe(source, world, &mut self.feedback))
    }

    fn looks_new(&mut self, world: &mut dyn World) -> bool {
        let digest = self.observe(world);
        self.planned_for.len() < MOST_EAGER_PLANS as usize && self.planned_for.insert(digest)
    }

    /// R's time for the iterations that are known to come. The first few may be no guide to it.
    pub(super) fn foreseen(&self, visit: &Visit) -> f64 {
        let foreseen = self.own_in_r.pace().unwrap_or(0.0) * visit.remaining as f64;
        foreseen.min(100.0 * self.heat)
    }

    /// The time of an iteration, or a call, in the native code of the regions within.
    pub(super) fn nested_pace(&self) -> f64 {
        (self.in_r.pace().unwrap_or(0.0) - self.own_in_r.pace().unwrap_or(0.0)).max(0.0)
    }

    /// The time that batches are hoped to save, of which the regions within could save none.
    pub(super) fn hoped(&self, visit: &Visit) -> f64 {
        let applying = self.plan.as_ref().map_or(0.0, |plan| plan.estimate.applying);
        self.hope.saving(self.nested_pace() * visit.remaining as f64, applying)
    }

    /// The nodes that R's time, past and foreseen, would pay for building.
    fn allowance(&self, visit: &Visit) -> usize {
        if self.options.eager {
            return usize::MAX;
        }
        let has_gained = !self.versions.is_empty() || self.price().is_some();
        let own = if has_gained {
            f64::INFINITY
        } else {
            self.heat + (self.foreseen(visit) + self.hoped(visit)) / 10.0
        };
        let time = own.min(budget::credit()) / visit.threshold.min(1.0);
        // R evaluates the code of `replicate()` as it is written, so no offer can be made within.
        let replicates =
            self.source.as_ref().is_some_and(|it| it.tree.mentions(it.root, &["replicate"]));
        (FREE_NODES * if replicates { 10 } else { 1 })
            .saturating_add((time / NODE_TIME.get()) as usize)
    }

    pub(super) fn can_pay(&self, visit: &Visit, outer_price: Option<f64>) -> bool {
        let with_batches = |price: f64| price.max(PRICE_OF_BATCHES * self.least_price);
        self.pays_by_itself(visit, outer_price)
            || self.price().is_some_and(|it| self.hoped(visit) > visit.threshold * with_batches(it))
    }

    pub(super) fn pays_by_itself(&self, visit: &Visit, outer_price: Option<f64>) -> bool {
        let Some(price) = self.price() else { return false };
        // Code for the loop around this one would cover this one too.
        let wait = outer_price.map_or(0.0, |outer| (1.5 * outer).min(LONGEST_WAIT * price));
        let price = visit.threshold * price.max(wait);
        // To wait for the rest would take a second plan.
        let heat = self.heat + self.planning_time.min(2.0 * self.heat);
        let in_plan = self.plan.as_ref().map_or(0.0, |plan| plan.estimate.foreseen());
        self.options.eager || heat > price || self.foreseen(visit).max(in_plan) > 3.0 * price
    }

    pub(super) fn replan(&mut self, visit: &Visit, world: &mut dyn World) {
        let (start, allowed) = (Instant::now(), self.allowance(visit));
        self.feedback.sightings = Sightings::default();
        let sequence = (visit.sequence != Handle::default())
            .then(|| Observer::new(world, &mut self.feedback).type_of(visit.sequence, 0))
            .flatten();
        let Some(source) = self.source.as_mut() else { return };
        let (feedback, options, mut left) = (&mut self.feedback, &self.options, allowed);
        let sequence = sequence.map(|ty| feedback.observe_sequence(&ty));
        let request = Request { source, world, feedback, options, sequence, allowance: &mut left };
        let outcome = build::plan(request);
        self.planning_time = start.elapsed().as_nanos() as f64;
        if allowed - left >= FREE_NODES {
            let each = self.planning_time / (allowed - left) as f64;
            NODE_TIME.set(0.7 * NODE_TIME.get() + 0.3 * each.min(4.0 * NODE_TIME.get()));
        }
        if !self.options.eager {
            budget::spend(self.planning_time, left == 0);
        }
        if left == 0 {
            (self.outlook, self.least_allowance) = (Outlook::Unplanned, 3 * allowed);
            return;
        }
        // With less, the next plan would not get even this far.
        self.least_allowance = allowed - left + 1;
        let is_compiled = |plan: &Plan| {
            let is_same = |it: &Version| it.plan.gives_same_code(plan);
            self.versions.iter().any(|it| is_same(it) && (it.is_live || !self.options.eager))
        };
        (self.outlook, self.plan) = match outcome {
            Err(obstacle) => (Outlook::Obstructed(obstacle), None),
            Ok(plan) if is_compiled(&plan) => (Outlook::Compiled, None),
            Ok(plan) if !self.options.eager && !self.would_gain(&plan) => {
                (Outlook::Unprofitable, Some(plan))
            }
            Ok(plan) => (Outlook::Warming { price: cost::compiling_quickly(&plan) }, Some(plan)),
        };
        (self.plans, self.has_news, self.has_lesson) = (self.plans + 1, false, false);
        self.futile_plans = if self.price().is_some() { 0 } else { self.futile_plans + 1 };
        // What is kept of the sample gives the time of a run, and no longer counts as recent.
        let Sample { time, runs, optimised } = self.since_plan;
        let kept = (0.5 * self.planning_time / time.max(1.0)).min(1.0);
        self.since_plan =
            Sample { time: time * kept, runs: runs * kept, optimised: optimised * kept };
    }

    /// It may be hopeful, since code that turns out slower than R loses its race.
    fn would_gain(&self, plan: &Plan) -> bool {
        let Estimate { saved, calls, open_ended, has_traps, completes, applying, .. } =
            plan.estimate;
        let entry = cost::OFFER + cost::importing(&plan.lookups);
        let overhead = calls * cost::calling_r(&plan.lookups);
        let pace = self.own_in_r.pace().unwrap_or(0.0);
        let may_gain_much =
            open_ended && pace.max(plan.estimate.foreseen()) > HOPEFUL_SHARE * (entry + overhead);
        if !completes || !self.is_loop {
            let recurses = plan.program.functions.len() > 1;
            let is_slow_in_r = calls == 0.0 && pace > 4.0 * entry;
            let saves = saved > 1.5 * (entry + overhead) && (calls == 0.0 || saved > 0.1 * pace);
            let may_have_batches = open_ended && self.hope.is_alive() || applying > LONG_RUN;
            return completes
                && (recurses || is_slow_in_r || saves || may_gain_much || may_have_batches);
        }
        let Sample { time, runs, .. } = self.since_plan;
        let is_all_native = calls == 0.0 && (open_ended || !has_traps);
        let may_have_batches = is_all_native && self.hope.is_alive();
        may_have_batches
            || time > 2.0 * entry * runs
                && (is_all_native || may_gain_much || saved - overhead > 0.15 * pace)
    }
}
