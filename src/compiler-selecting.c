/* Shortcuts that select, replace, reorder and name elements. What would select an NA is R's. */

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compiler-shortcuts.h"

static bool make_room(Positions *positions, int64_t most)
{
    if (most > LONGEST_RESULT)
        return false;
    bool is_few = most <= (int64_t)(sizeof positions->few / sizeof(int));
    positions->at = is_few ? positions->few : (int *)R_alloc((size_t)most, sizeof(int));
    positions->count = 0;
    return true;
}

static bool select_run(Positions *positions, int64_t first, int64_t step, int64_t count)
{
    if (!make_room(positions, count))
        return false;
    for (positions->count = count; count-- > 0;)
        positions->at[count] = (int)(first + count * step);
    return true;
}

static bool select_by_truth(Positions *positions, const Vector *index, int64_t extent)
{
    if (index->length > extent || (index->length == 0 && extent > 0) ||
        !make_room(positions, extent))
        return false;
    for (int64_t at = 0; at < extent; at++) {
        int truth = integer_at(index, recycled(index, at));
        if (truth == NA_LOGICAL)
            return false;
        positions->at[positions->count] = (int)at;
        positions->count += truth != 0;
    }
    return true;
}

static bool select_all_but(Positions *positions, const Vector *index, int64_t extent)
{
    if (index->length > LONGEST_RESULT || !select_run(positions, 0, 1, extent))
        return false;
    for (int64_t at = 0; at < index->length; at++) {
        double number = -double_at(index, at);
        if (!(number >= 1 && number < (double)extent + 1))
            return false;
        positions->at[(int64_t)number - 1] = -1;
    }
    positions->count = 0;
    for (int64_t at = 0; at < extent; at++)
        if (positions->at[at] >= 0)
            positions->at[positions->count++] = (int)at;
    return true;
}

static bool select_by_name(Positions *positions, const Vector *index, int64_t extent,
                           const SEXP *names)
{
    if (!names || !make_room(positions, index->length) ||
        !llvmr_match_strings(index, names, extent, positions->at))
        return false;
    for (; positions->count < index->length; positions->count++) {
        SEXP key = element_at(index, positions->count);
        if (positions->at[positions->count] < 0 || key == NA_STRING || key == R_BlankString)
            return false;
    }
    return true;
}

bool llvmr_select_by(Positions *positions, const Slot *lent, int64_t extent, const SEXP *names)
{
    Vector index;
    if (form_of(lent) == FORM_UNBOUND)
        return select_run(positions, 0, 1, extent);
    if (!llvmr_read_vector(lent_value(lent), &index) || index.is_matrix)
        return false;
    if (index.type == STRSXP)
        return select_by_name(positions, &index, extent, names);
    if (index.type == LGLSXP)
        return select_by_truth(positions, &index, extent);
    if (!has_numbers(&index))
        return false;
    if (index.length > 0 && double_at(&index, 0) < 0)
        return select_all_but(positions, &index, extent);
    if (!make_room(positions, index.length))
        return false;
    for (int64_t at = 0; at < index.length; at++) {
        double number = double_at(&index, at);
        if (!(number >= 1 && number < (double)extent + 1))
            return false;
        positions->at[at] = (int)number - 1;
    }
    positions->count = index.length;
    return true;
}

/* Fills `to` from `start` with the elements of `x` that lie at these positions from `offset`. */
static void gather(SEXP to, int64_t start, const Vector *x, int64_t offset, const Positions *from)
{
    if (x->type == STRSXP) {
        for (int64_t at = 0; at < from->count; at++)
            SET_STRING_ELT(to, start + at, element_at(x, offset + from->at[at]));
    } else if (x->type == VECSXP) {
        for (int64_t at = 0; at < from->count; at++)
            SET_VECTOR_ELT(to, start + at, element_at(x, offset + from->at[at]));
    } else if (x->type == REALSXP) {
        double *doubles = REAL(to) + start;
        for (int64_t at = 0; at < from->count; at++)
            doubles[at] = double_at(x, offset + from->at[at]);
    } else {
        int *integers = INTEGER(to) + start;
        for (int64_t at = 0; at < from->count; at++)
            integers[at] = integer_at(x, offset + from->at[at]);
    }
}

static SEXP labels_at(const SEXP *labels, const Positions *positions)
{
    if (!labels)
        return R_NilValue;
    SEXP result = Rf_allocVector(STRSXP, positions->count);
    for (int64_t at = 0; at < positions->count; at++)
        SET_STRING_ELT(result, at, labels[positions->at[at]]);
    return result;
}

static SEXP with_names_at(SEXP result, const SEXP *names, const Positions *positions)
{
    if (names) {
        PROTECT(result);
        Rf_setAttrib(result, R_NamesSymbol, PROTECT(labels_at(names, positions)));
        UNPROTECT(2);
    }
    return result;
}

/* Of a vector that is not a list. */
static SEXP give_element(const Call *call, const Vector *x, int64_t at)
{
    return x->type == STRSXP ? element_at(x, at)
                             : llvmr_give_number(call, x->type, double_at(x, at));
}

static SEXP selected(const Call *call, const Vector *x, const Positions *positions)
{
    if (positions->count == 1 && !x->names && x->type != VECSXP)
        return give_element(call, x, positions->at[0]);
    SEXP result = llvmr_new_vector(call, x->type, positions->count);
    gather(result, 0, x, 0, positions);
    return with_names_at(result, x->names, positions);
}

static bool read_elements(const Slot *slot, Vector *x)
{
    return llvmr_read_vector(slot, x) && x->type != NILSXP;
}

static bool read_flat(const Slot *slot, Vector *x)
{
    return read_elements(slot, x) && !x->is_matrix;
}

static bool select_in_matrix(const Call *call, const Vector *x, Positions along[2])
{
    for (int side = 0; side < 2; side++)
        if (!x->is_matrix || call->operands[1 + side].name ||
            !llvmr_select_by(&along[side], &call->operands[1 + side], x->extents[side],
                             labels_along(x, side)) ||
            along[side].count == 0)
            return false;
    return true;
}

static SEXP subset_matrix(const Call *call, const Vector *x, bool drops)
{
    Positions along[2];
    if (!select_in_matrix(call, x, along))
        return NULL;
    int64_t extents[2] = {along[0].count, along[1].count};
    const SEXP *labels[2] = {labels_along(x, 0), labels_along(x, 1)};
    bool is_single = extents[0] == 1 && extents[1] == 1;
    /* One element has a name only if there is no choice. */
    if (drops && is_single && !labels[0] == !labels[1]) {
        if (x->type != VECSXP)
            return give_element(call, x, along[0].at[0] + along[1].at[0] * x->extents[0]);
        labels[0] = labels[1] = NULL;
    }
    SEXP result = llvmr_new_vector(call, x->type, extents[0] * extents[1]);
    if (!result)
        return NULL;
    for (int64_t column = 0; column < extents[1]; column++)
        gather(result, column * extents[0], x, along[1].at[column] * x->extents[0], &along[0]);
    if (drops && (extents[0] == 1 || extents[1] == 1)) {
        int kept = is_single ? !labels[0] : extents[0] == 1;
        return with_names_at(result, labels[kept], &along[kept]);
    }
    PROTECT(result);
    SEXP row_names = PROTECT(labels_at(labels[0], &along[0]));
    llvmr_set_dims(result, extents, row_names, PROTECT(labels_at(labels[1], &along[1])));
    UNPROTECT(3);
    return result;
}

SEXP llvmr_subset(const Call *call)
{
    Vector x;
    Positions positions;
    bool drops = true;
    int64_t indices = call->count - 1 - (formal_of(call, 0) != NULL);
    if (indices < 1 || !read_elements(lent_value(call->operands), &x) ||
        !llvmr_read_flag(formal_of(call, 0), &drops))
        return NULL;
    if (indices == 2)
        return subset_matrix(call, &x, drops);
    const Slot *index = &call->operands[1];
    bool applies = call->count == 2 && form_of(index) != FORM_UNBOUND &&
                   llvmr_select_by(&positions, index, x.length, x.names);
    return applies ? selected(call, &x, &positions) : NULL;
}

SEXP llvmr_matrix_element(const Call *call)
{
    Vector x;
    int64_t row, column;
    if (call->count != 3 || !read_elements(lent_value(call->operands), &x) || !x.is_matrix ||
        x.type == VECSXP || !llvmr_read_whole(lent_value(&call->operands[1]), &row) ||
        !llvmr_read_whole(lent_value(&call->operands[2]), &column) || row < 1 || column < 1 ||
        row > x.extents[0] || column > x.extents[1])
        return NULL;
    return give_element(call, &x, row - 1 + (column - 1) * x.extents[0]);
}

static SEXP without(const Call *call, const Vector *x, const Positions *removed)
{
    Positions kept;
    if (!select_run(&kept, 0, 1, x->length))
        return NULL;
    for (int64_t at = 0; at < removed->count; at++)
        kept.at[removed->at[at]] = -1;
    kept.count = 0;
    for (int64_t at = 0; at < x->length; at++)
        if (kept.at[at] >= 0)
            kept.at[kept.count++] = (int)at;
    return selected(call, x, &kept);
}

/* Of strings or lists. */
static void scatter(SEXP to, const Positions *positions, const Vector *value)
{
    for (int64_t at = 0; at < positions->count; at++) {
        SEXP element = element_at(value, recycled(value, at));
        if (value->type == STRSXP)
            SET_STRING_ELT(to, positions->at[at], element);
        else
            SET_VECTOR_ELT(to, positions->at[at], element);
    }
}

/* The operands of a replacement with one index. */
static bool read_replacement(const Call *call, Vector *x, Vector *value)
{
    return call->count == 3 && call->operands[2].name && read_flat(lent_value(call->operands), x) &&
           llvmr_read_vector(formal_of(call, 0), value);
}

SEXP llvmr_replace_subset(const Call *call)
{
    Vector x, value;
    Positions replaced, all;
    if (!read_replacement(call, &x, &value) ||
        !llvmr_select_by(&replaced, &call->operands[1], x.length, x.names) || replaced.count == 0)
        return NULL;
    if (x.type == VECSXP && value.type == NILSXP)
        return without(call, &x, &replaced);
    if (value.type != x.type || has_numbers(&x) || value.length == 0 ||
        replaced.count % value.length || !select_run(&all, 0, 1, x.length))
        return NULL;
    SEXP result = llvmr_new_vector(call, x.type, x.length);
    gather(result, 0, &x, 0, &all);
    call->run->tally.overhead += 5 * x.length;
    scatter(result, &replaced, &value);
    return llvmr_with_names(result, x.names);
}

int64_t llvmr_put_parts(Run *run, Slot *slots, Slot *to, Slot *operands)
{
    Vector x, value;
    Positions replaced;
    const Slot *source = lent_value(&operands[1]);
    if (!read_elements(to, &x) || !llvmr_read_vector(source, &value) || value.type != x.type ||
        has_numbers(&x) || form_of(to) == FORM_TEXT || value.length == 0 || value.data == x.data)
        return false;
    const void *allocations = vmaxget();
    bool applies = llvmr_select_by(&replaced, operands, x.length, x.names) &&
                   replaced.count % value.length == 0;
    vmaxset(allocations);
    if (!applies || !llvmr_make_writable(run, to, false, NULL, NULL))
        return false;
    /* That may have taken memory which must stay, so many positions are found afresh. */
    allocations = vmaxget();
    if (replaced.at != replaced.few && read_elements(to, &x))
        llvmr_select_by(&replaced, operands, x.length, x.names);
    scatter(object_of(to), &replaced, &value);
    vmaxset(allocations);
    run->unpolled += 5 * replaced.count;
    return true;
}

SEXP llvmr_remove_element(const Call *call)
{
    Vector x, value;
    Positions removed;
    int64_t position;
    if (!read_replacement(call, &x, &value) || x.type != VECSXP || value.type != NILSXP)
        return NULL;
    const Slot *index = lent_value(&call->operands[1]);
    /* Some of R's searches take a missing name for "NA". */
    bool is_single = form_of(index) == FORM_TEXT
                         ? strcmp(CHAR(index->payload[0].pointer), "NA") != 0
                         : llvmr_read_whole(index, &position) && position > 0;
    return is_single && llvmr_select_by(&removed, &call->operands[1], x.length, x.names)
               ? without(call, &x, &removed)
               : NULL;
}

SEXP llvmr_reverse(const Call *call)
{
    Vector x;
    Positions positions;
    return read_flat(formal_of(call, 0), &x) && select_run(&positions, x.length - 1, -1, x.length)
               ? selected(call, &x, &positions)
               : NULL;
}

static bool read_count(const Slot *slot, int64_t *count)
{
    return !slot || (llvmr_read_whole(slot, count) && *count >= 0 && *count <= LONGEST_RESULT);
}

SEXP llvmr_repeat(const Call *call)
{
    Vector x;
    Positions positions;
    int64_t times = 1, length = -1, each = 1;
    if (!read_flat(formal_of(call, 0), &x) || !read_count(formal_of(call, 1), &times) ||
        !read_count(formal_of(call, 2), &length) || !read_count(formal_of(call, 3), &each) ||
        x.length * each == 0 || x.length * each > LONGEST_RESULT)
        return NULL;
    length = length < 0 ? x.length * each * times : length;
    if (length == 0 || !make_room(&positions, length))
        return NULL;
    for (int64_t at = 0; positions.count < length; at = at + 1 < x.length ? at + 1 : 0)
        for (int64_t copy = 0; copy < each && positions.count < length; copy++)
            positions.at[positions.count++] = (int)at;
    return selected(call, &x, &positions);
}

SEXP llvmr_end(const Call *call)
{
    Vector x;
    Positions positions;
    int64_t count = 6;
    bool is_head = call->shortcut == SHORTCUT_HEAD;
    if (!read_flat(formal_of(call, 0), &x) ||
        (formal_of(call, 1) && !llvmr_read_whole(formal_of(call, 1), &count)) ||
        !llvmr_lacks_methods(call->run, NULL, is_head ? GENERIC_HEAD : GENERIC_TAIL))
        return NULL;
    count = count < 0 ? x.length + count : count;
    count = count < 0 ? 0 : count < x.length ? count : x.length;
    return select_run(&positions, is_head ? 0 : x.length - count, 1, count)
               ? selected(call, &x, &positions)
               : NULL;
}

typedef struct {
    double key;
    int position;
} Ranked;

static int compare_ranked(const void *one, const void *other)
{
    const Ranked *x = one, *y = other;
    return x->key != y->key ? (x->key < y->key ? -1 : 1) : x->position - y->position;
}

SEXP llvmr_sort_named(const Call *call)
{
    /* Beyond this, R's radix sort is as fast. */
    enum { LONGEST_SORTED = 256 };
    Vector x;
    Positions positions;
    Ranked ranked[LONGEST_SORTED];
    bool is_decreasing = false;
    if (!read_flat(formal_of(call, 0), &x) || !has_numbers(&x) || x.type == LGLSXP ||
        x.length == 0 || x.length > LONGEST_SORTED ||
        !llvmr_read_flag(formal_of(call, 1), &is_decreasing))
        return NULL;
    for (int at = 0; at < x.length; at++) {
        ranked[at] = (Ranked){is_decreasing ? -double_at(&x, at) : double_at(&x, at), at};
        if (isnan(ranked[at].key))
            return NULL;
    }
    qsort(ranked, (size_t)x.length, sizeof *ranked, compare_ranked);
    make_room(&positions, x.length);
    for (; positions.count < x.length; positions.count++)
        positions.at[positions.count] = ranked[positions.count].position;
    return selected(call, &x, &positions);
}

/* The positions themselves, with the names that `x` has there. */
static SEXP give_positions(const Call *call, const Vector *x, const Positions *positions)
{
    Vector from_one = {.type = INTSXP, .first = 1, .step = 1, .names = x->names};
    return selected(call, &from_one, positions);
}

SEXP llvmr_which(const Call *call)
{
    Vector x;
    Positions positions;
    if (!read_elements(formal_of(call, 0), &x) || x.type != LGLSXP || x.length == 0 ||
        !make_room(&positions, x.length))
        return NULL;
    for (int at = 0; at < x.length; at++) {
        positions.at[positions.count] = at;
        positions.count += integer_at(&x, at) == TRUE;
    }
    return give_positions(call, &x, &positions);
}

SEXP llvmr_which_extreme(const Call *call)
{
    Vector x;
    Positions positions;
    if (!read_elements(formal_of(call, 0), &x) || !has_numbers(&x) || x.length > LONGEST_RESULT)
        return NULL;
    double sign = call->shortcut == SHORTCUT_WHICH_MAX ? 1 : -1, best = 0;
    int64_t found = -1;
    for (int64_t at = 0; at < x.length; at++) {
        double number = sign * double_at(&x, at);
        if (found < 0 ? !isnan(number) : number > best) {
            best = number;
            found = at;
        }
    }
    call->run->unpolled += x.length;
    return found >= 0 && select_run(&positions, found, 1, 1) ? give_positions(call, &x, &positions)
                                                             : NULL;
}

SEXP llvmr_names(const Call *call)
{
    Vector x;
    Positions all;
    const Slot *slot = formal_of(call, 0);
    if (!llvmr_read_vector(slot, &x))
        return NULL;
    if (!x.names)
        return R_NilValue;
    if (!is_numbers(form_of(slot)))
        return Rf_getAttrib(object_of(slot), R_NamesSymbol);
    /* R has the vector that long names lie in, and need not copy them. */
    bool is_short = x.length <= (int64_t)(sizeof all.few / sizeof(int));
    return is_short && select_run(&all, 0, 1, x.length) ? labels_at(x.names, &all) : NULL;
}

SEXP llvmr_set_names(const Call *call)
{
    Vector x, names;
    Positions all;
    if (!read_flat(formal_of(call, 0), &x) || !llvmr_read_vector(formal_of(call, 1), &names) ||
        (names.type != NILSXP && (names.type != STRSXP || names.length != x.length)) ||
        names.names || names.is_matrix || !select_run(&all, 0, 1, x.length))
        return NULL;
    x.names = names.data;
    return selected(call, &x, &all);
}
