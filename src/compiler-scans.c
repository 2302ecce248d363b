/* Summaries and running summaries of stored vectors. */

#include "compiler-numbers.h"

typedef double Doubles __attribute__((vector_size(16), aligned(8), may_alias));
typedef int Integers __attribute__((vector_size(16), aligned(4), may_alias));
typedef int64_t Lanes __attribute__((vector_size(16)));

enum { VECTORS_AT_ONCE = 4 };

/* Whether a block has no number that is better than `best`, and none that is missing. */
static inline bool is_settled(const void *data, int64_t mode, int64_t at, double best, bool least)
{
    Lanes fine = {-1, -1};
#pragma GCC unroll 4
    for (int vector = 0; vector < VECTORS_AT_ONCE; vector++) {
        if (mode == MODE_DOUBLE) {
            Doubles some = ((const Doubles *)((const double *)data + at))[vector];
            fine &= (Lanes)(least ? some >= best : some <= best);
        } else {
            Integers some = ((const Integers *)((const int *)data + at))[vector];
            fine &= (Lanes)(least ? some >= (int)best : (some <= (int)best) & (some != NA_INTEGER));
        }
    }
    return (fine[0] & fine[1]) == -1;
}

/* A new extreme is rare, so most blocks are passed over with a few comparisons. */
static inline __attribute__((always_inline)) int64_t extreme_in(const void *data, int64_t mode,
                                                                int64_t length, bool least,
                                                                bool skips_na)
{
    const int64_t block = VECTORS_AT_ONCE * (mode == MODE_DOUBLE ? 2 : 4);
    int64_t found = 0;
    while (skips_na && found < length && isnan(number_in(data, mode, found)))
        found++;
    if (found == length || isnan(number_in(data, mode, found)))
        return -1;
    double best = number_in(data, mode, found);
    for (int64_t start = found + 1; start < length; start += block) {
        int64_t end = start + block < length ? start + block : length;
        if (end - start == block && is_settled(data, mode, start, best, least))
            continue;
        for (int64_t at = start; at < end; at++) {
            double number = number_in(data, mode, at);
            if (least ? number >= best : number <= best)
                continue;
            if (!isnan(number))
                best = number, found = at;
            else if (!skips_na)
                return -1;
        }
    }
    return found;
}

int64_t llvmr_find_extreme(Run *run, Slot *slots, const void *source, int64_t mode, int64_t length,
                           int64_t least, int64_t skips_na)
{
    if (mode == MODE_DOUBLE)
        return least ? extreme_in(source, MODE_DOUBLE, length, true, skips_na)
                     : extreme_in(source, MODE_DOUBLE, length, false, skips_na);
    return least ? extreme_in(source, MODE_INTEGER, length, true, skips_na)
                 : extreme_in(source, MODE_INTEGER, length, false, skips_na);
}

int64_t llvmr_running_extreme(Run *run, Slot *slots, Slot *slot, const void *source, int64_t mode,
                              int64_t length, int64_t least)
{
    llvmr_spend(run, length);
    void *result = new_result(run, slot, mode == MODE_DOUBLE ? mode : MODE_INTEGER, length);
    double best = least ? R_PosInf : R_NegInf;
    for (int64_t at = 0; result && at < length; at++) {
        double number = number_in(source, mode, at);
        if (isnan(number))
            return false;
        best = (least ? best < number : best > number) ? best : number;
        if (mode == MODE_DOUBLE)
            ((double *)result)[at] = best;
        else
            ((int *)result)[at] = (int)best;
    }
    return result != NULL;
}
