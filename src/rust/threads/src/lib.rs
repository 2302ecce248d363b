//! Threads that help their caller with one job at a time. They know nothing of R or of loops.
//!
//! The caller opens a job with [`start_helpers`], works on it too, and ends it with
//! [`await_helpers`]. No Rust frame lies under the caller in between, so it may run any code.

mod cores;
mod float_environment;
mod job;
mod pool;
mod process;
mod signals;

use std::sync::Arc;
use std::time::Duration;

pub use cores::default_count;
pub use job::Work;
pub use process::watch_forks;
pub use signals::without_signals;

/// The most threads that work on a job, the caller included. It is `LLVMR_MOST_THREADS` in C.
pub const MOST_THREADS: usize = 256;

/// Has the pool do `work` up to `count` times at once, and gives how many times it was asked to.
/// That is 0, and no job is opened, if another is open or there is no thread to be had.
pub fn start_helpers(count: usize, work: Work) -> usize {
    let mut state = process::state();
    if state.job.is_some() {
        return 0;
    }
    let count = state.pool.reserve(count.min(MOST_THREADS - 1));
    if count > 0 {
        let job = Arc::new(job::Job::new(work));
        for _ in 0..count {
            let job = Arc::clone(&job);
            state.pool.spawn(move || job.help());
        }
        state.job = Some(job);
    }
    count
}

/// Turns away the helpers that have not begun, and waits for the others, for ever if there is no
/// `limit`. Once they are all out it gives `true`, and another job may start.
pub fn await_helpers(limit: Option<Duration>) -> bool {
    // The lock is not held while waiting, since a helper may try to start a job of its own.
    let Some(job) = process::state().job.clone() else { return true };
    let is_over = job.close(limit);
    if is_over {
        process::state().job = None;
    }
    is_over
}

/// Ends the pool's threads, unless a job is open. The next job starts new ones.
pub fn stop() {
    let mut state = process::state();
    if state.job.is_none() {
        state.pool = pool::Pool::default();
    }
}
