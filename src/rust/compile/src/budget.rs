//! Bounds the time that all regions together spend on plans. Each region waits until R's time in
//! it would pay for one, but nested regions all count the same time.

use std::cell::Cell;
use std::time::Instant;

/// In nanoseconds.
const FIRST_CREDIT: f64 = 100e6;
const MOST_CREDIT: f64 = 300e6;
/// The share of other time that planning may take.
const SHARE: f64 = 0.3;
/// A plan that runs out of its allowance counts for this multiple of its time.
const PENALTY: f64 = 4.0;

thread_local! {
    /// The credit, and when it was that.
    static CREDIT: Cell<(f64, Instant)> = Cell::new((FIRST_CREDIT, Instant::now()));
}

/// The nanoseconds that the next plan may take.
pub fn credit() -> f64 {
    let (credit, then) = CREDIT.get();
    (credit + SHARE * then.elapsed().as_nanos() as f64).min(MOST_CREDIT)
}

pub fn spend(time: f64, in_vain: bool) {
    let cost = if in_vain { PENALTY * time } else { time };
    CREDIT.set((credit() - SHARE * time - cost, Instant::now()));
}
