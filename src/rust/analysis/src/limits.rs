//! The limits of the analyses, and how often each has been hit. Past a limit, inference says less
//! and stays true, and the checks say what they left out.

use std::sync::atomic::{AtomicU64, Ordering};

/// Of each thread that analyses. Only the pages that are used take memory.
pub const STACK_BYTES: usize = 160 << 20;

pub struct Limit {
    pub name: &'static str,
    pub value: usize,
    hits: AtomicU64,
}

impl Limit {
    /// Whether `count` is within the limit. If not, that is a hit.
    pub fn allows(&self, count: usize) -> bool {
        let is_within = count <= self.value;
        if !is_within {
            self.hit();
        }
        is_within
    }

    pub fn hit(&self) {
        self.hits.fetch_add(1, Ordering::Relaxed);
    }

    /// Since the library was loaded, in all modules together.
    pub fn hits(&self) -> u64 {
        self.hits.load(Ordering::Relaxed)
    }
}

macro_rules! limits {
    ($($(#[$doc:meta])+ $name:ident = $value:expr;)+) => {
        $(
            $(#[$doc])+
            pub static $name: Limit =
                Limit { name: stringify!($name), value: $value, hits: AtomicU64::new(0) };
        )+

        pub static ALL: &[&Limit] = &[$(&$name),+];
    };
}

limits! {
    /// Calls that inference follows within one another.
    CALL_DEPTH = 10_000;

    /// Steps of the points-to analysis for each instruction. Past it, any pointer may lead anywhere.
    POINTER_STEPS = 100;
    /// The steps after which it keeps fewer targets.
    PATIENT_STEPS = 20;
    /// The targets of one pointer. Further ones escape.
    TARGETS = 64;
    /// The same after `PATIENT_STEPS`.
    HURRIED_TARGETS = 2;
    /// The places in a local or an allocation that are kept apart.
    CELLS = 96;
    /// Likewise in a global, which may be a long table.
    CELLS_OF_GLOBAL = 4096;
}
