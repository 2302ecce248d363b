#include <R.h>
#include <Rinternals.h>

SEXP greet(void)
{
    printf("Hello\n");
    return R_NilValue;
}
