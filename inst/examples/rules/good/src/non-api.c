/* The R code calls invisible() on the result. */
SEXP quietly(SEXP x)
{
    return x;
}
