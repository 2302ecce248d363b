//! Text: many values at once, and C++ names.

use crate::llvm_sys::prelude::*;
use crate::value::raw_values;
use crate::{Block, Instruction, Result, Value, bail, ffi};
use std::ffi::{c_char, c_void};

/// The demangler recurses, at worst once for each character.
const LONGEST_MANGLED_NAME: usize = 16 << 10;

type Take = extern "C" fn(*mut c_void, *const c_char, usize);
type Printer = unsafe extern "C" fn(*mut LLVMValueRef, usize, *mut c_void, Take);

unsafe extern "C" {
    fn llvmr_print_instructions(
        values: *mut LLVMValueRef,
        count: usize,
        data: *mut c_void,
        take: Take,
    );
    fn llvmr_print_labels(values: *mut LLVMValueRef, count: usize, data: *mut c_void, take: Take);
    fn llvmr_demangle(name: *const c_char) -> *mut c_char;
}

/// `values` are of the class that `printer` takes.
fn print(printer: Printer, values: Vec<Value>) -> Vec<String> {
    extern "C" fn take(texts: *mut c_void, start: *const c_char, length: usize) {
        let text = String::from_utf8_lossy(unsafe { ffi::bytes(start, length) });
        unsafe { (*texts.cast::<Vec<String>>()).push(text.trim_start().to_owned()) };
    }
    let mut texts: Vec<String> = Vec::with_capacity(values.len());
    if !values.is_empty() {
        unsafe { printer(raw_values(&values), values.len(), (&raw mut texts).cast(), take) };
    }
    texts
}

/// The text of the instructions of a block, function or module, given in their order.
pub fn instruction_texts(instructions: &[Instruction]) -> Vec<String> {
    print(llvmr_print_instructions, instructions.iter().map(|it| **it).collect())
}

/// The name of each block, or else its number in the IR text.
pub fn block_labels(blocks: &[Block]) -> Result<Vec<String>> {
    if blocks.iter().any(|block| block.module() != blocks[0].module()) {
        bail!(Owner, "the blocks belong to different modules.");
    }
    let unnamed = blocks.iter().map(|block| **block).filter(|it| it.name().is_empty());
    let mut numbers = print(llvmr_print_labels, unnamed.collect()).into_iter();
    let label = |block: &Block| {
        Some(block.name()).filter(|name| !name.is_empty()).or_else(|| numbers.next())
    };
    Ok(blocks.iter().filter_map(label).collect())
}

/// The readable form of a C++, Rust or D symbol, and any other name as it is.
pub fn demangle(name: &str) -> Result<String> {
    if name.len() > LONGEST_MANGLED_NAME {
        bail!(Limit, "a name of more than {LONGEST_MANGLED_NAME} bytes cannot be demangled.");
    }
    let name = ffi::c_string(name);
    Ok(unsafe { ffi::take_message(llvmr_demangle(name.as_ptr())) }.unwrap_or_default())
}
