//! Values, and the ids by which R holds them.

use crate::llvm_sys::{LLVMOpcode, LLVMTypeKind, core::*, prelude::*};
use crate::{Context, Error, ErrorKind, Function, Module, Result, Type};
use crate::{bail, ffi, per_thread};
use rustc_hash::{FxHashMap, FxHashSet};
use slotmap::{Key, KeyData, SlotMap};
use std::ffi::{CStr, c_char};

slotmap::new_key_type! {
    /// Names a value for as long as it lives, and nothing afterwards.
    pub struct ValueId;
}

struct Tracked {
    value: Value,
    /// The type with its pointee, where LLVM's own says too little.
    remembered: Option<Type>,
}

#[derive(Default)]
struct Registry {
    tracked: SlotMap<ValueId, Tracked>,
    ids: FxHashMap<Value, ValueId>,
}

per_thread! {
    /// Never borrowed across a call into LLVM, which may report a deletion.
    static REGISTRY: Registry;
}

unsafe extern "C" {
    fn llvmr_watch(value: LLVMValueRef, notify: extern "C" fn(LLVMValueRef));
    fn llvmr_print_detached(value: LLVMValueRef) -> *mut c_char;
    fn llvmr_class_name(value: LLVMValueRef) -> *const c_char;
}

extern "C" fn on_deleted(raw: LLVMValueRef) {
    REGISTRY.with(|registry| {
        let registry = &mut *registry.borrow_mut();
        registry.ids.remove(&Value(raw)).map(|id| registry.tracked.remove(id))
    });
}

impl ValueId {
    /// The value, unless it was deleted.
    pub fn get(self) -> Option<Value> {
        REGISTRY.with(|registry| registry.borrow().tracked.get(self).map(|it| it.value))
    }

    /// Never zero.
    pub fn to_bits(self) -> u64 {
        self.data().as_ffi()
    }

    pub fn from_bits(bits: u64) -> Self {
        KeyData::from_ffi(bits).into()
    }
}

/// A live value. Code that deletes values must not use its copies of them afterwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(LLVMValueRef);

/// Declares a [`Value`] that is known to be of one LLVM class.
macro_rules! value_class {
    ($(#[$doc:meta])* $name:ident, $cast:ident, $test:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name($crate::Value);

        impl std::ops::Deref for $name {
            type Target = $crate::Value;
            fn deref(&self) -> &$crate::Value {
                &self.0
            }
        }

        impl $crate::Value {
            pub fn $cast(self) -> Option<$name> {
                self.is($test).then_some($name(self))
            }
        }
    };
}
pub(crate) use value_class;

value_class!(Instruction, as_instruction, LLVMIsAInstruction);
value_class!(Block, as_block, LLVMIsABasicBlock);

impl Value {
    /// # Safety
    /// `raw` is a live value.
    pub unsafe fn from_raw(raw: LLVMValueRef) -> Self {
        Self(raw)
    }

    /// # Safety
    /// `raw` is null or a live value.
    pub unsafe fn from_nullable(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw))
    }

    /// The pointer, for reading.
    pub fn raw(self) -> LLVMValueRef {
        self.0
    }

    /// The pointer, for a change; see [`Module::edit`].
    pub fn edit(self) -> LLVMValueRef {
        self.module().map(Module::edit);
        self.0
    }

    pub fn id(self) -> ValueId {
        let (id, is_new) = REGISTRY.with(|registry| {
            let Registry { tracked, ids } = &mut *registry.borrow_mut();
            let known = tracked.len();
            let track = || tracked.insert(Tracked { value: self, remembered: None });
            (*ids.entry(self).or_insert_with(track), tracked.len() > known)
        });
        if is_new {
            unsafe { llvmr_watch(self.0, on_deleted) };
        }
        id
    }

    /// Remembers what a pointer (or the pointers in an aggregate) made by llvmr points to.
    pub fn remember(self, ty: Type) -> Self {
        // Constants are shared by all their users, who may mean different pointees.
        if ty.raw() == self.raw_type() && ty.is_refined() && !self.is_constant() {
            let id = self.id();
            REGISTRY.with(|registry| registry.borrow_mut().tracked[id].remembered = Some(ty));
        }
        self
    }

    pub(crate) fn forget_type(self) {
        let id = self.id();
        REGISTRY.with(|registry| registry.borrow_mut().tracked[id].remembered = None);
    }

    pub(crate) fn remembered(self) -> Option<Type> {
        REGISTRY.with(|registry| {
            let registry = registry.borrow();
            registry.tracked.get(*registry.ids.get(&self)?)?.remembered
        })
    }

    /// Applies one of LLVM's `LLVMIsA...` tests.
    pub fn is(self, test: unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef) -> bool {
        !unsafe { test(self.0) }.is_null()
    }

    pub fn is_constant(self) -> bool {
        self.is(LLVMIsAConstant)
    }

    pub fn is_global(self) -> bool {
        self.is(LLVMIsAGlobalValue)
    }

    pub fn is_argument(self) -> bool {
        self.is(LLVMIsAArgument)
    }

    /// A call, invoke or callbr.
    pub fn is_call(self) -> bool {
        self.is(LLVMIsACallInst) || self.is(LLVMIsAInvokeInst) || self.is(LLVMIsACallBrInst)
    }

    pub fn opcode(self) -> Option<LLVMOpcode> {
        self.as_instruction().map(|_| unsafe { LLVMGetInstructionOpcode(self.0) })
    }

    /// The most specific LLVM class, which is also the class in R.
    pub fn class_name(self) -> &'static str {
        unsafe { CStr::from_ptr(llvmr_class_name(self.0)) }.to_str().unwrap_or("Value")
    }

    pub fn raw_type(self) -> LLVMTypeRef {
        unsafe { LLVMTypeOf(self.0) }
    }

    /// The type as LLVM has it, without a pointee; cheaper than [`ty`](Self::ty).
    pub fn plain_type(self) -> Type {
        unsafe { Type::from_raw(self.raw_type()) }
    }

    pub fn context(self) -> Context {
        unsafe { Context::from_raw(LLVMGetTypeContext(self.raw_type())) }
    }

    /// Empty for an unnamed value.
    pub fn name(self) -> String {
        unsafe { ffi::counted_text(|length| LLVMGetValueName2(self.0, length)) }
    }

    pub fn can_be_named(self) -> bool {
        let is_void = unsafe { LLVMGetTypeKind(self.raw_type()) } == LLVMTypeKind::LLVMVoidTypeKind;
        let is_local =
            self.is(LLVMIsAInstruction) || self.is_argument() || self.is(LLVMIsABasicBlock);
        !is_void && (is_local || self.is_global())
    }

    pub fn set_name(self, name: &str) -> Result<()> {
        if !self.can_be_named() {
            bail!(Argument, "{} cannot have a name.", self.describe());
        }
        unsafe { LLVMSetValueName2(self.edit(), name.as_ptr().cast(), name.len()) };
        Ok(())
    }

    pub fn text(self) -> String {
        let is_detached = crate::detached::root(self).is_some();
        let print = if is_detached { llvmr_print_detached } else { LLVMPrintValueToString };
        unsafe { ffi::take_message(print(self.0)) }.unwrap_or_default()
    }

    /// For messages, as in "the Argument `x` of type i32".
    pub fn describe(self) -> String {
        let (class, ty) = (self.class_name(), self.plain_type());
        match self.name() {
            name if name.is_empty() => format!("an unnamed {class} of type {ty}"),
            name => format!("the {class} `{name}` of type {ty}"),
        }
    }

    /// The error for a value that is not of the type that `argument` needs.
    pub fn mistyped(self, argument: &str, expected: &str) -> Error {
        Error::mismatch(ErrorKind::Type, argument, expected, &self.describe())
    }

    /// The block of an instruction, the function of a block or parameter.
    pub fn parent(self) -> Option<Value> {
        unsafe {
            if self.is(LLVMIsAInstruction) {
                Block::from_raw(LLVMGetInstructionParent(self.0)).map(|block| *block)
            } else if let Some(block) = self.as_block() {
                Self::from_nullable(LLVMGetBasicBlockParent(block.raw_block()))
            } else {
                self.is_argument().then(|| Self(LLVMGetParamParent(self.0)))
            }
        }
    }

    /// The function that holds an instruction, block or parameter.
    pub fn function(self) -> Option<Function> {
        let parent = self.parent()?;
        parent.as_function().or_else(|| parent.parent()?.as_function())
    }

    /// The module that holds the value or, for a constant, a global that it mentions.
    pub fn module(self) -> Option<Module> {
        let global = match self.function() {
            _ if self.is_global() => self,
            Some(function) => *function,
            None if !self.is_constant() => return crate::detached::home(self),
            None => *self.mentioned_globals().first()?,
        };
        let raw = unsafe { LLVMGetGlobalParent(global.0) };
        (!raw.is_null()).then(|| unsafe { Module::from_raw(raw) })
    }

    /// The globals that a constant is made of; a global is made of itself.
    pub fn mentioned_globals(self) -> Vec<Value> {
        if self.is_global() {
            return vec![self];
        }
        if !self.is_constant() || self.operand_count() == 0 {
            return Vec::new();
        }
        let (mut globals, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![self]);
        while let Some(constant) = pending.pop() {
            for part in constant.operands().into_iter().filter(|&part| seen.insert(part)) {
                if part.is_global() { globals.push(part) } else { pending.push(part) }
            }
        }
        globals
    }
}

impl Block {
    /// # Safety
    /// `raw` is null or a live block.
    pub unsafe fn from_raw(raw: LLVMBasicBlockRef) -> Option<Self> {
        (!raw.is_null()).then(|| Self(Value(unsafe { LLVMBasicBlockAsValue(raw) })))
    }

    pub fn raw_block(self) -> LLVMBasicBlockRef {
        unsafe { LLVMValueAsBasicBlock(self.raw()) }
    }
}

/// A slice of values as the array that LLVM's C API takes and does not change.
pub(crate) fn raw_values(values: &[Value]) -> *mut LLVMValueRef {
    values.as_ptr().cast_mut().cast()
}
