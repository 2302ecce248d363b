#include <Rinternals.h>

SEXP cells(SEXP x)
{
    return allocVector(VECSXP, nrows(x) * ncols(x));
}
