//! How many threads to use when the user has not said.

use crate::{MOST_THREADS, process};
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

/// Finding the quota reads several files, and it or the affinity may change while R runs.
const GOOD_FOR: Duration = Duration::from_secs(1);
const UNDER_CHECK: usize = 2;

#[derive(Clone, Copy)]
pub struct Cores {
    count: usize,
    counted: Instant,
}

/// The cores that the process may use, within the limits that its environment sets.
pub fn default_count() -> usize {
    // Whoever forked has most likely made a child for each core.
    if process::is_forked() {
        return 1;
    }
    let variable = |name| std::env::var(name).unwrap_or_default();
    let open_mp = variable("OMP_THREAD_LIMIT").trim().parse().map(NonZeroUsize::get).ok();
    let check = variable("_R_CHECK_LIMIT_CORES_");
    let check = (!check.is_empty() && !check.eq_ignore_ascii_case("false")).then_some(UNDER_CHECK);
    [open_mp, check].into_iter().flatten().fold(available().min(MOST_THREADS), usize::min)
}

fn available() -> usize {
    let mut state = process::state();
    let recent = state.cores.filter(|cores| cores.counted.elapsed() < GOOD_FOR);
    let cores = recent.unwrap_or_else(|| Cores {
        count: std::thread::available_parallelism().map_or(1, NonZeroUsize::get),
        counted: Instant::now(),
    });
    state.cores = Some(cores);
    cores.count
}
