/* `%*%` for compiled code. It makes the call to BLAS that R would make, and so rounds as R does. */

#define USE_FC_LEN_T
#include <math.h>
#include <string.h>

#include "compile.h"
#include <R_ext/BLAS.h>

/* R keeps from BLAS whatever is not finite, or may overflow when two elements are added. */
static bool suits_blas(const double *numbers, int64_t count)
{
    int64_t unfit = count == 0;
    for (int64_t at = 0; at < count; at++)
        unfit |= !(fabs(numbers[at]) < 1e300);
    return !unfit;
}

static bool r_uses_blas(void)
{
    SEXP method = Rf_GetOption1(Rf_install("matprod"));
    return Rf_isString(method) && !strcmp(CHAR(Rf_asChar(method)), "default");
}

/* A vector has -1 rows. It is taken for a row or a column, whichever fits. */
attribute_hidden Buffer *llvmr_product(Run *run, const double *x, int64_t x_length, int64_t x_rows,
                                       int64_t x_cols, const double *y, int64_t y_length,
                                       int64_t y_rows, int64_t y_cols, int64_t site)
{
    /* Versions of R differ on two vectors of different lengths. */
    if (x_rows < 0 && y_rows < 0 && x_length != y_length)
        llvmr_fail(run, site);
    if (x_rows < 0) {
        bool is_row = y_rows < 0 || x_length == y_rows;
        x_rows = is_row ? 1 : x_length;
        x_cols = is_row ? x_length : 1;
    }
    if (y_rows < 0) {
        bool is_column = y_length == x_cols;
        y_rows = is_column ? y_length : 1;
        y_cols = is_column ? 1 : y_length;
    }
    run->uses_blas = run->uses_blas || r_uses_blas();
    if (x_cols != y_rows || x_rows * y_cols > INT32_MAX || !run->uses_blas ||
        !suits_blas(x, x_length) || !suits_blas(y, y_length))
        llvmr_fail(run, site);

    Buffer *result = llvmr_new(run, sizeof(double), x_rows * y_cols);
    result->length = x_rows * y_cols;
    result->rows = x_rows;
    result->cols = y_cols;
    int rows = (int)x_rows, inner = (int)x_cols, cols = (int)y_cols, step = 1;
    double one = 1, zero = 0, *z = result->data;
    if (cols == 1)
        F77_CALL(dgemv)("N", &rows, &inner, &one, x, &rows, y, &step, &zero, z, &step FCONE);
    else if (rows == 1)
        F77_CALL(dgemv)("T", &inner, &cols, &one, y, &inner, x, &step, &zero, z, &step FCONE);
    else
        F77_CALL(dgemm)("N", "N", &rows, &cols, &inner, &one, x, &rows, y, &inner, &zero, z,
                        &rows FCONE FCONE);
    return result;
}
