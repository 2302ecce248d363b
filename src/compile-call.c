/* Calls a function from compileFunction(): finds the code that fits the arguments and what the
 * function's free names now mean, and runs it. R takes over when there is none, or it fails. */

#include <stddef.h>
#include <string.h>

#include "compile.h"
#include <R_ext/Random.h>
#include <R_ext/Rdynload.h>
#include <Rversion.h>

/* The elements of a look-up, as R/compile-names.R records them. */
enum { SYMBOL, SCOPE, MEANING };
enum { ARENA_WORDS = 512, USE_CLOSURE_ENVIRONMENT = 16 };

/* What runCompiled() adds to a call. */
typedef struct {
    double outputs_to_skip;
    SEXP handle; /* An external pointer, to point at the run while that may draw numbers. */
} Watch;

/* A site holds the function's stored form. Its address is a cell that holds the specialisations;
 * a weak reference keeps that alive, so that it is never serialised. */
static SEXP cache_of(SEXP site)
{
    if (TYPEOF(site) != EXTPTRSXP)
        Rf_error("this function was not made by compileFunction()");
    if (!R_ExternalPtrAddr(site)) {
        SEXP cache = PROTECT(Rf_list1(R_NilValue));
        R_MakeWeakRef(site, cache, R_NilValue, FALSE);
        R_SetExternalPtrAddr(site, cache);
        UNPROTECT(1);
    }
    return R_ExternalPtrAddr(site);
}

/* Gives a site's specialisations, after replacing them unless `replacement` is NULL. */
attribute_hidden SEXP llvmr_specialisations(SEXP site, SEXP replacement)
{
    if (replacement != R_NilValue)
        SETCAR(cache_of(site), replacement);
    return CAR(cache_of(site));
}

attribute_hidden SEXP llvmr_description(SEXP object)
{
    char description[LONGEST_DESCRIPTION];
    llvmr_describe(object, description);
    return Rf_mkString(description);
}

static SEXP variable(SEXP symbol, SEXP scope, SEXP absent)
{
#if R_VERSION >= R_Version(4, 6, 0)
    /* R_getVar() alone would stop at a missing argument, which the code may never read. */
    for (; scope != R_EmptyEnv; scope = R_ParentEnv(scope)) {
        R_BindingType_t binding = R_GetBindingType(symbol, scope);
        if (binding != R_BindingTypeUnbound)
            return binding == R_BindingTypeMissing ? absent : R_getVar(symbol, scope, FALSE);
    }
    return absent;
#else
    SEXP value = Rf_findVar(symbol, scope);
    bool unbound = value == R_UnboundValue || value == R_MissingArg;
    return unbound ? absent : TYPEOF(value) == PROMSXP ? Rf_eval(symbol, scope) : value;
#endif
}

static bool same_function(SEXP one, SEXP other)
{
    return one == other || R_compute_identical(one, other, USE_CLOSURE_ENVIRONMENT);
}

/* Code for any double takes a whole one too. */
static bool fits(SEXP input, const char *signature, SEXP absent)
{
    if (input == absent)
        return signature[0] == 'u';
    char description[LONGEST_DESCRIPTION], *given = description;
    llvmr_describe(input, description);
    while (*given && (*given == *signature || (*given == '#' && *signature == 'd')))
        given++, signature++;
    return !*given && !*signature;
}

static R_xlen_t count_inputs(SEXP specialisation)
{
    return XLENGTH(VECTOR_ELT(specialisation, SIGNATURE));
}

/* Gathers the arguments and globals, and says whether the specialisation is right for them.
 * The globals are kept in `kept`. The site stands for what is absent. */
static bool gather(SEXP specialisation, SEXP site, SEXP arguments, SEXP *inputs, SEXP kept)
{
    SEXP signature = VECTOR_ELT(specialisation, SIGNATURE);
    R_xlen_t given = XLENGTH(arguments), count = XLENGTH(signature);
    for (R_xlen_t at = 0; at < count; at++) {
        if (at < given) {
            inputs[at] = VECTOR_ELT(arguments, at);
        } else {
            SEXP global = VECTOR_ELT(VECTOR_ELT(specialisation, GLOBALS), at - given);
            inputs[at] = variable(VECTOR_ELT(global, SYMBOL), VECTOR_ELT(global, SCOPE), site);
            SET_VECTOR_ELT(kept, at - given, inputs[at]);
            /* The same variable, seen from another function. */
            if (inputs[at] != inputs[INTEGER(VECTOR_ELT(global, MEANING))[0]])
                return false;
        }
        const char *wanted = CHAR(STRING_ELT(signature, at));
        if (!fits(inputs[at], wanted, site) ||
            (*wanted == 'f' &&
             !same_function(inputs[at], VECTOR_ELT(VECTOR_ELT(specialisation, INPUT_FUNCTIONS), at))))
            return false;
    }
    SEXP functions = VECTOR_ELT(specialisation, FUNCTIONS);
    for (R_xlen_t at = 0, end = XLENGTH(functions); at < end; at++) {
        SEXP function = VECTOR_ELT(functions, at);
        SEXP found = Rf_findFun(VECTOR_ELT(function, SYMBOL), VECTOR_ELT(function, SCOPE));
        if (!same_function(found, VECTOR_ELT(function, MEANING)))
            return false;
    }
    SEXP unbound = VECTOR_ELT(specialisation, UNBOUND);
    for (R_xlen_t at = 0, end = XLENGTH(unbound); at < end; at++) {
        SEXP method = VECTOR_ELT(unbound, at);
        if (R_existsVarInFrame(VECTOR_ELT(method, SCOPE), VECTOR_ELT(method, SYMBOL)))
            return false;
    }
    return true;
}

void llvmr_fail(Run *run, int64_t site)
{
    run->failed_site = site;
    longjmp(run->restart, 1);
}

attribute_hidden Buffer *llvmr_input(Run *run, int64_t index)
{
    return llvmr_hold(run, run->inputs[index], false);
}

attribute_hidden SEXP llvmr_return(Run *run, Buffer *boxed)
{
    return boxed->object;
}

attribute_hidden SEXP llvmr_return_number(Run *run, double value, int64_t tag)
{
    return llvmr_scalar(value, tag);
}

attribute_hidden void llvmr_assign(Run *run, int64_t input, Buffer *boxed)
{
    SEXP globals = VECTOR_ELT(run->specialisation, GLOBALS);
    SEXP global = VECTOR_ELT(globals, input - (count_inputs(run->specialisation) - XLENGTH(globals)));
    Rf_setVar(VECTOR_ELT(global, SYMBOL), boxed->object, VECTOR_ELT(global, SCOPE));
}

/* A cast by way of a function that takes nothing is one that compilers do not warn of. */
static void (*routine(const Run *run, int element))(void)
{
    return (void (*)(void))R_ExternalPtrAddrFn(VECTOR_ELT(run->specialisation, element));
}

/* The result goes in the run: one that R_UnwindProtect() had held would seem shared. */
static SEXP enter(void *data)
{
    Run *run = data;
    if (setjmp(run->restart))
        return R_NilValue;
    REPROTECT(run->result = ((SEXP (*)(Run *))routine(run, ENTRY))(run), run->result_index);
    return R_NilValue;
}

static bool assigns_globals(SEXP specialisation)
{
    return VECTOR_ELT(specialisation, WRITE_BACK) != R_NilValue;
}

/* What was drawn and what `<<-` did stand, even after an error; but not if the call is to be run
 * again. */
static void leave(void *data, Rboolean jumped)
{
    Run *run = data;
    if (run->handle)
        R_ClearExternalPtr(run->handle);
    if (run->failed_site >= 0)
        return;
    llvmr_pause_random(run);
    if (run->globals && assigns_globals(run->specialisation))
        ((void (*)(Run *))routine(run, WRITE_BACK))(run);
}

static SEXP current_seed(void)
{
    if (!R_existsVarInFrame(R_GlobalEnv, R_SeedsSymbol)) {
        GetRNGstate();
        PutRNGstate();
    }
    return Rf_duplicate(variable(R_SeedsSymbol, R_GlobalEnv, R_NilValue));
}

/* Runs the code once. If an assumption fails, gives null, with all undone but the output, and
 * says in `failure` where, what was found, and how much was printed. */
static SEXP attempt(SEXP specialisation, SEXP *inputs, const Watch *watch, SEXP *failure)
{
    int64_t arena[ARENA_WORDS];
    Run run;
    memset(&run, 0, offsetof(Run, restart));
    run.specialisation = specialisation;
    run.inputs = inputs;
    run.arena = (char *)arena;
    run.arena_left = sizeof arena;
    run.fuel = FUEL;
    run.depth_mark = DEPTH_STEP;
    run.outputs_to_skip = watch ? watch->outputs_to_skip : 0;
    run.failed_site = -1;
    run.observed[0] = '\0';
    PROTECT_WITH_INDEX(run.slots = R_NilValue, &run.slots_index);
    PROTECT_WITH_INDEX(run.chunks = R_NilValue, &run.chunks_index);
    bool random = LOGICAL(VECTOR_ELT(specialisation, USES_RANDOM))[0];
    SEXP seed = PROTECT(random ? current_seed() : R_NilValue);

    run.handle = watch && random ? watch->handle : NULL;
    if (run.handle)
        R_SetExternalPtrAddr(run.handle, &run);

    PROTECT_WITH_INDEX(run.result = R_NilValue, &run.result_index);
    if (random || assigns_globals(specialisation))
        R_UnwindProtect(enter, &run, leave, &run, NULL);
    else
        enter(&run);
    if (run.failed_site < 0) {
        /* R would otherwise take the result for shared, and copy it when it is next changed. */
        for (R_xlen_t slot = 0; slot < run.slots_used; slot++)
            SET_VECTOR_ELT(run.slots, slot, R_NilValue);
    } else {
        if (random)
            Rf_defineVar(R_SeedsSymbol, seed, R_GlobalEnv);
        const char *names[] = {"site", "observed", "outputs", ""};
        *failure = PROTECT(Rf_mkNamed(VECSXP, names));
        SET_VECTOR_ELT(*failure, 0, Rf_ScalarInteger((int)run.failed_site));
        SET_VECTOR_ELT(*failure, 1, Rf_mkString(run.observed));
        SET_VECTOR_ELT(*failure, 2, Rf_ScalarReal(run.outputs));
        UNPROTECT(1);
        run.result = NULL;
    }
    UNPROTECT(4);
    return run.result;
}

static void forget(SEXP list)
{
    for (R_xlen_t at = 0, end = Rf_xlength(list); at < end; at++)
        SET_VECTOR_ELT(list, at, R_NilValue);
}

/* Like attempt(), if the specialisation fits. One that can warn is run only from R, which counts
 * the warnings and gives a `watch`. */
static SEXP try_specialisation(SEXP specialisation, SEXP site, SEXP arguments, const Watch *watch,
                               bool *fitted, SEXP *failure)
{
    R_xlen_t count = count_inputs(specialisation), globals = count - XLENGTH(arguments);
    SEXP inputs[count + 1], result = NULL;
    SEXP kept = PROTECT(globals > 0 ? Rf_allocVector(VECSXP, globals) : R_NilValue);
    *fitted = globals >= 0 && gather(specialisation, site, arguments, inputs, kept);
    if (*fitted && (watch || !LOGICAL(VECTOR_ELT(specialisation, WARNS))[0]))
        result = attempt(specialisation, inputs, watch, failure);
    if (globals > 0)
        forget(kept);
    UNPROTECT(1);
    return result;
}

attribute_hidden SEXP llvmr_call_compiled(SEXP site, SEXP arguments)
{
    SEXP all = PROTECT(CAR(cache_of(site))), found = R_NilValue, failure = R_NilValue, result = NULL;
    if (TYPEOF(arguments) != VECSXP)
        Rf_error("this function was not made by compileFunction()");
    bool fitted = false;
    for (R_xlen_t at = 0, end = Rf_xlength(all); at < end && !fitted; at++) {
        found = VECTOR_ELT(all, at);
        result = try_specialisation(found, site, arguments, NULL, &fitted, &failure);
    }
    if (!result) {
        SEXP call = PROTECT(Rf_lang5(R_NilValue, site, arguments, fitted ? found : R_NilValue, failure));
        SETCAR(call, Rf_install("runCompiled"));
        result = Rf_eval(call, PROTECT(R_FindNamespace(PROTECT(Rf_mkString("llvmr")))));
        UNPROTECT(3);
    } else {
        forget(arguments);
    }
    UNPROTECT(1);
    return result;
}

/* For runCompiled(), whose frame is `outcome`. That gets `failure`, which is NULL on success and
 * FALSE if the specialisation no longer fits, and `run`, for llvmr_save_seed(). */
attribute_hidden SEXP llvmr_run_compiled(SEXP specialisation, SEXP site, SEXP arguments,
                                         SEXP outputs_to_skip, SEXP outcome)
{
    SEXP failure = R_NilValue;
    bool fitted;
    Watch watch = {Rf_asReal(outputs_to_skip), PROTECT(R_MakeExternalPtr(NULL, R_NilValue, R_NilValue))};
    Rf_defineVar(Rf_install("run"), watch.handle, outcome);
    SEXP result = try_specialisation(specialisation, site, arguments, &watch, &fitted, &failure);
    PROTECT(result = result ? result : R_NilValue);
    PROTECT(failure = fitted ? failure : Rf_ScalarLogical(FALSE));
    Rf_defineVar(Rf_install("failure"), failure, outcome);
    UNPROTECT(3);
    return result;
}

/* Rmath's routines warn with the generator still live. runCompiled() is the first to hear of that,
 * and calls this before the user's handlers, which may draw. */
attribute_hidden SEXP llvmr_save_seed(SEXP handle)
{
    if (TYPEOF(handle) == EXTPTRSXP && R_ExternalPtrAddr(handle))
        llvmr_pause_random(R_ExternalPtrAddr(handle));
    return R_NilValue;
}

attribute_hidden SEXP llvmr_site_state(SEXP site)
{
    cache_of(site);
    return R_ExternalPtrProtected(site);
}
