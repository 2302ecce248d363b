//! What holds at a call, given its own attributes, those of its callee, and its operand bundles.

use super::{KINDS, Kind, Place, Site};
use crate::llvm_sys::{core::*, prelude::*};
use crate::{CallSite, Result, bail};

unsafe extern "C" {
    fn llvmr_call_memory(call: LLVMValueRef) -> u64;
    fn llvmr_bundles_read(call: LLVMValueRef) -> bool;
    fn llvmr_bundles_write(call: LLVMValueRef) -> bool;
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

    /// Removes every attribute but the strings.
    pub(crate) fn clear(self) {
        let remove = if self.holder.is_call() {
            LLVMRemoveCallSiteEnumAttribute
        } else {
            LLVMRemoveEnumAttributeAtIndex
        };
        for kind in KINDS.iter().filter(|kind| self.stored(kind).is_some()) {
            unsafe { remove(self.holder.edit(), self.index(), kind.stored_as) };
        }
    }
}

impl CallSite {
    /// Whether the bundles may read memory, whatever the callee says of itself.
    pub fn bundles_read(self) -> bool {
        unsafe { llvmr_bundles_read(self.raw()) }
    }

    pub fn bundles_write(self) -> bool {
        unsafe { llvmr_bundles_write(self.raw()) }
    }

    /// Whether `kind` holds for the argument or bundle operand at `index`, from 0.
    ///
    /// Only `deopt` implies anything: its pointers are neither written through nor captured. That
    /// rule is repeated here since versions of LLVM answer its second half through different calls.
    pub fn data_operand_holds(self, index: u32, kind: &Kind) -> Result<bool> {
        let Some(past_arguments) = index.checked_sub(self.argument_count()) else {
            return Ok(Site::new(**self, Place::Parameter(index))?.holds(kind));
        };
        let bundles = self.bundles();
        let operands: Vec<_> =
            bundles.iter().flat_map(|it| it.values.iter().map(|value| (&it.tag, value))).collect();
        let Some(&(tag, value)) = operands.get(past_arguments as usize) else {
            bail!(
                Argument,
                "there is no argument {}: there are {}, and {} operand(s) in bundles.",
                u64::from(index) + 1,
                self.argument_count(),
                operands.len()
            );
        };
        let is_implied = ["ReadOnly", "NoCapture"].contains(&kind.name.as_str());
        Ok(is_implied && tag == "deopt" && value.plain_type().is_pointer())
    }
}
