/* Finds numbers among others: equal ones, and the intervals or bins that they fall in. */

#include <limits.h>

#include "compiler-numbers.h"

/* Equal for numbers that match: both zeros, any two NA, and any two other NaN. */
static inline uint64_t identity_of(const void *data, int64_t mode, int64_t at)
{
    double number = number_in(data, mode, at) + 0.0;
    if (isnan(number))
        number = R_IsNA(number) ? NA_REAL : R_NaN;
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

/* The first place of each number of a vector, by open addressing. */
typedef struct {
    Scratch scratch;
    const void *data;
    int64_t mode;
    int bits;
    /* Positions from 1, or 0. */
    int *places;
} Places;

/* Whether or not this fails, the scratch must be ended. */
static bool begin_places(Run *run, Places *known, const void *data, int64_t mode, int64_t length)
{
    llvmr_spend(run, 10 * length);
    known->data = data;
    known->mode = mode;
    known->bits = 65 - __builtin_clzll((uint64_t)length | 1);
    int64_t bytes = (int64_t)sizeof(int) << known->bits;
    known->places = begin_scratch(run, &known->scratch, bytes);
    return known->places && memset(known->places, 0, (size_t)bytes);
}

static inline int *place_of(const Places *known, uint64_t identity)
{
    uint64_t at = (identity ^ identity >> 32) * 0x9e3779b97f4a7c15u >> (64 - known->bits);
    while (known->places[at] &&
           identity_of(known->data, known->mode, known->places[at] - 1) != identity)
        at = (at + 1) & (((uint64_t)1 << known->bits) - 1);
    return &known->places[at];
}

/* Notes an element of the vector, and tells whether it is the first of its value. */
static inline bool is_first(Places *known, int64_t at)
{
    int *place = place_of(known, identity_of(known->data, known->mode, at));
    if (*place)
        return false;
    *place = (int)at + 1;
    return true;
}

static int find_number(const void *source, int64_t mode, int64_t index, const void *table,
                       int64_t table_mode, int64_t table_length)
{
    double number = number_in(source, mode, index);
    int64_t at = 0;
    if (isnan(number)) {
        uint64_t identity = identity_of(source, mode, index);
        while (at < table_length && identity_of(table, table_mode, at) != identity)
            at++;
    } else if (table_mode == MODE_DOUBLE) {
        while (at < table_length && ((const double *)table)[at] != number)
            at++;
    } else {
        if (fabs(number) > INT_MAX || (int)number != number)
            return 0;
        while (at < table_length && ((const int *)table)[at] != (int)number)
            at++;
    }
    return at < table_length ? (int)at + 1 : 0;
}

int64_t llvmr_match(Run *run, Slot *slots, Slot *slot, const void *source, int64_t mode,
                    int64_t length, const void *table, int64_t table_mode, int64_t table_length)
{
    /* With so few on either side, hashing does not pay. */
    enum { FEW = 4 };
    llvmr_spend(run, 10 * length + table_length);
    int *found = new_result(run, slot, MODE_INTEGER, length);
    if (!found)
        return false;
    if (length <= FEW || table_length <= FEW) {
        for (int64_t at = 0; at < length; at++)
            found[at] = find_number(source, mode, at, table, table_mode, table_length);
        return true;
    }
    Places known;
    bool has_room = begin_places(run, &known, table, table_mode, table_length);
    for (int64_t at = 0; has_room && at < table_length; at++)
        is_first(&known, at);
    for (int64_t at = 0; has_room && at < length; at++)
        found[at] = *place_of(&known, identity_of(source, mode, at));
    end_scratch(run, &known.scratch);
    return has_room;
}

int64_t llvmr_duplicated(Run *run, Slot *slots, Slot *slot, const void *source, int64_t mode,
                         int64_t length)
{
    Places known;
    bool has_room = begin_places(run, &known, source, mode, length);
    int *repeats = has_room ? new_result(run, slot, MODE_LOGICAL, length) : NULL;
    for (int64_t at = 0; repeats && at < length; at++)
        repeats[at] = !is_first(&known, at);
    end_scratch(run, &known.scratch);
    return repeats != NULL;
}

int64_t llvmr_unique(Run *run, Slot *slots, Slot *slot, const void *source, int64_t mode,
                     int64_t length)
{
    Places known;
    bool has_room = begin_places(run, &known, source, mode, length);
    void *firsts = has_room ? new_result(run, slot, mode, length) : NULL;
    int64_t count = 0;
    for (int64_t at = 0; firsts && at < length; at++)
        if (is_first(&known, at))
            copy_number(firsts, count++, source, at, mode);
    end_scratch(run, &known.scratch);
    return firsts ? count : -1;
}

/* How many of the `breaks` are below each number, or at most that. The searches take their steps
 * side by side and without a branch, so that none waits for another. */
static inline void rank_among(int *ranks, const double *numbers, int64_t length,
                              const double *breaks, int count, bool strictly)
{
    memset(ranks, 0, (size_t)length * sizeof *ranks);
    for (int step; count > 0; count -= step) {
        step = (count + 1) / 2;
        for (int64_t at = 0; at < length; at++) {
            double probe = breaks[ranks[at] + step - 1];
            ranks[at] += step & -(int)(strictly ? probe < numbers[at] : probe <= numbers[at]);
        }
    }
}

int64_t llvmr_find_intervals(Run *run, Slot *slots, Slot *slot, const double *x, int64_t length,
                             const double *y, int64_t breaks, int64_t closed, int64_t inside,
                             int64_t left_open)
{
    llvmr_spend(run, 20 * length + breaks);
    bool is_sorted = breaks > 0 && !isnan(y[0]);
    for (int64_t at = 1; at < breaks; at++)
        is_sorted &= y[at - 1] <= y[at];
    int *found = is_sorted ? new_result(run, slot, MODE_INTEGER, length) : NULL;
    if (!found)
        return false;
    enum { AT_ONCE = 256 };
    for (int64_t start = 0; start < length; start += AT_ONCE) {
        int64_t count = length - start < AT_ONCE ? length - start : AT_ONCE;
        if (left_open)
            rank_among(found + start, x + start, count, y, (int)breaks, true);
        else
            rank_among(found + start, x + start, count, y, (int)breaks, false);
    }
    for (int64_t at = 0; at < length; at++) {
        if (isnan(x[at]))
            found[at] = NA_INTEGER;
        else if ((inside || closed) && found[at] == 0)
            found[at] += inside || x[at] == y[0];
        else if ((inside || closed) && found[at] == breaks)
            found[at] -= inside || x[at] == y[breaks - 1];
    }
    return true;
}

int64_t llvmr_tabulate(Run *run, Slot *slots, Slot *slot, const void *source, int64_t mode,
                       int64_t length, int64_t bins)
{
    double most = 1;
    for (int64_t at = 0; (bins < 0 || mode == MODE_DOUBLE) && at < length; at++) {
        double number = number_in(source, mode, at);
        if (fabs(number) >= INT_MAX)
            return -1;
        most = number > most ? number : most;
    }
    bins = bins < 0 ? (int64_t)most : bins;
    llvmr_spend(run, length + bins);
    int *counts = new_result(run, slot, MODE_INTEGER, bins);
    if (!counts)
        return -1;
    memset(counts, 0, (size_t)bins * sizeof(int));
    for (int64_t at = 0; at < length; at++) {
        double number = mode == MODE_DOUBLE ? ((const double *)source)[at] : 0;
        int64_t bin = mode != MODE_DOUBLE ? ((const int *)source)[at] : number >= 1 ? number : 0;
        if (bin >= 1 && bin <= bins)
            counts[bin - 1]++;
    }
    return bins;
}
