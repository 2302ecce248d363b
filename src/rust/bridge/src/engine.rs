//! Execution engines, and the addresses that they give.

use crate::call;
use crate::r::{Arg, Class, FromR, Kind, Object, Protected, Sexp, ToR, keeper_of, note_allocation};
use crate::routines;
use llvmr_ir::ffi::c_string;
use llvmr_ir::{Function, GlobalVariable, Module, OwnedModule, Result, Value, bail};
use llvmr_jit::symbols::{self, Resolver, SharedLibrary};
use llvmr_jit::{Engine, Level, Lifetime, Routine, parameter_names};
use std::cell::RefCell;
use std::ffi::{c_char, c_void};
use std::rc::Rc;

/// Besides its object code: mapped pages, tables and ORC's records.
const BYTES_PER_LINK: usize = 48 << 10;

unsafe extern "C" {
    /// Raises an R error. See src/call.c.
    fn llvmr_missing_symbol();
    fn R_FindSymbol(name: *const c_char, package: *const c_char, record: *mut c_void) -> usize;
}

pub type EngineObject = Object<RefCell<Engine>>;

impl Class for RefCell<Engine> {
    const NAME: &'static str = "ExecutionEngine";
}

fn make_engine(level: Level, lifetime: Lifetime) -> EngineObject {
    Object::new(
        RefCell::new(Engine::new(level, lifetime, llvmr_missing_symbol as *const () as usize)),
        Sexp::null(),
    )
}

impl FromR<'_> for Level {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        match arg.get::<u32>() {
            Ok(0) => Ok(Self::None),
            Ok(1) => Ok(Self::Less),
            Ok(2 | 3) => Ok(Self::Full),
            _ => Err(arg.refuse("one of the CodeGenOpt_ constants")),
        }
    }
}

fn new_engine(level: Level) -> EngineObject {
    make_engine(level, Lifetime::Engine)
}

fn add_modules(engine: EngineObject, modules: Vec<OwnedModule>) -> Result<()> {
    for module in modules {
        engine.pointer().set_kept(Sexp::pair(keeper_of(module.get())?, engine.pointer().kept()));
        engine.borrow_mut().add_module(module);
    }
    Ok(())
}

/// The engine given or, for none, the module's own if it is still good.
fn existing_engine(function: Function, given: Option<EngineObject>) -> Option<EngineObject> {
    given.or_else(|| {
        let own = Object::at(keeper_of(function.module()?).ok()?.kept().element(1)?);
        own.filter(|engine: &EngineObject| engine.borrow().is_current())
    })
}

/// The engine that runs `function` when the user gives none. It starts every call afresh.
fn own_engine(function: Function) -> Result<EngineObject> {
    if let Some(engine) = existing_engine(function, None) {
        return Ok(engine);
    }
    let Some(module) = function.module().and_then(Module::share) else {
        bail!(Owner, "the function is in no module.")
    };
    let keeper = keeper_of(module.get())?;
    let engine = make_engine(Level::Full, Lifetime::Call);
    keeper.kept().set_element(1, engine.pointer());
    engine.pointer().set_kept(keeper);
    engine.borrow_mut().add_module(module);
    Ok(engine)
}

/// Runs a step that may compile, and tells the collector what that took.
fn compiling<T>(engine: &EngineObject, step: impl FnOnce(&mut Engine) -> Result<T>) -> Result<T> {
    let engine = &mut *engine.borrow_mut();
    let outcome = step(engine);
    match engine.take_growth() {
        0 => outcome,
        growth => outcome.inspect(|_| note_allocation(growth + BYTES_PER_LINK)),
    }
}

/// A pointer to a routine, tagged with the engine that owns it; see src/call.c.
fn routine_pointer(engine: &EngineObject, routine: &Rc<Routine>) -> Sexp {
    Sexp::pointer(Rc::as_ptr(routine) as usize, engine.pointer(), Sexp::null())
}

fn ready_routine(function: Function, engine: Option<EngineObject>) -> Option<Sexp> {
    let engine = existing_engine(function, engine)?;
    let routine = engine.borrow_mut().ready_routine(function.id())?;
    Some(routine_pointer(&engine, &routine))
}

fn compile_routine(
    function: Function,
    engine: EngineObject,
    libraries: Vec<String>,
) -> Result<Sexp> {
    let routine = compiling(&engine, |engine| engine.routine(function, &libraries))?;
    Ok(routine_pointer(&engine, &routine))
}

/// The names of the arguments that a call from R takes.
fn argument_names(function: Function, engine: EngineObject) -> Result<Vec<String>> {
    let defined = function.is_declaration().then(|| engine.borrow().lookup(&function.name()));
    let own = parameter_names(function)?;
    Ok(match defined.flatten().and_then(Value::as_function).map(parameter_names).transpose()? {
        Some(of_definition) if of_definition.len() != own.len() => of_definition,
        _ => own,
    })
}

/// An address as `.Call` takes it. It keeps the protected `kept` alive.
fn native_symbol(address: usize, kept: Sexp) -> Sexp {
    Sexp::pointer(address, Sexp::symbol(c"native symbol"), kept)
}

fn take_constructors(engine: EngineObject) -> Sexp {
    let constructors = engine.borrow_mut().take_constructors();
    let list = Protected::new(Sexp::vector(Kind::List, constructors.len()));
    for (at, address) in constructors.into_iter().enumerate() {
        list.set_element(at, native_symbol(address, engine.pointer()));
    }
    *list
}

fn global_address(global: Value, engine: EngineObject, libraries: Vec<String>) -> Result<Sexp> {
    let address = compiling(&engine, |engine| engine.address(global, &libraries))?;
    let class = if global.as_variable().is_some() {
        "NativeGlobalVariable"
    } else {
        "NativeFunctionPointer"
    };
    // `.Call` would run a variable's bytes.
    let tag =
        if global.as_variable().is_some() { Sexp::null() } else { Sexp::symbol(c"native symbol") };
    Sexp::pointer(address, tag, engine.pointer()).into_handle(class)
}

/// A list of the variable's current value; empty for a constant that has no address.
fn variable_value(
    variable: GlobalVariable,
    engine: EngineObject,
    libraries: Vec<String>,
) -> Result<Sexp> {
    let found = compiling(&engine, |engine| engine.variable(variable, &libraries))?;
    // The engine gave the address and the shape of the same variable.
    let value = found.map(|(address, shape)| {
        unsafe { call::read_global(&shape, address, engine.pointer()) }.to_robj()
    });
    value.transpose()?.into_iter().collect::<Vec<_>>().to_r()
}

fn find_symbol(name: &str, libraries: Vec<String>) -> Option<Sexp> {
    let mut resolver = Resolver::new(&libraries);
    let address = resolver.find(name)?;
    // R may hold the address for ever, so its library stays loaded.
    std::mem::forget(resolver);
    Some(native_symbol(address, Sexp::null()))
}

fn find_symbol_in(name: &str, file: &str) -> Result<Option<Sexp>> {
    Ok(SharedLibrary::find_for_good(file, name)?
        .map(|address| native_symbol(address, Sexp::null())))
}

/// The address of a routine that a package has registered with R.
fn registered_address(name: &str, package: &str) -> Sexp {
    let (name, package) = (c_string(name), c_string(package));
    native_symbol(
        unsafe { R_FindSymbol(name.as_ptr(), package.as_ptr(), std::ptr::null_mut()) },
        Sexp::null(),
    )
}

fn as_native_symbol(pointer: Arg<'_>) -> Result<Sexp> {
    Ok(native_symbol(address(pointer)?, pointer.sexp))
}

/// Whether the address is good only while what it keeps is alive.
fn keeps_something(pointer: Sexp) -> bool {
    !pointer.handle_pointer().unwrap_or(pointer).kept().is_null()
}

fn address(arg: Arg<'_>) -> Result<usize> {
    call::foreign_address(arg)
        .filter(|&address| address != 0)
        .ok_or_else(|| arg.refuse("a native address"))
}

fn register_symbols(names: Vec<&str>, addresses: Vec<Arg<'_>>) -> Result<()> {
    let addresses: Vec<usize> = addresses.into_iter().map(address).collect::<Result<_>>()?;
    names.into_iter().zip(addresses).for_each(|(name, address)| symbols::register(name, address));
    Ok(())
}

fn global_at(engine: EngineObject, pointer: Arg<'_>) -> Result<Option<Value>> {
    Ok(engine.borrow().global_at(address(pointer)?))
}

routines! {
    new_engine("optimizationLevel"),
    own_engine(".x"),
    add_modules("engine", "module"),
    engine_modules("engine") = |engine: EngineObject| engine.borrow().modules().collect::<Vec<_>>(),
    engine_level("engine") = |engine: EngineObject| engine.borrow().level() as u32,
    engine_lookup("execEngine", "name") = |engine: EngineObject, name| engine.borrow().lookup(name),
    finalize_engine("engine", "libraries") =
        |engine: EngineObject, libraries: Vec<String>| compiling(&engine, |engine| engine.finalize(&libraries)),
    ready_routine(".x", ".ee"),
    compile_routine(".x", ".ee", "libraries"),
    argument_names("func", ".ee"),
    take_constructors("engine"),
    global_address("fun", "execEngine", "libraries"),
    global_at("execEng", "addr"),
    variable_value("var", "exec", "libraries"),
    find_symbol("id", "dll"),
    find_symbol_in("id", "dll"),
    registered_address("name", "package"),
    as_native_symbol("from"),
    keeps_something("address"),
    register_symbols("names", ".syms"),
    load_library("libs") = SharedLibrary::load_globally,
}
