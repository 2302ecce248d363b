//! The limits of the analyses, and how often each has been hit. Past a limit, inference says less
//! and stays true, and the checks say what they left out.

use std::sync::atomic::{AtomicU64, Ordering};

/// Of each thread that analyses. Only the pages that are used take memory.
pub const STACK_BYTES: usize = if cfg!(debug_assertions) { 32 << 20 } else { 8 << 20 };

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
    /// Calls that are followed within one another on the stack. Deeper ones are worked out first.
    CALL_DEPTH = 64;
    /// The fuel of one run, for each instruction. Past it, a coarse run keeps only the types of objects.
    FUEL = 20;
    /// A coarse run is the last resort, and gets this many times as much.
    COARSE_FUEL = 20;
    /// An allocation up to this size is followed even if it holds only numbers.
    FOLLOWED_BYTES = 64;
    /// The runs' worth of fuel for all contexts of a function that keep their constants.
    RUNS_WITH_CONSTANTS = 2;
    /// Likewise for those that keep their R objects.
    RUNS_WITH_OBJECTS = 3;
    /// Likewise for all its contexts. Further calls use its general summary.
    RUNS = 6;
    /// How many callers up the arguments of a function that stores them are looked for.
    CALLER_DEPTH = 3;
    /// The fuel for that search. Past it, what nearer callers tell is used.
    CALLER_FUEL = 30_000;
    /// How often what a function stores may change while it is solved. Past it, it is anything.
    STORE_ROUNDS = 12;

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
