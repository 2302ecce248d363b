#include <math.h>
#include "tally.h"

static void require_double(SEXP x, const char *name)
{
    if (!isReal(x))
        error("`%s` must be a double vector", name);
}

SEXP running_sum(SEXP x)
{
    require_double(x, "x");
    R_xlen_t n = XLENGTH(x);
    SEXP sums = PROTECT(allocVector(REALSXP, n));
    double total = 0;
    for (R_xlen_t i = 0; i < n; i++)
        REAL(sums)[i] = total += REAL(x)[i];
    UNPROTECT(1);
    return sums;
}

SEXP distances(SEXP x, SEXP y)
{
    require_double(x, "x");
    require_double(y, "y");
    int rows = LENGTH(x), columns = LENGTH(y);
    SEXP result = PROTECT(allocMatrix(REALSXP, rows, columns));
    for (R_xlen_t j = 0; j < columns; j++)
        for (R_xlen_t i = 0; i < rows; i++)
            REAL(result)[i + j * rows] = fabs(REAL(x)[i] - REAL(y)[j]);
    UNPROTECT(1);
    return result;
}

SEXP describe(SEXP x)
{
    require_double(x, "x");
    int n = LENGTH(x), sorted = TRUE;
    double total = 0;
    for (int i = 0; i < n; i++) {
        total += REAL(x)[i];
        sorted = sorted && (i == 0 || REAL(x)[i - 1] <= REAL(x)[i]);
    }

    const char *names[] = {"count", "mean", "sorted", ""};
    SEXP result = PROTECT(mkNamed(VECSXP, names));
    SET_VECTOR_ELT(result, 0, ScalarInteger(n));
    SET_VECTOR_ELT(result, 1, ScalarReal(total / n));
    SET_VECTOR_ELT(result, 2, ScalarLogical(sorted));
    UNPROTECT(1);
    return result;
}

SEXP tally(SEXP codes, SEXP bins)
{
    int size = asInteger(bins);
    if (size < 0)
        error("`bins` must be a count");
    codes = PROTECT(coerceVector(codes, INTSXP));
    SEXP counts = PROTECT(allocVector(INTSXP, size));
    for (int bin = 0; bin < size; bin++)
        INTEGER(counts)[bin] = 0;
    for (R_xlen_t i = 0; i < XLENGTH(codes); i++) {
        int code = INTEGER(codes)[i];
        if (code >= 1 && code <= size)
            INTEGER(counts)[code - 1]++;
    }
    UNPROTECT(2);
    return counts;
}
