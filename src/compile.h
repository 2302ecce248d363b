/* The runtime of functions from compileFunction(). Compiled code and R's API may both leave by a
 * jump, so all of this is C, and all memory is R's: an error leaks nothing. */

#ifndef LLVMR_COMPILE_H
#define LLVMR_COMPILE_H

#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>

#define R_NO_REMAP
#include <R_ext/Visibility.h>
#include <Rinternals.h>

/* These mirror compile/src/emit/values.rs. */
enum { TAG_NULL, TAG_LOGICAL, TAG_INTEGER, TAG_DOUBLE };
enum { LENT = 1, REFERENCE = 2 };

/* The elements of a vector, or with a `width` of 0, any R object. */
typedef struct Buffer {
    int64_t references;
    void *data;
    int64_t length, rows, cols, tag, capacity;
    /* Compiled code sees only the fields above. */
    int width, size_class;
    R_xlen_t slot; /* Where `object` is protected, or -1. */
    SEXP object;   /* Null if the elements follow this header. */
    struct Buffer *next;
} Buffer;

enum { SIZE_CLASSES = 10, SPARES = 4, LONGEST_DESCRIPTION = 2048 };

/* The work between checks for an interrupt, and the calls between checks of the stack. */
enum { FUEL = 1 << 16, DEPTH_STEP = 16 };

/* One attempt at a call. */
typedef struct {
    int64_t fuel, depth_mark;
    void *globals;
    int64_t random_is_live, tag;
    /* Compiled code sees only the fields above. */
    SEXP specialisation, *inputs;
    SEXP handle; /* Null, or an external pointer to this run, which is cleared when it ends. */
    char *arena;
    size_t arena_left;
    Buffer *pool[SIZE_CLASSES], *spares[SPARES], *unused_slots;
    int next_spare;
    bool uses_blas; /* Set once options(matprod) is seen to allow it. */
    SEXP slots, chunks, result;
    PROTECT_INDEX slots_index, chunks_index, result_index;
    R_xlen_t slots_used;
    double outputs, outputs_to_skip;
    jmp_buf restart;
    int64_t failed_site;
    char observed[LONGEST_DESCRIPTION];
} Run;

/* The elements of a specialisation, as linkSpecialisation() in R/compile-link.R lists them. */
enum {
    ENTRY, WRITE_BACK, CONSTANTS, SIGNATURE, INPUT_FUNCTIONS, GLOBALS, FUNCTIONS, UNBOUND,
    USES_RANDOM, WARNS
};

NORET attribute_hidden void llvmr_fail(Run *run, int64_t site);
attribute_hidden void llvmr_pause_random(Run *run);
attribute_hidden Buffer *llvmr_new(Run *run, int64_t width, int64_t length);
attribute_hidden Buffer *llvmr_hold(Run *run, SEXP object, bool protect);
attribute_hidden void llvmr_release(Run *run, Buffer *buffer);
attribute_hidden SEXP llvmr_scalar(double value, int64_t tag);
attribute_hidden bool llvmr_is_bare(SEXP object);
attribute_hidden void llvmr_describe(SEXP object, char *description);
attribute_hidden bool llvmr_matches(SEXP object, const char **pattern);

#endif
