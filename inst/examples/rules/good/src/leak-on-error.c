#include <R.h>
#include <Rinternals.h>

SEXP smallest(SEXP x)
{
    /* R frees this, also after an error. */
    double *copy = (double *) S_alloc(length(x) + 1, sizeof(double));
    if (!isReal(x))
        error("`x` must be a double vector");
    Memcpy(copy, REAL(x), length(x));
    R_rsort(copy, length(x));
    return ScalarReal(copy[0]);
}
