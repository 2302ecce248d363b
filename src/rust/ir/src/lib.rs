//! Checked handles over LLVM.
//!
//! [`Context`], [`Module`], [`Type`] and [`Value`] are plain copies of LLVM's pointers, good for
//! one call from R. What outlives a call holds an owner ([`OwnedModule`], [`OwnedContext`]) or an
//! id ([`ValueId`], [`TypeId`]), which is checked when it is turned back. Nothing here is `Send`.

pub mod assembly;
pub mod attributes;
mod builder;
mod call_site;
mod callees;
mod constants;
mod context;
mod copying;
mod debug_nodes;
mod detached;
mod editing;
mod error;
pub mod ffi;
mod flow;
mod function;
mod global;
pub mod guard;
pub mod host_code;
mod intrinsics;
mod linker;
pub mod machine;
mod metadata;
mod module;
pub mod passes;
mod pointee;
mod properties;
pub mod read;
mod recorded_types;
mod reply;
mod shared_symbols;
pub mod snapshot;
pub mod source_types;
pub mod target;
pub mod text;
mod types;
mod uses;
mod value;
mod walk;

pub use builder::{Builder, Call, Cursor, Successors};
pub use call_site::{Bundle, CallSite};
pub use callees::Callees;
pub use constants::{Contents, Operand};
pub use context::{Context, OwnedContext, with_inkwell_module};
pub use error::{Error, ErrorKind, Field, Result};
pub use flow::Flow;
pub use function::Function;
pub use global::{GlobalVariable, LINKAGES};
pub use inkwell;
pub use inkwell::llvm_sys;
pub use intrinsics::Intrinsic;
pub use linker::Linker;
pub use metadata::Metadata;
pub use module::{Module, OwnedModule};
pub use reply::Answer;
pub use shared_symbols::SymbolReader;
pub use types::{Flavour, Type, TypeId, TypeKind};
pub use value::{Block, Instruction, Value, ValueId};
