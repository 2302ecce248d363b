//! Small helpers for LLVM's C conventions.

use crate::llvm_sys::{core::LLVMDisposeMessage, error::*};
use crate::{Error, ErrorKind, Result};
use std::ffi::{CStr, CString, c_char};

/// `text` up to its first NUL, which no R string has.
pub fn c_string(text: &str) -> CString {
    CString::new(text.split('\0').next().unwrap_or_default()).unwrap_or_default()
}

/// # Safety
/// `start` is null or points to `length` bytes that outlive the result.
pub unsafe fn bytes<'a>(start: *const c_char, length: usize) -> &'a [u8] {
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start.cast(), length) } }
}

/// Copies the text that `read` gives along with its length.
///
/// # Safety
/// `read` returns null, or a pointer to as many bytes as it stores in its argument.
pub unsafe fn counted_text(read: impl FnOnce(&mut usize) -> *const c_char) -> String {
    let mut length = 0;
    let start = read(&mut length);
    String::from_utf8_lossy(unsafe { bytes(start, length) }).into_owned()
}

/// # Safety
/// `text` is null or NUL-terminated.
pub unsafe fn text(text: *const c_char) -> Option<String> {
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

/// # Safety
/// `message` is null or a string that LLVM gave away; it is freed.
pub unsafe fn take_message(message: *mut c_char) -> Option<String> {
    let copy = unsafe { text(message) };
    unsafe { LLVMDisposeMessage(message) };
    copy
}

/// # Safety
/// `error` is null or an unconsumed LLVM error.
pub unsafe fn take_error(error: LLVMErrorRef, kind: ErrorKind) -> Result<()> {
    if error.is_null() {
        return Ok(());
    }
    unsafe {
        let message = LLVMGetErrorMessage(error);
        let copy = text(message).unwrap_or_default();
        LLVMDisposeErrorMessage(message);
        Err(Error::new(kind, copy))
    }
}

/// Walks one of LLVM's null-terminated linked lists.
///
/// # Safety
/// `next` may be applied to every element of the list that starts at `first`.
pub unsafe fn linked<T>(
    first: *mut T,
    next: unsafe extern "C" fn(*mut T) -> *mut T,
) -> impl Iterator<Item = *mut T> {
    let present = |item: *mut T| (!item.is_null()).then_some(item);
    std::iter::successors(present(first), move |&item| present(unsafe { next(item) }))
}

/// Declares per-thread state that is never dropped: at exit LLVM may be gone already.
#[macro_export]
macro_rules! per_thread {
    ($(#[$doc:meta])* static $name:ident: $type:ty;) => {
        thread_local! {
            $(#[$doc])*
            static $name: &'static std::cell::RefCell<$type> = Box::leak(Box::default());
        }
    };
}
