#include <Rinternals.h>

SEXP is_missing(SEXP x)
{
    return ScalarLogical(ISNA(asReal(x)));
}
