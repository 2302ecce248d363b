#include <R.h>
#include <Rinternals.h>

SEXP running_sum(SEXP x);
SEXP distances(SEXP x, SEXP y);
SEXP describe(SEXP x);
SEXP tally(SEXP codes, SEXP bins);
