/* A matrix product by the textbook triple loop. */
#include <math.h>
#include <R.h>
#include <Rinternals.h>
#include <Rmath.h>

SEXP kernel(SEXP a_, SEXP b_)
{
    long n = nrows(a_), p = ncols(a_), m = ncols(b_);
    const double *a = REAL(a_), *b = REAL(b_);
    SEXP result = allocMatrix(REALSXP, n, m);
    double *out = REAL(result);
    for (long j = 0; j < m; j++)
        for (long i = 0; i < n; i++) {
            double total = 0;
            for (long k = 0; k < p; k++)
                total += a[i + k * n] * b[k + j * p];
            out[i + j * n] = total;
        }
    return result;
}
