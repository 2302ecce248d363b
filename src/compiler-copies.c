/* Copies numbers from one arrangement to another. */

#include <limits.h>

#include "compiler-numbers.h"

/* Up to this many elements, a call of memcpy() costs more than it saves. */
enum { FEW = 4 };

static inline void copy_as_mode(void *target, int64_t target_mode, int64_t start,
                                const void *source, int64_t mode, int64_t from, int64_t count)
{
    if (target_mode != MODE_DOUBLE)
        memcpy((int *)target + start, (const int *)source + from, (size_t)count * sizeof(int));
    else if (mode == MODE_DOUBLE && count > FEW)
        memcpy((double *)target + start, (const double *)source + from,
               (size_t)count * sizeof(double));
    else
        for (int64_t at = 0; at < count; at++)
            ((double *)target)[start + at] = number_in(source, mode, from + at);
}

/* Repeats the first `filled` elements of a stretch, doubling them each time. */
static void repeat_start(void *target, int64_t mode, int64_t start, int64_t filled, int64_t width)
{
    while (filled < width) {
        int64_t count = filled < width - filled ? filled : width - filled;
        copy_as_mode(target, mode, start + filled, target, mode, start, count);
        filled += count;
    }
}

void llvmr_fill_part(Run *run, Slot *slots, void *target, int64_t target_mode, int64_t start,
                     int64_t runs, int64_t width, int64_t stride, const void *source, int64_t mode,
                     int64_t length)
{
    if (length == 0)
        return;
    if (runs == 1) {
        copy_as_mode(target, target_mode, start, source, mode, 0, length < width ? length : width);
        repeat_start(target, target_mode, start, length, width);
        return;
    }
    for (int64_t from = 0; runs > 0; runs--, start += stride)
        for (int64_t done = 0, count; done < width; done += count) {
            count = length - from < width - done ? length - from : width - done;
            copy_as_mode(target, target_mode, start + done, source, mode, from, count);
            from = from + count == length ? 0 : from + count;
        }
}

int64_t llvmr_expand_range(Run *run, Slot *slots, Slot *slot, int64_t mode, int64_t from,
                           int64_t step, int64_t length)
{
    llvmr_spend(run, length);
    void *result = new_result(run, slot, mode, length);
    if (result && mode == MODE_DOUBLE)
        for (int64_t at = 0; at < length; at++)
            ((double *)result)[at] = (double)(from + at * step);
    else if (result)
        for (int64_t at = 0; at < length; at++)
            ((int *)result)[at] = (int)(from + at * step);
    return result != NULL;
}

int64_t llvmr_repeat_each(Run *run, Slot *slots, Slot *slot, const void *source, int64_t mode,
                          int64_t length, const double *weights, int64_t weight_count)
{
    double total = 0;
    for (int64_t at = 0; at < weight_count; at++)
        total += weights[at] >= 0 ? floor(weights[at]) : R_NaN;
    total *= weight_count == 1 ? (double)length : 1;
    if (length == 0 || (weight_count != 1 && weight_count != length) || !(total < INT_MAX))
        return -1;
    int64_t count = (int64_t)total;
    llvmr_spend(run, count);
    void *result = new_result(run, slot, mode, count);
    if (!result)
        return -1;
    if (weight_count == 1)
        llvmr_fill_part(run, slots, result, mode, 0, 1, count, 0, source, mode, length);
    else
        for (int64_t at = 0, to = 0; at < length; at++)
            for (int64_t end = to + (int64_t)weights[at]; to < end; to++)
                copy_number(result, to, source, at, mode);
    return count;
}

int64_t llvmr_transpose(Run *run, Slot *slots, Slot *slot, const void *source, int64_t mode,
                        int64_t rows, int64_t columns)
{
    /* So many columns are read side by side, which then stay in the cache. */
    enum { BAND = 16 };
    llvmr_spend(run, rows * columns);
    void *result = new_result(run, slot, mode, rows * columns);
    for (int64_t first = 0; result && first < columns; first += BAND) {
        int64_t end = first + BAND < columns ? first + BAND : columns;
        for (int64_t row = 0; row < rows; row++) {
            int64_t to = row * columns;
            if (mode == MODE_DOUBLE)
                for (int64_t at = first; at < end; at++)
                    ((double *)result)[to + at] = ((const double *)source)[row + at * rows];
            else
                for (int64_t at = first; at < end; at++)
                    ((int *)result)[to + at] = ((const int *)source)[row + at * rows];
        }
    }
    return result != NULL;
}
