//! The pool of threads, as `src/threads.h` declares it to C.
//!
//! A helper may call in here too, so nothing here touches R. A panic gives the answer that leaves
//! all the work to the caller.

use crate::routines;
use llvmr_ir::Result;
use llvmr_threads::Work;
use std::ffi::c_void;
use std::panic::catch_unwind;
use std::time::Duration;

fn stop_threads() -> Result<()> {
    llvmr_threads::stop();
    Ok(())
}

routines! {
    stop_threads(),
}

#[unsafe(no_mangle)]
extern "C" fn llvmr_default_thread_count() -> i64 {
    catch_unwind(llvmr_threads::default_count).unwrap_or(1) as i64
}

/// # Safety
/// That of [`Work::new`].
#[unsafe(no_mangle)]
unsafe extern "C" fn llvmr_start_helpers(
    count: i64,
    work: unsafe extern "C" fn(*mut c_void),
    argument: *mut c_void,
) -> i64 {
    // SAFETY: the caller's promise.
    let work = unsafe { Work::new(work, argument) };
    let count = usize::try_from(count).unwrap_or(0);
    catch_unwind(|| llvmr_threads::start_helpers(count, work)).unwrap_or(0) as i64
}

#[unsafe(no_mangle)]
extern "C" fn llvmr_await_helpers(nanoseconds: i64) -> bool {
    llvmr_threads::await_helpers(u64::try_from(nanoseconds).ok().map(Duration::from_nanos))
}
