#include <R.h>
#include <Rinternals.h>

SEXP draw(void)
{
    GetRNGstate();
    return ScalarReal(unif_rand());
}
