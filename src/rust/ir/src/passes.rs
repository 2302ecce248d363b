//! Runs LLVM's pass pipelines.

use crate::guard::{Remark, guarded_with_remarks};
use crate::llvm_sys::{core::*, prelude::*, target_machine::LLVMTargetMachineRef};
use crate::target::{HostMachine, suits_host};
use crate::{Function, GlobalVariable, Module, Result, Value, bail, ffi};
use std::ffi::c_char;
use std::ptr::null_mut;

unsafe extern "C" {
    /// With a null `module`, only parses the pipeline.
    fn llvmr_run_passes(
        module: LLVMModuleRef,
        function: LLVMValueRef,
        pipeline: *const c_char,
        machine: LLVMTargetMachineRef,
    ) -> *mut c_char;
}

/// Verifies `module`, or just `function`, and runs a pipeline in `opt`'s notation on it, in place.
///
/// Passes fold sizes and offsets into the code, so a module without a data layout gets the host's.
pub fn run(
    module: Module,
    function: Option<Function>,
    pipeline: &str,
    remarks: bool,
) -> Result<Vec<Remark>> {
    module.verify_part(function)?;
    if function.is_some_and(|function| function.is_declaration()) {
        return Ok(Vec::new());
    }
    let machine = suits_host(module).then(|| HostMachine::get(3)).transpose()?;
    let raw_machine = machine.map_or(null_mut(), HostMachine::raw);
    let function = function.map_or(null_mut(), |function| function.raw());
    let text = ffi::c_string(&without_self_checks(pipeline));
    let run_on = |target: LLVMModuleRef| {
        let work = || unsafe { llvmr_run_passes(target, function, text.as_ptr(), raw_machine) };
        let (complaint, remarks) =
            module.watch(guarded_with_remarks(module.context(), remarks, work))?;
        match unsafe { ffi::take_message(complaint) } {
            Some(complaint) => bail!(Argument, "`pipeline` is not valid: {complaint}"),
            None => Ok(remarks),
        }
    };
    if let Some(machine) = machine.filter(|_| module.layout().is_empty()) {
        // A pipeline that does not parse must leave the module as it was.
        run_on(null_mut())?;
        machine.adopt(module);
    }
    run_on(module.edit())
}

/// Named in a pipeline, instcombine is set up for LLVM's own tests: it aborts if a second round
/// would find more to do.
fn without_self_checks(pipeline: &str) -> String {
    let relax = |part: &str| match part.strip_prefix("instcombine") {
        Some(rest) => match rest.strip_prefix('<') {
            Some(options) => format!("instcombine<no-verify-fixpoint;{options}"),
            None => format!("instcombine<no-verify-fixpoint>{rest}"),
        },
        None => part.to_owned(),
    };
    pipeline.split_inclusive([',', '(']).map(relax).collect()
}

/// [`run`] on a whole module, whose functions and variables all stay, with their signatures.
pub fn run_keeping_globals(module: Module, pipeline: &str) -> Result<()> {
    module.verify()?;
    let globals = module.functions().map(|it| *it).chain(module.variables().map(|it| *it));
    let kept: Vec<Value> = globals.filter(|global| !global.name().starts_with("llvm.")).collect();
    let table = GlobalVariable::address_table(module, "llvmr.kept", &kept).id();
    let outcome = run(module, None, pipeline, false);
    if let Some(table) = table.get().filter(|_| module.require_no_crash().is_ok()) {
        unsafe { LLVMDeleteGlobal(table.edit()) };
    }
    module.forget_dead_constants();
    outcome.map(drop)
}

unsafe extern "C" {
    fn llvmr_remove_dead_constant_users(module: LLVMModuleRef);
}

impl Module {
    /// Drops constants that mention the module's globals but that nothing uses, which would
    /// otherwise show up among their users.
    pub fn forget_dead_constants(self) {
        unsafe { llvmr_remove_dead_constant_users(self.raw()) };
    }
}
