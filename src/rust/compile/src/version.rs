//! One compilation of a region, and how it has fared.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::time::Instant;

use llvmr_ir::Result;

use crate::abi::{self, Ending, Slot, Tally};
use crate::backend::{Lowered, Native, Tier};
use crate::batch::Batched;
use crate::feedback::{Assumption, Feedback, Trust};
use crate::ir::{Exit, Function, Op, Placement};
use crate::passes::pause;
use crate::plan::{Plan, Reason};
use crate::race::{Lap, Race, Turn};
use crate::types::Type;
use crate::{Options, cost};

/// Code is given up once it has lost this many more nanoseconds than it has saved.
const TOLERATED_LOSS: f64 = 2e6;

/// A guard that costs this share of what the code saves is better left out.
const SIGNIFICANT_SHARE: f64 = 0.1;
const LEAST_SIGNIFICANT_LOSS: f64 = 1e6;

/// R is taken to need at least this share of the time that the fuel stands for.
const LEAST_TIME_OF_FUEL: f64 = 0.2;

/// Quick code that the optimiser would speed up by this share is not given up before it has.
const LARGE_GAIN: f64 = 0.3;

/// Such code is also optimised once it has saved this multiple of the price. Code that has run that
/// long is likely to be run again, and R would have been slower even with the price paid.
const SAVING_THAT_PAYS: f64 = 4.0;

/// The fuel after which a loop first pauses to be timed: about a millisecond of R's time.
const LEAST_PATIENCE: i64 = 1 << 20;

/// A run that is shorter than this has no loop that would gain by batches.
pub const LONG_RUN: f64 = 2.0 * abi::LEAST_JOB as f64;
/// What batches are hoped to save of the time of long runs, and the price of code with them as a
/// multiple of that without.
pub const GAIN_OF_BATCHES: f64 = 0.5;
pub const PRICE_OF_BATCHES: f64 = 1.5;

thread_local! {
    /// LLVM's time on this machine, as a multiple of the estimate.
    static SLOWNESS: Cell<f64> = const { Cell::new(1.0) };
}

/// What optimising would cost and gain.
#[derive(Clone, Copy)]
pub struct Prospect {
    estimate: f64,
    /// The share of quick code's time that it saves.
    gain: f64,
}

impl Prospect {
    pub fn of(lowered: &Lowered) -> Option<Self> {
        Some(Self { estimate: lowered.price?, gain: cost::gain_of_optimising(&lowered.program) })
    }

    /// `None` if there is no counted loop, or the loops have been tried.
    fn of_batches(lowered: &Lowered) -> Option<Self> {
        let has_loops = lowered.program.count(|it| matches!(it.op, Op::For(_))) > 0;
        let estimate = PRICE_OF_BATCHES * lowered.price?;
        (has_loops && lowered.batches.is_none()).then_some(Self { estimate, gain: GAIN_OF_BATCHES })
    }

    pub fn price(self) -> f64 {
        self.estimate * SLOWNESS.get()
    }

    /// The time in quick code that pays for it.
    pub fn break_even(self) -> f64 {
        self.price() / self.gain
    }
}

/// What a run did, until its time is known.
#[derive(Clone, Copy)]
pub struct Work {
    /// Iterations or calls.
    pub count: f64,
    pub fuel: f64,
    pub has_paused: bool,
}

#[derive(Default)]
pub struct Failures {
    pub count: u64,
    /// R's time in taking over.
    pub lost: f64,
    /// Whether the guard had failed before, so that no more general code is left to try.
    was_doubted: bool,
}

pub struct Version {
    pub plan: Plan,
    /// It points into `plan` and `natives`, whose memory does not move with them.
    pub code: abi::Code,
    /// Quick code outlasts its successor's making, since a run of it may be under way.
    natives: Vec<Native>,
    pub tier: Tier,
    /// `None` once there is no better tier to go to.
    prospect: Option<Prospect>,
    /// The same, for code with batches.
    batch_prospect: Option<Prospect>,
    /// Its time in long runs.
    in_long_runs: f64,
    /// The loops that have batches, and their records, to which `code` points.
    batched: Vec<Batched>,
    batchings: Vec<Cell<abi::Batching>>,
    /// Its time in the present tier, and the iterations or calls made in that.
    spent: Lap,
    pub race: Race,
    pub is_live: bool,
    pub runs: u64,
    /// By the number of the guard's reason.
    pub failures: BTreeMap<u32, Failures>,
    saved: f64,
    overhead: f64,
    pub entry_cost: f64,
    call_cost: f64,
}

fn compile(lowered: &Lowered, tier: Tier, options: &Options) -> Result<Native> {
    let start = Instant::now();
    let native = lowered.compile(tier, options)?;
    // Linking waits for the first look-up.
    native.entry()?;
    if let Some(estimate) = lowered.price.filter(|_| tier == Tier::Optimised) {
        let slowness = start.elapsed().as_nanos() as f64 / estimate;
        SLOWNESS.set(0.8 * SLOWNESS.get() + 0.2 * slowness.clamp(0.25, 4.0));
    }
    Ok(native)
}

impl Version {
    pub fn new(
        id: usize,
        plan: Plan,
        lowered: Lowered,
        tier: Tier,
        r_pace: Option<f64>,
        options: &Options,
    ) -> Result<Self> {
        let native = compile(&lowered, tier, options)?;
        let functions = &lowered.program.functions;
        // No value takes more than a word or two of the stack.
        let stack = |function: &Function| {
            function.locals as usize * size_of::<Slot>() + 16 * function.value_count()
        };
        let pauses = !options.eager && plan.own_loop().is_some();
        let code = abi::Code {
            id: id as i64,
            entry: native.entry()?,
            lookups: plan.lookups.as_ptr(),
            lookup_count: plan.lookups.len() as i64,
            variable_count: plan.slot_count.into(),
            slot_count: (plan.slot_count + functions[0].locals).into(),
            frame_bytes: 256 + functions[1..].iter().map(stack).max().unwrap_or(0) as i64,
            recurses: (functions.len() > 1).into(),
            piece_count: plan.pieces.len() as i64,
            patience: if pauses { LEAST_PATIENCE } else { i64::MAX },
            batchings: std::ptr::null_mut(),
        };
        let mut version = Self {
            code,
            natives: vec![native],
            tier,
            prospect: Prospect::of(&lowered).filter(|_| tier == Tier::Quick),
            batch_prospect: Prospect::of_batches(&lowered),
            in_long_runs: 0.0,
            batched: Vec::new(),
            batchings: Vec::new(),
            spent: Lap::default(),
            race: Race::new(r_pace, plan.own_loop().is_some()),
            is_live: true,
            runs: 0,
            failures: BTreeMap::new(),
            saved: 0.0,
            overhead: 0.0,
            entry_cost: cost::OFFER + cost::importing(&plan.lookups),
            call_cost: cost::calling_r(&plan.lookups),
            plan,
        };
        version.keep_batches(lowered);
        Ok(version)
    }

    /// Only one native code of a version has batches, so the records never move while it runs.
    fn keep_batches(&mut self, lowered: Lowered) {
        let Some(outcome) = lowered.batches else { return };
        self.batched = outcome.batched;
        let record =
            |it: &Batched| Cell::new(abi::Batching { uses: it.uses.as_ptr(), ..it.record });
        self.batchings = self.batched.iter().map(record).collect();
        self.code.batchings = self.batchings.as_ptr().cast::<abi::Batching>().cast_mut();
    }

    /// The site of each loop that has batches, and what the runtime has done with it.
    pub fn batchings(&self) -> impl Iterator<Item = (u32, abi::Batching)> {
        self.batched
            .iter()
            .zip(&self.batchings)
            .map(|(batched, record)| (batched.site, record.get()))
    }

    /// Why the run ended; `None` if it could not even start.
    pub fn reason(&self, tally: &Tally) -> Option<Reason> {
        self.plan
            .reasons
            .get(Exit::decode(tally.cause).reason.0 as usize)
            .copied()
            .filter(|_| tally.exit != 0)
    }

    /// Takes stock of a run, and learns from the guard that ended it. `met` is its variable's type.
    pub fn ran(
        &mut self,
        tally: &Tally,
        met: Option<Type>,
        feedback: &mut Feedback,
        eager: bool,
    ) -> Ending {
        self.overhead +=
            self.entry_cost + tally.overhead as f64 + tally.calls as f64 * self.call_cost;
        let checkpoint = self.plan.checkpoints.get(Exit::decode(tally.exit).checkpoint.0 as usize);
        let ending = match (self.reason(tally), checkpoint.map(|it| it.ending)) {
            _ if Exit::decode(tally.exit).reason == pause::REASON => Ending::Paused,
            (None | Some(Reason { assumption: Assumption::EntryType, .. }), _) | (_, None) => {
                Ending::Unsuitable
            }
            (Some(Reason { assumption: Assumption::Finishes, .. }), Some(ending)) => ending,
            (Some(reason), Some(ending)) => {
                // A run that could pin no more tells nothing of the guard that it failed.
                if tally.is_full == 0 {
                    self.learn(Exit::decode(tally.cause), reason, met, feedback, eager);
                }
                if ending == Ending::Unsuitable { Ending::BetweenIterations } else { ending }
            }
        };
        // A run that leaves has not paid for all its iterations yet, and R repeats one that failed at once.
        let was_in_vain = tally.iterations == 0
            && matches!(ending, Ending::Unsuitable | Ending::BetweenIterations);
        if !was_in_vain {
            self.saved +=
                (tally.saved as f64).max(tally.iterations as f64 * self.plan.estimate.saved);
        }
        self.runs += u64::from(!matches!(ending, Ending::Unsuitable | Ending::Paused));
        self.overhead += if ending == Ending::Deoptimised { cost::DEOPTIMISATION } else { 0.0 };
        self.is_live &= eager || self.overhead < self.saved + TOLERATED_LOSS;
        ending
    }

    /// Adds to what it has lost.
    pub fn charge(&mut self, time: f64) {
        self.overhead += time;
    }

    /// Takes stock of a run's time.
    pub fn timed(&mut self, work: Work, time: f64) {
        self.spent.add(Lap { time, count: work.count });
        if time > LONG_RUN || work.has_paused {
            self.in_long_runs += time;
        }
        let will_improve = self.prospect.is_some_and(|it| it.gain > LARGE_GAIN);
        // R's time for one of the calls in a recursion says nothing of that for all.
        if !will_improve && self.code.recurses == 0 {
            let entering =
                if self.plan.own_loop().is_some() { cost::OFFER } else { cost::WATCHING };
            let run = Lap { time: time + entering, count: work.count };
            self.race.ran_natively(run, LEAST_TIME_OF_FUEL * work.fuel);
        }
        // An entry may have to copy vectors, so pauses come ever more seldom.
        if work.has_paused && self.race.turn == Turn::Native && !self.race.is_open() {
            self.code.patience = (2.0 * work.fuel) as i64;
        }
    }

    /// Whether the time in the present code has paid for better code, or that of the `remaining`
    /// iterations will.
    pub fn has_earned_optimising(&self, remaining: f64, threshold: f64) -> bool {
        let foreseen = self.spent.pace().unwrap_or(0.0) * remaining;
        let pays = |prospect: Prospect, time: f64| {
            let break_even = threshold * prospect.break_even();
            let is_foreseen = time > break_even / 50.0 && foreseen > 1.5 * break_even;
            let has_saved_enough = prospect.gain > LARGE_GAIN
                && self.tier == Tier::Quick
                && self.saved * time / self.spent.time
                    > threshold * SAVING_THAT_PAYS * prospect.price();
            is_foreseen || has_saved_enough || time > break_even
        };
        self.prospect.is_some_and(|it| pays(it, self.spent.time))
            || self.batch_prospect.is_some_and(|it| pays(it, self.in_long_runs))
    }

    /// The plan stays, and so do the exits. If LLVM fails, the code that there is goes on serving.
    pub fn optimise(&mut self, options: &Options) -> Result<()> {
        self.prospect = None;
        let is_mostly_long =
            self.in_long_runs > 0.5 * self.spent.time || self.tier == Tier::Optimised;
        let lowered = match self.batch_prospect.take_if(|_| is_mostly_long) {
            Some(_) => Lowered::with_batches(&self.plan, options)?,
            None => Lowered::new(&self.plan, options)?,
        };
        if self.tier == Tier::Optimised && lowered.program.stages.is_empty() {
            return Ok(());
        }
        let native = compile(&lowered, Tier::Optimised, options)?;
        (self.code.entry, self.tier) = (native.entry()?, Tier::Optimised);
        self.natives.push(native);
        self.keep_batches(lowered);
        Ok(())
    }

    fn learn(
        &mut self,
        exit: Exit,
        reason: Reason,
        met: Option<Type>,
        feedback: &mut Feedback,
        eager: bool,
    ) {
        let was_doubted = feedback.trust(reason.node, reason.assumption) != Trust::Holds;
        let first = Failures { was_doubted, ..Failures::default() };
        let failures = self.failures.entry(exit.reason.0).or_insert(first);
        failures.count += 1;
        let is_costly =
            failures.lost > (SIGNIFICANT_SHARE * self.saved).max(LEAST_SIGNIFICANT_LOSS);
        // Quick code is cheap enough to be tried once more first.
        let is_final = failures.was_doubted || self.tier == Tier::Optimised;
        let significant = failures.count > 1 && (eager || is_costly && is_final);
        match reason.assumption {
            Assumption::NoError => {}
            Assumption::Type | Assumption::OperandType if failures.count <= 2 => {
                feedback.surprise(reason.node, reason.assumption, met);
            }
            Assumption::Type | Assumption::OperandType => {}
            // Before its loop it stood for all iterations, of which only one may fail.
            assumption if significant && exit.placement != Placement::Hoisted => {
                feedback.distrust(reason.node, assumption, Trust::Fails);
            }
            assumption => feedback.distrust(reason.node, assumption, Trust::Doubtful),
        }
    }
}
