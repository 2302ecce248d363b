/* The number of threads that the user allows. */

#include <math.h>

#define R_NO_REMAP
#include <R_ext/Visibility.h>
#include <Rinternals.h>

#include "threads.h"

/* In bridge/src/threads.rs. */
int64_t llvmr_default_thread_count(void);

static SEXP option_name;

attribute_hidden void llvmr_prepare_threads(void)
{
    option_name = Rf_install("llvmr.threads");
}

/* The value if it is one number, or else 0. */
static double one_number(SEXP value)
{
    if (TYPEOF(value) == INTSXP && XLENGTH(value) == 1 && !Rf_isFactor(value))
        return INTEGER_ELT(value, 0);
    return TYPEOF(value) == REALSXP && XLENGTH(value) == 1 ? REAL_ELT(value, 0) : 0;
}

int64_t llvmr_thread_count(void)
{
    double count = one_number(Rf_GetOption1(option_name));
    if (!isfinite(count) || count < 1 || count != floor(count))
        return llvmr_default_thread_count();
    return count < LLVMR_MOST_THREADS ? (int64_t) count : LLVMR_MOST_THREADS;
}
