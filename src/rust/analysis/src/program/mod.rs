//! What inference and the checks both know of a module, worked out once.

mod call_graph;
mod function_facts;

use std::sync::{Arc, OnceLock};

pub use call_graph::CallGraph;
pub use function_facts::FunctionFacts;

use crate::snapshot::{FuncId, Op, Operand, Site, Snapshot};

pub struct Program {
    pub snapshot: Arc<Snapshot>,
    pub calls: CallGraph,
    facts: Vec<OnceLock<FunctionFacts>>,
}

impl Program {
    pub fn new(snapshot: Arc<Snapshot>) -> Self {
        Self {
            calls: CallGraph::new(&snapshot),
            facts: snapshot.function_ids().map(|_| OnceLock::new()).collect(),
            snapshot,
        }
    }

    /// `id` must be defined.
    pub fn facts(&self, id: FuncId) -> &FunctionFacts {
        self.facts[id.index()].get_or_init(|| FunctionFacts::new(&self.snapshot, &self.calls, id))
    }

    /// The functions that a call may run; `None` unless the module fixes them all.
    pub fn targets(&self, call: Site) -> Option<&[FuncId]> {
        match &self.snapshot[call].op {
            Op::Call { callee: Operand::Function(callee), .. } => {
                Some(std::slice::from_ref(callee))
            }
            _ => None,
        }
    }
}
