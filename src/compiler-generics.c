/* Methods for the generics of stats and utils are registered there, where no look-up reaches. */

#include <stdio.h>

#include "compiler.h"

enum { GENERICS = GENERIC_TAIL + 1, CLASSES = 6 };

typedef struct {
    SEXP registry, methods[CLASSES];
} Dispatch;

static Dispatch dispatch_of(Generic generic)
{
    static const char *const NAMES[GENERICS] = {"median", "head", "tail"};
    static const char *const IMPLICIT[CLASSES] = {"double",  "integer",   "logical",
                                                  "numeric", "character", "list"};
    Dispatch dispatch;
    for (int at = 0; at < CLASSES; at++) {
        char name[32];
        snprintf(name, sizeof name, "%s.%s", NAMES[generic], IMPLICIT[at]);
        dispatch.methods[at] = Rf_install(name);
    }
    SEXP package = PROTECT(Rf_mkString(generic == GENERIC_MEDIAN ? "stats" : "utils"));
    SEXP call = PROTECT(Rf_lang2(Rf_install(".getNamespace"), package));
    SEXP home = PROTECT(llvmr_eval_quietly(call, R_BaseEnv));
    dispatch.registry = llvmr_eval_quietly(Rf_install(".__S3MethodsTable__."), home);
    R_PreserveObject(dispatch.registry);
    UNPROTECT(3);
    return dispatch;
}

int64_t llvmr_lacks_methods(Run *run, Slot *slots, int64_t generic)
{
    static Dispatch dispatches[GENERICS];
    if (run->settled.plain_generics >> generic & 1)
        return true;
    Dispatch *dispatch = &dispatches[generic];
    if (!dispatch->registry)
        *dispatch = dispatch_of(generic);
    for (int at = 0; at < CLASSES; at++)
        if (R_existsVarInFrame(dispatch->registry, dispatch->methods[at]))
            return false;
    run->settled.plain_generics |= 1u << generic;
    return true;
}
