/* Shortcuts that compare strings: `==`, `!=`, match(), %in%, is.na() and identical(). */

#include <math.h>
#include <string.h>

#include "compiler-shortcuts.h"

/* For so few keys, or so short a table, a hash table does not pay. */
enum { FEW_KEYS = 8 };

/* Whether the strings are equal only if they are the same object. */
static bool are_comparable(SEXP one, SEXP other)
{
    return one == other || llvmr_is_ascii(one) || llvmr_is_ascii(other) ||
           (Rf_getCharCE(one) == CE_UTF8 && Rf_getCharCE(other) == CE_UTF8);
}

SEXP llvmr_compare_strings(const Call *call)
{
    Vector x, y;
    if (call->count != 2 || !llvmr_read_strings(lent_value(&call->operands[0]), &x) ||
        !llvmr_read_strings(lent_value(&call->operands[1]), &y) || !x.length || !y.length ||
        (x.length != y.length && x.length != 1 && y.length != 1))
        return NULL;
    int64_t length = x.length > y.length ? x.length : y.length;
    const SEXP *names = x.names && x.length == length ? x.names
                        : y.length == length          ? y.names
                                                      : NULL;
    bool is_single = length == 1 && !names, wants_equal = call->shortcut == SHORTCUT_EQUAL;
    SEXP result = is_single ? R_NilValue : llvmr_new_vector(call, LGLSXP, length);
    if (!result)
        return NULL;
    int single = 0, *truths = is_single ? &single : LOGICAL(result);
    /* Where the shorter is one string in ASCII, the others need no look. */
    const Vector *shorter = x.length < y.length ? &x : &y;
    bool is_settled = shorter->length == 1 && llvmr_is_ascii(element_at(shorter, 0));
    for (int64_t at = 0; at < length; at++) {
        SEXP one = element_at(&x, x.length > 1 ? at : 0),
             other = element_at(&y, y.length > 1 ? at : 0);
        if (!is_settled && !are_comparable(one, other))
            return NULL;
        truths[at] =
            one == NA_STRING || other == NA_STRING ? NA_LOGICAL : (one == other) == wants_equal;
    }
    return is_single ? llvmr_give_number(call, LGLSXP, single == NA_LOGICAL ? NA_REAL : single)
                     : llvmr_with_names(result, names);
}

static bool are_unicode(const SEXP *strings, int64_t length)
{
    for (int64_t at = 0; at < length; at++)
        if (!is_unicode(strings[at]))
            return false;
    return true;
}

/* The first position of each key in a table, from 0; or -1. */
bool llvmr_match_strings(const Vector *keys, const SEXP *table, int64_t length, int *positions)
{
    bool are_ascii = true;
    for (int64_t at = 0; are_ascii && at < keys->length; at++)
        are_ascii = llvmr_is_ascii(element_at(keys, at));
    if (length > LONGEST_RESULT ||
        (!are_ascii && !(are_unicode(keys->data, keys->length) && are_unicode(table, length))))
        return false;
    if (keys->length <= FEW_KEYS || length <= FEW_KEYS) {
        for (int64_t at = 0; at < keys->length; at++) {
            int position = 0;
            while (position < length && table[position] != element_at(keys, at))
                position++;
            positions[at] = position < length ? position : -1;
        }
        return true;
    }
    uint64_t size = 32;
    while (size < 2 * (uint64_t)length)
        size *= 2;
    int *places = memset(R_alloc(size, sizeof(int)), -1, size * sizeof(int));
    for (int64_t at = -length; at < keys->length; at++) {
        SEXP chars = at < 0 ? table[length + at] : element_at(keys, at);
        uint64_t place = address_hash(chars) & (size - 1);
        while (places[place] >= 0 && table[places[place]] != chars)
            place = (place + 1) & (size - 1);
        if (at >= 0)
            positions[at] = places[place];
        else if (places[place] < 0)
            places[place] = (int)(length + at);
    }
    return true;
}

SEXP llvmr_match_in(const Call *call)
{
    Vector x, table;
    int64_t absent = NA_INTEGER;
    if (!llvmr_read_vector(formal_of(call, 0), &x) || x.type != STRSXP ||
        !llvmr_read_vector(formal_of(call, 1), &table) ||
        (table.type != STRSXP && table.type != NILSXP) ||
        (formal_of(call, 2) && !llvmr_read_whole(formal_of(call, 2), &absent)))
        return NULL;
    SEXPTYPE type = call->shortcut == SHORTCUT_IS_IN ? LGLSXP : INTSXP;
    SEXP result = x.length == 1 ? R_NilValue : llvmr_new_vector(call, type, x.length);
    if (!result)
        return NULL;
    int single, *found = x.length == 1 ? &single : INTEGER(result);
    PROTECT(result);
    bool is_matched = llvmr_match_strings(&x, table.data, table.length, found);
    UNPROTECT(1);
    if (!is_matched)
        return NULL;
    call->run->unpolled += table.length;
    for (int64_t at = 0; at < x.length; at++)
        found[at] = type == LGLSXP ? found[at] >= 0 : found[at] < 0 ? (int)absent : found[at] + 1;
    return x.length == 1 ? llvmr_give_number(call, type, single == NA_INTEGER ? NA_REAL : single)
                         : result;
}

static bool measure_absence(SEXP chars, const void *unused, double *number)
{
    *number = chars == NA_STRING;
    return true;
}

SEXP llvmr_is_na(const Call *call)
{
    Vector x;
    return llvmr_read_strings(formal_of(call, 0), &x)
               ? llvmr_measure_each(call, &x, LGLSXP, measure_absence, NULL)
               : NULL;
}

SEXP llvmr_identical(const Call *call)
{
    Vector x, y;
    if (!llvmr_read_vector(formal_of(call, 0), &x) || !llvmr_read_vector(formal_of(call, 1), &y))
        return NULL;
    bool same = x.type == y.type && x.length == y.length;
    if (same && (x.type == VECSXP || x.names || y.names || x.is_matrix || y.is_matrix ||
                 x.length > LONGEST_RESULT))
        return NULL;
    for (int64_t at = 0; same && at < x.length; at++) {
        if (x.type == STRSXP ? !are_comparable(element_at(&x, at), element_at(&y, at))
                             : isnan(double_at(&x, at)))
            return NULL;
        same = x.type == STRSXP ? element_at(&x, at) == element_at(&y, at)
                                : double_at(&x, at) == double_at(&y, at);
        call->run->unpolled++;
    }
    return llvmr_give_number(call, LGLSXP, same);
}
