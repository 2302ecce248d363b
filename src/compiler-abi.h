/* Made from src/rust/compile/src/abi/mod.rs by `LLVMR_BLESS=1 cargo test`. */

typedef struct Run Run;
typedef union {
    int64_t whole;
    double real;
    void *pointer;
} Word;

/* The most numbers that a slot holds in itself. */
#define PAYLOAD_WORDS (6)
/* A tag is a `Form`, plus these parts. */
#define FORM_MASK (15)
#define MODE_SHIFT (4)
#define MODE_MASK (3)
/* The numbers are held as doubles, whatever their mode. */
#define TAG_FLOAT (64)
/* The variable is as R has it. */
#define TAG_CLEAN (128)
/* How many numbers there are, or how many dimensions a vector has. */
#define COUNT_SHIFT (8)
#define COUNT_MASK (15)
/* The numbers may have names or dimnames. */
#define TAG_LABELLED (4096)
/* They have attributes besides those, their dimensions, their class and its levels. */
#define TAG_ADORNED (8192)
/* The number of the value's S3 class: 0 for none, and the largest for S4 and the like. */
#define CLASS_SHIFT (16)
#define OPAQUE_CLASS (1023)
/* An integer or a double. Only the tag that code asks for may have it. */
#define MODE_MIXED (0)
#define MODE_LOGICAL (1)
#define MODE_INTEGER (2)
#define MODE_DOUBLE (3)
/* The tag of a packed value has its mode less the first of these. */
#define MODE_COMPLEX (4)
#define MODE_RAW (5)
/* The slots of variables start with those of the region's own sequence, counter and value, and one that says how deep helpers may recurse. */
#define SEQUENCE_SLOT (0)
#define COUNTER_SLOT (1)
#define RESULT_SLOT (2)
#define DEPTH_SLOT (3)
#define RESERVED_SLOTS (4)
/* The word of the last of those in which a poll asks the region's loop to pause. */
#define PAUSE_WORD (1)
/* A scope is the index of a helper's look-up, for its environment, or one of these. */
#define SCOPE_FRAME (-1)
#define SCOPE_METHODS (-2)
/* The environment around the frame. */
#define SCOPE_ENCLOSURE (-3)
/* What `llvmr_call_r()` gives: the truth of a condition, and whether the look-ups still hold. */
#define CALL_TRUE (1)
#define CALL_IMPORTED (2)
/* Memory is used again for a vector if it is at most twice as long, and this much more. */
#define SPARE_ROOM (64)
/* How often one region may be compiled. */
#define MOST_VERSIONS (16)
/* How many variables one transaction may change. */
#define MOST_SAVED (16)
/* What a pure function may do: call a method for an element of a list, or, in R, replace a part of its first operand in place. */
#define PURE_DISPATCHES (1)
#define PURE_REPLACES (2)
/* The nanoseconds of a run of a loop beside which offers are not free. */
#define BRIEF_RUN (30000)
/* The fuel between two polls. A unit is about a nanosecond of R's time. */
#define FULL_TANK (16777216)
/* The room for one value of any kind, among those that a stage is given. */
#define CELL_BYTES (16)
/* The most iterations in a batch of a nest that is reordered. It is a tile of the outer loop. */
#define TILE (128)
/* The nanoseconds of work from which batches can pay. */
#define LEAST_JOB (100000)

/* What a slot holds. */
typedef int64_t Form;
enum {
    FORM_UNBOUND,
    /* A missing argument, an active binding, or a promise that only R can force. */
    FORM_UNAVAILABLE,
    FORM_NULL,
    /* One complex number or one byte, in the payload. */
    FORM_PACKED,
    /* A few numbers without attributes, in the payload. */
    FORM_NUMBERS,
    /* The payload has the first number, the step and the length. */
    FORM_RANGE,
    /* The payload has the data, the length and the dimensions. */
    FORM_VECTOR,
    /* The same, of complex numbers or bytes. */
    FORM_PACKED_VECTOR,
    /* One string that is not `NA`. The payload has its `CHARSXP`. */
    FORM_TEXT,
    /* The payload of these two has the address of strings that are in memory, the length, the number of dimensions, whether there are attributes, and the rows of a data frame. Those are the buffer's object's. */
    FORM_STRINGS,
    FORM_LIST,
    FORM_ENVIRONMENT,
    FORM_FUNCTION,
    FORM_OBJECT,
    /* An operand that is whatever its lender holds. */
    FORM_LENT,
};

/* How a part of an object is asked for. */
typedef int64_t Access;
enum {
    ACCESS_BRACKET,
    ACCESS_DOUBLE_BRACKET,
    ACCESS_DOLLAR,
    /* `get()`, in one environment and also in those around it. */
    ACCESS_GET,
    ACCESS_GET_INHERITED,
};

/* Where a look-up searches. */
typedef int64_t Reach;
enum {
    /* In the scope and in the environments around it. */
    REACH_OUTWARDS,
    /* In the list that the look-up `scope` found. */
    REACH_LIST,
    /* In the environment that it found, and no further. */
    REACH_ENVIRONMENT,
};

/* What a look-up finds, and what must be true of it. */
typedef int64_t Purpose;
enum {
    /* No longer needed. */
    LOOKUP_UNUSED,
    /* A variable of the frame itself. */
    LOOKUP_LOCAL,
    /* A variable of the scope or of one around it. */
    LOOKUP_VARIABLE,
    /* The target of `<<-`. */
    LOOKUP_SUPER,
    /* An element of a list or a variable of an environment, which is held as a variable. */
    LOOKUP_FIELD,
    /* A function that is `expected`, or none if that is `NULL`. */
    LOOKUP_BUILTIN,
    /* The same for an S3 method, which R does not look for in attached packages. */
    LOOKUP_METHOD,
    /* A closure with these `formals`, and with `expected` as its body. */
    LOOKUP_HELPER,
    /* A `...` whose arguments have the `expected` names. */
    LOOKUP_DOTS,
    /* No name, but the scope `expected`, above what closures with one code have captured. */
    LOOKUP_TOP,
    /* A captured variable whose value a call keeps, so that nothing may assign it. */
    LOOKUP_CAPTURED,
    /* An argument for R to force before the region starts. */
    LOOKUP_LEADING,
};

/* Where a binding has its value from. */
typedef int64_t Origin;
enum {
    ORIGIN_DIRECT,
    ORIGIN_FORCED_PROMISE,
    /* A promise that is not forced. If it has a value, forcing it would do nothing but give that. */
    ORIGIN_DELAYED_PROMISE,
    /* The frame has no such variable yet, and the value is that of one further out. */
    ORIGIN_INHERITED,
};

/* How a run ended. */
typedef int64_t Ending;
enum {
    /* The code does not suit the frame, and nothing was done. */
    ENDING_UNSUITABLE,
    /* R is to go on from the start of an iteration. */
    ENDING_BETWEEN_ITERATIONS,
    /* It has left between iterations, to be timed. Native code may go on. */
    ENDING_PAUSED,
    /* R is to finish an iteration, or a body. */
    ENDING_DEOPTIMISED,
    ENDING_FINISHED,
    ENDING_RETURNED_VISIBLY,
    ENDING_RETURNED_INVISIBLY,
    /* The value is that of the last call to R. */
    ENDING_RETURNED_FROM_R,
};

/* When byte code offers a region. */
typedef int64_t Moment;
enum {
    AT_START,
    /* Between two chunks of a loop. */
    AT_MIDDLE,
    AT_END,
};

typedef int64_t Advice;
enum {
    ADVICE_INTERPRET,
    /* Make no offers for a while. */
    ADVICE_SLEEP,
    /* Nothing is to be gained in this run. */
    ADVICE_DECLINE,
    /* There is new code to try. */
    ADVICE_RUN,
    /* Have R run the body, and show its time and the variables that it leaves. */
    ADVICE_WATCH,
};

/* Which factor of a product of matrices is transposed first. */
typedef int64_t Transposed;
enum {
    TRANSPOSED_NEITHER,
    TRANSPOSED_LEFT,
    TRANSPOSED_RIGHT,
};

/* What becomes of a subscript that is `NA`, or past the end. */
typedef int64_t Gaps;
enum {
    GAPS_REFUSED,
    /* An `NA` selects nothing. */
    GAPS_SKIPPED,
    /* An `NA` selects an `NA`. */
    GAPS_MISSING,
    /* Either selects an `NA`. */
    GAPS_ANY,
};

typedef int64_t ComplexFunction;
enum {
    COMPLEX_POWER,
    COMPLEX_EXPONENTIAL,
    COMPLEX_SQUARE_ROOT,
};

/* The builtins that are generics outside base. */
typedef int64_t Generic;
enum {
    GENERIC_MEDIAN,
    GENERIC_HEAD,
    GENERIC_TAIL,
};

/* C code for the common cases of a pure function. `builtins/shortcuts.rs` says of which. */
typedef int64_t Shortcut;
enum {
    /* It has none, but never dispatches, so its operands may have a class. */
    SHORTCUT_INERT,
    SHORTCUT_PASTE,
    SHORTCUT_PASTE_CLOSELY,
    SHORTCUT_SPRINTF,
    SHORTCUT_AS_CHARACTER,
    SHORTCUT_FROM_CODE_POINTS,
    SHORTCUT_SUBSTR,
    SHORTCUT_SUBSTRING,
    SHORTCUT_REPLACE_SUBSTRING,
    SHORTCUT_COUNT_CHARACTERS,
    SHORTCUT_HAS_CHARACTERS,
    SHORTCUT_SPLIT,
    SHORTCUT_CODE_POINTS,
    SHORTCUT_TO_UPPER,
    SHORTCUT_TO_LOWER,
    SHORTCUT_TRANSLATE,
    SHORTCUT_STARTS_WITH,
    SHORTCUT_ENDS_WITH,
    SHORTCUT_PARSE_IN_BASE,
    SHORTCUT_AS_INTEGER,
    SHORTCUT_AS_DOUBLE,
    SHORTCUT_SUBSET,
    SHORTCUT_MATRIX_ELEMENT,
    SHORTCUT_REPLACE_SUBSET,
    SHORTCUT_REMOVE_ELEMENT,
    SHORTCUT_REVERSE,
    SHORTCUT_REPEAT,
    SHORTCUT_HEAD,
    SHORTCUT_TAIL,
    SHORTCUT_SORT,
    SHORTCUT_WHICH,
    SHORTCUT_WHICH_MIN,
    SHORTCUT_WHICH_MAX,
    SHORTCUT_NAMES,
    SHORTCUT_SET_NAMES,
    SHORTCUT_CONCATENATE,
    SHORTCUT_APPEND,
    SHORTCUT_UNLIST,
    SHORTCUT_SIMPLIFY,
    SHORTCUT_BIND_ROWS,
    SHORTCUT_BIND_COLUMNS,
    SHORTCUT_LENGTHS,
    SHORTCUT_EQUAL,
    SHORTCUT_UNEQUAL,
    SHORTCUT_MATCH,
    SHORTCUT_IS_IN,
    SHORTCUT_IS_NA,
    SHORTCUT_IDENTICAL,
    SHORTCUT_ABSENT,
};

/* What the batches of a loop do with a slot. One slot may have several roles. */
typedef int64_t SlotRole;
enum {
    /* It holds the same value throughout. */
    ROLE_SHARED,
    /* Other slots may come to share its vector. */
    ROLE_LENDER,
    /* Its list's elements are read, or else assigned. */
    ROLE_LIST_READ,
    ROLE_LIST_FILLED,
    /* Each iteration that reads it has assigned it first. */
    ROLE_ASSIGNED,
    /* The same, in the ordered stage. */
    ROLE_ASSIGNED_IN_ORDER,
    /* It holds nothing between iterations. */
    ROLE_TEMPORARY,
};

/* How R is to evaluate a piece of a region. */
typedef int64_t PieceKind;
enum {
    PIECE_STATEMENT,
    PIECE_CONDITION,
    /* Its value is the function's. */
    PIECE_RESULT,
};

/* One R value, as native code and the runtime both see it. */
typedef struct {
    int64_t tag;
    /* Whether R would by now have forced the promise, if this stands for one. */
    int64_t forced;
    /* Whether nothing else can see the vector. */
    int64_t writable;
    /* The runtime's record of the vector's memory, or 0. */
    void *buffer;
    /* The address of the numbers' first name, their `dimnames`, or 0. */
    void *labels;
    /* An empty vector with the attributes of numbers that are adorned or have a class. */
    SEXP attributes;
    /* An operand of a routine may have a name, as a symbol. Its memory stays its lender's. */
    SEXP name;
    void *lender;
    Word payload[PAYLOAD_WORDS];
} Slot;
_Static_assert(sizeof(Slot) == 112, "Rust has another layout");

/* The part of the runtime's record of a vector's memory that native code reads. */
typedef struct {
    void *data;
    int64_t capacity;
    /* How many slots have it. */
    int64_t holders;
    /* 1 if R can reach it only through a variable that will be written out, so that it may be changed. */
    int64_t owned;
    /* That of the numbers that it may be used again for, or -1. */
    int64_t mode;
} BufferHead;
_Static_assert(sizeof(BufferHead) == 40, "Rust has another layout");

/* A name that is looked up at each entry, and again after each call to R. */
typedef struct {
    Purpose purpose;
    Reach reach;
    SEXP symbol;
    int64_t scope;
    SEXP expected;
    SEXP formals;
    /* The scope that a helper's environment must be. It may be the helper's own. */
    int64_t environment;
    int64_t slot;
    /* For a variable that native code assigns, its place in the order of those, from 1. */
    int64_t written;
    /* Whether the frame has, or is about to get, a variable of this name. */
    int64_t shadowed;
    /* The last look-up before this one that has the same symbol, or -1. */
    int64_t namesake;
    /* Whether the value may be that of a promise that is not forced yet. */
    int64_t may_peek;
    /* Whether a `Local` that is unbound has the value of one further out. */
    int64_t inherits;
    /* For a symbol such as `..2`, its number. */
    int64_t dot;
    /* Whether `missing()` must be false of it in the frame. */
    int64_t is_supplied;
} Lookup;
_Static_assert(sizeof(Lookup) == 120, "Rust has another layout");

/* What a look-up found. */
typedef struct {
    /* `Unbound`, `Unavailable`, or else `Object`. */
    Form form;
    SEXP home;
    SEXP value;
    Origin origin;
} Found;
_Static_assert(sizeof(Found) == 32, "Rust has another layout");

typedef struct {
    int64_t slot;
    SlotRole role;
} SlotUse;
_Static_assert(sizeof(SlotUse) == 16, "Rust has another layout");

/* What the runtime has learnt of a loop that has batches. Times are in nanoseconds. */
typedef struct {
    /* One thread's time for an iteration, or 0. */
    double pace;
    /* The time of the loop as it is written, for a unit of fuel; or 0. */
    double plain_rate;
    /* What jobs have gained lately, and their time since the plain loop was timed. */
    double balance;
    double untimed;
    /* Until this reading of the clock there are no jobs. */
    int64_t rests_until;
    /* The run that asked last, and the stretch that its plain loop was given. */
    int64_t run;
    int64_t from;
    int64_t to;
    /* The clock then, or 0 if the stretch is not timed; and the fuel used until then. */
    int64_t clock;
    int64_t fuel;
    /* Where the loop's present execution began, and how many of its jobs have failed. */
    int64_t first;
    int64_t failures;
    /* The short executions since one was timed. */
    int64_t skipped;
    int64_t jobs;
    /* Those with several threads. */
    int64_t shared_jobs;
    /* Those whose first batch was undone. */
    int64_t failed_jobs;
} History;
_Static_assert(sizeof(History) == 128, "Rust has another layout");

/* A loop whose iterations can be run in batches. */
typedef struct {
    const SlotUse *uses;
    int64_t use_count;
    /* The slots of a batch, which may have more temporaries than the region. */
    int64_t slot_count;
    int64_t total_count;
    /* The iterations that make a batch, if they all take about as long; or else 0. */
    int64_t even_batch;
    int64_t is_parallel;
    /* Its batches assign no variables, which the plain loop is to bring up to date. */
    int64_t is_reordered;
    /* Its result may depend on where batches start, which must then not depend on timing. */
    int64_t is_fixed;
    int64_t is_interruptible;
    /* The ordered stage may find that R would not have begun the later iterations. */
    int64_t may_end_early;
    /* For tests: there is a job whatever it gains. */
    int64_t is_forced;
    History history;
} Batching;
_Static_assert(sizeof(Batching) == 216, "Rust has another layout");

/* One compiled version of a region. */
typedef struct {
    int64_t id;
    void *entry;
    const Lookup *lookups;
    int64_t lookup_count;
    /* The region's local slots follow those of the variables. */
    int64_t variable_count;
    int64_t slot_count;
    /* A bound on the stack that one level of recursion takes. */
    int64_t frame_bytes;
    int64_t recurses;
    int64_t piece_count;
    /* The fuel after which the region's loop pauses. */
    int64_t patience;
    Batching *batchings;
} Code;
_Static_assert(sizeof(Code) == 88, "Rust has another layout");

/* The part of a run that native code reads and writes. It comes first. */
typedef struct {
    int64_t fuel;
    /* A stage's place in the queue of its batch, and the end of the room there. */
    void *queue;
    void *queue_end;
} Meter;
_Static_assert(sizeof(Meter) == 24, "Rust has another layout");

/* What a run did. Times are estimates, in nanoseconds. */
typedef struct {
    /* 0 if a look-up failed. */
    int64_t exit;
    /* The exit of the innermost helper. */
    int64_t cause;
    int64_t saved;
    int64_t overhead;
    int64_t calls;
    int64_t iterations;
    /* Whether it pinned all the attributes that one run may. */
    int64_t is_full;
    const Slot *slots;
    /* The last value that did not have the type that was expected. Its memory may be gone. */
    Slot met;
} Tally;
_Static_assert(sizeof(Tally) == 176, "Rust has another layout");

/* Nanoseconds, or the readings of clocks that count them. Compiling is in none. */
typedef struct {
    int64_t whole;
    /* Without the native code of other regions, and the time that has paid for that. */
    int64_t own;
    /* In the optimised code of other regions. */
    int64_t optimised;
} Times;
_Static_assert(sizeof(Times) == 24, "Rust has another layout");

/* What a run of native code, which has just been timed, does to the clocks. */
typedef struct {
    /* Its time that code for a region around it would not save. */
    int64_t native;
    int64_t optimised;
    int64_t has_compiled;
} Receipt;
_Static_assert(sizeof(Receipt) == 24, "Rust has another layout");

/* An offer that no code has taken. */
typedef struct {
    Moment moment;
    SEXP frame;
    /* The sequence of a `for` loop, or `NULL`. */
    SEXP sequence;
    /* The enclosing loop's region, or 0. */
    void *parent;
    double threshold;
    /* The time that R has spent since the last offer, and the iterations that it made. */
    Times elapsed;
    int64_t iterations;
    /* The iterations still to come, where that is known. */
    int64_t remaining;
    /* Whether so little time went into this run that the offers slowed it. */
    int64_t brief;
} Visit;
_Static_assert(sizeof(Visit) == 88, "Rust has another layout");

typedef struct {
    Advice advice;
    /* The time in byte code that has just paid for a compilation. */
    int64_t spent;
} Verdict;
_Static_assert(sizeof(Verdict) == 16, "Rust has another layout");

/* Makes room for a vector, whose data is then the slot's first word. */
int64_t llvmr_allocate(Run *run, Slot *slots, Slot *slot, int64_t mode, int64_t length);
/* Hands a vector's memory over. `from` may get memory to reuse. */
void llvmr_move(Run *run, Slot *slots, Slot *to, Slot *from);
void llvmr_share(Run *run, Slot *slots, Slot *to, Slot *from);
void llvmr_release(Run *run, Slot *slots, Slot *slot);
/* Makes a vector writable, and at least `length` long. */
int64_t llvmr_unshare(Run *run, Slot *slots, Slot *slot, int64_t length);
/* Holds the same value as `tag` says, if it can. */
int64_t llvmr_convert(Run *run, Slot *slots, Slot *slot, int64_t tag);
/* Gives logicals or integers a wider mode. */
int64_t llvmr_promote(Run *run, Slot *slots, Slot *slot, int64_t mode);
/* Keeps the string at this address alive. */
void llvmr_hold_text(Run *run, Slot *slots, Slot *slot, int64_t chars);
/* Makes one slot hold what another does, whatever that is. */
void llvmr_copy(Run *run, Slot *slots, Slot *to, Slot *from);
/* Makes a slot hold an object that the region keeps alive. */
int64_t llvmr_constant(Run *run, Slot *slots, Slot *slot, int64_t object);
/* A part of an object of this class: by its `key`, a string or a symbol, or else its position. It prefers the form that the tag of `to` has. */
int64_t llvmr_part(Run *run, Slot *slots, Slot *to, Slot *from, int64_t class, int64_t access, int64_t position, int64_t key);
/* The same, to be changed in place and then put back. */
int64_t llvmr_open_part(Run *run, Slot *slots, Slot *to, Slot *from, int64_t class, int64_t access, int64_t position, int64_t key);
/* Replaces, adds or removes a part. It fails before it changes anything or not at all. */
int64_t llvmr_put_part(Run *run, Slot *slots, Slot *to, Slot *value, int64_t class, int64_t access, int64_t position, int64_t key);
/* Replaces some strings, or elements of a list, in place. The operands are the index and the value. It fails before it changes anything or not at all. */
int64_t llvmr_put_parts(Run *run, Slot *slots, Slot *to, Slot *operands);
/* Puts back a part of which only elements have been replaced. */
int64_t llvmr_close_part(Run *run, Slot *slots, Slot *to, Slot *value, int64_t class, int64_t access, int64_t position, int64_t key);
/* 1 or 0, or -1 if only R can tell. */
int64_t llvmr_exists(Run *run, Slot *slots, Slot *from, int64_t access, int64_t key);
/* The length of a value without a class, or -1. */
int64_t llvmr_length(Run *run, Slot *slots, Slot *from);
/* A list of some operands, with these names and this class or none. */
int64_t llvmr_make_list(Run *run, Slot *slots, Slot *to, Slot *operands, int64_t count, int64_t names, int64_t class);
/* A list with this class, or none, in place of its own. */
int64_t llvmr_with_class(Run *run, Slot *slots, Slot *to, Slot *from, int64_t class);
/* A list of `NULL`s, or else of empty strings. */
int64_t llvmr_blanks(Run *run, Slot *slots, Slot *to, int64_t form, int64_t length);
/* Applies a pure function, by its shortcut or else by R. It fails if R signals a condition. */
int64_t llvmr_call_pure(Run *run, Slot *slots, Slot *to, Slot *operands, int64_t count, int64_t function, int64_t shortcut, int64_t layout, int64_t habits);
/* The same, for the arguments that are in a list. */
int64_t llvmr_call_spread(Run *run, Slot *slots, Slot *to, Slot *operands, int64_t function, int64_t shortcut);
/* The position of a list's element of this name, or -1. */
int64_t llvmr_find_member(Run *run, Slot *slots, Slot *list, int64_t key);
/* Whether each element of a short list is a vector or `NULL`, with a name in ASCII if any. */
int64_t llvmr_has_only_data(Run *run, Slot *slots, Slot *list);
/* Some rows of a data frame, by an index that is an operand. */
int64_t llvmr_rows(Run *run, Slot *slots, Slot *to, Slot *from, Slot *index);
/* The names of `count` numbers, given the address of each one's name or 0. It gives 0 if none has a name, and -1 if too many are pinned. */
int64_t llvmr_join_labels(Run *run, Slot *slots, int64_t count, int64_t first, int64_t second, int64_t third, int64_t fourth, int64_t fifth, int64_t sixth);
/* Whether a function is a closure with this code, whose environment leads to `scope` and hides nothing that is looked up from there. If so, `to` gets that environment. */
int64_t llvmr_enter_closure(Run *run, Slot *slots, Slot *to, Slot *from, int64_t formals, int64_t body, int64_t scope);
/* The environment that has a variable, from one outwards. */
int64_t llvmr_home(Run *run, Slot *slots, Slot *to, Slot *from, int64_t symbol);
/* The levels of a factor. */
int64_t llvmr_levels(Run *run, Slot *slots, Slot *to, int64_t carrier);
/* The first position of a string among `length` names, or -1. */
int64_t llvmr_find_label(Run *run, Slot *slots, int64_t labels, int64_t length, int64_t key);
/* The names along a dimension, or 0. Dimension -1 is the only one that has any. */
int64_t llvmr_dim_labels(Run *run, Slot *slots, int64_t dimnames, int64_t dimension);
/* 1 or 0, or -1 if only R can tell. */
int64_t llvmr_same_text(Run *run, Slot *slots, int64_t one, int64_t other);
/* The code of a factor's level, 0 if it has no such level, or -1 if only R can tell. For a `key` of 0, how many levels there are. */
int64_t llvmr_find_level(Run *run, Slot *slots, int64_t carrier, int64_t key);
/* The attributes of a difference of dates. */
int64_t llvmr_days_carrier(Run *run, Slot *slots);
/* Starts to note what to undo if the run leaves before it commits. */
int64_t llvmr_begin(Run *run, Slot *slots, int64_t draws, int64_t writes_heap);
void llvmr_save(Run *run, Slot *slots, Slot *slot);
void llvmr_commit(Run *run, Slot *slots);
/* Fixes the order of the variables defined so far, for the frame to list them in. */
void llvmr_note_definitions(Run *run, Slot *slots);
int64_t llvmr_start_drawing(Run *run, Slot *slots);
/* Positions from 1 to `count`. It fails before its first draw or not at all. */
int64_t llvmr_sample(Run *run, Slot *slots, Slot *slot, int64_t count, int64_t size, int64_t replace);
int64_t llvmr_sample_weighted(Run *run, Slot *slots, Slot *slot, int64_t count, int64_t size, int64_t replace, const double *weights);
int64_t llvmr_product(Run *run, Slot *slots, Slot *slot, const double *x, const double *y, int64_t rows, int64_t inner, int64_t columns, int64_t transposed);
/* The product of a matrix and its transpose. */
int64_t llvmr_symmetric_product(Run *run, Slot *slots, Slot *slot, const double *x, int64_t order, int64_t inner, int64_t transposed);
int64_t llvmr_solve(Run *run, Slot *slots, Slot *slot, const double *x, const double *y, int64_t order, int64_t columns, double tolerance);
int64_t llvmr_invert(Run *run, Slot *slots, Slot *slot, const double *x, int64_t order, double tolerance);
/* Gives the sign, and the logarithm of the magnitude. */
int64_t llvmr_determinant(Run *run, Slot *slots, Slot *slot, const double *x, int64_t order);
int64_t llvmr_cholesky(Run *run, Slot *slots, Slot *slot, const double *x, int64_t order);
int64_t llvmr_invert_cholesky(Run *run, Slot *slots, Slot *slot, const double *x, int64_t order);
int64_t llvmr_solve_triangle(Run *run, Slot *slots, Slot *slot, const double *x, const double *y, int64_t order, int64_t columns, int64_t upper, int64_t transposes);
int64_t llvmr_transpose(Run *run, Slot *slots, Slot *slot, const void *source, int64_t mode, int64_t rows, int64_t columns);
/* Fills `runs` stretches of `width` elements, which start `stride` apart from `start`, with the `length` elements of `source`, recycled. The target's mode is no narrower. */
void llvmr_fill_part(Run *run, Slot *slots, void *target, int64_t target_mode, int64_t start, int64_t runs, int64_t width, int64_t stride, const void *source, int64_t mode, int64_t length);
/* The positions from 0 that a subscript selects. Gives their count, or -1 to leave it to R. */
int64_t llvmr_positions(Run *run, Slot *slots, Slot *slot, const void *source, int64_t mode, int64_t length, int64_t extent, int64_t gaps);
/* `rep()` with a vector of times. This and the like give the result's length, or -1. */
int64_t llvmr_repeat_each(Run *run, Slot *slots, Slot *slot, const void *source, int64_t mode, int64_t length, const double *weights, int64_t weight_count);
int64_t llvmr_sort(Run *run, Slot *slots, Slot *slot, const void *source, int64_t mode, int64_t length, int64_t decreasing);
/* Ties stay in the order that `table` has them in, if there is one. */
int64_t llvmr_order(Run *run, Slot *slots, Slot *slot, const void *source, int64_t mode, int64_t length, int64_t decreasing, const void *table, int64_t has_table);
/* Gives how many numbers are in the middle, 1 or 2, and two doubles either way. */
int64_t llvmr_middle(Run *run, Slot *slots, Slot *slot, const void *source, int64_t mode, int64_t length, int64_t skips_na);
/* A number that has no match gets 0. */
int64_t llvmr_match(Run *run, Slot *slots, Slot *slot, const void *source, int64_t mode, int64_t length, const void *table, int64_t table_mode, int64_t table_length);
int64_t llvmr_duplicated(Run *run, Slot *slots, Slot *slot, const void *source, int64_t mode, int64_t length);
int64_t llvmr_unique(Run *run, Slot *slots, Slot *slot, const void *source, int64_t mode, int64_t length);
int64_t llvmr_find_intervals(Run *run, Slot *slots, Slot *slot, const double *x, int64_t length, const double *y, int64_t breaks, int64_t closed, int64_t inside, int64_t left_open);
/* With -1 for `bins`, there are as many as the numbers need. */
int64_t llvmr_tabulate(Run *run, Slot *slots, Slot *slot, const void *source, int64_t mode, int64_t length, int64_t bins);
/* The first position of the least or the greatest number; -1 if none, or an `NA`, counts. */
int64_t llvmr_find_extreme(Run *run, Slot *slots, const void *source, int64_t mode, int64_t length, int64_t least, int64_t skips_na);
int64_t llvmr_running_extreme(Run *run, Slot *slots, Slot *slot, const void *source, int64_t mode, int64_t length, int64_t least);
/* `x %% y` or `x %/% y`, given the quotient rounded down; NaN where versions of R may differ. */
double llvmr_divide(Run *run, Slot *slots, double x, double y, double whole, int64_t gives_rest, int64_t digits);
/* The real or the imaginary part of a `ComplexFunction`. Only a power takes `times`. */
double llvmr_complex_part(Run *run, Slot *slots, int64_t function, double re, double im, int64_t times, int64_t part);
/* A part of the product of `a + bi` and `c + di`, with infinities recovered as in C. */
double llvmr_complex_product(Run *run, Slot *slots, double a, double b, double c, double d, int64_t part);
/* Whether no method for plain numbers is registered for a `Generic`. */
int64_t llvmr_lacks_methods(Run *run, Slot *slots, int64_t generic);
int64_t llvmr_expand_range(Run *run, Slot *slots, Slot *slot, int64_t mode, int64_t from, int64_t step, int64_t length);
/* In a batch: notes elements of `size` bytes that are about to change, so that it can be undone. They are `runs` stretches, `stride` apart, each of `width` elements that are `step` apart. */
void llvmr_keep(Run *run, Slot *slots, void *target, int64_t size, int64_t start, int64_t width, int64_t step, int64_t runs, int64_t stride);
/* In a batch, these stand for `Part` and `PutPart` by position, and for `NoteDefinitions`. */
int64_t llvmr_fetch_element(Run *run, Slot *slots, Slot *to, Slot *from, int64_t class, int64_t position);
int64_t llvmr_post_element(Run *run, Slot *slots, Slot *to, Slot *value, int64_t class, int64_t position);
void llvmr_rank_definitions(Run *run, Slot *slots);
/* Writes the variables out, has R evaluate a piece of the region, and reads them in again. */
int64_t llvmr_call_r(Run *run, Slot *slots, int64_t piece);
/* Gives the fuel to go on with. */
int64_t llvmr_poll(Run *run, Slot *slots, int64_t fuel);
/* What an `Op::Batches` calls. The cells hold its arguments, and then its results. */
void llvmr_run_batches(Run *run, Slot *slots, int64_t number, void *cells, void *parallel, void *ordered);
/* Makes more room after the meter's place in the queue, which is at its end. */
void llvmr_grow_queue(Run *run, Slot *slots);
/* Keeps a function's local slots for R to resume from. */
void llvmr_save_locals(Run *run, Slot *slots, Slot *locals, int64_t count, int64_t exit);

#define EACH_ROUTINE(X) \
    X(llvmr_allocate) \
    X(llvmr_move) \
    X(llvmr_share) \
    X(llvmr_release) \
    X(llvmr_unshare) \
    X(llvmr_convert) \
    X(llvmr_promote) \
    X(llvmr_hold_text) \
    X(llvmr_copy) \
    X(llvmr_constant) \
    X(llvmr_part) \
    X(llvmr_open_part) \
    X(llvmr_put_part) \
    X(llvmr_put_parts) \
    X(llvmr_close_part) \
    X(llvmr_exists) \
    X(llvmr_length) \
    X(llvmr_make_list) \
    X(llvmr_with_class) \
    X(llvmr_blanks) \
    X(llvmr_call_pure) \
    X(llvmr_call_spread) \
    X(llvmr_find_member) \
    X(llvmr_has_only_data) \
    X(llvmr_rows) \
    X(llvmr_join_labels) \
    X(llvmr_enter_closure) \
    X(llvmr_home) \
    X(llvmr_levels) \
    X(llvmr_find_label) \
    X(llvmr_dim_labels) \
    X(llvmr_same_text) \
    X(llvmr_find_level) \
    X(llvmr_days_carrier) \
    X(llvmr_begin) \
    X(llvmr_save) \
    X(llvmr_commit) \
    X(llvmr_note_definitions) \
    X(llvmr_start_drawing) \
    X(llvmr_sample) \
    X(llvmr_sample_weighted) \
    X(llvmr_product) \
    X(llvmr_symmetric_product) \
    X(llvmr_solve) \
    X(llvmr_invert) \
    X(llvmr_determinant) \
    X(llvmr_cholesky) \
    X(llvmr_invert_cholesky) \
    X(llvmr_solve_triangle) \
    X(llvmr_transpose) \
    X(llvmr_fill_part) \
    X(llvmr_positions) \
    X(llvmr_repeat_each) \
    X(llvmr_sort) \
    X(llvmr_order) \
    X(llvmr_middle) \
    X(llvmr_match) \
    X(llvmr_duplicated) \
    X(llvmr_unique) \
    X(llvmr_find_intervals) \
    X(llvmr_tabulate) \
    X(llvmr_find_extreme) \
    X(llvmr_running_extreme) \
    X(llvmr_divide) \
    X(llvmr_complex_part) \
    X(llvmr_complex_product) \
    X(llvmr_lacks_methods) \
    X(llvmr_expand_range) \
    X(llvmr_keep) \
    X(llvmr_fetch_element) \
    X(llvmr_post_element) \
    X(llvmr_rank_definitions) \
    X(llvmr_call_r) \
    X(llvmr_poll) \
    X(llvmr_run_batches) \
    X(llvmr_grow_queue) \
    X(llvmr_save_locals)
