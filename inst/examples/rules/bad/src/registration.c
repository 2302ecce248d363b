static SEXP total(SEXP x, SEXP y)
{
    return ScalarReal(asReal(x) + asReal(y));
}

static const R_CallMethodDef routines[] = {
    {"total", (DL_FUNC) &total, 1},
    {NULL, NULL, 0}
};

void R_init_rules(DllInfo *dll)
{
    R_registerRoutines(dll, NULL, routines, NULL, NULL);
}
