//! Metadata: items, attachments and a module's named nodes.

use crate::ffi::c_string;
use crate::llvm_sys::{core::*, prelude::*};
use crate::reply::{Answer, Reply, ask, ask_guarded, texts};
use crate::{Context, Module, Result, Value, bail};
use std::ffi::{CStr, c_char};
use std::ptr::null_mut;

unsafe extern "C" {
    fn llvmr_metadata_class(item: LLVMMetadataRef) -> *const c_char;
    fn llvmr_metadata_holder(context: LLVMContextRef, item: LLVMMetadataRef) -> LLVMValueRef;
    fn llvmr_held_metadata(value: LLVMValueRef) -> LLVMMetadataRef;
    fn llvmr_metadata_contents(item: LLVMMetadataRef, reply: &Reply);
    fn llvmr_metadata_text(item: LLVMMetadataRef, module: LLVMModuleRef, reply: &Reply);
    fn llvmr_metadata_kinds(context: LLVMContextRef, reply: &Reply);
    fn llvmr_attachments(value: LLVMValueRef, reply: &Reply);
    fn llvmr_attach(value: LLVMValueRef, kind: *const c_char, node: LLVMMetadataRef, reply: &Reply);
    fn llvmr_metadata_names(module: LLVMModuleRef, reply: &Reply);
    fn llvmr_named_nodes(module: LLVMModuleRef, name: *const c_char, reply: &Reply);
    fn llvmr_append_named_node(
        module: LLVMModuleRef,
        name: *const c_char,
        node: LLVMMetadataRef,
        reply: &Reply,
    );
    fn llvmr_is_used_by_metadata(value: LLVMValueRef) -> bool;
    fn llvmr_is_node(item: LLVMMetadataRef) -> bool;
}

/// A live item, good for one call from R. Keep the id of its [`holder`](Self::holder) for longer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Metadata(LLVMMetadataRef);

impl Metadata {
    /// # Safety
    /// `raw` is live metadata.
    pub(crate) unsafe fn from_raw(raw: LLVMMetadataRef) -> Self {
        Self(raw)
    }

    pub(crate) fn raw(self) -> LLVMMetadataRef {
        self.0
    }

    pub(crate) fn raw_or_null(item: Option<Self>) -> LLVMMetadataRef {
        item.map_or(null_mut(), Self::raw)
    }

    pub fn string(text: &str, context: Context) -> Self {
        Self(unsafe { LLVMMDStringInContext2(context.raw(), text.as_ptr().cast(), text.len()) })
    }

    pub fn constant(value: Value) -> Result<Self> {
        if !value.is_constant() {
            return Err(value.mistyped("values", "constants, globals or metadata"));
        }
        Ok(Self(unsafe { LLVMValueAsMetadata(value.raw()) }))
    }

    /// The operands belong to `context`.
    pub fn tuple(operands: &[Option<Self>], context: Context) -> Result<Self> {
        if operands
            .iter()
            .flatten()
            .any(|it| matches!(it.class_name(), "LocalAsMetadata" | "DIArgList"))
        {
            bail!(Argument, "A metadata node cannot hold the values of a function.");
        }
        let mut raw: Vec<_> = operands.iter().copied().map(Self::raw_or_null).collect();
        Ok(Self(unsafe { LLVMMDNodeInContext2(context.raw(), raw.as_mut_ptr(), raw.len()) }))
    }

    /// The value that stands for this item, whose id tells when the item is gone.
    pub fn holder(self, context: Context) -> Value {
        unsafe { Value::from_raw(llvmr_metadata_holder(context.raw(), self.0)) }
    }

    pub fn held_by(holder: Value) -> Option<Self> {
        let raw = unsafe { llvmr_held_metadata(holder.raw()) };
        (!raw.is_null()).then_some(Self(raw))
    }

    /// The most specific LLVM class, which is also the class in R.
    pub fn class_name(self) -> &'static str {
        unsafe { CStr::from_ptr(llvmr_metadata_class(self.0)) }.to_str().unwrap_or("Metadata")
    }

    pub fn is_node(self) -> bool {
        unsafe { llvmr_is_node(self.0) }
    }

    /// A node's operands, a string's text, or the value that the item wraps.
    pub fn contents(self) -> Result<Vec<Answer>> {
        ask(|reply| unsafe { llvmr_metadata_contents(self.0, reply) })
    }

    /// IR text, with nodes numbered as in `module`.
    pub fn text(self, module: Module) -> Result<String> {
        let print = |reply: &_| unsafe { llvmr_metadata_text(self.0, module.raw(), reply) };
        Ok(texts(ask_guarded(module.context(), print)?).concat())
    }

    fn require_node(item: Option<Self>) -> Result<LLVMMetadataRef> {
        if item.is_some_and(|item| !item.is_node()) {
            bail!(Argument, "Only a metadata node can be attached or listed.");
        }
        Ok(Self::raw_or_null(item))
    }
}

pub struct Attachment {
    pub number: u32,
    pub kind: String,
    pub node: Metadata,
}

impl Value {
    fn require_attachable(self) -> Result<()> {
        if self.is(LLVMIsAInstruction) || self.is(LLVMIsAGlobalObject) {
            Ok(())
        } else {
            Err(self.mistyped("obj", "an Instruction, Function or GlobalVariable"))
        }
    }

    /// The debug location comes first.
    pub fn attachments(self) -> Result<Vec<Attachment>> {
        self.require_attachable()?;
        let found = ask(|reply| unsafe { llvmr_attachments(self.raw(), reply) })?;
        let kinds =
            texts(ask(|reply| unsafe { llvmr_metadata_kinds(self.context().raw(), reply) })?);
        let attachment = |pair: &[Answer]| {
            let number = pair[0].number()? as u32;
            Some(Attachment {
                number,
                kind: kinds.get(number as usize)?.clone(),
                node: pair[1].metadata()?,
            })
        };
        Ok(found.chunks_exact(2).filter_map(attachment).collect())
    }

    pub fn is_used_by_metadata(self) -> bool {
        unsafe { llvmr_is_used_by_metadata(self.raw()) }
    }

    /// `None` removes the attachment.
    pub fn attach(self, kind: &str, node: Option<Metadata>) -> Result<()> {
        self.require_attachable()?;
        let (kind, node) = (checked_name(kind)?, Metadata::require_node(node)?);
        ask(|reply| unsafe { llvmr_attach(self.edit(), kind.as_ptr(), node, reply) }).map(drop)
    }
}

fn checked_name(name: &str) -> Result<std::ffi::CString> {
    if name.is_empty() {
        bail!(Argument, "`id` must not be empty.");
    }
    Ok(c_string(name))
}

impl Module {
    pub fn metadata_names(self) -> Result<Vec<String>> {
        ask(|reply| unsafe { llvmr_metadata_names(self.raw(), reply) }).map(texts)
    }

    pub fn named_nodes(self, name: &str) -> Result<Vec<Answer>> {
        ask(|reply| unsafe { llvmr_named_nodes(self.raw(), c_string(name).as_ptr(), reply) })
    }

    /// `None` only makes the name exist.
    pub fn append_named_node(self, name: &str, node: Option<Metadata>) -> Result<()> {
        let (name, node) = (checked_name(name)?, Metadata::require_node(node)?);
        ask(|reply| unsafe { llvmr_append_named_node(self.edit(), name.as_ptr(), node, reply) })
            .map(drop)
    }
}
