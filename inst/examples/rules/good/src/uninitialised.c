#include <Rinternals.h>

SEXP heads_and_tails(SEXP tosses)
{
    SEXP counts = allocVector(INTSXP, 2);
    INTEGER(counts)[0] = INTEGER(counts)[1] = 0;
    for (int i = 0; i < length(tosses); i++)
        INTEGER(counts)[LOGICAL(tosses)[i] == TRUE]++;
    return counts;
}
