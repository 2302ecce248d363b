#include <Rinternals.h>

SEXP cells(SEXP x)
{
    return allocVector(VECSXP, (R_xlen_t) nrows(x) * ncols(x));
}
