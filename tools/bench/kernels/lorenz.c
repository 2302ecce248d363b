/* The Lorenz system by the classical Runge-Kutta method. */
#include <math.h>
#include <R.h>
#include <Rinternals.h>
#include <Rmath.h>

static void slope(const double *y, const double *k, double h, const double *p, double *out)
{
    double a = y[0] + h * k[0], b = y[1] + h * k[1], c = y[2] + h * k[2];
    out[0] = p[0] * (b - a);
    out[1] = a * (p[1] - c) - b;
    out[2] = a * b - p[2] * c;
}

SEXP kernel(SEXP y_, SEXP p_, SEXP h_, SEXP steps_)
{
    int steps = asInteger(steps_);
    double h = asReal(h_), y[3], p[3], k0[3] = {0}, k1[3], k2[3], k3[3], k4[3];
    for (int j = 0; j < 3; j++)
        y[j] = REAL(y_)[j], p[j] = asReal(VECTOR_ELT(p_, j));
    SEXP result = allocMatrix(REALSXP, steps, 3);
    double *out = REAL(result);
    for (int i = 0; i < steps; i++) {
        slope(y, k0, 0, p, k1);
        slope(y, k1, h / 2, p, k2);
        slope(y, k2, h / 2, p, k3);
        slope(y, k3, h, p, k4);
        for (int j = 0; j < 3; j++)
            out[i + j * steps] = y[j] += h / 6 * (k1[j] + 2 * k2[j] + 2 * k3[j] + k4[j]);
    }
    return result;
}
