//! One compilation of a region, and how it has fared.

use std::collections::BTreeMap;

use llvmr_ir::Result;

use crate::abi::{self, Ending, Slot, Tally};
use crate::backend::Optimised;
use crate::feedback::{Assumption, Feedback, Trust};
use crate::ir::{Exit, Function, Placement};
use crate::plan::{Plan, Reason};
use crate::types::Type;
use crate::{Options, cost, emit};

/// Code is given up once it has lost this many more nanoseconds than it has saved.
const TOLERATED_LOSS: f64 = 2e6;

/// A guard that costs this share of what the code saves is better left out.
const SIGNIFICANT_SHARE: f64 = 0.1;

#[derive(Default)]
pub struct Failures {
    pub count: u64,
    /// R's time in taking over.
    pub lost: f64,
}

pub struct Version {
    pub plan: Plan,
    /// It points into `plan` and `_native`, whose memory does not move with them.
    pub code: abi::Code,
    _native: llvmr_jit::Code,
    pub is_live: bool,
    pub runs: u64,
    /// By the number of the guard's reason.
    pub failures: BTreeMap<u32, Failures>,
    saved: f64,
    overhead: f64,
    entry_cost: f64,
    call_cost: f64,
}

impl Version {
    pub fn new(id: usize, plan: Plan, optimised: &Optimised, options: &Options) -> Result<Self> {
        let (native, ()) = optimised.compile(options, false, |_| ())?;
        let functions = &optimised.program.functions;
        // No value takes more than a word or two of the stack.
        let stack = |function: &Function| {
            function.locals as usize * size_of::<Slot>() + 16 * function.value_count()
        };
        let code = abi::Code {
            id: id as i64,
            entry: native.address(emit::ENTRY)?,
            lookups: plan.lookups.as_ptr(),
            lookup_count: plan.lookups.len() as i64,
            variable_count: plan.slot_count.into(),
            slot_count: (plan.slot_count + functions[0].locals).into(),
            frame_bytes: 256 + functions[1..].iter().map(stack).max().unwrap_or(0) as i64,
            recurses: (functions.len() > 1).into(),
            piece_count: plan.pieces.len() as i64,
        };
        Ok(Self {
            code,
            _native: native,
            is_live: true,
            runs: 0,
            failures: BTreeMap::new(),
            saved: 0.0,
            overhead: 0.0,
            entry_cost: cost::OFFER + cost::importing(&plan.lookups),
            call_cost: cost::calling_r(&plan.lookups),
            plan,
        })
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
        // A run that leaves has not paid for all its iterations yet.
        self.saved += (tally.saved as f64).max(tally.iterations as f64 * self.plan.estimate.saved);
        self.overhead +=
            self.entry_cost + tally.overhead as f64 + tally.calls as f64 * self.call_cost;
        let checkpoint = self.plan.checkpoints.get(Exit::decode(tally.exit).checkpoint.0 as usize);
        let ending = match (self.reason(tally), checkpoint.map(|it| it.ending)) {
            (None | Some(Reason { assumption: Assumption::EntryType, .. }), _) | (_, None) => {
                Ending::Unsuitable
            }
            (Some(Reason { assumption: Assumption::Finishes, .. }), Some(ending)) => ending,
            (Some(reason), Some(ending)) => {
                self.learn(Exit::decode(tally.cause), reason, met, feedback, eager);
                if ending == Ending::Unsuitable { Ending::BetweenIterations } else { ending }
            }
        };
        self.runs += u64::from(ending != Ending::Unsuitable);
        self.overhead += if ending == Ending::Deoptimised { cost::DEOPTIMISATION } else { 0.0 };
        self.is_live &= eager || self.overhead < self.saved + TOLERATED_LOSS;
        ending
    }

    fn learn(
        &mut self,
        exit: Exit,
        reason: Reason,
        met: Option<Type>,
        feedback: &mut Feedback,
        eager: bool,
    ) {
        let failures = self.failures.entry(exit.reason.0).or_default();
        failures.count += 1;
        let lost = failures.lost + failures.count as f64 * cost::DEOPTIMISATION;
        let significant = failures.count > 1 && (eager || lost > SIGNIFICANT_SHARE * self.saved);
        match reason.assumption {
            Assumption::NoError => {}
            Assumption::Type if failures.count <= 2 => feedback.surprise(reason.node, met),
            Assumption::Type => {}
            // Before its loop it stood for all iterations, of which only one may fail.
            assumption if significant && exit.placement != Placement::Hoisted => {
                feedback.distrust(reason.node, assumption, Trust::Fails);
            }
            assumption => feedback.distrust(reason.node, assumption, Trust::Doubtful),
        }
    }
}
