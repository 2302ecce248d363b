/* Describes R's objects as slots, and makes R's objects of slots. */

#include <R_ext/Arith.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "compiler.h"
#include <R_ext/GraphicsEngine.h> /* R_interrupts_suspended */

enum { MOST_DIMENSIONS = PAYLOAD_WORDS - 2, DEEPEST_WRAPPER = 3 };
static const double LARGEST_WHOLE = 9007199254740991.0;

static SEXP compact_integers, compact_doubles;

void llvmr_note_compact_classes(SEXP integers, SEXP doubles)
{
    compact_integers = ALTREP(integers) ? ALTREP_CLASS(integers) : NULL;
    compact_doubles = ALTREP(doubles) ? ALTREP_CLASS(doubles) : NULL;
}

/* For R code of the runtime's own, in the middle of which the frame is not whole. */
SEXP llvmr_eval_quietly(SEXP call, SEXP environment)
{
    Rboolean suspended = R_interrupts_suspended;
    R_interrupts_suspended = TRUE;
    SEXP value = Rf_eval(call, environment);
    R_interrupts_suspended = suspended;
    return value;
}

static int64_t make_tag(Form form, int64_t mode, int64_t count)
{
    return form | mode << MODE_SHIFT | count << COUNT_SHIFT;
}

static double from_integer(int number) { return number == NA_INTEGER ? NA_REAL : number; }

/* The ordinary vector whose memory an ALTREP object uses. Holding that keeps the memory valid,
 * where the object itself may change to other memory at any time. */
static SEXP backing(SEXP vector, const void *data, int depth)
{
    if (!ALTREP(vector))
        return Rf_isVectorAtomic(vector) && DATAPTR_OR_NULL(vector) == data ? vector : NULL;
    if (depth == DEEPEST_WRAPPER)
        return NULL;
    SEXP first = backing(R_altrep_data1(vector), data, depth + 1);
    return first ? first : backing(R_altrep_data2(vector), data, depth + 1);
}

static bool view_range(SEXP value, int64_t mode, Slot *slot)
{
    SEXP class = ALTREP_CLASS(value);
    R_xlen_t length = XLENGTH(value);
    if ((class != compact_integers && class != compact_doubles) || length < 2)
        return false;
    double first = mode == MODE_DOUBLE ? REAL_ELT(value, 0) : INTEGER_ELT(value, 0);
    double second = mode == MODE_DOUBLE ? REAL_ELT(value, 1) : INTEGER_ELT(value, 1);
    double last = first + (second - first) * (double)(length - 1);
    if (fabs(first) > INT_MAX || fabs(last) > INT_MAX)
        return false;
    slot->tag = make_tag(FORM_RANGE, mode, 0);
    slot->payload[0].whole = (int64_t)first;
    slot->payload[1].whole = (int64_t)(second - first);
    slot->payload[2].whole = length;
    return true;
}

/* How many dimensions a vector has, or -1 if it has any other attribute. */
static int rank_of(SEXP value)
{
    R_xlen_t attributes = llvmr_attribute_count(value);
    if (attributes == 0)
        return Rf_isS4(value) ? -1 : 0;
    SEXP dims = Rf_getAttrib(value, R_DimSymbol);
    bool is_plain = attributes == 1 && TYPEOF(dims) == INTSXP && !llvmr_attribute_count(dims);
    return is_plain && !Rf_isS4(value) && LENGTH(dims) <= MOST_DIMENSIONS ? LENGTH(dims) : -1;
}

static SEXP view_numbers(SEXP value, int64_t mode, Slot *slot)
{
    int rank = rank_of(value);
    R_xlen_t length = rank < 0 ? INT_MAX : XLENGTH(value);
    if (length >= INT_MAX)
        return value;
    if (ALTREP(value) && rank == 0 && view_range(value, mode, slot))
        return NULL;
    const void *data = DATAPTR_OR_NULL(value);
    SEXP memory = !ALTREP(value) ? value : data ? backing(value, data, 0) : NULL;
    if (!memory || TYPEOF(memory) != TYPEOF(value))
        return value;
    if (length == 1 && rank == 0) {
        slot->tag = make_tag(FORM_NUMBERS, mode, 1) | TAG_FLOAT;
        slot->payload[0].real =
            mode == MODE_DOUBLE ? *(const double *)data : from_integer(*(const int *)data);
        return NULL;
    }
    slot->tag = make_tag(FORM_VECTOR, mode, rank);
    slot->payload[0].pointer = (void *)data;
    slot->payload[1].whole = length;
    for (int at = 0; at < rank; at++)
        slot->payload[2 + at].whole = INTEGER_ELT(Rf_getAttrib(value, R_DimSymbol), at);
    return memory;
}

/* Fills in the tag and the payload. Gives the object that the slot must hold, if any. */
SEXP llvmr_view(SEXP value, Slot *slot)
{
    slot->tag = FORM_OBJECT;
    switch (TYPEOF(value)) {
    case NILSXP:
        slot->tag = FORM_NULL;
        return NULL;
    case LGLSXP:
        return view_numbers(value, MODE_LOGICAL, slot);
    case INTSXP:
        return view_numbers(value, MODE_INTEGER, slot);
    case REALSXP:
        return view_numbers(value, MODE_DOUBLE, slot);
    case STRSXP:
        if (!ALTREP(value) && XLENGTH(value) == 1 && rank_of(value) == 0 &&
            STRING_ELT(value, 0) != NA_STRING) {
            slot->tag = FORM_TEXT;
            slot->payload[0].pointer = STRING_ELT(value, 0);
        }
        return value;
    case CLOSXP:
    case BUILTINSXP:
    case SPECIALSXP:
        slot->tag = FORM_FUNCTION;
        return value;
    default:
        return value;
    }
}

/* The slot must hold no buffer. */
void llvmr_load(Run *run, Slot *slot, SEXP value)
{
    SEXP held = llvmr_view(value, slot);
    if (held && !(slot->buffer = llvmr_hold(run, held, slot->payload[0].pointer)))
        slot->tag = FORM_UNAVAILABLE;
    slot->tag |= TAG_CLEAN;
    slot->writable = 0;
}

static int64_t length_of(const Slot *slot)
{
    return form_of(slot) == FORM_NUMBERS ? count_of(slot->tag)
           : form_of(slot) == FORM_RANGE ? slot->payload[2].whole
                                         : slot->payload[1].whole;
}

static double number_at(const Slot *slot, int64_t at)
{
    const Word *payload = slot->payload;
    if (form_of(slot) == FORM_NUMBERS)
        return slot->tag & TAG_FLOAT ? payload[at].real : (double)payload[at].whole;
    if (form_of(slot) == FORM_RANGE)
        return (double)(payload[0].whole + at * payload[1].whole);
    return mode_of(slot->tag) == MODE_DOUBLE ? ((const double *)payload[0].pointer)[at]
                                             : from_integer(((const int *)payload[0].pointer)[at]);
}

static void copy_numbers(void *to, const Slot *from)
{
    int64_t length = length_of(from), mode = mode_of(from->tag);
    if (form_of(from) == FORM_VECTOR && length > 0) {
        memcpy(to, from->payload[0].pointer, (size_t)length * llvmr_element_size(mode));
        return;
    }
    for (int64_t at = 0; at < length; at++) {
        double number = number_at(from, at);
        if (mode == MODE_DOUBLE)
            ((double *)to)[at] = number;
        else
            ((int *)to)[at] = isnan(number) ? NA_INTEGER : (int)number;
    }
}

static bool convert_to_numbers(Slot *slot, int64_t tag)
{
    Word words[PAYLOAD_WORDS];
    int64_t count = count_of(tag);
    if (length_of(slot) != count)
        return false;
    for (int64_t at = 0; at < count; at++) {
        double number = number_at(slot, at);
        if (tag & TAG_FLOAT)
            words[at].real = number;
        else if (fabs(number) <= LARGEST_WHOLE && number == floor(number) &&
                 (number || !signbit(number)))
            words[at].whole = (int64_t)number;
        else
            return false;
    }
    memcpy(slot->payload, words, (size_t)count * sizeof *words);
    return true;
}

static bool convert_to_vector(Run *run, Slot *slot)
{
    /* R does not store a long sequence either. */
    enum { LONGEST_EXPANDED = 1 << 16 };
    Slot before = *slot;
    int64_t length = length_of(slot);
    if (length > LONGEST_EXPANDED ||
        !llvmr_allocate(run, run->slots, slot, mode_of(slot->tag), length))
        return false;
    copy_numbers(slot->payload[0].pointer, &before);
    slot->payload[1].whole = length;
    run->tally.overhead += length;
    return true;
}

int64_t llvmr_convert(Run *run, Slot *slots, Slot *slot, int64_t tag)
{
    int64_t clean = slot->tag & TAG_CLEAN, mode = mode_of(slot->tag);
    Form form = form_of(slot), wanted = tag & FORM_MASK;
    if (wanted == FORM_NUMBERS && mode_of(tag) == MODE_MIXED && mode >= MODE_INTEGER)
        tag |= mode << MODE_SHIFT;
    if (slot->tag - clean == tag)
        return true;
    bool is_plain =
        form == FORM_NUMBERS || form == FORM_RANGE || (form == FORM_VECTOR && !count_of(slot->tag));
    if (!is_plain || mode != mode_of(tag))
        return false;
    bool converted = wanted == FORM_NUMBERS
                         ? convert_to_numbers(slot, tag)
                         : wanted == FORM_VECTOR && !count_of(tag) && convert_to_vector(run, slot);
    if (converted) {
        slot->tag = tag | clean;
        slot->writable = 0;
    }
    return converted;
}

static void set_dimensions(SEXP vector, const Slot *slot)
{
    int rank = form_of(slot) == FORM_VECTOR ? (int)count_of(slot->tag) : 0;
    if (rank == 0 && !llvmr_attribute_count(vector))
        return;
    SEXP dims = PROTECT(rank ? Rf_allocVector(INTSXP, rank) : R_NilValue);
    for (int at = 0; at < rank; at++)
        INTEGER(dims)[at] = (int)slot->payload[2 + at].whole;
    Rf_setAttrib(vector, R_DimSymbol, dims);
    UNPROTECT(1);
}

static bool has_shape(SEXP vector, const Slot *slot)
{
    int rank = rank_of(vector);
    bool same = rank == count_of(slot->tag);
    for (int at = 0; same && at < rank; at++)
        same = INTEGER_ELT(Rf_getAttrib(vector, R_DimSymbol), at) == slot->payload[2 + at].whole;
    return same;
}

/* A vector's own object, if that can stand for it. From then on R may have it anywhere. */
static SEXP hand_over(const Slot *slot)
{
    Buffer *buffer = slot->buffer;
    if (XLENGTH(buffer->object) != length_of(slot))
        return NULL;
    if (!has_shape(buffer->object, slot)) {
        if (!buffer->owned || buffer->holders > 1)
            return NULL;
        set_dimensions(buffer->object, slot);
    }
    buffer->owned = false;
    return buffer->object;
}

static SEXP box_sequence(const Slot *slot)
{
    SEXP from = PROTECT(Rf_ScalarInteger((int)number_at(slot, 0)));
    SEXP to = PROTECT(Rf_ScalarInteger((int)number_at(slot, length_of(slot) - 1)));
    SEXP call = PROTECT(Rf_lang3(Rf_install(":"), from, to));
    if (mode_of(slot->tag) == MODE_DOUBLE)
        call = Rf_lang2(Rf_install("as.double"), call);
    SEXP sequence = llvmr_eval_quietly(PROTECT(call), R_BaseEnv);
    UNPROTECT(4);
    return sequence;
}

/* `as_copy` leaves native code free to go on changing a vector. */
SEXP llvmr_box(Run *run, const Slot *slot, bool as_copy)
{
    Form form = form_of(slot);
    if (form <= FORM_NULL)
        return R_NilValue;
    if (form >= FORM_TEXT)
        return ((Buffer *)slot->buffer)->object;
    int64_t length = length_of(slot);
    if (form == FORM_RANGE && length > 1 &&
        (slot->payload[1].whole == 1 || slot->payload[1].whole == -1))
        return box_sequence(slot);
    SEXP vector = form == FORM_VECTOR && !as_copy ? hand_over(slot) : NULL;
    if (vector)
        return vector;
    vector = PROTECT(Rf_allocVector(llvmr_vector_type(mode_of(slot->tag)), length));
    copy_numbers(mode_of(slot->tag) == MODE_DOUBLE ? (void *)REAL(vector) : (void *)INTEGER(vector),
                 slot);
    set_dimensions(vector, slot);
    run->tally.overhead += length;
    UNPROTECT(1);
    return vector;
}
