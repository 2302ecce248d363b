#include <Rinternals.h>

SEXP is_missing(SEXP x)
{
    return ScalarLogical(asReal(x) == NA_REAL);
}
