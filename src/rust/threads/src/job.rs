//! One piece of work, and the count of helpers that are inside it.

use crate::float_environment::FloatEnvironment;
use std::ffi::c_void;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Helpers mostly finish within this of their caller, and to sleep and be woken takes longer.
const SPIN: Duration = Duration::from_micros(20);
const CLOSED: usize = 1 << (usize::BITS - 1);

/// A C function and its argument.
pub struct Work {
    function: unsafe extern "C" fn(*mut c_void),
    argument: *mut c_void,
}

// SAFETY: the caller of `Work::new` vouches for calls from any thread.
unsafe impl Send for Work {}
// SAFETY: as for `Send`.
unsafe impl Sync for Work {}

impl Work {
    /// # Safety
    /// Until `await_helpers` gives `true`, `function(argument)` may be called on several threads at
    /// once. It returns, and neither jumps nor unwinds.
    pub unsafe fn new(function: unsafe extern "C" fn(*mut c_void), argument: *mut c_void) -> Self {
        Self { function, argument }
    }
}

pub struct Job {
    work: Work,
    environment: FloatEnvironment,
    /// The number of helpers inside, plus `CLOSED` once no more may enter.
    door: AtomicUsize,
    sleeper: Mutex<()>,
    emptied: Condvar,
}

impl Job {
    pub fn new(work: Work) -> Self {
        Self {
            work,
            environment: FloatEnvironment::of_this_thread(),
            door: AtomicUsize::new(0),
            sleeper: Mutex::new(()),
            emptied: Condvar::new(),
        }
    }

    /// Does the work, unless the job has been closed.
    pub fn help(&self) {
        let enter = |door| (door & CLOSED == 0).then_some(door + 1);
        if self.door.fetch_update(Ordering::Acquire, Ordering::Relaxed, enter).is_err() {
            return;
        }
        self.environment.adopt();
        // SAFETY: `close` does not give `true` while this helper is counted.
        unsafe { (self.work.function)(self.work.argument) };
        if self.door.fetch_sub(1, Ordering::Release) == CLOSED + 1 {
            // With the lock, the notice cannot fall between the caller's test and its sleep.
            drop(self.sleeper.lock());
            self.emptied.notify_all();
        }
    }

    /// Whether every helper is out within `limit`. Their writes are then visible.
    pub fn close(&self, limit: Option<Duration>) -> bool {
        self.door.fetch_or(CLOSED, Ordering::Relaxed);
        let is_busy = || self.door.load(Ordering::Acquire) != CLOSED;
        let (start, spin) = (Instant::now(), limit.map_or(SPIN, |limit| limit.min(SPIN)));
        while is_busy() && start.elapsed() < spin {
            std::hint::spin_loop();
        }
        if is_busy() {
            let lock = self.sleeper.lock().unwrap_or_else(PoisonError::into_inner);
            match limit {
                Some(limit) => {
                    drop(self.emptied.wait_timeout_while(lock, limit - spin, |()| is_busy()));
                }
                None => drop(self.emptied.wait_while(lock, |()| is_busy())),
            }
        }
        !is_busy()
    }
}
