SEXP zero_first(SEXP x)
{
    x = duplicate(x);
    if (XLENGTH(x) > 0)
        REAL(x)[0] = 0;
    return x;
}
