//! Calls, invokes and callbrs, and the instructions that handle exceptions.

use super::{Cursor, UNNAMED};
use crate::llvm_sys::{core::*, prelude::*};
use crate::value::raw_values;
use crate::{Block, Bundle, Function, Operand, Result, Type, Value, bail};

/// A checked callee and arguments, ready to be called or invoked.
pub struct Call {
    pub callee: Value,
    pub signature: Type,
    pub arguments: Vec<Value>,
}

/// Where control goes from a call.
pub enum Successors {
    /// To the next instruction.
    Next,
    Invoke {
        normal: Block,
        unwind: Block,
    },
    /// Assembly falls through to `default`, or jumps to one of its labels.
    CallBr {
        default: Block,
        indirect: Vec<Block>,
    },
}

impl Successors {
    fn indirect_count(&self) -> Option<usize> {
        match self {
            Self::CallBr { indirect, .. } => Some(indirect.len()),
            Self::Next | Self::Invoke { .. } => None,
        }
    }
}

impl Cursor {
    /// Checks a call. A function of another module is declared in this one. `signature` is needed
    /// for a pointer of unknown pointee.
    pub fn prepare_call(
        &self,
        callee: Value,
        signature: Option<Type>,
        arguments: &[Operand],
    ) -> Result<Call> {
        self.prepare_call_site(callee, signature, arguments, &Successors::Next)
    }

    fn prepare_call_site(
        &self,
        callee: Value,
        signature: Option<Type>,
        arguments: &[Operand],
        successors: &Successors,
    ) -> Result<Call> {
        self.check_successors(callee, successors)?;
        let declared = match callee.as_function() {
            Some(function) => Some(function.declared_signature()),
            None if callee.is(LLVMIsAInlineAsm) => {
                Some(unsafe { Type::from_raw(LLVMGetInlineAsmFunctionType(callee.raw())) })
            }
            None if !callee.plain_type().is_pointer() => {
                return Err(callee.mistyped("fun", "a Function or a pointer to one"));
            }
            None => signature.or_else(|| callee.pointee()),
        };
        let Some(signature) =
            declared.map(|ty| ty.pointee().unwrap_or(ty)).filter(|ty| ty.is_function())
        else {
            bail!(
                Type,
                "`fun` is {}, which is not known to point to a function: give its function type as `.type`.",
                callee.describe()
            );
        };
        let signature = signature.in_context(self.context)?;
        let parameters = &signature.parts()[1..];
        if arguments.len() < parameters.len()
            || (arguments.len() > parameters.len() && !signature.is_variadic())
        {
            let at_least = if signature.is_variadic() { "at least " } else { "" };
            bail!(
                Argument,
                "`{}` takes {at_least}{} argument(s), not {}.",
                if callee.name().is_empty() { "fun".to_owned() } else { callee.name() },
                parameters.len(),
                arguments.len()
            );
        }
        let argument = |(at, argument): (usize, &Operand)| {
            self.operand(argument, parameters.get(at).copied(), &format!("argument {}", at + 1))
        };
        let arguments: Vec<Value> =
            arguments.iter().enumerate().map(argument).collect::<Result<_>>()?;
        let callee = match callee.as_function() {
            Some(foreign) if foreign.module() != Some(self.module) => {
                *self.module.declare_like(foreign, &foreign.name())?
            }
            None if callee.is(LLVMIsAInlineAsm) => {
                let assembly = callee.as_assembly("fun")?;
                assembly.callable_with(&arguments, successors.indirect_count(), self.context)?
            }
            _ => self.operand(&Operand::Value(callee), None, "fun")?,
        };
        Ok(Call { callee, signature, arguments })
    }

    fn check_successors(&self, callee: Value, successors: &Successors) -> Result<()> {
        match successors {
            Successors::Next => Ok(()),
            Successors::Invoke { normal, unwind } => {
                self.function.require_own(**normal, "normal")?;
                self.function.require_own(**unwind, "unwind")
            }
            Successors::CallBr { default, indirect } => {
                callee.as_assembly("fun")?;
                self.function.require_branch_target(*default, "default")?;
                indirect
                    .iter()
                    .try_for_each(|&it| self.function.require_branch_target(it, "indirect"))
            }
        }
    }

    pub fn bundle(&self, tag: String, values: &[Operand]) -> Result<Bundle> {
        let values = values.iter().map(|value| self.operand(value, None, "bundles"));
        Ok(Bundle { tag, values: values.collect::<Result<_>>()? })
    }

    pub fn call(&self, call: &Call, name: &str) -> Result<Value> {
        self.emit_call(call, &[], &Successors::Next, name)
    }

    /// Checks and builds a call, invoke or callbr.
    pub fn call_site(
        &self,
        callee: Value,
        signature: Option<Type>,
        arguments: &[Operand],
        bundles: &[Bundle],
        successors: &Successors,
        name: &str,
    ) -> Result<Value> {
        let call = self.prepare_call_site(callee, signature, arguments, successors)?;
        self.emit_call(&call, bundles, successors, name)
    }

    fn emit_call(
        &self,
        call: &Call,
        bundles: &[Bundle],
        successors: &Successors,
        name: &str,
    ) -> Result<Value> {
        let (signature, callee) = (call.signature.raw(), call.callee.raw());
        let (arguments, count) = (raw_values(&call.arguments), call.arguments.len() as u32);
        let made = unsafe {
            let make = |Bundle { tag, values }: &Bundle| {
                LLVMCreateOperandBundle(
                    tag.as_ptr().cast(),
                    tag.len(),
                    raw_values(values),
                    values.len() as u32,
                )
            };
            let mut bundles: Vec<LLVMOperandBundleRef> = bundles.iter().map(make).collect();
            let (first, bundle_count) = (bundles.as_mut_ptr(), bundles.len() as u32);
            let made = match successors {
                Successors::Next => LLVMBuildCallWithOperandBundles(
                    self.raw(),
                    signature,
                    callee,
                    arguments,
                    count,
                    first,
                    bundle_count,
                    UNNAMED,
                ),
                Successors::Invoke { normal, unwind } => LLVMBuildInvokeWithOperandBundles(
                    self.raw(),
                    signature,
                    callee,
                    arguments,
                    count,
                    normal.raw_block(),
                    unwind.raw_block(),
                    first,
                    bundle_count,
                    UNNAMED,
                ),
                Successors::CallBr { default, indirect } => {
                    let mut indirect: Vec<_> = indirect.iter().map(|it| it.raw_block()).collect();
                    LLVMBuildCallBr(
                        self.raw(),
                        signature,
                        callee,
                        default.raw_block(),
                        indirect.as_mut_ptr(),
                        indirect.len() as u32,
                        arguments,
                        count,
                        first,
                        bundle_count,
                        UNNAMED,
                    )
                }
            };
            bundles.into_iter().for_each(|bundle| LLVMDisposeOperandBundle(bundle));
            self.built(made, name)?
        };
        made.as_call().map_or(Ok(()), |made| made.follow_callee())?;
        Ok(call.signature.parts().first().map_or(made, |&result| made.remember(result)))
    }

    /// Each clause is a pointer, to catch, or an array, to filter. The type is by default that of
    /// the Itanium ABI: the exception and the number of the clause that took it.
    pub fn landing_pad(
        &self,
        ty: Option<Type>,
        clauses: &[Operand],
        is_cleanup: bool,
        name: &str,
    ) -> Result<Value> {
        let pointer = Type::opaque_pointer(self.context);
        let clause = |clause: &Operand| {
            let wanted = matches!(clause, Operand::Null).then_some(pointer);
            match self.operand(clause, wanted, "clauses")? {
                it if it.is_constant()
                    && (it.plain_type().is_pointer() || it.plain_type().is_array()) =>
                {
                    Ok(it)
                }
                it => Err(it.mistyped("clauses", "a constant pointer, or an array of them")),
            }
        };
        let clauses: Vec<Value> = clauses.iter().map(clause).collect::<Result<_>>()?;
        if clauses.is_empty() && !is_cleanup {
            bail!(Argument, "a landing pad needs a clause, or `cleanup = TRUE`.");
        }
        let mut fields = [pointer.raw(), Type::int::<32>(self.context).raw()];
        let ty = ty.map(|ty| self.sized(ty)).transpose()?;
        unsafe {
            let ty = ty.map_or_else(
                || LLVMStructTypeInContext(self.context.raw(), fields.as_mut_ptr(), 2, 0),
                Type::raw,
            );
            let pad = LLVMBuildLandingPad(
                self.raw(),
                ty,
                std::ptr::null_mut(),
                clauses.len() as u32,
                UNNAMED,
            );
            LLVMSetCleanup(pad, is_cleanup.into());
            clauses.into_iter().for_each(|clause| LLVMAddClause(pad, clause.raw()));
            self.built(pad, name)
        }
    }

    pub fn resume(&self, exception: Value) -> Result<Value> {
        let exception = self.operand(&Operand::Value(exception), None, "value")?;
        unsafe { self.built(LLVMBuildResume(self.raw(), exception.raw()), "") }
    }
}

impl Function {
    /// Refuses a block of another function, and the entry block, to which nothing may jump.
    pub fn require_branch_target(self, block: Block, argument: &str) -> Result<()> {
        self.require_own(*block, argument)?;
        if self.blocks().next() == Some(block) {
            bail!(Argument, "`{argument}` is the entry block, to which nothing may jump.");
        }
        Ok(())
    }

    /// The routine that decides which of the function's landing pads takes an exception.
    pub fn personality(self) -> Option<Value> {
        unsafe {
            (LLVMHasPersonalityFn(self.raw()) != 0)
                .then(|| Value::from_raw(LLVMGetPersonalityFn(self.raw())))
        }
    }

    pub fn set_personality(self, personality: Function) -> Result<()> {
        let personality = match self.module() {
            Some(module) if personality.module() != Some(module) => {
                module.declare_like(personality, &personality.name())?
            }
            _ => personality,
        };
        unsafe { LLVMSetPersonalityFn(self.edit(), personality.raw()) };
        Ok(())
    }
}
