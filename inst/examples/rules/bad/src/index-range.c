SEXP couple(SEXP x, SEXP y)
{
    SEXP result = allocVector(VECSXP, 2);
    SET_VECTOR_ELT(result, 1, x);
    SET_VECTOR_ELT(result, 2, y);
    return result;
}
