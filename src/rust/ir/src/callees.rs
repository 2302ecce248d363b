//! Which functions a function may call.

use crate::llvm_sys::{LLVMOpcode::*, core::*};
use crate::{Function, Instruction, Value};
use rustc_hash::FxHashSet;

#[derive(Default)]
pub struct Callees {
    /// Each once, in the order of their first call.
    pub functions: Vec<Function>,
    /// Whether something else may be called too.
    pub has_unknown: bool,
    seen: FxHashSet<(Value, bool)>,
}

impl Function {
    pub fn callees(self) -> Callees {
        Callees::of(self.instructions())
    }
}

impl Callees {
    /// Follows pointers through phis, selects, variables and tables.
    pub fn of(instructions: impl IntoIterator<Item = Instruction>) -> Self {
        let mut callees = Self::default();
        for callee in instructions.into_iter().filter_map(|it| it.callee()) {
            let mut pending = vec![(callee, false)];
            while let Some(next @ (value, is_address)) = pending.pop() {
                if callees.seen.insert(next) {
                    let sources =
                        if is_address { callees.stored_at(value) } else { callees.origins(value) };
                    pending.extend(sources.into_iter().rev());
                }
            }
        }
        callees
    }
}

/// A value that may be the callee or, with `true`, an address that may hold it.
type Source = (Value, bool);

/// The values among which `value` merely chooses.
fn choices(value: Value) -> Option<Vec<Value>> {
    match value.opcode() {
        Some(LLVMSelect) => Some(value.operands().split_off(1)),
        Some(LLVMPHI | LLVMBitCast | LLVMAddrSpaceCast | LLVMFreeze) => Some(value.operands()),
        _ => value.is(LLVMIsAGlobalAlias).then(|| value.operands()),
    }
}

impl Callees {
    fn origins(&mut self, value: Value) -> Vec<Source> {
        let is_load = value.is(LLVMIsALoadInst);
        let is_table = value.is_constant() && !value.plain_type().is_pointer();
        if let Some(function) = value.as_function() {
            self.functions.push(function);
        } else if let Some(sources) =
            choices(value).or_else(|| (is_load || is_table).then(|| value.operands()))
        {
            return sources.into_iter().map(|source| (source, is_load)).collect();
        } else if !(value.is(LLVMIsAConstantPointerNull)
            || value.is(LLVMIsAUndefValue)
            || value.is(LLVMIsAInlineAsm))
        {
            self.has_unknown = true;
        }
        Vec::new()
    }

    /// The fields of a variable are not told apart.
    fn stored_at(&mut self, address: Value) -> Vec<Source> {
        let base = || address.operand(0).filter(|_| address.is_gep()).map(|base| vec![base]);
        if let Some(addresses) = choices(address).or_else(base) {
            return addresses.into_iter().map(|it| (it, true)).collect();
        }
        let variable = address.as_variable();
        if variable.is_none() && !address.is(LLVMIsAAllocaInst) {
            self.has_unknown = true;
            return Vec::new();
        }
        let is_fixed = variable.is_some_and(|it| it.is_read_only() && !it.is_declaration());
        self.has_unknown |= variable.is_some() && !is_fixed && !address.is_local();
        let mut stored: Vec<Value> =
            variable.and_then(|it| it.initial_value()).into_iter().collect();
        let (mut parts, mut seen) =
            (if is_fixed { vec![] } else { vec![address] }, FxHashSet::default());
        while let Some(part) = parts.pop() {
            for user in part.users().into_iter().filter(|&user| seen.insert(user)) {
                let is_marker = user.satisfies("isLifetimeStartOrEnd").unwrap_or(false);
                match user.operand(0) {
                    _ if user.is_gep() => parts.push(user),
                    Some(value) if user.is(LLVMIsAStoreInst) && value != part => stored.push(value),
                    _ => self.has_unknown |= !(user.is(LLVMIsALoadInst) || is_marker),
                }
            }
        }
        stored.into_iter().map(|value| (value, false)).collect()
    }
}
