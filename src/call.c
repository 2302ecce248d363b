/* Enters JIT code. That code may raise an R error, which is a longjmp, so it is called from here
 * and never from Rust. Rust fills the frame before and reads the result after. */

#include <stdbool.h>
#include <stdint.h>

#define R_NO_REMAP
#include <R_ext/Rdynload.h>
#include <Rinternals.h>

/* These two mirror the structs in bridge/src/call.rs. */
typedef struct {
    void (*trampoline)(void *code, void *memory);
    void *code, *memory;
    bool failed;
    uint64_t inline_memory[64];
} Frame;

typedef struct {
    SEXP routine, arguments, duplicate;
    bool all, as_pointer;
} Request;

SEXP llvmr_prepare(const Request *request, Frame *frame);
SEXP llvmr_finish(const Request *request, Frame *frame, SEXP kept);

/* Calls one of the package's R functions. The arguments must evaluate to themselves. */
static SEXP call_r(const char *function, SEXP arguments)
{
    PROTECT(arguments);
    SEXP call = PROTECT(Rf_lcons(Rf_install(function), arguments));
    SEXP name = PROTECT(Rf_mkString("llvmr"));
    SEXP result = Rf_eval(call, PROTECT(R_FindNamespace(name)));
    UNPROTECT(4);
    return result;
}

/* A routine's pointer is tagged with that of its engine. Both are null after readRDS(), and the
 * engine's is after its finalizer has run. */
static bool is_live(SEXP routine)
{
    if (TYPEOF(routine) != EXTPTRSXP || !R_ExternalPtrAddr(routine))
        return false;
    SEXP engine = R_ExternalPtrTag(routine);
    return TYPEOF(engine) == EXTPTRSXP && R_ExternalPtrAddr(engine);
}

static SEXP enter(const Request *request)
{
    Frame frame;
    SEXP result = PROTECT(llvmr_prepare(request, &frame));
    if (!frame.failed) {
        frame.trampoline(frame.code, frame.memory);
        result = llvmr_finish(request, &frame, result);
    }
    UNPROTECT(1);
    return frame.failed ? call_r("raiseNative", Rf_list1(result)) : result;
}

SEXP llvmr_invoke(SEXP routine, SEXP arguments, SEXP all, SEXP duplicate, SEXP as_pointer)
{
    if (!is_live(routine) || TYPEOF(arguments) != VECSXP)
        Rf_error("llvmr has a fault; please report it: a call without a routine");
    Request request = {routine, PROTECT(Rf_VectorToPairList(arguments)), duplicate,
                       Rf_asLogical(all) == TRUE, Rf_asLogical(as_pointer) == TRUE};
    SEXP result = enter(&request);
    UNPROTECT(1);
    return result;
}

/* A site is what a function from makeRFunction() calls through: a routine's pointer, at first
 * null, which keeps the environment from which R can compile the routine. */
SEXP llvmr_new_site(SEXP state)
{
    return R_MakeExternalPtr(NULL, R_NilValue, state);
}

/* .External(C_call_site, site, arguments, options). Only the options have names. */
SEXP llvmr_call_site(SEXP call)
{
    SEXP site = CADR(call), arguments = CDDR(call);
    if (TYPEOF(site) != EXTPTRSXP)
        Rf_error("this function was not made by makeRFunction()");
    if (!is_live(site)) {
        SEXP routine = call_r("compileSite", Rf_list1(R_ExternalPtrProtected(site)));
        if (!is_live(routine))
            Rf_error("llvmr has a fault; please report it: a site without a routine");
        R_SetExternalPtrAddr(site, R_ExternalPtrAddr(routine));
        R_SetExternalPtrTag(site, R_ExternalPtrTag(routine));
    }
    for (SEXP rest = arguments; rest != R_NilValue; rest = CDR(rest))
        if (TAG(rest) != R_NilValue)
            return call_r("runSite", Rf_list2(R_ExternalPtrProtected(site), Rf_PairToVectorList(arguments)));
    Request request = {site, arguments, R_NilValue, false, false};
    return enter(&request);
}

SEXP llvmr_run_constructor(SEXP address)
{
    void (*constructor)(void) = (void (*)(void))R_ExternalPtrAddrFn(address);
    constructor();
    return R_NilValue;
}

/* What a symbol that nothing defines is bound to. */
void llvmr_missing_symbol(void)
{
    call_r("abortMissingSymbol", R_NilValue);
}
