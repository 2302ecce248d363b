//! The two halves of a call into JIT code: filling its frame, and reading its result.
//!
//! src/call.c enters the code between them, so no Rust frame lies under it.

mod read;
mod write;

pub use read::read_global;
pub use write::foreign_address;

use crate::r::{self, Arg, Kind, Protected, Sexp};
use llvmr_ir::{Result, bail};
use llvmr_jit::Routine;
use write::Keep;

const INLINE_BYTES: usize = 512;

/// Mirrors `Frame` in src/call.c.
#[repr(C)]
pub struct Frame {
    trampoline: usize,
    code: usize,
    /// The result and the arguments: `inline`, unless they need more room.
    memory: *mut u8,
    failed: bool,
    inline: [u64; INLINE_BYTES / 8],
}

/// Mirrors `Request` in src/call.c.
#[repr(C)]
pub struct Request {
    /// An external pointer to a `Routine` of a live engine.
    routine: Sexp,
    /// A pairlist.
    arguments: Sexp,
    /// `NULL`, or per argument whether to copy it.
    duplicate: Sexp,
    all: bool,
    as_pointer: bool,
}

impl Request {
    fn routine(&self) -> &Routine {
        let address = self.routine.address_and_tag().map_or(0, |(address, _)| address);
        // src/call.c has checked the pointer and its engine.
        unsafe { &*(address as *const Routine) }
    }
}

fn report(frame: &mut Frame, outcome: Result<Sexp>) -> Sexp {
    frame.failed = outcome.is_err();
    outcome.unwrap_or_else(r::failure)
}

/// Fills the frame. Gives the copies and buffers that must outlive the call, or a failure.
#[unsafe(no_mangle)]
pub extern "C" fn llvmr_prepare(request: &Request, frame: &mut Frame) -> Sexp {
    let outcome = r::attempt(|| prepare(request, frame));
    report(frame, outcome)
}

fn prepare(request: &Request, frame: &mut Frame) -> Result<Sexp> {
    let routine = request.routine();
    let (wanted, given) = (routine.parameters.len(), request.arguments.length());
    if wanted != given {
        bail!(Argument, "`{}` takes {wanted} argument(s), not {given}.", routine.name);
    }
    let mut keep = Keep::new(wanted);
    (frame.trampoline, frame.code) = (routine.trampoline, routine.code);
    frame.memory = match routine.frame_size {
        ..=INLINE_BYTES => frame.inline.as_mut_ptr().cast(),
        size => keep.buffer(None, size),
    };
    for (index, (parameter, argument)) in
        routine.parameters.iter().zip(request.arguments.pairlist_items()).enumerate()
    {
        let duplicate = request.duplicate.integer(index).map(|flag| flag != 0);
        let argument = Arg::new(&parameter.label, argument);
        // The frame has room for every parameter at its offset.
        unsafe {
            write::argument(
                parameter,
                argument,
                index,
                duplicate,
                frame.memory.add(parameter.offset),
                &mut keep,
            )
        }?;
    }
    Ok(keep.into_sexp())
}

/// The result or, for `all`, a list of it and the arguments as the routine left them.
#[unsafe(no_mangle)]
pub extern "C" fn llvmr_finish(request: &Request, frame: &mut Frame, kept: Sexp) -> Sexp {
    let outcome = r::attempt(|| finish(request, frame.memory, kept));
    report(frame, outcome)
}

fn finish(request: &Request, memory: *const u8, kept: Sexp) -> Result<Sexp> {
    let routine = request.routine();
    // A pointer in the result may lead into the code's globals or into an argument.
    let owners = || {
        let inputs = Protected::new(Sexp::pair(kept, request.arguments));
        Sexp::pair(request.routine, *inputs)
    };
    // The trampoline stored the result at the start of the frame.
    let result = unsafe {
        read::Reader { owners: &owners, as_pointer: request.as_pointer }
            .value(&routine.result, memory)
    }?;
    if !request.all {
        return Ok(result);
    }
    let result = Protected::new(result);
    let all = Protected::new(Sexp::vector(Kind::List, 3));
    let inputs = Protected::new(Sexp::vector(Kind::List, routine.parameters.len()));
    let mut roles = Vec::new();
    for (index, (parameter, given)) in
        routine.parameters.iter().zip(request.arguments.pairlist_items()).enumerate()
    {
        let passed = kept.element(index).filter(|copy| !copy.is_null()).unwrap_or(given);
        let (role, value) = read::Reader { owners: &owners, as_pointer: false }
            .argument(parameter, given, passed)?;
        inputs.set_element(index, value);
        roles.push(Some(role));
    }
    all.set_element(0, *result);
    all.set_element(1, *inputs);
    all.set_element(2, Sexp::strings(roles.into_iter()));
    Ok(*all)
}

unsafe extern "C" {
    fn llvmr_invoke(
        routine: Sexp,
        arguments: Sexp,
        all: Sexp,
        duplicate: Sexp,
        as_pointer: Sexp,
    ) -> Sexp;
    fn llvmr_new_site(state: Sexp) -> Sexp;
    fn llvmr_run_constructor(address: Sexp) -> Sexp;
}

/// These are in src/call.c.
pub fn routines() -> Vec<r::Routine> {
    vec![
        r::Routine::new(
            "invoke",
            llvmr_invoke as *const u8,
            &["routine", ".args", ".all", ".duplicate", ".asPointer"],
        ),
        r::Routine::new("new_site", llvmr_new_site as *const u8, &["state"]),
        r::Routine::new("run_constructor", llvmr_run_constructor as *const u8, &["address"]),
    ]
}
