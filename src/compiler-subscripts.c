/* Turns any vector of numbers or logicals into the positions that it selects. */

#include <limits.h>

#include "compiler-numbers.h"

/* Notes a subscript that is NA or past the end. Gives the new count of positions, or -1. */
static int64_t with_gap(int *positions, int64_t count, Gaps gaps, bool is_na)
{
    if (gaps == GAPS_REFUSED || (!is_na && gaps != GAPS_ANY))
        return -1;
    positions[count] = NA_INTEGER;
    return count + (gaps != GAPS_SKIPPED);
}

static int64_t chosen_by_mask(Run *run, Slot *slot, const int *mask, int64_t length, int64_t extent,
                              Gaps gaps)
{
    int64_t end = length == 0 ? 0 : length > extent ? length : extent, count = 0;
    /* Every position is stored, and kept only if it is chosen. */
    int *positions = new_result(run, slot, MODE_INTEGER, end);
    if (!positions || (length > extent && gaps != GAPS_ANY))
        return -1;
    const int missing = NA_INTEGER;
    for (int64_t start = 0; start < end; start += length) {
        int64_t stop = end - start < length ? end : start + length;
        for (int64_t at = start; at < stop; at++) {
            int truth = mask[at - start];
            positions[count] = (int)at;
            if (truth != missing && at < extent)
                count += truth != 0;
            else if (truth && (count = with_gap(positions, count, gaps, truth == missing)) < 0)
                return -1;
        }
    }
    return count;
}

static int64_t all_but(Run *run, Slot *slot, const void *indices, int64_t mode, int64_t length,
                       int64_t extent)
{
    int *positions = new_result(run, slot, MODE_INTEGER, extent);
    if (!positions)
        return -1;
    memset(positions, 0, (size_t)extent * sizeof(int));
    for (int64_t at = 0; at < length; at++) {
        double index = -number_in(indices, mode, at);
        if (index != 0 && !(index >= 1 && index < INT_MAX))
            return -1;
        if (index != 0 && (int64_t)index <= extent)
            positions[(int64_t)index - 1] = 1;
    }
    int64_t count = 0;
    for (int64_t at = 0; at < extent; at++) {
        bool is_kept = !positions[at];
        positions[count] = (int)at;
        count += is_kept;
    }
    return count;
}

int64_t llvmr_positions(Run *run, Slot *slots, Slot *slot, const void *source, int64_t mode,
                        int64_t length, int64_t extent, int64_t gaps)
{
    llvmr_spend(run, length + extent);
    if (mode == MODE_LOGICAL)
        return chosen_by_mask(run, slot, source, length, extent, gaps);
    int *positions = new_result(run, slot, MODE_INTEGER, length);
    int64_t count = positions ? 0 : -1;
    for (int64_t at = 0; at < length && count >= 0; at++) {
        double index = number_in(source, mode, at);
        if (index < 0)
            return all_but(run, slot, source, mode, length, extent);
        if (index >= INT_MAX)
            return -1;
        if (isnan(index) || (int64_t)index > extent)
            count = with_gap(positions, count, gaps, isnan(index));
        else if (index >= 1)
            positions[count++] = (int)index - 1;
    }
    return count;
}
