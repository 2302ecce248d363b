/* Chooses a shortcut, reads its operands, and hands its result to native code. */

#include <limits.h>
#include <math.h>

#include "compiler-shortcuts.h"

static bool are_bare_labels(SEXP labels)
{
    return labels == R_NilValue || (TYPEOF(labels) == STRSXP && !llvmr_attribute_count(labels));
}

static bool read_dimnames(SEXP dimnames, Vector *x)
{
    x->dimnames = dimnames;
    return !llvmr_attribute_count(dimnames) && are_bare_labels(VECTOR_ELT(dimnames, 0)) &&
           are_bare_labels(VECTOR_ELT(dimnames, 1)) && (labels_along(x, 0) || labels_along(x, 1));
}

static bool read_attributes(SEXP object, Vector *x)
{
    R_xlen_t count = llvmr_attribute_count(object);
    if (count == 0 || Rf_isS4(object))
        return !Rf_isS4(object);
    SEXP dims = Rf_getAttrib(object, R_DimSymbol);
    if (dims == R_NilValue) {
        SEXP names = Rf_getAttrib(object, R_NamesSymbol);
        if (count > 1 || names == R_NilValue || !are_bare_labels(names))
            return false;
        x->names = STRING_PTR_RO(names);
        return true;
    }
    if (TYPEOF(dims) != INTSXP || XLENGTH(dims) != 2 || llvmr_attribute_count(dims))
        return false;
    x->is_matrix = true;
    x->extents[0] = INTEGER_ELT(dims, 0);
    x->extents[1] = INTEGER_ELT(dims, 1);
    SEXP dimnames = Rf_getAttrib(object, R_DimNamesSymbol);
    return dimnames == R_NilValue ? count == 1 : count == 2 && read_dimnames(dimnames, x);
}

static void start_reading(Vector *x, SEXPTYPE type, int64_t length, const void *data)
{
    x->type = type;
    x->length = length;
    x->data = data;
    x->names = NULL;
    x->dimnames = NULL;
    x->is_matrix = false;
}

bool llvmr_read_object(SEXP object, Vector *x)
{
    SEXPTYPE type = (SEXPTYPE)TYPEOF(object);
    start_reading(x, type, 0, NULL);
    if (type == NILSXP)
        return true;
    if (!has_numbers(x) && type != STRSXP && type != VECSXP)
        return false;
    x->length = XLENGTH(object);
    x->data = DATAPTR_OR_NULL(object);
    if (!x->data && type != VECSXP && x->length <= LONGEST_RESULT / 64)
        x->data = DATAPTR_RO(object);
    return x->data && x->length < INT_MAX && read_attributes(object, x);
}

static bool read_numbers(const Slot *slot, Vector *x)
{
    Form form = form_of(slot);
    start_reading(x, llvmr_vector_type(mode_of(slot->tag)), llvmr_length_of(slot),
                  form == FORM_VECTOR ? slot->payload[0].pointer : NULL);
    x->first = slot->payload[0].whole;
    x->step = slot->payload[1].whole;
    if (form == FORM_NUMBERS) {
        x->data = &x->few;
        for (int64_t at = 0; at < x->length; at++) {
            double number = llvmr_number_at(slot, at);
            if (x->type == REALSXP)
                x->few.doubles[at] = number;
            else
                x->few.integers[at] = isnan(number) ? NA_INTEGER : (int)number;
        }
    }
    void *labels = slot->tag & TAG_LABELLED ? slot->labels : NULL;
    if (form != FORM_VECTOR || count_of(slot->tag) == 0) {
        x->names = labels;
        return x->length < INT_MAX;
    }
    x->is_matrix = true;
    x->extents[0] = slot->payload[2].whole;
    x->extents[1] = slot->payload[3].whole;
    return count_of(slot->tag) == 2 && (!labels || read_dimnames(labels, x));
}

bool llvmr_read_vector(const Slot *slot, Vector *x)
{
    if (!slot || has_carrier(slot->tag))
        return false;
    Form form = form_of(slot);
    if (form == FORM_TEXT) {
        x->few.text = slot->payload[0].pointer;
        start_reading(x, STRSXP, 1, &x->few);
        return true;
    }
    if (is_numbers(form))
        return read_numbers(slot, x);
    if (form == FORM_NULL)
        return llvmr_read_object(R_NilValue, x);
    bool is_container = form == FORM_STRINGS || form == FORM_LIST;
    if ((!is_container && form != FORM_OBJECT) || !llvmr_read_object(object_of(slot), x))
        return false;
    /* The object may have room to spare. */
    if (is_container)
        x->length = slot->payload[1].whole;
    return true;
}

/* The tag is the argument's name, or NULL. */
bool llvmr_read_argument(const Call *call, int64_t at, Vector *x, SEXP *tag)
{
    if (!call->operands) {
        bool is_named = call->element_names && call->element_names[at] != R_BlankString;
        *tag = is_named ? call->element_names[at] : NULL;
        return (!*tag || (*tag != NA_STRING && llvmr_is_ascii(*tag))) &&
               llvmr_read_object(call->elements[at], x);
    }
    *tag = call->operands[at].name ? PRINTNAME(call->operands[at].name) : NULL;
    return (!*tag || llvmr_is_ascii(*tag)) && llvmr_read_vector(lent_value(&call->operands[at]), x);
}

/* Not a matrix of them. */
bool llvmr_read_strings(const Slot *slot, Vector *x)
{
    return llvmr_read_vector(slot, x) && x->type == STRSXP && !x->is_matrix;
}

/* One string that is not NA, in ASCII or marked as UTF-8; or NULL. */
SEXP llvmr_read_text(const Slot *slot)
{
    Vector x;
    SEXP chars = llvmr_read_strings(slot, &x) && x.length == 1 ? element_at(&x, 0) : NA_STRING;
    return chars != NA_STRING && is_unicode(chars) ? chars : NULL;
}

/* One whole number that fits an integer. */
bool llvmr_read_whole(const Slot *slot, int64_t *whole)
{
    Vector x;
    if (!llvmr_read_vector(slot, &x) || !has_numbers(&x) || x.type == LGLSXP || x.length != 1)
        return false;
    double number = double_at(&x, 0);
    *whole = fabs(number) <= INT_MAX ? (int64_t)number : 0;
    return (double)*whole == number;
}

/* Unlike the others, it leaves the default in place for a slot that is NULL. */
bool llvmr_read_flag(const Slot *slot, bool *flag)
{
    Vector x;
    if (!slot)
        return true;
    if (!llvmr_read_vector(slot, &x) || x.type != LGLSXP || x.length != 1)
        return false;
    *flag = integer_at(&x, 0);
    return integer_at(&x, 0) != NA_LOGICAL;
}

/* NULL if it is too long. */
SEXP llvmr_new_vector(const Call *call, SEXPTYPE type, int64_t length)
{
    if (length > LONGEST_RESULT)
        return NULL;
    call->run->unpolled += 5 * length;
    return Rf_allocVector(type, length);
}

SEXP llvmr_give_number(const Call *call, SEXPTYPE type, double number)
{
    Slot *to = call->to;
    int64_t mode = type == REALSXP ? MODE_DOUBLE : type == INTSXP ? MODE_INTEGER : MODE_LOGICAL;
    llvmr_release(call->run, NULL, to);
    to->tag = FORM_NUMBERS | mode << MODE_SHIFT | 1 << COUNT_SHIFT;
    if (type == REALSXP || isnan(number)) {
        to->tag |= TAG_FLOAT;
        to->payload[0].real = number;
    } else {
        to->payload[0].whole = (int64_t)number;
    }
    return R_UnboundValue;
}

/* A number for each string, with their names. */
SEXP llvmr_measure_each(const Call *call, const Vector *x, SEXPTYPE type, Measure *measure,
                        const void *context)
{
    double number;
    if (x->length == 1 && !x->names)
        return measure(element_at(x, 0), context, &number) ? llvmr_give_number(call, type, number)
                                                           : NULL;
    SEXP result = llvmr_new_vector(call, type, x->length);
    if (!result)
        return NULL;
    void *numbers = type == REALSXP ? (void *)REAL(result) : (void *)INTEGER(result);
    for (int64_t at = 0; at < x->length; at++) {
        if (!measure(element_at(x, at), context, &number))
            return NULL;
        if (type == REALSXP)
            ((double *)numbers)[at] = number;
        else
            ((int *)numbers)[at] = isnan(number) ? NA_INTEGER : (int)number;
    }
    return llvmr_with_names(result, x->names);
}

/* Either may be NULL. */
SEXP llvmr_with_names(SEXP result, const SEXP *names)
{
    if (!result || !names)
        return result;
    PROTECT(result);
    R_xlen_t length = XLENGTH(result);
    SEXP copy = PROTECT(Rf_allocVector(STRSXP, length));
    for (R_xlen_t at = 0; at < length; at++)
        SET_STRING_ELT(copy, at, names[at]);
    Rf_setAttrib(result, R_NamesSymbol, copy);
    UNPROTECT(2);
    return result;
}

/* The caller protects all three. */
void llvmr_set_dims(SEXP matrix, const int64_t extents[2], SEXP row_names, SEXP column_names)
{
    SEXP dims = PROTECT(Rf_allocVector(INTSXP, 2));
    INTEGER(dims)[0] = (int)extents[0];
    INTEGER(dims)[1] = (int)extents[1];
    Rf_setAttrib(matrix, R_DimSymbol, dims);
    UNPROTECT(1);
    if (row_names == R_NilValue && column_names == R_NilValue)
        return;
    SEXP dimnames = PROTECT(Rf_allocVector(VECSXP, 2));
    SET_VECTOR_ELT(dimnames, 0, row_names);
    SET_VECTOR_ELT(dimnames, 1, column_names);
    Rf_setAttrib(matrix, R_DimNamesSymbol, dimnames);
    UNPROTECT(1);
}

static SEXP (*const FUNCTIONS[])(const Call *) = {
    [SHORTCUT_PASTE] = llvmr_paste,
    [SHORTCUT_PASTE_CLOSELY] = llvmr_paste,
    [SHORTCUT_SPRINTF] = llvmr_sprintf,
    [SHORTCUT_AS_CHARACTER] = llvmr_as_character,
    [SHORTCUT_FROM_CODE_POINTS] = llvmr_from_code_points,
    [SHORTCUT_SUBSTR] = llvmr_substring,
    [SHORTCUT_SUBSTRING] = llvmr_substring,
    [SHORTCUT_REPLACE_SUBSTRING] = llvmr_replace_substring,
    [SHORTCUT_COUNT_CHARACTERS] = llvmr_count_characters,
    [SHORTCUT_HAS_CHARACTERS] = llvmr_count_characters,
    [SHORTCUT_SPLIT] = llvmr_split,
    [SHORTCUT_CODE_POINTS] = llvmr_code_points,
    [SHORTCUT_TO_UPPER] = llvmr_translate,
    [SHORTCUT_TO_LOWER] = llvmr_translate,
    [SHORTCUT_TRANSLATE] = llvmr_translate,
    [SHORTCUT_STARTS_WITH] = llvmr_has_affix,
    [SHORTCUT_ENDS_WITH] = llvmr_has_affix,
    [SHORTCUT_PARSE_IN_BASE] = llvmr_parse_numbers,
    [SHORTCUT_AS_INTEGER] = llvmr_parse_numbers,
    [SHORTCUT_AS_DOUBLE] = llvmr_parse_numbers,
    [SHORTCUT_SUBSET] = llvmr_subset,
    [SHORTCUT_MATRIX_ELEMENT] = llvmr_matrix_element,
    [SHORTCUT_REPLACE_SUBSET] = llvmr_replace_subset,
    [SHORTCUT_REMOVE_ELEMENT] = llvmr_remove_element,
    [SHORTCUT_REVERSE] = llvmr_reverse,
    [SHORTCUT_REPEAT] = llvmr_repeat,
    [SHORTCUT_HEAD] = llvmr_end,
    [SHORTCUT_TAIL] = llvmr_end,
    [SHORTCUT_SORT] = llvmr_sort_named,
    [SHORTCUT_WHICH] = llvmr_which,
    [SHORTCUT_WHICH_MIN] = llvmr_which_extreme,
    [SHORTCUT_WHICH_MAX] = llvmr_which_extreme,
    [SHORTCUT_NAMES] = llvmr_names,
    [SHORTCUT_SET_NAMES] = llvmr_set_names,
    [SHORTCUT_CONCATENATE] = llvmr_concatenate,
    [SHORTCUT_APPEND] = llvmr_append,
    [SHORTCUT_UNLIST] = llvmr_unlist,
    [SHORTCUT_SIMPLIFY] = llvmr_simplify,
    [SHORTCUT_BIND_ROWS] = llvmr_bind,
    [SHORTCUT_BIND_COLUMNS] = llvmr_bind,
    [SHORTCUT_LENGTHS] = llvmr_lengths,
    [SHORTCUT_EQUAL] = llvmr_compare_strings,
    [SHORTCUT_UNEQUAL] = llvmr_compare_strings,
    [SHORTCUT_MATCH] = llvmr_match_in,
    [SHORTCUT_IS_IN] = llvmr_match_in,
    [SHORTCUT_IS_NA] = llvmr_is_na,
    [SHORTCUT_IDENTICAL] = llvmr_identical,
};
_Static_assert(sizeof FUNCTIONS / sizeof *FUNCTIONS == SHORTCUT_ABSENT,
               "A shortcut has no function");

/* Whether the shortcut took the call. */
bool llvmr_try_shortcut(const Call *call, bool *is_received)
{
    if (call->shortcut == SHORTCUT_ABSENT || call->shortcut == SHORTCUT_INERT)
        return false;
    llvmr_spend(call->run, 100);
    const void *allocations = vmaxget();
    SEXP value = FUNCTIONS[call->shortcut](call);
    vmaxset(allocations);
    if (!value)
        return false;
    if (value == NA_STRING)
        value = Rf_ScalarString(value);
    *is_received =
        value == R_UnboundValue || llvmr_receive(call->run, call->to, value, NO_REFERENCES(value));
    return true;
}
