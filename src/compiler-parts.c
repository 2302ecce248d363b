/* Reads and replaces one part of a list, of strings or of an environment.
 * Each routine fails for whatever is unusual, and R then does the whole operation. */

#include <limits.h>

#include "compiler.h"

/* Up to this length a copy costs less than asking R whether one is needed. */
enum { LONGEST_COPIED_UNASKED = 64 };

static SEXP key_text(int64_t key)
{
    return TYPEOF((SEXP)key) == SYMSXP ? PRINTNAME((SEXP)key) : (SEXP)key;
}

static SEXP names_of(const Slot *slot) { return Rf_getAttrib(object_of(slot), R_NamesSymbol); }

static bool receive_part(Run *run, Slot *to, SEXP part)
{
    return part && part != R_MissingArg && part != R_UnboundValue &&
           llvmr_receive(run, to, part, false);
}

/* The position of a constant name in a short list, as most records are; or else -1. */
static int64_t find_member(const Slot *list, SEXP symbol)
{
    enum { LONGEST_RECORD = 16 };
    Buffer *buffer = list->buffer;
    int64_t length = list->payload[1].whole;
    if (length > LONGEST_RECORD || !list->payload[3].whole || TYPEOF(symbol) != SYMSXP)
        return -1;
    if (!buffer->names) {
        SEXP names = names_of(list);
        if (names == R_NilValue)
            return -1;
        buffer->names = STRING_PTR_RO(names);
    }
    SEXP key = PRINTNAME(symbol);
    for (int64_t at = 0; at < length; at++)
        if (buffer->names[at] == key)
            return at;
    return -1;
}

static SEXP list_element(Run *run, const Slot *list, Access access, int64_t position, int64_t key)
{
    if (key) {
        position = llvmr_find_name(run, names_of(list), key_text(key));
        if (position == -1 && (access == ACCESS_DOUBLE_BRACKET ||
                               !llvmr_has_partial_match(names_of(list), key_text(key))))
            return R_NilValue;
    }
    bool is_inside = position >= 0 && position < list->payload[1].whole;
    return is_inside ? VECTOR_ELT(object_of(list), position) : NULL;
}

/* Loads a few doubles, if the tag that native code has left in the slot says that it expects those.
 * `names` are their only attribute, or NULL. */
static bool receive_expected_doubles(Run *run, Slot *to, SEXP element, bool is_bare, SEXP names)
{
    R_xlen_t length = XLENGTH(element);
    int64_t few = FORM_NUMBERS | MODE_DOUBLE << MODE_SHIFT | TAG_FLOAT | length << COUNT_SHIFT;
    if (length > PAYLOAD_WORDS || to->tag != (is_bare ? few : few | TAG_LABELLED) ||
        !(is_bare || (names && llvmr_pin_bare_names(run, to, names))))
        return false;
    const double *numbers = REAL(element);
    for (R_xlen_t at = 0; at < length; at++)
        to->payload[at].real = numbers[at];
    return true;
}

/* As llvmr_receive() for an element of a list, with short cuts for what most elements are. */
static bool receive_element(Run *run, Slot *to, SEXP element)
{
    int type = element ? TYPEOF(element) : NILSXP;
    if ((type != REALSXP && type != INTSXP && type != VECSXP) || ALTREP(element))
        return receive_part(run, to, element);
    R_xlen_t length = XLENGTH(element);
    bool is_bare = llvmr_is_bare(element);
    SEXP names = is_bare || Rf_isS4(element) ? NULL : llvmr_sole_names(element);
    if (type == REALSXP && receive_expected_doubles(run, to, element, is_bare, names))
        return true;
    if (!(is_bare || (names && type == VECSXP)) || length >= INT_MAX)
        return receive_part(run, to, element);
    int64_t mode = (type == REALSXP ? MODE_DOUBLE : MODE_INTEGER) << MODE_SHIFT;
    void *data = type == VECSXP ? NULL : (void *)DATAPTR_RO(element);
    if (length == 1 && data) {
        bool is_whole = type == INTSXP && *(int *)data != NA_INTEGER;
        to->tag = FORM_NUMBERS | mode | 1 << COUNT_SHIFT | (is_whole ? 0 : TAG_FLOAT);
        to->payload[0] = is_whole ? (Word){.whole = *(int *)data}
                                  : (Word){.real = type == REALSXP ? *(double *)data : NA_REAL};
        return true;
    }
    llvmr_let_go(run, to->buffer);
    Buffer *buffer = to->buffer = llvmr_hold(run, element, data);
    if (!buffer)
        return false;
    buffer->is_element = true;
    buffer->names = names ? STRING_PTR_RO(names) : NULL;
    to->tag = type == VECSXP ? FORM_LIST : FORM_VECTOR | mode;
    to->writable = 0;
    to->payload[0].pointer = data;
    to->payload[1].whole = length;
    to->payload[2].whole = to->payload[4].whole = 0;
    to->payload[3].whole = !is_bare;
    return true;
}

static SEXP string_element(Run *run, const Slot *from, Access access, int64_t position, int64_t key)
{
    if (form_of(from) == FORM_TEXT)
        return !key && position == 0 ? from->payload[0].pointer : NULL;
    SEXP names = key || access == ACCESS_BRACKET ? names_of(from) : R_NilValue;
    position = key ? llvmr_find_name(run, names, key_text(key)) : position;
    if (position < 0 || position >= from->payload[1].whole || from->payload[2].whole == 1)
        return NULL;
    SEXP chars = STRING_ELT(object_of(from), position);
    bool is_named = access == ACCESS_BRACKET && names != R_NilValue;
    if (!is_named && chars != NA_STRING)
        return chars;
    SEXP single = PROTECT(Rf_ScalarString(chars));
    if (is_named) {
        Rf_setAttrib(single, R_NamesSymbol, PROTECT(Rf_ScalarString(STRING_ELT(names, position))));
        UNPROTECT(1);
    }
    UNPROTECT(1);
    return single;
}

static bool receive_number(Run *run, Slot *to, const Slot *from, Access access, int64_t position,
                           int64_t key)
{
    bool is_labelled = from->tag & TAG_LABELLED && from->labels;
    int64_t length = llvmr_length_of(from);
    if (access == ACCESS_DOLLAR || (form_of(from) == FORM_VECTOR && count_of(from->tag)))
        return false;
    if (key)
        position = llvmr_find_label(run, NULL, is_labelled ? (int64_t)from->labels : 0, length,
                                    (int64_t)key_text(key));
    if (position < 0 || position >= length)
        return false;
    to->payload[0].real = llvmr_number_at(from, position);
    to->tag = FORM_NUMBERS | mode_of(from->tag) << MODE_SHIFT | TAG_FLOAT | 1 << COUNT_SHIFT;
    if (is_labelled && access == ACCESS_BRACKET) {
        to->tag |= TAG_LABELLED;
        to->labels = (SEXP *)from->labels + position;
    }
    return true;
}

int64_t llvmr_part(Run *run, Slot *slots, Slot *to, Slot *from, int64_t class, int64_t access,
                   int64_t position, int64_t key)
{
    Form form = form_of(from);
    if (class_of(from->tag) != class)
        return false;
    if (form == FORM_ENVIRONMENT && key && access != ACCESS_BRACKET) {
        SEXP value = llvmr_get(run, object_of(from), llvmr_key_symbol((SEXP)key),
                               access == ACCESS_GET_INHERITED);
        bool gives_null = value == R_UnboundValue && access < ACCESS_GET;
        return receive_part(run, to, gives_null ? R_NilValue : value);
    }
    if (form == FORM_LIST && access != ACCESS_BRACKET) {
        int64_t at = key ? find_member(from, (SEXP)key) : position;
        return llvmr_receive_noted(to, from, at) ||
               receive_element(run, to, list_element(run, from, access, at, at < 0 ? key : 0));
    }
    if ((form == FORM_STRINGS || form == FORM_TEXT) && access != ACCESS_DOLLAR)
        return receive_part(run, to, string_element(run, from, access, position, key));
    if (form == FORM_NULL && access == ACCESS_DOLLAR)
        return receive_part(run, to, R_NilValue);
    return is_numbers(form) && receive_number(run, to, from, access, position, key);
}

int64_t llvmr_find_member(Run *run, Slot *slots, Slot *list, int64_t key)
{
    return llvmr_find_name(run, names_of(list), (SEXP)key);
}

int64_t llvmr_has_only_data(Run *run, Slot *slots, Slot *list)
{
    enum { LONGEST = 256, LONGEST_NAME = 256 };
    int64_t length = list->payload[1].whole;
    bool is_data = length <= LONGEST && !list->payload[2].whole;
    for (int64_t at = 0; is_data && at < length; at++) {
        SEXP element = VECTOR_ELT(object_of(list), at), name = llvmr_name_at(object_of(list), at);
        is_data = (element == R_NilValue || Rf_isVector(element)) &&
                  (!name || (llvmr_is_ascii(name) && LENGTH(name) <= LONGEST_NAME));
    }
    return is_data;
}

int64_t llvmr_levels(Run *run, Slot *slots, Slot *to, int64_t carrier)
{
    SEXP levels = Rf_getAttrib((SEXP)carrier, R_LevelsSymbol);
    return TYPEOF(levels) == STRSXP && !Rf_isObject(levels) &&
           llvmr_receive(run, to, levels, false) && llvmr_convert(run, slots, to, FORM_STRINGS);
}

int64_t llvmr_length(Run *run, Slot *slots, Slot *from)
{
    Form form = form_of(from);
    return form == FORM_NULL                         ? 0
           : class_of(from->tag) || form > FORM_LIST ? -1
                                                     : llvmr_length_of(from);
}

static void copy_elements(SEXP to, SEXP from, int64_t count)
{
    for (int64_t at = 0; at < count; at++) {
        if (TYPEOF(to) == VECSXP)
            SET_VECTOR_ELT(to, at, VECTOR_ELT(from, at));
        else
            SET_STRING_ELT(to, at, STRING_ELT(from, at));
    }
}

/* A copy with one more element, whose name is `key` or none. */
static SEXP extended(SEXP old, int64_t length, SEXP key)
{
    SEXP names = Rf_getAttrib(old, R_NamesSymbol);
    bool is_bare = !key && !llvmr_attribute_count(old);
    /* Room to spare makes growth by one element take constant time on average. */
    SEXP copy =
        PROTECT(Rf_allocVector((SEXPTYPE)TYPEOF(old), length + (is_bare ? length / 2 + 4 : 1)));
    copy_elements(copy, old, length);
    if (key || names != R_NilValue) {
        SEXP longer = PROTECT(Rf_allocVector(STRSXP, length + 1));
        copy_elements(longer, names, names == R_NilValue ? 0 : length);
        SET_STRING_ELT(longer, length, key ? key : R_BlankString);
        Rf_setAttrib(copy, R_NamesSymbol, longer);
        UNPROTECT(1);
    }
    Rf_copyMostAttrib(old, copy);
    UNPROTECT(1);
    return copy;
}

/* Makes a list, or strings, fit to be changed in place. If it `grows`, it gets one more element.
 * `stored` is about to be put in it. */
bool llvmr_make_writable(Run *run, Slot *slot, bool grows, SEXP key, SEXP stored)
{
    Buffer *buffer = slot->buffer;
    SEXP old = buffer->object, own = buffer->owned && buffer->holders == 1 ? old : NULL;
    int64_t length = slot->payload[1].whole;
    if (grows && (key || length == XLENGTH(old)))
        own = NULL;
    else if (!own && stored != old && (length > LONGEST_COPIED_UNASKED || TYPEOF(old) == VECSXP))
        own = llvmr_take_over(run, slot);
    if (!own) {
        Buffer *fresh = llvmr_may_copy(run, 3 * length) ? llvmr_hold(run, R_NilValue, NULL) : NULL;
        if (!fresh)
            return false;
        run->unpolled += 3 * length;
        own = grows ? extended(old, length, key) : Rf_shallow_duplicate(old);
        llvmr_let_go(run, buffer);
        slot->buffer = buffer = fresh;
    }
    if (own != buffer->object || !buffer->owned) {
        llvmr_own(buffer, own);
        llvmr_reorder_class(own);
        slot->payload[0].pointer = llvmr_strings_in(own);
    }
    buffer->is_reusable = false;
    slot->payload[1].whole += grows;
    slot->payload[3].whole |= key != NULL;
    slot->tag &= ~TAG_CLEAN;
    return true;
}

static bool is_vector(SEXP value) { return Rf_isVectorAtomic(value) || TYPEOF(value) == VECSXP; }

static bool receive_opened(Run *run, Slot *to, SEXP part, bool is_exclusive)
{
    if (!receive_element(run, to, part))
        return false;
    Form form = form_of(to);
    if (is_exclusive && !ALTREP(part) &&
        (form == FORM_VECTOR || form == FORM_STRINGS || form == FORM_LIST)) {
        Buffer *buffer = to->buffer;
        buffer->owned = to->writable = true;
        buffer->mode = llvmr_storage_mode(part);
        buffer->capacity = to->payload[1].whole;
    }
    return true;
}

static bool open_variable(Run *run, Slot *to, SEXP environment, SEXP symbol)
{
    SEXP value = llvmr_get(run, environment, symbol, false);
    if (!value || !llvmr_may_set(run, environment, symbol, false))
        return false;
    llvmr_log_variable(run, environment, symbol);
    bool is_worth_asking =
        TYPEOF(value) == VECSXP || (is_vector(value) && XLENGTH(value) > LONGEST_COPIED_UNASKED);
    SEXP own = is_worth_asking && !llvmr_is_held(run, value, NULL)
                   ? llvmr_vet_binding(run, symbol, environment)
                   : NULL;
    return receive_opened(run, to, own ? own : value == R_UnboundValue ? R_NilValue : value, own);
}

int64_t llvmr_open_part(Run *run, Slot *slots, Slot *to, Slot *from, int64_t class, int64_t access,
                        int64_t position, int64_t key)
{
    if (class_of(from->tag) != class || access == ACCESS_BRACKET)
        return false;
    llvmr_release(run, slots, to);
    if (form_of(from) == FORM_ENVIRONMENT)
        return key && open_variable(run, to, object_of(from), llvmr_key_symbol((SEXP)key));
    if (form_of(from) != FORM_LIST)
        return false;
    position = key ? llvmr_find_name(run, names_of(from), key_text(key)) : position;
    if (position < 0 || position >= from->payload[1].whole ||
        !llvmr_make_writable(run, from, false, NULL, NULL))
        return false;
    SEXP part = VECTOR_ELT(object_of(from), position);
    return receive_opened(
        run, to, part, is_vector(part) && !MAYBE_SHARED(part) && !llvmr_is_held(run, part, NULL));
}

static bool put_variable(Run *run, SEXP environment, SEXP symbol, const Slot *value)
{
    Slot source = operand_of(value);
    if (!llvmr_may_set(run, environment, symbol, form_of(&source) >= FORM_FUNCTION))
        return false;
    llvmr_log_variable(run, environment, symbol);
    Rf_defineVar(symbol, PROTECT(llvmr_box_operand(run, value)), environment);
    UNPROTECT(1);
    return true;
}

/* Puts a few doubles in the vector that a list has at `position`, if nothing else can see that. */
static bool overwrite(Run *run, const Slot *list, int64_t position, const Slot *source)
{
    Buffer *buffer = list->buffer;
    if (form_of(list) != FORM_LIST || !buffer->owned || buffer->holders > 1 ||
        list->tag & TAG_CLEAN || form_of(source) != FORM_NUMBERS ||
        mode_of(source->tag) != MODE_DOUBLE || attribute_bits(source->tag))
        return false;
    SEXP old = VECTOR_ELT(buffer->object, position);
    int64_t count = count_of(source->tag);
    if (TYPEOF(old) != REALSXP || ALTREP(old) || XLENGTH(old) != count || MAYBE_SHARED(old) ||
        !llvmr_is_bare(old) || llvmr_is_held(run, old, NULL))
        return false;
    buffer->has_notes = false;
    llvmr_copy_numbers(REAL(old), source);
    return true;
}

int64_t llvmr_put_part(Run *run, Slot *slots, Slot *to, Slot *value, int64_t class, int64_t access,
                       int64_t position, int64_t key)
{
    Form form = form_of(to);
    Slot source = operand_of(value);
    if (class_of(to->tag) != class)
        return false;
    if (form == FORM_ENVIRONMENT)
        return key && access != ACCESS_BRACKET &&
               put_variable(run, object_of(to), llvmr_key_symbol((SEXP)key), value);
    bool is_string = form_of(&source) == FORM_TEXT ||
                     ((source.tag & ~TAG_CLEAN) == FORM_STRINGS && source.payload[1].whole == 1);
    if (form == FORM_LIST ? access == ACCESS_BRACKET || form_of(&source) == FORM_NULL
                          : form != FORM_STRINGS || access == ACCESS_DOLLAR || !is_string)
        return false;
    int64_t length = to->payload[1].whole;
    if (key && (form != FORM_LIST || (position = find_member(to, (SEXP)key)) < 0) &&
        (position = llvmr_find_name(run, names_of(to), key_text(key))) == -1)
        position = length;
    bool grows = position == length;
    if (position < 0 || position > length ||
        (grows && (to->payload[2].whole || length > INT_MAX / 2 ||
                   Rf_getAttrib(object_of(to), R_TspSymbol) != R_NilValue)))
        return false;
    if (!grows && overwrite(run, to, position, &source))
        return true;
    SEXP stored = form == FORM_LIST               ? llvmr_box_operand(run, value)
                  : form_of(&source) == FORM_TEXT ? source.payload[0].pointer
                                                  : STRING_ELT(object_of(&source), 0);
    REPROTECT(stored, run->passing);
    if (!llvmr_make_writable(run, to, grows, grows && key ? key_text(key) : NULL, stored))
        return false;
    if (form == FORM_LIST)
        SET_VECTOR_ELT(object_of(to), position, stored);
    else
        SET_STRING_ELT(object_of(to), position, stored);
    return true;
}

int64_t llvmr_close_part(Run *run, Slot *slots, Slot *to, Slot *value, int64_t class,
                         int64_t access, int64_t position, int64_t key)
{
    Slot *lender = value->lender;
    Buffer *buffer = lender ? lender->buffer : NULL;
    int64_t at = form_of(to) != FORM_LIST ? -1 : key ? find_member(to, (SEXP)key) : position;
    Slot source = operand_of(value);
    bool is_there =
        at >= 0 && buffer && form_of(&source) >= FORM_VECTOR && form_of(&source) != FORM_TEXT &&
        VECTOR_ELT(object_of(to), at) == buffer->object &&
        (form_of(&source) > FORM_LIST || XLENGTH(buffer->object) == source.payload[1].whole);
    if (!is_there)
        return llvmr_put_part(run, slots, to, value, class, access, position, key);
    buffer->owned = lender->writable = false;
    buffer->is_element = true;
    return true;
}
