#include <R.h>
#include <Rinternals.h>

/* The full convolution of two double vectors. */
SEXP kernel(SEXP signal, SEXP weights)
{
    if (!isReal(signal) || !isReal(weights))
        error("`signal` and `weights` must be double vectors");

    R_xlen_t n = XLENGTH(signal), m = XLENGTH(weights);
    R_xlen_t size = n > 0 && m > 0 ? n + m - 1 : 0;
    SEXP result = PROTECT(allocVector(REALSXP, size));
    const double *x = REAL(signal), *w = REAL(weights);
    double *restrict out = REAL(result);

    for (R_xlen_t k = 0; k < size; k++)
        out[k] = 0;
    for (R_xlen_t i = 0; i < n; i++)
        for (R_xlen_t j = 0; j < m; j++)
            out[i + j] += x[i] * w[j];

    UNPROTECT(1);
    return result;
}
