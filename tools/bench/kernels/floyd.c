/* All shortest paths, by Floyd and Warshall's method. */
#include <math.h>
#include <R.h>
#include <Rinternals.h>
#include <Rmath.h>

SEXP kernel(SEXP d_)
{
    long n = nrows(d_);
    SEXP result = duplicate(d_);
    double *d = REAL(result);
    for (long k = 0; k < n; k++)
        for (long j = 0; j < n; j++)
            for (long i = 0; i < n; i++)
                if (d[i + k * n] + d[k + j * n] < d[i + j * n])
                    d[i + j * n] = d[i + k * n] + d[k + j * n];
    return result;
}
