#include <R.h>
#include <Rinternals.h>

SEXP draw(void)
{
    GetRNGstate();
    double number = unif_rand();
    PutRNGstate();
    return ScalarReal(number);
}
