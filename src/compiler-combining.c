/* Shortcuts that join vectors: c(), append(), unlist(), simplify2array(), rbind() and cbind(). */

#include <string.h>

#include "compiler-shortcuts.h"

/* R's codes for NULL, logicals, integers, doubles, strings and lists are in the order of coercion.
 */
static SEXPTYPE wider(SEXPTYPE one, SEXPTYPE other) { return one > other ? one : other; }

static SEXP single_of(const Vector *x, int64_t at)
{
    if (x->type == STRSXP || x->type == VECSXP)
        return x->type == STRSXP ? Rf_ScalarString(element_at(x, at)) : element_at(x, at);
    return x->type == REALSXP  ? Rf_ScalarReal(double_at(x, at))
           : x->type == INTSXP ? Rf_ScalarInteger(integer_at(x, at))
                               : Rf_ScalarLogical(integer_at(x, at));
}

/* Where some elements come from and go to. */
typedef struct {
    int64_t from, count, to, stride;
} Stretch;

/* The type of `result` is no narrower, and it is protected. */
static bool copy_stretch(Run *run, SEXP result, const Vector *x, Stretch stretch)
{
    SEXPTYPE type = (SEXPTYPE)TYPEOF(result);
    int64_t from = stretch.from, count = stretch.count, to = stretch.to, stride = stretch.stride;
    if (type == STRSXP) {
        for (int64_t at = 0; at < count; at++) {
            SEXP chars =
                x->type == STRSXP ? element_at(x, from + at) : llvmr_string_at(run, x, from + at);
            if (!chars)
                return false;
            SET_STRING_ELT(result, to + at * stride, chars);
        }
    } else if (type == VECSXP) {
        for (int64_t at = 0; at < count; at++)
            SET_VECTOR_ELT(result, to + at * stride, single_of(x, from + at));
    } else if (type == x->type && x->data && stride == 1 && count > 0) {
        int64_t size = type == REALSXP ? sizeof(double) : sizeof(int);
        char *target = type == REALSXP ? (char *)REAL(result) : (char *)INTEGER(result);
        memcpy(target + to * size, (const char *)x->data + from * size, (size_t)(count * size));
    } else if (type == REALSXP) {
        double *doubles = REAL(result);
        for (int64_t at = 0; at < count; at++)
            doubles[to + at * stride] = double_at(x, from + at);
    } else {
        int *integers = INTEGER(result);
        for (int64_t at = 0; at < count; at++)
            integers[to + at * stride] = integer_at(x, from + at);
    }
    return true;
}

static bool is_option_of_c(SEXP tag)
{
    size_t size = (size_t)LENGTH(tag);
    return (size > 1 && !strncmp(CHAR(tag), "recursive", size)) ||
           (size > 1 && !strncmp(CHAR(tag), "use.names", size));
}

enum { KEPT_ARGUMENTS = 32 };

/* What some arguments come to. */
typedef struct {
    SEXPTYPE type;
    int64_t length;
    bool has_names;
    /* The first arguments, so that they are read only once. */
    Vector first[KEPT_ARGUMENTS];
    SEXP first_tags[KEPT_ARGUMENTS];
} Total;

/* It fails where R would make names up. */
static bool add_up(const Call *call, bool uses_names, Total *total)
{
    total->type = NILSXP;
    total->length = 0;
    total->has_names = false;
    for (int64_t at = 0; at < call->count; at++) {
        Vector later, *x = at < KEPT_ARGUMENTS ? &total->first[at] : &later;
        SEXP tag;
        if (!llvmr_read_argument(call, at, x, &tag))
            return false;
        if (at < KEPT_ARGUMENTS)
            total->first_tags[at] = tag;
        total->type = wider(total->type, x->type);
        total->length += x->length;
        if (!uses_names || (!tag && !x->names))
            continue;
        if (x->length == 0 || (tag && (x->names || x->length > 1 || is_option_of_c(tag))))
            return false;
        total->has_names = true;
    }
    return total->length <= LONGEST_RESULT;
}

static SEXP join(const Call *call, const Total *total)
{
    if (total->type == NILSXP)
        return R_NilValue;
    SEXP result = PROTECT(llvmr_new_vector(call, total->type, total->length));
    SEXP names = PROTECT(total->has_names ? Rf_allocVector(STRSXP, total->length) : R_NilValue);
    bool is_done = true;
    for (int64_t at = 0, filled = 0; is_done && at < call->count; at++) {
        Vector later;
        const Vector *x = at < KEPT_ARGUMENTS ? &total->first[at] : &later;
        SEXP tag = at < KEPT_ARGUMENTS ? total->first_tags[at] : NULL;
        if (x == &later)
            llvmr_read_argument(call, at, &later, &tag);
        is_done = copy_stretch(call->run, result, x, (Stretch){0, x->length, filled, 1});
        const SEXP *own = tag ? &tag : x->names;
        for (int64_t place = 0; total->has_names && own && place < x->length; place++) {
            /* R would translate it. */
            is_done &= is_unicode(own[place]);
            SET_STRING_ELT(names, filled + place, own[place]);
        }
        filled += x->length;
    }
    if (total->has_names)
        Rf_setAttrib(result, R_NamesSymbol, names);
    UNPROTECT(2);
    return is_done ? result : NULL;
}

SEXP llvmr_concatenate(const Call *call)
{
    Total total;
    return add_up(call, true, &total) ? join(call, &total) : NULL;
}

SEXP llvmr_append(const Call *call)
{
    Vector x, values;
    if (!llvmr_read_vector(formal_of(call, 0), &x) ||
        !llvmr_read_vector(formal_of(call, 1), &values))
        return NULL;
    int64_t after = x.length;
    if (formal_of(call, 2) && (!llvmr_read_whole(formal_of(call, 2), &after) || after < 0))
        return NULL;
    if (after == 0 || after >= x.length) {
        Slot pair[2] = {{.tag = FORM_LENT}, {.tag = FORM_LENT}};
        pair[after == 0].lender = (void *)formal_of(call, 0);
        pair[after != 0].lender = (void *)formal_of(call, 1);
        return llvmr_concatenate(&(Call){.run = call->run, .operands = pair, .count = 2});
    }
    SEXP result = x.names || values.names ? NULL
                                          : llvmr_new_vector(call, wider(x.type, values.type),
                                                             x.length + values.length);
    if (!result)
        return NULL;
    PROTECT(result);
    Stretch rest = {after, x.length - after, after + values.length, 1};
    bool is_done =
        copy_stretch(call->run, result, &x, (Stretch){0, after, 0, 1}) &&
        copy_stretch(call->run, result, &values, (Stretch){0, values.length, after, 1}) &&
        copy_stretch(call->run, result, &x, rest);
    UNPROTECT(1);
    return is_done ? result : NULL;
}

/* A call whose arguments are the elements of the list that is this one's first. */
static bool spread(const Call *call, Vector *list, Call *inner)
{
    if (!llvmr_read_vector(formal_of(call, 0), list) || list->type != VECSXP || list->is_matrix ||
        list->length > LONGEST_RESULT)
        return false;
    *inner = (Call){.run = call->run,
                    .elements = list->data,
                    .element_names = list->names,
                    .count = list->length};
    return true;
}

SEXP llvmr_unlist(const Call *call)
{
    Vector list;
    Call inner;
    Total total;
    bool is_recursive = true, uses_names = true;
    if (!spread(call, &list, &inner) || !llvmr_read_flag(formal_of(call, 1), &is_recursive) ||
        !llvmr_read_flag(formal_of(call, 2), &uses_names) || !add_up(&inner, uses_names, &total) ||
        total.type == VECSXP)
        return NULL;
    /* Names that are all blank count too. */
    total.has_names |= uses_names && list.names;
    return total.has_names && total.length == 0 ? NULL : join(&inner, &total);
}

SEXP llvmr_simplify(const Call *call)
{
    Vector list, x;
    Call inner;
    Total total;
    bool is_higher = true;
    if (!spread(call, &list, &inner) || list.length == 0 ||
        !llvmr_read_flag(formal_of(call, 1), &is_higher))
        return NULL;
    int64_t extents[2] = {Rf_xlength(element_at(&list, 0)), list.length};
    for (int64_t at = 0; at < list.length; at++)
        if (!llvmr_read_object(element_at(&list, at), &x) || x.length != extents[0] || x.is_matrix)
            return NULL;
    if (extents[0] == 0 || !add_up(&inner, extents[0] == 1, &total) || total.type == VECSXP)
        return NULL;
    total.has_names |= extents[0] == 1 && list.names;
    SEXP result = join(&inner, &total);
    if (!result || extents[0] == 1)
        return result;
    PROTECT(result);
    llvmr_set_dims(result, extents, Rf_getAttrib(element_at(&list, 0), R_NamesSymbol),
                   Rf_getAttrib(object_of(formal_of(call, 0)), R_NamesSymbol));
    UNPROTECT(1);
    return result;
}

SEXP llvmr_lengths(const Call *call)
{
    Vector list, x;
    Call inner;
    if (!spread(call, &list, &inner))
        return NULL;
    SEXP result = PROTECT(llvmr_new_vector(call, INTSXP, list.length));
    int64_t at = 0;
    for (; at < list.length && llvmr_read_object(element_at(&list, at), &x); at++)
        INTEGER(result)[at] = (int)x.length;
    UNPROTECT(1);
    return at == list.length ? llvmr_with_names(result, list.names) : NULL;
}

/* The matrix that some arguments make when they are stacked along one side. */
typedef struct {
    int side;
    SEXPTYPE type;
    int64_t extents[2];
    bool has_stacked_names;
    /* The names across, and their object if they have one. */
    const SEXP *shared_names;
    SEXP shared_object;
} Stack;

static bool add_to_stack(Stack *stack, const Vector *x, SEXP tag)
{
    int side = stack->side, across = !side;
    int64_t width = x->is_matrix ? x->extents[across] : x->length;
    bool is_first = stack->type == NILSXP;
    if (width == 0 || x->type == VECSXP ||
        (!is_first &&
         (width != stack->extents[across] || (x->type == STRSXP) != (stack->type == STRSXP))))
        return false;
    stack->type = wider(stack->type, x->type);
    stack->extents[across] = width;
    stack->extents[side] += x->is_matrix ? x->extents[side] : 1;
    stack->has_stacked_names |= x->is_matrix ? labels_along(x, side) != NULL : tag != NULL;
    const SEXP *names = x->is_matrix ? labels_along(x, across) : x->names;
    /* R is to choose between a vector's names and those of a later matrix. */
    if (names && stack->shared_names)
        return !x->is_matrix || stack->shared_object;
    if (names) {
        stack->shared_names = names;
        stack->shared_object = x->is_matrix ? VECTOR_ELT(x->dimnames, across) : NULL;
    }
    return true;
}

static void fill_stack(const Call *call, const Stack *stack, SEXP result, SEXP stacked_names)
{
    int64_t rows = stack->extents[0];
    for (int64_t at = 0, filled = 0; at < call->count; at++) {
        Vector x;
        SEXP tag;
        llvmr_read_argument(call, at, &x, &tag);
        if (x.type == NILSXP)
            continue;
        int64_t depth = x.is_matrix ? x.extents[stack->side] : 1;
        if (stack->side == 1)
            copy_stretch(call->run, result, &x, (Stretch){0, x.length, filled * rows, 1});
        else if (depth == 1)
            copy_stretch(call->run, result, &x, (Stretch){0, x.length, filled, rows});
        else
            for (int64_t column = 0; column < stack->extents[1]; column++)
                copy_stretch(call->run, result, &x,
                             (Stretch){column * depth, depth, column * rows + filled, 1});
        const SEXP *own = x.is_matrix ? labels_along(&x, stack->side) : tag ? &tag : NULL;
        for (int64_t place = 0; own && place < depth; place++)
            SET_STRING_ELT(stacked_names, filled + place, own[place]);
        filled += depth;
    }
}

SEXP llvmr_bind(const Call *call)
{
    Stack stack = {.side = call->shortcut == SHORTCUT_BIND_COLUMNS, .type = NILSXP};
    int side = stack.side;
    for (int64_t at = 0; at < call->count; at++) {
        Vector x;
        SEXP tag;
        if (!llvmr_read_argument(call, at, &x, &tag) ||
            (tag && !strcmp(CHAR(tag), "deparse.level")) ||
            (x.type != NILSXP && !add_to_stack(&stack, &x, tag)) ||
            stack.extents[side] > LONGEST_RESULT)
            return NULL;
    }
    SEXP result = stack.extents[side] == 0
                      ? NULL
                      : llvmr_new_vector(call, stack.type, stack.extents[0] * stack.extents[1]);
    if (!result)
        return NULL;
    PROTECT(result);
    SEXP names[2];
    names[side] =
        PROTECT(stack.has_stacked_names ? Rf_allocVector(STRSXP, stack.extents[side]) : R_NilValue);
    bool is_copied = stack.shared_names && !stack.shared_object;
    names[!side] = PROTECT(is_copied             ? Rf_allocVector(STRSXP, stack.extents[!side])
                           : stack.shared_object ? stack.shared_object
                                                 : R_NilValue);
    for (int64_t at = 0; is_copied && at < stack.extents[!side]; at++)
        SET_STRING_ELT(names[!side], at, stack.shared_names[at]);
    fill_stack(call, &stack, result, names[side]);
    llvmr_set_dims(result, stack.extents, names[0], names[1]);
    UNPROTECT(3);
    return result;
}
