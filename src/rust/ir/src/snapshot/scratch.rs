//! A module that passes may change: a copy, or one that its owner gives up.

use std::ffi::{c_char, c_void};
use std::ptr::null_mut;

use rustc_hash::FxHashMap;

use super::{attribute_kind, blocks_of, chain, instructions_of, name_of};
use crate::llvm_sys::bit_reader::LLVMParseBitcodeInContext2;
use crate::llvm_sys::bit_writer::LLVMWriteBitcodeToMemoryBuffer;
use crate::llvm_sys::core::*;
use crate::llvm_sys::error::LLVMConsumeError;
use crate::llvm_sys::prelude::*;
use crate::llvm_sys::transforms::pass_builder::*;
use crate::llvm_sys::{LLVMAttributeFunctionIndex, LLVMOpcode};
use crate::{Result, bail};

unsafe extern "C" {
    fn llvmr_source_name_of_local(local: LLVMValueRef, length: &mut usize) -> *const c_char;
}

/// The name in the source, where that is known. clang numbers the second `i` of a function.
pub(super) fn local_name(local: LLVMValueRef) -> String {
    let mut length = 0;
    // SAFETY: `local` is an alloca of a live scratch module, which owns the bytes.
    let name = unsafe {
        let start = llvmr_source_name_of_local(local, &mut length);
        std::slice::from_raw_parts(start.cast::<u8>(), length)
    };
    if name.is_empty() { name_of(local) } else { String::from_utf8_lossy(name).into_owned() }
}

/// A copy has a context of its own, because a context never frees the metadata of a clone.
pub(super) struct Scratch {
    pub context: LLVMContextRef,
    pub module: LLVMModuleRef,
    is_copy: bool,
}

/// What normalising loses, by call instruction. It neither adds nor removes the calls noted here.
#[derive(Default)]
pub(super) struct Notes {
    pub positions: FxHashMap<LLVMValueRef, u32>,
    pub variables: FxHashMap<LLVMValueRef, String>,
}

extern "C" fn ignore_diagnostic(_: LLVMDiagnosticInfoRef, _: *mut c_void) {}

impl Scratch {
    /// # Safety
    /// `module` must be alive and valid.
    pub unsafe fn copy_of(module: LLVMModuleRef) -> Result<Self> {
        // SAFETY: the caller's promise; the reader does not keep the buffer.
        unsafe {
            let mut scratch =
                Self { context: LLVMContextCreate(), module: null_mut(), is_copy: true };
            LLVMContextSetDiagnosticHandler(scratch.context, Some(ignore_diagnostic), null_mut());
            let bitcode = LLVMWriteBitcodeToMemoryBuffer(module);
            let failed = LLVMParseBitcodeInContext2(scratch.context, bitcode, &mut scratch.module);
            LLVMDisposeMemoryBuffer(bitcode);
            if failed != 0 {
                bail!(Internal, "could not copy the module for analysis.");
            }
            Ok(scratch)
        }
    }

    /// # Safety
    /// `module` must be valid, and outlive the result.
    pub unsafe fn over(module: LLVMModuleRef) -> Self {
        // SAFETY: the caller's promise.
        Self { context: unsafe { LLVMGetModuleContext(module) }, module, is_copy: false }
    }

    pub fn functions(&self) -> impl Iterator<Item = LLVMValueRef> {
        // SAFETY: the module lives as long as `self`.
        chain(unsafe { LLVMGetFirstFunction(self.module) }, LLVMGetNextFunction)
    }

    pub fn globals(&self) -> impl Iterator<Item = LLVMValueRef> {
        // SAFETY: the module lives as long as `self`.
        chain(unsafe { LLVMGetFirstGlobal(self.module) }, LLVMGetNextGlobal)
    }

    /// Moves locals to registers, and leaves blocks and calls as they are.
    pub fn normalise(&self) -> Result<Notes> {
        let mut notes = Notes::default();
        // SAFETY: the module is valid, and handles hear of what is deleted from it.
        unsafe {
            for function in self.functions() {
                LLVMRemoveEnumAttributeAtIndex(
                    function,
                    LLVMAttributeFunctionIndex,
                    attribute_kind("optnone"),
                );
                for (position, inst) in (0..).zip(blocks_of(function).flat_map(instructions_of)) {
                    notes.add(inst, position);
                }
            }
            let options = LLVMCreatePassBuilderOptions();
            let error = LLVMRunPasses(
                self.module,
                c"function(sroa<preserve-cfg>)".as_ptr(),
                null_mut(),
                options,
            );
            LLVMDisposePassBuilderOptions(options);
            if !error.is_null() {
                LLVMConsumeError(error);
                bail!(Internal, "could not normalise the module for analysis.");
            }
        }
        Ok(notes)
    }
}

impl Notes {
    fn add(&mut self, inst: LLVMValueRef, position: u32) {
        // SAFETY: `inst` is an instruction of a live scratch module.
        unsafe {
            match LLVMGetInstructionOpcode(inst) {
                LLVMOpcode::LLVMCall | LLVMOpcode::LLVMInvoke
                    if LLVMIsAIntrinsicInst(inst).is_null() =>
                {
                    self.positions.insert(inst, position);
                }
                LLVMOpcode::LLVMStore => {
                    let (value, address) = (LLVMGetOperand(inst, 0), LLVMGetOperand(inst, 1));
                    if self.positions.contains_key(&value) && !LLVMIsAAllocaInst(address).is_null()
                    {
                        let name = local_name(address);
                        // clang's names for the slots of a parameter and of the result.
                        let name = name.strip_suffix(".addr").unwrap_or(&name);
                        if !name.is_empty() && name != "retval" {
                            self.variables.entry(value).or_insert_with(|| name.to_owned());
                        }
                    }
                }
                _ => {}
            }
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if self.is_copy {
            // SAFETY: the context is ours, and frees the module with itself.
            unsafe { LLVMContextDispose(self.context) }
        }
    }
}
