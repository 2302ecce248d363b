//! Modules from IR text and bitcode.

use crate::guard::guarded;
use crate::llvm_sys::{bit_reader::*, core::*, prelude::*};
use crate::{Context, Error, ErrorKind, Module, OwnedContext, OwnedModule, Result};
use crate::{bail, ffi};
use std::ffi::{c_char, c_int};

mod isolate;
mod typed_pointers;

/// LLVM's parser recurses on brackets.
pub const DEEPEST_NESTING: usize = 500;

unsafe extern "C" {
    fn llvmr_parse_into(
        module: LLVMModuleRef,
        text: *const u8,
        length: usize,
        line: &mut c_int,
        column: &mut c_int,
    ) -> *mut c_char;
}

pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xC0\xDE") || bytes.starts_with(b"\xDE\xC0\x17\x0B")
}

/// Parses IR text into a new module called `name`.
pub fn parse(text: &[u8], name: &str, context: Context) -> Result<OwnedModule> {
    let module = OwnedModule::new(name, context)?;
    parse_into(text, name, module.get())?;
    Ok(module)
}

/// Adds the definitions in IR text to `module`, or else leaves it as it was.
pub fn extend(text: &[u8], name: &str, module: Module) -> Result<()> {
    parse_into(text, name, module.duplicate()?.get())?;
    parse_into(text, name, module)
}

fn parse_into(text: &[u8], name: &str, module: Module) -> Result<()> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    if text.starts_with(b"\xFF\xFE") || text.starts_with(b"\xFE\xFF") {
        bail!(Parse, "{name}: the text is UTF-16; save it as UTF-8.");
    }
    if nesting(text) > DEEPEST_NESTING {
        bail!(Limit, "{name}: brackets are nested more than {DEEPEST_NESTING} deep.");
    }
    let (mut line, mut column) = (0, 0);
    let complaint = match crate::assembly::first_bad_constraints(text) {
        Some((offset, error)) => {
            let lines = || text[..offset].split(|&byte| byte == b'\n');
            (line, column) =
                (lines().count() as c_int, lines().next_back().map_or(0, <[u8]>::len) as c_int);
            Some(error.message)
        }
        None => {
            let complaint = guarded(module.context(), || unsafe {
                llvmr_parse_into(module.edit(), text.as_ptr(), text.len(), &mut line, &mut column)
            })?;
            unsafe { ffi::take_message(complaint) }
        }
    };
    let Some(complaint) = complaint else {
        typed_pointers::record(text, module);
        return Ok(());
    };
    let source = text.split(|&byte| byte == b'\n').nth((line.max(1) - 1) as usize);
    let source = String::from_utf8_lossy(source.unwrap_or_default());
    let source: String = source.trim_end().chars().take(200).collect();
    let message = format!("{name}:{line}:{}: {complaint}\n{source}", column + 1);
    Err(Error::new(ErrorKind::Parse, message).with("lineNum", line).with("colNum", column))
}

/// The greatest depth of brackets outside strings and comments.
fn nesting(text: &[u8]) -> usize {
    let (mut depth, mut deepest, mut skip_to) = (0_usize, 0, None);
    for &byte in text {
        match (skip_to, byte) {
            (Some(end), _) => skip_to = (byte != end).then_some(end),
            (None, b'"') => skip_to = Some(b'"'),
            (None, b';') => skip_to = Some(b'\n'),
            (None, b'(' | b'[' | b'{' | b'<') => depth += 1,
            (None, b')' | b']' | b'}' | b'>') => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

/// Reads bitcode that llvmr or its clang has just written.
pub fn trusted_bitcode(bytes: &[u8], name: &str, context: Context) -> Result<OwnedModule> {
    let name = ffi::c_string(name);
    let mut module = std::ptr::null_mut();
    unsafe {
        let start = bytes.as_ptr().cast();
        let buffer = LLVMCreateMemoryBufferWithMemoryRange(start, bytes.len(), name.as_ptr(), 0);
        let read = || LLVMParseBitcodeInContext2(context.raw(), buffer, &mut module);
        let failed = guarded(context, read);
        LLVMDisposeMemoryBuffer(buffer);
        if failed? != 0 {
            bail!(Parse, "the bitcode is not valid");
        }
        OwnedModule::adopt(module)
    }
}

/// Reads bitcode from anywhere. LLVM's reader corrupts memory on damaged input, so a child
/// process reads it first and hands back a clean copy.
pub fn bitcode(bytes: &[u8], name: &str, context: Context) -> Result<OwnedModule> {
    if !is_bitcode(bytes) {
        let cause = if bytes.is_empty() { "it is empty" } else { "it is not bitcode" };
        bail!(Parse, "cannot read {name}: {cause}.");
    }
    let rewrite = || {
        let scratch = OwnedContext::default();
        let module = trusted_bitcode(bytes, name, scratch.get())?;
        // The printer visits parts of a damaged module that the verifier does not.
        module.get().text()?;
        module.get().bitcode()
    };
    match isolate::in_child_process(bytes.len(), rewrite)? {
        Ok(clean) => trusted_bitcode(&clean, name, context),
        Err(cause) => bail!(
            Parse,
            "cannot read {name}: the bitcode is damaged, or from an LLVM newer than {}. {cause}",
            crate::target::llvm_version().0
        ),
    }
}
