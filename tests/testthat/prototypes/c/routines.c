#include <Rinternals.h>

SEXP call_fine(SEXP x, SEXP y) { return x; }
SEXP call_old(SEXP x) { return x; }
SEXP call_short(SEXP x, SEXP y) { return x; }
SEXP call_stale(SEXP x, SEXP y) { return x; } // error: registration
void c_fine(double *x, int *n, char **label, double *z) {}
void c_target(double *x, int *n) {}
void c_types(double *x, int *n) {}
void c_short(double *x, int *n) {}
