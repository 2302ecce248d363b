//! Fills the analyses' snapshot from a module.

mod arrays;
mod constants;
mod debug_info;
mod instructions;
mod scratch;

use std::ffi::c_char;

use llvmr_analysis::api;
use llvmr_analysis::generated_wrappers::attribute_to_authors;
use llvmr_analysis::snapshot::{
    FuncId, Function, Global, GlobalId, Operand, Param, Snapshot, SourceFile, Type,
};
use rustc_hash::FxHashMap;

use crate::Result;
use crate::llvm_sys::core::*;
use crate::llvm_sys::prelude::*;
use crate::llvm_sys::target::{LLVMGetModuleDataLayout, LLVMTargetDataRef};
use crate::llvm_sys::{LLVMAttributeFunctionIndex, LLVMLinkage, LLVMTypeKind};
use scratch::{Notes, Scratch};

/// What a snapshot may do to its module.
#[derive(Clone, Copy)]
pub enum Original {
    Unchanged,
    /// Its locals move to registers. That saves a copy, which takes most of the time.
    Normalised,
}

/// Takes a snapshot of `module`, with its locals in registers. Functions and blocks keep their order.
///
/// # Safety
/// `module` must be alive and must have passed the verifier.
pub unsafe fn take(module: LLVMModuleRef, original: Original) -> Result<Snapshot> {
    // SAFETY: the caller's promise.
    let scratch = match original {
        Original::Unchanged => unsafe { Scratch::copy_of(module)? },
        Original::Normalised => unsafe { Scratch::over(module) },
    };
    let notes = scratch.normalise()?;
    let mut snapshot = Lowering::new(&scratch, notes).run();
    attribute_to_authors(&mut snapshot);
    Ok(snapshot)
}

/// Invariant, here and in the submodules: every LLVM reference points into `scratch`, which is
/// valid and does not change.
struct Lowering<'a> {
    scratch: &'a Scratch,
    notes: Notes,
    layout: LLVMTargetDataRef,
    /// Functions and globals.
    symbols: FxHashMap<LLVMValueRef, Operand>,
    files: Vec<SourceFile>,
    file_ids: FxHashMap<LLVMMetadataRef, u32>,
}

impl<'a> Lowering<'a> {
    fn new(scratch: &'a Scratch, notes: Notes) -> Self {
        let functions = scratch
            .functions()
            .enumerate()
            .map(|(index, value)| (value, Operand::Function(FuncId::new(index))));
        let globals = scratch
            .globals()
            .enumerate()
            .map(|(index, value)| (value, Operand::Global(GlobalId::new(index), 0)));
        // SAFETY: the invariant.
        let layout = unsafe { LLVMGetModuleDataLayout(scratch.module) };
        Self {
            scratch,
            notes,
            layout,
            symbols: functions.chain(globals).collect(),
            files: Vec::new(),
            file_ids: FxHashMap::default(),
        }
    }

    fn run(mut self) -> Snapshot {
        let scratch = self.scratch;
        let globals = scratch.globals().map(|global| self.global(global)).collect();
        let functions = scratch.functions().map(|function| self.function(function)).collect();
        Snapshot { functions, globals, files: self.files }
    }

    fn global(&self, global: LLVMValueRef) -> Global {
        // SAFETY: the invariant.
        let (value, constant) =
            unsafe { (LLVMGetInitializer(global), LLVMIsGlobalConstant(global) != 0) };
        Global {
            name: name_of(global),
            constant,
            // SAFETY: the invariant.
            bytes: self.size(unsafe { LLVMGlobalGetValueType(global) }),
            initializer: (!value.is_null()).then(|| self.initializer(value)),
        }
    }

    fn function(&mut self, function: LLVMValueRef) -> Function {
        let name = name_of(function);
        // SAFETY: the invariant.
        let is_inlined =
            unsafe { LLVMGetLinkage(function) } == LLVMLinkage::LLVMAvailableExternallyLinkage;
        // Where R's headers have the body of a routine, its row says more.
        let is_r_routine = is_inlined && !name.starts_with("_Z") && api::routine(&name).is_some();
        let (blocks, insts) = if is_r_routine { Default::default() } else { self.body(function) };
        let source = self.source_function(function);
        // SAFETY: the invariant.
        unsafe {
            let signature = LLVMGlobalGetValueType(function);
            let count = LLVMCountParams(function);
            // The ABI may split, add or drop parameters, and then the declared types do not line up.
            let declared = |index: usize| {
                let types = &source.as_ref()?.types;
                let lines_up = types.len() == count as usize + 1
                    && !types[1..].iter().any(|ty| ty.is_aggregate);
                if index == 0 || lines_up { types.get(index).cloned() } else { None }
            };
            let param = |index: u32| {
                let value = LLVMGetParam(function, index);
                Param {
                    name: name_of(value),
                    ty: type_of(value),
                    declared: declared(index as usize + 1),
                }
            };
            Function {
                params: (0..count).map(param).collect(),
                result: Param {
                    name: String::new(),
                    ty: lower_type(LLVMGetReturnType(signature)),
                    declared: declared(0),
                },
                variadic: LLVMIsFunctionVarArg(signature) != 0,
                exported: !matches!(
                    LLVMGetLinkage(function),
                    LLVMLinkage::LLVMInternalLinkage | LLVMLinkage::LLVMPrivateLinkage
                ),
                no_return: !LLVMGetEnumAttributeAtIndex(
                    function,
                    LLVMAttributeFunctionIndex,
                    attribute_kind("noreturn"),
                )
                .is_null(),
                wraps: None,
                api: if blocks.is_empty() { api::routine(&name) } else { None },
                location: source.as_ref().and_then(|source| source.location),
                source_name: source
                    .map(|source| source.name)
                    .filter(|name| !name.is_empty())
                    .unwrap_or_else(|| name.clone()),
                name,
                blocks,
                insts,
            }
        }
    }
}

/// Walks one of LLVM's linked lists.
fn chain<T>(
    first: *mut T,
    next: unsafe extern "C" fn(*mut T) -> *mut T,
) -> impl Iterator<Item = *mut T> {
    // SAFETY: the invariant of `Lowering`.
    unsafe { crate::ffi::linked(first, next) }
}

fn blocks_of(function: LLVMValueRef) -> impl Iterator<Item = LLVMBasicBlockRef> {
    // SAFETY: the invariant of `Lowering`.
    chain(unsafe { LLVMGetFirstBasicBlock(function) }, LLVMGetNextBasicBlock)
}

fn instructions_of(block: LLVMBasicBlockRef) -> impl Iterator<Item = LLVMValueRef> {
    // SAFETY: the invariant of `Lowering`.
    chain(unsafe { LLVMGetFirstInstruction(block) }, LLVMGetNextInstruction)
}

/// # Safety
/// `start` must be null or point to `length` bytes.
unsafe fn text(start: *const c_char, length: usize) -> String {
    if start.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(start.cast(), length) })
        .into_owned()
}

fn name_of(value: LLVMValueRef) -> String {
    let mut length = 0;
    // SAFETY: the invariant of `Lowering`.
    unsafe { text(LLVMGetValueName2(value, &mut length), length) }
}

fn attribute_kind(name: &str) -> u32 {
    // SAFETY: the length is that of the text.
    unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) }
}

fn type_of(value: LLVMValueRef) -> Type {
    // SAFETY: the invariant of `Lowering`.
    lower_type(unsafe { LLVMTypeOf(value) })
}

fn lower_type(ty: LLVMTypeRef) -> Type {
    // SAFETY: the invariant of `Lowering`.
    unsafe {
        match LLVMGetTypeKind(ty) {
            LLVMTypeKind::LLVMVoidTypeKind => Type::Void,
            LLVMTypeKind::LLVMIntegerTypeKind if LLVMGetIntTypeWidth(ty) <= 64 => {
                Type::Int(LLVMGetIntTypeWidth(ty) as u8)
            }
            LLVMTypeKind::LLVMFloatTypeKind | LLVMTypeKind::LLVMDoubleTypeKind => Type::Float,
            LLVMTypeKind::LLVMPointerTypeKind => Type::Pointer,
            _ => Type::Other,
        }
    }
}
