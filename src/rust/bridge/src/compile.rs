//! `compileFunction()`. The code that it makes is entered from `src/compile-call.c`.

mod session;

use std::cell::RefCell;

use extendr_api::Robj;
use llvmr_compile::syntax::ObjectId;
use llvmr_compile::{Arithmetic, Constant, ENTRY, Effect, Options, Program, WRITE_BACK, listing};
use llvmr_ir::{Result, bail};
use llvmr_jit::Code;

use crate::r::{self, Class, Object, Protected, Sexp, ToR};
use crate::record;
use session::Session;

struct Compiler(RefCell<(Program, Session)>);

impl Class for Compiler {
    const NAME: &'static str = "Compiler";
}

struct CompiledCode(#[expect(dead_code, reason = "it is only kept alive")] Code);

impl Class for CompiledCode {
    const NAME: &'static str = "CompiledCode";
}

/// Lists the C runtime's routines for compiled code. Rust never calls them.
macro_rules! runtime {
    ($($name:ident)*) => {{
        unsafe extern "C" { $(fn $name();)* }
        vec![$((stringify!($name).to_owned(), $name as *const u8 as usize)),*]
    }};
}

/// `ask` answers questions about names, and keeps every answer alive. `habits` names the flags of
/// [`Arithmetic`] that hold.
fn new_compiler(
    function: Sexp,
    signature: Vec<&str>,
    ask: Sexp,
    fast_math: bool,
    digits: u32,
    habits: Vec<&str>,
) -> Result<Sexp> {
    let runtime = runtime!(
        llvmr_assign llvmr_box llvmr_box_number llvmr_call llvmr_constant llvmr_divide llvmr_expect
        llvmr_fail llvmr_frame llvmr_free llvmr_input llvmr_item llvmr_new llvmr_number llvmr_order
        llvmr_poll llvmr_resize llvmr_return llvmr_return_number llvmr_sample llvmr_start_random
        llvmr_switch llvmr_unbox llvmr_element llvmr_length llvmr_input_number llvmr_product
        llvmr_remove llvmr_sort_middle llvmr_surround
    );
    let mut session = Session::new(ask);
    let function = session.keep(function, None);

    let arithmetic = Arithmetic {
        long_double_digits: digits,
        seq_keeps_integers: habits.contains(&"seqKeepsIntegers"),
        dnorm_is_plain: habits.contains(&"dnormIsPlain"),
        multiplies_small_powers: habits.contains(&"multipliesSmallPowers"),
        has_series_near_zero: habits.contains(&"hasSeriesNearZero"),
    };
    let options = Options { fast_math, arithmetic, runtime };
    let program = Program::new(&mut session, function, &signature, options)
        .map_err(|error| session.locate(error))?;
    Ok(Object::new(Compiler(RefCell::new((program, session))), ask).pointer())
}

/// `shapes` has the length, the rows and the columns of each argument.
fn hint_shapes(compiler: Sexp, shapes: Vec<u32>) -> Result<()> {
    let shapes = shapes.as_chunks::<3>().0.iter().map(|shape| shape.map(|extent| extent as usize));
    with(compiler, |program, _| {
        program.hint_shapes(&shapes.collect::<Vec<_>>());
        Ok(())
    })
}

fn with<T>(
    compiler: Sexp,
    work: impl FnOnce(&mut Program, &mut Session) -> Result<T>,
) -> Result<T> {
    let Some(compiler) = Object::<Compiler>::at(compiler) else {
        bail!(Stale, "the function's compiler is gone");
    };
    let Ok(mut parts) = compiler.0.try_borrow_mut() else {
        bail!(Unsupported, "a function was called while it was being compiled");
    };
    let (program, session) = &mut *parts;
    work(program, session).map_err(|error| session.locate(error))
}

fn texts<T: AsRef<str>>(items: impl Iterator<Item = T>) -> Vec<String> {
    items.map(|item| item.as_ref().to_owned()).collect()
}

fn constant(session: &Session, constant: &Constant) -> Result<Robj> {
    let source = |name: &str, target: &str| {
        if target.is_empty() { format!("`{name}`") } else { target.to_owned() }
    };
    match constant {
        Constant::Object(object) => record!(value = session.object(*object)).to_robj(),
        Constant::Texts(items) => record!(value = texts(items.iter())).to_robj(),
        Constant::Function(builtin) => {
            record!(source = source(builtin.name, builtin.target)).to_robj()
        }
        Constant::Call(template) => {
            let (function, args) = (template.function, &template.args);
            record!(
                source = source(function.name, function.target),
                names = texts(args.iter().map(|arg| arg.name.as_deref().unwrap_or(""))),
                symbols = texts(args.iter().map(|arg| {
                    arg.symbol.as_deref().filter(|s| !s.contains('\0')).unwrap_or("")
                })),
                empty = args.iter().map(|arg| arg.empty).collect::<Vec<_>>(),
                replaces = template.replaces,
                isOutput = matches!(function.effect, Effect::Output | Effect::Echo),
                echoes = function.effect == Effect::Echo,
            )
            .to_robj()
        }
    }
}

fn generate_code(compiler: Sexp) -> Result<Robj> {
    with(compiler, |program, session| {
        let (code, needs) = program.compile(session)?;
        let [entry, write_back] = [ENTRY, WRITE_BACK].map(|name| code.address(name));
        r::note_allocation(1 << 18);
        let code = Protected::new(Object::new(CompiledCode(code), Sexp::null()).pointer());
        let pointer = |address| Sexp::pointer(address, Sexp::null(), *code);
        let constants = needs.constants.iter().map(|item| constant(session, item));
        record!(
            entry = pointer(entry?),
            writeBack = write_back.ok().map(pointer),
            constants = constants.collect::<Result<Vec<_>>>()?,
            usesRandom = needs.random,
            warns = needs.warns,
        )
        .to_robj()
    })
}

fn learn(compiler: Sexp, site: u32, observed: &str) -> Result<()> {
    let observed = (!observed.is_empty()).then_some(observed);
    with(compiler, |program, _| program.learn(site, observed))
}

fn forced_parameters(compiler: Sexp) -> Result<Robj> {
    with(compiler, |program, _| {
        let (always, early) = program.forced_parameters();
        let always: Vec<_> = always.into_iter().map(|index| index as i32 + 1).collect();
        record!(always = always, early = early as i32).to_robj()
    })
}

fn compiled_module(compiler: Sexp) -> Result<llvmr_ir::OwnedModule> {
    r::new_module(&with(compiler, |program, session| program.bitcode(session))?, "compiled")
}

fn compiler_report(compiler: Sexp) -> Result<Robj> {
    with(compiler, |program, session| {
        let report = program.report(session)?;
        let places = |origins: Vec<ObjectId>| {
            record!(
                line = origins
                    .iter()
                    .map(|&origin| session.line(origin).unwrap_or(i32::MIN))
                    .collect::<Vec<_>>(),
                expression =
                    origins.iter().map(|&origin| session.object(origin)).collect::<Vec<_>>(),
            )
            .to_robj()
        };
        let (loops, vectorised): (Vec<_>, Vec<bool>) = report.loops.into_iter().unzip();
        record!(
            functions = texts(report.variables.iter().map(|row| &row.0)),
            variables = texts(report.variables.iter().map(|row| &row.1)),
            types = texts(report.variables.iter().map(|row| &row.2)),
            loops = places(loops)?,
            vectorised = vectorised,
            delegated = places(report.delegated)?,
        )
        .to_robj()
    })
}

fn compilable_functions() -> Result<Robj> {
    record!(
        group = texts(listing().map(|row| row.0)),
        name = texts(listing().map(|row| row.1)),
        native = listing().map(|row| row.2).collect::<Vec<_>>(),
    )
    .to_robj()
}

crate::routines! {
    new_compiler("f", "signature", "ask", "fastMath", "digits", "habits"),
    hint_shapes("compiler", "shapes"),
    generate_code("compiler"),
    learn("compiler", "site", "observed"),
    forced_parameters("compiler"),
    compiled_module("compiler"),
    compiler_report("compiler"),
    compilable_functions(),
}

/// These are in src/compile-call.c.
pub fn c_routines() -> Vec<r::Routine> {
    unsafe extern "C" {
        fn llvmr_call_compiled();
        fn llvmr_run_compiled();
        fn llvmr_save_seed();
        fn llvmr_specialisations();
        fn llvmr_description();
        fn llvmr_site_state();
    }
    let run = ["specialisation", "site", "arguments", "outputs", "outcome"];
    vec![
        r::Routine::new("call_compiled", llvmr_call_compiled as *const u8, &["site", "arguments"]),
        r::Routine::new("run_compiled", llvmr_run_compiled as *const u8, &run),
        r::Routine::new("save_seed", llvmr_save_seed as *const u8, &["run"]),
        r::Routine::new("specialisations", llvmr_specialisations as *const u8, &["site", "new"]),
        r::Routine::new("description", llvmr_description as *const u8, &["object"]),
        r::Routine::new("site_state", llvmr_site_state as *const u8, &["site"]),
    ]
}
