/* Bootstrap replicates of a mean. */
#include <math.h>
#include <R.h>
#include <Rinternals.h>
#include <Rmath.h>

SEXP kernel(SEXP x_, SEXP times_)
{
    int n = LENGTH(x_), times = asInteger(times_);
    const double *x = REAL(x_);
    SEXP result = PROTECT(allocVector(REALSXP, times));
    GetRNGstate();
    for (int b = 0; b < times; b++) {
        double total = 0;
        for (int i = 0; i < n; i++)
            total += x[(int)R_unif_index(n)];
        REAL(result)[b] = total / n;
    }
    PutRNGstate();
    UNPROTECT(1);
    return result;
}
