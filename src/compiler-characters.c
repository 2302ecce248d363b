/* Shortcuts that look into strings, which must be ASCII, or valid and marked as UTF-8. */

#include <R_ext/Utils.h>
#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <wctype.h>

#include "compiler-shortcuts.h"

/* R reads only as far into UTF-8 as it must, but here all of it is checked. */
enum { LONGEST_CHECKED = 512, FEW_BYTES = 256 };

static bool is_ascii_text(SEXP chars) { return chars != NA_STRING && llvmr_is_ascii(chars); }

static int character_size(const char *bytes)
{
    unsigned char lead = (unsigned char)*bytes;
    return 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0);
}

/* -1 if the character is not valid. */
static int code_point(const char *bytes)
{
    static const int LEAST[] = {0, 0, 0x80, 0x800, 0x10000};
    int size = character_size(bytes), lead = (unsigned char)*bytes, code = lead & 0x7F >> size;
    if (size == 1 || lead > 0xF4)
        return lead < 0x80 ? lead : -1;
    for (int at = 1; at < size; at++) {
        if ((bytes[at] & 0xC0) != 0x80)
            return -1;
        code = code << 6 | (bytes[at] & 0x3F);
    }
    return code < LEAST[size] || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000) ? -1 : code;
}

/* -1 for NA and for any string that is R's to read. */
static int64_t character_count(SEXP chars)
{
    if (is_ascii_text(chars))
        return LENGTH(chars);
    if (Rf_getCharCE(chars) != CE_UTF8)
        return -1;
    int64_t count = 0;
    for (const char *bytes = CHAR(chars); *bytes; bytes += character_size(bytes), count++)
        if (code_point(bytes) < 0)
            return -1;
    return count;
}

typedef SEXP Edit(SEXP chars, int64_t at, const void *context);

/* So many strings, each made from one of `x`, with its names. */
static SEXP edit_each(const Call *call, const Vector *x, int64_t length, Edit *edit,
                      const void *context)
{
    if (length == 1 && !x->names)
        return edit(element_at(x, 0), 0, context);
    SEXP result = llvmr_new_vector(call, STRSXP, length), chars = R_BlankString;
    if (!result)
        return NULL;
    PROTECT(result);
    for (int64_t at = 0; at < length && (chars = edit(element_at(x, recycled(x, at)), at, context));
         at++)
        SET_STRING_ELT(result, at, chars);
    UNPROTECT(1);
    return chars ? llvmr_with_names(result, x->names) : NULL;
}

typedef struct {
    Vector first, last;
    SEXP replacement;
} Span;

static bool read_bound(const Slot *slot, Vector *bound)
{
    return llvmr_read_vector(slot, bound) && has_numbers(bound) && bound->length > 0;
}

/* From 0, and up to but not including `end`. */
static bool clip(const Span *span, int64_t at, int64_t count, int64_t *start, int64_t *end)
{
    double first = double_at(&span->first, recycled(&span->first, at));
    double last = double_at(&span->last, recycled(&span->last, at));
    if (!(fabs(first) <= INT_MAX && fabs(last) <= INT_MAX) || count < 0)
        return false;
    *start = first < 1 ? 0 : (int64_t)first - 1;
    *end = (int64_t)last < count ? (int64_t)last : count;
    return true;
}

static const char *skip_characters(const char *bytes, int64_t count)
{
    while (count-- > 0)
        bytes += character_size(bytes);
    return bytes;
}

static SEXP cut(SEXP chars, int64_t at, const void *span)
{
    int64_t start, end;
    bool is_ascii = is_ascii_text(chars);
    if ((!is_ascii && LENGTH(chars) > LONGEST_CHECKED) ||
        !clip(span, at, is_ascii ? LENGTH(chars) : character_count(chars), &start, &end))
        return NULL;
    if (start >= end)
        return R_BlankString;
    if (is_ascii)
        return llvmr_make_chars(CHAR(chars) + start, end - start);
    const char *from = skip_characters(CHAR(chars), start);
    return llvmr_make_chars(from, skip_characters(from, end - start) - from);
}

SEXP llvmr_substring(const Call *call)
{
    /* The default of substring(), in some versions of R. */
    static const int FAR = 1000000;
    Vector x;
    Span span;
    if (!llvmr_read_vector(formal_of(call, 0), &x) || x.is_matrix || x.length == 0 ||
        x.type != STRSXP || !read_bound(formal_of(call, 1), &span.first))
        return NULL;
    bool recycles = call->shortcut == SHORTCUT_SUBSTRING;
    if (recycles && !formal_of(call, 2)) {
        span.last = (Vector){.type = INTSXP, .length = 1, .data = &FAR};
        for (int64_t at = 0; at < x.length; at++)
            if (LENGTH(element_at(&x, at)) > FAR)
                return NULL;
    } else if (!read_bound(formal_of(call, 2), &span.last)) {
        return NULL;
    }
    int64_t length = span.first.length > span.last.length ? span.first.length : span.last.length;
    if (length > x.length && (!recycles || x.names))
        return NULL;
    return edit_each(call, &x, length > x.length ? length : x.length, cut, &span);
}

static char *copy_of(SEXP chars, char few[FEW_BYTES])
{
    size_t size = (size_t)LENGTH(chars);
    return memcpy(size <= FEW_BYTES ? few : R_alloc(size, 1), CHAR(chars), size);
}

static SEXP replace_span(SEXP chars, int64_t at, const void *context)
{
    const Span *span = context;
    int64_t start, end, size = LENGTH(span->replacement);
    if (!is_ascii_text(chars) || !clip(span, at, LENGTH(chars), &start, &end) || start >= end)
        return NULL;
    char few[FEW_BYTES], *bytes = copy_of(chars, few);
    memcpy(bytes + start, CHAR(span->replacement),
           (size_t)(size < end - start ? size : end - start));
    return llvmr_make_chars(bytes, LENGTH(chars));
}

SEXP llvmr_replace_substring(const Call *call)
{
    Vector x;
    Span span;
    span.replacement = llvmr_read_text(formal_of(call, 3));
    bool applies = llvmr_read_strings(formal_of(call, 0), &x) && !x.names && x.length == 1 &&
                   read_bound(formal_of(call, 1), &span.first) && span.first.length == 1 &&
                   read_bound(formal_of(call, 2), &span.last) && span.last.length == 1 &&
                   span.replacement && llvmr_is_ascii(span.replacement);
    return applies ? replace_span(element_at(&x, 0), 0, &span) : NULL;
}

static bool measure_characters(SEXP chars, const void *unused, double *number)
{
    return (*number = (double)character_count(chars)) >= 0;
}

static bool measure_presence(SEXP chars, const void *unused, double *number)
{
    *number = LENGTH(chars) > 0;
    return true;
}

SEXP llvmr_count_characters(const Call *call)
{
    Vector x;
    if (!llvmr_read_vector(formal_of(call, 0), &x) || x.is_matrix)
        return NULL;
    /* Versions of R differ on whether nzchar() keeps names. */
    if (call->shortcut == SHORTCUT_HAS_CHARACTERS)
        return x.type == STRSXP && !x.names
                   ? llvmr_measure_each(call, &x, LGLSXP, measure_presence, NULL)
                   : NULL;
    if (x.type == STRSXP)
        return llvmr_measure_each(call, &x, INTSXP, measure_characters, NULL);
    SEXP chars = x.length == 1 && !x.names ? llvmr_string_at(call->run, &x, 0) : NULL;
    return chars && chars != NA_STRING ? llvmr_give_number(call, INTSXP, LENGTH(chars)) : NULL;
}

/* At each `separator`, or into characters if that is 0. */
static SEXP split_one(const Call *call, SEXP chars, char separator)
{
    int64_t count = character_count(chars);
    if (count < 0)
        return NULL;
    const char *bytes = CHAR(chars), *end = bytes + LENGTH(chars);
    if (separator && count > 0) {
        count = 1;
        for (const char *byte = bytes; byte < end - 1; byte++)
            count += *byte == separator;
    }
    SEXP pieces = llvmr_new_vector(call, STRSXP, count);
    if (!pieces)
        return NULL;
    PROTECT(pieces);
    for (int64_t at = 0; at < count; at++) {
        const char *stop = separator ? memchr(bytes, separator, (size_t)(end - bytes))
                                     : bytes + character_size(bytes);
        stop = stop ? stop : end;
        SET_STRING_ELT(pieces, at, llvmr_make_chars(bytes, stop - bytes));
        bytes = stop + (separator != 0);
    }
    UNPROTECT(1);
    return pieces;
}

SEXP llvmr_split(const Call *call)
{
    Vector x;
    bool is_fixed = false;
    const Slot *split = formal_of(call, 1);
    SEXP pattern = split && form_of(split) == FORM_NULL ? R_BlankString : llvmr_read_text(split);
    if (!llvmr_read_strings(formal_of(call, 0), &x) || x.length > LONGEST_RESULT || !pattern ||
        LENGTH(pattern) > 1 || !llvmr_is_ascii(pattern) ||
        !llvmr_read_flag(formal_of(call, 2), &is_fixed))
        return NULL;
    char separator = *CHAR(pattern);
    if (separator && !is_fixed && strchr(".\\|()[]{}^$*+?", separator))
        return NULL;
    SEXP result = PROTECT(Rf_allocVector(VECSXP, x.length)), pieces = R_NilValue;
    for (int64_t at = 0; at < x.length && (pieces = split_one(call, element_at(&x, at), separator));
         at++)
        SET_VECTOR_ELT(result, at, pieces);
    UNPROTECT(1);
    return pieces ? llvmr_with_names(result, x.names) : NULL;
}

SEXP llvmr_code_points(const Call *call)
{
    SEXP chars = llvmr_read_text(formal_of(call, 0));
    int64_t count = chars ? character_count(chars) : -1;
    if (count == 1)
        return llvmr_give_number(call, INTSXP, code_point(CHAR(chars)));
    SEXP result = count < 0 ? NULL : llvmr_new_vector(call, INTSXP, count);
    if (!result)
        return NULL;
    int *codes = INTEGER(result);
    for (const char *bytes = CHAR(chars); *bytes; bytes += character_size(bytes))
        *codes++ = code_point(bytes);
    return result;
}

static SEXP substitute(SEXP chars, int64_t at, const void *table)
{
    if (!is_ascii_text(chars))
        return NULL;
    char few[FEW_BYTES], *bytes = copy_of(chars, few);
    int size = LENGTH(chars);
    for (int place = 0; place < size; place++)
        bytes[place] = ((const char *)table)[(int)bytes[place]];
    return llvmr_make_chars(bytes, size);
}

/* A hyphen would stand for a range. */
static bool is_list_of_letters(SEXP chars)
{
    return chars && llvmr_is_ascii(chars) && !strchr(CHAR(chars), '-');
}

SEXP llvmr_translate(const Call *call)
{
    char table[128];
    for (int letter = 0; letter < 128; letter++)
        table[letter] = (char)letter;
    bool is_given = call->shortcut == SHORTCUT_TRANSLATE;
    if (is_given) {
        SEXP old = llvmr_read_text(formal_of(call, 0)), new = llvmr_read_text(formal_of(call, 1));
        if (!is_list_of_letters(old) || !is_list_of_letters(new) || LENGTH(old) > LENGTH(new))
            return NULL;
        for (const char *from = CHAR(old), *to = CHAR(new); *from; from++, to++)
            table[(int)*from] = *to;
    } else {
        /* Turkish has other partners for these. */
        if (towupper('i') != 'I' || towlower('I') != 'i' || toupper('i') != 'I')
            return NULL;
        bool raises = call->shortcut == SHORTCUT_TO_UPPER;
        for (int letter = 0; letter < 26; letter++)
            table[(raises ? 'a' : 'A') + letter] = (char)((raises ? 'A' : 'a') + letter);
    }
    Vector x;
    return llvmr_read_strings(formal_of(call, is_given ? 2 : 0), &x)
               ? edit_each(call, &x, x.length, substitute, table)
               : NULL;
}

typedef struct {
    SEXP chars;
    bool is_prefix;
} Affix;

static bool measure_affix(SEXP chars, const void *context, double *number)
{
    const Affix *affix = context;
    int size = LENGTH(affix->chars), rest = LENGTH(chars) - size;
    *number = chars == NA_STRING ? NA_REAL
                                 : rest >= 0 && !memcmp(CHAR(chars) + (affix->is_prefix ? 0 : rest),
                                                        CHAR(affix->chars), (size_t)size);
    return is_unicode(chars);
}

SEXP llvmr_has_affix(const Call *call)
{
    Vector x;
    Affix affix = {llvmr_read_text(formal_of(call, 1)), call->shortcut == SHORTCUT_STARTS_WITH};
    if (!affix.chars || !llvmr_read_strings(formal_of(call, 0), &x))
        return NULL;
    x.names = NULL;
    return llvmr_measure_each(call, &x, LGLSXP, measure_affix, &affix);
}

static bool measure_in_base(SEXP chars, const void *context, double *number)
{
    int64_t given = *(const int64_t *)context, base = given ? given : 10, whole = 0;
    const char *digits = CHAR(chars);
    /* With no base, a leading zero chooses one. */
    if (chars == NA_STRING || !*digits || (!given && digits[0] == '0' && digits[1]))
        return false;
    for (; *digits; digits++) {
        int letter = *digits | 32;
        int64_t digit = *digits >= '0' && *digits <= '9' ? *digits - '0'
                        : letter >= 'a' && letter <= 'z' ? letter - 'a' + 10
                                                         : base;
        if (digit >= base || (whole = whole * base + digit) > INT_MAX)
            return false;
    }
    *number = (double)whole;
    return true;
}

/* Digits, perhaps with a minus and a point. */
static bool measure_decimal(SEXP chars, const void *limit, double *number)
{
    enum { MOST_DIGITS = 15 };
    const char *start = CHAR(chars), *digits = start + (*start == '-'), *end = digits;
    double whole = 0;
    for (; *end >= '0' && *end <= '9'; end++)
        whole = 10 * whole + (*end - '0');
    if (end == digits || end - digits > MOST_DIGITS || whole >= *(const double *)limit)
        return false;
    if (*end == '.' && !end[1 + strspn(end + 1, "0123456789")]) {
        *number = R_strtod(start, NULL);
        return fabs(*number) < *(const double *)limit;
    }
    *number = digits == start ? whole : -whole;
    return !*end;
}

SEXP llvmr_parse_numbers(const Call *call)
{
    Vector x;
    if (!llvmr_read_vector(formal_of(call, 0), &x) || x.type != STRSXP)
        return NULL;
    x.names = NULL;
    if (call->shortcut != SHORTCUT_PARSE_IN_BASE) {
        bool is_double = call->shortcut == SHORTCUT_AS_DOUBLE;
        double limit = is_double ? INFINITY : INT_MAX;
        return llvmr_measure_each(call, &x, is_double ? REALSXP : INTSXP, measure_decimal, &limit);
    }
    int64_t base = 0;
    if (formal_of(call, 1) &&
        (!llvmr_read_whole(formal_of(call, 1), &base) || base < 2 || base > 36))
        return NULL;
    return llvmr_measure_each(call, &x, INTSXP, measure_in_base, &base);
}
