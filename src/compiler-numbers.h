/* What the routines that compute on plain numbers share. */

#include <R_ext/Arith.h>
#include <math.h>
#include <string.h>

#include "compiler.h"

/* Working memory for the length of a routine: on the stack if it is little, and otherwise R's. */
typedef struct {
    Slot slot;
    double few[256];
} Scratch;

/* NULL if there is no such memory. Either way it must be given back with `end_scratch()`. */
static inline void *begin_scratch(Run *run, Scratch *scratch, int64_t bytes)
{
    scratch->slot.buffer = NULL;
    if (bytes <= (int64_t)sizeof scratch->few)
        return scratch->few;
    int64_t words = bytes / (int64_t)sizeof(double) + 1;
    bool allocated = llvmr_allocate(run, run->slots, &scratch->slot, MODE_DOUBLE, words);
    return allocated ? scratch->slot.payload[0].pointer : NULL;
}

static inline void end_scratch(Run *run, Scratch *scratch)
{
    if (scratch->slot.buffer)
        llvmr_release(run, run->slots, &scratch->slot);
}

/* The data of a new vector in `slot`, or NULL. */
static inline void *new_result(Run *run, Slot *slot, int64_t mode, int64_t length)
{
    return llvmr_allocate(run, run->slots, slot, mode, length) ? slot->payload[0].pointer : NULL;
}

static inline double number_in(const void *data, int64_t mode, int64_t at)
{
    if (mode == MODE_DOUBLE)
        return ((const double *)data)[at];
    int whole = ((const int *)data)[at];
    return whole == NA_INTEGER ? NA_REAL : whole;
}

static inline void copy_number(void *target, int64_t to, const void *source, int64_t from,
                               int64_t mode)
{
    if (mode == MODE_DOUBLE)
        ((double *)target)[to] = ((const double *)source)[from];
    else
        ((int *)target)[to] = ((const int *)source)[from];
}

/* Copies the upper triangle of a square matrix to the lower. */
static inline void mirror_upper(double *matrix, int64_t order)
{
    for (int64_t column = 0; column < order; column++)
        for (int64_t row = column + 1; row < order; row++)
            matrix[row + column * order] = matrix[column + row * order];
}

/* compiler-product.c: whether there are any numbers, and all are far from overflowing. */
bool llvmr_are_moderate(const double *numbers, int64_t count);
