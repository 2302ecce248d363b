/* Generations of the Game of Life on a grid with dead edges. */
#include <math.h>
#include <R.h>
#include <Rinternals.h>
#include <Rmath.h>

SEXP kernel(SEXP grid_, SEXP generations)
{
    long n = nrows(grid_), m = ncols(grid_);
    SEXP result = PROTECT(duplicate(grid_));
    int *grid = INTEGER(result), *old = (int *)R_alloc(n * m, sizeof *old);
    for (int g = asInteger(generations); g > 0; g--) {
        Memcpy(old, grid, n * m);
        for (long j = 1; j < m - 1; j++)
            for (long i = 1; i < n - 1; i++) {
                int alive = -old[i + j * n];
                for (long k = 0; k < 9; k++)
                    alive += old[i + k % 3 - 1 + (j + k / 3 - 1) * n];
                grid[i + j * n] = alive == 3 || (old[i + j * n] == 1 && alive == 2);
            }
    }
    UNPROTECT(1);
    return result;
}
