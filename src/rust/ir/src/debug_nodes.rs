//! Debug information: the fields of its nodes, and a module's as a whole.

use crate::ffi::c_string;
use crate::guard::guarded;
use crate::llvm_sys::prelude::*;
use crate::reply::{Answer, Reply, ask, ask_guarded, texts};
use crate::{Context, Function, Metadata, Module, Result};
use std::ffi::c_char;

unsafe extern "C" {
    fn llvmr_debug_field(item: LLVMMetadataRef, name: *const c_char, reply: &Reply);
    fn llvmr_debug_nodes(module: LLVMModuleRef, reply: &Reply);
    fn llvmr_strip_debug_info(module: LLVMModuleRef, function: LLVMValueRef) -> bool;
    fn llvmr_sdk_version(module: LLVMModuleRef, reply: &Reply);
    fn llvmr_debug_basic_type(
        module: LLVMModuleRef,
        name: *const c_char,
        size: u64,
        alignment: u32,
        encoding: u32,
        reply: &Reply,
    );
    fn llvmr_debug_pointer_type(
        module: LLVMModuleRef,
        base: LLVMMetadataRef,
        name: *const c_char,
        reply: &Reply,
    );
}

impl Metadata {
    /// A field from the table in `shim/debug_nodes.cpp`; `None` if the item's class lacks it.
    pub fn debug_field(self, name: &str, context: Context) -> Result<Option<Answer>> {
        let name = c_string(name);
        let read = |reply: &_| unsafe { llvmr_debug_field(self.raw(), name.as_ptr(), reply) };
        Ok(ask_guarded(context, read)?.pop())
    }

    /// The same without a guard, which costs more than the reading, for what clang has written.
    pub(crate) fn trusted_field(self, name: &str) -> Option<Answer> {
        let name = c_string(name);
        ask(|reply| unsafe { llvmr_debug_field(self.raw(), name.as_ptr(), reply) }).ok()?.pop()
    }
}

impl Module {
    /// The compile units, subprograms, global variables, types and scopes, by group.
    pub fn debug_nodes(self) -> Result<Vec<(String, Vec<Metadata>)>> {
        let mut groups: Vec<(String, Vec<Metadata>)> = Vec::new();
        let find = |reply: &_| unsafe { llvmr_debug_nodes(self.raw(), reply) };
        for answer in ask_guarded(self.context(), find)? {
            match (answer, groups.last_mut()) {
                (Answer::Text(name), _) => groups.push((name, Vec::new())),
                (node, Some((_, nodes))) => nodes.extend(node.metadata()),
                (_, None) => {}
            }
        }
        Ok(groups)
    }

    /// Strips one of the module's functions, or all of it, and says whether anything went.
    pub fn strip_debug_info(self, function: Option<Function>) -> Result<bool> {
        let function = function.map_or(std::ptr::null_mut(), |function| function.raw());
        guarded(self.context(), || unsafe { llvmr_strip_debug_info(self.edit(), function) })
    }

    pub fn sdk_version(self) -> Result<String> {
        let read = |reply: &_| unsafe { llvmr_sdk_version(self.raw(), reply) };
        Ok(texts(ask_guarded(self.context(), read)?).concat())
    }

    /// `size` and `alignment` are in bits; `encoding` is DWARF's number.
    pub fn debug_basic_type(
        self,
        name: &str,
        size: u64,
        alignment: u32,
        encoding: u32,
    ) -> Result<Option<Answer>> {
        let name = c_string(name);
        let make = |reply: &_| unsafe {
            llvmr_debug_basic_type(self.raw(), name.as_ptr(), size, alignment, encoding, reply)
        };
        Ok(ask(make)?.pop())
    }

    /// `base` belongs to the module's context; `None` is void.
    pub fn debug_pointer_type(self, base: Option<Metadata>, name: &str) -> Result<Option<Answer>> {
        let (base, name) = (Metadata::raw_or_null(base), c_string(name));
        Ok(ask(|reply| unsafe {
            llvmr_debug_pointer_type(self.raw(), base, name.as_ptr(), reply)
        })?
        .pop())
    }
}
