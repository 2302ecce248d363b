//! Flags, effects and other properties of instructions.

use crate::llvm_sys::{LLVMOpcode::*, core::*, prelude::*};
use crate::{Instruction, Result, Type, Value, bail};
use std::ffi::{CStr, c_char};

/// An entry of the table in `shim/properties.cpp`.
#[repr(C)]
struct Predicate {
    name: *const c_char,
    holds: extern "C" fn(LLVMValueRef) -> bool,
}

unsafe extern "C" {
    fn llvmr_predicates(count: &mut usize) -> *const Predicate;
    fn llvmr_sync_scope(access: LLVMValueRef) -> u32;
    fn llvmr_replace_fast_math_flags(operation: LLVMValueRef, bits: u32);
}

/// In the order of LLVM's bits.
const FAST_MATH_FLAGS: [&str; 7] = ["reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"];

/// By LLVM's number, which skips 3.
const ORDERINGS: [&str; 8] = [
    "NotAtomic",
    "Unordered",
    "Monotonic",
    "",
    "Acquire",
    "Release",
    "AcquireRelease",
    "SequentiallyConsistent",
];

impl Value {
    /// Applies the predicate, or the test for an operator class, that LLVM calls `name`. One that
    /// does not apply to such a value is false.
    pub fn satisfies(self, name: &str) -> Result<bool> {
        let mut count = 0;
        let table = unsafe { std::slice::from_raw_parts(llvmr_predicates(&mut count), count) };
        let is_it =
            |it: &&Predicate| unsafe { CStr::from_ptr(it.name) }.to_bytes() == name.as_bytes();
        match table.iter().find(is_it) {
            Some(predicate) => Ok((predicate.holds)(self.raw())),
            None => bail!(Internal, "there is no predicate `{name}`"),
        }
    }

    fn accesses_memory(self) -> bool {
        matches!(self.opcode(), Some(LLVMLoad | LLVMStore | LLVMAtomicRMW | LLVMAtomicCmpXchg))
    }

    fn require_aligned(self, argument: &str) -> Result<()> {
        if self.accesses_memory()
            || self.is(LLVMIsAAllocaInst)
            || self.is(LLVMIsAGlobalVariable)
            || self.is(LLVMIsAFunction)
        {
            return Ok(());
        }
        Err(self.mistyped(argument, "a load, store, alloca, atomic operation or global"))
    }

    /// In bytes; 0 for a global that leaves it to the target.
    pub fn alignment(self) -> Result<u32> {
        self.require_aligned("x").map(|()| unsafe { LLVMGetAlignment(self.raw()) })
    }

    /// `bytes` is a power of two.
    pub fn align_to(self, bytes: u32) -> Result<()> {
        self.require_aligned("var").map(|()| unsafe { LLVMSetAlignment(self.edit(), bytes) })
    }

    /// 0 for none, 1 for `local_unnamed_addr` and 2 for `unnamed_addr`.
    pub fn unnamed_address(self) -> Result<u32> {
        self.require_global().map(|()| unsafe { LLVMGetUnnamedAddress(self.raw()) } as u32)
    }

    pub fn set_unnamed_address(self, kind: u32) -> Result<()> {
        use crate::llvm_sys::LLVMUnnamedAddr::*;
        let kind = match kind {
            0 => LLVMNoUnnamedAddr,
            1 => LLVMLocalUnnamedAddr,
            _ => LLVMGlobalUnnamedAddr,
        };
        self.require_global().map(|()| unsafe { LLVMSetUnnamedAddress(self.edit(), kind) })
    }

    fn require_global(self) -> Result<()> {
        if self.is_global() {
            Ok(())
        } else {
            Err(self.mistyped("x", "a Function or GlobalVariable"))
        }
    }

    /// An element of any constant aggregate, such as one that is all zeros.
    pub fn aggregate_element(self, index: u32) -> Option<Value> {
        let element =
            || unsafe { Value::from_nullable(LLVMGetAggregateElement(self.raw(), index)) };
        self.is_constant().then(element)?
    }
}

impl Instruction {
    /// The instruction, if it passes one of LLVM's `LLVMIsA...` tests.
    pub(crate) fn require(
        self,
        test: unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef,
        expected: &str,
    ) -> Result<Self> {
        if self.is(test) { Ok(self) } else { Err(self.mistyped("x", expected)) }
    }

    fn require_access(self) -> Result<()> {
        if self.accesses_memory() {
            return Ok(());
        }
        Err(self.mistyped("x", "a load, store or atomic operation"))
    }

    pub fn allocated_type(self) -> Result<Type> {
        self.require(LLVMIsAAllocaInst, "an AllocaInst")?;
        let plain = unsafe { Type::from_raw(LLVMGetAllocatedType(self.raw())) };
        Ok(self.pointee().filter(|known| known.raw() == plain.raw()).unwrap_or(plain))
    }

    /// The name and number of the atomic ordering; for a `cmpxchg`, that on success.
    pub fn ordering(self) -> Result<(&'static str, u32)> {
        let number = match self.opcode() {
            Some(LLVMAtomicCmpXchg) => unsafe { LLVMGetCmpXchgSuccessOrdering(self.raw()) },
            Some(LLVMFence) => unsafe { LLVMGetOrdering(self.raw()) },
            _ => self.require_access().map(|()| unsafe { LLVMGetOrdering(self.raw()) })?,
        };
        Ok((ORDERINGS[number as usize], number as u32))
    }

    pub fn sync_scope(self) -> Result<u32> {
        self.ordering().map(|_| unsafe { llvmr_sync_scope(self.raw()) })
    }

    pub fn set_volatile(self, volatile: bool) -> Result<()> {
        self.require_access().map(|()| unsafe { LLVMSetVolatile(self.edit(), volatile.into()) })
    }

    pub fn set_in_bounds(self, in_bounds: bool) -> Result<()> {
        self.require(LLVMIsAGetElementPtrInst, "a GetElementPtrInst")?;
        // LLVM's own setter leaves behind the `nusw` that `inbounds` implies.
        let flags = unsafe { LLVMGEPGetNoWrapFlags(self.raw()) };
        let bits = crate::llvm_sys::LLVMGEPFlagInBounds | crate::llvm_sys::LLVMGEPFlagNUSW;
        unsafe {
            LLVMGEPSetNoWrapFlags(self.edit(), if in_bounds { flags | bits } else { flags & !bits })
        };
        Ok(())
    }

    /// Replaces the flags with those of these IR keywords.
    pub fn set_fast_math_flags(self, keywords: Vec<&str>) -> Result<()> {
        if !self.satisfies("FPMathOperator")? {
            return Err(self.mistyped("x", "a floating-point operation"));
        }
        let mut bits = 0;
        for keyword in keywords {
            bits |= match FAST_MATH_FLAGS.iter().position(|&known| known == keyword) {
                Some(at) => 1 << at,
                None if keyword == "fast" => crate::llvm_sys::LLVMFastMathAll,
                None => bail!(
                    Argument,
                    "`{keyword}` is not one of fast, {}.",
                    FAST_MATH_FLAGS.join(", ")
                ),
            };
        }
        unsafe { llvmr_replace_fast_math_flags(self.edit(), bits) };
        Ok(())
    }
}
