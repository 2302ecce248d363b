/* Describes R objects in the compiler's terms, and tests them against its types. */

#include <math.h>
#include <string.h>

#include "compile.h"
#include <Rversion.h>

enum { LONGEST_RECORD = 40, DEEPEST_LIST = 4 };
/* A record is '{', then for each element its name, END_NAME and its type, then END_RECORD. */
enum { END_NAME = 0x1f, END_RECORD = 0x1e };

#if R_VERSION >= R_Version(4, 6, 0)
#define count_attributes R_getAttribCount
#else
#define count_attributes(object) Rf_length(ATTRIB(object))
#endif

static char letter_of(SEXP object)
{
    int type = TYPEOF(object);
    return type == REALSXP ? 'd' : type == INTSXP ? 'i' : type == LGLSXP ? 'l' : 0;
}

/* Whether its only attribute, if any, is the dimensions of a matrix. */
bool llvmr_is_bare(SEXP object)
{
    if (count_attributes(object) == 0)
        return true;
    SEXP dim = Rf_getAttrib(object, R_DimSymbol);
    return count_attributes(object) == 1 && Rf_length(dim) == 2 && count_attributes(dim) == 0;
}

/* Whether names, or the dimnames of a matrix, are all that keep it from being bare. */
static bool is_only_labelled(SEXP object)
{
    SEXP dim = Rf_getAttrib(object, R_DimSymbol);
    bool is_matrix = Rf_length(dim) == 2 && count_attributes(dim) == 0;
    if (XLENGTH(object) > INT32_MAX || (dim != R_NilValue && !is_matrix))
        return false;
    return count_attributes(object) == 1 + is_matrix &&
           Rf_getAttrib(object, is_matrix ? R_DimNamesSymbol : R_NamesSymbol) != R_NilValue;
}

static bool is_scalar(SEXP object)
{
    return XLENGTH(object) == 1 && count_attributes(object) == 0;
}

static const char *name_at(SEXP names, R_xlen_t index)
{
    return names == R_NilValue ? "" : CHAR(STRING_ELT(names, index));
}

/* Whether it is a short list that `list()` could make from plain names. */
static bool is_record(SEXP object)
{
    if (TYPEOF(object) != VECSXP || XLENGTH(object) > LONGEST_RECORD)
        return false;
    SEXP names = Rf_getAttrib(object, R_NamesSymbol);
    bool named = false;
    for (R_xlen_t index = 0; index < Rf_xlength(names); index++) {
        if (STRING_ELT(names, index) == NA_STRING)
            return false;
        for (const char *c = name_at(names, index); *c; c++, named = true)
            if (*c <= '#' || *c > '~')
                return false;
    }
    return count_attributes(object) == named;
}

static bool is_whole(double value)
{
    return fabs(value) <= 0x1p52 && value == (double)(int64_t)value && !(value == 0 && signbit(value));
}

/* Gives the end of what it wrote, or null if there is no room. */
static char *describe(SEXP object, char *to, const char *end, int depth)
{
    if (end - to < 4)
        return NULL;
    char letter = letter_of(object);
    if (object == R_NilValue) {
        *to++ = 'n';
    } else if (letter && is_scalar(object)) {
        *to++ = letter == 'd' && is_whole(REAL_ELT(object, 0)) ? '#' : letter;
    } else if (letter && llvmr_is_bare(object) && XLENGTH(object) <= INT32_MAX) {
        *to++ = (char)(letter - 'a' + 'A');
    } else if (letter) {
        *to++ = is_only_labelled(object) ? '~' : '[';
        *to++ = letter;
    } else if (TYPEOF(object) != VECSXP || depth == DEEPEST_LIST || XLENGTH(object) == 0) {
        *to++ = depth == 0 && Rf_isFunction(object) ? 'f' : 'a';
    } else if (is_record(object) && count_attributes(object) == 1) {
        SEXP names = Rf_getAttrib(object, R_NamesSymbol);
        *to++ = '{';
        for (R_xlen_t index = 0; index < XLENGTH(object); index++) {
            size_t length = strlen(name_at(names, index));
            if ((size_t)(end - to) < length + 2)
                return NULL;
            memcpy(to, name_at(names, index), length);
            to[length] = END_NAME;
            if (!(to = describe(VECTOR_ELT(object, index), to + length + 1, end, depth + 1)))
                return NULL;
        }
        *to++ = END_RECORD;
    } else {
        /* The first element is the guess at the rest. A vector type holds scalars too. */
        SEXP first = VECTOR_ELT(object, 0), last = VECTOR_ELT(object, XLENGTH(object) - 1);
        *to++ = '[';
        return describe(Rf_xlength(last) > 1 ? last : first, to, end, depth + 1);
    }
    return to;
}

void llvmr_describe(SEXP object, char *description)
{
    char *end = describe(object, description, description + LONGEST_DESCRIPTION - 8, 0);
    if (end)
        *end = '\0';
    else
        strcpy(description, "a");
}

/* Patterns are descriptions in which 'x' and 'X' stand for any numbers, 'a' for anything, and
 * '~' allows names or dimnames. */
bool llvmr_matches(SEXP object, const char **pattern)
{
    char wanted = *(*pattern)++, letter = letter_of(object);
    switch (wanted) {
    case 'a':
        return true;
    case 'n':
        return object == R_NilValue;
    case 'l': case 'i': case 'd': case 'x':
        return letter && (letter == wanted || wanted == 'x') && is_scalar(object);
    case '~':
        wanted = *(*pattern)++;
        return letter == wanted - 'A' + 'a' &&
               (is_only_labelled(object) || (llvmr_is_bare(object) && XLENGTH(object) <= INT32_MAX));
    case '{':
        break;
    default:
        if (!letter)
            return wanted == 'X' && object == R_NilValue;
        return (letter == wanted - 'A' + 'a' || wanted == 'X') && llvmr_is_bare(object) &&
               XLENGTH(object) <= INT32_MAX;
    }
    if (!is_record(object))
        return false;
    SEXP names = Rf_getAttrib(object, R_NamesSymbol);
    for (R_xlen_t index = 0; index < XLENGTH(object); index++) {
        size_t length = strlen(name_at(names, index));
        if (strncmp(*pattern, name_at(names, index), length) || (*pattern)[length] != END_NAME)
            return false;
        *pattern += length + 1;
        if (!llvmr_matches(VECTOR_ELT(object, index), pattern))
            return false;
    }
    return *(*pattern)++ == END_RECORD;
}

attribute_hidden void llvmr_expect(Run *run, Buffer *boxed, const char *pattern, int64_t site)
{
    if (!llvmr_matches(boxed->object, &pattern)) {
        llvmr_describe(boxed->object, run->observed);
        llvmr_fail(run, site);
    }
}
