//! Changes that the JIT makes to its copy of a module. Each needs a verified module.

use crate::ffi::c_string;
use crate::llvm_sys::prelude::*;
use crate::{Function, Module};
use std::ffi::{c_char, c_void};

unsafe extern "C" {
    fn llvmr_limit_alignment(function: LLVMValueRef, bytes: u32);
    fn llvmr_split_multiply_adds(function: LLVMValueRef);
    fn llvmr_replace_ifuncs(module: LLVMModuleRef);
    fn llvmr_hidden_support_symbol(name: *const c_char) -> *const c_void;
}

/// What R promises of the address of a vector's elements.
pub const R_ALIGNMENT: usize = 8;

/// Withdraws the claims that memory which could be R's is better aligned than R makes it. The
/// optimiser restores those that it can prove.
pub fn limit_alignment(function: Function) {
    unsafe { llvmr_limit_alignment(function.edit(), R_ALIGNMENT as u32) };
}

/// Turns each `llvm.fmuladd` into a product and a sum, which are rounded one by one.
pub fn split_multiply_adds(function: Function) {
    unsafe { llvmr_split_multiply_adds(function.edit()) };
}

/// Only the dynamic loader binds an ifunc, so each becomes a function that asks its resolver.
pub fn replace_ifuncs(module: Module) {
    unsafe { llvmr_replace_ifuncs(module.edit()) };
}

/// A symbol of the C compiler's support library that no shared library exports.
pub fn hidden_support_symbol(name: &str) -> Option<usize> {
    let address = unsafe { llvmr_hidden_support_symbol(c_string(name).as_ptr()) };
    (!address.is_null()).then_some(address as usize)
}
