SEXP couple(SEXP x, SEXP y)
{
    SEXP result = allocVector(VECSXP, 2);
    SET_VECTOR_ELT(result, 0, x);
    SET_VECTOR_ELT(result, 1, y);
    return result;
}
