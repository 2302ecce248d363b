#include <Rinternals.h>

SEXP heads_and_tails(SEXP tosses)
{
    SEXP counts = allocVector(INTSXP, 2);
    for (int i = 0; i < length(tosses); i++)
        INTEGER(counts)[LOGICAL(tosses)[i] == TRUE]++;
    return counts;
}
