//! Moving modules into another.

use crate::guard::{guarded, is_damaged};
use crate::llvm_sys::prelude::*;
use crate::{Context, Module, OwnedModule, Result, bail};
use std::ffi::c_void;

unsafe extern "C" {
    fn llvmr_new_linker(target: LLVMModuleRef) -> *mut c_void;
    fn llvmr_link_in(linker: *mut c_void, target: LLVMModuleRef, source: LLVMModuleRef) -> bool;
    fn llvmr_free_linker(linker: *mut c_void);
    fn llvmr_share_debug_types(context: LLVMContextRef, shared: bool);
}

impl Context {
    /// Whether the modules that are read from now on share the debug information of each C++ class.
    /// Otherwise every file's copy of a method lands in one bucket of a hash table.
    pub fn share_debug_types(self, shared: bool) {
        unsafe { llvmr_share_debug_types(self.raw(), shared) };
    }
}

/// Making one walks all the types and metadata of its target, so one should serve every module
/// that goes there. It must not outlive the target, which nothing else may change meanwhile.
pub struct Linker {
    raw: *mut c_void,
    target: Module,
}

impl Linker {
    pub fn new(target: Module) -> Result<Self> {
        let module = target.edit();
        let raw =
            target.watch(guarded(target.context(), || unsafe { llvmr_new_linker(module) }))?;
        Ok(Self { raw, target })
    }

    /// Moves in the contents of `source`, which nothing else may share.
    pub fn add(&mut self, source: OwnedModule) -> Result<()> {
        let (context, target) = (self.target.context(), self.target.edit());
        let link = |source| guarded(context, || unsafe { llvmr_link_in(self.raw, target, source) });
        let is_near = source.get().context() == context;
        let Some(failed) = is_near.then(|| source.give_up(link)).flatten() else {
            bail!(Internal, "only an unshared module of the same context can be linked in");
        };
        if self.target.watch(failed)? {
            bail!(Fatal, "the modules could not be linked");
        }
        Ok(())
    }
}

impl Drop for Linker {
    fn drop(&mut self) {
        if !is_damaged(self.target.context()) {
            unsafe { llvmr_free_linker(self.raw) };
        }
    }
}
