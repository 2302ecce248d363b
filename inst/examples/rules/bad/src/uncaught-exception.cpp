#define R_NO_REMAP
#include <Rinternals.h>
#include <stdexcept>

static int positive(int n)
{
    if (n <= 0)
        throw std::domain_error("not positive");
    return n;
}

extern "C" SEXP size_of(SEXP x)
{
    return Rf_ScalarInteger(positive(Rf_length(x)));
}
