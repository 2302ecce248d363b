//! Metadata that tells LLVM that arrays do not overlap, and which loops carry no dependence.

use std::collections::HashSet;
use std::ptr::null_mut;

use llvmr_ir::llvm_sys::{LLVMOpcode::*, core::*, prelude::*};
use llvmr_ir::{Block, Context, Cursor, Result, Value};

use super::emitter::call_intrinsic;

/// Bounds the walk to an array's start: a chain of addresses in unverified code can be a cycle.
const MAX_ADDRESS_STEPS: usize = 100;

unsafe extern "C" {
    /// A null operand stands for the node itself.
    fn llvmr_distinct_node(
        context: LLVMContextRef,
        operands: *const LLVMMetadataRef,
        count: u32,
    ) -> LLVMMetadataRef;
}

/// Makes and attaches the metadata of one context; every node that it is given is one of its own.
struct Nodes(Context);

impl Nodes {
    fn distinct(&self, operands: &[LLVMMetadataRef]) -> LLVMMetadataRef {
        unsafe { llvmr_distinct_node(self.0.raw(), operands.as_ptr(), operands.len() as u32) }
    }

    fn list(&self, operands: &[LLVMMetadataRef]) -> LLVMMetadataRef {
        unsafe { LLVMMDNodeInContext2(self.0.raw(), operands.as_ptr().cast_mut(), operands.len()) }
    }

    fn text(&self, text: &str) -> LLVMMetadataRef {
        unsafe { LLVMMDStringInContext2(self.0.raw(), text.as_ptr().cast(), text.len()) }
    }

    fn as_value(&self, node: LLVMMetadataRef) -> Value {
        unsafe { Value::from_raw(LLVMMetadataAsValue(self.0.raw(), node)) }
    }

    /// What an inner nest has attached already is kept.
    fn attach(&self, instruction: Value, kind: &str, node: LLVMMetadataRef) {
        unsafe {
            let kind =
                LLVMGetMDKindIDInContext(self.0.raw(), kind.as_ptr().cast(), kind.len() as u32);
            if LLVMGetMetadata(instruction.raw(), kind).is_null() {
                LLVMSetMetadata(instruction.edit(), kind, self.as_value(node).raw());
            }
        }
    }
}

/// The pointer from which a load or store computes its address, if that is an array: it comes from
/// outside the nest, and is not a local variable.
fn array_of(access: Value, nest: &HashSet<Value>) -> Option<Value> {
    let address = match access.opcode()? {
        LLVMLoad => access.operand(0),
        LLVMStore => access.operand(1),
        _ => None,
    };
    let is_derived = |pointer: &Value| pointer.is_gep() || pointer.opcode() == Some(LLVMBitCast);
    let start = std::iter::successors(address, |pointer| pointer.operand(0))
        .take(MAX_ADDRESS_STEPS)
        .find(|pointer| !is_derived(pointer))?;
    let is_inside = start.parent().is_some_and(|block| nest.contains(&block));
    (!is_inside && start.opcode() != Some(LLVMAlloca)).then_some(start)
}

/// Gives each array in `blocks` an alias scope of its own. LLVM takes a loop as parallel only if all
/// of its accesses are in the access group, so any that is not understood here withdraws the claim.
pub fn promise_no_overlap(blocks: &[Block], parallel_latches: &[Block]) -> Result<()> {
    let Some(top) = blocks.first().and_then(|entry| entry.instructions().next()) else {
        return Ok(());
    };
    let (nodes, cursor) = (Nodes(top.context()), Cursor::at(*top)?);
    let nest: HashSet<_> = blocks.iter().map(|block| **block).collect();
    let mut arrays: Vec<(Value, Vec<Value>)> = Vec::new();
    for access in blocks.iter().flat_map(|block| block.instructions()) {
        let Some(array) = array_of(*access, &nest) else { continue };
        match arrays.iter_mut().find(|known| known.0 == array) {
            Some((_, accesses)) => accesses.push(*access),
            None => arrays.push((array, vec![*access])),
        }
    }

    let (domain, group) = (nodes.distinct(&[null_mut()]), nodes.distinct(&[]));
    let scopes: Vec<_> = arrays.iter().map(|_| nodes.distinct(&[null_mut(), domain])).collect();
    for ((_, accesses), &scope) in arrays.iter().zip(&scopes) {
        let others: Vec<_> = scopes.iter().copied().filter(|&other| other != scope).collect();
        let (own, others) = (nodes.list(&[scope]), nodes.list(&others));
        // The promise holds for one run of the nest: an enclosing loop may swap the pointers.
        call_intrinsic(
            &cursor,
            "llvm.experimental.noalias.scope.decl",
            &[],
            &[nodes.as_value(own)],
        );
        for &access in accesses {
            nodes.attach(access, "alias.scope", own);
            nodes.attach(access, "noalias", others);
            nodes.attach(access, "llvm.access.group", group);
        }
    }
    let is_parallel = nodes.list(&[nodes.text("llvm.loop.parallel_accesses"), group]);
    for latch in parallel_latches.iter().filter(|latch| nest.contains(latch)) {
        if let Some(jump) = latch.terminator() {
            nodes.attach(*jump, "llvm.loop", nodes.distinct(&[null_mut(), is_parallel]));
        }
    }
    Ok(())
}
