//! Which values may still be used.

use rustc_hash::FxHashMap;

use super::FlowGraph;
use crate::snapshot::{BlockId, Function, InstId, Op, Operand};

/// The instructions whose results are live in each block, once its phis are evaluated.
#[derive(Debug)]
pub struct Liveness {
    /// Sorted, by block.
    live: Vec<Vec<InstId>>,
}

impl Liveness {
    /// `resolve` gives the operand that another one is a copy of, or itself.
    pub fn new(
        function: &Function,
        graph: &FlowGraph,
        resolve: impl Fn(Operand) -> Operand,
    ) -> Self {
        let mut homes = vec![BlockId(0); function.insts.len()];
        let mut users: FxHashMap<InstId, Vec<BlockId>> = FxHashMap::default();
        let mut used = |operand, block| {
            if let Operand::Inst(id) = resolve(operand) {
                users.entry(id).or_default().push(block);
            }
        };
        for &block in graph.order() {
            for (id, inst) in function.insts_of(block) {
                homes[id.index()] = block;
                match &inst.op {
                    Op::Phi(incoming) => {
                        incoming.iter().for_each(|&(from, value)| used(value, from))
                    }
                    op => op.operands().into_iter().for_each(|operand| used(operand, block)),
                }
            }
            function[block].exit.operand().into_iter().for_each(|operand| used(operand, block));
        }
        let mut live = vec![Vec::new(); function.blocks.len()];
        for (id, home) in
            homes.into_iter().enumerate().map(|(index, home)| (InstId::new(index), home))
        {
            let is_phi = matches!(function[id].op, Op::Phi(_));
            let mut pending = users.remove(&id).unwrap_or_default();
            while let Some(block) = pending.pop() {
                let set: &mut Vec<InstId> = &mut live[block.index()];
                if (block != home || is_phi) && set.last() != Some(&id) {
                    set.push(id);
                    if block != home {
                        pending.extend(graph.predecessors(block));
                    }
                }
            }
        }
        Self { live }
    }

    pub fn is_live(&self, block: BlockId, value: InstId) -> bool {
        self.live[block.index()].binary_search(&value).is_ok()
    }
}
