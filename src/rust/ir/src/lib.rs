//! Checked handles over LLVM.

mod error;

pub use error::{Error, ErrorKind, Field, Result};
pub use inkwell;
pub use inkwell::llvm_sys;
