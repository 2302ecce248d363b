SEXP first_or_null(SEXP x)
{
    x = PROTECT(coerceVector(x, REALSXP));
    SEXP first = XLENGTH(x) == 0 ? R_NilValue : ScalarReal(REAL(x)[0]);
    UNPROTECT(1);
    return first;
}
