//! What holds at a call, given its own attributes and those of its callee.

use super::{KINDS, Kind, Place, Site};
use crate::llvm_sys::{core::*, prelude::*};

unsafe extern "C" {
    fn llvmr_call_memory(call: LLVMValueRef) -> u64;
    fn llvmr_argument_has(call: LLVMValueRef, index: u32, kind: u32) -> bool;
}

impl Site {
    /// This site and, for a direct call, the same place of the callee.
    fn with_callee(self) -> impl Iterator<Item = Site> {
        let callee = self.holder.as_call().and_then(|call| call.called_function());
        std::iter::once(self).chain(callee.and_then(|callee| Site::new(*callee, self.place).ok()))
    }

    /// Like [`has`](Self::has), but a call falls back on its callee, as far as its bundles allow.
    pub fn holds(self, kind: &Kind) -> bool {
        if !self.holder.is_call() {
            return self.has(kind);
        }
        match (self.memory_mask(kind), self.place) {
            (Some(allowed), _) => (unsafe { llvmr_call_memory(self.holder.raw()) }) & !allowed == 0,
            (_, Place::Parameter(index))
                if kind.stored_as == kind.number && self.with_callee().any(|it| it.has(kind)) =>
            unsafe { llvmr_argument_has(self.holder.raw(), index, kind.number) },
            _ => self.with_callee().any(|site| site.has(kind)),
        }
    }

    pub fn effective_kinds(self) -> Vec<&'static Kind> {
        self.strongest(KINDS.iter().filter(|kind| self.holds(kind)).collect())
    }

    /// The larger of the call's number of bytes and the callee's.
    pub fn effective_number(self, kind: &Kind) -> Option<u64> {
        self.with_callee().filter_map(|site| site.number(kind)).max()
    }

    pub fn holds_string(self, key: &str) -> bool {
        self.with_callee().flat_map(Site::strings).any(|(known, _)| known == key)
    }

    /// Removes every attribute of a call's site but the strings.
    pub(crate) fn clear(self) {
        for kind in KINDS.iter().filter(|kind| self.stored(kind).is_some()) {
            unsafe {
                LLVMRemoveCallSiteEnumAttribute(self.holder.edit(), self.index(), kind.stored_as)
            };
        }
    }
}
