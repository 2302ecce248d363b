/* R's generator, and `sample()`. The algorithms are those that fix R's stream of numbers. */

#include <R_ext/Random.h>
#include <R_ext/Utils.h>
#include <math.h>
#include <string.h>

#include "compiler.h"

/* Whether R reads this .Random.seed without a warning, and draws without calling a package. */
static bool is_ordinary_seed(SEXP seed)
{
    /* By the kind of generator. The sixth is the user's own. */
    static const int LENGTHS[] = {4, 3, 3, 626, 102, 0, 102, 7};
    enum { KINDS = sizeof LENGTHS / sizeof *LENGTHS, USER_NORMAL = 3, LAST_NORMAL = 5 };
    if (TYPEOF(seed) != INTSXP || ALTREP(seed) || XLENGTH(seed) < 3)
        return false;
    int code = INTEGER(seed)[0], kind = code % 100, normal = code / 100 % 100;
    return code >= 0 && code <= 11000 && kind < KINDS && XLENGTH(seed) == LENGTHS[kind] &&
           normal != USER_NORMAL && normal <= LAST_NORMAL;
}

/* .Random.seed, or NULL if only R may draw from it. */
SEXP llvmr_ordinary_seed(void)
{
    Lookup lookup = {.purpose = LOOKUP_LOCAL, .symbol = R_SeedsSymbol};
    Found seed;
    llvmr_resolve(&lookup, R_GlobalEnv, R_GlobalEnv, NULL, &seed);
    bool is_ordinary = seed.form == FORM_OBJECT && is_ordinary_seed(seed.value) &&
                       !R_BindingIsLocked(R_SeedsSymbol, R_GlobalEnv);
    return is_ordinary ? seed.value : NULL;
}

int64_t llvmr_start_drawing(Run *run, Slot *slots)
{
    if (run->is_drawing)
        return true;
    if (!llvmr_ordinary_seed())
        return false;
    GetRNGstate();
    return run->is_drawing = true;
}

/* Gives the seed back to R, and tells whether the run had it. */
bool llvmr_stop_drawing(Run *run)
{
    bool was_drawing = run->is_drawing;
    if (was_drawing)
        PutRNGstate();
    run->is_drawing = false;
    return was_drawing;
}

/* Undoes llvmr_stop_drawing(), once R has had its turn. */
void llvmr_resume_drawing(Run *run, bool was_drawing)
{
    if (was_drawing)
        GetRNGstate();
    run->is_drawing = was_drawing;
}

/* The numbers from 1 to `count`, in a slot of their own. */
static int *population(Run *run, Slot *slot, int64_t count)
{
    if (!llvmr_allocate(run, run->slots, slot, MODE_INTEGER, count))
        return NULL;
    int *all = slot->payload[0].pointer;
    for (int64_t at = 0; at < count; at++)
        all[at] = (int)at + 1;
    return all;
}

int64_t llvmr_sample(Run *run, Slot *slots, Slot *slot, int64_t count, int64_t size,
                     int64_t replace)
{
    llvmr_spend(run, 20 * size + (replace ? 0 : count));
    if ((!replace && size > count) || !llvmr_allocate(run, slots, slot, MODE_INTEGER, size))
        return false;
    Slot scratch = {0};
    int *drawn = slot->payload[0].pointer,
        *left = replace ? NULL : population(run, &scratch, count);
    if (!replace && !left)
        return false;
    for (int64_t draw = 0; draw < size; draw++) {
        int at = (int)R_unif_index((double)count);
        drawn[draw] = replace ? at + 1 : left[at];
        if (!replace)
            left[at] = left[--count];
    }
    llvmr_release(run, slots, &scratch);
    return true;
}

/* Scales weights to sum to 1. Fails where R would raise an error, or change to the alias method. */
static bool normalise(double *shares, const double *weights, int64_t count, int64_t least_positive)
{
    enum { MOST_HEAVY = 200 };
    double total = 0;
    int64_t positive = 0, heavy = 0;
    for (int64_t at = 0; at < count; at++) {
        if (!(weights[at] >= 0 && isfinite(weights[at])))
            return false;
        positive += weights[at] > 0;
        total += weights[at];
    }
    for (int64_t at = 0; at < count; at++)
        heavy += (double)count * (shares[at] = weights[at] / total) > 0.1;
    return positive >= least_positive && isfinite(total) && heavy <= MOST_HEAVY;
}

/* Inverts the distribution, heaviest first. */
static void draw_weighted(int *drawn, int64_t size, int *left, double *shares, int count,
                          bool replace)
{
    revsort(shares, left, count);
    double mass = 1;
    for (int64_t draw = 0; draw < size; draw++) {
        double target = mass * unif_rand(), sum = shares[0];
        int at = 0;
        while (at < count - 1 && target > sum)
            sum += shares[++at];
        drawn[draw] = left[at];
        if (!replace) {
            mass -= shares[at];
            count--;
            memmove(shares + at, shares + at + 1, (size_t)(count - at) * sizeof *shares);
            memmove(left + at, left + at + 1, (size_t)(count - at) * sizeof *left);
        }
    }
}

int64_t llvmr_sample_weighted(Run *run, Slot *slots, Slot *slot, int64_t count, int64_t size,
                              int64_t replace, const double *weights)
{
    llvmr_spend(run, (20 + size) * count);
    Slot numbers = {0}, shares = {0};
    int *left = population(run, &numbers, count);
    bool ready = left && llvmr_allocate(run, slots, &shares, MODE_DOUBLE, count) &&
                 llvmr_allocate(run, slots, slot, MODE_INTEGER, size) &&
                 normalise(shares.payload[0].pointer, weights, count, replace ? 1 : size);
    if (ready)
        draw_weighted(slot->payload[0].pointer, size, left, shares.payload[0].pointer, (int)count,
                      replace);
    llvmr_release(run, slots, &numbers);
    llvmr_release(run, slots, &shares);
    return ready;
}
