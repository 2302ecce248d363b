//! Which loops inference follows pass by pass.

use crate::api::Change;
use crate::limits;
use crate::snapshot::{BlockId, Function, Op, Operand, Snapshot};
use crate::solver::FlowGraph;

/// The headers of the loops that fill lists, whose passes are worth keeping apart. Sorted.
pub fn filling_loops(snapshot: &Snapshot, function: &Function, graph: &FlowGraph) -> Vec<BlockId> {
    let sets_elements = |&block: &BlockId| {
        function.insts_of(block).any(|(_, inst)| fills(snapshot, &inst.op, true))
    };
    let is_filling = |&header: &BlockId| {
        let blocks = graph.loop_blocks(header);
        limits::UNROLLED_BLOCKS.allows(blocks.len()) && blocks.iter().any(sets_elements)
    };
    function.block_ids().filter(is_filling).collect()
}

fn fills(snapshot: &Snapshot, op: &Op, through_helper: bool) -> bool {
    let Op::Call { callee: Operand::Function(callee), .. } = op else { return false };
    let callee = &snapshot[*callee];
    match callee.api {
        Some(routine) => matches!(routine.change, Some(Change::Element | Change::Attribute)),
        None => {
            through_helper
                && callee.insts.len() <= limits::SHORT_HELPER.value
                && callee.insts.iter().any(|inst| fills(snapshot, &inst.op, false))
        }
    }
}
