//! Functions, their parameters and their blocks.

use crate::attributes::{Attribute, Place, Site};
use crate::ffi::{self, c_string};
use crate::llvm_sys::core::*;
use crate::value::value_class;
use crate::{Block, Error, ErrorKind, Flavour, Instruction, Module, Result, Type, Value};
use crate::{bail, recorded_types};

const HIGHEST_CONVENTION: u32 = 1023;

value_class!(Function, as_function, LLVMIsAFunction);

impl Module {
    /// Adds a function of type `signature`. A function of that name is given back as it is.
    pub fn add_function(self, name: &str, signature: Type) -> Result<Function> {
        if let Some(existing) = self.lookup(name) {
            return existing.as_function().ok_or_else(|| {
                Error::new(ErrorKind::Argument, format!("`{name}` is a global variable already."))
            });
        }
        let signature = signature.in_context(self.context())?;
        if !signature.is_function() {
            return Err(signature.unsuitable("type", "a function type"));
        }
        let c_name = c_string(name);
        let function = Function(unsafe {
            Value::from_raw(LLVMAddFunction(self.edit(), c_name.as_ptr(), signature.raw()))
        });
        recorded_types::record(*function, signature);
        Ok(function)
    }

    /// Adds a function as `Function()` does: a struct parameter is passed `byval`, and a string
    /// result is noted in the module's metadata. If `finish` fails, nothing is added.
    pub fn define_routine(
        self,
        name: &str,
        result: Type,
        parameters: &[Type],
        variadic: bool,
        finish: impl FnOnce(Function) -> Result<()>,
    ) -> Result<Function> {
        let by_address = |ty: &Type| {
            if ty.is_struct() { ty.require_sized("paramTypes")?.pointer(0) } else { Ok(*ty) }
        };
        let passed: Vec<Type> = parameters.iter().map(by_address).collect::<Result<_>>()?;
        let signature = result.in_context(self.context())?.function(&passed, variadic)?;
        let existed = self.lookup(name).is_some();
        let function = self.add_function(name, signature)?;
        if existed {
            return finish(function).map(|()| function);
        }
        for (parameter, ty) in function.parameters().into_iter().zip(&signature.parts()[1..]) {
            parameter.remember(*ty);
        }
        let mut structs = (0..).zip(parameters).filter(|(_, ty)| ty.is_struct());
        let by_value = Attribute::named("ByVal")?;
        let outcome = structs
            .try_for_each(|(at, _)| Site::new(*function, Place::Parameter(at))?.add(&by_value))
            .and_then(|()| finish(function));
        if let Err(error) = outcome {
            unsafe { LLVMDeleteFunction(function.edit()) };
            return Err(error);
        }
        if result.flavour() == Flavour::String {
            function.note_string_result(self);
        }
        Ok(function)
    }

    /// Declares, under `name`, a function that is called as `model` is.
    pub fn declare_like(self, model: Function, name: &str) -> Result<Function> {
        let signature = model.signature().in_context(self.context())?;
        let existed = self.lookup(name).is_some();
        let function = self.add_function(name, signature)?;
        if function.plain_signature().raw() != signature.raw() {
            let existing = function.plain_signature();
            bail!(Type, "`{name}` is in this module already, as {existing} and not {signature}.");
        }
        if !existed {
            function.set_calling_convention(model.calling_convention()?)?;
            Site::copy_abi(*model, *function)?;
            for (parameter, original) in function.parameters().into_iter().zip(model.parameters()) {
                parameter.set_name(&original.name())?;
            }
        }
        Ok(function)
    }
}

impl Function {
    /// The function's type as LLVM has it; cheaper than [`signature`](Self::signature).
    pub fn plain_signature(self) -> Type {
        unsafe { Type::from_raw(LLVMGlobalGetValueType(self.raw())) }
    }

    /// The function's type with the pointees that `Function()` was given, and none inferred.
    pub fn declared_signature(self) -> Type {
        recorded_types::recorded(*self)
    }

    pub fn result_type(self) -> Type {
        unsafe { Type::from_raw(LLVMGetReturnType(self.plain_signature().raw())) }
    }

    pub fn parameters(self) -> Vec<Value> {
        let count = unsafe { LLVMCountParams(self.raw()) };
        (0..count)
            .map(|index| unsafe { Value::from_raw(LLVMGetParam(self.raw(), index)) })
            .collect()
    }

    pub fn blocks(self) -> impl Iterator<Item = Block> {
        unsafe { ffi::linked(LLVMGetFirstBasicBlock(self.raw()), LLVMGetNextBasicBlock) }
            .filter_map(|raw| unsafe { Block::from_raw(raw) })
    }

    pub fn instructions(self) -> impl Iterator<Item = Instruction> {
        self.blocks().flat_map(Block::instructions)
    }

    pub fn add_block(self, name: &str) -> Result<Block> {
        if self.name().starts_with("llvm.") {
            bail!(Argument, "the intrinsic `{}` cannot have a body.", self.name());
        }
        let (context, name) = (self.context().raw(), c_string(name));
        unsafe {
            Block::from_raw(LLVMAppendBasicBlockInContext(context, self.edit(), name.as_ptr()))
        }
        .ok_or_else(|| Error::new(ErrorKind::Internal, "LLVM made no block"))
    }

    fn string_result_key(self) -> std::ffi::CString {
        c_string(&format!("{}ReturnType", self.name()))
    }

    pub fn has_string_result_note(self) -> bool {
        let key = self.string_result_key();
        let notes =
            |module: Module| unsafe { LLVMGetNamedMetadataNumOperands(module.raw(), key.as_ptr()) };
        self.result_type().is_pointer() && self.module().is_some_and(|module| notes(module) > 0)
    }

    /// Adds the named metadata `<name>ReturnType` that Rllvm scripts look for.
    pub fn note_string_result(self, module: Module) {
        let context = module.context();
        let note =
            recorded_types::tuple(vec![recorded_types::string("StringType", context)], context);
        unsafe {
            let note = LLVMMetadataAsValue(context.raw(), note);
            LLVMAddNamedMetadataOperand(module.edit(), self.string_result_key().as_ptr(), note);
        }
    }
}

impl Value {
    /// Of a function or a call.
    pub fn calling_convention(self) -> Result<u32> {
        match self.as_function() {
            Some(_) => Ok(unsafe { LLVMGetFunctionCallConv(self.raw()) }),
            None if self.is_call() => Ok(unsafe { LLVMGetInstructionCallConv(self.raw()) }),
            None => Err(self.mistyped("fun", "a Function or a call")),
        }
    }

    /// A function's direct calls change with it: a mismatch would be undefined behaviour.
    pub fn set_calling_convention(self, convention: u32) -> Result<()> {
        self.calling_convention()?;
        if convention > HIGHEST_CONVENTION {
            let expected = format!("at most {HIGHEST_CONVENTION}");
            return Err(Error::mismatch(
                ErrorKind::Argument,
                "conv",
                &expected,
                &convention.to_string(),
            ));
        }
        if self.is_call() {
            unsafe { LLVMSetInstructionCallConv(self.edit(), convention) };
            return Ok(());
        }
        unsafe { LLVMSetFunctionCallConv(self.edit(), convention) };
        let mut calls = self.users().into_iter().filter(|user| user.callee() == Some(self));
        calls.try_for_each(|call| call.set_calling_convention(convention))
    }

    /// The position of a parameter, from 0.
    pub fn parameter_index(self) -> Option<u32> {
        let parameters = self.parent()?.as_function()?.parameters();
        parameters.into_iter().position(|parameter| parameter == self).map(|index| index as u32)
    }
}
