/* Shortcuts that write strings: paste(), sprintf(), as.character() and intToUtf8(). */

#include <limits.h>
#include <math.h>
#include <string.h>

#include "compiler-shortcuts.h"

enum { LONGEST_NUMBER = 24, FEW_PIECES = 8, WIDEST_FIELD = 100, MOST_BYTES = 1 << 26 };

typedef struct {
    char *bytes;
    int64_t size, capacity;
    char few[1024];
} Writer;

/* Of ASCII or UTF-8. */
SEXP llvmr_make_chars(const char *bytes, int64_t size)
{
    static SEXP singles[128];
    if (size != 1 || (unsigned char)*bytes >= 128)
        return Rf_mkCharLenCE(bytes, (int)size, CE_UTF8);
    SEXP *single = &singles[(unsigned char)*bytes];
    if (!*single)
        R_PreserveObject(*single = Rf_mkCharLenCE(bytes, 1, CE_UTF8));
    return *single;
}

static void start_writing(Writer *writer)
{
    writer->bytes = writer->few;
    writer->size = 0;
    writer->capacity = sizeof writer->few;
}

static bool write_bytes(Writer *writer, const char *bytes, int64_t size)
{
    if (writer->size + size > writer->capacity) {
        if (writer->size + size > MOST_BYTES)
            return false;
        writer->capacity = 2 * writer->size + size + LONGEST_NUMBER;
        writer->bytes =
            memcpy(R_alloc((size_t)writer->capacity, 1), writer->bytes, (size_t)writer->size);
    }
    if (size == 1)
        writer->bytes[writer->size] = *bytes;
    else
        memcpy(writer->bytes + writer->size, bytes, (size_t)size);
    writer->size += size;
    return true;
}

static SEXP take_written(Run *run, Writer *writer)
{
    int64_t size = writer->size;
    writer->size = 0;
    run->unpolled += size;
    return llvmr_make_chars(writer->bytes, size);
}

/* The digits go before `end`. Gives their start. */
static char *spell_whole(int64_t whole, char *end)
{
    uint64_t rest = (uint64_t)(whole < 0 ? -whole : whole);
    do
        *--end = (char)('0' + rest % 10);
    while (rest /= 10);
    if (whole < 0)
        *--end = '-';
    return end;
}

/* options(scipen), or -1 if it is unusual. */
static int penalty(Run *run)
{
    if (!run->settled.knows_penalty) {
        SEXP option = Rf_GetOption1(Rf_install("scipen"));
        bool is_number =
            (TYPEOF(option) == INTSXP || TYPEOF(option) == REALSXP) && XLENGTH(option) == 1;
        double number = is_number ? Rf_asReal(option) : -1;
        run->settled.penalty = number >= 0 && number < 10000 ? (int)number : -1;
        run->settled.knows_penalty = true;
    }
    return run->settled.penalty;
}

/* R writes a double in fixed notation unless scientific is shorter by more than the penalty. */
static bool write_double(Run *run, Writer *writer, double number)
{
    if (!(fabs(number) < 1e15) || (double)(int64_t)number != number || penalty(run) < 0)
        return false;
    char text[LONGEST_NUMBER], *end = text + sizeof text,
                               *start = spell_whole((int64_t)number, end);
    int digits = (int)(end - start) - (number < 0), significant = digits;
    while (significant > 1 && end[significant - digits - 1] == '0')
        significant--;
    if (digits <= significant + (significant > 1) + 4 + penalty(run))
        return write_bytes(writer, start, end - start);
    char exponent[] = {'e', '+', (char)('0' + (digits - 1) / 10), (char)('0' + (digits - 1) % 10)};
    /* Versions of R differ on the decimal mark. */
    return significant == 1 && write_bytes(writer, start, 1 + (number < 0)) &&
           write_bytes(writer, exponent, sizeof exponent);
}

static bool write_chars(Writer *writer, SEXP chars)
{
    return is_unicode(chars) && write_bytes(writer, CHAR(chars), LENGTH(chars));
}

static bool write_element(Run *run, Writer *writer, const Vector *x, int64_t at)
{
    if (x->type == STRSXP)
        return write_chars(writer, element_at(x, at));
    if (!has_numbers(x))
        return false;
    double number = double_at(x, at);
    if (isnan(number))
        return R_IsNA(number) && write_bytes(writer, "NA", 2);
    if (x->type == REALSXP)
        return write_double(run, writer, number);
    if (x->type == LGLSXP)
        return number ? write_bytes(writer, "TRUE", 4) : write_bytes(writer, "FALSE", 5);
    char text[LONGEST_NUMBER], *end = text + sizeof text,
                               *start = spell_whole((int64_t)number, end);
    return write_bytes(writer, start, end - start);
}

/* What as.character() makes of an element, or NULL. */
SEXP llvmr_string_at(Run *run, const Vector *x, int64_t at)
{
    if (x->type == STRSXP)
        return element_at(x, at);
    Writer writer;
    start_writing(&writer);
    if (!write_element(run, &writer, x, at))
        return NULL;
    return isnan(double_at(x, at)) ? NA_STRING : take_written(run, &writer);
}

SEXP llvmr_as_character(const Call *call)
{
    /* R puts off writing numbers, and may never have to. */
    enum { MOST_WRITTEN = 256 };
    Vector x;
    if (!llvmr_read_vector(formal_of(call, 0), &x) || x.type == VECSXP || x.length > MOST_WRITTEN)
        return NULL;
    if (x.length == 1)
        return llvmr_string_at(call->run, &x, 0);
    SEXP result = PROTECT(Rf_allocVector(STRSXP, x.length)), chars = R_BlankString;
    for (int64_t at = 0; at < x.length && (chars = llvmr_string_at(call->run, &x, at)); at++)
        SET_STRING_ELT(result, at, chars);
    UNPROTECT(1);
    return chars ? result : NULL;
}

/* The arguments in `...`, and what they are written with. */
typedef struct {
    Vector *all, few[FEW_PIECES];
    int64_t count, shortest, longest;
    /* A separator, which may be NULL, or a format. */
    SEXP text;
} Pieces;

static bool read_pieces(const Call *call, int64_t first, Pieces *pieces)
{
    if (call->count > LONGEST_RESULT / 64)
        return false;
    pieces->all = call->count <= FEW_PIECES
                      ? pieces->few
                      : (Vector *)R_alloc((size_t)call->count, sizeof(Vector));
    pieces->count = pieces->longest = 0;
    pieces->shortest = INT_MAX;
    for (int64_t at = first; at < call->count; at++) {
        Vector *piece = &pieces->all[pieces->count];
        SEXP tag;
        if (call->operands && call->operands[at].name)
            continue;
        if (!llvmr_read_argument(call, at, piece, &tag) || tag || piece->type == VECSXP)
            return false;
        pieces->count++;
        pieces->longest = piece->length > pieces->longest ? piece->length : pieces->longest;
        pieces->shortest = piece->length < pieces->shortest ? piece->length : pieces->shortest;
    }
    return pieces->longest <= LONGEST_RESULT;
}

typedef bool WriteRow(Run *run, Writer *writer, const Pieces *pieces, int64_t row);

static SEXP write_rows(const Call *call, const Pieces *pieces, int64_t rows, WriteRow *write_row)
{
    Writer writer;
    start_writing(&writer);
    if (rows == 1)
        return write_row(call->run, &writer, pieces, 0) ? take_written(call->run, &writer) : NULL;
    SEXP result = PROTECT(llvmr_new_vector(call, STRSXP, rows));
    int64_t row = 0;
    for (; row < rows && write_row(call->run, &writer, pieces, row); row++)
        SET_STRING_ELT(result, row, take_written(call->run, &writer));
    UNPROTECT(1);
    return row == rows ? result : NULL;
}

static bool write_pasted(Run *run, Writer *writer, const Pieces *pieces, int64_t row)
{
    for (int64_t at = 0; at < pieces->count; at++) {
        const Vector *piece = &pieces->all[at];
        if ((at > 0 && pieces->text && !write_chars(writer, pieces->text)) ||
            (piece->length > 0 && !write_element(run, writer, piece, recycled(piece, row))))
            return false;
    }
    return true;
}

SEXP llvmr_paste(const Call *call)
{
    Pieces pieces;
    const Slot *collapse = formal_of(call, 0), *separator = formal_of(call, 1);
    pieces.text = separator                          ? llvmr_read_text(separator)
                  : call->shortcut == SHORTCUT_PASTE ? llvmr_make_chars(" ", 1)
                                                     : NULL;
    if ((separator && !pieces.text) || !read_pieces(call, 0, &pieces))
        return NULL;
    if (!collapse || form_of(collapse) == FORM_NULL)
        return write_rows(call, &pieces, pieces.longest, write_pasted);
    SEXP joint = llvmr_read_text(collapse);
    if (!joint)
        return NULL;
    const char *joint_bytes = CHAR(joint);
    int64_t joint_size = LENGTH(joint);
    Writer writer;
    start_writing(&writer);
    for (int64_t row = 0; row < pieces.longest; row++)
        if ((row > 0 && joint_size > 0 && !write_bytes(&writer, joint_bytes, joint_size)) ||
            !write_pasted(call->run, &writer, &pieces, row))
            return NULL;
    return take_written(call->run, &writer);
}

static bool write_padded(Writer *writer, double number, int width, char padding)
{
    if (!(fabs(number) <= INT_MAX) || (double)(int)number != number)
        return false;
    char text[WIDEST_FIELD + LONGEST_NUMBER], *end = text + sizeof text;
    bool is_sign_apart = number < 0 && padding == '0';
    char *start = spell_whole((int64_t)(is_sign_apart ? -number : number), end);
    while (end - start < width - is_sign_apart)
        *--start = padding;
    if (is_sign_apart)
        *--start = '-';
    return write_bytes(writer, start, end - start);
}

/* It knows %s, %% and %d, which may have a width. */
static bool write_formatted(Run *run, Writer *writer, const Pieces *pieces, int64_t row)
{
    int64_t used = 0;
    for (const char *format = CHAR(pieces->text); *format; format++) {
        if (*format != '%' || *++format == '%') {
            if (!write_bytes(writer, format, 1))
                return false;
            continue;
        }
        if (used == pieces->count)
            return false;
        const Vector *piece = &pieces->all[used++];
        int64_t at = recycled(piece, row);
        if (*format == 's') {
            if (!write_element(run, writer, piece, at))
                return false;
            continue;
        }
        char padding = *format == '0' ? '0' : ' ';
        int width = 0;
        while (*format >= '0' && *format <= '9' && width < WIDEST_FIELD / 10)
            width = 10 * width + *format++ - '0';
        if (*format != 'd' || !has_numbers(piece) ||
            !write_padded(writer, double_at(piece, at), width, padding))
            return false;
    }
    return used == pieces->count;
}

SEXP llvmr_sprintf(const Call *call)
{
    /* R refuses more arguments, and longer formats, than about these. */
    enum { MOST_ARGUMENTS = 64, LONGEST_FORMAT = 4096 };
    Pieces pieces;
    const Slot *format = formal_of(call, 0);
    bool is_first = (call->layout & 255) == 1;
    if (!is_first || form_of(format) != FORM_TEXT || call->count > MOST_ARGUMENTS ||
        !(pieces.text = llvmr_read_text(format)) || LENGTH(pieces.text) > LONGEST_FORMAT ||
        !read_pieces(call, 1, &pieces) || pieces.shortest == 0)
        return NULL;
    for (int64_t at = 0; at < pieces.count; at++)
        if (pieces.longest % pieces.all[at].length)
            return NULL;
    return write_rows(call, &pieces, pieces.count ? pieces.longest : 1, write_formatted);
}

static bool write_code_point(Run *run, Writer *writer, const Pieces *pieces, int64_t row)
{
    double number = double_at(pieces->all, row);
    if (!(number >= 1 && number <= 0x10FFFF) || (number >= 0xD800 && number < 0xE000))
        return false;
    int code = (int)number, size = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    char bytes[4];
    for (int at = size - 1; at > 0; at--, code >>= 6)
        bytes[at] = (char)(0x80 | (code & 0x3F));
    bytes[0] = (char)(size == 1 ? code : 0xFF00 >> size | code);
    return write_bytes(writer, bytes, size);
}

SEXP llvmr_from_code_points(const Call *call)
{
    Pieces pieces;
    Vector *x = pieces.all = pieces.few;
    bool is_multiple = false;
    if (!llvmr_read_vector(formal_of(call, 0), x) || !has_numbers(x) ||
        x->length > LONGEST_RESULT || !llvmr_read_flag(formal_of(call, 1), &is_multiple))
        return NULL;
    if (is_multiple)
        return write_rows(call, &pieces, x->length, write_code_point);
    Writer writer;
    start_writing(&writer);
    for (int64_t at = 0; at < x->length; at++)
        if (!write_code_point(call->run, &writer, &pieces, at))
            return NULL;
    return take_written(call->run, &writer);
}
