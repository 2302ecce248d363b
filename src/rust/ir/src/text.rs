//! Text: many values at once, and C++ names.

use crate::llvm_sys::prelude::*;
use crate::value::raw_values;
use crate::{Block, Module, Result, Value, bail, ffi};
use std::ffi::{c_char, c_void};

/// The demangler recurses, at worst once for each character.
const LONGEST_MANGLED_NAME: usize = 16 << 10;

unsafe extern "C" {
    fn llvmr_print_all(
        module: LLVMModuleRef,
        values: *mut LLVMValueRef,
        count: usize,
        data: *mut c_void,
        take: extern "C" fn(*mut c_void, *const c_char, usize),
    );
    fn llvmr_demangle(name: *const c_char) -> *mut c_char;
}

impl Module {
    /// The text of instructions, and the labels of blocks, of this module. Printing them one by one
    /// would number their function afresh for each.
    pub fn texts(self, values: &[Value]) -> Vec<String> {
        extern "C" fn take(texts: *mut c_void, start: *const c_char, length: usize) {
            let text = String::from_utf8_lossy(unsafe { ffi::bytes(start, length) });
            unsafe { (*texts.cast::<Vec<String>>()).push(text.trim_start().to_owned()) };
        }
        let mut texts: Vec<String> = Vec::with_capacity(values.len());
        unsafe {
            llvmr_print_all(
                self.raw(),
                raw_values(values),
                values.len(),
                (&raw mut texts).cast(),
                take,
            )
        };
        texts
    }

    /// The name of each block, or else its number in the IR text.
    pub fn block_labels(self, blocks: &[Block]) -> Vec<String> {
        let unnamed: Vec<Value> =
            blocks.iter().map(|block| **block).filter(|it| it.name().is_empty()).collect();
        let mut numbers = self.texts(&unnamed).into_iter().map(|text| text.replace('%', ""));
        let label = |block: &Block| {
            Some(block.name()).filter(|name| !name.is_empty()).or_else(|| numbers.next())
        };
        blocks.iter().filter_map(label).collect()
    }
}

/// The readable form of a C++, Rust or D symbol, and any other name as it is.
pub fn demangle(name: &str) -> Result<String> {
    if name.len() > LONGEST_MANGLED_NAME {
        bail!(Limit, "a name of more than {LONGEST_MANGLED_NAME} bytes cannot be demangled.");
    }
    let name = ffi::c_string(name);
    Ok(unsafe { ffi::take_message(llvmr_demangle(name.as_ptr())) }.unwrap_or_default())
}
