//! The limits of the protection rules.

use std::sync::atomic::{AtomicU64, Ordering};

/// As [`crate::limits::Limit`].
pub struct Limit {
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
}

macro_rules! limits {
    ($($(#[$doc:meta])+ $name:ident = $value:expr;)+) => {$(
        $(#[$doc])+
        pub static $name: Limit = Limit { value: $value, hits: AtomicU64::new(0) };
    )+};
}

limits! {
    /// Block visits in one walk of the protection rules, for each block of the function.
    VISITS_PER_BLOCK = 100;
    /// Block visits that such a walk gets on top, whatever the function's size.
    SPARE_VISITS = 2000;
    /// Block visits in such a walk in all.
    WALK_VISITS = 250_000;
    /// Laps of a loop that changes the protection stack, if their number is open.
    OPEN_LAPS = 3;
    /// Laps of such a loop, if their number is fixed.
    FIXED_LAPS = 100;
    /// Paths within a block. Each call of a helper with several outcomes multiplies them.
    BLOCK_FORKS = 256;
    /// Cases into which one edge is split by the conditions that its phis depend on.
    EDGE_CASES = 8;
    /// Ways in which a helper can return. Past it, they are told apart by depth alone.
    HELPER_OUTCOMES = 16;
    /// Depths of the protection stack with which a function can throw.
    THROW_DEPTHS = 4;
    /// Objects on the protection stack. R's own holds no more.
    STACK_DEPTH = 50_000;
    /// Blocks before the arms of a branch meet. Past it, the branch is taken to bear on the stack.
    BRANCH_REGION = 500;
    /// Instructions of one argument that `protect-arguments` looks at.
    ARGUMENT_PARTS = 64;
    /// Pointers that are followed to reach a field.
    FIELD_DEPTH = 3;
    /// Fields behind the parameters of a function that it follows for its callers.
    PARAMETER_FIELDS = 24;
    /// Fields of a struct whose copy is followed.
    COPIED_FIELDS = 6;
    /// Instructions that are traced back to find what an address points to.
    ADDRESS_STEPS = 64;
    /// Helpers within one another that are walked again for their constant arguments.
    MODE_DEPTH = 4;
    /// Instructions of a helper that is walked again for its constant arguments.
    MODE_HELPER_SIZE = 2000;
    /// Calls between a destructor and the `UNPROTECT` that makes its class a guard.
    GUARD_DEPTH = 3;
}
