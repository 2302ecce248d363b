//! Instructions and blocks that are in no function: removed, or cloned and not yet placed.
//!
//! Each belongs to the module that it came from, and is freed with it. It keeps its operands, but
//! LLVM takes every user of a value to be in a function. So the operands are taken away while
//! guarded work runs, and whatever has lost one by the end of that work is deleted.

use crate::llvm_sys::prelude::*;
use crate::value::raw_values;
use crate::{Context, Module, Result, Value, bail, editing, per_thread};
use rustc_hash::FxHashMap;
use std::ffi::c_void;

per_thread! {
    /// Only the outermost: a detached block stands for its instructions. An instruction that was
    /// made from a constant may have no module.
    static HOMES: FxHashMap<Value, (Context, Option<Module>)>;
}

unsafe extern "C" {
    fn llvmr_park(instructions: *mut LLVMValueRef, count: usize) -> *mut c_void;
    fn llvmr_unpark(
        parked: *mut c_void,
        data: *mut c_void,
        report: extern "C" fn(*mut c_void, LLVMValueRef),
    );
}

pub(crate) fn adopt(value: Value, module: Option<Module>) {
    let home = (value.context(), module);
    HOMES.with(|homes| homes.borrow_mut().insert(value, home));
}

pub(crate) fn release(value: Value) {
    HOMES.with(|homes| homes.borrow_mut().remove(&value));
}

/// The detached instruction or block that is, or holds, `value`.
pub(crate) fn root(value: Value) -> Option<Value> {
    let is_local = value.as_instruction().is_some() || value.as_block().is_some();
    (is_local && value.function().is_none()).then(|| value.parent().unwrap_or(value))
}

pub(crate) fn home(value: Value) -> Option<Module> {
    let root = root(value)?;
    HOMES.with(|homes| homes.borrow().get(&root)?.1)
}

fn select(is_wanted: impl Fn(Context, Option<Module>) -> bool) -> Vec<Value> {
    HOMES.with(|homes| {
        let homes = homes.borrow();
        homes
            .iter()
            .filter(|(_, home)| is_wanted(home.0, home.1))
            .map(|(&value, _)| value)
            .collect()
    })
}

pub(crate) fn of_module(module: Module) -> Vec<Value> {
    select(|_, home| home == Some(module))
}

pub(crate) fn of_context(context: Context) -> Vec<Value> {
    select(|home, _| home == context)
}

/// Deletes detached values whose owner is about to be freed. In a damaged context they are left.
pub(crate) fn discard(values: &[Value], is_damaged: bool) {
    if is_damaged { values.iter().copied().for_each(release) } else { editing::destroy(values) }
}

/// Runs `work` while nothing in a module of `context` leads to a detached instruction.
pub(crate) fn hidden<T>(context: Context, work: impl FnOnce() -> T) -> T {
    extern "C" fn report(bereft: *mut c_void, instruction: LLVMValueRef) {
        unsafe { (*bereft.cast::<Vec<Value>>()).push(Value::from_raw(instruction)) };
    }
    let roots = of_context(context);
    if roots.is_empty() {
        return work();
    }
    let instructions: Vec<Value> =
        roots.into_iter().flat_map(editing::instructions_of).map(|it| *it).collect();
    let parked = unsafe { llvmr_park(raw_values(&instructions), instructions.len()) };
    let outcome = work();
    let mut bereft: Vec<Value> = Vec::new();
    unsafe { llvmr_unpark(parked, (&raw mut bereft).cast(), report) };
    editing::Erasure::of(bereft.into_iter().filter_map(root)).carry_out();
    outcome
}

impl Module {
    /// Refuses a module that still refers to something that was removed from it.
    pub(crate) fn require_whole(self) -> Result<()> {
        self.require_no_crash()?;
        let roots = of_module(self);
        let is_placed = |user: &Value| user.function().is_some();
        let mut parts = roots.iter().copied().flat_map(editing::parts_of);
        let used = parts.find(|part| part.users().iter().any(is_placed));
        let listed = || {
            roots.iter().find_map(|root| root.as_block())?;
            let instructions = self.functions().flat_map(|function| function.instructions());
            instructions
                .flat_map(|it| it.incoming_blocks())
                .map(|block| *block)
                .find(|block| !is_placed(block))
        };
        match used.or_else(listed) {
            Some(removed) => bail!(
                Verification,
                "module `{}` still uses {}, which was removed: insert it again, or replace its uses.",
                self.name(),
                removed.describe()
            ),
            None => Ok(()),
        }
    }
}
