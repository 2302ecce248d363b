/* Quicksort in place, by a recursive helper. */
#include <math.h>
#include <R.h>
#include <Rinternals.h>
#include <Rmath.h>

static void sort_part(double *x, long lo, long hi)
{
    if (lo >= hi)
        return;
    double pivot = x[(lo + hi) / 2];
    long i = lo, j = hi;
    while (i <= j) {
        while (x[i] < pivot) i++;
        while (x[j] > pivot) j--;
        if (i <= j) {
            double held = x[i];
            x[i++] = x[j];
            x[j--] = held;
        }
    }
    sort_part(x, lo, j);
    sort_part(x, i, hi);
}

SEXP kernel(SEXP x)
{
    SEXP result = duplicate(x);
    sort_part(REAL(result), 0, XLENGTH(x) - 1);
    return result;
}
