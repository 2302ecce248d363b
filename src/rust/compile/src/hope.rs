//! What a region may gain by batches, beyond R's own time in it.
//!
//! A loop around native loops spends nearly all its time in those, and so never earns code itself.
//! Yet it is the one to share out, or to move inwards.

use crate::version::{GAIN_OF_BATCHES, LONG_RUN};

/// Time that is foreseen counts for this share, since the first iterations may be no guide to it.
const TRUST: f64 = 1.0 / 3.0;
/// Each hope that has been acted on makes the next count for this much less.
const DISAPPOINTMENT: f64 = 8.0;

#[derive(Default)]
pub struct Hope {
    /// The time in the native code of the regions within, in long runs.
    nested: f64,
    disappointments: i32,
}

impl Hope {
    /// Takes such time, of which the same run is to have so many `more`.
    pub fn add(&mut self, time: f64, more: i64) {
        if time * (1.0 + more as f64) > LONG_RUN {
            self.nested += time;
        }
    }

    /// Given the nested time that is `foreseen`, and R's time for an apply call about to start.
    pub fn saving(&self, foreseen: f64, applying: f64) -> f64 {
        let nested = self.nested + TRUST * foreseen.min(1000.0 * self.nested);
        let applying = if applying > LONG_RUN { TRUST * applying } else { 0.0 };
        (GAIN_OF_BATCHES * nested).max(applying) / DISAPPOINTMENT.powi(self.disappointments)
    }

    pub fn is_alive(&self) -> bool {
        self.nested > 0.0
    }

    pub fn disappoint(&mut self) {
        *self = Self { nested: 0.0, disappointments: self.disappointments + 1 };
    }
}
