//! The R code of a package as plain data: its expressions, functions and names.

mod lower;
mod namespace;
mod platform;
mod scopes;
mod syntax;

pub use lower::{ParsedFile, Token};
pub use namespace::Namespace;
pub use scopes::Global;
pub use syntax::{Arg, Code, Expr, ExprId, Function, FunctionId, Line, Literal, Name};

use crate::limits;
use crate::registration::Interface;

/// Runs `work` on a stack that is deep enough for the most deeply nested code that is followed.
pub fn with_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(limits::R_STACK_BYTES);
        let worker = thread.spawn_scoped(scope, work).expect("a thread can be started");
        worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// A call into native code that spells out its routine.
#[derive(Debug)]
pub struct RCall {
    pub interface: Interface,
    pub routine: Name,
}

/// The interface behind an R function such as `.Call`.
pub fn interface_of(function: &str) -> Option<Interface> {
    Interface::ALL.into_iter().find(|interface| interface.name() == function)
}

/// Whether an R function calls native code, by one of the interfaces or a variant of one.
pub fn is_native_caller(function: &str) -> bool {
    interface_of(function).is_some()
        || matches!(function, ".External2" | ".External.graphics" | ".Call.graphics")
}

/// Whether an argument with this name is for R itself, and is not passed to the routine.
pub fn is_control(interface: Interface, name: Option<&str>) -> bool {
    match interface {
        Interface::Call | Interface::External => name == Some("PACKAGE"),
        Interface::C | Interface::Fortran => {
            matches!(name, Some("PACKAGE" | "NAOK" | "DUP" | "ENCODING"))
        }
    }
}

/// The routine that a string names. `.Fortran` ignores its case.
pub fn routine_of_string(interface: Interface, text: &Name) -> Name {
    if interface == Interface::Fortran { text.to_lowercase().into() } else { text.clone() }
}

/// What the text of a call into native code says of its routine.
enum Target {
    Named(RCall),
    /// Another package's, or one that is called by a variant such as `.External2`.
    Elsewhere,
    Computed,
}

impl Code {
    /// The calls that spell out one of the package's routines, whether or not they can run.
    pub fn named_calls(&self) -> impl Iterator<Item = RCall> {
        self.targets().filter_map(|target| match target {
            Target::Named(call) => Some(call),
            Target::Elsewhere | Target::Computed => None,
        })
    }

    /// Whether a routine may be called that the code does not spell out.
    pub fn may_choose_routines(&self) -> bool {
        let finds_routines = |name: &Name| {
            matches!(&**name, "getNativeSymbolInfo" | "getDLLRegisteredRoutines" | "getLoadedDLLs")
        };
        self.targets().any(|target| matches!(target, Target::Computed))
            || self.mentioned.iter().any(|name| is_native_caller(name))
            || self.called.iter().any(finds_routines)
    }

    fn targets(&self) -> impl Iterator<Item = Target> {
        self.native_calls.iter().map(|&(call, function)| self.target(call, function))
    }

    fn target(&self, call: ExprId, function: FunctionId) -> Target {
        let Expr::Call { callee, args } = &self[call] else { return Target::Computed };
        let interface = self.name_of(*callee).and_then(|name| interface_of(name));
        let is_foreign = |arg: &Arg| {
            arg.name.as_deref() == Some("PACKAGE")
                && self.string(arg.value).is_some_and(|name| **name != self.namespace.package)
        };
        if args.iter().any(is_foreign) {
            return Target::Elsewhere;
        }
        let spelled = interface.unwrap_or(Interface::Call);
        let named = args.iter().find(|arg| arg.name.as_deref() == Some(".NAME"));
        let first = named.or(args.iter().find(|arg| !is_control(spelled, arg.name.as_deref())));
        let routine = match first.map(|arg| &self[arg.value]) {
            Some(Expr::Literal(Literal::String(Some(text)))) => {
                Some(routine_of_string(spelled, text))
            }
            Some(Expr::Variable(name)) => self.routine_of_variable(function, name),
            Some(Expr::Qualified { .. }) => return Target::Elsewhere,
            _ => None,
        };
        match (routine, interface) {
            (Some(routine), Some(interface)) => Target::Named(RCall { interface, routine }),
            (Some(_), None) => Target::Elsewhere,
            (None, _) => Target::Computed,
        }
    }

    /// The routine that a variable stands for, unless R code defines the variable.
    pub fn routine_of_variable(&self, function: FunctionId, name: &str) -> Option<Name> {
        if self[function].locals.contains_key(name) {
            return None;
        }
        let is_defined = self.globals.contains_key(name) || self.namespace.imports.contains(name);
        let listed = self.namespace.symbols.get(name).cloned();
        listed.or_else(|| self.namespace.registered_name(name).filter(|_| !is_defined))
    }
}
