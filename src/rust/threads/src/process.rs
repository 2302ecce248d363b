//! The state of this process, which a forked child must not inherit: it has none of the parent's
//! threads, and their locks may be held for good.

use crate::{cores::Cores, job::Job, pool::Pool};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};

#[derive(Default)]
pub struct State {
    pub pool: Pool,
    pub job: Option<Arc<Job>>,
    pub cores: Option<Cores>,
}

/// Null, or a box that is never freed.
static STATE: AtomicPtr<Mutex<State>> = AtomicPtr::new(null_mut());
static IS_FORKED: AtomicBool = AtomicBool::new(false);

pub fn state() -> MutexGuard<'static, State> {
    if STATE.load(Ordering::Acquire).is_null() {
        // The loser of a race leaks an empty state.
        let fresh = Box::into_raw(Box::default());
        let _ = STATE.compare_exchange(null_mut(), fresh, Ordering::Release, Ordering::Relaxed);
    }
    // SAFETY: it is not null, for only a fork resets it, and this thread has made none since.
    let state = unsafe { &*STATE.load(Ordering::Acquire) };
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn is_forked() -> bool {
    IS_FORKED.load(Ordering::Relaxed)
}

/// To be called before anything else, by a library that is never unloaded.
pub fn watch_forks() {
    extern "C" fn start_afresh() {
        STATE.store(null_mut(), Ordering::Release);
        IS_FORKED.store(true, Ordering::Relaxed);
    }
    static WATCHING: Once = Once::new();
    WATCHING.call_once(|| {
        IS_FORKED.store(has_forked_without_exec().unwrap_or(false), Ordering::Relaxed);
        // SAFETY: the handler only stores to atomics, which a child may do.
        unsafe { libc::pthread_atfork(None, None, Some(start_afresh)) };
    });
}

/// Only Linux tells of a fork that came before the library was loaded.
fn has_forked_without_exec() -> Option<bool> {
    const PF_FORKNOEXEC: u32 = 0x40;
    let status = std::fs::read_to_string("/proc/self/stat").ok()?;
    // The flags are the seventh field after the program's name, which may hold any character.
    let flags: u32 = status.rsplit_once(')')?.1.split_whitespace().nth(6)?.parse().ok()?;
    Some(flags & PF_FORKNOEXEC != 0)
}
