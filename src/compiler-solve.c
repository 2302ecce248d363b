/* Systems of equations and factorisations, by the calls to LAPACK that R would make. Each fails
 * where R would raise an error, and on numbers that are not finite, of which versions differ. */

#define USE_FC_LEN_T
#include "compiler-numbers.h"
#include <R_ext/BLAS.h>
#include <R_ext/Lapack.h>

/* The LU factors of a square matrix, with room for LAPACK to work in. */
typedef struct {
    Scratch scratch;
    int order;
    double *factors, *work;
    int *pivots;
} Decomposition;

/* Copies the matrix in. Whether or not this fails, the scratch must be ended. */
static bool load_matrix(Run *run, Decomposition *lu, const double *matrix, int64_t order)
{
    enum { WORK_COLUMNS = 4 };
    int64_t cells = order * order, numbers = cells + WORK_COLUMNS * order;
    llvmr_spend(run, cells * order);
    lu->order = (int)order;
    lu->factors = begin_scratch(run, &lu->scratch, numbers * sizeof(double) + order * sizeof(int));
    if (!lu->factors || !llvmr_are_moderate(matrix, cells))
        return false;
    lu->work = lu->factors + cells;
    lu->pivots = (int *)(lu->factors + numbers);
    memcpy(lu->factors, matrix, (size_t)cells * sizeof(double));
    return true;
}

/* A bound on the 1-norm of the inverse: that of factors in which nothing can cancel. */
static double inverse_norm_bound(const Decomposition *lu)
{
    int64_t order = lu->order;
    double *sums = lu->work, total = 0;
    for (int64_t column = 0; column < order; column++) {
        const double *cells = lu->factors + column * order;
        double sum = 1;
        for (int64_t row = 0; row < column; row++)
            sum += fabs(cells[row]) * sums[row];
        sums[column] = sum / fabs(cells[column]);
    }
    for (int64_t column = order - 1; column >= 0; column--) {
        for (int64_t row = column + 1; row < order; row++)
            sums[column] += fabs(lu->factors[row + column * order]) * sums[row];
        total += sums[column];
    }
    return total;
}

/* Estimating the condition takes longer than solving a small system. The estimate never exceeds
 * the true condition, so it is needless where a bound on that is far within the tolerance. */
static bool is_well_conditioned(Decomposition *lu, const double *matrix, double tolerance)
{
    int n = lu->order, info;
    double norm = F77_CALL(dlange)("1", &n, &n, matrix, &n, lu->work FCONE), reciprocal;
    double bound = norm * inverse_norm_bound(lu);
    if (norm > 1e-100 && norm < 1e100 && bound < 1e12 && bound * tolerance < 1e-3)
        return true;
    F77_CALL(dgecon)("1", &n, lu->factors, &n, &norm, &reciprocal, lu->work, lu->pivots,
                     &info FCONE);
    return info == 0 && reciprocal >= tolerance;
}

static bool solve_in_place(Run *run, const double *matrix, int64_t order, double *sides,
                           int columns, double tolerance)
{
    Decomposition lu;
    int info = -1;
    if (load_matrix(run, &lu, matrix, order))
        F77_CALL(dgesv)(&lu.order, &columns, lu.factors, &lu.order, lu.pivots, sides, &lu.order,
                        &info);
    bool solved = info == 0 && llvmr_are_moderate(lu.factors, order * order) &&
                  is_well_conditioned(&lu, matrix, tolerance);
    end_scratch(run, &lu.scratch);
    return solved;
}

static double *new_copy(Run *run, Slot *slot, const double *numbers, int64_t count)
{
    double *copy =
        llvmr_are_moderate(numbers, count) ? new_result(run, slot, MODE_DOUBLE, count) : NULL;
    return copy ? memcpy(copy, numbers, (size_t)count * sizeof(double)) : NULL;
}

int64_t llvmr_solve(Run *run, Slot *slots, Slot *slot, const double *x, const double *y,
                    int64_t order, int64_t columns, double tolerance)
{
    double *sides = new_copy(run, slot, y, order * columns);
    return sides && solve_in_place(run, x, order, sides, (int)columns, tolerance);
}

int64_t llvmr_invert(Run *run, Slot *slots, Slot *slot, const double *x, int64_t order,
                     double tolerance)
{
    double *identity = order > 0 ? new_result(run, slot, MODE_DOUBLE, order * order) : NULL;
    if (!identity)
        return false;
    memset(identity, 0, (size_t)(order * order) * sizeof(double));
    for (int64_t at = 0; at < order; at++)
        identity[at * (order + 1)] = 1;
    return solve_in_place(run, x, order, identity, (int)order, tolerance);
}

int64_t llvmr_determinant(Run *run, Slot *slots, Slot *slot, const double *x, int64_t order)
{
    double *result = new_result(run, slot, MODE_DOUBLE, 2);
    if (!result)
        return false;
    Decomposition lu;
    int info = -1;
    if (load_matrix(run, &lu, x, order))
        F77_CALL(dgetrf)(&lu.order, &lu.order, lu.factors, &lu.order, lu.pivots, &info);
    double sign = 1, logarithm = info == 0 ? 0 : R_NegInf;
    for (int64_t at = 0; info == 0 && at < order; at++) {
        double pivot = lu.factors[at * (order + 1)];
        if ((lu.pivots[at] != at + 1) != (pivot < 0))
            sign = -sign;
        logarithm += log(fabs(pivot));
    }
    end_scratch(run, &lu.scratch);
    result[0] = sign;
    result[1] = logarithm;
    return info >= 0 && !isnan(logarithm);
}

static double *new_upper_triangle(Run *run, Slot *slot, const double *matrix, int64_t order)
{
    llvmr_spend(run, order * order * order);
    double *triangle = new_copy(run, slot, matrix, order * order);
    for (int64_t column = 0; triangle && column < order; column++)
        for (int64_t row = column + 1; row < order; row++)
            triangle[row + column * order] = 0;
    return triangle;
}

int64_t llvmr_cholesky(Run *run, Slot *slots, Slot *slot, const double *x, int64_t order)
{
    double *factor = new_upper_triangle(run, slot, x, order);
    int n = (int)order, info = -1;
    if (factor)
        F77_CALL(dpotrf)("U", &n, factor, &n, &info FCONE);
    return info == 0;
}

int64_t llvmr_invert_cholesky(Run *run, Slot *slots, Slot *slot, const double *x, int64_t order)
{
    double *inverse = new_upper_triangle(run, slot, x, order);
    if (!inverse)
        return false;
    int n = (int)order, info;
    F77_CALL(dpotri)("U", &n, inverse, &n, &info FCONE);
    mirror_upper(inverse, order);
    return info == 0;
}

int64_t llvmr_solve_triangle(Run *run, Slot *slots, Slot *slot, const double *x, const double *y,
                             int64_t order, int64_t columns, int64_t upper, int64_t transposes)
{
    llvmr_spend(run, order * order * columns);
    for (int64_t at = 0; at < order; at++)
        if (x[at * (order + 1)] == 0)
            return false;
    double one = 1, *sides = new_copy(run, slot, y, order * columns);
    int m = (int)order, n = (int)columns;
    if (sides)
        F77_CALL(dtrsm)("L", upper ? "U" : "L", transposes ? "T" : "N", "N", &m, &n, &one, x, &m,
                        sides, &m FCONE FCONE FCONE FCONE);
    return sides != NULL;
}
