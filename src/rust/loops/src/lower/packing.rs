//! Copies the operands that all columns of a register tile share into a panel on the stack.
//!
//! There they are aligned, adjacent and in the first cache, whatever their layout in the array. The
//! statements' IR alone says what can be packed, so wrong maps cannot make it go wrong.

use std::collections::{HashMap, HashSet};

use llvmr_ir::llvm_sys::{LLVMOpcode::*, core::*, prelude::LLVMTypeRef};
use llvmr_ir::{Block, Cursor, Instruction, Operand, Result, Type, TypeKind, Value};

use super::discard::erase;
use super::emitter::{Emitter, set_operand};
use super::hints::array_of;
use super::{Counters, Kernel, Panel};

/// Bounds the stack that a kernel takes, to about three times the first cache.
const MAX_VECTORS: usize = 16;
/// Bounds the recursion: addresses in unverified code can be cycles.
const MAX_DEPTH: usize = 100;
/// A cache line, which is also the widest vector.
const ALIGNMENT: u32 = 64;

/// `blocks` are those of the nest, whose arrays do not overlap.
pub fn pack(kernel: &Kernel, blocks: &[Block]) -> Result<()> {
    let Some(panel) = &kernel.panel else { return Ok(()) };
    let nest = blocks.iter().map(|block| **block).collect();
    let Some(loads) = unchanging_loads(kernel, &nest) else { return Ok(()) };
    let (Some(home), Some(end)) = (panel.is_packed.parent(), panel.block.terminator()) else {
        return Ok(());
    };
    let later = blocks.iter().map(|block| **block).skip_while(|&block| block != home).skip(1);
    let mut copier = Copier {
        panel,
        end,
        varying_blocks: later.collect(),
        uses: HashMap::new(),
        copies: HashMap::new(),
        by_recipe: HashMap::new(),
    };

    let mut vectors: HashMap<(Value, LLVMTypeRef), Value> = HashMap::new();
    for load in loads {
        let Some(address) = load.operand(0) else { continue };
        if copier.counters_in(address, 0) != Some(Uses { term: true, lane: true }) {
            continue;
        }
        let key = (copier.copy(address)?, load.raw_type());
        if !vectors.contains_key(&key) && vectors.len() < MAX_VECTORS {
            vectors.insert(key, fill_vectors(kernel, panel, load, key.0, end)?);
        }
        if let Some(&vectors) = vectors.get(&key) {
            let place = place_in(vectors, kernel, panel, panel.using, load)?;
            let packed = Cursor::at(*load)?.load(&place, Some(load.plain_type()), false, "")?;
            load.replace_uses(&Operand::Value(packed))?;
            erase(*load);
        }
    }
    Ok(())
}

/// The loads of numbers from arrays that the kernel does not write. There are none unless the
/// statements are straight code: each load is then sure to happen, and so may happen earlier.
fn unchanging_loads(kernel: &Kernel, nest: &HashSet<Value>) -> Option<Vec<Instruction>> {
    let (mut loads, mut written) = (Vec::new(), HashSet::new());
    for gap in kernel.copies.iter().flatten() {
        if gap.block.successors() != [gap.after] {
            return None;
        }
        for instruction in gap.block.instructions() {
            let is_simple = instruction.satisfies("isSimple").ok()?;
            match instruction.opcode()? {
                LLVMLoad if is_simple && is_number(instruction.plain_type()) => {
                    loads.push(instruction)
                }
                LLVMStore if is_simple => _ = written.insert(array_of(*instruction, nest)?),
                _ if instruction.satisfies("mayHaveSideEffects").ok()? => return None,
                _ => {}
            }
        }
    }
    loads.retain(|load| array_of(**load, nest).is_some_and(|array| !written.contains(&array)));
    Some(loads)
}

fn is_number(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::LLVMFloatTypeKind | TypeKind::LLVMDoubleTypeKind)
        || matches!(ty.bits(), Some(8 | 16 | 32 | 64))
}

/// Makes room for a vector for each term, and fills it before `end` as `load` would from `address`.
fn fill_vectors(
    kernel: &Kernel,
    panel: &Panel,
    load: Instruction,
    address: Value,
    end: Instruction,
) -> Result<Value> {
    let length = u64::from(panel.most_terms) * u64::from(kernel.lanes);
    let room = load.plain_type().array(length)?;
    let vectors = Cursor::at(panel.is_packed)?.allocate(room, None, "panel")?;
    // SAFETY: it is an alloca.
    unsafe { LLVMSetAlignment(vectors.edit(), ALIGNMENT) };

    let early = load.duplicate();
    set_operand(early, 0, address)?;
    early.place_beside(*end, false)?;
    let place = place_in(vectors, kernel, panel, panel.filling, end)?;
    Cursor::at(*end)?.store(&Operand::Value(early), &place, false)?;
    Ok(vectors)
}

/// The address in `vectors` of a term's lane, computed before `next`.
fn place_in(
    vectors: Value,
    kernel: &Kernel,
    panel: &Panel,
    Counters { term, lane }: Counters,
    next: Instruction,
) -> Result<Operand> {
    let emitter = Emitter::before(next)?;
    let lanes = super::constant(Type::int::<64>(vectors.context()), kernel.lanes.into())?;
    let passed = emitter.exact(LLVMMul, emitter.exact(LLVMSub, term, panel.first_term)?, lanes)?;
    let indices = [Operand::Integer(0), Operand::Value(emitter.exact(LLVMAdd, passed, lane)?)];
    emitter.cursor.element_address(&Operand::Value(vectors), &indices, None, "").map(Operand::Value)
}

/// Which of the kernel's counters a value depends on.
#[derive(Clone, Copy, Default, PartialEq)]
struct Uses {
    term: bool,
    lane: bool,
}

/// What an instruction computes, so that equal addresses in different copies get one copy.
#[derive(PartialEq, Eq, Hash)]
struct Recipe {
    opcode: u32,
    /// That of the result or, for an address, of the elements that it counts.
    ty: LLVMTypeRef,
    operands: Vec<Value>,
}

/// Copies the computation of addresses from the kernel into the loops that fill the panel.
struct Copier<'a> {
    panel: &'a Panel,
    end: Instruction,
    /// The blocks whose values may differ from one kernel that uses the panel to the next.
    varying_blocks: HashSet<Value>,
    uses: HashMap<Value, Option<Uses>>,
    copies: HashMap<Value, Value>,
    by_recipe: HashMap<Recipe, Value>,
}

impl Copier<'_> {
    fn is_fixed(&self, value: Value) -> bool {
        let block = value.as_instruction().and_then(Instruction::block);
        block.is_none_or(|block| !self.varying_blocks.contains(&block))
    }

    /// `None` unless `value` is arithmetic on the counters and on what is fixed.
    fn counters_in(&mut self, value: Value, depth: usize) -> Option<Uses> {
        let Counters { term, lane } = self.panel.using;
        if value == term || value == lane || self.is_fixed(value) {
            return Some(Uses { term: value == term, lane: value == lane });
        }
        if let Some(&known) = self.uses.get(&value) {
            return known;
        }
        let is_arithmetic = matches!(
            value.opcode()?,
            LLVMAdd
                | LLVMSub
                | LLVMMul
                | LLVMShl
                | LLVMSExt
                | LLVMZExt
                | LLVMTrunc
                | LLVMGetElementPtr
        );
        let start = (is_arithmetic && depth < MAX_DEPTH).then(Uses::default);
        let uses = value.operands().into_iter().fold(start, |all, operand| {
            let (all, own) = (all?, self.counters_in(operand, depth + 1)?);
            Some(Uses { term: all.term || own.term, lane: all.lane || own.lane })
        });
        self.uses.insert(value, uses);
        uses
    }

    /// For a value that `counters_in` has accepted.
    fn copy(&mut self, value: Value) -> Result<Value> {
        let Panel { using, filling, .. } = *self.panel;
        if value == using.term || value == using.lane {
            return Ok(if value == using.term { filling.term } else { filling.lane });
        }
        let Some(original) = value.as_instruction().filter(|_| !self.is_fixed(value)) else {
            return Ok(value);
        };
        if let Some(&known) = self.copies.get(&value) {
            return Ok(known);
        }
        let operands = value.operands().into_iter().map(|operand| self.copy(operand));
        let operands = operands.collect::<Result<_>>()?;
        let ty = match value.is_gep() {
            // SAFETY: it is a getelementptr.
            true => unsafe { LLVMGetGEPSourceElementType(value.raw()) },
            false => value.raw_type(),
        };
        let recipe = Recipe { opcode: original.opcode_and_name().0, ty, operands };
        let copy = match self.by_recipe.get(&recipe) {
            Some(&known) => known,
            None => {
                let copy = original.duplicate();
                (0..).zip(&recipe.operands).try_for_each(|(at, &it)| set_operand(copy, at, it))?;
                copy.place_beside(*self.end, false)?;
                self.by_recipe.insert(recipe, copy);
                copy
            }
        };
        self.copies.insert(value, copy);
        Ok(copy)
    }
}
