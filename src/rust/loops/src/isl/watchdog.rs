//! A limit on time. isl's count of operations is none: their cost grows with the sets, and sets with
//! `mod` and `floor` can make each a thousand times as slow.

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

use super::Raw;

unsafe extern "C" {
    fn isl_ctx_abort(context: Raw);
}

/// Makes every operation of a context fail, once the process has computed for some time.
pub struct Watchdog {
    /// The thread ends when this is dropped.
    leash: Option<Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

struct Watched(Raw);

// SAFETY: its one use is to set a flag that isl polls, which is meant to be done asynchronously.
unsafe impl Send for Watched {}

impl Watched {
    fn abort(self) {
        // SAFETY: the context outlives the watchdog, which waits for its thread.
        unsafe { isl_ctx_abort(self.0) }
    }
}

impl Watchdog {
    /// Where no thread can be started, only the limit on operations holds.
    ///
    /// # Safety
    /// `context` outlives the result.
    pub unsafe fn start(context: Raw, limit: Duration) -> Self {
        let (leash, released) = channel();
        let (context, deadline) = (Watched(context), processor_time() + limit);
        let watch = move || {
            while let Some(left) = deadline.checked_sub(processor_time()) {
                if released.recv_timeout(left) != Err(RecvTimeoutError::Timeout) {
                    return;
                }
            }
            context.abort();
        };
        Self { leash: Some(leash), thread: Builder::new().spawn(watch).ok() }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.leash = None;
        if let Some(thread) = self.thread.take() {
            _ = thread.join();
        }
    }
}

/// Unlike the time on the wall, it does not depend on what else the machine is doing.
fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
