#include <R.h>
#include <Rinternals.h>

SEXP smallest(SEXP x)
{
    double *copy = R_Calloc(length(x) + 1, double);
    if (!isReal(x))
        error("`x` must be a double vector");
    Memcpy(copy, REAL(x), length(x));
    R_rsort(copy, length(x));
    double first = copy[0];
    R_Free(copy);
    return ScalarReal(first);
}
