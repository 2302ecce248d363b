//! A safe binding of the part of libisl that llvmr uses.
//!
//! Every object holds one isl reference, and keeps its context alive. A failure is passed on as a
//! null object, so operations chain freely and the error comes out of the first query.

mod api;
mod parse;
mod watchdog;

use std::ffi::{c_char, c_int, c_ulong, c_void};
use std::rc::Rc;
use std::time::Duration;

use llvmr_ir::ffi::text;
use llvmr_ir::{Error, ErrorKind, Result};

pub use api::*;
use api::{Argument, Returned};
use watchdog::Watchdog;

/// isl counts an allocation or a simplex pivot as one operation.
const MAX_OPERATIONS: c_ulong = 20_000_000;
const MAX_TIME: Duration = Duration::from_secs(10);

const ON_ERROR_CONTINUE: c_int = 1;

type Raw = *mut c_void;

unsafe extern "C" {
    fn isl_ctx_alloc() -> Raw;
    fn isl_ctx_free(context: Raw);
    fn isl_ctx_aborted(context: Raw) -> c_int;
    fn isl_ctx_last_error_msg(context: Raw) -> *const c_char;
    fn isl_ctx_set_max_operations(context: Raw, count: c_ulong);
    fn isl_ctx_reset_operations(context: Raw);
    fn isl_val_zero(context: Raw) -> Raw;
    fn isl_options_set_on_error(context: Raw, value: c_int) -> c_int;
    fn isl_options_set_ast_build_scale_strides(context: Raw, value: c_int) -> c_int;
    fn isl_options_set_schedule_maximize_band_depth(context: Raw, value: c_int) -> c_int;
    fn isl_options_set_schedule_serialize_sccs(context: Raw, value: c_int) -> c_int;
    fn isl_options_set_schedule_max_coefficient(context: Raw, value: c_int) -> c_int;
}

struct Context {
    raw: Raw,
    watchdog: Option<Watchdog>,
}

impl Drop for Context {
    fn drop(&mut self) {
        self.watchdog = None;
        // SAFETY: every object holds an `Rc` of its context, so none is left.
        unsafe { isl_ctx_free(self.raw) }
    }
}

/// An isl context, with a budget of operations and of time for one job.
#[derive(Clone)]
pub struct Isl(Rc<Context>);

impl Isl {
    pub fn new() -> Result<Self> {
        Self::with_time_limit(MAX_TIME)
    }

    pub fn with_time_limit(limit: Duration) -> Result<Self> {
        // SAFETY: the setters get a live context, which is freed after its watchdog.
        unsafe {
            let context = isl_ctx_alloc();
            if context.is_null() {
                return Err(Error::new(ErrorKind::Limit, "isl ran out of memory."));
            }
            isl_options_set_on_error(context, ON_ERROR_CONTINUE);
            isl_ctx_set_max_operations(context, MAX_OPERATIONS);
            // A strided loop then counts in the user's own coordinates.
            isl_options_set_ast_build_scale_strides(context, 0);
            // Deep bands can be tiled; small coefficients keep the scheduler's search short.
            isl_options_set_schedule_maximize_band_depth(context, 1);
            isl_options_set_schedule_max_coefficient(context, 20);
            let watchdog = Some(Watchdog::start(context, limit));
            Ok(Self(Rc::new(Context { raw: context, watchdog })))
        }
    }

    fn raw(&self) -> Raw {
        self.0.raw
    }

    /// From now on the scheduler gives statements loops of their own wherever it may.
    pub fn forbid_fusion(&self) {
        // SAFETY: the context is live.
        unsafe { isl_options_set_schedule_serialize_sccs(self.raw(), 1) };
    }

    pub fn allow_operations(&self, count: c_ulong) {
        // SAFETY: the context is live.
        unsafe {
            isl_ctx_reset_operations(self.raw());
            isl_ctx_set_max_operations(self.raw(), count);
        }
    }

    /// Tries one more operation, since a later error may have replaced the one that says so.
    fn is_exhausted(&self) -> bool {
        // SAFETY: the context is live.
        unsafe { Val::adopt(self, isl_val_zero(self.raw())) }.has_failed()
    }

    fn is_out_of_time(&self) -> bool {
        // SAFETY: the context is live.
        unsafe { isl_ctx_aborted(self.raw()) > 0 }
    }

    fn last_message(&self) -> String {
        // SAFETY: isl's messages are static strings.
        unsafe { text(isl_ctx_last_error_msg(self.raw())) }.unwrap_or_default()
    }

    /// Passes on a query's answer, unless isl failed or reached a limit on the way to it.
    fn answer<T>(&self, answer: Option<T>) -> Result<T> {
        if self.is_exhausted() {
            let limit = if self.is_out_of_time() {
                format!("{} seconds", MAX_TIME.as_secs())
            } else {
                format!("{} million operations", MAX_OPERATIONS / 1_000_000)
            };
            let message = format!(
                "The loops are too hard for isl, which stopped at the limit of {limit}. \
                 Split the nest, or simplify its maps."
            );
            return Err(Error::new(ErrorKind::Limit, message));
        }
        answer.ok_or_else(|| {
            let message = format!("isl cannot handle these loops: {}.", self.last_message());
            Error::new(ErrorKind::Unsupported, message)
        })
    }
}
