#include "tally.h"
#include <R_ext/Rdynload.h>

static const R_CallMethodDef routines[] = {
    {"running_sum", (DL_FUNC) &running_sum, 1},
    {"distances", (DL_FUNC) &distances, 2},
    {"describe", (DL_FUNC) &describe, 1},
    {"tally", (DL_FUNC) &tally, 2},
    {NULL, NULL, 0}
};

void R_init_tally(DllInfo *dll)
{
    R_registerRoutines(dll, NULL, routines, NULL, NULL);
    R_useDynamicSymbols(dll, FALSE);
}
