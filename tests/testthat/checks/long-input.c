#include <R.h>
#include <Rinternals.h>

SEXP narrow(SEXP x) {
    return allocVector(VECSXP, nrows(x) * ncols(x)); // note: long-input
}

SEXP wide(SEXP x) {
    R_alloc(2 * nrows(x), sizeof(double));
    return allocVector(VECSXP, (R_xlen_t) nrows(x) * ncols(x));
}

SEXP piled(SEXP x) {
    for (int i = 0; i < length(x); i++) PROTECT(ScalarInteger(i)); // note: long-input
    UNPROTECT(length(x));
    return x;
}

SEXP popped(SEXP x) {
    for (int i = 0; i < length(x); i++) {
        PROTECT(ScalarInteger(i));
        UNPROTECT(1);
    }
    for (int i = 0; i < 3; i++) PROTECT(ScalarInteger(i));
    UNPROTECT(3);
    return x;
}
