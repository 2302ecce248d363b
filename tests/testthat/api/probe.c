/* Makes one generated call, and watches what R does.
 *
 * A collection is forced at a chosen allocation with gctorture2(). A new object is unmarked until
 * it lives through a collection, so its mark says both that one ran and that the object was held.
 * A vector that is left unprotected lives in pages that are locked when R frees it, so any later
 * use of it is a fault.
 */
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "calls.c"

/* R 4.6 exports it without declaring it. */
SEXP Rf_allocVector3(SEXPTYPE, R_xlen_t, R_allocator_t *);

enum { ARGUMENTS = 8, RESULT = ARGUMENTS, NEVER = -1, ARENA_BYTES = 1 << 28, SECONDS = 20 };

Memory memory[POSITIONS];
double numbers[POSITIONS], returned_number;
R_altrep_class_t altrep_class;
R_outpstream_t output;
R_inpstream_t input;

static Memory pristine;
static SEXP torture, torture_step, torture_wait;
/* How many allocations starting the countdown itself takes. */
static int torture_lag;
static char *arena;
static size_t arena_used, page;
static volatile sig_atomic_t misused;

/* The start of every object, as R's Defn.h has it. */
typedef struct {
    unsigned type : 5, scalar : 1, object : 1, alternative : 1, general : 16, mark : 1;
} Header;

static int is_marked(SEXP object) { return ((const volatile Header *) object)->mark; }

static void collect_at(int allocation)
{
    INTEGER(torture_step)[0] = allocation == NEVER ? 0 : 1 << 30;
    INTEGER(torture_wait)[0] = allocation == NEVER ? 0 : torture_lag + allocation + 1;
    Rf_eval(torture, R_BaseEnv);
}

static void *take_page(R_allocator_t *allocator, size_t bytes)
{
    if (bytes > page || arena_used == ARENA_BYTES)
        return NULL;
    arena_used += page;
    return arena + arena_used - page;
}

static void lock_page(R_allocator_t *allocator, void *start) { mprotect(start, page, PROT_NONE); }

static void on_fault(int number, siginfo_t *fault, void *context)
{
    char *address = fault->si_addr;
    if (address < arena || address >= arena + arena_used) {
        signal(number, SIG_DFL);
        return;
    }
    misused = 1;
    mprotect(arena + (address - arena) / page * page, page, PROT_READ | PROT_WRITE);
}

static int can_lock(SEXP value)
{
    /* R takes no allocator for a single number, or for nothing. */
    return Rf_isVector(value) && !ALTREP(value) && XLENGTH(value) > (Rf_isNumeric(value) ? 1 : 0);
}

static SEXP lockable_copy(SEXP value)
{
    static R_allocator_t allocator = {take_page, lock_page, NULL, NULL};
    SEXP copy = PROTECT(Rf_allocVector3(TYPEOF(value), XLENGTH(value), &allocator));
    Rf_copyVector(copy, value);
    SHALLOW_DUPLICATE_ATTRIB(copy, value);
    UNPROTECT(1);
    return copy;
}

/* A new object from R code. What R code cannot hold comes wrapped in a class. */
static SEXP make(SEXP code, int lockable)
{
    SEXP value = PROTECT(Rf_eval(code, R_GlobalEnv));
    if (Rf_inherits(value, "char"))
        value = STRING_ELT(value, 0);
    else if (Rf_inherits(value, "promise"))
        value = CAR(VECTOR_ELT(value, 0));
    else if (Rf_inherits(value, "weakref"))
        value = R_MakeWeakRef(R_GlobalEnv, value, R_NilValue, FALSE);
    else if (Rf_inherits(value, "set"))
        value = R_NewPreciousMSet(1);
    else if (Rf_inherits(value, "token"))
        value = R_MakeUnwindCont();
    else if (!ALTREP(value))
        value = Rf_duplicate(value);
    PROTECT(value);
    if (lockable && can_lock(value))
        value = lockable_copy(value);
    UNPROTECT(2);
    return value;
}

static char stream_bytes[4096];
static size_t stream_written, stream_read;

static void write_bytes(R_outpstream_t stream, void *bytes, int count)
{
    if (stream_written + count > sizeof stream_bytes)
        Rf_error("the stream is full");
    memcpy(stream_bytes + stream_written, bytes, count);
    stream_written += count;
}

static void read_bytes(R_inpstream_t stream, void *bytes, int count)
{
    memcpy(bytes, stream_bytes + stream_read, count);
    stream_read += count;
}

static void reset_memory(void)
{
    static struct R_outpstream_st out;
    static struct R_inpstream_st in;
    for (int position = 0; position < POSITIONS; position++)
        memory[position] = pristine;
    R_InitOutPStream(output = &out, NULL, R_pstream_xdr_format, 3, NULL, write_bytes, NULL, NULL);
    R_InitInPStream(input = &in, NULL, R_pstream_xdr_format, NULL, read_bytes, NULL, NULL);
    stream_written = stream_read = 0;
    R_Serialize(R_BlankScalarString, output);
}

static R_xlen_t altrep_length(SEXP x) { return 1; }

SEXP prepare(void)
{
    for (int i = 0; i < 512; i++) {
        pristine.doubles[i] = 1 + 1.0 / (i + 1);
        pristine.ints[i] = i == 0 ? 2 : 1;
    }
    pristine.complexes[0] = complex_one;
    page = sysconf(_SC_PAGESIZE);
    arena = mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGBUS, &action, NULL);

    altrep_class = R_make_altraw_class("probe", "probe", NULL);
    R_set_altrep_Length_method(altrep_class, altrep_length);

    R_PreserveObject(torture_step = Rf_allocVector(INTSXP, 1));
    R_PreserveObject(torture_wait = Rf_allocVector(INTSXP, 1));
    SEXP call = Rf_lang4(Rf_install("gctorture2"), torture_step, torture_wait, Rf_ScalarLogical(0));
    R_PreserveObject(torture = Rf_lang2(Rf_install(".Internal"), call));
    for (int is_early = 1; is_early && torture_lag < 100; torture_lag += is_early) {
        R_gc();
        SEXP witness = PROTECT(Rf_allocVector(RAWSXP, 1));
        collect_at(0);
        is_early = is_marked(witness);
        collect_at(NEVER);
        UNPROTECT(1);
    }
    return R_NilValue;
}

SEXP is_exported(SEXP index)
{
    return Rf_ScalarLogical(calls[Rf_asInteger(index)].address != NULL);
}

/* What a call was seen to do. A set of arguments has a bit for each, and one for the result. */
typedef struct {
    double collected, misused, type, length, rank, rows, columns, number;
    double same, alive, written;
} Seen;

static void describe(SEXP result, SEXP *arguments, Seen *seen)
{
    seen->type = TYPEOF(result);
    seen->length = Rf_xlength(result);
    if (Rf_isArray(result)) {
        seen->rank = LENGTH(Rf_getAttrib(result, R_DimSymbol));
        seen->rows = Rf_nrows(result);
        seen->columns = Rf_ncols(result);
    }
    for (int i = 0; i < ARGUMENTS; i++)
        seen->same += (result == arguments[i]) << i;
}

/* The set of those objects that outlive a collection in which only the set `kept` is protected. */
static int survivors(SEXP *objects, int kept)
{
    int needs_full = TYPEOF(objects[RESULT]) == CHARSXP;
    for (int i = 0; i <= RESULT; i++)
        PROTECT(objects[i]);
    collect_at(0);
    UNPROTECT(RESULT + 1);
    for (int i = 0; i <= RESULT; i++)
        PROTECT(kept >> i & 1 ? objects[i] : R_NilValue);
    /* R's cache of strings lets go of them only in a full collection. */
    if (needs_full)
        R_gc();
    else
        Rf_cons(R_NilValue, R_NilValue);
    UNPROTECT(RESULT + 1);
    int alive = 0;
    for (int i = 0; i <= RESULT; i++)
        alive |= is_marked(objects[i]) << i;
    return alive;
}

/* Collects at the `allocation`th allocation of the call, from 0. The arguments are protected,
 * but for the set `exposed`. If a set is `kept`, collects again after the call. */
SEXP probe(SEXP index, SEXP codes, SEXP doubles, SEXP allocation, SEXP exposed, SEXP kept)
{
    alarm(SECONDS);
    int unprotected = Rf_asInteger(exposed), is_lockable[ARGUMENTS];
    SEXP objects[RESULT + 1], witness;
    for (;;) {
        collect_at(NEVER);
        reset_memory();
        witness = PROTECT(Rf_allocVector(RAWSXP, 1));
        for (int i = 0; i < ARGUMENTS; i++)
            objects[i] = PROTECT(make(VECTOR_ELT(codes, i), unprotected >> i & 1));
        collect_at(Rf_asInteger(allocation));
        /* R may have collected of its own accord, which leaves nothing new to watch. */
        if (!is_marked(witness))
            break;
        UNPROTECT(ARGUMENTS + 1);
    }
    Seen seen = {.type = NA_REAL};
    for (int i = 0; i < ARGUMENTS; i++)
        is_lockable[i] = can_lock(objects[i]);
    memcpy(numbers, REAL(doubles), sizeof numbers);
    returned_number = NA_REAL;
    misused = 0;
    UNPROTECT(ARGUMENTS);
    for (int i = 0; i < ARGUMENTS; i++)
        PROTECT(unprotected >> i & 1 ? R_NilValue : objects[i]);

    SEXP *a = objects;
    SEXP result = calls[Rf_asInteger(index)].make(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]);

    seen.collected = is_marked(witness);
    seen.misused = misused;
    seen.number = returned_number;
    for (int position = 0; position < POSITIONS; position++)
        seen.written += (memcmp(&memory[position], &pristine, sizeof pristine) != 0) << position;
    if (unprotected) {
        UNPROTECT(ARGUMENTS);
        for (int i = 0; i < ARGUMENTS; i++)
            seen.alive += (!seen.collected || is_lockable[i] || is_marked(objects[i])) << i;
    } else {
        objects[RESULT] = PROTECT(result ? result : R_NilValue);
        if (result)
            describe(result, objects, &seen);
        UNPROTECT(ARGUMENTS + 1);
        if (Rf_asInteger(kept) != NEVER)
            seen.alive = survivors(objects, Rf_asInteger(kept));
    }
    UNPROTECT(1);
    collect_at(NEVER);
    SEXP report = Rf_allocVector(REALSXP, sizeof seen / sizeof(double));
    memcpy(REAL(report), &seen, sizeof seen);
    return report;
}
