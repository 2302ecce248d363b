//! What `summary()` and `getModule()` tell of a region.

use std::collections::BTreeMap;

use llvmr_ir::Result;
use llvmr_ir::guard::RemarkKind;
use llvmr_ir::inkwell::module::Module;

use crate::backend::{Lowered, Tier};
use crate::plan::Plan;
use crate::region::{Outlook, Region};
use crate::syntax::NodeId;

pub struct Status {
    /// How often native code has run.
    pub runs: u64,
    /// Whether the newest live code has been through LLVM's optimiser.
    pub is_optimised: bool,
    /// Why there is none to run, or else nothing.
    pub reason: String,
}

pub struct FailedGuard {
    pub node: NodeId,
    pub what: &'static str,
    pub count: u64,
}

pub struct LoopReport {
    pub node: NodeId,
    pub vectorised: bool,
}

impl Region {
    /// The plan of the newest live code, or else the one that would be compiled.
    pub fn shown_plan(&self) -> Option<&Plan> {
        self.live_versions().next().map(|version| &version.plan).or(self.latest_plan())
    }

    pub fn status(&self) -> Status {
        let reason = match &self.outlook {
            Outlook::Failed(message) => message,
            _ if self.live_versions().next().is_some() => "",
            Outlook::Unplanned | Outlook::Warming { .. } => "it has not run for long enough",
            Outlook::Compiled => "native code lost more time than it saved",
            Outlook::Unprofitable => "native code would gain too little",
            Outlook::Obstructed(obstacle) => &obstacle.why,
        };
        Status {
            runs: self.versions.iter().map(|version| version.runs).sum(),
            is_optimised: self.live_versions().next().is_some_and(|it| it.tier == Tier::Optimised),
            reason: reason.to_owned(),
        }
    }

    pub fn failed_guards(&self) -> Vec<FailedGuard> {
        let mut counts = BTreeMap::<_, u64>::new();
        for version in &self.versions {
            for (&reason, failures) in &version.failures {
                let reason = version.plan.reasons[reason as usize];
                *counts.entry((reason.node, reason.assumption.failure())).or_default() +=
                    failures.count;
            }
        }
        counts.into_iter().map(|((node, what), count)| FailedGuard { node, what, count }).collect()
    }

    /// Each loop of the source, and each vector operation whose loop is vectorised.
    pub fn loops(&self, plan: &Plan) -> Result<Vec<LoopReport>> {
        let lowered = Lowered::new(plan, &self.options)?;
        let (code, ()) = lowered.through_llvm(lowered.best_tier(), &self.options, true, |_| ())?;
        let mut loops: BTreeMap<_, _> = plan.loops.iter().map(|&node| (node, false)).collect();
        for remark in code.remarks() {
            if matches!(remark.kind, RemarkKind::Passed)
                && remark.message.starts_with("vectorized loop")
            {
                loops.extend(remark.line.checked_sub(1).map(|site| (NodeId(site), true)));
            }
        }
        Ok(loops.into_iter().map(|(node, vectorised)| LoopReport { node, vectorised }).collect())
    }

    pub fn bitcode(&self, plan: &Plan) -> Result<Vec<u8>> {
        let write = |module: &Module<'_>| module.write_bitcode_to_memory().as_slice().to_vec();
        let lowered = Lowered::new(plan, &self.options)?;
        Ok(lowered.through_llvm(lowered.best_tier(), &self.options, false, write)?.1)
    }

    /// The mid-level IR as it was built, or else as LLVM gets it.
    pub fn mid_level_ir(&self, plan: &Plan, optimised: bool) -> Result<String> {
        Ok(if optimised {
            let lowered = Lowered::new(plan, &self.options)?;
            lowered.program_for(lowered.best_tier(), &self.options)?.to_string()
        } else {
            plan.program.to_string()
        })
    }
}
