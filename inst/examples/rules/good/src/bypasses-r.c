#include <R.h>
#include <Rinternals.h>

SEXP greet(void)
{
    Rprintf("Hello\n");
    return R_NilValue;
}
