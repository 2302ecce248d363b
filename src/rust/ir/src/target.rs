//! The host: its description, data layout and code generator.

use crate::ffi::{self, c_string};
use crate::guard::guarded;
use crate::llvm_sys::{core::*, target::*, target_machine::*};
use crate::{Module, Result, Type, bail, module, per_thread};
use once_cell::sync::Lazy;
use std::ffi::{c_char, c_void};

pub struct Host {
    pub triple: String,
    pub cpu: String,
    /// As in `+avx2,-avx512f`.
    pub features: String,
}

/// The host. The first use enables every back end.
pub static HOST: Lazy<Host> = Lazy::new(|| unsafe {
    LLVM_InitializeAllTargetInfos();
    LLVM_InitializeAllTargets();
    LLVM_InitializeAllTargetMCs();
    LLVM_InitializeAllAsmPrinters();
    LLVM_InitializeAllAsmParsers();
    let take = |message| ffi::take_message(message).unwrap_or_default();
    Host {
        triple: take(LLVMGetDefaultTargetTriple()),
        cpu: take(LLVMGetHostCPUName()),
        features: take(LLVMGetHostCPUFeatures()),
    }
});

per_thread! { static MACHINES: [Option<HostMachine>; 4]; }

type SymbolVisitor = extern "C" fn(*mut c_void, *const c_char, usize, bool, bool);

unsafe extern "C" {
    fn llvmr_emulate_tls(machine: LLVMTargetMachineRef);
    fn llvmr_visit_symbols(bytes: *const u8, length: usize, data: *mut c_void, on: SymbolVisitor);
}

/// Major, minor and patch.
pub fn llvm_version() -> (u32, u32, u32) {
    let (mut major, mut minor, mut patch) = (0, 0, 0);
    unsafe { LLVMGetVersion(&mut major, &mut minor, &mut patch) };
    (major, minor, patch)
}

/// Whether the module names no target, or one with the host's architecture.
pub fn suits_host(module: Module) -> bool {
    let architecture =
        |triple: &str| triple.split('-').next().map(|it| it.replace("arm64", "aarch64"));
    let triple = module.triple();
    triple.is_empty() || architecture(&triple) == architecture(&HOST.triple)
}

/// The code generator for the host CPU. It is made once per level and never freed.
#[derive(Clone, Copy)]
pub struct HostMachine {
    raw: LLVMTargetMachineRef,
    level: usize,
}

impl HostMachine {
    /// `level` runs from 0 (none) to 3 (aggressive).
    pub fn get(level: u8) -> Result<Self> {
        let level = usize::from(level.min(3));
        if let Some(machine) = MACHINES.with(|machines| machines.borrow()[level]) {
            return Ok(machine);
        }
        let [triple, cpu, features] =
            [&HOST.triple, &HOST.cpu, &HOST.features].map(|it| c_string(it));
        let (mut target, mut message) = (std::ptr::null_mut(), std::ptr::null_mut());
        let raw = unsafe {
            if LLVMGetTargetFromTriple(triple.as_ptr(), &mut target, &mut message) != 0 {
                bail!(Engine, "{}", ffi::take_message(message).unwrap_or_default());
            }
            let raw = LLVMCreateTargetMachine(
                target,
                triple.as_ptr(),
                cpu.as_ptr(),
                features.as_ptr(),
                effort(level as u8),
                LLVMRelocMode::LLVMRelocPIC,
                LLVMCodeModel::LLVMCodeModelSmall,
            );
            llvmr_emulate_tls(raw);
            raw
        };
        let machine = Self { raw, level };
        MACHINES.with(|machines| machines.borrow_mut()[level] = Some(machine));
        Ok(machine)
    }

    pub fn raw(self) -> LLVMTargetMachineRef {
        self.raw
    }

    /// Gives the module the host's triple and data layout.
    pub fn adopt(self, module: Module) {
        unsafe {
            LLVMSetTarget(module.edit(), c_string(&HOST.triple).as_ptr());
            LLVMSetModuleDataLayout(module.edit(), self.layout().0);
        }
    }

    pub fn layout(self) -> Layout {
        Layout(unsafe { LLVMCreateTargetDataLayout(self.raw) })
    }

    /// Object code, or assembly text, for a verified module. Code generation changes the module.
    pub fn emit(self, module: Module, assembly: bool) -> Result<Vec<u8>> {
        emit(self.raw, module, assembly).inspect_err(|_| {
            // It may have been stopped half-way, so it is not used again.
            MACHINES.with(|machines| machines.borrow_mut()[self.level] = None);
        })
    }
}

pub(crate) fn effort(level: u8) -> LLVMCodeGenOptLevel {
    use LLVMCodeGenOptLevel::*;
    match level {
        0 => LLVMCodeGenLevelNone,
        1 => LLVMCodeGenLevelLess,
        2 => LLVMCodeGenLevelDefault,
        _ => LLVMCodeGenLevelAggressive,
    }
}

pub(crate) fn emit(
    machine: LLVMTargetMachineRef,
    module: Module,
    assembly: bool,
) -> Result<Vec<u8>> {
    use LLVMCodeGenFileType::*;
    let kind = if assembly { LLVMAssemblyFile } else { LLVMObjectFile };
    let (mut message, mut buffer) = (std::ptr::null_mut(), std::ptr::null_mut());
    let outcome = guarded(module.context(), || unsafe {
        LLVMSetTargetMachineAsmVerbosity(machine, assembly.into());
        LLVMTargetMachineEmitToMemoryBuffer(machine, module.edit(), kind, &mut message, &mut buffer)
    });
    let code = (!buffer.is_null()).then(|| unsafe { module::take_buffer(buffer) });
    match (outcome?, code) {
        // The comments on debug expressions quote raw bytes.
        (0, Some(code)) if assembly => Ok(String::from_utf8_lossy(&code).replace('\0', "").into()),
        (0, Some(code)) => Ok(code),
        _ => bail!(Unsupported, "{}", unsafe { ffi::take_message(message) }.unwrap_or_default()),
    }
}

/// The host's sizes and offsets. It caches by the address of a type, so keep it for one call only.
pub struct Layout(LLVMTargetDataRef);

impl Layout {
    pub fn host() -> Result<Self> {
        Ok(HostMachine::get(3)?.layout())
    }

    /// Bytes from one element of an array to the next; 0 for a type without a size.
    pub fn size(&self, ty: Type) -> u64 {
        if ty.is_sized() { unsafe { LLVMABISizeOfType(self.0, ty.raw()) } } else { 0 }
    }

    /// 1 for a type without a size.
    pub fn alignment(&self, ty: Type) -> u32 {
        if ty.is_sized() { unsafe { LLVMABIAlignmentOfType(self.0, ty.raw()) } } else { 1 }
    }

    /// The byte offsets of a struct's fields; empty for any other type.
    pub fn offsets(&self, ty: Type) -> Vec<u64> {
        let count = if ty.is_struct() && ty.is_sized() { ty.parts().len() as u32 } else { 0 };
        (0..count).map(|field| unsafe { LLVMOffsetOfElement(self.0, ty.raw(), field) }).collect()
    }
}

impl Drop for Layout {
    fn drop(&mut self) {
        unsafe { LLVMDisposeTargetData(self.0) };
    }
}

/// A symbol that an object file defines or needs, as the linker spells it.
pub struct ObjectSymbol {
    pub name: String,
    pub defined: bool,
    pub weak: bool,
}

pub fn global_symbols(object: &[u8]) -> Vec<ObjectSymbol> {
    extern "C" fn visit(
        to: *mut c_void,
        name: *const c_char,
        length: usize,
        defined: bool,
        weak: bool,
    ) {
        let name = String::from_utf8_lossy(unsafe { ffi::bytes(name, length) }).into_owned();
        unsafe { &mut *to.cast::<Vec<ObjectSymbol>>() }.push(ObjectSymbol { name, defined, weak });
    }
    let mut symbols: Vec<ObjectSymbol> = Vec::new();
    unsafe { llvmr_visit_symbols(object.as_ptr(), object.len(), (&raw mut symbols).cast(), visit) };
    symbols
}
