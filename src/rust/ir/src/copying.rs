//! Copying a function, or a whole module, into a module.
//!
//! What crosses to another module goes as bitcode: the linker consumes its source, and renames the
//! struct types that a mere clone would share with the user's original.

use crate::guard::guarded;
use crate::llvm_sys::{LLVMLinkage::*, prelude::*};
use crate::{Function, Module, OwnedContext, OwnedModule, Result, Value, bail, ffi, read};
use std::ffi::c_char;

unsafe extern "C" {
    fn llvmr_shares_labels(function: LLVMValueRef) -> bool;
    fn llvmr_copy_body(source: LLVMValueRef, target: LLVMValueRef);
    fn llvmr_extract_function(source: LLVMValueRef, name: *const c_char) -> LLVMModuleRef;
    fn llvmr_yield_flags(source: LLVMModuleRef, target: LLVMModuleRef);
    fn llvmr_locate_calls(module: LLVMModuleRef);
}

impl Module {
    /// Defines `name` as a copy of `function`, which may be of another module.
    pub fn copy_function(self, function: Function, name: &str) -> Result<Function> {
        let Some(home) = function.module().filter(|_| !function.is_declaration()) else {
            return self.declare_like(function, name);
        };
        if name.is_empty() || name.starts_with("llvm.") {
            bail!(Argument, "`id` cannot be empty, or start with \"llvm.\".");
        }
        if self.lookup(name).is_some_and(|existing| !existing.is_declaration()) {
            bail!(Argument, "the module already defines `{name}`.");
        }
        if home == self {
            self.verify_part(Some(function))?;
            if unsafe { llvmr_shares_labels(function.raw()) } {
                bail!(
                    Unsupported,
                    "a global holds labels of `fun`, so a copy would jump into the original. \
                     Copy it to another module."
                );
            }
            let copy = self.declare_like(function, name)?;
            let work = || unsafe { llvmr_copy_body(function.raw(), copy.edit()) };
            self.watch(guarded(self.context(), work))?;
            return Ok(copy);
        }
        home.verify()?;
        let is_needed =
            |other: Value| other != *function && !other.is_local() && !other.users().is_empty();
        if home.lookup(name).is_some_and(is_needed) {
            bail!(
                Argument,
                "`id` is `{name}`, which names something else that the module of `fun` uses."
            );
        }
        let c_name = ffi::c_string(name);
        let work = || unsafe { llvmr_extract_function(function.raw(), c_name.as_ptr()) };
        let extract = home.watch(guarded(home.context(), work))?;
        if extract.is_null() {
            bail!(
                Unsupported,
                "a copy of `fun` would part a routine from a global that holds its labels."
            );
        }
        let extract = unsafe { OwnedModule::adopt(extract) }?;
        self.require_compatible(extract.get())?;
        let copy = read::trusted_bitcode(&extract.get().bitcode()?, "linked", self.context())?;
        guarded(self.context(), || unsafe { llvmr_yield_flags(copy.get().edit(), self.raw()) })?;
        self.join(copy)?;
        // The linker has made the function; this only finds it.
        self.add_function(name, function.plain_signature())
    }

    /// Adds a copy of each of the modules, or of none.
    pub fn link(self, others: &[Module]) -> Result<()> {
        let sources: Vec<Vec<u8>> =
            others.iter().map(|other| other.bitcode()).collect::<Result<_>>()?;
        // The linker can fail half-way, so it has a trial first.
        let scratch = OwnedContext::default();
        let trial = read::trusted_bitcode(&self.bitcode()?, &self.name(), scratch.get())?;
        for (other, source) in others.iter().zip(&sources) {
            trial.get().require_compatible(*other)?;
            trial.get().link_bitcode(source)?;
        }
        sources.iter().try_for_each(|source| self.link_bitcode(source))
    }

    fn link_bitcode(self, bitcode: &[u8]) -> Result<()> {
        self.join(read::trusted_bitcode(bitcode, "linked", self.context())?)
    }

    fn join(self, other: OwnedModule) -> Result<()> {
        self.absorb(other)?;
        guarded(self.context(), || unsafe { llvmr_locate_calls(self.edit()) })
    }

    /// Refuses what the linker would join, though it means different things in the two modules.
    fn require_compatible(self, other: Module) -> Result<()> {
        let architecture =
            |module: Module| module.triple().split('-').next().unwrap_or_default().to_owned();
        let (own, foreign) = (architecture(self), architecture(other));
        if !own.is_empty() && !foreign.is_empty() && own != foreign {
            bail!(Owner, "code for {foreign} cannot join a module for {own}.");
        }
        let globals = other.functions().map(|it| *it).chain(other.variables().map(|it| *it));
        let matters =
            |it: &Value| !it.is_local() && (!it.is_declaration() || !it.users().is_empty());
        for added in globals.filter(matters) {
            let name = added.name();
            let Some(existing) = self.lookup(&name).filter(|it| !it.is_local()) else { continue };
            let is_strong =
                |it: Value| !it.is_declaration() && it.linkage() == Some(LLVMExternalLinkage);
            if is_strong(added) && is_strong(existing) {
                bail!(Argument, "both modules define `{name}`.");
            }
            if added.as_variable().is_some() != existing.as_variable().is_some() {
                bail!(Type, "`{name}` is a variable in one module and a function in the other.");
            }
            let Some(signatures) = added.as_function().zip(existing.as_function()) else {
                continue;
            };
            let (added, existing) =
                (signatures.0.plain_signature(), signatures.1.plain_signature());
            // C declares a function without a prototype as taking `...`.
            let is_open = |it: crate::Type| it.is_variadic() && it.parts().len() == 1;
            if !is_open(added) && !is_open(existing) && shape(added) != shape(existing) {
                bail!(Type, "`{name}` is {existing} in one module and {added} in the other.");
            }
        }
        Ok(())
    }
}

/// A type without the names of its structs, which differ between modules that share a context.
fn shape(ty: crate::Type) -> String {
    if !(ty.is_function() || ty.is_struct() || ty.is_array()) {
        return ty.text();
    }
    let parts: Vec<String> = ty.parts().into_iter().map(shape).collect();
    format!("{:?}{parts:?}{}", ty.length(), ty.is_variadic())
}
