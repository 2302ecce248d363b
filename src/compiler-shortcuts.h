/* Shortcuts: the common cases of R's pure functions, on operands in whatever form they have.
 *
 * A shortcut gives a new object, or a CHARSXP for one string, or what llvmr_give_number() does. It
 * gives NULL to leave the call to R, as it must wherever R would signal a condition, and wherever
 * versions of R or locales may differ. It changes no operand, and may use R_alloc(). */

#include <R_ext/Arith.h>

#include "compiler.h"

/* A failed allocation is R's to report, and interrupts wait, so longer results are left to R. */
enum { LONGEST_RESULT = 1 << 22 };

typedef struct {
    Run *run;
    Slot *to;
    Shortcut shortcut;
    /* The arguments are these operands, or else the elements of a list. */
    const Slot *operands;
    const SEXP *elements, *element_names;
    int64_t count;
    /* A byte for each formal: the position of its operand from 1, or 0. */
    uint64_t layout;
} Call;

/* NULL, numbers, strings or a list, with no attributes but names, or a matrix's. It may point into
 * itself, so it is not to be copied. */
typedef struct {
    SEXPTYPE type;
    int64_t length;
    /* A range has none. */
    const void *data;
    int64_t first, step;
    const SEXP *names;
    bool is_matrix;
    int64_t extents[2];
    /* NULL if there are none. */
    SEXP dimnames;
    union {
        int integers[PAYLOAD_WORDS];
        double doubles[PAYLOAD_WORDS];
        SEXP text;
    } few;
} Vector;

/* Positions from 0. It may point into itself. */
typedef struct {
    int *at;
    int64_t count;
    int few[256];
} Positions;

static inline const Slot *lent_value(const Slot *lent)
{
    return form_of(lent) == FORM_LENT ? lent->lender : lent;
}
/* NULL if the call has none for this formal. */
static inline const Slot *formal_of(const Call *call, int formal)
{
    int position = call->layout >> 8 * formal & 255;
    return position ? lent_value(&call->operands[position - 1]) : NULL;
}
static inline bool has_numbers(const Vector *x)
{
    return x->type == LGLSXP || x->type == INTSXP || x->type == REALSXP;
}
static inline double double_at(const Vector *x, int64_t at)
{
    if (!x->data)
        return (double)(x->first + at * x->step);
    if (x->type == REALSXP)
        return ((const double *)x->data)[at];
    int number = ((const int *)x->data)[at];
    return number == NA_INTEGER ? NA_REAL : number;
}
/* Of logicals or integers. */
static inline int integer_at(const Vector *x, int64_t at)
{
    return x->data ? ((const int *)x->data)[at] : (int)(x->first + at * x->step);
}
/* Of strings or a list. */
static inline SEXP element_at(const Vector *x, int64_t at) { return ((const SEXP *)x->data)[at]; }
static inline int64_t recycled(const Vector *x, int64_t at)
{
    return at < x->length ? at : x->length == 1 ? 0 : at % x->length;
}
/* Two such strings are equal only if they are the same object. */
static inline bool is_unicode(SEXP chars)
{
    return llvmr_is_ascii(chars) || Rf_getCharCE(chars) == CE_UTF8;
}
static inline const SEXP *labels_along(const Vector *x, int dimension)
{
    SEXP labels = x->dimnames ? VECTOR_ELT(x->dimnames, dimension) : R_NilValue;
    return labels == R_NilValue ? NULL : STRING_PTR_RO(labels);
}

/* compiler-shortcuts.c: operands and results. Each reader fails for a slot that is NULL. */
bool llvmr_try_shortcut(const Call *call, bool *is_received);
bool llvmr_read_vector(const Slot *slot, Vector *x);
bool llvmr_read_object(SEXP object, Vector *x);
bool llvmr_read_argument(const Call *call, int64_t at, Vector *x, SEXP *tag);
bool llvmr_read_strings(const Slot *slot, Vector *x);
SEXP llvmr_read_text(const Slot *slot);
bool llvmr_read_whole(const Slot *slot, int64_t *whole);
bool llvmr_read_flag(const Slot *slot, bool *flag);
SEXP llvmr_new_vector(const Call *call, SEXPTYPE type, int64_t length);
SEXP llvmr_give_number(const Call *call, SEXPTYPE type, double number);
typedef bool Measure(SEXP chars, const void *context, double *number);
SEXP llvmr_measure_each(const Call *call, const Vector *x, SEXPTYPE type, Measure *measure,
                        const void *context);
SEXP llvmr_with_names(SEXP result, const SEXP *names);
void llvmr_set_dims(SEXP matrix, const int64_t extents[2], SEXP row_names, SEXP column_names);

/* compiler-writing.c: making strings. */
SEXP llvmr_make_chars(const char *bytes, int64_t size);
SEXP llvmr_string_at(Run *run, const Vector *x, int64_t at);

/* compiler-selecting.c */
bool llvmr_select_by(Positions *positions, const Slot *index, int64_t extent, const SEXP *names);

/* compiler-comparing.c */
bool llvmr_match_strings(const Vector *keys, const SEXP *table, int64_t length, int *positions);

#define DECLARE(function) SEXP function(const Call *call);
#define EACH_SHORTCUT(X)                                                                           \
    X(llvmr_paste)                                                                                 \
    X(llvmr_sprintf) X(llvmr_as_character) X(llvmr_from_code_points) X(llvmr_substring)            \
        X(llvmr_replace_substring) X(llvmr_count_characters) X(llvmr_split) X(llvmr_code_points)   \
            X(llvmr_translate) X(llvmr_has_affix) X(llvmr_parse_numbers) X(llvmr_subset)           \
                X(llvmr_matrix_element) X(llvmr_replace_subset) X(llvmr_remove_element)            \
                    X(llvmr_reverse) X(llvmr_repeat) X(llvmr_end) X(llvmr_sort_named)              \
                        X(llvmr_which) X(llvmr_which_extreme) X(llvmr_names) X(llvmr_set_names)    \
                            X(llvmr_concatenate) X(llvmr_append) X(llvmr_unlist) X(llvmr_simplify) \
                                X(llvmr_bind) X(llvmr_lengths) X(llvmr_compare_strings)            \
                                    X(llvmr_match_in) X(llvmr_is_na) X(llvmr_identical)
EACH_SHORTCUT(DECLARE)
#undef DECLARE
