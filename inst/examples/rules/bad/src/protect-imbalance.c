SEXP first_or_null(SEXP x)
{
    x = PROTECT(coerceVector(x, REALSXP));
    if (XLENGTH(x) == 0)
        return R_NilValue;
    SEXP first = ScalarReal(REAL(x)[0]);
    UNPROTECT(1);
    return first;
}
