SEXP half(void)
{
    SEXP result = allocVector(INTSXP, 1);
    REAL(result)[0] = 0.5;
    return result;
}
