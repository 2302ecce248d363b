/* Products of matrices. Each makes the call to BLAS that R would make, and so rounds as R does. */

#define USE_FC_LEN_T
#include "compiler-numbers.h"
#include <R_ext/BLAS.h>

/* R keeps from BLAS whatever is not finite, or may overflow when two elements are added. */
bool llvmr_are_moderate(const double *numbers, int64_t count)
{
    /* Several sums at once are quicker than a test of each element. */
    enum { LANES = 8 };
    double sizes[LANES] = {0}, size = 0;
    int64_t at = 0;
    for (; at + LANES <= count; at += LANES)
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; lane++)
            sizes[lane] += fabs(numbers[at + lane]);
    for (; at < count; at++)
        size += fabs(numbers[at]);
    for (int lane = 0; lane < LANES; lane++)
        size += sizes[lane];
    return count > 0 && size < 1e300;
}

static const double ONE = 1, ZERO = 0;
static const int STEP = 1;

static bool r_uses_blas(Run *run)
{
    static SEXP option;
    if (!run->settled.uses_blas) {
        SEXP method = Rf_GetOption1(option ? option : (option = Rf_install("matprod")));
        run->settled.uses_blas = Rf_isString(method) && !strcmp(CHAR(Rf_asChar(method)), "default");
    }
    return run->settled.uses_blas;
}

/* A matrix as a factor has `rows` and `columns` once it is transposed, if it is to be. */
static void times_vector(const double *matrix, bool transposed, int rows, int columns,
                         const double *vector, double *result)
{
    int height = transposed ? columns : rows, width = transposed ? rows : columns;
    F77_CALL(dgemv)(transposed ? "T" : "N", &height, &width, &ONE, matrix, &height, vector, &STEP,
                    &ZERO, result, &STEP FCONE);
}

int64_t llvmr_product(Run *run, Slot *slots, Slot *slot, const double *x, const double *y,
                      int64_t rows, int64_t inner, int64_t columns, int64_t transposed)
{
    llvmr_spend(run, rows * inner * columns);
    double *z;
    if (!r_uses_blas(run) || !llvmr_are_moderate(x, rows * inner) ||
        !llvmr_are_moderate(y, inner * columns) ||
        !(z = new_result(run, slot, MODE_DOUBLE, rows * columns)))
        return false;
    int m = (int)rows, k = (int)inner, n = (int)columns;
    bool left = transposed == TRANSPOSED_LEFT, right = transposed == TRANSPOSED_RIGHT;
    if (n == 1)
        times_vector(x, left, m, k, y, z);
    else if (m == 1)
        times_vector(y, !right, n, k, x, z);
    else
        F77_CALL(dgemm)(left ? "T" : "N", right ? "T" : "N", &m, &n, &k, &ONE, x, left ? &k : &m, y,
                        right ? &n : &k, &ZERO, z, &m FCONE FCONE);
    return true;
}

int64_t llvmr_symmetric_product(Run *run, Slot *slots, Slot *slot, const double *x, int64_t order,
                                int64_t inner, int64_t transposed)
{
    llvmr_spend(run, order * inner * order);
    double *z;
    if (!r_uses_blas(run) || !llvmr_are_moderate(x, order * inner) ||
        !(z = new_result(run, slot, MODE_DOUBLE, order * order)))
        return false;
    int n = (int)order, k = (int)inner;
    bool left = transposed == TRANSPOSED_LEFT;
    F77_CALL(dsyrk)("U", left ? "T" : "N", &n, &k, &ONE, x, left ? &k : &n, &ZERO, z,
                    &n FCONE FCONE);
    mirror_upper(z, order);
    return true;
}
