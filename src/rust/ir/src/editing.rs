//! Moving, cloning, removing and erasing.
//!
//! No edit leaves a pointer to freed memory, or a use that crosses functions. What else it may
//! break, such as a definition's coming before its uses, the verifier reports.

use crate::llvm_sys::{core::*, prelude::*};
use crate::value::raw_values;
use crate::{
    Block, Error, ErrorKind, Function, Instruction, Module, Result, Value, bail, detached,
};
use rustc_hash::FxHashSet;

unsafe extern "C" {
    fn llvmr_unlink(value: LLVMValueRef);
    fn llvmr_place(value: LLVMValueRef, parent: LLVMValueRef, next: LLVMValueRef);
    fn llvmr_destroy(values: *mut LLVMValueRef, count: usize);
    fn llvmr_remove_incoming(phi: LLVMValueRef, index: u32);
    fn llvmr_set_incoming_block(phi: LLVMValueRef, index: u32, block: LLVMBasicBlockRef);
    fn llvmr_split_block(first: LLVMValueRef) -> LLVMValueRef;
    fn llvmr_as_instruction(expression: LLVMValueRef) -> LLVMValueRef;
}

/// A value, and the parameters, blocks and instructions in it.
pub(crate) fn parts_of(value: Value) -> Vec<Value> {
    let mut parts = vec![value];
    if let Some(function) = value.as_function() {
        parts.extend(function.parameters());
        parts.extend(function.blocks().flat_map(|block| parts_of(*block)));
    } else if let Some(block) = value.as_block() {
        parts.extend(block.instructions().map(|it| *it));
    }
    parts
}

pub(crate) fn instructions_of(value: Value) -> impl Iterator<Item = Instruction> {
    parts_of(value).into_iter().filter_map(Value::as_instruction)
}

/// Deletes values of which none holds another, whoever still uses them.
pub(crate) fn destroy(values: &[Value]) {
    values.iter().copied().for_each(detached::release);
    unsafe { llvmr_destroy(raw_values(values), values.len()) };
}

/// The instructions and globals that use `value`, directly or within constants.
fn final_users(value: Value) -> Vec<Value> {
    let (mut users, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![value]);
    while let Some(used) = pending.pop() {
        for user in used.users().into_iter().filter(|&user| seen.insert(user)) {
            if user.is_constant() && !user.is_global() {
                pending.push(user)
            } else {
                users.push(user)
            }
        }
    }
    users
}

/// Values to erase, along with the detached ones that use them.
pub(crate) struct Erasure {
    roots: Vec<Value>,
    parts: FxHashSet<Value>,
    /// Each user in a module of one of the parts, after that part.
    uses: Vec<(Value, Value)>,
}

impl Erasure {
    pub(crate) fn of(values: impl IntoIterator<Item = Value>) -> Self {
        let mut erasure = Self { roots: Vec::new(), parts: FxHashSet::default(), uses: Vec::new() };
        let mut pending: Vec<Value> = values.into_iter().collect();
        while let Some(root) = pending.pop() {
            if erasure.parts.contains(&root) {
                continue;
            }
            erasure.roots.push(root);
            for part in parts_of(root) {
                erasure.parts.insert(part);
                for user in final_users(part) {
                    match detached::root(user) {
                        Some(holder) if holder != root => pending.push(holder),
                        Some(_) => {}
                        None => erasure.uses.push((part, user)),
                    }
                }
            }
        }
        // An instruction of a detached block may have been joined by the block.
        let parts = &erasure.parts;
        erasure.roots.retain(|root| !root.parent().is_some_and(|parent| parts.contains(&parent)));
        erasure
    }

    /// A part that something which stays still uses. A phi loses what comes from an erased block.
    fn obstacle(&self) -> Option<(Value, Value)> {
        let goes = |value: Value| self.parts.contains(&value);
        let is_on_lost_edges = |used: Value, user: Value| {
            user.as_instruction().filter(|it| it.is(LLVMIsAPHINode)).is_some_and(|phi| {
                let mut edges = phi.operands().into_iter().zip(phi.incoming_blocks());
                edges.all(|(value, block)| {
                    value != used && used.as_block().is_none() || goes(*block)
                })
            })
        };
        self.uses.iter().copied().find(|&(used, user)| !goes(user) && !is_on_lost_edges(used, user))
    }

    pub(crate) fn carry_out(self) {
        // The blocks that a phi lists are not among its operands, so they have to be searched for.
        for root in self
            .roots
            .iter()
            .filter(|root| root.as_block().is_some() || root.as_function().is_some())
        {
            let Some(module) = root.module() else { continue };
            let mut holders = detached::of_module(module);
            match root.function() {
                Some(function) => holders.push(*function),
                None if root.is_global() => {}
                None => holders.extend(module.functions().map(|it| *it)),
            }
            for phi in
                holders.into_iter().flat_map(instructions_of).filter(|it| !self.parts.contains(it))
            {
                for (at, block) in phi.incoming_blocks().into_iter().enumerate().rev() {
                    if self.parts.contains(&block) {
                        unsafe { llvmr_remove_incoming(phi.raw(), at as u32) };
                    }
                }
            }
        }
        destroy(&self.roots);
    }
}

impl Value {
    /// Deletes an instruction, block or global that nothing in its module uses.
    pub fn erase(self) -> Result<()> {
        if !self.is_global() {
            self.require_movable("x", "an Instruction, BasicBlock, Function or GlobalVariable")?;
        }
        self.module().map_or(Ok(()), Module::require_no_crash)?;
        let erasure = Erasure::of([self]);
        if let Some((used, user)) = erasure.obstacle() {
            let user = if user.is_global() {
                user.describe()
            } else {
                format!("`{:.200}`", user.text().trim())
            };
            bail!(
                Argument,
                "`x` cannot be erased: {} is still used by {user}. Call replaceAllUsesWith() first.",
                used.describe()
            );
        }
        self.edit();
        erasure.carry_out();
        Ok(())
    }

    fn require_movable(self, argument: &str, expected: &str) -> Result<()> {
        if self.as_instruction().is_none() && self.as_block().is_none() {
            return Err(self.mistyped(argument, expected));
        }
        Ok(())
    }

    fn require_unaddressed(self) -> Result<()> {
        if self.as_block().is_some_and(Block::has_address) {
            bail!(
                Owner,
                "{} cannot leave its function, since its address is taken.",
                self.describe()
            );
        }
        Ok(())
    }

    /// Takes an instruction or block out of its function, to be placed again.
    pub fn detach(self) -> Result<()> {
        self.require_movable("inst", "an Instruction or a BasicBlock")?;
        self.require_unaddressed()?;
        let module = self.module();
        unsafe { llvmr_unlink(self.edit()) };
        detached::adopt(self, module);
        Ok(())
    }

    /// Moves or places an instruction next to another, or a block next to another.
    pub fn place_beside(self, neighbour: Value, is_after: bool) -> Result<()> {
        self.require_movable("inst", "an Instruction or a BasicBlock")?;
        let next = match (self.as_block(), neighbour.as_block(), neighbour.as_instruction()) {
            _ if neighbour.parent().is_none() && detached::root(neighbour).is_some() => {
                bail!(Owner, "`to` was removed, or never placed, so nothing can be put beside it.")
            }
            (Some(_), Some(block), _) => {
                unsafe { Block::from_raw(LLVMGetNextBasicBlock(block.raw_block())) }.map(|it| *it)
            }
            (None, _, Some(_)) => unsafe {
                Value::from_nullable(LLVMGetNextInstruction(neighbour.raw()))
            },
            (Some(_), ..) => return Err(neighbour.mistyped("to", "a BasicBlock")),
            (None, ..) => return Err(neighbour.mistyped("to", "an Instruction")),
        };
        let next = if is_after { next } else { Some(neighbour) };
        match neighbour.parent() {
            Some(parent) if neighbour != self && next != Some(self) => self.place(parent, next),
            _ => Ok(()),
        }
    }

    /// Makes an instruction the last of a block, or a block the last of a function.
    pub fn place_last(self, parent: Value) -> Result<()> {
        self.require_movable("inst", "an Instruction or a BasicBlock")?;
        match (self.as_block(), parent.as_function(), parent.as_block()) {
            (Some(_), Some(function), _) if function.name().starts_with("llvm.") => {
                bail!(Argument, "the intrinsic `{}` cannot have a body.", function.name())
            }
            (Some(_), Some(_), _) | (None, _, Some(_)) => self.place(parent, None),
            (Some(_), ..) => Err(parent.mistyped("block", "a Function")),
            (None, ..) => Err(parent.mistyped("block", "a BasicBlock")),
        }
    }

    /// Moves blocks to the end of a function of the same module, whatever uses that leaves between
    /// functions. The caller replaces those.
    pub fn take_blocks(self, blocks: &[Block]) -> Result<()> {
        let is_movable =
            |block: &Block| block.function().is_some() && block.module() == self.module();
        if self.as_function().is_none() || !blocks.iter().all(is_movable) {
            bail!(Owner, "blocks can only move between the functions of one module.");
        }
        blocks.iter().try_for_each(|block| block.require_unaddressed())?;
        for block in blocks {
            // SAFETY: the block is in a function, and so is not among the detached values.
            unsafe { llvmr_place(block.raw(), self.edit(), std::ptr::null_mut()) };
        }
        Ok(())
    }

    fn place(self, parent: Value, next: Option<Value>) -> Result<()> {
        let is_foreign = self.module().is_some_and(|module| Some(module) != parent.module());
        if is_foreign || self.context() != parent.context() {
            bail!(Owner, "`inst` belongs to another module; see copyFunction() and linkModules().");
        }
        let function = parent.as_function().or(parent.function());
        if let Some(function) = function.filter(|&function| Some(function) != self.function()) {
            self.require_unaddressed()?;
            self.require_at_home_in(function)?;
        }
        unsafe {
            llvmr_place(self.raw(), parent.edit(), next.map_or(std::ptr::null_mut(), Value::raw))
        };
        detached::release(self);
        Ok(())
    }

    /// Refuses a move after which a use would cross from one function to another.
    fn require_at_home_in(self, function: Function) -> Result<()> {
        let parts = parts_of(self);
        let moved: FxHashSet<Value> = parts.iter().copied().collect();
        let is_stranger = |other: &Value| {
            !moved.contains(other) && other.function().is_some_and(|it| it != function)
        };
        let listed = |phi: Instruction| phi.incoming_blocks().into_iter().map(|block| *block);
        let used = instructions_of(self).flat_map(|it| it.operands().into_iter().chain(listed(it)));
        let users = parts.iter().flat_map(|part| part.users());
        let functions = self
            .module()
            .filter(|_| self.as_block().is_some())
            .into_iter()
            .flat_map(|it| it.functions());
        let phis = functions
            .flat_map(Function::instructions)
            .filter(|&it| listed(it).any(|block| block == self));
        match used.chain(users).chain(phis.map(|it| *it)).find(is_stranger) {
            Some(stranger) => bail!(
                Owner,
                "`inst` cannot move to `{}`: it uses, or is used by, {} in `{}`.",
                function.name(),
                stranger.describe(),
                stranger.function().map(|it| it.name()).unwrap_or_default()
            ),
            None => Ok(()),
        }
    }

    /// A detached instruction that computes what a constant expression does.
    pub fn expression_as_instruction(self) -> Result<Value> {
        if !self.is(LLVMIsAConstantExpr) {
            return Err(self.mistyped("from", "a ConstantExpr"));
        }
        let instruction = unsafe { Value::from_raw(llvmr_as_instruction(self.raw())) };
        detached::adopt(instruction, self.module());
        Ok(instruction)
    }
}

impl Instruction {
    /// A detached, unnamed copy with the same operands.
    pub fn duplicate(self) -> Value {
        let copy = unsafe { Value::from_raw(LLVMInstructionClone(self.raw())) };
        detached::adopt(copy, self.module());
        self.remembered().map_or(copy, |ty| copy.remember(ty))
    }

    /// The function that holds the instruction.
    pub(crate) fn require_placed(self, argument: &str) -> Result<Function> {
        let message = || format!("`{argument}` is in no function; insert it first.");
        self.function().ok_or_else(|| Error::new(ErrorKind::Owner, message()))
    }

    /// Moves this instruction and those after it to a new block, to which the old one branches.
    pub fn split_block(self, name: &str) -> Result<Value> {
        self.require_placed("at")?;
        if self.is(LLVMIsAPHINode) || self.satisfies("isEHPad")? {
            bail!(Argument, "a block cannot be split at {}, which must start it.", self.describe());
        }
        let tail = unsafe { Value::from_raw(llvmr_split_block(self.edit())) };
        tail.set_name(name).map(|()| tail)
    }

    pub fn set_incoming_block(self, index: u32, block: Block) -> Result<()> {
        let count = self.require(LLVMIsAPHINode, "a PHINode")?.operand_count();
        if index >= count {
            bail!(
                Argument,
                "`index` counts from 0, and the phi has {count} value(s): there is no {index}."
            );
        }
        self.usable(&crate::Operand::Value(*block), block.plain_type(), "block")?;
        unsafe { llvmr_set_incoming_block(self.edit(), index, block.raw_block()) };
        Ok(())
    }
}
