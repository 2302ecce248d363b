//! The C++ exceptions that a package throws itself.

use super::Flow;
use crate::snapshot::{BlockId, Exit, FuncId, Op, Operand, Site};

/// A `throw` in the package's code, or its call of a library's function that only throws. What a
/// library throws of its own accord, such as `std::bad_alloc`, is left out.
pub fn is_own_throw(flow: &Flow, call: Site) -> bool {
    let package = flow.package;
    let Op::Call { callee: Operand::Function(callee), .. } = package.snapshot[call].op else {
        return false;
    };
    let throws = |id: FuncId| package.snapshot[id].api.is_some_and(|routine| routine.throws);
    let only_throws = || {
        package.calls.never_returns(callee)
            && !package.owns(package.snapshot[callee].location)
            && package.calls.callees(callee).iter().copied().any(throws)
    };
    package.owns(package.snapshot[call].location) && (throws(callee) || only_throws())
}

/// Whether an exception from a call reaches a handler of its function, of whatever type.
pub fn is_in_try(flow: &Flow, call: Site) -> bool {
    let function = &flow.package.snapshot[call.function];
    let block = function.block_of(call.inst).unwrap_or_default();
    let Exit::Invoke { unwind, .. } = function[block].exit else { return false };
    if function[block].insts.end != call.inst.0 + 1 {
        return false;
    }
    let catches = |block: BlockId| {
        function.insts_of(block).any(|(_, inst)| {
            matches!(inst.op, Op::Call { callee: Operand::Function(id), .. }
                if flow.package.snapshot[id].name == "__cxa_begin_catch")
        })
    };
    let mut seen = vec![false; function.blocks.len()];
    let mut pending = vec![unwind];
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut seen[block.index()], true) {
            if catches(block) {
                return true;
            }
            pending.extend(function[block].exit.successors());
        }
    }
    false
}
