#include <Rinternals.h>

SEXP is_empty(SEXP x)
{
    return ScalarLogical(length(x) == 0);
}
