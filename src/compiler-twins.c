/* Where compiled byte code calls a plain closure of the user's, it calls a compiled twin instead:
 * one with the same formals, body and environment. The user's own closure is left as it is. */

#include "compiler.h"

/* What a call site has in this process. */
enum { BODY_SEEN, FORMALS_SEEN, TOP, TWIN, INLINED, COUNTERS, SITE_PARTS };

typedef struct {
    int64_t calls, misses, looked_at;
    /* The calls that a closure must still have to get a twin, or 0 if it waits for none. */
    int64_t wanted_calls;
    uint64_t progress;
} Counters;

enum {
    CALLS_BETWEEN_LOOKS = 16,
    /* In nanoseconds. A call that takes longer than this does not feel the exchange. */
    QUICK_CALL = 20000,
    MOST_MISSES = 8,
    /* R's compiler takes about as long over a body as native code saves in this many calls. */
    CALLS_TO_PAY = 500
};

static SEXP site_of(SEXP flag)
{
    static SEXP state;
    SEXP pointer = Rf_getAttrib(flag, state ? state : (state = Rf_install("state"))),
         site = llvmr_hanging_on(pointer);
    if (site == R_NilValue) {
        site = PROTECT(Rf_allocVector(VECSXP, SITE_PARTS));
        *(Counters *)RAW(SET_VECTOR_ELT(site, COUNTERS, Rf_allocVector(RAWSXP, sizeof(Counters)))) =
            (Counters){0};
        llvmr_hang_on(pointer, site);
        UNPROTECT(1);
    }
    return site;
}

static void find_twin(SEXP site, SEXP flag, SEXP closure, SEXP top, bool is_hot)
{
    SEXP found = PROTECT(llvmr_call_own("twinOf", 3, closure, flag, Rf_ScalarLogical(is_hot)));
    bool waits = TYPEOF(found) == LGLSXP;
    ((Counters *)RAW(VECTOR_ELT(site, COUNTERS)))->wanted_calls = waits ? CALLS_TO_PAY : 0;
    found = waits ? R_NilValue : found;
    SET_VECTOR_ELT(site, BODY_SEEN, R_ClosureExpr(closure));
    SET_VECTOR_ELT(site, FORMALS_SEEN, llvmr_formals(closure));
    SET_VECTOR_ELT(site, TOP, top);
    SET_VECTOR_ELT(site, TWIN, found == R_NilValue ? found : llvmr_body(VECTOR_ELT(found, 0)));
    SET_VECTOR_ELT(site, INLINED, found == R_NilValue ? found : VECTOR_ELT(found, 1));
    UNPROTECT(1);
}

/* Whether a local environment has its own meaning for a function that the twin takes to be base's.
 */
static bool hides_any(SEXP environment, SEXP top, SEXP symbols)
{
    for (; environment != top && environment != R_EmptyEnv; environment = llvmr_parent(environment))
        for (R_xlen_t at = 0; at < XLENGTH(symbols); at++)
            if (R_existsVarInFrame(environment, VECTOR_ELT(symbols, at)))
                return true;
    return environment != top;
}

/* Whether the last calls were quick, and none of them came any closer to native code. */
static bool is_idle(Counters *counters)
{
    if (++counters->calls % CALLS_BETWEEN_LOOKS)
        return false;
    int64_t now = llvmr_now();
    bool idle = counters->progress == llvmr_progress &&
                now - counters->looked_at < CALLS_BETWEEN_LOOKS * QUICK_CALL;
    counters->progress = llvmr_progress;
    counters->looked_at = now;
    return idle;
}

static SEXP decline(SEXP function, SEXP flag)
{
    llvmr_sleep(flag);
    return function;
}

static SEXP exchange(SEXP function, SEXP flag, bool is_hot)
{
    if (TYPEOF(function) != CLOSXP || Rf_isObject(function) || !llvmr_has_room())
        return decline(function, flag);
    SEXP site = site_of(flag), environment = llvmr_environment(function),
         top = Rf_topenv(R_NilValue, environment);
    Counters *counters = (Counters *)RAW(VECTOR_ELT(site, COUNTERS));
    if (R_ClosureExpr(function) != VECTOR_ELT(site, BODY_SEEN) || top != VECTOR_ELT(site, TOP) ||
        llvmr_formals(function) != VECTOR_ELT(site, FORMALS_SEEN)) {
        if (++counters->misses % MOST_MISSES == 0)
            return decline(function, flag);
        find_twin(site, flag, function, top, is_hot);
    }
    if (counters->wanted_calls > 0) {
        if (--counters->wanted_calls > 0)
            return function;
        find_twin(site, flag, function, top, true);
    }
    SEXP twin = VECTOR_ELT(site, TWIN);
    if (twin == R_NilValue || is_idle(counters) ||
        hides_any(environment, top, VECTOR_ELT(site, INLINED)))
        return decline(function, flag);
    return llvmr_closure_like(function, twin, environment);
}

SEXP llvmr_twin(SEXP function, SEXP flag) { return exchange(function, flag, false); }

/* For a closure that is handed to another function, if that is still the one known only to call it.
 * Those calls cannot be counted, and are taken to be many. */
SEXP llvmr_callback(SEXP function, SEXP flag, SEXP frame)
{
    SEXP taker = Rf_getAttrib(flag, Rf_install("taker")),
         home = Rf_getAttrib(flag, Rf_install("home")), inherits = Rf_ScalarLogical(TRUE);
    SEXP called = llvmr_peek_function(taker, frame, inherits);
    if (TYPEOF(called) != CLOSXP || Rf_isObject(called) ||
        called != llvmr_peek_function(taker, home, inherits))
        return decline(function, flag);
    return exchange(function, flag, true);
}
