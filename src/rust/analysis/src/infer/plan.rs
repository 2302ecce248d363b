//! What is worked out once for each function, however often it is analysed.

use crate::api::{Change, Returns};
use crate::snapshot::{BlockId, Exit, Function, InstId, Op, Operand, Snapshot};
use crate::solver::{FlowGraph, Liveness};

/// Larger loops are not followed pass by pass.
const MAX_UNROLLED_BLOCKS: usize = 48;

pub struct Plan {
    pub graph: FlowGraph,
    pub liveness: Liveness,
    /// By instruction: the operand that its result is a copy of, as for `PROTECT`, or itself.
    originals: Vec<Operand>,
    /// By block: whether a path leads from it to a return.
    may_return: Vec<bool>,
    /// By block: whether it heads a loop that fills lists, whose passes are worth keeping apart.
    fills: Vec<bool>,
}

impl Plan {
    pub fn new(snapshot: &Snapshot, function: &Function) -> Self {
        let graph = FlowGraph::new(function);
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
        let sets_elements: Vec<bool> = function
            .block_ids()
            .map(|block| function.insts_of(block).any(|(_, inst)| fills(snapshot, &inst.op, true)))
            .collect();
        let fills = function.block_ids().map(|header| {
            let blocks = graph.loop_blocks(header);
            blocks.len() <= MAX_UNROLLED_BLOCKS
                && blocks.iter().any(|block| sets_elements[block.index()])
        });
        Self {
            liveness: Liveness::new(function, &graph, |operand| original(&originals, operand)),
            may_return: may_return(function, &graph),
            fills: fills.collect(),
            originals,
            graph,
        }
    }

    pub fn original(&self, operand: Operand) -> Operand {
        original(&self.originals, operand)
    }

    pub fn may_return(&self, block: BlockId) -> bool {
        self.may_return[block.index()]
    }

    pub fn fills(&self, header: BlockId) -> bool {
        self.fills[header.index()]
    }
}

fn original(originals: &[Operand], operand: Operand) -> Operand {
    if let Operand::Inst(id) = operand { originals[id.index()] } else { operand }
}

fn fills(snapshot: &Snapshot, op: &Op, through_helper: bool) -> bool {
    const SMALL_HELPER: usize = 64;
    let Op::Call { callee: Operand::Function(callee), .. } = op else { return false };
    let callee = &snapshot[*callee];
    match callee.api {
        Some(routine) => matches!(routine.change, Some(Change::Element | Change::Attribute)),
        None => {
            through_helper
                && callee.insts.len() <= SMALL_HELPER
                && callee.insts.iter().any(|inst| fills(snapshot, &inst.op, false))
        }
    }
}

fn may_return(function: &Function, graph: &FlowGraph) -> Vec<bool> {
    let mut reaches = vec![false; function.blocks.len()];
    let mut pending: Vec<BlockId> = function
        .block_ids()
        .filter(|&block| matches!(function[block].exit, Exit::Return(_)))
        .collect();
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut reaches[block.index()], true) {
            pending.extend(graph.predecessors(block));
        }
    }
    reaches
}
