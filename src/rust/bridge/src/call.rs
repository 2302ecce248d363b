//! The two halves of a call into JIT code: filling its frame, and reading its result.
//!
//! src/call.c enters the code between them, so no Rust frame lies under it.

mod extended;
mod keep;
mod pointer;
mod read;
mod write;

pub use pointer::foreign_address;
pub use read::read_global;

use crate::r::{self, Arg, Kind, Protected, Sexp};
use keep::Keep;
use llvmr_ir::{Result, bail};
use llvmr_jit::{Form, Passing, Routine, Shape};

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
pub struct Request<'call> {
    routine: &'call Routine,
    arguments: *const Sexp,
    count: usize,
    /// What keeps the routine's engine alive.
    owner: Sexp,
    /// Per argument, whether to copy it. R's `NULL` or a null pointer leaves that to the routine.
    duplicate: extendr_ffi::SEXP,
    all: bool,
    as_pointer: bool,
}

impl Request<'_> {
    fn arguments(&self) -> &[Sexp] {
        // src/call.c gives an array of that many protected objects.
        unsafe { std::slice::from_raw_parts(self.arguments, self.count) }
    }

    #[inline]
    fn form(&self) -> Result<&Form> {
        let Self { routine, count, .. } = self;
        let Some(form) = routine.form_for(*count) else {
            let wanted = routine.form.parameters.len();
            bail!(Argument, "`{}` takes {wanted} argument(s), not {count}.", routine.name);
        };
        Ok(form)
    }

    fn duplicate(&self, index: usize) -> Option<bool> {
        let flags =
            (!self.duplicate.is_null()).then(|| unsafe { Sexp::from_raw(self.duplicate) })?;
        flags.integer(index).map(|flag| flag != 0)
    }
}

fn report(frame: &mut Frame, outcome: Result<Sexp>) -> Sexp {
    frame.failed = outcome.is_err();
    outcome.unwrap_or_else(r::failure)
}

/// Fills the frame. Gives the copies and buffers that must outlive the call, or a failure.
#[unsafe(no_mangle)]
pub extern "C" fn llvmr_prepare(request: &Request<'_>, frame: &mut Frame) -> Sexp {
    let outcome = r::attempt(|| prepare(request, frame));
    report(frame, outcome)
}

fn prepare(request: &Request<'_>, frame: &mut Frame) -> Result<Sexp> {
    let (routine, form) = (request.routine, request.form()?);
    let mut keep = Keep::new(request.count);
    (frame.trampoline, frame.code) = (routine.trampoline, routine.code);
    frame.memory = match routine.frame_size {
        ..=INLINE_BYTES => frame.inline.as_mut_ptr().cast(),
        size => keep.buffer(None, size, 1)?,
    };
    if let Passing::Memory { size, alignment } = form.result.passing {
        let room = keep.buffer(None, size, alignment)?;
        // The frame starts with the pointer through which the routine writes its result.
        unsafe { frame.memory.cast::<*mut u8>().write_unaligned(room) };
    }
    for (index, (parameter, argument)) in
        form.parameters.iter().zip(request.arguments().iter().copied()).enumerate()
    {
        let duplicate = request.duplicate(index);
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
pub extern "C" fn llvmr_finish(request: &Request<'_>, frame: &mut Frame, kept: Sexp) -> Sexp {
    let outcome = r::attempt(|| finish(request, frame.memory, kept));
    report(frame, outcome)
}

fn finish(request: &Request<'_>, memory: *const u8, kept: Sexp) -> Result<Sexp> {
    let form = request.form()?;
    // The trampoline stored the result at the start of the frame.
    match form.result.shape {
        _ if request.all || form.result.passing != Passing::Direct => {}
        Shape::Double => {
            return Ok(Sexp::doubles(&[unsafe { memory.cast::<f64>().read_unaligned() }]));
        }
        Shape::Integer { bits: 32, unsigned: false } => {
            return Ok(Sexp::integers(&[unsafe { memory.cast::<i32>().read_unaligned() }]));
        }
        _ => {}
    }
    // A pointer in the result may lead into the code's globals or into an argument.
    let owners = || {
        let all = request.arguments().iter().chain([&kept, &request.owner]);
        all.fold(Sexp::null(), |rest, &first| Sexp::pair(first, rest))
    };
    let result = unsafe {
        read::Reader { owners: &owners, as_pointer: request.as_pointer }
            .result(&form.result, memory)
    }?;
    if !request.all {
        return Ok(result);
    }
    let result = Protected::new(result);
    let all = Protected::new(Sexp::vector(Kind::List, 3));
    let inputs = Protected::new(Sexp::vector(Kind::List, request.count));
    let mut roles = Vec::new();
    for (index, (parameter, given)) in
        form.parameters.iter().zip(request.arguments().iter().copied()).enumerate()
    {
        let passed = kept.element(index).filter(|copy| !copy.is_null()).unwrap_or(given);
        let reader = read::Reader { owners: &owners, as_pointer: false };
        // The frame is as it was filled, apart from the result.
        let (role, value) =
            unsafe { reader.argument(parameter, given, passed, memory.add(parameter.offset)) }?;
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
    fn llvmr_prepare_site(site: Sexp) -> Sexp;
    fn llvmr_site_entries() -> Sexp;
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
        r::Routine::new("prepare_site", llvmr_prepare_site as *const u8, &["site"]),
        r::Routine::new("site_entries", llvmr_site_entries as *const u8, &[]),
        r::Routine::new("run_constructor", llvmr_run_constructor as *const u8, &["address"]),
    ]
}
