//! The boundary with R: arguments in, results and errors out, and the handles that R holds.
//!
//! A routine is an ordinary function whose parameters are [`FromR`] and whose result is [`ToR`],
//! listed in its module's [`routines!`]. R code may jump over it, so it evaluates none except
//! under `R_ToplevelExec`, as `compiler/session.rs` does.

mod from_r;
mod handles;
mod object;
mod sexp;
mod to_r;

pub use from_r::{Arg, FromR, Name, Position, Scalar};
pub use handles::{keeper_of, new_module, new_module_of_size};
pub use object::{Class, Object, note_allocation};
pub use sexp::{Kind, Protected, Sexp};
pub use to_r::{Bytes, Named, ToR};

use extendr_api::metadata::{self, Func, Metadata};
use llvmr_ir::{Error, ErrorKind, Field, Result};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Defines `routines()`, which lists a module's routines. R reaches `f` as `C_f`.
///
/// `f("x", "y")` takes the function `f`; `f("x") = expression` takes any other callable. The
/// strings are the arguments' names as the R user knows them, for error messages.
#[macro_export]
macro_rules! routines {
    ($($name:ident($($label:literal),*) $(= $callable:expr)?),* $(,)?) => {
        pub fn routines() -> Vec<$crate::r::Routine> {
            vec![$($crate::routines!(@one $name ($($callable)?) [] $($label)*)),*]
        }
    };
    (@one $name:ident () $($rest:tt)*) => { $crate::routines!(@one $name ($name) $($rest)*) };
    // Each step of the recursion makes an identifier of its own.
    (@one $name:ident $callable:tt [$($done:tt)*] $label:literal $($rest:literal)*) => {
        $crate::routines!(@one $name $callable [$($done)* (argument $label)] $($rest)*)
    };
    (@one $name:ident ($callable:expr) [$(($argument:ident $label:literal))*]) => {{
        extern "C" fn entry($($argument: $crate::r::Sexp),*) -> $crate::r::Sexp {
            let callable = $callable;
            $crate::r::boundary(|| {
                $crate::r::ToR::to_r(callable($($crate::r::Arg::new($label, $argument).get()?),*))
            })
        }
        $crate::r::Routine::new(stringify!($name), entry as *const u8, &[$($label),*])
    }};
}

/// A list with these names, as in `record!(size = 1, name = "a")`.
#[macro_export]
macro_rules! record {
    ($($name:ident = $value:expr),* $(,)?) => {
        $crate::r::Named(vec![$((stringify!($name).to_owned(), $crate::r::ToR::to_robj($value)?)),*])
    };
}

/// An entry of R's table of `.Call` routines.
pub struct Routine(Func);

impl Routine {
    /// `entry` is a C function that takes one `SEXP` per label and returns a `SEXP`.
    pub fn new(name: &'static str, entry: *const u8, labels: &[&'static str]) -> Self {
        let argument = |&name| metadata::Arg { name, arg_type: "Robj", default: None };
        Self(Func {
            doc: "",
            rust_name: name,
            mod_name: name,
            r_name: name,
            c_name: name,
            args: labels.iter().map(argument).collect(),
            return_type: "Robj",
            func_ptr: entry,
            hidden: true,
            invisible: None,
        })
    }
}

/// # Safety
/// `library` is R's record of this shared library.
pub unsafe fn register(
    library: *mut extendr_api::DllInfo,
    routines: impl Iterator<Item = Routine>,
) {
    extendr_api::thread_safety::register_extendr_panic_hook();
    let functions = routines.map(|routine| routine.0).collect();
    unsafe {
        extendr_api::register_call_methods(
            library,
            Metadata { name: "llvmr", functions, impls: vec![] },
        )
    };
}

/// Runs a routine. An error, or a panic, comes back as data for `native()` in R to raise.
pub fn boundary(routine: impl FnOnce() -> Result<Sexp>) -> Sexp {
    attempt(routine).unwrap_or_else(failure)
}

/// Runs `work` and turns a panic into an error.
pub fn attempt<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let cause = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        let message = format!(
            "llvmr has a fault; please report it: {}",
            cause.unwrap_or("no cause is known")
        );
        Err(Error::new(ErrorKind::Internal, message))
    })
}

/// An expression vector, which no routine otherwise returns: the class, the message, the fields.
#[cold]
pub fn failure(error: Error) -> Sexp {
    let head = [("class", error.kind.class().into()), ("message", Field::Text(error.message))];
    let (names, values): (Vec<&str>, Vec<Field>) = head.into_iter().chain(error.fields).unzip();
    let failure = Protected::new(Sexp::vector(Kind::Expression, values.len()));
    for (at, value) in values.iter().enumerate() {
        failure.set_element(
            at,
            match value {
                Field::Text(text) => Sexp::strings([Some(text)].into_iter()),
                Field::Number(number) => Sexp::integers(&[*number]),
            },
        );
    }
    failure.set_attribute(c"names", Sexp::strings(names.into_iter().map(Some)));
    *failure
}

routines! {
    set_prototype("prototype") = object::set_prototype,
    take_collection_due() = object::take_collection_due,
}
