//! What a helper does for one caller, worked out once for each set of known arguments.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use super::Arguments;
use crate::limits::{HELPER_CONTEXTS, HELPER_DEPTH};
use crate::snapshot::FuncId;

/// `None` while it is being worked out.
type Summaries<State, Summary> = BTreeMap<(State, Arguments), Option<Rc<Summary>>>;

pub struct Contexts<State, Summary> {
    known: RefCell<BTreeMap<FuncId, Summaries<State, Summary>>>,
    depth: Cell<usize>,
}

impl<State: Ord + Clone, Summary> Contexts<State, Summary> {
    pub fn new() -> Self {
        Self { known: RefCell::default(), depth: Cell::new(0) }
    }

    /// `None` for a call that recurs, or lies too deep.
    pub fn summary(
        &self,
        helper: FuncId,
        state: State,
        arguments: Arguments,
        work_out: impl FnOnce(&Arguments) -> Option<Summary>,
    ) -> Option<Rc<Summary>> {
        let mut key = (state, arguments);
        {
            let mut known = self.known.borrow_mut();
            let summaries = known.entry(helper).or_default();
            if !summaries.contains_key(&key) && !HELPER_CONTEXTS.allows(summaries.len()) {
                key.1 = Arguments::default();
            }
            if let Some(summary) = summaries.get(&key) {
                return summary.clone();
            }
            if !HELPER_DEPTH.allows(self.depth.get()) {
                return None;
            }
            summaries.insert(key.clone(), None);
        }
        self.depth.set(self.depth.get() + 1);
        let summary = work_out(&key.1).map(Rc::new);
        self.depth.set(self.depth.get() - 1);
        self.known.borrow_mut().entry(helper).or_default().insert(key, summary.clone());
        summary
    }
}
