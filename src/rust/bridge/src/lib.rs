//! The routines that R calls. Each topic has a module here and, mostly, a file of the same name in `R/`.

// extendr marks `SEXPREC` as non-exhaustive, which the lint takes for a layout that C cannot know.
#![allow(improper_ctypes)]

mod attributes;
mod builder;
mod call;
mod checks;
mod compile;
mod constants;
mod engine;
mod flow;
mod functions;
mod globals;
mod loops;
mod machines;
mod metadata;
mod modules;
pub mod r;
mod types;
mod values;

const TOPICS: &[fn() -> Vec<r::Routine>] = &[
    attributes::routines,
    builder::routines,
    call::routines,
    checks::routines,
    compile::c_routines,
    compile::routines,
    constants::routines,
    engine::routines,
    flow::routines,
    functions::routines,
    globals::routines,
    machines::routines,
    metadata::routines,
    loops::routines,
    modules::routines,
    r::routines,
    types::routines,
    values::routines,
];

/// # Safety
/// `library` is what R passed to `R_init_llvmr`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn llvmr_register(library: *mut extendr_api::DllInfo) {
    llvmr_jit::symbols::stay_loaded();
    unsafe { r::register(library, TOPICS.iter().flat_map(|topic| topic())) };
}
