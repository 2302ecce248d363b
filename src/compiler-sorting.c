/* Orders numbers. R's own way is stable, so any stable one gives its result. */

#include "compiler-numbers.h"

typedef struct {
    uint64_t key;
    int index;
} Keyed;

static const uint64_t MISSING_KEY = UINT64_MAX;

/* Keys rise with the numbers, or fall if `decreasing`. Missing ones come last either way. */
static uint64_t key_of(const void *data, int64_t mode, int64_t at, bool decreasing)
{
    const uint64_t top = (uint64_t)1 << 63;
    uint64_t key;
    if (mode == MODE_DOUBLE) {
        double number = ((const double *)data)[at] + 0.0;
        if (isnan(number))
            return MISSING_KEY;
        memcpy(&key, &number, sizeof key);
        key ^= -(key >> 63) | top;
    } else {
        int whole = ((const int *)data)[at];
        if (whole == NA_INTEGER)
            return MISSING_KEY;
        key = top + (uint64_t)(int64_t)whole;
    }
    return decreasing ? ~key : key;
}

static void insertion_sort(Keyed *items, int64_t count)
{
    for (int64_t next = 1; next < count; next++) {
        Keyed item = items[next];
        int64_t at = next;
        for (; at > 0 && items[at - 1].key > item.key; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

/* Deals the items into buckets that part the range of their keys evenly, and sorts each. Every
 * level settles at least 4 bits of the keys, which bounds the depth. */
static void sort_keyed(Keyed *items, Keyed *spare, int64_t count)
{
    enum { MOST_INSERTED = 16, MOST_BITS = 11 };
    if (count <= MOST_INSERTED) {
        insertion_sort(items, count);
        return;
    }
    uint64_t least = UINT64_MAX, most = 0;
    for (int64_t at = 0; at < count; at++) {
        least = items[at].key < least ? items[at].key : least;
        most = items[at].key > most ? items[at].key : most;
    }
    if (least == most)
        return;
    int bits = 64 - __builtin_clzll((uint64_t)count), span = 64 - __builtin_clzll(most - least);
    bits = bits < MOST_BITS ? bits : MOST_BITS;
    int shift = span > bits ? span - bits : 0, buckets = (int)((most - least) >> shift) + 1;
    int ends[buckets];
    memset(ends, 0, sizeof ends);
    for (int64_t at = 0; at < count; at++)
        ends[(items[at].key - least) >> shift]++;
    for (int bucket = 0, start = 0; bucket < buckets; bucket++) {
        int size = ends[bucket];
        ends[bucket] = start;
        start += size;
    }
    for (int64_t at = 0; at < count; at++)
        spare[ends[(items[at].key - least) >> shift]++] = items[at];
    memcpy(items, spare, (size_t)count * sizeof *items);
    if (shift == 0)
        return;
    for (int bucket = 0, start = 0; bucket < buckets; start = ends[bucket++])
        if (ends[bucket] - start > MOST_INSERTED)
            sort_keyed(items + start, spare, ends[bucket] - start);
    insertion_sort(items, count);
}

/* The positions in order, taken at first as in `earlier` if that is given. Gives NULL for want of
 * memory. The scratch must be ended. */
static Keyed *sorted_items(Run *run, Scratch *scratch, const void *data, int64_t mode,
                           int64_t length, bool decreasing, const int *earlier)
{
    llvmr_spend(run, 20 * length);
    Keyed *items = begin_scratch(run, scratch, 2 * length * (int64_t)sizeof(Keyed));
    if (!items)
        return NULL;
    for (int64_t at = 0; at < length; at++) {
        int index = earlier ? earlier[at] - 1 : (int)at;
        items[at] = (Keyed){key_of(data, mode, index, decreasing), index};
    }
    sort_keyed(items, items + length, length);
    return items;
}

/* R does not promise where it puts NaN among NA. */
static bool has_one_kind_of_gap(const double *numbers, const Keyed *items, int64_t length)
{
    for (int64_t at = length - 1; at > 0 && items[at - 1].key == MISSING_KEY; at--)
        if (!R_IsNA(numbers[items[at].index]) != !R_IsNA(numbers[items[at - 1].index]))
            return false;
    return true;
}

int64_t llvmr_order(Run *run, Slot *slots, Slot *slot, const void *source, int64_t mode,
                    int64_t length, int64_t decreasing, const void *table, int64_t has_table)
{
    Scratch scratch;
    Keyed *items =
        sorted_items(run, &scratch, source, mode, length, decreasing, has_table ? table : NULL);
    bool is_certain = items && (mode != MODE_DOUBLE || has_one_kind_of_gap(source, items, length));
    int *order = is_certain ? new_result(run, slot, MODE_INTEGER, length) : NULL;
    for (int64_t at = 0; order && at < length; at++)
        order[at] = items[at].index + 1;
    end_scratch(run, &scratch);
    return order != NULL;
}

int64_t llvmr_sort(Run *run, Slot *slots, Slot *slot, const void *source, int64_t mode,
                   int64_t length, int64_t decreasing)
{
    Scratch scratch;
    Keyed *items = sorted_items(run, &scratch, source, mode, length, decreasing, NULL);
    while (items && length > 0 && items[length - 1].key == MISSING_KEY)
        length--;
    void *sorted = items ? new_result(run, slot, mode, length) : NULL;
    for (int64_t at = 0; sorted && at < length; at++)
        copy_number(sorted, at, source, items[at].index, mode);
    end_scratch(run, &scratch);
    return sorted ? length : -1;
}

/* Moves the numbers below `pivot`, or those that are at most that, to the front. Gives their count.
 * It has no branch that depends on them, which would mostly be mispredicted. */
static inline int64_t partition(double *numbers, int64_t count, double pivot, bool takes_equal)
{
    int64_t front = 0;
    for (int64_t at = 0; at < count; at++) {
        double number = numbers[at];
        numbers[at] = numbers[front];
        numbers[front] = number;
        front += takes_equal ? number <= pivot : number < pivot;
    }
    return front;
}

/* Puts the number of that rank in its place, with none that is less after it. */
static void select_rank(double *numbers, int64_t count, int64_t rank)
{
    for (uint64_t scatter = 1; count > 1;) {
        scatter = scatter * 6364136223846793005u + 1442695040888963407u;
        double pivot = numbers[(scatter >> 32) * (uint64_t)count >> 32];
        int64_t front = partition(numbers, count, pivot, false);
        if (rank < front) {
            count = front;
            continue;
        }
        if (front == 0 && rank < (front = partition(numbers, count, pivot, true)))
            return;
        numbers += front, count -= front, rank -= front;
    }
}

int64_t llvmr_middle(Run *run, Slot *slots, Slot *slot, const void *source, int64_t mode,
                     int64_t length, int64_t skips_na)
{
    llvmr_spend(run, 10 * length);
    Scratch scratch;
    double *numbers = begin_scratch(run, &scratch, length * (int64_t)sizeof(double));
    int64_t count = 0;
    bool has_minus_zero = false;
    for (int64_t at = 0; numbers && at < length; at++) {
        double number = numbers[count] = number_in(source, mode, at);
        has_minus_zero |= number == 0 && signbit(number);
        count += !isnan(number);
    }
    bool is_known = count > 0 && (skips_na || count == length);
    double *middle = is_known ? new_result(run, slot, MODE_DOUBLE, 2) : NULL;
    if (middle) {
        int64_t rank = (count - 1) / 2;
        select_rank(numbers, count, rank);
        middle[0] = numbers[rank];
        middle[1] = numbers[count / 2];
        for (int64_t at = rank + 1; count % 2 == 0 && at < count; at++)
            middle[1] = numbers[at] < middle[1] ? numbers[at] : middle[1];
    }
    end_scratch(run, &scratch);
    /* Which of two zeros is in the middle depends on R's own way of selecting. */
    return !middle || (has_minus_zero && middle[0] == 0) ? -1 : 2 - count % 2;
}
