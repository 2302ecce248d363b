//! How far an index can reach.

use super::Lowering;
use crate::llvm_sys::LLVMTypeKind;
use crate::llvm_sys::core::*;
use crate::llvm_sys::prelude::*;

impl Lowering<'_> {
    /// The size of the array that a `getelementptr` indexes, if it is declared with a true length.
    pub(super) fn reach(&self, inst: LLVMValueRef) -> Option<u32> {
        // SAFETY: the invariant of `Lowering`; each accessor is used on its own kind.
        unsafe {
            if LLVMIsAGetElementPtrInst(inst).is_null() || LLVMGetNumOperands(inst) < 3 {
                return None;
            }
            let array = LLVMGetGEPSourceElementType(inst);
            // A struct may end in an array of length 0 or 1, and be allocated with room for more.
            let is_bounded = LLVMGetTypeKind(array) == LLVMTypeKind::LLVMArrayTypeKind
                && LLVMGetArrayLength2(array) > 1
                && LLVMIsNull(LLVMGetOperand(inst, 1)) != 0;
            self.size(array).filter(|_| is_bounded)
        }
    }
}
