//! The one table of what native code, the C runtime and the bridge share: codes, layouts and
//! signatures. `src/compiler-abi.h` is made from it, and a test keeps that file up to date.

#[macro_use]
mod declare;
#[cfg(test)]
mod header;

use crate::ir::{Effects, Kind};

/// An R object that something else keeps alive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Handle(pub usize);

constants! {
    /// The most numbers that a slot holds in itself.
    PAYLOAD_WORDS = 6;
    /// A tag is a `Form`, plus these parts.
    FORM_MASK = 15;
    MODE_SHIFT = 4;
    MODE_MASK = 3;
    /// The numbers are held as doubles, whatever their mode.
    TAG_FLOAT = 64;
    /// The variable is as R has it.
    TAG_CLEAN = 128;
    /// How many numbers there are, or how many dimensions a vector has.
    COUNT_SHIFT = 8;
    COUNT_MASK = 15;
    /// The numbers may have names or dimnames.
    TAG_LABELLED = 1 << 12;
    /// They have attributes besides those, their dimensions, their class and its levels.
    TAG_ADORNED = 1 << 13;
    /// The number of the value's S3 class: 0 for none, and the largest for S4 and the like.
    CLASS_SHIFT = 16;
    OPAQUE_CLASS = 1023;
    /// An integer or a double. Only the tag that code asks for may have it.
    MODE_MIXED = 0;
    MODE_LOGICAL = 1;
    MODE_INTEGER = 2;
    MODE_DOUBLE = 3;
    /// The tag of a packed value has its mode less the first of these.
    MODE_COMPLEX = 4;
    MODE_RAW = 5;
    /// The slots of variables start with those of the region's own sequence, counter and value,
    /// and one that says how deep helpers may recurse.
    SEQUENCE_SLOT = 0;
    COUNTER_SLOT = 1;
    RESULT_SLOT = 2;
    DEPTH_SLOT = 3;
    RESERVED_SLOTS = 4;
    /// The word of the last of those in which a poll asks the region's loop to pause.
    PAUSE_WORD = 1;
    /// A scope is the index of a helper's look-up, for its environment, or one of these.
    SCOPE_FRAME = -1;
    SCOPE_METHODS = -2;
    /// The environment around the frame.
    SCOPE_ENCLOSURE = -3;
    /// What `llvmr_call_r()` gives: the truth of a condition, and whether the look-ups still hold.
    CALL_TRUE = 1;
    CALL_IMPORTED = 2;
    /// Memory is used again for a vector if it is at most twice as long, and this much more.
    SPARE_ROOM = 64;
    /// How often one region may be compiled.
    MOST_VERSIONS = 16;
    /// How many variables one transaction may change.
    MOST_SAVED = 16;
    /// What a pure function may do: call a method for an element of a list, or, in R, replace a part
    /// of its first operand in place.
    PURE_DISPATCHES = 1;
    PURE_REPLACES = 2;
    /// The nanoseconds of a run of a loop beside which offers are not free.
    BRIEF_RUN = 30000;
    /// The fuel between two polls. A unit is about a nanosecond of R's time.
    FULL_TANK = 1 << 24;
    /// The room for one value of any kind, among those that a stage is given.
    CELL_BYTES = 16;
    /// The most iterations in a batch of a nest that is reordered. It is a tile of the outer loop.
    TILE = 128;
    /// The nanoseconds of work from which batches can pay.
    LEAST_JOB = 100000;
}

codes! {
    /// What a slot holds.
    Form "FORM" {
        Unbound,
        /// A missing argument, an active binding, or a promise that only R can force.
        Unavailable,
        Null,
        /// One complex number or one byte, in the payload.
        Packed,
        /// A few numbers without attributes, in the payload.
        Numbers,
        /// The payload has the first number, the step and the length.
        Range,
        /// The payload has the data, the length and the dimensions.
        Vector,
        /// The same, of complex numbers or bytes.
        PackedVector,
        /// One string that is not `NA`. The payload has its `CHARSXP`.
        Text,
        /// The payload of these two has the address of strings that are in memory, the length, the number of dimensions,
        /// whether there are attributes, and the rows of a data frame. Those are the buffer's object's.
        Strings,
        List,
        Environment,
        Function,
        Object,
        /// An operand that is whatever its lender holds.
        Lent,
    }

    /// How a part of an object is asked for.
    Access "ACCESS" {
        Bracket,
        DoubleBracket,
        Dollar,
        /// `get()`, in one environment and also in those around it.
        Get,
        GetInherited,
    }

    /// Where a look-up searches.
    Reach "REACH" {
        /// In the scope and in the environments around it.
        Outwards,
        /// In the list that the look-up `scope` found.
        List,
        /// In the environment that it found, and no further.
        Environment,
    }

    /// What a look-up finds, and what must be true of it.
    Purpose "LOOKUP" {
        /// No longer needed.
        Unused,
        /// A variable of the frame itself.
        Local,
        /// A variable of the scope or of one around it.
        Variable,
        /// The target of `<<-`.
        Super,
        /// An element of a list or a variable of an environment, which is held as a variable.
        Field,
        /// A function that is `expected`, or none if that is `NULL`.
        Builtin,
        /// The same for an S3 method, which R does not look for in attached packages.
        Method,
        /// A closure with these `formals`, and with `expected` as its body.
        Helper,
        /// A `...` whose arguments have the `expected` names.
        Dots,
        /// No name, but the scope `expected`, above what closures with one code have captured.
        Top,
        /// A captured variable whose value a call keeps, so that nothing may assign it.
        Captured,
        /// An argument for R to force before the region starts.
        Leading,
    }

    /// Where a binding has its value from.
    Origin "ORIGIN" {
        Direct,
        ForcedPromise,
        /// A promise that is not forced. If it has a value, forcing it would do nothing but give that.
        DelayedPromise,
        /// The frame has no such variable yet, and the value is that of one further out.
        Inherited,
    }

    /// How a run ended.
    Ending "ENDING" {
        /// The code does not suit the frame, and nothing was done.
        Unsuitable,
        /// R is to go on from the start of an iteration.
        BetweenIterations,
        /// It has left between iterations, to be timed. Native code may go on.
        Paused,
        /// R is to finish an iteration, or a body.
        Deoptimised,
        Finished,
        ReturnedVisibly,
        ReturnedInvisibly,
        /// The value is that of the last call to R.
        ReturnedFromR,
    }

    /// When byte code offers a region.
    Moment "AT" {
        Start,
        /// Between two chunks of a loop.
        Middle,
        End,
    }

    Advice "ADVICE" {
        Interpret,
        /// Make no offers for a while.
        Sleep,
        /// Nothing is to be gained in this run.
        Decline,
        /// There is new code to try.
        Run,
        /// Have R run the body, and show its time and the variables that it leaves.
        Watch,
    }

    /// Which factor of a product of matrices is transposed first.
    Transposed "TRANSPOSED" {
        Neither,
        Left,
        Right,
    }

    /// What becomes of a subscript that is `NA`, or past the end.
    Gaps "GAPS" {
        Refused,
        /// An `NA` selects nothing.
        Skipped,
        /// An `NA` selects an `NA`.
        Missing,
        /// Either selects an `NA`.
        Any,
    }

    ComplexFunction "COMPLEX" {
        Power,
        Exponential,
        SquareRoot,
    }

    /// The builtins that are generics outside base.
    Generic "GENERIC" {
        Median,
        Head,
        Tail,
    }

    /// C code for the common cases of a pure function. `builtins/shortcuts.rs` says of which.
    Shortcut "SHORTCUT" {
        /// It has none, but never dispatches, so its operands may have a class.
        Inert,
        Paste,
        PasteClosely,
        Sprintf,
        AsCharacter,
        FromCodePoints,
        Substr,
        Substring,
        ReplaceSubstring,
        CountCharacters,
        HasCharacters,
        Split,
        CodePoints,
        ToUpper,
        ToLower,
        Translate,
        StartsWith,
        EndsWith,
        ParseInBase,
        AsInteger,
        AsDouble,
        Subset,
        MatrixElement,
        ReplaceSubset,
        RemoveElement,
        Reverse,
        Repeat,
        Head,
        Tail,
        Sort,
        Which,
        WhichMin,
        WhichMax,
        Names,
        SetNames,
        Concatenate,
        Append,
        Unlist,
        Simplify,
        BindRows,
        BindColumns,
        Lengths,
        Equal,
        Unequal,
        Match,
        IsIn,
        IsNa,
        Identical,
        Absent,
    }

    /// What the batches of a loop do with a slot. One slot may have several roles.
    SlotRole "ROLE" {
        /// It holds the same value throughout.
        Shared,
        /// Other slots may come to share its vector.
        Lender,
        /// Its list's elements are read, or else assigned.
        ListRead,
        ListFilled,
        /// Each iteration that reads it has assigned it first.
        Assigned,
        /// The same, in the ordered stage.
        AssignedInOrder,
        /// It holds nothing between iterations.
        Temporary,
    }

    /// How R is to evaluate a piece of a region.
    PieceKind "PIECE" {
        Statement,
        Condition,
        /// Its value is the function's.
        Result,
    }
}

records! {
    /// One R value, as native code and the runtime both see it.
    Slot {
        tag: i64,
        /// Whether R would by now have forced the promise, if this stands for one.
        forced: i64,
        /// Whether nothing else can see the vector.
        writable: i64,
        /// The runtime's record of the vector's memory, or 0.
        buffer: usize,
        /// The address of the numbers' first name, their `dimnames`, or 0.
        labels: usize,
        /// An empty vector with the attributes of numbers that are adorned or have a class.
        attributes: Handle,
        /// An operand of a routine may have a name, as a symbol. Its memory stays its lender's.
        name: Handle,
        lender: usize,
        payload: [i64; 6],
    }

    /// The part of the runtime's record of a vector's memory that native code reads.
    BufferHead {
        data: usize,
        capacity: i64,
        /// How many slots have it.
        holders: i64,
        /// 1 if R can reach it only through a variable that will be written out, so that it may be changed.
        owned: i64,
        /// That of the numbers that it may be used again for, or -1.
        mode: i64,
    }

    /// A name that is looked up at each entry, and again after each call to R.
    Lookup {
        purpose: Purpose,
        reach: Reach,
        symbol: Handle,
        scope: i64,
        expected: Handle,
        formals: Handle,
        /// The scope that a helper's environment must be. It may be the helper's own.
        environment: i64,
        slot: i64,
        /// For a variable that native code assigns, its place in the order of those, from 1.
        written: i64,
        /// Whether the frame has, or is about to get, a variable of this name.
        shadowed: i64,
        /// The last look-up before this one that has the same symbol, or -1.
        namesake: i64,
        /// Whether the value may be that of a promise that is not forced yet.
        may_peek: i64,
        /// Whether a `Local` that is unbound has the value of one further out.
        inherits: i64,
        /// For a symbol such as `..2`, its number.
        dot: i64,
        /// Whether `missing()` must be false of it in the frame.
        is_supplied: i64,
    }

    /// What a look-up found.
    Found {
        /// `Unbound`, `Unavailable`, or else `Object`.
        form: Form,
        home: Handle,
        value: Handle,
        origin: Origin,
    }

    SlotUse {
        slot: i64,
        role: SlotRole,
    }

    /// What the runtime has learnt of a loop that has batches. Times are in nanoseconds.
    History {
        /// One thread's time for an iteration, or 0.
        pace: f64,
        /// The time of the loop as it is written, for a unit of fuel; or 0.
        plain_rate: f64,
        /// What jobs have gained lately, and their time since the plain loop was timed.
        balance: f64,
        untimed: f64,
        /// Until this reading of the clock there are no jobs.
        rests_until: i64,
        /// The run that asked last, and the stretch that its plain loop was given.
        run: i64,
        from: i64,
        to: i64,
        /// The clock then, or 0 if the stretch is not timed; and the fuel used until then.
        clock: i64,
        fuel: i64,
        /// Where the loop's present execution began, and how many of its jobs have failed.
        first: i64,
        failures: i64,
        /// The short executions since one was timed.
        skipped: i64,
        jobs: i64,
        /// Those with several threads.
        shared_jobs: i64,
        /// Those whose first batch was undone.
        failed_jobs: i64,
    }

    /// A loop whose iterations can be run in batches.
    Batching {
        uses: *const SlotUse,
        use_count: i64,
        /// The slots of a batch, which may have more temporaries than the region.
        slot_count: i64,
        total_count: i64,
        /// The iterations that make a batch, if they all take about as long; or else 0.
        even_batch: i64,
        is_parallel: i64,
        /// Its batches assign no variables, which the plain loop is to bring up to date.
        is_reordered: i64,
        /// Its result may depend on where batches start, which must then not depend on timing.
        is_fixed: i64,
        is_interruptible: i64,
        /// The ordered stage may find that R would not have begun the later iterations.
        may_end_early: i64,
        /// For tests: there is a job whatever it gains.
        is_forced: i64,
        history: History,
    }

    /// One compiled version of a region.
    Code {
        id: i64,
        entry: usize,
        lookups: *const Lookup,
        lookup_count: i64,
        /// The region's local slots follow those of the variables.
        variable_count: i64,
        slot_count: i64,
        /// A bound on the stack that one level of recursion takes.
        frame_bytes: i64,
        recurses: i64,
        piece_count: i64,
        /// The fuel after which the region's loop pauses.
        patience: i64,
        batchings: *mut Batching,
    }

    /// The part of a run that native code reads and writes. It comes first.
    Meter {
        fuel: i64,
        /// A stage's place in the queue of its batch, and the end of the room there.
        queue: usize,
        queue_end: usize,
    }

    /// What a run did. Times are estimates, in nanoseconds.
    Tally {
        /// 0 if a look-up failed.
        exit: i64,
        /// The exit of the innermost helper.
        cause: i64,
        saved: i64,
        overhead: i64,
        calls: i64,
        iterations: i64,
        /// Whether it pinned all the attributes that one run may.
        is_full: i64,
        slots: *const Slot,
        /// The last value that did not have the type that was expected. Its memory may be gone.
        met: Slot,
    }

    /// Nanoseconds, or the readings of clocks that count them. Compiling is in none.
    Times {
        whole: i64,
        /// Without the native code of other regions, and the time that has paid for that.
        own: i64,
        /// In the optimised code of other regions.
        optimised: i64,
    }

    /// What a run of native code, which has just been timed, does to the clocks.
    Receipt {
        /// Its time that code for a region around it would not save.
        native: i64,
        optimised: i64,
        has_compiled: i64,
    }

    /// An offer that no code has taken.
    Visit {
        moment: Moment,
        frame: Handle,
        /// The sequence of a `for` loop, or `NULL`.
        sequence: Handle,
        /// The enclosing loop's region, or 0.
        parent: usize,
        threshold: f64,
        /// The time that R has spent since the last offer, and the iterations that it made.
        elapsed: Times,
        iterations: i64,
        /// The iterations still to come, where that is known.
        remaining: i64,
        /// Whether so little time went into this run that the offers slowed it.
        brief: i64,
    }

    Verdict {
        advice: Advice,
        /// The time in byte code that has just paid for a compilation.
        spent: i64,
    }
}

routines! {
    /// Makes room for a vector, whose data is then the slot's first word.
    Allocate llvmr_allocate(slot: Pointer, mode: Int, length: Int) -> Bool: Effects::ALLOCATES;
    /// Hands a vector's memory over. `from` may get memory to reuse.
    Move llvmr_move(to: Pointer, from: Pointer): Effects::WRITES_SLOTS;
    Share llvmr_share(to: Pointer, from: Pointer): Effects::WRITES_SLOTS;
    Release llvmr_release(slot: Pointer): Effects::WRITES_SLOTS;
    /// Makes a vector writable, and at least `length` long.
    Unshare llvmr_unshare(slot: Pointer, length: Int) -> Bool: RESHAPES;
    /// Holds the same value as `tag` says, if it can.
    Convert llvmr_convert(slot: Pointer, tag: Int) -> Bool: RESHAPES;
    /// Gives logicals or integers a wider mode.
    Promote llvmr_promote(slot: Pointer, mode: Int) -> Bool: RESHAPES;
    /// Keeps the string at this address alive.
    HoldText llvmr_hold_text(slot: Pointer, chars: Int): Effects::WRITES_SLOTS;
    /// Makes one slot hold what another does, whatever that is.
    Copy llvmr_copy(to: Pointer, from: Pointer): Effects::WRITES_SLOTS;
    /// Makes a slot hold an object that the region keeps alive.
    Constant llvmr_constant(slot: Pointer, object: Int) -> Bool: RESHAPES;
    /// A part of an object of this class: by its `key`, a string or a symbol, or else its position.
    /// It prefers the form that the tag of `to` has.
    Part llvmr_part(
        to: Pointer, from: Pointer, class: Int, access: Int, position: Int, key: Int
    ) -> Bool: MAKES;
    /// The same, to be changed in place and then put back.
    OpenPart llvmr_open_part(
        to: Pointer, from: Pointer, class: Int, access: Int, position: Int, key: Int
    ) -> Bool: MAKES;
    /// Replaces, adds or removes a part. It fails before it changes anything or not at all.
    PutPart llvmr_put_part(
        to: Pointer, value: Pointer, class: Int, access: Int, position: Int, key: Int
    ) -> Bool: MAKES;
    /// Replaces some strings, or elements of a list, in place. The operands are the index and the
    /// value. It fails before it changes anything or not at all.
    PutParts llvmr_put_parts(to: Pointer, operands: Pointer) -> Bool: MAKES;
    /// Puts back a part of which only elements have been replaced.
    ClosePart llvmr_close_part(
        to: Pointer, value: Pointer, class: Int, access: Int, position: Int, key: Int
    ) -> Bool: MAKES;
    /// 1 or 0, or -1 if only R can tell.
    Exists llvmr_exists(from: Pointer, access: Int, key: Int) -> Int: MAKES;
    /// The length of a value without a class, or -1.
    Length llvmr_length(from: Pointer) -> Int: MAKES;
    /// A list of some operands, with these names and this class or none.
    MakeList llvmr_make_list(
        to: Pointer, operands: Pointer, count: Int, names: Int, class: Int
    ) -> Bool: MAKES;
    /// A list with this class, or none, in place of its own.
    WithClass llvmr_with_class(to: Pointer, from: Pointer, class: Int) -> Bool: MAKES;
    /// A list of `NULL`s, or else of empty strings.
    Blanks llvmr_blanks(to: Pointer, form: Int, length: Int) -> Bool: MAKES;
    /// Applies a pure function, by its shortcut or else by R. It fails if R signals a condition.
    CallPure llvmr_call_pure(
        to: Pointer, operands: Pointer, count: Int, function: Int, shortcut: Int, layout: Int,
        habits: Int
    ) -> Bool: MAKES;
    /// The same, for the arguments that are in a list.
    CallSpread llvmr_call_spread(
        to: Pointer, operands: Pointer, function: Int, shortcut: Int
    ) -> Bool: MAKES;
    /// The position of a list's element of this name, or -1.
    FindMember llvmr_find_member(list: Pointer, key: Int) -> Int: MAKES;
    /// Whether each element of a short list is a vector or `NULL`, with a name in ASCII if any.
    HasOnlyData llvmr_has_only_data(list: Pointer) -> Bool: MAKES;
    /// Some rows of a data frame, by an index that is an operand.
    Rows llvmr_rows(to: Pointer, from: Pointer, index: Pointer) -> Bool: MAKES;
    /// The names of `count` numbers, given the address of each one's name or 0. It gives 0 if none
    /// has a name, and -1 if too many are pinned.
    JoinLabels llvmr_join_labels(
        count: Int, first: Int, second: Int, third: Int, fourth: Int, fifth: Int, sixth: Int
    ) -> Int: COMPUTES;
    /// Whether a function is a closure with this code, whose environment leads to `scope` and hides
    /// nothing that is looked up from there. If so, `to` gets that environment.
    EnterClosure llvmr_enter_closure(
        to: Pointer, from: Pointer, formals: Int, body: Int, scope: Int
    ) -> Bool: MAKES;
    /// The environment that has a variable, from one outwards.
    Home llvmr_home(to: Pointer, from: Pointer, symbol: Int) -> Bool: MAKES;
    /// The levels of a factor.
    Levels llvmr_levels(to: Pointer, carrier: Int) -> Bool: MAKES;
    /// The first position of a string among `length` names, or -1.
    FindLabel llvmr_find_label(labels: Int, length: Int, key: Int) -> Int: Effects::READS;
    /// The names along a dimension, or 0. Dimension -1 is the only one that has any.
    DimLabels llvmr_dim_labels(dimnames: Int, dimension: Int) -> Int: Effects::READS;
    /// 1 or 0, or -1 if only R can tell.
    SameText llvmr_same_text(one: Int, other: Int) -> Int: Effects::READS;
    /// The code of a factor's level, 0 if it has no such level, or -1 if only R can tell. For a `key`
    /// of 0, how many levels there are.
    FindLevel llvmr_find_level(carrier: Int, key: Int) -> Int: Effects::READS;
    /// The attributes of a difference of dates.
    DaysCarrier llvmr_days_carrier() -> Int: Effects::READS;
    /// Starts to note what to undo if the run leaves before it commits.
    Begin llvmr_begin(draws: Int, writes_heap: Int) -> Bool: Effects::WRITES_SLOTS.and(Effects::DRAWS);
    Save llvmr_save(slot: Pointer): Effects::WRITES_SLOTS;
    Commit llvmr_commit(): Effects::WRITES_SLOTS.and(Effects::DRAWS);
    /// Fixes the order of the variables defined so far, for the frame to list them in.
    NoteDefinitions llvmr_note_definitions(): Effects::WRITES_SLOTS;
    StartDrawing llvmr_start_drawing() -> Bool: Effects::DRAWS;
    /// Positions from 1 to `count`. It fails before its first draw or not at all.
    Sample llvmr_sample(slot: Pointer, count: Int, size: Int, replace: Int) -> Bool: SAMPLES;
    SampleWeighted llvmr_sample_weighted(
        slot: Pointer, count: Int, size: Int, replace: Int, weights: Pointer
    ) -> Bool: SAMPLES;
    Product llvmr_product(
        slot: Pointer, x: Pointer, y: Pointer, rows: Int, inner: Int, columns: Int, transposed: Int
    ) -> Bool: COMPUTES;
    /// The product of a matrix and its transpose.
    SymmetricProduct llvmr_symmetric_product(
        slot: Pointer, x: Pointer, order: Int, inner: Int, transposed: Int
    ) -> Bool: COMPUTES;
    Solve llvmr_solve(
        slot: Pointer, x: Pointer, y: Pointer, order: Int, columns: Int, tolerance: Float
    ) -> Bool: COMPUTES;
    Invert llvmr_invert(slot: Pointer, x: Pointer, order: Int, tolerance: Float) -> Bool: COMPUTES;
    /// Gives the sign, and the logarithm of the magnitude.
    Determinant llvmr_determinant(slot: Pointer, x: Pointer, order: Int) -> Bool: COMPUTES;
    Cholesky llvmr_cholesky(slot: Pointer, x: Pointer, order: Int) -> Bool: COMPUTES;
    InvertCholesky llvmr_invert_cholesky(slot: Pointer, x: Pointer, order: Int) -> Bool: COMPUTES;
    SolveTriangle llvmr_solve_triangle(
        slot: Pointer, x: Pointer, y: Pointer, order: Int, columns: Int, upper: Int, transposes: Int
    ) -> Bool: COMPUTES;
    Transpose llvmr_transpose(
        slot: Pointer, source: Pointer, mode: Int, rows: Int, columns: Int
    ) -> Bool: COMPUTES;
    /// Fills `runs` stretches of `width` elements, which start `stride` apart from `start`, with
    /// the `length` elements of `source`, recycled. The target's mode is no narrower.
    FillPart llvmr_fill_part(
        target: Pointer, target_mode: Int, start: Int, runs: Int, width: Int, stride: Int,
        source: Pointer, mode: Int, length: Int
    ): Effects::READS.and(Effects::WRITES_ELEMENTS);
    /// The positions from 0 that a subscript selects. Gives their count, or -1 to leave it to R.
    Positions llvmr_positions(
        slot: Pointer, source: Pointer, mode: Int, length: Int, extent: Int, gaps: Int
    ) -> Int: COMPUTES;
    /// `rep()` with a vector of times. This and the like give the result's length, or -1.
    RepeatEach llvmr_repeat_each(
        slot: Pointer, source: Pointer, mode: Int, length: Int, weights: Pointer, weight_count: Int
    ) -> Int: COMPUTES;
    Sort llvmr_sort(
        slot: Pointer, source: Pointer, mode: Int, length: Int, decreasing: Int
    ) -> Int: COMPUTES;
    /// Ties stay in the order that `table` has them in, if there is one.
    Order llvmr_order(
        slot: Pointer, source: Pointer, mode: Int, length: Int, decreasing: Int, table: Pointer,
        has_table: Int
    ) -> Bool: COMPUTES;
    /// Gives how many numbers are in the middle, 1 or 2, and two doubles either way.
    Middle llvmr_middle(
        slot: Pointer, source: Pointer, mode: Int, length: Int, skips_na: Int
    ) -> Int: COMPUTES;
    /// A number that has no match gets 0.
    Match llvmr_match(
        slot: Pointer, source: Pointer, mode: Int, length: Int, table: Pointer, table_mode: Int,
        table_length: Int
    ) -> Bool: COMPUTES;
    Duplicated llvmr_duplicated(
        slot: Pointer, source: Pointer, mode: Int, length: Int
    ) -> Bool: COMPUTES;
    Unique llvmr_unique(slot: Pointer, source: Pointer, mode: Int, length: Int) -> Int: COMPUTES;
    FindIntervals llvmr_find_intervals(
        slot: Pointer, x: Pointer, length: Int, y: Pointer, breaks: Int, closed: Int, inside: Int,
        left_open: Int
    ) -> Bool: COMPUTES;
    /// With -1 for `bins`, there are as many as the numbers need.
    Tabulate llvmr_tabulate(
        slot: Pointer, source: Pointer, mode: Int, length: Int, bins: Int
    ) -> Int: COMPUTES;
    /// The first position of the least or the greatest number; -1 if none, or an `NA`, counts.
    FindExtreme llvmr_find_extreme(
        source: Pointer, mode: Int, length: Int, least: Int, skips_na: Int
    ) -> Int: Effects::READS;
    RunningExtreme llvmr_running_extreme(
        slot: Pointer, source: Pointer, mode: Int, length: Int, least: Int
    ) -> Bool: COMPUTES;
    /// `x %% y` or `x %/% y`, given the quotient rounded down; NaN where versions of R may differ.
    Divide llvmr_divide(
        x: Float, y: Float, whole: Float, gives_rest: Int, digits: Int
    ) -> Float: Effects::NONE;
    /// The real or the imaginary part of a `ComplexFunction`. Only a power takes `times`.
    ComplexPart llvmr_complex_part(
        function: Int, re: Float, im: Float, times: Int, part: Int
    ) -> Float: Effects::NONE;
    /// A part of the product of `a + bi` and `c + di`, with infinities recovered as in C.
    ComplexProduct llvmr_complex_product(
        a: Float, b: Float, c: Float, d: Float, part: Int
    ) -> Float: Effects::NONE;
    /// Whether no method for plain numbers is registered for a `Generic`.
    LacksMethods llvmr_lacks_methods(generic: Int) -> Bool: Effects::READS;
    ExpandRange llvmr_expand_range(
        slot: Pointer, mode: Int, from: Int, step: Int, length: Int
    ) -> Bool: Effects::ALLOCATES;
    /// In a batch: notes elements of `size` bytes that are about to change, so that it can be undone.
    /// They are `runs` stretches, `stride` apart, each of `width` elements that are `step` apart.
    Keep llvmr_keep(
        target: Pointer, size: Int, start: Int, width: Int, step: Int, runs: Int, stride: Int
    ): Effects::READS.and(Effects::WRITES_SLOTS);
    /// In a batch, these stand for `Part` and `PutPart` by position, and for `NoteDefinitions`.
    FetchElement llvmr_fetch_element(
        to: Pointer, from: Pointer, class: Int, position: Int
    ) -> Bool: MAKES;
    PostElement llvmr_post_element(
        to: Pointer, value: Pointer, class: Int, position: Int
    ) -> Bool: MAKES;
    RankDefinitions llvmr_rank_definitions(): Effects::WRITES_SLOTS;
    /// Writes the variables out, has R evaluate a piece of the region, and reads them in again.
    CallR llvmr_call_r(piece: Int) -> Int: Effects::ALL;
    /// Gives the fuel to go on with.
    Poll llvmr_poll(fuel: Int) -> Int: Effects::ALL;
    /// What an `Op::Batches` calls. The cells hold its arguments, and then its results.
    RunBatches llvmr_run_batches(
        number: Int, cells: Pointer, parallel: Pointer, ordered: Pointer
    ): Effects::ALL;
    /// Makes more room after the meter's place in the queue, which is at its end.
    GrowQueue llvmr_grow_queue(): Effects::ALL;
    /// Keeps a function's local slots for R to resume from.
    SaveLocals llvmr_save_locals(locals: Pointer, count: Int, exit: Int): Effects::ALL;
}

impl Default for History {
    fn default() -> Self {
        // SAFETY: it is all numbers.
        unsafe { std::mem::zeroed() }
    }
}

impl Default for Slot {
    fn default() -> Self {
        Self {
            tag: Form::Unbound as i64,
            forced: 0,
            writable: 0,
            buffer: 0,
            labels: 0,
            attributes: Handle::default(),
            name: Handle::default(),
            lender: 0,
            payload: <_>::default(),
        }
    }
}

const RESHAPES: Effects = Effects::ALLOCATES.and(Effects::WRITES_SLOTS);
const COMPUTES: Effects = Effects::ALLOCATES.and(Effects::READS);
const MAKES: Effects = RESHAPES.and(Effects::READS);
const SAMPLES: Effects = Effects::ALLOCATES.and(Effects::READS).and(Effects::DRAWS);

/// A routine of the C runtime. Each also takes the run and the slots of its variables, first.
pub struct Signature {
    pub name: &'static str,
    pub params: &'static [Param],
    pub result: Option<Kind>,
    pub effects: Effects,
}

pub struct Param {
    pub name: &'static str,
    pub kind: Kind,
}

impl Signature {
    pub fn kinds(&self) -> Vec<Kind> {
        self.params.iter().map(|param| param.kind).collect()
    }
}
