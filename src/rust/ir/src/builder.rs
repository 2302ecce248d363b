//! The insertion point, and the checks that all instructions share.

use crate::llvm_sys::{core::*, debuginfo::*, prelude::*};
use crate::{
    Block, Context, Error, ErrorKind, Function, GlobalVariable, Module, Operand, Result, Type,
    Value, ValueId, bail,
};
use std::cell::{Cell, RefCell};
use std::ffi::c_char;

mod arithmetic;
mod calls;
mod control;
mod memory;

pub use calls::{Call, Successors};

/// Instructions are named after they are made, since LLVM may fold them to a constant.
const UNNAMED: *const c_char = c"".as_ptr();

/// Where the next instruction goes: at the end of a block, or before an instruction.
#[derive(Default)]
pub struct Builder {
    place: Cell<Option<ValueId>>,
}

impl Builder {
    pub fn move_to(&self, place: Value) -> Result<()> {
        if place.as_block().is_none() && place.as_instruction().is_none() {
            return Err(place.mistyped("block", "a BasicBlock or an Instruction"));
        }
        self.place.set(Some(place.id()));
        Ok(())
    }

    /// The block or instruction that the builder was last moved to.
    pub fn place(&self) -> Result<Option<Value>> {
        let stale = || {
            Error::new(
                ErrorKind::Stale,
                "the builder's insertion point was erased; use setInsertPoint().",
            )
        };
        self.place.get().map(|id| id.get().ok_or_else(stale)).transpose()
    }

    pub fn cursor(&self) -> Result<Cursor> {
        match self.place()? {
            Some(place) => Cursor::at(place),
            None => bail!(Argument, "the builder has no insertion point; use setInsertBlock()."),
        }
    }
}

/// LLVM's builder at one place of a function, for the length of one call from R.
pub struct Cursor {
    raw: LLVMBuilderRef,
    pub block: Block,
    pub function: Function,
    pub module: Module,
    pub context: Context,
    /// The globals made for R strings among the operands, until an instruction is built with them.
    strings: RefCell<Vec<GlobalVariable>>,
}

impl Cursor {
    /// At the end of a block, or before an instruction.
    pub fn at(place: Value) -> Result<Self> {
        let block = place.as_block().or_else(|| place.parent()?.as_block());
        let (Some(block), Some(function), Some(module)) = (block, place.function(), place.module())
        else {
            bail!(Owner, "the insertion point is not in a function.");
        };
        let context = module.context();
        let raw = unsafe { LLVMCreateBuilderInContext(context.raw()) };
        let next = place.as_instruction();
        unsafe {
            LLVMPositionBuilder(
                raw,
                block.raw_block(),
                next.map_or(std::ptr::null_mut(), |it| it.raw()),
            );
            // In a function with debug information a call must have a location.
            let subprogram = LLVMGetSubprogram(function.raw());
            if !subprogram.is_null() {
                let neighbour = next.or(block.last_instruction());
                let known = neighbour
                    .map(|it| LLVMInstructionGetDebugLoc(it.raw()))
                    .filter(|it| !it.is_null());
                let unknown = || {
                    LLVMDIBuilderCreateDebugLocation(
                        context.raw(),
                        0,
                        0,
                        subprogram,
                        std::ptr::null_mut(),
                    )
                };
                LLVMSetCurrentDebugLocation2(raw, known.unwrap_or_else(unknown));
            }
        }
        Ok(Self { raw, block, function, module, context, strings: RefCell::default() })
    }

    /// LLVM's builder, for a change to the module.
    pub fn raw(&self) -> LLVMBuilderRef {
        self.module.edit();
        self.raw
    }

    /// `operand` as a value that this function may use, of type `wanted` if that is given.
    pub fn operand(
        &self,
        operand: &Operand,
        wanted: Option<Type>,
        argument: &str,
    ) -> Result<Value> {
        let value = self.function.operand(operand, wanted, argument)?;
        if let Operand::Text(_) = operand {
            self.strings.borrow_mut().extend(value.as_variable());
        }
        Ok(value)
    }

    /// `ty` in this context, if values of it can be held in memory.
    pub fn sized(&self, ty: Type) -> Result<Type> {
        ty.in_context(self.context)?.require_sized("type")
    }

    /// Takes what LLVM has just built, and names it if it is an instruction with a result.
    ///
    /// # Safety
    /// `raw` is a live value.
    pub unsafe fn built(&self, raw: LLVMValueRef, name: &str) -> Result<Value> {
        let value = unsafe { Value::from_raw(raw) };
        self.strings.borrow_mut().clear();
        let is_new = || value.as_instruction().is_some() && value.name().is_empty();
        if !name.is_empty() && value.can_be_named() && is_new() {
            value.set_name(name)?;
        }
        Ok(value)
    }
}

impl Drop for Cursor {
    fn drop(&mut self) {
        self.strings.take().into_iter().for_each(GlobalVariable::delete_if_unused);
        unsafe { LLVMDisposeBuilder(self.raw) };
    }
}

impl Function {
    /// `operand` as a value that this function may use, of type `wanted` if that is given.
    pub fn operand(self, operand: &Operand, wanted: Option<Type>, argument: &str) -> Result<Value> {
        let Some(local) = operand.value().filter(|value| !value.is_constant()) else {
            return operand.constant(wanted, self.context(), self.module(), argument);
        };
        let ty = local.plain_type();
        if ty.is_void() || local.as_block().is_some() {
            return Err(local.mistyped(argument, "a value with a result"));
        }
        let is_placeless =
            local.is(LLVMIsAInlineAsm) || ty.kind() == crate::TypeKind::LLVMMetadataTypeKind;
        if !(is_placeless && local.context() == self.context()) {
            self.require_own(local, argument)?;
        }
        match wanted {
            Some(wanted) if wanted.raw() != ty.raw() => {
                Err(local.mistyped(argument, &format!("of type {wanted}")))
            }
            _ => Ok(local),
        }
    }

    /// Refuses an instruction, block or parameter of another function, or of none.
    pub fn require_own(self, local: Value, argument: &str) -> Result<()> {
        let owner = match local.function() {
            Some(owner) if owner == self => return Ok(()),
            Some(owner) => format!("belongs to `{}`", owner.name()),
            None => "is in no function".to_owned(),
        };
        let message = format!(
            "`{argument}` is {}, which {owner}; it cannot be used in `{}`.",
            local.describe(),
            self.name()
        );
        Err(Error::new(ErrorKind::Owner, message).with("argument", argument))
    }
}
