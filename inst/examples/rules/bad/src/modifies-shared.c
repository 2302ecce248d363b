#include <Rinternals.h>

SEXP is_empty(SEXP x)
{
    SEXP result = ScalarLogical(FALSE);
    if (length(x) == 0)
        LOGICAL(result)[0] = TRUE;
    return result;
}
