//! rayon's pool, made when it is first needed and replaced when it is too small.

use crate::without_signals;
use rayon_core::{ThreadPool, ThreadPoolBuilder};
use std::thread::{Builder, JoinHandle};

/// It is `LLVMR_HELPER_STACK` in C.
const STACK_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct Pool {
    workers: Option<Workers>,
    /// The system is not asked again for threads that it has refused.
    most_wanted: usize,
}

impl Pool {
    /// How many of `wanted` threads there are, after trying to start them.
    pub fn reserve(&mut self, wanted: usize) -> usize {
        if wanted > self.most_wanted {
            self.most_wanted = wanted;
            let present = self.size();
            let sizes = std::iter::successors(Some(wanted), |size| Some(size / 2));
            if let Some(larger) = sizes.take_while(|&size| size > present).find_map(Workers::start)
            {
                self.workers = Some(larger);
            }
        }
        wanted.min(self.size())
    }

    pub fn spawn(&self, task: impl FnOnce() + Send + 'static) {
        if let Some(workers) = &self.workers {
            workers.pool.spawn(task);
        }
    }

    fn size(&self) -> usize {
        self.workers.as_ref().map_or(0, |workers| workers.threads.0.len())
    }
}

/// The order matters: dropping `pool` tells the threads to end, and dropping `threads` waits.
struct Workers {
    pool: ThreadPool,
    threads: Joined,
}

impl Workers {
    fn start(size: usize) -> Option<Self> {
        // rayon's workers would set this up under a lock, which a fork could leave held for good.
        crossbeam_epoch::default_collector();
        let mut threads = Joined(Vec::new());
        let builder = ThreadPoolBuilder::new().num_threads(size).spawn_handler(|worker| {
            let thread = Builder::new().name("llvmr-helper".to_owned()).stack_size(STACK_BYTES);
            threads.0.push(thread.spawn(|| worker.run())?);
            Ok(())
        });
        let pool = without_signals(|| builder.build()).ok()?;
        Some(Self { pool, threads })
    }
}

struct Joined(Vec<JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        for thread in self.0.drain(..) {
            let _ = thread.join();
        }
    }
}
