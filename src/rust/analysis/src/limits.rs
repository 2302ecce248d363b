//! The limits of the analyses, and how often each has been hit. Past a limit, inference says less
//! and stays true, and the checks say what they left out.

use std::sync::atomic::{AtomicU64, Ordering};

/// Of each thread that analyses. Only the pages that are used take memory.
pub const STACK_BYTES: usize = if cfg!(debug_assertions) { 32 << 20 } else { 8 << 20 };

/// Of the thread that follows R code, which recurses as deeply as the code is nested.
pub const R_STACK_BYTES: usize = if cfg!(debug_assertions) { 512 << 20 } else { 128 << 20 };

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

    /// As [`Self::allows`], for a number from the code. A negative one is refused, and is no hit.
    pub fn admits(&self, number: i64) -> bool {
        usize::try_from(number).is_ok_and(|count| self.allows(count))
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
    // Inference: effort.

    /// Routines that are analysed side by side. They cannot share the work on their helpers.
    WAVE = 16;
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
    RUNS = 4;
    /// How many callers up the arguments of a function that stores them are looked for.
    CALLER_DEPTH = 3;
    /// The fuel for that search. Past it, what nearer callers tell is used.
    CALLER_FUEL = 30_000;
    /// How often what a function stores may change while it is solved. Past it, it is anything.
    STORE_ROUNDS = 12;

    // Inference: what a state and a summary keep.

    /// The constants that one value may be. With more it is any number.
    CONSTANTS = 64;
    /// Likewise for terms.
    TERMS = 8;
    /// A larger term is unknown, so there are finitely many over given constants.
    TERM_NODES = 24;
    /// The steps from an input to a part of it.
    PATH = 4;
    /// The cells of a pairlist that are told apart.
    PAIRLIST_CELLS = 63;
    /// The elements or attributes of one object that are kept apart. The rest share one value.
    PLACES = 512;
    /// The objects that an instruction made in its earlier runs and that are kept apart.
    EARLIER_OBJECTS = 8;
    /// The objects that a deep copy follows. Of the rest it knows only the types.
    COPIED = 32;
    /// With more possible originals, one object stands for all their copies.
    COPIED_APART = 3;
    /// The extents of an array.
    RANK = 8;
    /// The objects that a context takes over from its caller. With more it keeps only their types.
    PASSED = 128;
    /// Likewise for those that the caller takes over from it.
    RETURNED = 128;
    /// The same in a coarse run.
    COARSE_RETURNED = 2;
    /// The faults that a call passes on.
    FAULTS = 64;
    /// The passes through a loop that are kept apart. Later ones share a state.
    ROUNDS = 100;
    /// A loop with more blocks is not followed pass by pass.
    UNROLLED_BLOCKS = 48;
    /// The instructions of a helper that may only set an element, or test an argument.
    SHORT_HELPER = 64;
    /// How far back from a branch its condition is taken apart.
    CONDITION_DEPTH = 6;

    // Inference: the size of a result's description.

    /// More possible types are reported as not known.
    LISTED_TYPES = 9;
    /// The elements or names that are listed one by one.
    LISTED = 512;
    /// The combinations of sizes, names and classes for one object.
    VARIANTS = 16;
    /// Lists within lists.
    NESTING = 32;
    /// All the parts of one result.
    SHAPES = 20_000;

    // Pointers.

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

    // R code.

    /// Expressions within one another, as many as R evaluates by default. Deeper ones get a note.
    R_NESTING = 5000;
    /// Expressions under way in all running functions, past which a further call is not followed.
    R_CALL_NESTING = 5000;
    /// The runs of one function on different inputs. As many more leave out the constants, and
    /// further calls use its run on unknown inputs.
    R_RUNS = 32;
    /// A function gets further runs until they have evaluated about this many expressions.
    R_FUEL = 20_000;
    /// The defaults of one function that are each tried alone.
    R_DEFAULTS = 24;
    /// The inputs and variables of one function. Nothing is known of further ones.
    R_VARIABLES = 2000;
    /// The names of one list, or the strings of one constant.
    R_ELEMENTS = 256;
    /// Passes through a loop, after which nothing is known of what it assigns.
    R_PASSES = 4;
    /// Likewise for loops within one another.
    R_LOOP_NESTING = 3;
    /// The functions between the maker of a wrong value and the native call.
    R_WRAPPERS = 32;
    /// The steps that tell where a value came from.
    R_STEPS = 12;

    // The protection rules.

    /// Block visits in one walk over the paths of a function, for each of its blocks.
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

    // The other rules that follow paths.

    /// Block visits for each block, in the walk that tests an alarm. Past it, the alarm stands.
    CONFIRMING_VISITS_PER_BLOCK = 10;
    /// The paths to its start that such a walk keeps apart.
    STARTING_CASES = 16;
    /// The sets of known arguments for which one helper is walked. Further calls count as knowing none.
    HELPER_CONTEXTS = 24;
    /// Helpers within one another that are walked for their caller.
    HELPER_DEPTH = 40;
    /// The elements of a vector of fixed length that are told apart as set or not.
    FILLED_ELEMENTS = 64;
}
