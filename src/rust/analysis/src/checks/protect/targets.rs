//! The summary of a call through a pointer.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::effects::Effects;
use super::summary::{Outcome, Risk, Summary, Throws};
use crate::api::Protection;
use crate::snapshot::{FuncId, Op, Operand};

impl Effects<'_> {
    /// Whether the function itself picks the target, by a condition or from a table. A pointer from
    /// elsewhere may have fewer targets at this call than in the module as a whole.
    pub fn is_chosen_here(&self, callee: Operand) -> bool {
        match self.function.definition(self.original(callee)) {
            Some(Op::Phi(_) | Op::Select { .. }) => true,
            Some(&Op::Load { mut address, .. }) => {
                let mut is_indexed = false;
                for _ in 0..self.function.insts.len() {
                    let Some(Op::Offset { base, scaled, .. }) = self.function.definition(address)
                    else {
                        break;
                    };
                    (address, is_indexed) = (*base, is_indexed || !scaled.is_empty());
                }
                is_indexed && matches!(address, Operand::Global(..))
            }
            _ => false,
        }
    }

    /// The values that the function returns as a `SEXP`, or protects.
    pub fn evident_objects(&self) -> FxHashSet<Operand> {
        let snapshot = self.context.package.snapshot;
        let protected = self.function.insts.iter().filter_map(|inst| match inst.op {
            Op::Call { callee, ref args } => {
                let protects = snapshot.api(callee)?.protection == Some(Protection::Protect);
                args.first().copied().filter(|_| protects)
            }
            _ => None,
        });
        protected.chain(self.results().filter(|_| self.function.result.may_be_sexp())).collect()
    }
}

/// A function pointer that gives an R object nearly always makes it.
pub fn unresolved(arity: usize, gives_object: bool) -> Summary {
    let (collects, fresh) =
        if gives_object { (Risk::Usual, Risk::Rare) } else { Default::default() };
    Summary { collects, fresh, throws: Throws::balanced(false), ..Summary::unknown(arity) }
}

/// The summary of a call that runs one of several functions.
pub fn any_of(targets: &[(FuncId, Arc<Summary>)], is_each_possible: bool) -> Summary {
    let mut merged = Summary::default();
    for (_, summary) in targets {
        merged.absorb(Summary::clone(summary));
    }
    // Where the targets differ, the finding depends on which of them runs.
    let hedged = |risk: Risk, of: &dyn Fn(&Summary) -> Risk| {
        let is_sure = is_each_possible || targets.iter().all(|(_, summary)| of(summary) == risk);
        if is_sure { risk } else { risk.min(Risk::Unsure) }
    };
    merged.collects = hedged(merged.collects, &|summary| summary.collects);
    merged.fresh = hedged(merged.fresh, &|summary| summary.fresh);
    for (index, fate) in merged.params.iter_mut().enumerate() {
        let theirs =
            |summary: &Summary| summary.arguments().get(index).cloned().unwrap_or_default();
        fate.collected = hedged(fate.collected, &|summary| theirs(summary).collected);
        fate.misused = hedged(fate.misused, &|summary| theirs(summary).misused);
    }
    let outcomes = targets.iter().flat_map(|(id, summary)| match &summary.outcomes[..] {
        [] => vec![Outcome::balanced(*id)],
        outcomes => outcomes.to_vec(),
    });
    let changes_depth = targets.iter().any(|(_, summary)| !summary.outcomes.is_empty());
    let outcomes = if changes_depth { outcomes.collect() } else { Vec::new() };
    Summary { outcomes, modes: Vec::new(), ..merged }
}
