/* The start below a limit with the longest Collatz sequence. */
#include <math.h>
#include <R.h>
#include <Rinternals.h>
#include <Rmath.h>

SEXP kernel(SEXP limit_)
{
    long limit = asInteger(limit_), best = 0, longest = 0;
    for (long start = 1; start <= limit; start++) {
        long steps = 0;
        for (long n = start; n != 1; steps++)
            n = n % 2 == 0 ? n / 2 : 3 * n + 1;
        if (steps > longest)
            longest = steps, best = start;
    }
    SEXP result = allocVector(REALSXP, 2);
    REAL(result)[0] = best;
    REAL(result)[1] = longest;
    return result;
}
