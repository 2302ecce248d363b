/* The 0/1 knapsack problem by dynamic programming. */
#include <math.h>
#include <R.h>
#include <Rinternals.h>
#include <Rmath.h>

SEXP kernel(SEXP weights, SEXP values, SEXP capacity_)
{
    long capacity = asInteger(capacity_);
    double *best = (double *)S_alloc(capacity + 1, sizeof *best);
    for (int i = 0; i < LENGTH(weights); i++) {
        long weight = INTEGER(weights)[i];
        double value = REAL(values)[i];
        for (long w = capacity; w >= weight; w--)
            best[w] = best[w - weight] + value > best[w] ? best[w - weight] + value : best[w];
    }
    return ScalarReal(best[capacity]);
}
