/* What the compiler keeps from call to call, and the routines by which R code sets that up. */

#include <R_ext/Rdynload.h>
#include <stdarg.h>

#include "clock.h"
#include "compiler.h"

/* A flag sleeps for at least this many nanoseconds, and wakes at a collection after that. */
enum { SHORTEST_SLEEP = 50000000 };
/* A call of llvmr's R code that takes this long has made something that will be used again. */
enum { SHORTEST_COMPILATION = 100000 };
enum { LONGEST_UNCORRECTED = 300000 };
enum { STATE, SESSION, PIECES, REGION_PARTS };

SEXP llvmr_namespace, llvmr_methods;

static SEXP sleepers;
static int64_t first_asleep_at;

/* Leaves out the time that this thread has waited, so that a busy machine does not skew timings.
 * The clock of CPU time is slow to read, so it only corrects the other after a while. */
int64_t llvmr_now(void)
{
    static int64_t corrected_at, cpu_then, waited;
    int64_t now = wall_clock(), passed = now - corrected_at;
    if (passed > LONGEST_UNCORRECTED) {
        int64_t cpu = read_clock(CLOCK_THREAD_CPUTIME_ID), worked = cpu - cpu_then;
        /* That of a forked child starts again. */
        waited += worked >= 0 && worked < passed ? passed - worked : 0;
        corrected_at = now;
        cpu_then = cpu;
    }
    return now - waited;
}

/* Calls a function of llvmr's. The arguments must be protected, and evaluate to themselves. */
SEXP llvmr_call_own(const char *name, int count, ...)
{
    SEXP call = PROTECT(Rf_lcons(Rf_install(name), R_NilValue));
    SETCDR(call, Rf_allocList(count));
    va_list arguments;
    va_start(arguments, count);
    for (SEXP cell = CDR(call); cell != R_NilValue; cell = CDR(cell))
        SETCAR(cell, va_arg(arguments, SEXP));
    va_end(arguments);
    int64_t start = llvmr_now();
    SEXP value = Rf_eval(call, llvmr_namespace);
    int64_t elapsed = llvmr_now() - start;
    llvmr_compiling += elapsed > SHORTEST_COMPILATION ? elapsed : 0;
    UNPROTECT(1);
    return value;
}

/* An external pointer is saved without its address, so what hangs on that stays in this process.
 * A weak reference keeps it alive for as long as the pointer. */
void llvmr_hang_on(SEXP pointer, SEXP attachment)
{
    R_MakeWeakRef(pointer, attachment, R_NilValue, FALSE);
    R_SetExternalPtrAddr(pointer, attachment);
}

SEXP llvmr_hanging_on(SEXP pointer)
{
    void *address = TYPEOF(pointer) == EXTPTRSXP ? R_ExternalPtrAddr(pointer) : NULL;
    return address ? address : R_NilValue;
}

void llvmr_wake(SEXP flag) { LOGICAL(flag)[0] = TRUE; }

static void set_alarm(void);

static void wake_sleepers(SEXP alarm)
{
    if (llvmr_now() - first_asleep_at < SHORTEST_SLEEP) {
        set_alarm();
        return;
    }
    for (SEXP cell = CDR(sleepers); cell != R_NilValue; cell = CDR(cell))
        llvmr_wake(CAR(cell));
    SETCDR(sleepers, R_NilValue);
}

static void set_alarm(void)
{
    SEXP alarm = PROTECT(R_MakeExternalPtr(NULL, R_NilValue, R_NilValue));
    R_RegisterCFinalizerEx(alarm, wake_sleepers, FALSE);
    UNPROTECT(1);
}

/* Byte code tests a flag, which is one of its constants, before each offer. That is next to free.
 */
void llvmr_sleep(SEXP flag)
{
    if (!LOGICAL(flag)[0])
        return;
    if (CDR(sleepers) == R_NilValue) {
        first_asleep_at = llvmr_now();
        set_alarm();
    }
    SETCDR(sleepers, Rf_cons(flag, CDR(sleepers)));
    LOGICAL(flag)[0] = FALSE;
}

static SEXP open_region(SEXP flag, SEXP pointer)
{
    SEXP opened =
        PROTECT(llvmr_call_own("openRegion", 1, Rf_getAttrib(flag, Rf_install("region"))));
    SEXP parts = PROTECT(Rf_allocVector(VECSXP, REGION_PARTS));
    if (opened != R_NilValue) {
        SEXP session = SET_VECTOR_ELT(parts, SESSION, VECTOR_ELT(opened, 0)),
             outer = VECTOR_ELT(opened, 2);
        RegionState state = {
            .region = R_ExternalPtrAddr(VECTOR_ELT(opened, 1)),
            .outer = outer == R_NilValue ? NULL : R_ExternalPtrAddr(outer),
            .session = session,
            .pieces = SET_VECTOR_ELT(parts, PIECES, Rf_allocVector(VECSXP, MOST_VERSIONS)),
            .has_plain_copy = Rf_asLogical(VECTOR_ELT(opened, 3)),
            .is_call = Rf_asLogical(VECTOR_ELT(opened, 4)),
            .first_chunk = 1};
        *(RegionState *)RAW(SET_VECTOR_ELT(parts, STATE, Rf_allocVector(RAWSXP, sizeof state))) =
            state;
    }
    llvmr_hang_on(pointer, parts);
    UNPROTECT(2);
    return parts;
}

/* NULL for a region that this release cannot read. Its byte code is complete without it. */
RegionState *llvmr_region_state(SEXP flag)
{
    static SEXP state_symbol;
    SEXP pointer =
        Rf_getAttrib(flag, state_symbol ? state_symbol : (state_symbol = Rf_install("state")));
    SEXP parts = llvmr_hanging_on(pointer);
    SEXP state = VECTOR_ELT(parts == R_NilValue ? open_region(flag, pointer) : parts, STATE);
    if (state == R_NilValue)
        llvmr_sleep(flag);
    return state == R_NilValue ? NULL : (RegionState *)RAW(state);
}

/* The environment that hangs on a pointer. It is made if there is none and `creates` is TRUE. */
SEXP llvmr_local_state(SEXP pointer, SEXP creates)
{
    if (llvmr_hanging_on(pointer) == R_NilValue && TYPEOF(pointer) == EXTPTRSXP &&
        Rf_asLogical(creates) == TRUE) {
        llvmr_hang_on(pointer, PROTECT(R_NewEnv(R_EmptyEnv, FALSE, 0)));
        UNPROTECT(1);
    }
    return llvmr_hanging_on(pointer);
}

/* A closure like `closure`, with the byte code `body`, or its own if that is NULL. */
SEXP llvmr_remake_closure(SEXP closure, SEXP body, SEXP environment)
{
    if (TYPEOF(closure) != CLOSXP || TYPEOF(environment) != ENVSXP ||
        (body != R_NilValue && TYPEOF(body) != BCODESXP))
        Rf_error("a closure, byte code and an environment are needed");
    return llvmr_closure_like(closure, body == R_NilValue ? llvmr_body(closure) : body,
                              environment);
}

/* The region of a closure's body, if llvmr made its byte code. That is a pair of the instructions
 * and the constants, among which the body's flag comes first of all flags. */
SEXP llvmr_body_region(SEXP closure)
{
    SEXP body = TYPEOF(closure) == CLOSXP ? llvmr_body(closure) : R_NilValue;
    SEXP constants = TYPEOF(body) == BCODESXP ? CDR(body) : R_NilValue;
    for (R_xlen_t at = 1; at < Rf_xlength(constants) && at < 4; at++) {
        SEXP constant = VECTOR_ELT(constants, at);
        SEXP region =
            TYPEOF(constant) == LGLSXP ? Rf_getAttrib(constant, Rf_install("region")) : R_NilValue;
        if (TYPEOF(region) == ENVSXP)
            return region;
    }
    return R_NilValue;
}

/* The function of that name, or NULL if there is none that could be had without running R code. */
SEXP llvmr_peek_function(SEXP symbol, SEXP environment, SEXP inherits)
{
    if (TYPEOF(symbol) != SYMSXP || TYPEOF(environment) != ENVSXP)
        return R_NilValue;
    Lookup lookup = {.purpose = Rf_asLogical(inherits) ? LOOKUP_BUILTIN : LOOKUP_LOCAL,
                     .symbol = symbol};
    Found found;
    llvmr_resolve(&lookup, environment, environment, NULL, &found);
    return found.value && Rf_isFunction(found.value) ? found.value : R_NilValue;
}

/* For compileEnvironment(), whose new closure does all that the old one did. */
SEXP llvmr_replace_locked(SEXP symbol, SEXP closure, SEXP environment)
{
    R_unLockBinding(symbol, environment);
    Rf_defineVar(symbol, closure, environment);
    R_LockBinding(symbol, environment);
    return R_NilValue;
}

/* For evalCompiled(), which fills in its own expression vector while eval() goes through it. */
SEXP llvmr_replace_part(SEXP parts, SEXP position, SEXP code)
{
    SET_VECTOR_ELT(parts, Rf_asInteger(position) - 1, code);
    return R_NilValue;
}

/* A function saved in format 1 calls this. */
SEXP llvmr_call_compiled(SEXP site, SEXP arguments)
{
    return llvmr_call_own("callFormat1", 2, site, arguments);
}

SEXP llvmr_site_state(SEXP site)
{
    return TYPEOF(site) == EXTPTRSXP ? R_ExternalPtrProtected(site) : R_NilValue;
}

SEXP llvmr_take_result(SEXP call, SEXP op, SEXP args, SEXP frame);
SEXP llvmr_current_frame(SEXP call, SEXP op, SEXP args, SEXP frame);
SEXP llvmr_begin_loop(SEXP call, SEXP op, SEXP args, SEXP frame);
SEXP llvmr_offer_body(SEXP frame, SEXP flag);
SEXP llvmr_give_sequence(SEXP sequence, SEXP handle, SEXP variable);
SEXP llvmr_offer_loop(SEXP handle);
SEXP llvmr_leave_loop(SEXP handle);
SEXP llvmr_twin(SEXP function, SEXP flag);
SEXP llvmr_callback(SEXP function, SEXP flag, SEXP frame);

static void publish(const char *name, void (*routine)(void))
{
    SEXP address =
        PROTECT(R_MakeExternalPtrFn((DL_FUNC)routine, Rf_install("native symbol"), R_NilValue));
    Rf_defineVar(Rf_install(name), address, llvmr_namespace);
    UNPROTECT(1);
}

/* Saved byte code finds its routines by these names in llvmr's namespace, so they never change. */
SEXP llvmr_start_compiler(SEXP namespace, SEXP methods, SEXP sequences, SEXP stack_room)
{
    R_PreserveObject(llvmr_namespace = namespace);
    llvmr_methods = methods;
    if (!sleepers)
        R_PreserveObject(sleepers = Rf_list1(R_NilValue));
    llvmr_note_compact_classes(VECTOR_ELT(sequences, 0), VECTOR_ELT(sequences, 1));
    llvmr_start_search();
    llvmr_note_stack(Rf_asReal(stack_room));
    publish(".takeResult", (void (*)(void))llvmr_take_result);
    publish(".currentFrame", (void (*)(void))llvmr_current_frame);
    publish(".beginLoop", (void (*)(void))llvmr_begin_loop);
    publish(".offerBody", (void (*)(void))llvmr_offer_body);
    publish(".giveSequence", (void (*)(void))llvmr_give_sequence);
    publish(".offerLoop", (void (*)(void))llvmr_offer_loop);
    publish(".leaveLoop", (void (*)(void))llvmr_leave_loop);
    publish(".twin", (void (*)(void))llvmr_twin);
    publish(".callback", (void (*)(void))llvmr_callback);
    return R_NilValue;
}
