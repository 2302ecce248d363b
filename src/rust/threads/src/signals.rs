//! Keeps R's signal handlers, which run R code and jump, on R's thread.

use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP, sigset_t};
use std::ptr::null_mut;

/// Runs `start` with every signal blocked but those of a thread's own faults. The threads that it
/// starts inherit that mask, so there is no moment at which they could take a signal.
pub fn without_signals<T>(start: impl FnOnce() -> T) -> T {
    let _restore = SavedMask::block();
    start()
}

struct SavedMask(sigset_t);

impl SavedMask {
    fn block() -> Self {
        // SAFETY: a set of signals is plain bits, and each call gets pointers to whole sets.
        unsafe {
            let (mut blocked, mut saved) = std::mem::zeroed();
            libc::sigfillset(&mut blocked);
            for fault in [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP] {
                libc::sigdelset(&mut blocked, fault);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut saved);
            Self(saved)
        }
    }
}

impl Drop for SavedMask {
    fn drop(&mut self) {
        // SAFETY: the set is one that `pthread_sigmask` filled.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, null_mut()) };
    }
}
