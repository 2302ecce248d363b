//! What `summary()` and `getModule()` tell of a region.

use std::collections::{BTreeMap, BTreeSet};

use llvmr_ir::Result;
use llvmr_ir::guard::{Remark, RemarkKind};
use llvmr_ir::inkwell::module::Module;

use crate::abi::History;
use crate::backend::{Lowered, Tier};
use crate::ir::{Function, LoopKind, Looping, Op};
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
    /// Whether it has run on several threads, and in another order.
    pub parallel: bool,
    pub reordered: bool,
    /// Why it has not run on several threads, or else nothing.
    pub reason: String,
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

    /// Each loop of the source, each of an apply call, and each vector operation whose loop is
    /// vectorised or has batches.
    pub fn loops(&self, plan: &Plan) -> Result<Vec<LoopReport>> {
        let lowered = Lowered::with_batches(plan, &self.options)?;
        let (code, ()) = lowered.through_llvm(lowered.best_tier(), &self.options, true, |_| ())?;
        let is_vectorised = |it: &&Remark| {
            matches!(it.kind, RemarkKind::Passed) && it.message.starts_with("vectorized loop")
        };
        let remarks = code.remarks();
        let vectorised: BTreeSet<_> =
            remarks.iter().filter(is_vectorised).filter_map(|it| it.line.checked_sub(1)).collect();
        let batched = lowered.batches.iter().flat_map(|it| &it.batched).map(|it| it.site);
        let mut sites: BTreeSet<_> = plan.loops.iter().map(|node| node.0).chain(batched).collect();
        lowered.program.functions[0].visit(Function::ENTRY, &mut |instruction| {
            if let Op::For(Looping { kind: LoopKind::Source, site, .. }) = instruction.op {
                sites.insert(site);
            }
        });
        let report = |&site: &u32| {
            let records =
                || self.versions.iter().flat_map(|it| it.batchings()).filter(|it| it.0 == site);
            let parallel = records().any(|(_, it)| it.history.shared_jobs > 0);
            let only_fails = |it: &History| it.jobs > 0 && it.failed_jobs == it.jobs;
            let has_failed = records().any(|(_, it)| only_fails(&it.history));
            LoopReport {
                node: NodeId(site),
                vectorised: vectorised.contains(&site),
                parallel,
                reordered: records().any(|(_, it)| it.is_reordered != 0 && it.history.jobs > 0),
                reason: if parallel {
                    String::new()
                } else {
                    why_not_parallel(&lowered, plan, site, has_failed)
                },
            }
        };
        Ok(sites.union(&vectorised).map(report).collect())
    }

    /// It has batches if the code that runs does.
    fn shown_code(&self, plan: &Plan) -> Result<Lowered> {
        match self.live_versions().next().is_some_and(|it| it.batchings().next().is_some()) {
            true => Lowered::with_batches(plan, &self.options),
            false => Lowered::new(plan, &self.options),
        }
    }

    pub fn bitcode(&self, plan: &Plan) -> Result<Vec<u8>> {
        let write = |module: &Module<'_>| module.write_bitcode_to_memory().as_slice().to_vec();
        let lowered = self.shown_code(plan)?;
        Ok(lowered.through_llvm(lowered.best_tier(), &self.options, false, write)?.1)
    }

    /// The mid-level IR as it was built, or else as LLVM gets it.
    pub fn mid_level_ir(&self, plan: &Plan, optimised: bool) -> Result<String> {
        Ok(if optimised {
            let lowered = self.shown_code(plan)?;
            lowered.program_for(lowered.best_tier(), &self.options)?.to_string()
        } else {
            plan.program.to_string()
        })
    }
}

fn why_not_parallel(lowered: &Lowered, plan: &Plan, site: u32, has_failed: bool) -> String {
    let Some(outcome) =
        lowered.batches.as_ref().filter(|it| !it.batched.is_empty() || !it.obstacles.is_empty())
    else {
        let is_in_helper = lowered.price.is_some() && lowered.program.functions.len() > 1;
        return if is_in_helper { "it is in a recursion" } else { "the region is too large" }
            .to_owned();
    };
    let may_be_shared =
        outcome.batched.iter().any(|it| it.site == site && it.record.is_parallel != 0);
    match outcome.obstacles.get(&site) {
        _ if may_be_shared && has_failed => {
            "when it ran, iterations overlapped, or met values that only R's thread can handle"
                .to_owned()
        }
        _ if may_be_shared => {
            "its iterations are independent, but it has been too brief or had only one thread"
                .to_owned()
        }
        Some(obstacle) => obstacle.describe(&plan.holders),
        None => "it is part of a loop that is shared out, or of a recursion".to_owned(),
    }
}
