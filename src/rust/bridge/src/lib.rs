//! The routines that R calls. Each topic has a module here and, mostly, a file of the same name in `R/`.

// extendr marks `SEXPREC` as non-exhaustive, which the lint takes for a layout that C cannot know.
#![allow(improper_ctypes)]

mod analysis;
mod attributes;
mod builder;
mod call;
mod call_sites;
mod checks;
mod compiler;
mod constants;
mod editing;
mod engine;
mod flow;
mod functions;
mod globals;
mod inline_assembly;
mod intrinsics;
mod loops;
mod machines;
mod metadata;
mod modules;
mod overviews;
mod properties;
mod prototypes;
pub mod r;
mod r_code;
mod threads;
mod types;
mod values;

const TOPICS: &[fn() -> Vec<r::Routine>] = &[
    analysis::routines,
    attributes::routines,
    builder::routines,
    call::routines,
    checks::routines,
    compiler::c_routines,
    compiler::routines,
    call_sites::routines,
    constants::routines,
    editing::routines,
    engine::routines,
    flow::routines,
    functions::routines,
    globals::routines,
    machines::routines,
    metadata::routines,
    loops::routines,
    inline_assembly::routines,
    intrinsics::routines,
    modules::routines,
    overviews::routines,
    r::routines,
    r_code::routines,
    properties::routines,
    prototypes::routines,
    threads::routines,
    types::routines,
    values::routines,
];

/// # Safety
/// `library` is what R passed to `R_init_llvmr`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn llvmr_register(library: *mut extendr_api::DllInfo) {
    llvmr_jit::symbols::stay_loaded();
    llvmr_threads::watch_forks();
    unsafe { r::register(library, TOPICS.iter().flat_map(|topic| topic())) };
}
