#include <R.h>
#include <Rinternals.h>
#include <math.h>

static double missing(void) { return NA_REAL; }

int equal(double x) { return x == NA_REAL; } // error: na-comparison
int unequal(double x) { return NA_REAL != x; } // error: na-comparison
int less(double x) { return x < R_NaN; } // error: na-comparison
int of_c(double x) { return x == NAN; } // error: na-comparison
int wide(long double x) { return x == NA_REAL; } // error: na-comparison
int integer(int x) { return x == NA_REAL; } // error: na-comparison
int from_helper(double x) { return x == missing(); } // error: na-comparison
int as_integer(SEXP x) { return REAL(x)[0] == NA_INTEGER; } // warning: na-comparison
int as_double(SEXP x) { return ISNA(INTEGER(x)[0]); } // warning: na-comparison
int as_double_too(SEXP x) { return isnan((double) asInteger(x)); } // warning: na-comparison
int converted(void) { return NA_REAL; } // warning: na-comparison
SEXP widened(void) { return ScalarReal(NA_INTEGER); } // warning: na-comparison
SEXP chosen(int k) { return ScalarReal(k ? NA_INTEGER : 1.5); } // warning: na-comparison

int through_variable(double x) {
    double na = NA_REAL;
    return x == na; // error: na-comparison
}

int proper(SEXP x, SEXP y, double z) {
    int k = INTEGER(y)[1];
    return ISNA(REAL(x)[0]) || ISNAN(z) || z != z || z == R_PosInf || INTEGER(y)[0] == NA_INTEGER ||
        STRING_ELT(x, 0) == NA_STRING || k == NA_INTEGER || ISNA(k);
}

/* A double may hold what was an integer. */
int was_integer(double x) { return x == NA_INTEGER; }
