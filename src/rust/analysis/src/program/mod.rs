//! What inference and the checks both know of a module, worked out once.

mod call_graph;
mod function_facts;
pub mod pointers;

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

pub use call_graph::CallGraph;
pub use function_facts::FunctionFacts;

use crate::snapshot::{Exit, FuncId, InstId, Op, Operand, Site, Snapshot};
use pointers::{Pointers, Target};

pub struct Program {
    pub snapshot: Arc<Snapshot>,
    pub calls: CallGraph,
    pub pointers: Pointers,
    /// Whether anything runs when a C++ exception is thrown.
    pub has_handlers: bool,
    /// Of the calls through pointers whose targets the module fixes.
    targets: FxHashMap<Site, Vec<FuncId>>,
    facts: Vec<OnceLock<FunctionFacts>>,
}

impl Program {
    pub fn new(snapshot: Arc<Snapshot>) -> Self {
        let pointers = Pointers::new(&snapshot);
        let targets = fixed_targets(&snapshot, &pointers);
        let mut blocks = snapshot.functions.iter().flat_map(|function| &function.blocks);
        Self {
            calls: CallGraph::new(&snapshot, &targets),
            has_handlers: blocks.any(|block| matches!(block.exit, Exit::Invoke { .. })),
            pointers,
            targets,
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
            _ => self.targets.get(&call).map(Vec::as_slice),
        }
    }
}

fn fixed_targets(snapshot: &Snapshot, pointers: &Pointers) -> FxHashMap<Site, Vec<FuncId>> {
    let sites = snapshot.function_ids().flat_map(|function| {
        (0..snapshot[function].insts.len()).map(move |at| Site { function, inst: InstId::new(at) })
    });
    let is_indirect = |&site: &Site| {
        matches!(snapshot[site].op, Op::Call { callee: Operand::Param(_) | Operand::Inst(_), .. })
    };
    let resolve = |site| {
        let function = |target| if let Target::Function(id) = target { Some(id) } else { None };
        let targets: Vec<FuncId> =
            pointers.callees(snapshot, site).into_iter().map(function).collect::<Option<_>>()?;
        (!targets.is_empty()).then_some((site, targets))
    };
    sites.filter(is_indirect).filter_map(resolve).collect()
}
