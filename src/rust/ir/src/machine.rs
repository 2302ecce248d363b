//! Triples, data layouts, and code generation for any built-in target.

use crate::ffi::{self, c_string};
use crate::guard::guarded;
use crate::llvm_sys::{core::*, prelude::*, target::*, target_machine::*};
use crate::reply::{Answer, Reply, ask, ask_guarded, texts};
use crate::target::{self, HOST};
use crate::{Context, Error, ErrorKind, Module, OwnedContext, Result, Type, bail, read};
use once_cell::sync::Lazy;
use std::ffi::c_char;
use std::ptr::null_mut;

unsafe extern "C" {
    fn llvmr_is_triple(triple: *const c_char) -> bool;
    fn llvmr_lookup_target(triple: *const c_char, architecture: *const c_char, reply: &Reply);
    fn llvmr_target_names(reply: &Reply);
    fn llvmr_writes_objects(machine: LLVMTargetMachineRef) -> bool;
    fn llvmr_check_processor(
        machine: LLVMTargetMachineRef,
        cpu: *const c_char,
        features: *const c_char,
        reply: &Reply,
    );
    fn llvmr_retarget(module: LLVMModuleRef, machine: LLVMTargetMachineRef);
    fn llvmr_measure(layout: *const c_char, ty: LLVMTypeRef, reply: &Reply);
}

pub fn target_names() -> Result<Vec<String>> {
    Lazy::force(&HOST);
    ask(|reply| unsafe { llvmr_target_names(reply) }).map(texts)
}

/// The back end's name and the triple in full. `architecture`, unless empty, names the back end.
pub fn lookup_target(triple: &str, architecture: &str) -> Result<[String; 2]> {
    Lazy::force(&HOST);
    let (c_triple, c_architecture) = (c_string(triple), c_string(architecture));
    let found = ask(|reply| unsafe {
        llvmr_lookup_target(c_triple.as_ptr(), c_architecture.as_ptr(), reply)
    })?;
    texts(found).try_into().map_err(|_| {
        let (argument, given) =
            if architecture.is_empty() { ("triple", triple) } else { ("arch", architecture) };
        let expected = "for one of the back ends in getLLVMTargets()";
        Error::mismatch(ErrorKind::Argument, argument, expected, &format!("\"{given:.80}\""))
    })
}

/// Whether the layout is little-endian and its pointers' size; then the type's size and alignment.
pub fn measure(layout: &str, ty: Option<Type>) -> Result<Vec<Answer>> {
    let layout = c_string(layout);
    let Some(ty) = ty else {
        return ask(|reply| unsafe { llvmr_measure(layout.as_ptr(), null_mut(), reply) });
    };
    ty.require_sized("type")?;
    ask_guarded(ty.context(), |reply| unsafe { llvmr_measure(layout.as_ptr(), ty.raw(), reply) })
}

impl Module {
    pub fn set_layout(self, layout: &str) -> Result<()> {
        measure(layout, None)?;
        unsafe { LLVMSetDataLayout(self.edit(), c_string(layout).as_ptr()) };
        Ok(())
    }

    /// The empty triple names no target.
    pub fn set_triple(self, triple: &str) -> Result<()> {
        let text = c_string(triple);
        if !triple.is_empty() && !unsafe { llvmr_is_triple(text.as_ptr()) } {
            let (expected, given) =
                ("a triple with a known architecture", format!("\"{triple:.80}\""));
            return Err(Error::mismatch(ErrorKind::Argument, "str", expected, &given));
        }
        unsafe { LLVMSetTarget(self.edit(), text.as_ptr()) };
        Ok(())
    }
}

/// What to generate code for. LLVM's own machine lasts for one use, as a failure can spoil it.
pub struct Machine {
    pub triple: String,
    pub cpu: String,
    /// As in `+avx2,-avx512f`.
    pub features: String,
    /// The code generator's effort, from 0 to 3.
    pub level: u8,
    pub fast_selection: bool,
}

struct Generator(LLVMTargetMachineRef);

impl Drop for Generator {
    fn drop(&mut self) {
        unsafe { LLVMDisposeTargetMachine(self.0) };
    }
}

impl Machine {
    fn create(&self, cpu: &str, features: &str, context: Context) -> Result<Generator> {
        let [name, triple] = lookup_target(&self.triple, "")?;
        let [name, triple, cpu, features] = [&name, &triple, cpu, features].map(c_string);
        let raw = guarded(context, || unsafe {
            LLVMCreateTargetMachine(
                LLVMGetTargetFromName(name.as_ptr()),
                triple.as_ptr(),
                cpu.as_ptr(),
                features.as_ptr(),
                target::effort(self.level),
                LLVMRelocMode::LLVMRelocPIC,
                LLVMCodeModel::LLVMCodeModelDefault,
            )
        })?;
        if raw.is_null() {
            bail!(Unsupported, "LLVM has no code generator for {}.", self.triple);
        }
        Ok(Generator(raw))
    }

    /// LLVM prints a warning for a CPU or feature that it does not know, so a plain machine is
    /// asked about them first.
    fn generator(&self, context: Context) -> Result<Generator> {
        let plain = self.create("", "", context)?;
        let (cpu, features) = (c_string(&self.cpu), c_string(&self.features));
        ask(|reply| unsafe {
            llvmr_check_processor(plain.0, cpu.as_ptr(), features.as_ptr(), reply)
        })?;
        self.create(&self.cpu, &self.features, context)
    }

    /// The data layout; an error if LLVM cannot make such a machine.
    pub fn layout(&self) -> Result<String> {
        let context = OwnedContext::default();
        let generator = self.generator(context.get())?;
        unsafe {
            let layout = LLVMCreateTargetDataLayout(generator.0);
            let text = ffi::take_message(LLVMCopyStringRepOfTargetData(layout));
            LLVMDisposeTargetData(layout);
            Ok(text.unwrap_or_default())
        }
    }

    /// Object code, or assembly text, from a verified copy of `module`.
    pub fn emit(&self, module: Module, assembly: bool) -> Result<Vec<u8>> {
        let context = OwnedContext::default();
        let copy = read::trusted_bitcode(&module.bitcode()?, &module.name(), context.get())?;
        let generator = self.generator(context.get())?;
        if !assembly && !unsafe { llvmr_writes_objects(generator.0) } {
            bail!(
                Unsupported,
                "LLVM writes only assembly for {}, and no object code.",
                self.triple
            );
        }
        unsafe { llvmr_retarget(copy.get().edit(), generator.0) };
        // The new triple and layout have rules of their own.
        copy.get().verify()?;
        unsafe { LLVMSetTargetMachineFastISel(generator.0, self.fast_selection.into()) };
        let code = target::emit(generator.0, copy.get(), assembly);
        if crate::guard::is_damaged(context.get()) {
            std::mem::forget(generator);
        }
        code
    }
}
