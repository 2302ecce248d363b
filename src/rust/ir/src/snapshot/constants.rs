//! Constants, initializers and address arithmetic.

use llvmr_analysis::snapshot::{Field, Initializer, Operand, Type};

use super::{Lowering, type_of};
use crate::llvm_sys::core::*;
use crate::llvm_sys::prelude::*;
use crate::llvm_sys::target::{LLVMABISizeOfType, LLVMOffsetOfElement, LLVMStoreSizeOfType};
use crate::llvm_sys::{LLVMOpcode, LLVMTypeKind, LLVMValueKind};

/// Longer arrays of numbers are data, not tables that steer the code.
const MAX_NUMBERS: u64 = 256;

impl Lowering<'_> {
    pub(super) fn constant(&self, mut value: LLVMValueRef) -> Operand {
        let mut offset = 0i64;
        // SAFETY: the invariant of `Lowering`.
        unsafe {
            let base = loop {
                match LLVMGetValueKind(value) {
                    LLVMValueKind::LLVMGlobalAliasValueKind => value = LLVMAliasGetAliasee(value),
                    LLVMValueKind::LLVMConstantExprValueKind => {
                        match LLVMGetConstOpcode(value) {
                            LLVMOpcode::LLVMGetElementPtr => match self.offset(value) {
                                Some((constant, scaled)) if scaled.is_empty() => {
                                    offset = offset.wrapping_add(constant)
                                }
                                _ => return Operand::Opaque,
                            },
                            LLVMOpcode::LLVMBitCast
                            | LLVMOpcode::LLVMAddrSpaceCast
                            | LLVMOpcode::LLVMPtrToInt => {}
                            _ => return Operand::Opaque,
                        }
                        value = LLVMGetOperand(value, 0);
                    }
                    _ => break self.symbols.get(&value).copied().unwrap_or_else(|| scalar(value)),
                }
            };
            match base {
                Operand::Global(global, _) => Operand::Global(global, offset),
                _ if offset == 0 => base,
                _ => Operand::Opaque,
            }
        }
    }

    /// The constant bytes that a `getelementptr` adds, and its other indices with their strides.
    pub(super) fn offset(&self, gep: LLVMValueRef) -> Option<(i64, Vec<(LLVMValueRef, i64)>)> {
        if type_of(gep) != Type::Pointer {
            return None;
        }
        let (mut constant, mut scaled) = (0i64, Vec::new());
        // SAFETY: the invariant of `Lowering`; the verifier has checked the indices.
        unsafe {
            let mut ty = LLVMGetGEPSourceElementType(gep);
            for position in 1..LLVMGetNumOperands(gep) as u32 {
                let index = LLVMGetOperand(gep, position);
                if position > 1 && LLVMGetTypeKind(ty) == LLVMTypeKind::LLVMStructTypeKind {
                    let field = LLVMConstIntGetZExtValue(index) as u32;
                    self.size(ty)?;
                    constant =
                        constant.wrapping_add(LLVMOffsetOfElement(self.layout, ty, field) as i64);
                    ty = LLVMStructGetTypeAtIndex(ty, field);
                    continue;
                }
                if position > 1 {
                    ty = LLVMGetElementType(ty);
                }
                self.size(ty)?;
                let stride = LLVMABISizeOfType(self.layout, ty) as i64;
                match scalar(index) {
                    Operand::Int(index) => {
                        constant = constant.wrapping_add(index.wrapping_mul(stride))
                    }
                    _ => scaled.push((index, stride)),
                }
            }
        }
        Some((constant, scaled))
    }

    /// The bytes that a value of this type takes; `None` if that is known only at run time.
    pub(super) fn size(&self, ty: LLVMTypeRef) -> Option<u32> {
        // SAFETY: the invariant of `Lowering`.
        unsafe {
            // A type that is scalable is so in its first member, and asking for its size is fatal.
            let mut first = ty;
            loop {
                match LLVMGetTypeKind(first) {
                    LLVMTypeKind::LLVMScalableVectorTypeKind
                    | LLVMTypeKind::LLVMTargetExtTypeKind => return None,
                    LLVMTypeKind::LLVMArrayTypeKind => first = LLVMGetElementType(first),
                    LLVMTypeKind::LLVMStructTypeKind if LLVMCountStructElementTypes(first) > 0 => {
                        first = LLVMStructGetTypeAtIndex(first, 0);
                    }
                    _ => {
                        return (LLVMTypeIsSized(ty) != 0).then(|| {
                            LLVMStoreSizeOfType(self.layout, ty).try_into().unwrap_or(u32::MAX)
                        });
                    }
                }
            }
        }
    }

    pub(super) fn initializer(&self, value: LLVMValueRef) -> Initializer {
        // SAFETY: the invariant of `Lowering`.
        unsafe {
            let ty = LLVMTypeOf(value);
            if !LLVMIsAConstantDataArray(value).is_null() && LLVMIsConstantString(value) != 0 {
                let mut length = 0;
                let start = LLVMGetAsString(value, &mut length);
                return Initializer::Bytes(
                    std::slice::from_raw_parts(start.cast(), length).to_vec(),
                );
            }
            // The empty string.
            if LLVMIsNull(value) != 0 && self.size(ty) == Some(1) && type_of(value) == Type::Other {
                return Initializer::Bytes(vec![0]);
            }
            let mut fields = Vec::new();
            let mut pending = vec![(0i64, value)];
            while let Some((offset, value)) = pending.pop() {
                let ty = LLVMTypeOf(value);
                let Some(bytes) = self.size(ty) else { continue };
                let member = |index: u64, start: u64| {
                    (
                        offset.wrapping_add(start as i64),
                        LLVMGetAggregateElement(value, index as u32),
                    )
                };
                match LLVMGetValueKind(value) {
                    LLVMValueKind::LLVMConstantStructValueKind => {
                        let indices = (0..LLVMCountStructElementTypes(ty)).rev();
                        pending.extend(indices.map(|index| {
                            member(index.into(), LLVMOffsetOfElement(self.layout, ty, index))
                        }));
                    }
                    LLVMValueKind::LLVMConstantDataArrayValueKind
                        if LLVMGetArrayLength2(ty) > MAX_NUMBERS =>
                    {
                        fields.push(Field { offset, bytes, value: Operand::Opaque })
                    }
                    LLVMValueKind::LLVMConstantArrayValueKind
                    | LLVMValueKind::LLVMConstantDataArrayValueKind => {
                        let stride = LLVMABISizeOfType(self.layout, LLVMGetElementType(ty));
                        pending.extend(
                            (0..LLVMGetArrayLength2(ty))
                                .rev()
                                .map(|index| member(index, index.wrapping_mul(stride))),
                        );
                    }
                    LLVMValueKind::LLVMConstantAggregateZeroValueKind => {}
                    _ => fields.push(Field { offset, bytes, value: self.constant(value) }),
                }
            }
            Initializer::Fields(fields)
        }
    }
}

fn scalar(value: LLVMValueRef) -> Operand {
    // SAFETY: the invariant of `Lowering`.
    unsafe {
        match (LLVMGetValueKind(value), type_of(value)) {
            (LLVMValueKind::LLVMConstantIntValueKind, ty @ Type::Int(_)) => {
                Operand::Int(ty.wrap(LLVMConstIntGetSExtValue(value)))
            }
            (LLVMValueKind::LLVMConstantFPValueKind, Type::Float) => {
                Operand::Float(LLVMConstRealGetDouble(value, &mut 0).to_bits())
            }
            (LLVMValueKind::LLVMConstantPointerNullValueKind, _) => Operand::Null,
            (LLVMValueKind::LLVMUndefValueValueKind | LLVMValueKind::LLVMPoisonValueKind, _) => {
                Operand::Undefined
            }
            _ => Operand::Opaque,
        }
    }
}
