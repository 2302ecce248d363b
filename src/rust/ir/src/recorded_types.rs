//! Keeps the pointees of a function's signature, or of a global variable, in the IR itself, so
//! that they survive cloning, text and bitcode.
//!
//! The `!llvmr.type` attachment is a tuple with one entry per part. An entry is the name of a
//! flavour (`!"SEXPType"`), `!{!"pointer", entry}`, `!{<poison of an aggregate or number>, entries of
//! its parts, names of its fields}`, or `!""` for nothing known. Users save this in their files: only add to it.

use crate::llvm_sys::{core::*, prelude::*};
use crate::{Context, Flavour, Type, Value, ffi};

const ATTACHMENT: &str = "llvmr.type";
/// Stops a cycle in metadata from a file.
const DEEPEST_ENTRY: u32 = 16;

fn attachment_kind(context: Context) -> u32 {
    unsafe {
        LLVMGetMDKindIDInContext(context.raw(), ATTACHMENT.as_ptr().cast(), ATTACHMENT.len() as u32)
    }
}

pub(crate) fn string(text: &str, context: Context) -> LLVMMetadataRef {
    unsafe { LLVMMDStringInContext2(context.raw(), text.as_ptr().cast(), text.len()) }
}

pub(crate) fn tuple(mut items: Vec<LLVMMetadataRef>, context: Context) -> LLVMMetadataRef {
    unsafe { LLVMMDNodeInContext2(context.raw(), items.as_mut_ptr(), items.len()) }
}

fn encode(ty: Type) -> LLVMMetadataRef {
    let context = ty.context();
    let head = match (ty.flavour().class(), ty.pointee()) {
        (Some(class), _) => return string(class, context),
        (_, Some(_)) => string("pointer", context),
        _ if ty.is_sized() => unsafe { LLVMValueAsMetadata(LLVMGetPoison(ty.raw())) },
        _ => return string("", context),
    };
    let parts = if ty.is_refined() { ty.parts() } else { Vec::new() };
    let names = ty.field_names().into_iter().map(|name| string(&name, context));
    tuple(
        std::iter::once(head).chain(parts.into_iter().map(encode)).chain(names).collect(),
        context,
    )
}

/// The operands of a node. Each is null, a constant, or metadata wrapped as a value.
fn items(node: Value) -> Vec<Option<Value>> {
    if !node.is(LLVMIsAMDNode) {
        return Vec::new();
    }
    unsafe {
        let mut raw = vec![std::ptr::null_mut(); LLVMGetMDNodeNumOperands(node.raw()) as usize];
        LLVMGetMDNodeOperands(node.raw(), raw.as_mut_ptr());
        raw.into_iter().map(|item| Value::from_nullable(item)).collect()
    }
}

fn text(item: Value) -> Option<String> {
    let mut length = 0;
    let read = || unsafe { ffi::bytes(LLVMGetMDString(item.raw(), &mut length), length as usize) };
    item.is(LLVMIsAMDString).then(read).map(|bytes| String::from_utf8_lossy(bytes).into_owned())
}

fn decode(entry: Option<Value>, depth: u32) -> Option<Type> {
    let entry = entry.filter(|_| depth < DEEPEST_ENTRY)?;
    if let Some(class) = text(entry) {
        return Some(Type::flavoured(Flavour::from_class(&class)?, entry.context()));
    }
    let items = items(entry);
    let (&head, rest) = items.split_first()?;
    match head? {
        head if head.is_constant() => Some(decode_parts(head.plain_type(), rest, depth + 1)),
        _ => Some(
            Type::opaque_pointer(entry.context()).pointing_to(decode(*rest.first()?, depth + 1)?),
        ),
    }
}

/// An entry that contradicts LLVM's type is ignored.
fn decode_as(plain: Type, entry: Option<Value>, depth: u32) -> Type {
    let decoded = plain.may_hold_pointer().then(|| decode(entry, depth)).flatten();
    decoded.filter(|decoded| decoded.raw() == plain.raw()).unwrap_or(plain)
}

fn decode_parts(plain: Type, entries: &[Option<Value>], depth: u32) -> Type {
    let own = plain.parts();
    let names: Vec<String> =
        entries.iter().skip(own.len()).filter_map(|&entry| text(entry?)).collect();
    let names = if plain.is_struct() && names.len() == own.len() { names } else { Vec::new() };
    let parts = own.into_iter().zip(entries).map(|(part, &entry)| decode_as(part, entry, depth));
    plain.with_parts(parts.collect(), names)
}

impl Type {
    fn may_hold_pointer(self) -> bool {
        !(self.is_integer() || self.is_floating() || self.is_void())
    }
}

/// Records `ty`, the type of a function or of what a variable stores, if LLVM's says less.
pub(crate) fn record(global: Value, ty: Type) {
    if ty.is_refined() {
        let parts = if ty.is_function() { ty.parts() } else { vec![ty] };
        let node = tuple(parts.into_iter().map(encode).collect(), ty.context());
        unsafe { LLVMGlobalSetMetadata(global.edit(), attachment_kind(ty.context()), node) };
    }
}

/// The type of a function or of what a variable stores, with whatever was recorded.
pub(crate) fn recorded(global: Value) -> Type {
    let context = global.context();
    let (plain, node) = unsafe {
        let mut count = 0;
        let attached = LLVMGlobalCopyAllMetadata(global.raw(), &mut count);
        let node = (0..count as u32)
            .find(|&at| LLVMValueMetadataEntriesGetKind(attached, at) == attachment_kind(context))
            .map(|at| LLVMValueMetadataEntriesGetMetadata(attached, at))
            .map(|node| Value::from_raw(LLVMMetadataAsValue(context.raw(), node)));
        LLVMDisposeValueMetadataEntries(attached);
        (Type::from_raw(LLVMGlobalGetValueType(global.raw())), node)
    };
    let Some(entries) = node.map(items) else { return plain };
    if plain.is_function() {
        decode_parts(plain, &entries, 0)
    } else {
        decode_as(plain, entries.first().copied().flatten(), 0)
    }
}
