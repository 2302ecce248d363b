/* `%*%` for native code. It makes the call to BLAS that R would make, and so rounds as R does. */

#define USE_FC_LEN_T
#include <math.h>
#include <string.h>

#include "compiler.h"
#include <R_ext/BLAS.h>

/* R keeps from BLAS whatever is not finite, or may overflow when two elements are added. */
static bool suits_blas(const double *numbers, int64_t count)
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

static bool r_uses_blas(void)
{
    static SEXP option;
    SEXP method = Rf_GetOption1(option ? option : (option = Rf_install("matprod")));
    return Rf_isString(method) && !strcmp(CHAR(Rf_asChar(method)), "default");
}

int64_t llvmr_product(Run *run, Slot *slots, Slot *slot, const double *x, const double *y,
                      int64_t rows, int64_t inner, int64_t columns)
{
    llvmr_spend(run, rows * inner * columns);
    if (!r_uses_blas() || !suits_blas(x, rows * inner) || !suits_blas(y, inner * columns) ||
        !llvmr_allocate(run, slots, slot, MODE_DOUBLE, rows * columns))
        return false;
    int m = (int)rows, k = (int)inner, n = (int)columns, step = 1;
    double one = 1, zero = 0, *z = slot->payload[0].pointer;
    if (n == 1)
        F77_CALL(dgemv)("N", &m, &k, &one, x, &m, y, &step, &zero, z, &step FCONE);
    else if (m == 1)
        F77_CALL(dgemv)("T", &k, &n, &one, y, &k, x, &step, &zero, z, &step FCONE);
    else
        F77_CALL(dgemm)("N", "N", &m, &n, &k, &one, x, &m, y, &k, &zero, z, &m FCONE FCONE);
    return true;
}
