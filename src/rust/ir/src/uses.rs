//! Uses, and changing what is used.

use crate::llvm_sys::{core::*, prelude::*};
use crate::{Instruction, Operand, Result, Type, Value, bail, detached, ffi};

unsafe extern "C" {
    fn llvmr_operand_number(it: LLVMUseRef) -> u32;
    fn llvmr_selects_field(instruction: LLVMValueRef, operand: u32) -> bool;
}

/// `operand` as a value of type `wanted` that may stand beside `local`, a parameter, block or
/// instruction. What is detached has no function yet; that is checked when it is placed.
fn usable_beside(local: Value, operand: &Operand, wanted: Type, argument: &str) -> Result<Value> {
    let Some(value) = operand.value().filter(|value| !value.is_constant()) else {
        return operand.constant(Some(wanted), local.context(), local.module(), argument);
    };
    if value.context() != local.context()
        || value.module().is_some_and(|it| Some(it) != local.module())
    {
        bail!(Owner, "`{argument}` is {}, which belongs to another module.", value.describe());
    }
    if let (Some(function), Some(_)) = (local.function(), value.function()) {
        function.require_own(value, argument)?;
    }
    if value.raw_type() != wanted.raw() {
        return Err(value.mistyped(argument, &format!("of type {wanted}")));
    }
    if value.is(LLVMIsAInlineAsm) {
        bail!(Argument, "`{argument}` is inline assembly, which can only be called.");
    }
    if let Some(root) = detached::root(value).filter(|_| value.module().is_none()) {
        detached::adopt(root, local.module());
    }
    Ok(value)
}

impl Value {
    /// Each user with the position of the operand, from 0; the newest first.
    pub fn uses(self) -> Vec<(Value, u32)> {
        if self.users().is_empty() {
            return Vec::new();
        }
        let uses = unsafe { ffi::linked(LLVMGetFirstUse(self.raw()), LLVMGetNextUse) };
        uses.map(|it| unsafe { (Value::from_raw(LLVMGetUser(it)), llvmr_operand_number(it)) })
            .collect()
    }

    /// Makes every user use `other` instead, except `other` itself, which could not be computed.
    pub fn replace_uses(self, other: &Operand) -> Result<()> {
        if other.value() == Some(self) {
            return Ok(());
        }
        let Some(module) = self.module() else {
            bail!(
                Argument,
                "`val` is {}, which all modules share; use replaceUsesOfWith() on each user.",
                self.describe()
            );
        };
        module.require_no_crash()?;
        let other = if self.is_constant() {
            self.constant_substitute(other)?
        } else {
            self.local_substitute(other)?
        };
        let own_uses = other
            .as_instruction()
            .filter(|it| !it.is(LLVMIsAPHINode))
            .map(|it| it.positions_of(self));
        let calls: Vec<Value> =
            self.users().into_iter().filter(|user| user.callee() == Some(self)).collect();
        unsafe { LLVMReplaceAllUsesWith(self.edit(), other.raw()) };
        for index in own_uses.unwrap_or_default() {
            unsafe { LLVMSetOperand(other.raw(), index, self.raw()) };
        }
        calls.into_iter().filter_map(Value::as_call).try_for_each(|call| call.follow_callee())
    }

    fn local_substitute(self, other: &Operand) -> Result<Value> {
        let ty = self.plain_type();
        if ty.is_void() {
            return Err(self.mistyped("val", "a value with a result"));
        }
        let other = usable_beside(self, other, ty, "other")?;
        // A detached value is tied to a function by its users alone.
        if let Some(user) = self.users().into_iter().find(|user| user.function().is_some()) {
            usable_beside(user, &Operand::Value(other), ty, "other")?;
        }
        if self.as_block().is_some_and(|block| block.has_address()) && other.function().is_none() {
            bail!(Owner, "`other` is in no function, so its address cannot be taken.");
        }
        Ok(other)
    }

    fn constant_substitute(self, other: &Operand) -> Result<Value> {
        if let Some(local) = other.value().filter(|value| !value.is_constant()) {
            return Err(local.mistyped("other", "a constant or global, since `val` is one"));
        }
        let other =
            other.constant(Some(self.plain_type()), self.context(), self.module(), "other")?;
        if other.is_made_of(self) {
            bail!(Argument, "`other` is made of `val`, so it cannot replace it.");
        }
        for user in self.users() {
            if ["BlockAddress", "DSOLocalEquivalent", "NoCFIValue"].contains(&user.class_name()) {
                bail!(Unsupported, "`val` cannot be replaced, since `{}` names it.", user.text());
            }
            if let (Some(call), Some(function)) = (user.as_call(), other.as_function())
                && call.callee() == Some(self)
                && call.signature().raw() != function.plain_signature().raw()
            {
                return Err(
                    other.mistyped("other", &format!("a function of type {}", call.signature()))
                );
            }
        }
        Ok(other)
    }

    fn is_made_of(self, part: Value) -> bool {
        let (mut seen, mut pending) = (rustc_hash::FxHashSet::default(), vec![self]);
        while let Some(constant) = pending.pop() {
            if seen.insert(constant) && (!constant.is_global() || constant.is(LLVMIsAGlobalAlias)) {
                pending.extend(constant.operands());
            }
        }
        seen.contains(&part)
    }
}

impl Instruction {
    /// `operand` as a value of type `wanted` that this instruction may use.
    pub(crate) fn usable(self, operand: &Operand, wanted: Type, argument: &str) -> Result<Value> {
        let value = usable_beside(*self, operand, wanted, argument)?;
        if value == *self && !self.is(LLVMIsAPHINode) {
            bail!(Argument, "`{argument}` is the instruction itself, which only a phi can use.");
        }
        Ok(value)
    }

    fn positions_of(self, operand: Value) -> Vec<u32> {
        (0..self.operand_count()).filter(|&index| self.operand(index) == Some(operand)).collect()
    }

    fn is_callee_position(self, index: u32) -> bool {
        self.is_call() && index + 1 == self.operand_count()
    }

    /// Replaces the operands at `positions`, which are of one type: all of them, or none.
    pub fn set_operands(self, positions: &[u32], new: &Operand, argument: &str) -> Result<()> {
        let Some(old) = positions.first().and_then(|&index| self.operand(index)) else {
            return Ok(());
        };
        let is_switch = self.is(LLVMIsASwitchInst);
        let is_fixed = |&index: &u32| {
            (is_switch && index > 0 && index.is_multiple_of(2))
                || unsafe { llvmr_selects_field(self.raw(), index) }
        };
        if positions.iter().any(is_fixed) {
            bail!(
                Unsupported,
                "the value of a case and the number of a field cannot be changed; build a new instruction."
            );
        }
        let mut new = new.clone();
        if let (Some(call), true) =
            (self.as_call(), positions.iter().any(|&it| self.is_callee_position(it)))
        {
            let Some(callee) = new.value() else {
                bail!(Argument, "`{argument}` must be a Function or a pointer to one.")
            };
            call.set_callee(callee, true)?;
            new = call.callee().map_or(new, Operand::Value);
        }
        for &index in positions.iter().filter(|&&index| !self.is_callee_position(index)) {
            let value = self.usable(&new, old.plain_type(), argument)?;
            if self.is(LLVMIsALandingPadInst) && !value.is_constant() {
                return Err(value.mistyped(argument, "a constant"));
            }
            match value.as_block().filter(|_| is_switch) {
                Some(block) => unsafe {
                    LLVMSetSuccessor(self.edit(), index / 2, block.raw_block())
                },
                None => unsafe { LLVMSetOperand(self.edit(), index, value.raw()) },
            }
            new = Operand::Value(value);
        }
        Ok(())
    }

    pub fn replace_operand(self, to: &Operand, from: Value) -> Result<()> {
        self.set_operands(&self.positions_of(from), to, "to")
    }
}
