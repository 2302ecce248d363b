#include <R_ext/Rdynload.h>
#include <R_ext/Visibility.h>
#include <Rinternals.h>

void llvmr_register(DllInfo *library);
SEXP llvmr_call_site(SEXP call);

static const R_ExternalMethodDef external_routines[] = {
    {"call_site", (DL_FUNC)&llvmr_call_site, -1},
    {NULL, NULL, 0},
};

attribute_visible void R_init_llvmr(DllInfo *library)
{
    R_registerRoutines(library, NULL, NULL, NULL, external_routines);
    /* Adds the .Call routines, and turns off the look-up of others. */
    llvmr_register(library);
    R_useDynamicSymbols(library, FALSE);
}
