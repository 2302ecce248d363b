//! Source lines, names and types.

use std::ptr::null_mut;

use llvmr_analysis::snapshot::{Location, SourceFile, SourceType};

use super::{Lowering, text};
use crate::llvm_sys::core::*;
use crate::llvm_sys::debuginfo::LLVMMetadataKind::*;
use crate::llvm_sys::debuginfo::*;
use crate::llvm_sys::prelude::*;

const DW_TAG_POINTER: u16 = 0x0f;
const DW_TAG_REFERENCE: u16 = 0x10;
const DW_TAG_BASE_TYPE: u16 = 0x24;
const DW_TAG_RVALUE_REFERENCE: u16 = 0x42;
/// A class, a struct and a union.
const AGGREGATE_TAGS: [u16; 3] = [0x02, 0x13, 0x17];
const DW_TAG_TYPEDEF: u16 = 0x16;
const DW_TAG_CONST: u16 = 0x26;

/// Metadata may be cyclic, and no declaration is this deep.
const MAX_TYPE_DEPTH: usize = 32;

pub(super) struct SourceFunction {
    pub name: String,
    pub location: Option<Location>,
    /// The result, then the parameters.
    pub types: Vec<SourceType>,
}

impl Lowering<'_> {
    pub(super) fn location(&mut self, inst: LLVMValueRef) -> Option<Location> {
        // SAFETY: the invariant of `Lowering`.
        unsafe {
            let place = LLVMInstructionGetDebugLoc(inst);
            if place.is_null() {
                return None;
            }
            self.located(
                LLVMDILocationGetScope(place),
                LLVMDILocationGetLine(place),
                LLVMDILocationGetColumn(place),
            )
        }
    }

    fn located(&mut self, scope: LLVMMetadataRef, line: u32, column: u32) -> Option<Location> {
        // SAFETY: the invariant of `Lowering`.
        unsafe {
            let file = LLVMDIScopeGetFile(scope);
            if file.is_null() || line == 0 {
                return None;
            }
            let file = *self.file_ids.entry(file).or_insert_with(|| {
                let mut length = 0;
                let name = text(LLVMDIFileGetFilename(file, &mut length), length as usize);
                let directory = text(LLVMDIFileGetDirectory(file, &mut length), length as usize);
                self.files.push(SourceFile { name, directory });
                self.files.len() as u32 - 1
            });
            Some(Location { file, line, column })
        }
    }

    pub(super) fn source_function(&mut self, function: LLVMValueRef) -> Option<SourceFunction> {
        // SAFETY: the invariant of `Lowering`.
        unsafe {
            let subprogram = LLVMGetSubprogram(function);
            if subprogram.is_null() {
                return None;
            }
            let name =
                self.node_operands(subprogram).get(2).filter(|name| !name.is_null()).map(|&name| {
                    let mut length = 0;
                    text(
                        LLVMGetMDString(
                            LLVMMetadataAsValue(self.scratch.context, name),
                            &mut length,
                        ),
                        length as usize,
                    )
                });
            let signature =
                self.child(subprogram, 0, |kind| matches!(kind, LLVMDISubroutineTypeMetadataKind));
            let list = signature.and_then(|signature| {
                self.child(signature, 0, |kind| matches!(kind, LLVMMDTupleMetadataKind))
            });
            let mut types = list.map(|list| self.node_operands(list)).unwrap_or_default();
            // A null after the parameters stands for `...`.
            if types.len() > 1 {
                types.pop_if(|last| last.is_null());
            }
            Some(SourceFunction {
                name: name.unwrap_or_default(),
                location: self.located(subprogram, LLVMDISubprogramGetLine(subprogram), 0),
                types: types.into_iter().map(|ty| self.source_type(ty)).collect(),
            })
        }
    }

    fn source_type(&self, ty: LLVMMetadataRef) -> SourceType {
        // SAFETY: the invariant of `Lowering`; `child` gives only types here, as the verifier demands of `ty`.
        let layers: Vec<(u16, String)> = unsafe {
            let base = |&ty: &LLVMMetadataRef| {
                let derived = matches!(LLVMGetMetadataKind(ty), LLVMDIDerivedTypeMetadataKind);
                // The first three operands are the file, the scope and the name.
                self.child(ty, 3, is_type).filter(|_| derived)
            };
            let describe = |ty| {
                let mut length = 0;
                (LLVMGetDINodeTag(ty), text(LLVMDITypeGetName(ty, &mut length), length))
            };
            std::iter::successors(Some(ty).filter(|ty| !ty.is_null()), base)
                .take(MAX_TYPE_DEPTH)
                .map(describe)
                .collect()
        };
        let pointers = layers
            .iter()
            .filter(|(tag, _)| {
                matches!(*tag, DW_TAG_POINTER | DW_TAG_REFERENCE | DW_TAG_RVALUE_REFERENCE)
            })
            .count();
        let is_sexp = pointers == 1 && layers.last().is_some_and(|(_, name)| name == "SEXPREC");
        let innermost = layers.last().map(|layer| layer.0);
        let points_to_numbers = pointers == 1 && innermost == Some(DW_TAG_BASE_TYPE);
        let is_aggregate =
            pointers == 0 && innermost.is_some_and(|tag| AGGREGATE_TAGS.contains(&tag));
        let text =
            layers.into_iter().rev().fold("void".to_owned(), |inner, (tag, name)| match tag {
                DW_TAG_POINTER if inner.ends_with('*') => inner + "*",
                DW_TAG_POINTER => inner + " *",
                DW_TAG_REFERENCE => inner + " &",
                DW_TAG_CONST if !inner.ends_with('*') => format!("const {inner}"),
                DW_TAG_TYPEDEF => name,
                _ if name.is_empty() => inner,
                _ => name,
            });
        SourceType { text, is_sexp, points_to_numbers, is_aggregate }
    }

    /// Operands are found by their kind, because their positions differ between versions of LLVM.
    fn child(
        &self,
        node: LLVMMetadataRef,
        skip: usize,
        wanted: fn(LLVMMetadataKind) -> bool,
    ) -> Option<LLVMMetadataRef> {
        // SAFETY: the invariant of `Lowering`.
        self.node_operands(node)
            .into_iter()
            .skip(skip)
            .find(|&child| !child.is_null() && wanted(unsafe { LLVMGetMetadataKind(child) }))
    }

    fn node_operands(&self, node: LLVMMetadataRef) -> Vec<LLVMMetadataRef> {
        // SAFETY: the invariant of `Lowering`; the buffer has room for every operand.
        unsafe {
            let node = LLVMMetadataAsValue(self.scratch.context, node);
            let mut operands = vec![null_mut(); LLVMGetMDNodeNumOperands(node) as usize];
            LLVMGetMDNodeOperands(node, operands.as_mut_ptr());
            operands
                .into_iter()
                .map(
                    |operand| {
                        if operand.is_null() { null_mut() } else { LLVMValueAsMetadata(operand) }
                    },
                )
                .collect()
        }
    }
}

fn is_type(kind: LLVMMetadataKind) -> bool {
    matches!(
        kind,
        LLVMDIBasicTypeMetadataKind
            | LLVMDIDerivedTypeMetadataKind
            | LLVMDICompositeTypeMetadataKind
    )
}
