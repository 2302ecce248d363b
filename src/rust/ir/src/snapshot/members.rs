//! Which member of which struct an access is, and how far an index can reach.

use llvmr_analysis::snapshot::Member;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Lowering;
use crate::llvm_sys::LLVMTypeKind;
use crate::llvm_sys::core::*;
use crate::llvm_sys::prelude::*;

/// Numbers the nodes of clang's alias information. That of the types would not do, since linking
/// merges and renames them.
#[derive(Default)]
pub(super) struct Members {
    by_tag: FxHashMap<LLVMValueRef, Option<Member>>,
    numbers: FxHashMap<LLVMValueRef, u32>,
}

impl Members {
    pub fn of(&mut self, context: LLVMContextRef, inst: LLVMValueRef) -> Option<Member> {
        // SAFETY: the invariant of `Lowering`; the length is that of the name.
        let tag = unsafe {
            if LLVMIsALoadInst(inst).is_null() && LLVMIsAStoreInst(inst).is_null() {
                return None;
            }
            LLVMGetMetadata(inst, LLVMGetMDKindIDInContext(context, c"tbaa".as_ptr(), 4))
        };
        if !self.by_tag.contains_key(&tag) {
            let member = self.read(tag);
            self.by_tag.insert(tag, member);
        }
        self.by_tag[&tag]
    }

    /// A tag is a struct, a scalar type and an offset. A struct is a name, and then a type and an
    /// offset for each member. A scalar type looks like a struct with its parent as its one member.
    fn read(&mut self, tag: LLVMValueRef) -> Option<Member> {
        let [mut ty, scalar, offset, ..] = operands(tag)[..] else { return None };
        let mut offset = integer(offset)?;
        let mut innermost = None;
        let mut seen = FxHashSet::default();
        while ty != scalar {
            seen.insert(ty).then_some(())?;
            let description = operands(ty);
            let members = description.get(1..)?.chunks_exact(2);
            let (member, start) = members
                .filter_map(|member| Some((member[0], integer(member[1])?)))
                .rfind(|&(_, start)| start <= offset)?;
            innermost = Some((ty, offset));
            (ty, offset) = (member, offset - start);
        }
        let parent = |&ty: &LLVMValueRef| operands(ty).get(1).copied().filter(|&ty| is_node(ty));
        let ancestors = std::iter::successors(Some(scalar), parent);
        let root = ancestors.take_while(|&ty| seen.insert(ty)).last()?;
        let (owner, offset) = innermost?;
        Some(Member {
            language: self.number(root),
            owner: self.number(owner),
            offset: offset.try_into().ok()?,
        })
    }

    fn number(&mut self, node: LLVMValueRef) -> u32 {
        let next = self.numbers.len() as u32;
        *self.numbers.entry(node).or_insert(next)
    }
}

fn is_node(value: LLVMValueRef) -> bool {
    // SAFETY: the invariant of `Lowering`; the cast takes a null pointer too.
    unsafe { !LLVMIsAMDNode(value).is_null() && LLVMIsAValueAsMetadata(value).is_null() }
}

fn operands(node: LLVMValueRef) -> Vec<LLVMValueRef> {
    if !is_node(node) {
        return Vec::new();
    }
    // SAFETY: the invariant of `Lowering`; the buffer has room for every operand.
    unsafe {
        let mut operands = vec![std::ptr::null_mut(); LLVMGetMDNodeNumOperands(node) as usize];
        LLVMGetMDNodeOperands(node, operands.as_mut_ptr());
        operands
    }
}

fn integer(value: LLVMValueRef) -> Option<u64> {
    // SAFETY: the invariant of `Lowering`; the value is read only if it is an integer that fits.
    unsafe {
        (!LLVMIsAConstantInt(value).is_null() && LLVMGetIntTypeWidth(LLVMTypeOf(value)) <= 64)
            .then(|| LLVMConstIntGetZExtValue(value))
    }
}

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
                && integer(LLVMGetOperand(inst, 1)) == Some(0);
            self.size(array).filter(|_| is_bounded)
        }
    }
}
