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
    const void *routine;
    const SEXP *arguments;
    size_t count;
    SEXP owner, duplicate;
    bool all, as_pointer;
} Request;

SEXP llvmr_prepare(const Request *request, Frame *frame);
SEXP llvmr_finish(const Request *request, Frame *frame, SEXP kept);
bool llvmr_catching(void (*trampoline)(void *, void *), void *code, void *memory, char *message,
                    size_t size);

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

static void call_trampoline(void (*trampoline)(void *, void *), void *code, void *memory)
{
    char message[512];
    if (!llvmr_catching(trampoline, code, memory, message, sizeof message))
        call_r("abortThrown", Rf_list1(Rf_mkString(message)));
}

/* A routine's pointer is tagged with that of its engine. Both are null after readRDS(), and the
 * engine's is after its finalizer has run. */
static const void *live_routine(SEXP pointer)
{
    const void *routine = R_ExternalPtrAddr(pointer);
    return routine && R_ExternalPtrAddr(R_ExternalPtrTag(pointer)) ? routine : NULL;
}

static SEXP enter(const Request *request)
{
    Frame frame;
    SEXP result = PROTECT(llvmr_prepare(request, &frame));
    if (!frame.failed) {
        call_trampoline(frame.trampoline, frame.code, frame.memory);
        result = llvmr_finish(request, &frame, result);
    }
    UNPROTECT(1);
    return frame.failed ? call_r("raiseNative", Rf_list1(result)) : result;
}

SEXP llvmr_invoke(SEXP routine, SEXP list, SEXP all, SEXP duplicate, SEXP as_pointer)
{
    if (!live_routine(routine))
        Rf_error("llvmr has a fault; please report it: a call without a routine");
    SEXP few[16];
    size_t count = XLENGTH(list);
    SEXP *arguments = count <= 16 ? few : (SEXP *)R_alloc(count, sizeof(SEXP));
    for (size_t i = 0; i < count; i++)
        arguments[i] = VECTOR_ELT(list, i);
    return enter(&(Request){live_routine(routine), arguments, count, routine, duplicate,
                            Rf_asLogical(all) == TRUE, Rf_asLogical(as_pointer) == TRUE});
}

/* A site is what a function from makeRFunction() calls through: an external pointer that keeps the
 * environment from which R can compile the routine, and is then tagged with the routine's pointer.
 * Its own address stays null, since that is what deparse() and all.equal() see. */
SEXP llvmr_new_site(SEXP state)
{
    return R_MakeExternalPtr(NULL, R_NilValue, state);
}

static const void *site_routine(SEXP site)
{
    SEXP routine = R_ExternalPtrTag(site);
    return routine == R_NilValue ? NULL : live_routine(routine);
}

/* Compiles the routine if need be, and gives the environment. */
SEXP llvmr_prepare_site(SEXP site)
{
    if (!site_routine(site))
        R_SetExternalPtrTag(site, call_r("compileSite", Rf_list1(R_ExternalPtrProtected(site))));
    return R_ExternalPtrProtected(site);
}

static SEXP call_site(size_t count, const SEXP *site_and_arguments)
{
    SEXP site = site_and_arguments[0];
    const void *routine = site_routine(site);
    if (!routine) {
        llvmr_prepare_site(site);
        routine = site_routine(site);
    }
    return enter(&(Request){routine, site_and_arguments + 1, count, site, NULL, false, false});
}

/* An entry for each number of arguments, since bytecode calls .Call faster than .External. */
#define UP_TO_0(X) X site
#define UP_TO_1(X) UP_TO_0(X), X a
#define UP_TO_2(X) UP_TO_1(X), X b
#define UP_TO_3(X) UP_TO_2(X), X c
#define UP_TO_4(X) UP_TO_3(X), X d
#define UP_TO_5(X) UP_TO_4(X), X e
#define UP_TO_6(X) UP_TO_5(X), X f
#define UP_TO_7(X) UP_TO_6(X), X g
#define UP_TO_8(X) UP_TO_7(X), X h
#define UP_TO_9(X) UP_TO_8(X), X i
#define UP_TO_10(X) UP_TO_9(X), X j
#define UP_TO_11(X) UP_TO_10(X), X k
#define UP_TO_12(X) UP_TO_11(X), X l
#define EACH_COUNT(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12)
#define DEFINE_ENTRY(n) \
    static SEXP entry_##n(UP_TO_##n(SEXP)) { return call_site(n, (SEXP[]){UP_TO_##n()}); }
#define ENTRY_ADDRESS(n) (DL_FUNC)entry_##n,

EACH_COUNT(DEFINE_ENTRY)

SEXP llvmr_site_entries(void)
{
    const DL_FUNC entries[] = {EACH_COUNT(ENTRY_ADDRESS)};
    SEXP list = PROTECT(Rf_allocVector(VECSXP, sizeof entries / sizeof *entries));
    SEXP tag = Rf_install("native symbol");
    for (R_xlen_t i = 0; i < XLENGTH(list); i++)
        SET_VECTOR_ELT(list, i, R_MakeExternalPtrFn(entries[i], tag, R_NilValue));
    UNPROTECT(1);
    return list;
}

static void construct(void *address, void *unused)
{
    ((void (*)(void))R_ExternalPtrAddrFn(address))();
}

SEXP llvmr_run_constructor(SEXP address)
{
    call_trampoline(construct, address, NULL);
    return R_NilValue;
}

/* What a symbol that nothing defines is bound to. */
void llvmr_missing_symbol(void)
{
    call_r("abortMissingSymbol", R_NilValue);
}
