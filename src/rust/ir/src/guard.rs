//! Catches LLVM's diagnostics, fatal errors and crashes.

use crate::llvm_sys::prelude::*;
use crate::{Context, Error, ErrorKind, Result, ffi, per_thread};
use rustc_hash::FxHashSet;
use std::ffi::{c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RemarkKind {
    Passed,
    Missed,
    Analysis,
}

/// What a pass said about its work. `line` and `column` are 0 without debug information.
#[derive(Clone, Debug)]
pub struct Remark {
    pub kind: RemarkKind,
    pub pass: String,
    pub function: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub message: String,
}

#[derive(Default)]
struct Heard {
    errors: Vec<String>,
    remarks: Vec<Remark>,
}

pub(crate) const CRASHED: &str = "LLVM crashed on this input.";

per_thread! { static HEARD: Heard; }
per_thread! {
    /// Contexts in which LLVM was stopped half-way. Freeing anything in them could crash.
    static DAMAGED: FxHashSet<Context>;
}

#[repr(C)]
struct Report {
    severity: c_int,
    line: u32,
    column: u32,
    message: *const c_char,
    pass: *const c_char,
    function: *const c_char,
    file: *const c_char,
}

type Listener = extern "C" fn(&Report);

unsafe extern "C" {
    fn llvmr_listen(context: LLVMContextRef, listener: Listener, remarks: bool);
    fn llvmr_run_safely(work: extern "C" fn(*mut c_void), data: *mut c_void, on: Listener) -> bool;
}

extern "C" fn hear(report: &Report) {
    let text = |text| unsafe { ffi::text(text) }.unwrap_or_default();
    let message = text(report.message);
    let kind = match report.severity {
        2 => RemarkKind::Passed,
        3 => RemarkKind::Missed,
        4 => RemarkKind::Analysis,
        _ => return HEARD.with(|heard| heard.borrow_mut().errors.push(message)),
    };
    let (pass, function, file) = (text(report.pass), text(report.function), text(report.file));
    let (line, column) = (report.line, report.column);
    let remark = Remark { kind, pass, function, file, line, column, message };
    HEARD.with(|heard| heard.borrow_mut().remarks.push(remark));
}

pub(crate) fn listen(context: Context, remarks: bool) {
    unsafe { llvmr_listen(context.raw(), hear, remarks) };
}

pub fn is_damaged(context: Context) -> bool {
    DAMAGED.with(|damaged| damaged.borrow().contains(&context))
}

pub(crate) fn take_damaged(context: Context) -> bool {
    DAMAGED.with(|damaged| damaged.borrow_mut().remove(&context))
}

/// Runs LLVM work on `context`; an error diagnostic, fatal error or crash becomes an `Err`.
///
/// A fatal error leaves `work` by a jump that runs no destructor, so keep it to calls into LLVM.
pub fn guarded<T>(context: Context, work: impl FnOnce() -> T) -> Result<T> {
    guarded_with_remarks(context, false, work).map(|(result, _)| result)
}

/// [`guarded`], which also collects optimisation remarks if `remarks` is set.
pub fn guarded_with_remarks<T>(
    context: Context,
    remarks: bool,
    work: impl FnOnce() -> T,
) -> Result<(T, Vec<Remark>)> {
    extern "C" fn enter(data: *mut c_void) {
        unsafe { (*data.cast::<&mut dyn FnMut()>())() };
    }
    let (mut work, mut outcome) = (Some(work), None);
    let mut run = || outcome = work.take().map(|work| catch_unwind(AssertUnwindSafe(work)));
    let mut run: &mut dyn FnMut() = &mut run;

    HEARD.with(|heard| heard.take());
    listen(context, remarks);
    let finished = crate::detached::hidden(context, || unsafe {
        llvmr_run_safely(enter, (&raw mut run).cast(), hear)
    });
    listen(context, false);
    let heard = HEARD.with(|heard| heard.take());

    if !finished {
        DAMAGED.with(|damaged| damaged.borrow_mut().insert(context));
    }
    match (outcome, heard.errors.first()) {
        (Some(Err(panic)), _) => std::panic::resume_unwind(panic),
        (_, Some(message)) => Err(Error::new(ErrorKind::Fatal, message.trim_end())),
        (Some(Ok(result)), None) => Ok((result, heard.remarks)),
        (None, None) => Err(Error::new(ErrorKind::Fatal, CRASHED)),
    }
}
