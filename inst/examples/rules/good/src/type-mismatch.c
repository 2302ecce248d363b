SEXP half(void)
{
    SEXP result = allocVector(REALSXP, 1);
    REAL(result)[0] = 0.5;
    return result;
}
