//! Contexts, which own types and constants.

use crate::llvm_sys::{core::*, prelude::*};
use crate::{detached, guard, per_thread, types};
use rustc_hash::FxHashMap;
use std::mem::ManuallyDrop;
use std::rc::{Rc, Weak};

per_thread! { static OWNERS: FxHashMap<Context, Weak<Disposer>>; }

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Context(LLVMContextRef);

impl Context {
    /// # Safety
    /// The context outlives the result.
    pub unsafe fn from_raw(raw: LLVMContextRef) -> Self {
        Self(raw)
    }

    pub fn raw(self) -> LLVMContextRef {
        self.0
    }

    /// Another owner of this context, unless inkwell owns it.
    pub fn share(self) -> Option<OwnedContext> {
        OWNERS.with(|owners| owners.borrow().get(&self)?.upgrade()).map(OwnedContext)
    }
}

/// A share in a context, which is freed with its last share.
#[derive(Clone)]
pub struct OwnedContext(Rc<Disposer>);

impl OwnedContext {
    pub fn get(&self) -> Context {
        self.0.0
    }
}

impl Default for OwnedContext {
    fn default() -> Self {
        let context = Context(unsafe { LLVMContextCreate() });
        guard::listen(context, false);
        let disposer = Rc::new(Disposer(context));
        OWNERS.with(|owners| owners.borrow_mut().insert(context, Rc::downgrade(&disposer)));
        Self(disposer)
    }
}

struct Disposer(Context);

impl Drop for Disposer {
    fn drop(&mut self) {
        OWNERS.with(|owners| owners.borrow_mut().remove(&self.0));
        types::forget_context(self.0);
        detached::discard(&detached::of_context(self.0), guard::is_damaged(self.0));
        if !guard::take_damaged(self.0) {
            unsafe { LLVMContextDispose(self.0.0) };
        }
    }
}

/// Lends `work` an inkwell module in a context of its own. inkwell would free both even after LLVM
/// was stopped half-way in them, so this does it only if the context is whole.
pub fn with_inkwell_module<T>(
    name: &str,
    work: impl FnOnce(&inkwell::module::Module<'_>) -> T,
) -> T {
    let owner = ManuallyDrop::new(inkwell::context::Context::create());
    let module = ManuallyDrop::new(owner.create_module(name));
    let result = work(&module);
    if !guard::is_damaged(Context(owner.raw())) {
        drop(ManuallyDrop::into_inner(module));
        drop(ManuallyDrop::into_inner(owner));
    }
    result
}
