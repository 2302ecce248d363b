#include <Rinternals.h>

/* R 4.6 no longer has it. */
void SETLENGTH(SEXP, R_xlen_t);

// returns: integer
// call: c(1, -1, 2)
SEXP shortened(SEXP x)
{
    SEXP y = allocVector(INTSXP, LENGTH(x));
    int count = 0;
    for (int i = 0; i < LENGTH(x); i++)
        if (REAL(x)[i] > 0)
            INTEGER(y)[count++] = i;
    SETLENGTH(y, count);
    return y;
}
