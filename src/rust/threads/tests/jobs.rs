//! The pool is the process's, so one test takes it through everything in turn.

use llvmr_threads::{Work, await_helpers, start_helpers, stop};
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

static ENTERED: AtomicUsize = AtomicUsize::new(0);
static MAY_LEAVE: AtomicBool = AtomicBool::new(false);

extern "C" fn linger(_: *mut c_void) {
    ENTERED.fetch_add(1, SeqCst);
    while !MAY_LEAVE.load(SeqCst) {
        std::thread::yield_now();
    }
}

fn start(count: usize) -> usize {
    // SAFETY: `linger` only uses atomics.
    start_helpers(count, unsafe { Work::new(linger, std::ptr::null_mut()) })
}

#[test]
fn helpers_work_only_while_a_job_is_open() {
    assert!(await_helpers(None));
    assert_eq!(start(0), 0);

    for count in [1, 7, 3] {
        ENTERED.store(0, SeqCst);
        MAY_LEAVE.store(false, SeqCst);
        assert_eq!(start(count), count);
        while ENTERED.load(SeqCst) < count {
            std::thread::yield_now();
        }
        assert_eq!(start(1), 0);
        stop();
        assert!(!await_helpers(Some(Duration::ZERO)));
        assert!(!await_helpers(Some(Duration::from_millis(2))));
        assert_eq!(start(1), 0);
        MAY_LEAVE.store(true, SeqCst);
        assert!(await_helpers(None));
        assert_eq!(ENTERED.load(SeqCst), count);
    }

    for _ in 0..200 {
        assert_eq!(start(4), 4);
        assert!(await_helpers(None));
        let entered = ENTERED.load(SeqCst);
        stop();
        assert_eq!(ENTERED.load(SeqCst), entered, "a helper began after the job was closed");
    }
}
