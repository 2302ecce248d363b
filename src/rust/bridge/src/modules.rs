//! Contexts and modules: making, reading, writing and optimising them.

use crate::r::{
    Arg, Bytes, Kind, Named, Sexp, ToR, keeper_of, new_module_of_size, note_allocation,
};
use crate::{record, routines};
use llvmr_ir::llvm_sys::LLVMLinkage::*;
use llvmr_ir::{
    Context, Function, GlobalVariable, Linker, Module, OwnedContext, OwnedModule, Result, Type,
    Value,
};
use llvmr_ir::{passes, read, target};

const BYTES_PER_INSTRUCTION: usize = 200;

/// The module itself, or the one that holds a value.
pub fn module_of(x: Arg<'_>) -> Result<Module> {
    let expected = "a Module, or something in one";
    if x.sexp.handle_pointer().is_some_and(|pointer| pointer.kept().kind() == Kind::List) {
        return x.get();
    }
    x.value(expected)?.module().ok_or_else(|| x.refuse(expected))
}

fn context_of(x: Arg<'_>) -> Result<Context> {
    let of_module = |_| x.get().map(Module::context);
    let of_type = |_| x.get().map(Type::context);
    let of_value = |_| x.value("a Module, Type, Value or LLVMContext").map(Value::context);
    x.get().or_else(of_module).or_else(of_type).or_else(of_value)
}

fn read_module(
    bytes: &[u8],
    name: &str,
    context: Context,
    must_be_bitcode: bool,
) -> Result<OwnedModule> {
    let read = if must_be_bitcode || read::is_bitcode(bytes) { read::bitcode } else { read::parse };
    new_module_of_size(read(bytes, name, context), bytes.len())
}

/// Links bitcode that clang has just written. Of two definitions of one name the first is used,
/// and the second serves its own file only.
fn link_bitcode(files: Vec<&[u8]>, name: &str) -> Result<OwnedModule> {
    let context = OwnedContext::default();
    let whole = OwnedModule::new(name, context.get())?;
    let mut linker = Linker::new(whole.get())?;
    context.get().share_debug_types(true);
    for bytes in files {
        let part =
            new_module_of_size(read::trusted_bitcode(bytes, name, context.get()), bytes.len())?;
        let is_strong = |global: &Value| {
            !global.is_declaration() && global.linkage() == Some(LLVMExternalLinkage)
        };
        let clashes = |global: &Value| {
            is_strong(global) && whole.get().lookup(&global.name()).is_some_and(|it| is_strong(&it))
        };
        for function in part.get().functions().filter(|function| clashes(function)) {
            function.set_linkage(LLVMInternalLinkage)?;
        }
        // Old C defines a variable in a header, and means one variable.
        for variable in part.get().variables().filter(|variable| clashes(variable)) {
            variable.set_linkage(LLVMWeakAnyLinkage)?;
        }
        linker.add(part)?;
    }
    drop(linker);
    context.get().share_debug_types(false);
    Ok(whole)
}

fn clone_module(module: Module) -> Result<OwnedModule> {
    note_allocation(
        BYTES_PER_INSTRUCTION * module.functions().flat_map(Function::instructions).count(),
    );
    module.duplicate()
}

fn module_functions(module: Module) -> Named<Function> {
    module.functions().map(|function| (function.name(), function)).collect()
}

fn module_variables(module: Module) -> Named<GlobalVariable> {
    module.variables().map(|variable| (variable.name(), variable)).collect()
}

fn run_pipeline(x: Arg<'_>, pipeline: &str, keep_globals: bool) -> Result<()> {
    match (module_of(x)?, x.get::<Function>().ok()) {
        (module, None) if keep_globals => passes::run_keeping_globals(module, pipeline),
        (module, function) => passes::run(module, function, pipeline, false).map(drop),
    }
}

/// The bitcode as one raw vector for all who ask, until the module changes.
fn shared_bitcode(module: Module) -> Result<Sexp> {
    let (kept, revision) = (keeper_of(module)?.kept(), module.revision() as f64);
    let cached =
        kept.element(2).filter(|it| it.element(0).and_then(|it| it.double(0)) == Some(revision));
    if cached.is_none() {
        kept.set_element(
            2,
            record!(revision = revision, bitcode = Bytes(module.bitcode()?)).to_r()?,
        );
    }
    kept.element(2).and_then(|it| it.element(1)).to_r()
}

fn llvm_version() -> Vec<u32> {
    let (major, minor, _) = target::llvm_version();
    vec![major, minor]
}

routines! {
    new_context() = OwnedContext::default,
    context_of("x"),
    new_module("id", "context") = OwnedModule::new,
    module_of("x"),
    read_module("content", "name", "context", "bitcode"),
    extend_module("code", "name", "module") = read::extend,
    link_bitcode("files", "id"),
    clone_module("x"),
    module_name("obj") = Module::name,
    set_module_name("obj", "name") = Module::set_name,
    module_revision("module") = Module::revision,
    module_text("mod") = Module::text,
    module_bitcode("module") = |module: Module| module.bitcode().map(Bytes),
    shared_bitcode("module"),
    module_structs("x") = Module::structs,
    verify_module("module") = Module::verify,
    module_functions("mod"),
    module_variables("module"),
    module_lookup("module", "name") = Module::lookup,
    run_pipeline("obj", "pipeline", "keep"),
    llvm_version(),
}
