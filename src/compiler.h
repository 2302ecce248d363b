/* The compiler's runtime: whatever may call R, and so may be jumped over. It is C for that reason.
 * compiler-abi.h has what it shares with native code. */

#define R_NO_REMAP
#include <Rinternals.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "compiler-abi.h"

typedef struct {
    int64_t length, class;
    /* A constant of the region, or NULL. */
    SEXP names;
} ListForm;

/* An element of a reused list, and the numbers that it was made of. The tag is 0 if it has none. */
typedef struct {
    SEXP object;
    void *data, *labels;
    int64_t tag;
    Word payload[PAYLOAD_WORDS];
} ElementNote;

/* The memory of a vector, or any R object in a slot. It is kept on R's protection stack, which
 * does not count as a reference, so holding it never makes R copy it. */
typedef struct Buffer {
    /* These are the members of a `BufferHead`. */
    void *data;
    int64_t capacity, holders, owned, mode;
    SEXP object;
    /* The `attributes` of a slot that the object was loaded into. */
    SEXP attributes;
    /* The names of a list, once they have been searched. The list keeps them alive. */
    const SEXP *names;
    /* It came out of a list, which mostly keeps it alive anyway, so there is no haste to drop it.
     */
    bool is_element;
    /* It is a list of small elements that is still as it was made, in this form. */
    bool is_reusable;
    ListForm list_form;
    /* Room for notes of such a list's elements, or NULL; and whether they are up to date. */
    ElementNote *notes;
    bool has_notes;
    PROTECT_INDEX protection;
    /* It is a worker's, and not on that stack; and the run's buffer that it stands for, if any. */
    bool is_scratch;
    struct Buffer *lender;
    struct Buffer *next, *next_free;
} Buffer;

_Static_assert(offsetof(Buffer, mode) == offsetof(BufferHead, mode) &&
                   offsetof(Buffer, object) == sizeof(BufferHead),
               "a buffer starts with its head");

/* The local slots of a helper that has left, kept for R to resume from. */
typedef struct SavedLocals {
    int64_t exit;
    Slot *slots;
    struct SavedLocals *callee;
} SavedLocals;

/* What is known of a look-up since the last import. */
typedef struct {
    Found found;
    /* A helper, and its environment. */
    Buffer *closure;
    SEXP environment;
    /* Its place among the frame's new variables is settled. */
    bool is_ordered;
    /* A copy of a promise's value, made ahead of a loop that has yet to force and change it. */
    const Buffer *early_copy;
    /* Nothing but its binding, or the list that it is in, refers to the value. */
    bool is_exclusive;
} Import;

/* A region's part of Rust's state. */
typedef struct Region Region;

/* What a region has in this process. It is never saved. */
typedef struct {
    Region *region, *outer;
    /* R's side of it, and the byte code of the pieces of each version. */
    SEXP session, pieces;
    bool has_plain_copy;
    /* It is offered as a body is, but is one call within a function or a script. */
    bool is_call;
    int64_t first_chunk;
} RegionState;

typedef struct {
    bool uses_blas;
    /* A bit for each `Generic` that has no method for plain numbers. */
    unsigned plain_generics;
    /* options(scipen) */
    bool knows_penalty;
    int penalty;
    /* The annex's `entered` is in use. */
    bool has_entered;
    /* options(llvmr.threads), or 0. */
    int64_t thread_count;
} Settled;

enum { INLINE_BUFFERS = 12, PIN_PLACES = 256, NAME_INDEXES = 4, VETTED = 8, LONGEST_SEED = 626 };
enum { ENTERED_PLACES = 512, SPARE_LISTS = 4 };

/* The environment of a closure, which has been found to hide nothing from a scope. */
typedef struct {
    SEXP environment;
    int64_t scope;
} Entered;

/* A hash table of some names that are searched often. */
typedef struct {
    const SEXP *labels;
    int64_t length, searches, mask;
    const int *positions;
} NameIndex;

/* The parts of a run that most runs never use, and that are cleared only when one does. */
typedef struct {
    /* The attributes that native code has the addresses of, by their hashes. */
    SEXP pins[PIN_PLACES];
    NameIndex indexes[NAME_INDEXES];
    Entered entered[ENTERED_PLACES];
    /* What a transaction has to undo. */
    Slot *saved_from[MOST_SAVED], saved[MOST_SAVED];
    int seed[LONGEST_SEED];
} Annex;

typedef struct Worker Worker;

/* One entry of native code. A worker has one too, of which it uses the meter, the slots and the
 * buffers. */
struct Run {
    Meter meter;
    Worker *worker;
    /* No other run has this number. */
    int64_t serial;
    const Code *code;
    RegionState *state;
    SEXP frame;
    Slot *slots;
    Import *imports;
    /* The look-ups of the variables that are assigned: by their place in the text, and in the
     * order that they are known to have been defined. */
    int64_t *written, written_count, *defined, defined_count;
    Buffer *buffers, *free_buffers, inline_buffers[INLINE_BUFFERS];
    int buffer_count;
    /* Reusable lists that nothing holds, or NULLs; and how many have been put there. */
    Buffer *spare_lists[SPARE_LISTS];
    unsigned spared_count;
    /* R's generator has been read in, so .Random.seed may be behind. */
    bool is_drawing;
    /* What routines have found to hold of the session. Each import forgets it. */
    Settled settled;
    /* The value of a call to R that ends the function. */
    SEXP result;
    PROTECT_INDEX result_protection;
    bool result_is_visible;
    int64_t unpolled;
    /* The message of a time limit that was reached during a job, and is still to be raised. */
    const char *delayed_error;
    SavedLocals *saved;
    Tally tally;
    /* Where an object is protected on its way to a slot. */
    PROTECT_INDEX passing;
    Annex *annex;
    /* A pairlist of what is pinned. */
    SEXP pinned;
    PROTECT_INDEX pinned_protection;
    int pin_count;
    int64_t pinned_labels;
    bool has_pins, has_indexes, has_peeked;
    /* A bit for the hash of each symbol that is looked up. */
    uint64_t symbols;
    /* Values of bindings that R has found fit to be changed in place. */
    SEXP vetted[VETTED];
    unsigned vetted_count;
    int saved_count, seed_length;
    bool wrote_out_early;
    /* The variables of environments that a transaction has set, newest first; or NULL if none is
     * under way that sets any. Each has a cell with its environment, and one with its old value. */
    SEXP heap_log;
    PROTECT_INDEX log_protection;
};

static inline Form form_of(const Slot *slot) { return slot->tag & FORM_MASK; }
static inline int64_t mode_of(int64_t tag) { return tag >> MODE_SHIFT & MODE_MASK; }
static inline int64_t count_of(int64_t tag) { return tag >> COUNT_SHIFT & COUNT_MASK; }
static inline int64_t class_of(int64_t tag) { return tag >> CLASS_SHIFT; }
static inline int64_t attribute_bits(int64_t tag) { return tag & -TAG_LABELLED; }
static inline bool has_carrier(int64_t tag) { return tag & -TAG_ADORNED; }
static inline bool is_numbers(Form form) { return form >= FORM_NUMBERS && form <= FORM_VECTOR; }
static inline bool is_packed(Form form)
{
    return form == FORM_PACKED || form == FORM_PACKED_VECTOR;
}
/* The mode of a vector's memory. */
static inline int64_t storage_of(const Slot *slot)
{
    return mode_of(slot->tag) + (is_packed(form_of(slot)) ? MODE_COMPLEX : 0);
}
static inline void *labels_in(const Slot *slot)
{
    return slot->tag & TAG_LABELLED ? slot->labels : NULL;
}
static inline SEXP object_of(const Slot *slot) { return ((Buffer *)slot->buffer)->object; }
static inline uint64_t address_hash(const void *address)
{
    return (uintptr_t)address * UINT64_C(0x9E3779B97F4A7C15) >> 32;
}
static inline uint64_t symbol_bit(SEXP symbol) { return UINT64_C(1) << address_hash(symbol) % 64; }
/* An operand of a routine, as a slot that has its memory. */
static inline Slot operand_of(const Slot *lent)
{
    const Slot *lender = lent->lender;
    Slot slot = form_of(lent) == FORM_LENT ? *lender : *lent;
    slot.buffer = lender ? lender->buffer : NULL;
    return slot;
}
static inline bool wants_function(const Lookup *lookup)
{
    return lookup->purpose == LOOKUP_BUILTIN || lookup->purpose == LOOKUP_HELPER ||
           lookup->purpose == LOOKUP_METHOD;
}
static inline bool is_dirty(const Slot *slot)
{
    return form_of(slot) >= FORM_NULL && !(slot->tag & TAG_CLEAN);
}

/* compiler-bindings.c: what R's versions offer in different ways. */
SEXP llvmr_parent(SEXP environment);
SEXP llvmr_formals(SEXP closure);
SEXP llvmr_body(SEXP closure);
SEXP llvmr_environment(SEXP closure);
SEXP llvmr_closure_like(SEXP closure, SEXP body, SEXP environment);
SEXP llvmr_sole_names(SEXP object);
bool llvmr_is_bare(SEXP object);
R_xlen_t llvmr_attribute_count(SEXP object);
bool llvmr_is_ascii(SEXP chars);
bool llvmr_is_database(SEXP environment);
bool llvmr_is_active(SEXP symbol, SEXP home);
void llvmr_resolve(const Lookup *lookup, SEXP scope, SEXP frame, const Code *code, Found *found);

/* compiler-search.c */
void llvmr_start_search(void);
SEXP llvmr_next_home(SEXP symbol, SEXP home);

typedef enum { UNBOUND, OPAQUE, DIRECT, FORCED, DELAYED } BindingKind;

typedef struct {
    BindingKind kind;
    /* For a delayed promise, its expression and environment. */
    SEXP value, environment;
} Binding;

Binding llvmr_inspect(SEXP symbol, SEXP environment);
Binding llvmr_inspect_promise(SEXP promise);

/* compiler-dots.c */
SEXP llvmr_dots_home(SEXP scope);
SEXP llvmr_dot_names(SEXP home);
bool llvmr_has_dot_names(SEXP home, SEXP names);
Binding llvmr_inspect_dot(SEXP home, int64_t number);

/* compiler-promises.c: the values of promises that are not forced yet. */
bool llvmr_may_assign(const Code *code, SEXP symbol, bool sees_frame);
SEXP llvmr_peek(Binding promise, SEXP frame, const Code *code);
void llvmr_forget_peeked(void);
extern bool llvmr_is_planning;

/* compiler-pure.c */
SEXP llvmr_evaluate_unseen(SEXP call, PROTECT_INDEX protection);

/* compiler-values.c: between R's objects and slots. */
SEXP llvmr_view(SEXP value, Slot *slot);
void llvmr_load(Run *run, Slot *slot, SEXP value);
void *llvmr_strings_in(SEXP value);
bool llvmr_receive(Run *run, Slot *slot, SEXP value, bool is_new);
int64_t llvmr_length_of(const Slot *slot);
double llvmr_number_at(const Slot *slot, int64_t at);
void llvmr_copy_numbers(void *to, const Slot *from);
SEXP llvmr_box_operand(Run *run, const Slot *lent);
SEXP llvmr_box(Run *run, const Slot *slot, bool as_copy);
SEXP llvmr_eval_quietly(SEXP call, SEXP environment);
void llvmr_note_compact_classes(SEXP integers, SEXP doubles);

/* compiler-packed.c: complex and raw values. */
SEXP llvmr_view_packed(SEXP value, Slot *slot);
bool llvmr_convert_packed(Run *run, Slot *slot, int64_t tag);
SEXP llvmr_copy_packed(Run *run, const Slot *slot);

/* compiler-attributes.c: classes, and the attributes that ride beside numbers. */
int64_t llvmr_class_number(SEXP class);
SEXP llvmr_class_names(int64_t number);
bool llvmr_is_frame_class(int64_t number);
int64_t llvmr_class_bits(SEXP value);
int llvmr_rank(SEXP value, int64_t *bits);
bool llvmr_pin_bare_names(Run *run, Slot *slot, SEXP names);
bool llvmr_pin_attributes(Run *run, Slot *slot, SEXP value);
void llvmr_reorder_class(SEXP list);
void llvmr_drop_pins(Run *run);
bool llvmr_is_dressed(SEXP vector, const Slot *slot);
void llvmr_dress(Run *run, SEXP vector, const Slot *slot);

/* compiler-names.c: searches among names. */
SEXP llvmr_name_at(SEXP list, int64_t position);
int64_t llvmr_find_name(Run *run, SEXP names, SEXP key);
bool llvmr_has_partial_match(SEXP names, SEXP key);

/* compiler-parts.c */
bool llvmr_make_writable(Run *run, Slot *slot, bool grows, SEXP key, SEXP stored);

/* compiler-lists.c */
bool llvmr_receive_noted(Slot *to, const Slot *list, int64_t position);

/* compiler-ownership.c: which of R's objects may be changed in place. */
bool llvmr_is_held(const Run *run, SEXP object, const Buffer *besides);
SEXP llvmr_vet_binding(Run *run, SEXP symbol, SEXP home);
SEXP llvmr_take_over(Run *run, const Slot *slot);
void llvmr_write_field(Run *run, int64_t lookup, SEXP value);

/* compiler-environments.c: variables that are found while native code runs. */
SEXP llvmr_key_symbol(SEXP key);
SEXP llvmr_get(Run *run, SEXP environment, SEXP symbol, bool inherits);
bool llvmr_is_assigned_in_slot(const Run *run, SEXP environment, SEXP symbol);
bool llvmr_may_set(Run *run, SEXP environment, SEXP symbol, bool to_function);

/* compiler-transactions.c */
void llvmr_log_variable(Run *run, SEXP environment, SEXP symbol);
void llvmr_undo(Run *run);

/* compiler-buffers.c: who holds which memory. */
Buffer *llvmr_hold(Run *run, SEXP object, void *data);
int64_t llvmr_storage_mode(SEXP vector);
void llvmr_own(Buffer *buffer, SEXP object);
void llvmr_let_go(Run *run, Buffer *buffer);
SEXPTYPE llvmr_vector_type(int64_t mode);
size_t llvmr_element_size(int64_t mode);
void *llvmr_data_of(SEXP vector);
bool llvmr_suits(const Buffer *buffer, int64_t mode, int64_t length);

/* What routines do for a worker instead. compiler-batches.h lists their files. */
Buffer *llvmr_new_scratch(Run *run, int64_t mode, int64_t length);
Buffer *llvmr_share_scratch(Run *run, Buffer *buffer);
bool llvmr_is_shared_slot(const Run *run, const Slot *slot);
int64_t llvmr_poll_worker(Run *run, int64_t fuel);
void llvmr_spend_in_worker(Run *run, int64_t nanoseconds);

/* compiler-frame.c: between R's frame and native code. */
SEXP llvmr_scope(const Run *run, int64_t scope);
bool llvmr_import(Run *run);
void llvmr_write_out(Run *run, bool goes_on);
bool llvmr_hide_interrupt(void);
void llvmr_raise_delayed_error(const Run *run);
bool llvmr_may_copy(Run *run, int64_t nanoseconds);
void llvmr_spend(Run *run, int64_t nanoseconds);
SEXP llvmr_eval_for_result(SEXP code, SEXP frame, bool *visible);

/* compiler-random.c */
SEXP llvmr_ordinary_seed(void);
bool llvmr_stop_drawing(Run *run);
void llvmr_resume_drawing(Run *run, bool was_drawing);

/* compiler-run.c: one entry. */
typedef struct {
    SEXP frame;
    /* That of a `for` loop, with the index of its next element; or NULL. */
    SEXP sequence;
    int64_t position;
    /* What a run leaves: the value that it returns, or the code that R is to resume with. */
    SEXP result;
    bool result_is_visible;
} Entry;
Ending llvmr_run(RegionState *state, Entry *entry);
SEXP llvmr_eval_beneath(SEXP code, SEXP frame, bool *visible);
bool llvmr_has_room(void);
bool llvmr_is_nested_deeply(void);
void llvmr_note_stack(double room);

/* compiler-session.c: what lasts from call to call. */
extern SEXP llvmr_namespace, llvmr_methods;
SEXP llvmr_call_own(const char *name, int count, ...);
RegionState *llvmr_region_state(SEXP flag);
SEXP llvmr_body_region(SEXP closure);
SEXP llvmr_peek_function(SEXP symbol, SEXP environment, SEXP inherits);
SEXP llvmr_hanging_on(SEXP pointer);
void llvmr_hang_on(SEXP pointer, SEXP attachment);
void llvmr_sleep(SEXP flag);
void llvmr_wake(SEXP flag);
int64_t llvmr_now(void);

/* compiler-offers.c: how often native code has run or come closer to being made. */
extern uint64_t llvmr_progress;
/* The time spent in making code, which is no region's. */
extern int64_t llvmr_compiling;

/* In bridge/src/compiler/entry.rs. None of these calls R code or is jumped over. */
const Code *llvmr_region_code(Region *region, int64_t index);
const Lookup *llvmr_region_leading(Region *region, SEXP frame, int64_t *count);
Ending llvmr_region_ran(Region *region, int64_t code, const Tally *tally);
Receipt llvmr_region_timed(Region *region, const Times *elapsed, int64_t preparing,
                           int64_t remaining);
Verdict llvmr_region_review(Region *region, const Visit *visit);
PieceKind llvmr_piece_kind(Region *region, int64_t code, int64_t piece);
int64_t llvmr_checkpoint_slot(Region *region, int64_t code, int64_t exit, int64_t index);
