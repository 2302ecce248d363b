//! One interface over `call`, `invoke` and `callbr`: the callee, the operands and the bundles.

use crate::attributes::Site;
use crate::llvm_sys::{LLVMTailCallKind, core::*, prelude::*};
use crate::{Function, Instruction, Operand, Result, Type, Value, bail, ffi};

unsafe extern "C" {
    fn llvmr_bundle_operand_count(call: LLVMValueRef) -> u32;
    fn llvmr_set_callee(call: LLVMValueRef, signature: LLVMTypeRef, callee: LLVMValueRef);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallSite(Instruction);

impl std::ops::Deref for CallSite {
    type Target = Instruction;
    fn deref(&self) -> &Instruction {
        &self.0
    }
}

impl Value {
    pub fn as_call(self) -> Option<CallSite> {
        self.as_instruction().filter(|it| it.is_call()).map(CallSite)
    }
}

/// Values that a call carries under a tag, apart from its arguments.
pub struct Bundle {
    pub tag: String,
    pub values: Vec<Value>,
}

impl CallSite {
    /// The function type by which the call is made.
    pub fn signature(self) -> Type {
        unsafe { Type::from_raw(LLVMGetCalledFunctionType(self.raw())) }
    }

    fn called_value(self) -> Value {
        unsafe { Value::from_raw(LLVMGetCalledValue(self.raw())) }
    }

    /// The callee, if it is a function of the call's own type.
    pub fn called_function(self) -> Option<Function> {
        let function = self.called_value().as_function()?;
        (function.plain_signature().raw() == self.signature().raw()).then_some(function)
    }

    pub fn argument_count(self) -> u32 {
        unsafe { LLVMGetNumArgOperands(self.raw()) }
    }

    /// What the operand at `index` is for.
    pub fn role(self, index: u32) -> &'static str {
        let data_count = self.argument_count() + unsafe { llvmr_bundle_operand_count(self.raw()) };
        match index {
            _ if index < self.argument_count() => "argument",
            _ if index < data_count => "bundle",
            _ if index + 1 < self.operand_count() => "destination",
            _ => "callee",
        }
    }

    pub fn bundles(self) -> Vec<Bundle> {
        let read = |index| unsafe {
            let bundle = LLVMGetOperandBundleAtIndex(self.raw(), index);
            let tag = ffi::counted_text(|length| LLVMGetOperandBundleTag(bundle, length));
            let value = |at| Value::from_raw(LLVMGetOperandBundleArgAtIndex(bundle, at));
            let values = (0..LLVMGetNumOperandBundleArgs(bundle)).map(value).collect();
            LLVMDisposeOperandBundle(bundle);
            Bundle { tag, values }
        };
        (0..unsafe { LLVMGetNumOperandBundles(self.raw()) }).map(read).collect()
    }

    /// The value takes the type of its parameter, or past the parameters that of the old argument.
    pub fn set_argument(self, index: u32, value: &Operand) -> Result<()> {
        let Some(old) = self.call_arguments().get(index as usize).copied() else {
            bail!(Argument, "the call has no argument {}.", u64::from(index) + 1);
        };
        let wanted = self.signature().parts().get(index as usize + 1).copied();
        let value = self.usable(value, wanted.unwrap_or(old.plain_type()), "value")?;
        unsafe { LLVMSetOperand(self.edit(), index, value.raw()) };
        if value.raw_type() != old.raw_type() {
            Site::new(*self.0, crate::attributes::Place::Parameter(index))?.clear();
            self.follow_callee()?;
        }
        Ok(())
    }

    /// Without `check`, arguments that do not suit the new callee are left for the verifier.
    pub fn set_callee(self, callee: Value, check: bool) -> Result<()> {
        let is_asm = callee.is(LLVMIsAInlineAsm);
        let destinations = self.is(LLVMIsACallBrInst).then(|| self.successors().len() - 1);
        if destinations.is_some() && !is_asm {
            return Err(callee.mistyped("fun", "an InlineAsm, since the call is a callbr"));
        }
        let signature = match callee.as_function() {
            Some(function) => function.plain_signature().in_context(self.context())?,
            None if is_asm => callee.as_assembly("fun")?.signature.in_context(self.context())?,
            None if callee.plain_type().is_pointer() => self.signature(),
            None => return Err(callee.mistyped("fun", "a Function or a pointer to one")),
        };
        // LLVM reads the arguments of intrinsics and assembly without counting them.
        self.require_fit(signature, check || is_asm || callee.name().starts_with("llvm."))?;
        let callee = match (callee.as_function(), self.module()) {
            (Some(foreign), Some(module)) if foreign.module() != Some(module) => {
                *module.declare_like(foreign, &foreign.name())?
            }
            _ if is_asm => {
                let assembly = callee.as_assembly("fun")?;
                assembly.callable_with(&self.call_arguments(), destinations, self.context())?
            }
            _ => self.usable(
                &Operand::Value(callee),
                callee.plain_type().in_context(self.context())?,
                "fun",
            )?,
        };
        self.retarget(signature, callee);
        self.follow_callee()
    }

    pub fn set_signature(self, signature: Type) -> Result<()> {
        let (signature, callee) = (signature.in_context(self.context())?, self.called_value());
        if !signature.is_function() {
            return Err(signature.unsuitable("type", "a function type"));
        }
        let is_fixed = callee.is(LLVMIsAInlineAsm) || callee.name().starts_with("llvm.");
        if is_fixed && signature.raw() != self.signature().raw() {
            bail!(Type, "a call of an intrinsic or of inline assembly cannot change its type.");
        }
        self.require_fit(signature, false).map(|()| self.retarget(signature, callee))
    }

    fn retarget(self, signature: Type, callee: Value) {
        if signature.parts()[0].raw() != self.raw_type() {
            self.forget_type();
        }
        unsafe { llvmr_set_callee(self.edit(), signature.raw(), callee.raw()) };
    }

    fn require_fit(self, signature: Type, check_arguments: bool) -> Result<()> {
        let (parts, arguments) = (signature.parts(), self.call_arguments());
        let (result, parameters) = (parts[0], &parts[1..]);
        if result.raw() != self.raw_type() && !self.users().is_empty() {
            bail!(
                Type,
                "the call's result is used as {}, so it cannot become {result}.",
                self.plain_type()
            );
        }
        if !check_arguments {
            return Ok(());
        }
        if arguments.len() < parameters.len()
            || (arguments.len() > parameters.len() && !signature.is_variadic())
        {
            bail!(
                Argument,
                "`fun` takes {} argument(s), but the call has {}.",
                parameters.len(),
                arguments.len()
            );
        }
        let mut pairs = (1..).zip(arguments.iter().zip(parameters));
        match pairs.find(|(_, (argument, ty))| argument.raw_type() != ty.raw()) {
            Some((at, (argument, ty))) => {
                Err(argument.mistyped(&format!("argument {at}"), &format!("of type {ty}")))
            }
            None => Ok(()),
        }
    }

    /// Passes the arguments as the callee expects them: anything else is undefined behaviour.
    pub(crate) fn follow_callee(self) -> Result<()> {
        if self.called_value().is(LLVMIsAInlineAsm) {
            return self.called_value().as_assembly("fun")?.describe_memory_operands(self);
        }
        let Some(callee) = self.called_function() else { return Ok(()) };
        self.set_calling_convention(callee.calling_convention()?)?;
        if self.require_fit(self.signature(), true).is_ok() {
            Site::copy_abi(*callee, *self.0)?;
        }
        Ok(())
    }

    /// 0 for none, 1 for `tail`, 2 for `musttail` and 3 for `notail`.
    pub fn tail_kind(self) -> u32 {
        if self.is(LLVMIsACallInst) { unsafe { LLVMGetTailCallKind(self.raw()) as u32 } } else { 0 }
    }

    pub fn set_tail_kind(self, kind: u32) -> Result<()> {
        use LLVMTailCallKind::*;
        let kind = match kind {
            0 => LLVMTailCallKindNone,
            1 => LLVMTailCallKindTail,
            2 => LLVMTailCallKindMustTail,
            _ => LLVMTailCallKindNoTail,
        };
        self.require(LLVMIsACallInst, "a CallInst")
            .map(|call| unsafe { LLVMSetTailCallKind(call.edit(), kind) })
    }
}
