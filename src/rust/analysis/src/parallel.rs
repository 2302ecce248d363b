//! Runs independent pieces of analysis on every core.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::limits;

/// `work` of each item, in order. It runs on threads whose stacks are sized for inference, and
/// that leave signals to R's thread.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let claim = || {
            let index = next.fetch_add(1, Ordering::Relaxed);
            Some((index, work(items.get(index)?)))
        };
        std::iter::from_fn(claim).collect::<Vec<_>>()
    };
    let mut results: Vec<(usize, R)> = std::thread::scope(|scope| {
        let start = |_| {
            let builder = std::thread::Builder::new().stack_size(limits::STACK_BYTES);
            builder.spawn_scoped(scope, take_turns).ok()
        };
        let count = llvmr_threads::default_count().min(items.len());
        let workers: Vec<_> =
            llvmr_threads::without_signals(|| (0..count).filter_map(start).collect());
        workers
            .into_iter()
            .flat_map(|worker| {
                worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
            .collect()
    });
    // Nothing is left unless no thread could be started.
    results.extend(take_turns());
    results.sort_unstable_by_key(|result| result.0);
    results.into_iter().map(|result| result.1).collect()
}
