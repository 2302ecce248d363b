//! Turns a copy of a user's module into object code.

use crate::trampoline::Convention;
use llvmr_ir::attributes::{Attribute, Place, Site};
use llvmr_ir::llvm_sys::LLVMLinkage::*;
use llvmr_ir::target::{HOST, HostMachine, Layout, suits_host};
use llvmr_ir::{
    Function, GlobalVariable, Module, OwnedContext, OwnedModule, Result, Value, ValueId,
};
use llvmr_ir::{bail, host_code, passes, read};
use rustc_hash::FxHashSet;

/// How hard an engine optimises.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    None,
    Less,
    Full,
}

impl Level {
    pub fn pipeline(self) -> &'static str {
        match self {
            Self::None => "default<O0>",
            Self::Less => "default<O1>",
            Self::Full => "default<O3>",
        }
    }

    pub fn machine(self) -> Result<HostMachine> {
        HostMachine::get(match self {
            Self::None => 0,
            Self::Less => 1,
            Self::Full => 3,
        })
    }
}

/// A verified copy of `module` in a context of its own, set to be compiled for the host's CPU.
pub fn host_copy(module: Module) -> Result<OwnedModule> {
    if !suits_host(module) {
        bail!(Engine, "the module is for {}, and cannot run on {}.", module.triple(), HOST.triple);
    }
    let context = OwnedContext::default();
    let owned = read::trusted_bitcode(&module.bitcode()?, &module.name(), context.get())?;
    let copy = owned.get();
    HostMachine::get(3)?.adopt(copy);
    copy.functions().try_for_each(tune_for_host)?;
    copy.functions().for_each(host_code::limit_alignment);
    globals(copy).for_each(Value::allow_distant_definition);
    Ok(owned)
}

/// clang names a baseline CPU on every function, which would override the code generator's.
fn tune_for_host(function: Function) -> Result<()> {
    let site = Site::new(*function, Place::Function)?;
    for (key, value) in site.strings() {
        match &*key {
            "target-cpu" | "tune-cpu" => site.remove_string(&key),
            "target-features" => {
                // Built for its own features, `a * b + c` would round twice, as it does in R.
                let fuses = value.split(',').any(|feature| matches!(feature, "+fma" | "+fma4"));
                if cfg!(target_arch = "x86_64") && !fuses {
                    host_code::split_multiply_adds(function);
                }
                // On arm64 these would be calls into a library that only a linker can use.
                let own = value.replace("+outline-atomics", "-outline-atomics");
                site.add(&Attribute::String(key, format!("{},{own}", HOST.features)))?
            }
            _ => {}
        }
    }
    Ok(())
}

fn globals(module: Module) -> impl Iterator<Item = Value> {
    module.functions().map(|it| *it).chain(module.variables().map(|it| *it)).chain(module.aliases())
}

/// The globals that get code or storage, in an order that a copy shares.
pub fn definitions(module: Module) -> Vec<Value> {
    let is_defined = |global: &Value| {
        let only_for_inlining = global.linkage() == Some(LLVMAvailableExternallyLinkage);
        !global.is_declaration() && !only_for_inlining && !global.name().starts_with("llvm.")
    };
    globals(module).filter(is_defined).collect()
}

/// A global whose address the engine wants to know.
pub struct Export {
    /// The global in the user's module.
    pub original: ValueId,
    /// `None` if other modules cannot refer to it.
    pub public_name: Option<String>,
    pub detail: Detail,
}

pub enum Detail {
    Function {
        convention: Convention,
        /// Per parameter, whether the optimiser proved that nothing is written through it.
        read_only: Vec<bool>,
    },
    Variable {
        size: usize,
        mutable: bool,
    },
    Alias,
}

/// Object code with a table, called `table`, of the addresses of `exports` and then of the
/// module's static constructors.
pub struct Unit {
    pub object: Vec<u8>,
    pub table: String,
    pub exports: Vec<Export>,
    pub constructors: usize,
}

/// What to compile of a module.
pub enum Scope<'a> {
    /// All that can be reached from outside, and perhaps one function that otherwise cannot.
    Whole(Option<Function>),
    /// One more function of a module that is compiled already, and where its variables are.
    Late(Function, &'a dyn Fn(Value) -> Option<usize>),
}

impl Unit {
    pub fn compile(module: Module, scope: &Scope<'_>, level: Level, table: String) -> Result<Self> {
        let owned = host_copy(module)?;
        let copy = owned.get();
        let constructors = take_constructors(copy);
        let mut exported = Vec::new();
        for (original, twin) in definitions(module).into_iter().zip(definitions(copy)) {
            if select(scope, original, twin)? {
                exported.push((original, twin));
            }
        }
        host_code::replace_ifuncs(copy);
        let constructors = if matches!(scope, Scope::Whole(_)) { constructors } else { Vec::new() };
        let addressed: Vec<Value> =
            exported.iter().map(|pair| pair.1).chain(constructors.iter().copied()).collect();
        GlobalVariable::address_table(copy, &table, &addressed);

        let twins: Vec<ValueId> = exported.iter().map(|pair| pair.1.id()).collect();
        passes::run(copy, None, level.pipeline(), false)?;
        let layout = Layout::host()?;
        let export = |((original, _), twin): ((Value, Value), ValueId)| Export {
            original: original.id(),
            public_name: (!original.is_local()).then(|| original.name()),
            detail: describe(original, twin.get(), &layout),
        };
        let exports = exported.into_iter().zip(twins).map(export).collect();
        let object = level.machine()?.emit(copy, false)?;
        Ok(Self { object, table, exports, constructors: constructors.len() })
    }
}

/// Whether to export `twin`, the copy of `original`, which is prepared for its part.
pub(crate) fn select(scope: &Scope<'_>, original: Value, twin: Value) -> Result<bool> {
    let variable = twin.as_variable();
    if variable.is_some_and(GlobalVariable::is_thread_local) {
        return Ok(false);
    }
    match *scope {
        Scope::Whole(wanted) => {
            let is_inline =
                matches!(twin.linkage(), Some(LLVMLinkOnceAnyLinkage | LLVMLinkOnceODRLinkage));
            let is_mutable = variable.is_some_and(|variable| !variable.is_read_only());
            Ok(is_mutable
                || !(twin.is_local() || is_inline)
                || wanted.as_deref() == Some(&original))
        }
        Scope::Late(wanted, address_of) => {
            match variable.zip(address_of(original)) {
                Some((variable, address)) => variable.replace_with_address(address),
                None => twin.set_linkage(LLVMInternalLinkage)?,
            }
            Ok(original == *wanted)
        }
    }
}

fn describe(original: Value, optimised: Option<Value>, layout: &Layout) -> Detail {
    if let Some(variable) = original.as_variable() {
        let size = layout.size(variable.value_type()) as usize;
        return Detail::Variable { size, mutable: !variable.is_read_only() };
    }
    let Some(function) = original.as_function() else { return Detail::Alias };
    let is_read_only = |index: u32| {
        let site = optimised.and_then(|twin| Site::new(twin, Place::Parameter(index)).ok());
        site.is_some_and(|site| site.has_named("readonly") || site.has_named("readnone"))
    };
    let read_only = (0..function.parameters().len() as u32).map(is_read_only).collect();
    Detail::Function { convention: Convention::of(function), read_only }
}

/// Removes the lists of static constructors and destructors, and gives the former by priority.
fn take_constructors(module: Module) -> Vec<Value> {
    let list = |name| module.lookup(name).and_then(Value::as_variable);
    let entries =
        list("llvm.global_ctors").and_then(GlobalVariable::initial_value).map(Value::members);
    let entry =
        |entry: Value| Some((entry.operand(0)?.as_i64()?, *entry.operand(1)?.as_function()?));
    let mut constructors: Vec<(i64, Value)> =
        entries.into_iter().flatten().filter_map(entry).collect();
    constructors.sort_by_key(|&(priority, _)| priority);
    let lists = ["llvm.global_ctors", "llvm.global_dtors"].into_iter().filter_map(list);
    lists.for_each(GlobalVariable::delete_if_unused);
    constructors.into_iter().map(|(_, constructor)| constructor).collect()
}

/// The name of a declaration that `start` may reach and that `is_missing`. A declaration that
/// `definition_of` finds in another module is followed there.
pub fn first_missing(
    start: Value,
    is_missing: impl Fn(&str) -> bool,
    definition_of: impl Fn(&str) -> Option<Value>,
) -> Option<String> {
    let (mut seen, mut pending) = (FxHashSet::default(), vec![start]);
    while let Some(global) = pending.pop() {
        if global.is_declaration() {
            let name = global.name();
            if is_missing(&name) {
                return Some(name);
            }
            pending.extend(definition_of(&name).filter(|&found| seen.insert(found)));
            continue;
        }
        let body = global.as_function().into_iter().flat_map(Function::instructions).map(|it| *it);
        let operands = body.chain([global]).flat_map(Value::operands);
        pending.extend(
            operands.flat_map(Value::mentioned_globals).filter(|&found| seen.insert(found)),
        );
    }
    None
}
