//! Helpers that return something special on only some paths, and whether a caller can get it.

use rustc_hash::FxHashMap;

use super::{Contexts, Flow, Paths};
use crate::checks::paths::Facts;
use crate::snapshot::{BlockId, FuncId, InstId};

/// Where a function comes by what it returns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Source {
    pub block: BlockId,
    /// The call of another such helper, in that block.
    pub call: Option<InstId>,
}

/// `Result` describes the special thing.
pub struct Sources<Result> {
    by_helper: FxHashMap<FuncId, (Result, Vec<Source>)>,
    contexts: Contexts<(), ()>,
}

impl<Result: Copy> Sources<Result> {
    pub fn new() -> Self {
        Self { by_helper: FxHashMap::default(), contexts: Contexts::new() }
    }

    pub fn add(&mut self, helper: FuncId, result: Result, source: Source) {
        self.by_helper.entry(helper).or_insert((result, Vec::new())).1.push(source);
    }

    pub fn has(&self, helper: FuncId) -> bool {
        self.by_helper.contains_key(&helper)
    }

    /// What a call may return, on a path with these facts.
    pub fn result(
        &self,
        flow: &Flow,
        paths: &Paths,
        facts: &Facts,
        call: InstId,
    ) -> Option<Result> {
        let helper = flow.helper(paths.site(call))?;
        let (result, sources) = self.by_helper.get(&helper)?;
        let reached =
            self.contexts.summary(helper, (), paths.arguments(facts, call), |arguments| {
                let inner = flow.paths(helper);
                let known = inner.known_given(arguments);
                let is_reached = |source: &Source| {
                    known.get(&source.block).is_some_and(|facts| {
                        source
                            .call
                            .is_none_or(|call| self.result(flow, inner, facts, call).is_some())
                    })
                };
                sources.iter().any(is_reached).then_some(())
            });
        reached.map(|_| *result)
    }
}
