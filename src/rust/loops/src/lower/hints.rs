//! Metadata that tells LLVM that arrays do not overlap, and which loops carry no dependence.

use std::collections::{HashMap, HashSet};
use std::ptr::null_mut;

use llvmr_ir::llvm_sys::{LLVMOpcode::*, core::*, prelude::*};
use llvmr_ir::{Block, Context, Cursor, Result, Type, Value};

use super::emitter::{call_intrinsic, constant};
use super::{Kernel, Nest};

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

/// The alias scopes that an access is in, and those that it does not alias.
#[derive(Clone)]
struct Scopes {
    own: Vec<LLVMMetadataRef>,
    others: Vec<LLVMMetadataRef>,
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

    /// The property `llvm.loop.<name>`, with a value if it takes one.
    fn property(&self, name: &str, value: Option<Value>) -> LLVMMetadataRef {
        let name = self.text(&format!("llvm.loop.{name}"));
        let value = value.map(|value| unsafe { LLVMValueAsMetadata(value.raw()) });
        self.list(&[name].into_iter().chain(value).collect::<Vec<_>>())
    }

    /// Scopes that do not alias each other, for one run of what follows `cursor`.
    fn scopes(&self, count: usize, cursor: &Cursor) -> Vec<Scopes> {
        let domain = self.distinct(&[null_mut()]);
        let all: Vec<_> = (0..count).map(|_| self.distinct(&[null_mut(), domain])).collect();
        let declare = |&scope| {
            let list = self.as_value(self.list(&[scope]));
            call_intrinsic(cursor, "llvm.experimental.noalias.scope.decl", &[], &[list]);
            let others = all.iter().copied().filter(|&other| other != scope).collect();
            Scopes { own: vec![scope], others }
        };
        all.iter().map(declare).collect()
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
pub fn array_of(access: Value, nest: &HashSet<Value>) -> Option<Value> {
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
pub fn promise_no_overlap(blocks: &[Block], loops: &Nest) -> Result<()> {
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

    // The promise holds for one run of the nest: an enclosing loop may swap the pointers.
    let mut scopes = HashMap::new();
    for ((_, accesses), own) in arrays.iter().zip(nodes.scopes(arrays.len(), &cursor)) {
        scopes.extend(accesses.iter().map(|&access| (access, own.clone())));
    }
    let group = nodes.distinct(&[]);
    let is_parallel = nodes.list(&[nodes.text("llvm.loop.parallel_accesses"), group]);
    let mut properties: HashMap<_, _> =
        loops.parallel_latches.iter().map(|&latch| (latch, vec![is_parallel])).collect();
    let made = loops.blocks_of_statements();
    for kernel in &loops.kernels {
        separate_copies(&nodes, kernel, &made, &mut scopes)?;
        shape_loops(&nodes, kernel, &mut properties)?;
    }

    for (access, Scopes { own, others }) in scopes {
        nodes.attach(access, "alias.scope", nodes.list(&own));
        nodes.attach(access, "noalias", nodes.list(&others));
        nodes.attach(access, "llvm.access.group", group);
    }
    for (latch, properties) in properties {
        if let Some(jump) = latch.terminator().filter(|_| nest.contains(&latch)) {
            nodes.attach(
                *jump,
                "llvm.loop",
                nodes.distinct(&[vec![null_mut()], properties].concat()),
            );
        }
    }
    Ok(())
}

/// LLVM keeps a sum in a register only if it knows that no other copy of the statement touches it,
/// which it cannot tell of two columns whose length is unknown.
fn separate_copies(
    nodes: &Nodes,
    kernel: &Kernel,
    made: &HashSet<Block>,
    scopes: &mut HashMap<Value, Scopes>,
) -> Result<()> {
    let Some(jump) = kernel.start.terminator() else { return Ok(()) };
    let of_copies = nodes.scopes(kernel.copies.len(), &Cursor::at(*jump)?);
    for (gaps, Scopes { own, others }) in kernel.copies.iter().zip(of_copies) {
        let blocks = gaps.iter().filter_map(|gap| gap.blocks(made)).flatten();
        for instruction in blocks.flat_map(Block::instructions) {
            if let Some(known) = scopes.get_mut(&instruction) {
                known.own.extend(&own);
                known.others.extend(&others);
            }
        }
    }
    Ok(())
}

/// Has each loop over lanes become straight vector code. Unrolled first, it would be left to
/// the vectoriser of straight code, which may prefer narrower vectors or none.
fn shape_loops(
    nodes: &Nodes,
    kernel: &Kernel,
    properties: &mut HashMap<Block, Vec<LLVMMetadataRef>>,
) -> Result<()> {
    let number = |number| constant(Type::int::<32>(nodes.0), number).map(Some);
    let stays_rolled = nodes.property("unroll.disable", None);
    properties.entry(kernel.terms_latch).or_default().push(stays_rolled);
    if kernel.lanes > 1 {
        let is_vector = [
            stays_rolled,
            nodes.property("vectorize.enable", Some(constant(Type::int::<1>(nodes.0), 1)?)),
            nodes.property("vectorize.width", number(kernel.lanes.into())?),
            nodes.property("interleave.count", number(1)?),
        ];
        for latch in kernel.panel.iter().map(|panel| panel.block).chain([kernel.lanes_latch]) {
            properties.entry(latch).or_default().extend(is_vector);
        }
    }
    Ok(())
}
