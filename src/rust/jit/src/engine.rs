//! An engine: the compiled code of some modules, and the state of their globals.

use crate::code::unresolved;
use crate::library::Library;
use crate::routine::Origin;
use crate::symbols::{self, Resolver};
use crate::trampoline::Convention;
use crate::unit::{self, Detail, Level, Scope, Unit};
use crate::{Routine, Shape};
use llvmr_ir::target::Layout;
use llvmr_ir::{Error, ErrorKind, Result, bail};
use llvmr_ir::{Function, GlobalVariable, Module, OwnedModule, Value, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// How long the globals of an engine keep their values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    Engine,
    /// Every call starts from their initial values.
    Call,
}

struct Placed {
    address: usize,
    detail: Detail,
}

/// Modules that were linked together, and what they need from outside.
struct Linked {
    _library: Library,
    _libraries_in_use: Resolver,
    /// The symbols that nothing defines. No routine that can reach one is handed out.
    missing: FxHashSet<String>,
    placed: Vec<(ValueId, Option<String>, Placed)>,
    constructors: Vec<usize>,
}

pub struct Engine {
    level: Level,
    lifetime: Lifetime,
    /// What a missing symbol is bound to: a routine that raises an R error.
    stand_in: usize,
    modules: Vec<OwnedModule>,
    /// The revisions, when they were compiled, of the first so many modules.
    compiled: Vec<u64>,
    symbols_revision: u64,
    linked: Vec<Linked>,
    /// Keeps the libraries of the declared routines that were handed out.
    libraries_in_use: Vec<Resolver>,
    /// Every function that the modules defined when they were compiled.
    seen: FxHashSet<ValueId>,
    placed: FxHashMap<ValueId, Placed>,
    by_name: FxHashMap<String, usize>,
    routines: FxHashMap<ValueId, Rc<Routine>>,
    /// For [`Lifetime::Call`]: where each mutable global is, and the bytes it started with.
    initial_state: Vec<(usize, Vec<u8>)>,
    pending_constructors: Vec<usize>,
    /// Bytes of object code linked since the last [`take_growth`](Self::take_growth).
    growth: usize,
}

impl Engine {
    pub fn new(level: Level, lifetime: Lifetime, stand_in: usize) -> Self {
        Self {
            level,
            lifetime,
            stand_in,
            modules: Vec::new(),
            compiled: Vec::new(),
            symbols_revision: symbols::revision(),
            linked: Vec::new(),
            libraries_in_use: Vec::new(),
            seen: FxHashSet::default(),
            placed: FxHashMap::default(),
            by_name: FxHashMap::default(),
            routines: FxHashMap::default(),
            initial_state: Vec::new(),
            pending_constructors: Vec::new(),
            growth: 0,
        }
    }

    pub fn level(&self) -> Level {
        self.level
    }

    /// The module is compiled as it is when the engine next needs code.
    pub fn add_module(&mut self, module: OwnedModule) {
        if !self.modules().any(|known| known == module.get()) {
            self.modules.push(module);
        }
    }

    pub fn modules(&self) -> impl Iterator<Item = Module> {
        self.modules.iter().map(OwnedModule::get)
    }

    /// Whether compiling again would give the same code.
    pub fn is_current(&self) -> bool {
        let unchanged = |(module, &revision): (Module, &u64)| module.revision() == revision;
        self.symbols_revision == symbols::revision()
            && self.modules().zip(&self.compiled).all(unchanged)
    }

    pub fn take_growth(&mut self) -> usize {
        std::mem::take(&mut self.growth)
    }

    /// The static constructors that the caller must run, in order, before any other code.
    pub fn take_constructors(&mut self) -> Vec<usize> {
        std::mem::take(&mut self.pending_constructors)
    }

    /// The routine, made ready for a call, if that takes no compiling and no constructor.
    pub fn ready_routine(&mut self, function: ValueId) -> Option<Rc<Routine>> {
        let routine = self.routines.get(&function)?.clone();
        self.restart();
        self.pending_constructors.is_empty().then_some(routine)
    }

    /// The routine, compiled if need be. `libraries` are further files to look for symbols in.
    pub fn routine(&mut self, function: Function, libraries: &[String]) -> Result<Rc<Routine>> {
        if let Some(routine) = self.routines.get(&function.id()).cloned() {
            self.restart();
            return Ok(routine);
        }
        self.require_own(*function)?;
        let is_foreign = function.is_declaration() && self.lookup(&function.name()).is_none();
        let routine = Rc::new(match is_foreign {
            true => self.foreign_routine(function, libraries)?,
            false => self.compiled_routine(function, libraries)?,
        });
        self.routines.insert(function.id(), routine.clone());
        self.restart();
        Ok(routine)
    }

    /// A routine that the modules only declare.
    fn foreign_routine(&mut self, function: Function, libraries: &[String]) -> Result<Routine> {
        let (name, mut resolver) = (function.name(), Resolver::new(libraries));
        let Some(code) = resolver.find(&name) else {
            let message = format!(
                "`{name}` is only declared: it has no body, and neither the process nor a loaded \
                 library defines it."
            );
            return Err(Error::new(ErrorKind::Engine, message).with("symbol", &*name));
        };
        // This verifies the declaration, and lets the engine notice if it is given a body.
        self.compile_pending(Some(*function), libraries)?;
        self.libraries_in_use.push(resolver);
        let origin = symbols::file_holding(code).map_or(Origin::Elsewhere, |_| Origin::Library);
        Routine::new(function, code, origin)
    }

    fn compiled_routine(&mut self, function: Function, libraries: &[String]) -> Result<Routine> {
        let defined = self.definition(*function)?.as_function().unwrap_or(function);
        let code = self.address(*defined, libraries)?;
        let Some(Detail::Function { convention, read_only }) =
            self.placed.get(&defined.id()).map(|it| &it.detail)
        else {
            bail!(Internal, "`{}` was not compiled as a function", function.name());
        };
        if *convention != Convention::of(defined) {
            bail!(
                Engine,
                "the way to call `{}` has changed since the engine compiled it.",
                defined.name()
            );
        }
        Routine::new(defined, code, Origin::Compiled { read_only })
    }

    /// Where a variable is and how to read it; `None` for a constant that got no address.
    pub fn variable(
        &mut self,
        variable: GlobalVariable,
        libraries: &[String],
    ) -> Result<Option<(usize, Shape)>> {
        let Some(variable) = self.definition(*variable)?.as_variable() else {
            bail!(Engine, "`{}` is defined as a function.", variable.name());
        };
        if variable.is_read_only() && !self.placed.contains_key(&variable.id()) {
            return Ok(None);
        }
        let address = self.address(*variable, libraries)?;
        Ok(Some((address, Shape::of(variable.value_type(), &Layout::host()?)?)))
    }

    /// The address of a function or variable, compiled if need be.
    pub fn address(&mut self, global: Value, libraries: &[String]) -> Result<usize> {
        let global = self.definition(global)?;
        self.compile_pending(Some(global), libraries)?;
        let id = global.id();
        // The optimiser was free to inline or drop a function that only its module could call.
        let late = global
            .as_function()
            .filter(|_| self.seen.contains(&id) && !self.placed.contains_key(&id));
        if let Some((function, module)) = late.zip(global.module()) {
            let address_of = |variable: Value| self.placed.get(&variable.id()).map(|it| it.address);
            let unit = Unit::compile(
                module,
                &Scope::Late(function, &address_of),
                self.level,
                "llvmr.late".into(),
            )?;
            self.link(vec![unit], Some(global), libraries)?;
        }
        self.require_resolved(global, &FxHashSet::default())?;
        match self.placed.get(&id) {
            Some(placed) => Ok(placed.address),
            None if global.as_variable().is_some_and(GlobalVariable::is_thread_local) => {
                bail!(Unsupported, "`{}` is thread-local, and has no one address.", global.name())
            }
            None => bail!(
                Engine,
                "`{}` was defined after the engine compiled its module; make a new engine.",
                global.name()
            ),
        }
    }

    /// Compiles all that is pending. Any symbol that is missing is an error.
    pub fn finalize(&mut self, libraries: &[String]) -> Result<()> {
        self.compile_pending(None, libraries)?;
        self.linked
            .iter()
            .flat_map(|linked| &linked.missing)
            .min()
            .map_or(Ok(()), |name| Err(unresolved(name)))
    }

    /// The global that lives at an address.
    pub fn global_at(&self, address: usize) -> Option<Value> {
        self.placed
            .iter()
            .filter(|(_, placed)| placed.address == address)
            .find_map(|(id, _)| id.get())
    }

    /// The first definition of that name in the engine's modules.
    pub fn lookup(&self, name: &str) -> Option<Value> {
        self.modules()
            .filter_map(|module| module.lookup(name))
            .find(|global| !global.is_declaration())
    }

    fn require_own(&self, global: Value) -> Result<()> {
        if !self.modules().any(|module| global.module() == Some(module)) {
            bail!(Owner, "`{}` is not in a module of this engine; see addModule().", global.name());
        }
        Ok(())
    }

    /// `global`, or for a declaration its definition in another of the engine's modules.
    fn definition(&self, global: Value) -> Result<Value> {
        self.require_own(global)?;
        match Some(global).filter(|it| !it.is_declaration()).or_else(|| self.lookup(&global.name()))
        {
            Some(definition) => Ok(definition),
            None => bail!(Engine, "`{}` is only declared: it has no body or value.", global.name()),
        }
    }

    fn compile_pending(&mut self, wanted: Option<Value>, libraries: &[String]) -> Result<()> {
        let pending: Vec<Module> = self.modules().skip(self.compiled.len()).collect();
        if pending.is_empty() {
            return Ok(());
        }
        let scope = Scope::Whole(wanted.and_then(Value::as_function));
        let compile = |(at, &module)| {
            Unit::compile(module, &scope, self.level, format!("llvmr.exports.{at}"))
        };
        let units = pending.iter().enumerate().map(compile).collect::<Result<_>>()?;
        self.link(units, wanted, libraries)?;
        self.compiled.extend(pending.iter().map(|module| module.revision()));
        self.seen.extend(pending.into_iter().flat_map(unit::definitions).map(Value::id));
        Ok(())
    }

    /// Keeps nothing if `wanted` (or without it, anything) needs a missing symbol, so that the
    /// user can supply the symbol and try again.
    fn link(
        &mut self,
        units: Vec<Unit>,
        wanted: Option<Value>,
        libraries: &[String],
    ) -> Result<()> {
        let size: usize = units.iter().map(|unit| unit.object.len()).sum();
        let mut linked = self.load(units, libraries)?;
        match wanted {
            Some(wanted) => self.require_resolved(wanted, &linked.missing)?,
            None => linked.missing.iter().min().map_or(Ok(()), |name| Err(unresolved(name)))?,
        }
        for (id, name, placed) in std::mem::take(&mut linked.placed) {
            if let (Lifetime::Call, Detail::Variable { size, mutable: true }) =
                (self.lifetime, &placed.detail)
            {
                let bytes =
                    unsafe { std::slice::from_raw_parts(placed.address as *const u8, *size) };
                self.initial_state.push((placed.address, bytes.to_vec()));
                self.growth += 2 * size;
            }
            if let Some(name) = name {
                self.by_name.entry(name).or_insert(placed.address);
            }
            self.placed.insert(id, placed);
        }
        self.growth += size;
        self.pending_constructors.extend(&linked.constructors);
        self.linked.push(linked);
        Ok(())
    }

    fn load(&self, units: Vec<Unit>, libraries: &[String]) -> Result<Linked> {
        let (mut resolver, mut missing) = (Resolver::new(libraries), FxHashSet::default());
        let objects: Vec<&[u8]> = units.iter().map(|unit| &*unit.object).collect();
        let library = Library::link(&objects, |name, weak| {
            match self.by_name.get(name).copied().or_else(|| resolver.find(name)) {
                Some(address) => Ok(address),
                None if weak => Ok(0),
                None if self.modules().any(|module| module.lookup(name).is_some()) => {
                    missing.insert(name.to_owned());
                    Ok(self.stand_in)
                }
                None => Err(unresolved(name)),
            }
        })?;
        let (mut placed, mut constructors) = (Vec::new(), Vec::new());
        for unit in units {
            let count = unit.exports.len();
            let table = library.address(&unit.table)? as *const usize;
            // The unit's table has an address for each of its exports and constructors.
            let addresses: Vec<usize> =
                (0..count + unit.constructors).map(|at| unsafe { *table.add(at) }).collect();
            constructors.extend(&addresses[count..]);
            let place = |(export, address): (unit::Export, usize)| {
                (export.original, export.public_name, Placed { address, detail: export.detail })
            };
            placed.extend(unit.exports.into_iter().zip(addresses).map(place));
        }
        Ok(Linked { _library: library, _libraries_in_use: resolver, missing, placed, constructors })
    }

    fn require_resolved(&self, global: Value, also_missing: &FxHashSet<String>) -> Result<()> {
        let sets = || self.linked.iter().map(|linked| &linked.missing).chain([also_missing]);
        if sets().all(FxHashSet::is_empty) {
            return Ok(());
        }
        let is_missing = |name: &str| sets().any(|missing| missing.contains(name));
        unit::first_missing(global, is_missing, |name| self.lookup(name))
            .map_or(Ok(()), |name| Err(unresolved(&name)))
    }

    fn restart(&mut self) {
        if self.lifetime == Lifetime::Call {
            for (address, bytes) in &self.initial_state {
                // The engine's own writable storage, of just that size.
                unsafe {
                    std::ptr::copy_nonoverlapping(bytes.as_ptr(), *address as *mut u8, bytes.len())
                };
            }
            self.pending_constructors =
                self.linked.iter().flat_map(|it| &it.constructors).copied().collect();
        }
    }
}
