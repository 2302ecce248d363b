/* Gravitational accelerations between all pairs of bodies. */
#include <math.h>
#include <R.h>
#include <Rinternals.h>
#include <Rmath.h>

SEXP kernel(SEXP pos_, SEXP mass_)
{
    long n = nrows(pos_);
    const double *pos = REAL(pos_), *mass = REAL(mass_);
    SEXP result = allocMatrix(REALSXP, n, 3);
    double *acc = Memzero(REAL(result), 3 * n);
    for (long i = 0; i < n; i++)
        for (long j = i + 1; j < n; j++) {
            double d[3], squares = 0;
            for (int k = 0; k < 3; k++)
                d[k] = pos[j + k * n] - pos[i + k * n], squares += d[k] * d[k];
            double r = sqrt(squares + 0.01), cube = r * r * r;
            for (int k = 0; k < 3; k++) {
                acc[i + k * n] += mass[j] * (d[k] / cube);
                acc[j + k * n] -= mass[i] * (d[k] / cube);
            }
        }
    return result;
}
