//! The facts about one function that do not depend on an analysis's domain.

use super::call_graph::{CallGraph, block_stops};
use crate::api::Returns;
use crate::snapshot::{BlockId, Exit, FuncId, Function, InstId, Op, Operand, Snapshot};
use crate::solver::{FlowGraph, Liveness};

pub struct FunctionFacts {
    pub graph: FlowGraph,
    /// Of the originals: a use of a copy is a use of what it copies.
    pub liveness: Liveness,
    /// By instruction: the operand that its result is a copy of, as for `PROTECT`, or itself.
    originals: Vec<Operand>,
    /// By block.
    may_return: Vec<bool>,
}

impl FunctionFacts {
    pub(super) fn new(snapshot: &Snapshot, calls: &CallGraph, id: FuncId) -> Self {
        let function = &snapshot[id];
        let graph = FlowGraph::new(function);
        let originals = find_originals(snapshot, function, &graph);
        Self {
            liveness: Liveness::new(function, &graph, |operand| original(&originals, operand)),
            may_return: find_returning(function, calls, &graph),
            originals,
            graph,
        }
    }

    pub fn original(&self, operand: Operand) -> Operand {
        original(&self.originals, operand)
    }

    /// Whether a path leads from the start of `block` to a return, through a handler if need be.
    pub fn may_return(&self, block: BlockId) -> bool {
        self.may_return[block.index()]
    }
}

fn original(originals: &[Operand], operand: Operand) -> Operand {
    if let Operand::Inst(id) = operand { originals[id.index()] } else { operand }
}

fn find_originals(snapshot: &Snapshot, function: &Function, graph: &FlowGraph) -> Vec<Operand> {
    let mut originals: Vec<Operand> =
        (0..function.insts.len()).map(|index| Operand::Inst(InstId::new(index))).collect();
    for (id, inst) in graph.order().iter().flat_map(|&block| function.insts_of(block)) {
        if let Op::Call { callee, args } = &inst.op
            && let Some(Returns::Argument(index)) =
                snapshot.api(*callee).map(|routine| routine.returns)
            && let Some(&argument) = args.get(index)
        {
            originals[id.index()] = original(&originals, argument);
        }
    }
    originals
}

fn find_returning(function: &Function, calls: &CallGraph, graph: &FlowGraph) -> Vec<bool> {
    let stops = |block| block_stops(function, block, |callee| calls.never_returns(callee));
    let mut reaches = vec![false; function.blocks.len()];
    let mut pending: Vec<BlockId> = function
        .block_ids()
        .filter(|&block| matches!(function[block].exit, Exit::Return(_)) && !stops(block))
        .collect();
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut reaches[block.index()], true) {
            let leads_here = |&&from: &&BlockId| {
                !stops(from)
                    || matches!(function[from].exit, Exit::Invoke { unwind, .. } if unwind == block)
            };
            pending.extend(graph.predecessors(block).iter().filter(leads_here));
        }
    }
    reaches
}
