//! Compiles modules for the host and links them into the process.
//!
//! Nothing here runs the code that it compiles: that code may raise an R error, which jumps, so it
//! is entered from C, at the addresses that this crate gives.

mod code;
mod engine;
mod foreign_abi;
pub mod inspect;
mod library;
mod machine_code;
mod routine;
mod shape;
mod source_abi;
mod support;
pub mod symbols;
mod trampoline;
mod unit;

pub use code::{Code, CodeOptions};
pub use engine::{Engine, Lifetime};
pub use llvmr_ir::guard::{Remark, RemarkKind};
pub use machine_code::MachineCode;
pub use routine::{Form, Parameter, Passing, Returned, Routine, parameter_names};
pub use shape::{Extended, Member, Pointee, Shape};
pub use unit::{Level, host_copy};
