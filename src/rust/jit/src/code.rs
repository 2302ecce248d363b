//! Compiles IR that llvmr generated itself.

use crate::library::Library;
use crate::symbols::Resolver;
use llvmr_ir::guard::Remark;
use llvmr_ir::target::HostMachine;
use llvmr_ir::{Error, ErrorKind, Module, Result, inkwell, passes};

pub struct CodeOptions {
    /// In `opt`'s notation; empty for no passes.
    pub pipeline: String,
    /// The code generator's effort, from 0 to 3.
    pub codegen_level: u8,
    /// Addresses for the module's declarations. Others are looked up in the process.
    pub symbols: Vec<(String, usize)>,
    pub remarks: bool,
}

impl Default for CodeOptions {
    fn default() -> Self {
        Self {
            pipeline: "default<O3>".to_owned(),
            codegen_level: 3,
            symbols: Vec::new(),
            remarks: false,
        }
    }
}

/// Native code, which is freed on drop.
pub struct Code {
    library: Library,
    remarks: Vec<Remark>,
    _libraries_in_use: Resolver,
}

impl Code {
    /// Optimises `module` in place for the host, and generates and links its code.
    pub fn compile(module: &inkwell::module::Module<'_>, options: &CodeOptions) -> Result<Self> {
        Self::compile_module(unsafe { Module::from_raw(module.as_mut_ptr()) }, options)
    }

    pub(crate) fn compile_module(module: Module, options: &CodeOptions) -> Result<Self> {
        let machine = HostMachine::get(options.codegen_level)?;
        machine.adopt(module);
        let remarks = match &*options.pipeline {
            "" => module.verify().map(|()| Vec::new())?,
            pipeline => passes::run(module, None, pipeline, options.remarks)?,
        };
        let object = machine.emit(module, false)?;
        let mut resolver = Resolver::default();
        let library = Library::link(&[&object], |name, _| {
            let given =
                options.symbols.iter().find(|(known, _)| known == name).map(|entry| entry.1);
            given.or_else(|| resolver.find(name)).ok_or_else(|| unresolved(name))
        })?;
        Ok(Self { library, remarks, _libraries_in_use: resolver })
    }

    pub fn address(&self, name: &str) -> Result<usize> {
        self.library.address(name)
    }

    pub fn remarks(&self) -> &[Remark] {
        &self.remarks
    }
}

pub(crate) fn unresolved(name: &str) -> Error {
    let message = format!(
        "the symbol `{name}` is not defined in the engine's modules, the process or a loaded \
         library; see llvmAddSymbol() and addModule()."
    );
    Error::new(ErrorKind::Engine, message).with("symbol", name)
}
