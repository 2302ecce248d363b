//! Modules: ownership, contents, text and verification.

use crate::ffi::{self, c_string};
use crate::guard::{self, guarded};
use crate::llvm_sys::{bit_writer::*, core::*, prelude::*};
use crate::{
    Context, Error, ErrorKind, Function, GlobalVariable, Linker, OwnedContext, Result, Type, Value,
};
use crate::{bail, detached, per_thread};
use rustc_hash::FxHashMap;
use std::cell::Cell;
use std::ffi::{c_char, c_void};
use std::rc::{Rc, Weak};

per_thread! { static OWNERS: FxHashMap<Module, Weak<Disposer>>; }

unsafe extern "C" {
    fn llvmr_visit_structs(
        module: LLVMModuleRef,
        data: *mut c_void,
        visit: extern "C" fn(*mut c_void, LLVMTypeRef),
    );
    fn llvmr_clone_module(module: LLVMModuleRef) -> LLVMModuleRef;
    fn llvmr_verify(module: LLVMModuleRef, function: LLVMValueRef) -> *mut c_char;
}

/// The verifier prints the offending IR, which can be a whole function.
const LONGEST_COMPLAINT: usize = 4000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Module(LLVMModuleRef);

impl Module {
    /// # Safety
    /// The module outlives the result.
    pub unsafe fn from_raw(raw: LLVMModuleRef) -> Self {
        Self(raw)
    }

    /// The pointer, for reading.
    pub fn raw(self) -> LLVMModuleRef {
        self.0
    }

    /// The pointer, for a change: whatever was compiled or inferred from the module is now old.
    pub fn edit(self) -> LLVMModuleRef {
        if let Some(OwnedModule(owner)) = self.share() {
            owner.revision.set(owner.revision.get() + 1);
        }
        self.0
    }

    /// A count that goes up with every [`edit`](Self::edit).
    pub fn revision(self) -> u64 {
        self.share().map_or(0, |owner| owner.0.revision.get())
    }

    /// Another owner of this module, unless inkwell owns it.
    pub fn share(self) -> Option<OwnedModule> {
        OWNERS.with(|owners| owners.borrow().get(&self)?.upgrade()).map(OwnedModule)
    }

    pub fn context(self) -> Context {
        unsafe { Context::from_raw(LLVMGetModuleContext(self.0)) }
    }

    pub fn name(self) -> String {
        unsafe { ffi::counted_text(|length| LLVMGetModuleIdentifier(self.0, length)) }
    }

    pub fn set_name(self, name: &str) {
        unsafe { LLVMSetModuleIdentifier(self.edit(), name.as_ptr().cast(), name.len()) };
    }

    pub fn triple(self) -> String {
        unsafe { ffi::text(LLVMGetTarget(self.0)) }.unwrap_or_default()
    }

    pub fn layout(self) -> String {
        unsafe { ffi::text(LLVMGetDataLayoutStr(self.0)) }.unwrap_or_default()
    }

    pub fn functions(self) -> impl Iterator<Item = Function> {
        unsafe { ffi::linked(LLVMGetFirstFunction(self.0), LLVMGetNextFunction) }
            .filter_map(|raw| unsafe { Value::from_raw(raw) }.as_function())
    }

    pub fn variables(self) -> impl Iterator<Item = GlobalVariable> {
        unsafe { ffi::linked(LLVMGetFirstGlobal(self.0), LLVMGetNextGlobal) }
            .filter_map(|raw| unsafe { Value::from_raw(raw) }.as_variable())
    }

    pub fn aliases(self) -> impl Iterator<Item = Value> {
        unsafe { ffi::linked(LLVMGetFirstGlobalAlias(self.0), LLVMGetNextGlobalAlias) }
            .map(|raw| unsafe { Value::from_raw(raw) })
    }

    /// The named struct types that the module uses.
    pub fn structs(self) -> Vec<Type> {
        extern "C" fn visit(structs: *mut c_void, ty: LLVMTypeRef) {
            unsafe { (*structs.cast::<Vec<Type>>()).push(Type::from_raw(ty)) };
        }
        let mut structs: Vec<Type> = Vec::new();
        unsafe { llvmr_visit_structs(self.0, (&raw mut structs).cast(), visit) };
        structs
    }

    /// The function, variable or alias of that name.
    pub fn lookup(self, name: &str) -> Option<Value> {
        let c_name = c_string(name);
        unsafe {
            Value::from_nullable(LLVMGetNamedFunction(self.0, c_name.as_ptr()))
                .or_else(|| Value::from_nullable(LLVMGetNamedGlobal(self.0, c_name.as_ptr())))
                .or_else(|| {
                    let length = c_name.count_bytes();
                    Value::from_nullable(LLVMGetNamedGlobalAlias(self.0, c_name.as_ptr(), length))
                })
        }
    }

    pub fn text(self) -> Result<String> {
        let text = guarded(self.context(), || unsafe { LLVMPrintModuleToString(self.0) })?;
        Ok(unsafe { ffi::take_message(text) }.unwrap_or_default())
    }

    pub fn verify(self) -> Result<()> {
        self.verify_part(None)
    }

    /// Verifies one of the module's functions, or all of it.
    pub fn verify_part(self, function: Option<Function>) -> Result<()> {
        self.require_whole()?;
        let function = function.map_or(std::ptr::null_mut(), |function| function.raw());
        let complaints = guarded(self.context(), || unsafe { llvmr_verify(self.0, function) })?;
        let Some(complaints) = (unsafe { ffi::take_message(complaints) }) else { return Ok(()) };
        let shown: String = complaints.trim_end().chars().take(LONGEST_COMPLAINT).collect();
        bail!(Verification, "module `{}` is not valid IR:\n{shown}", self.name())
    }

    /// The bitcode of the module, which must verify.
    pub fn bitcode(self) -> Result<Vec<u8>> {
        self.verify()?;
        let buffer = guarded(self.context(), || unsafe { LLVMWriteBitcodeToMemoryBuffer(self.0) })?;
        Ok(unsafe { take_buffer(buffer) })
    }

    /// An independent copy in the same context.
    pub fn duplicate(self) -> Result<OwnedModule> {
        self.require_whole()?;
        let copy = self.watch(guarded(self.context(), || unsafe { llvmr_clone_module(self.0) }))?;
        unsafe { OwnedModule::adopt(copy) }
    }

    /// Takes the outcome of guarded work that tracks the module's values. A crash leaves them with
    /// listeners in dead stack frames, so that none may be deleted or replaced from then on.
    pub fn watch<T>(self, outcome: Result<T>) -> Result<T> {
        if let (Err(error), Some(OwnedModule(owner))) = (&outcome, self.share()) {
            owner.has_crashed.set(owner.has_crashed.get() || error.message == guard::CRASHED);
        }
        outcome
    }

    pub(crate) fn require_no_crash(self) -> Result<()> {
        if self.share().is_some_and(|owner| owner.0.has_crashed.get()) {
            bail!(
                Fatal,
                "LLVM crashed in module `{}` earlier. Go on with a copy: \
                 parseIR(showModule(module, TRUE)).",
                self.name()
            );
        }
        Ok(())
    }

    /// Moves the contents of `other`, which nothing else may share, into this module.
    pub fn absorb(self, other: OwnedModule) -> Result<()> {
        Linker::new(self)?.add(other)
    }
}

/// # Safety
/// `buffer` is a memory buffer that the caller owns; it is freed.
pub(crate) unsafe fn take_buffer(buffer: LLVMMemoryBufferRef) -> Vec<u8> {
    unsafe {
        let bytes = ffi::bytes(LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)).to_vec();
        LLVMDisposeMemoryBuffer(buffer);
        bytes
    }
}

/// A share in a module, which keeps its context alive and is freed with its last share.
#[derive(Clone)]
pub struct OwnedModule(Rc<Disposer>);

impl OwnedModule {
    pub fn new(name: &str, context: Context) -> Result<Self> {
        let name = c_string(name);
        unsafe { Self::adopt(LLVMModuleCreateWithNameInContext(name.as_ptr(), context.raw())) }
    }

    /// Gives `take` the module to keep or free. `None` if it has other shares.
    pub(crate) fn give_up<T>(self, take: impl FnOnce(LLVMModuleRef) -> T) -> Option<T> {
        let mut disposer = Rc::into_inner(self.0)?;
        disposer.owns = false;
        Some(take(disposer.module.0))
    }

    /// # Safety
    /// Nothing else owns `raw`.
    pub unsafe fn adopt(raw: LLVMModuleRef) -> Result<Self> {
        let module = Module(raw);
        let context = module.context().share().ok_or_else(|| {
            Error::new(ErrorKind::Internal, "the module's context belongs to another owner")
        })?;
        let (revision, has_crashed) = Default::default();
        let disposer = Rc::new(Disposer { module, context, revision, has_crashed, owns: true });
        OWNERS.with(|owners| owners.borrow_mut().insert(module, Rc::downgrade(&disposer)));
        Ok(Self(disposer))
    }

    pub fn get(&self) -> Module {
        self.0.module
    }
}

struct Disposer {
    module: Module,
    context: OwnedContext,
    revision: Cell<u64>,
    has_crashed: Cell<bool>,
    /// False once the linker has taken the module.
    owns: bool,
}

impl Drop for Disposer {
    fn drop(&mut self) {
        OWNERS.with(|owners| owners.borrow_mut().remove(&self.module));
        let is_damaged = guard::is_damaged(self.context.get());
        detached::discard(&detached::of_module(self.module), is_damaged);
        if self.owns && !is_damaged {
            unsafe { LLVMDisposeModule(self.module.0) };
        }
    }
}
