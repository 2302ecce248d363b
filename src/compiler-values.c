/* Describes R's objects as slots, and makes R's objects of slots. */

#include <R_ext/Arith.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "compiler.h"
#include <R_ext/GraphicsEngine.h> /* R_interrupts_suspended */

enum { DEEPEST_WRAPPER = 3, SHORTEST_COMPACT = 64, LONGEST_EXPANDED = 1 << 16 };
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

static bool is_compact(SEXP value)
{
    return ALTREP(value) &&
           (ALTREP_CLASS(value) == compact_integers || ALTREP_CLASS(value) == compact_doubles);
}

/* A sequence that has attributes is stored, as R stores it for most uses. */
static const void *numbers_in(SEXP value)
{
    const void *data = DATAPTR_OR_NULL(value);
    bool expands = !data && llvmr_attribute_count(value) &&
                   XLENGTH(value) <= 16 * LONGEST_EXPANDED &&
                   (is_compact(value) || is_compact(R_altrep_data1(value)));
    return expands ? DATAPTR_RO(value) : data;
}

static SEXP view_other(SEXP value, Form form, Slot *slot)
{
    slot->tag = form | llvmr_class_bits(value);
    return value;
}

static void view_number(const void *data, int64_t mode, Slot *slot)
{
    bool is_whole = mode != MODE_DOUBLE && *(const int *)data != NA_INTEGER;
    slot->tag = make_tag(FORM_NUMBERS, mode, 1) | (is_whole ? 0 : TAG_FLOAT);
    if (is_whole)
        slot->payload[0].whole = *(const int *)data;
    else
        slot->payload[0].real = mode == MODE_DOUBLE ? *(const double *)data : NA_REAL;
}

static SEXP view_numbers(SEXP value, int64_t mode, Slot *slot)
{
    if (llvmr_is_bare(value) && !ALTREP(value) && XLENGTH(value) == 1) {
        view_number(DATAPTR_RO(value), mode, slot);
        return NULL;
    }
    int64_t bits;
    int rank = llvmr_rank(value, &bits);
    R_xlen_t length = rank < 0 ? INT_MAX : XLENGTH(value);
    if (length >= INT_MAX)
        return view_other(value, FORM_OBJECT, slot);
    if (ALTREP(value) && rank == 0 && !bits && view_range(value, mode, slot))
        return NULL;
    const void *data = numbers_in(value);
    SEXP memory = !ALTREP(value) ? value : data ? backing(value, data, 0) : NULL;
    if (!memory || TYPEOF(memory) != TYPEOF(value))
        return view_other(value, FORM_OBJECT, slot);
    if (length == 1 && rank == 0) {
        view_number(data, mode, slot);
        slot->tag |= bits;
        return NULL;
    }
    slot->tag = make_tag(FORM_VECTOR, mode, rank) | bits;
    slot->payload[0].pointer = (void *)data;
    slot->payload[1].whole = length;
    for (int at = 0; at < rank; at++)
        slot->payload[2 + at].whole = INTEGER_ELT(Rf_getAttrib(value, R_DimSymbol), at);
    return memory;
}

void *llvmr_strings_in(SEXP value)
{
    return TYPEOF(value) == STRSXP && !ALTREP(value) ? (void *)STRING_PTR_RO(value) : NULL;
}

static SEXP view_container(SEXP value, Form form, Slot *slot)
{
    R_xlen_t length = XLENGTH(value);
    bool is_bare = llvmr_is_bare(value);
    if (form == FORM_STRINGS && length == 1 && is_bare && STRING_ELT(value, 0) != NA_STRING) {
        slot->tag = FORM_TEXT;
        return slot->payload[0].pointer = STRING_ELT(value, 0);
    }
    slot->tag = (length < INT_MAX ? form : FORM_OBJECT) | (is_bare ? 0 : llvmr_class_bits(value));
    bool is_frame = class_of(slot->tag) && class_of(slot->tag) != OPAQUE_CLASS &&
                    llvmr_is_frame_class(class_of(slot->tag));
    slot->payload[1].whole = length;
    slot->payload[2].whole = is_bare ? 0 : Rf_length(Rf_getAttrib(value, R_DimSymbol));
    slot->payload[3].whole = !is_bare;
    slot->payload[0].pointer = llvmr_strings_in(value);
    slot->payload[4].whole = is_frame ? Rf_xlength(Rf_getAttrib(value, R_RowNamesSymbol)) : 0;
    return value;
}

/* Fills in the tag and the payload. Gives the object that the slot must hold, if any. */
SEXP llvmr_view(SEXP value, Slot *slot)
{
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
    case CPLXSXP:
    case RAWSXP:
        return llvmr_view_packed(value, slot);
    case CHARSXP:
        slot->tag = FORM_TEXT;
        return slot->payload[0].pointer = value;
    case STRSXP:
        return view_container(value, FORM_STRINGS, slot);
    case VECSXP:
        return view_container(value, FORM_LIST, slot);
    case ENVSXP:
        return view_other(value, FORM_ENVIRONMENT, slot);
    case CLOSXP:
    case BUILTINSXP:
    case SPECIALSXP:
        return view_other(value, FORM_FUNCTION, slot);
    default:
        return view_other(value, FORM_OBJECT, slot);
    }
}

/* The slot must hold no buffer. */
void llvmr_load(Run *run, Slot *slot, SEXP value)
{
    SEXP held = llvmr_view(value, slot);
    bool is_attributed = is_numbers(form_of(slot)) && attribute_bits(slot->tag);
    if (is_attributed && !llvmr_pin_attributes(run, slot, value))
        held = view_other(value, FORM_OBJECT, slot);
    if (held && !(slot->buffer = llvmr_hold(run, held, slot->payload[0].pointer)))
        slot->tag = FORM_UNAVAILABLE;
    else if (is_attributed && held == value)
        ((Buffer *)slot->buffer)->attributes = slot->attributes;
    slot->tag |= TAG_CLEAN;
    slot->writable = 0;
}

/* Makes a slot hold the result of a routine, which may be a CHARSXP that is not NA. If it `is_new`,
 * nothing else refers to it. The caller must have nothing on the protection stack. */
bool llvmr_receive(Run *run, Slot *slot, SEXP value, bool is_new)
{
    REPROTECT(value, run->passing);
    if (slot->buffer)
        llvmr_release(run, run->slots, slot);
    llvmr_load(run, slot, value);
    slot->tag &= ~TAG_CLEAN;
    Form form = form_of(slot);
    if (is_new && !ALTREP(value) &&
        (form == FORM_VECTOR || form == FORM_PACKED_VECTOR || form == FORM_STRINGS ||
         form == FORM_LIST))
        llvmr_own(slot->buffer, value);
    return form != FORM_UNAVAILABLE;
}

int64_t llvmr_constant(Run *run, Slot *slots, Slot *slot, int64_t object)
{
    return llvmr_receive(run, slot, (SEXP)object, false);
}

/* Of numbers, strings or a list. */
int64_t llvmr_length_of(const Slot *slot)
{
    if (form_of(slot) == FORM_PACKED)
        return 1;
    return form_of(slot) == FORM_NUMBERS ? count_of(slot->tag)
           : form_of(slot) == FORM_TEXT  ? 1
           : form_of(slot) == FORM_RANGE ? slot->payload[2].whole
                                         : slot->payload[1].whole;
}

double llvmr_number_at(const Slot *slot, int64_t at)
{
    const Word *payload = slot->payload;
    if (form_of(slot) == FORM_NUMBERS)
        return slot->tag & TAG_FLOAT ? payload[at].real : (double)payload[at].whole;
    if (form_of(slot) == FORM_RANGE)
        return (double)(payload[0].whole + at * payload[1].whole);
    return mode_of(slot->tag) == MODE_DOUBLE ? ((const double *)payload[0].pointer)[at]
                                             : from_integer(((const int *)payload[0].pointer)[at]);
}

void llvmr_copy_numbers(void *to, const Slot *from)
{
    int64_t length = llvmr_length_of(from), mode = mode_of(from->tag);
    if (form_of(from) == FORM_VECTOR && length > 0) {
        memcpy(to, from->payload[0].pointer, (size_t)length * llvmr_element_size(mode));
        return;
    }
    for (int64_t at = 0; at < length; at++) {
        double number = llvmr_number_at(from, at);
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
    if (llvmr_length_of(slot) != count)
        return false;
    for (int64_t at = 0; at < count; at++) {
        double number = llvmr_number_at(slot, at);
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
    Slot before = *slot;
    int64_t length = llvmr_length_of(slot);
    if (length > LONGEST_EXPANDED ||
        !llvmr_allocate(run, run->slots, slot, mode_of(slot->tag), length))
        return false;
    llvmr_copy_numbers(slot->payload[0].pointer, &before);
    slot->payload[1].whole = length;
    run->tally.overhead += length;
    return true;
}

static bool convert_text(Run *run, Slot *slot)
{
    SEXP strings = Rf_ScalarString(slot->payload[0].pointer);
    REPROTECT(strings, run->passing);
    Buffer *buffer = llvmr_hold(run, strings, NULL);
    if (!buffer)
        return false;
    llvmr_release(run, run->slots, slot);
    llvmr_own(slot->buffer = buffer, strings);
    slot->payload[0].pointer = llvmr_strings_in(strings);
    slot->payload[1].whole = 1;
    slot->payload[2].whole = slot->payload[3].whole = 0;
    return true;
}

static bool convert(Run *run, Slot *slot, int64_t tag)
{
    Form form = form_of(slot), wanted = tag & FORM_MASK;
    if (form == FORM_TEXT && tag == FORM_STRINGS)
        return convert_text(run, slot);
    if (is_packed(form))
        return llvmr_convert_packed(run, slot, tag);
    int64_t differences = (slot->tag ^ tag) & ~TAG_CLEAN;
    bool loses_labels = slot->tag & TAG_LABELLED && differences & TAG_LABELLED && slot->labels;
    if (!is_numbers(form) || !is_numbers(wanted) || mode_of(differences) ||
        has_carrier(differences) || loses_labels)
        return false;
    if (!(slot->tag & TAG_LABELLED))
        slot->labels = NULL;
    if (differences == TAG_LABELLED)
        return true;
    if (form == FORM_VECTOR && count_of(slot->tag))
        return false;
    return wanted == FORM_NUMBERS
               ? convert_to_numbers(slot, tag)
               : wanted == FORM_VECTOR && !count_of(tag) && convert_to_vector(run, slot);
}

int64_t llvmr_convert(Run *run, Slot *slots, Slot *slot, int64_t tag)
{
    int64_t clean = slot->tag & TAG_CLEAN, mode = mode_of(slot->tag);
    if ((tag & FORM_MASK) == FORM_NUMBERS && mode_of(tag) == MODE_MIXED && mode >= MODE_INTEGER)
        tag |= mode << MODE_SHIFT;
    if (slot->tag - clean == tag)
        return true;
    if (run->worker && (form_of(slot) > FORM_PACKED_VECTOR || llvmr_is_shared_slot(run, slot)))
        return false;
    if (!convert(run, slot, tag)) {
        run->tally.met = *slot;
        return false;
    }
    slot->tag = tag | clean;
    slot->writable = 0;
    return true;
}

int64_t llvmr_promote(Run *run, Slot *slots, Slot *slot, int64_t mode)
{
    Slot wider = *slot;
    int64_t length = llvmr_length_of(slot);
    wider.buffer = NULL;
    if (!llvmr_allocate(run, slots, &wider, mode, length))
        return false;
    for (int64_t at = 0; at < length; at++) {
        double number = llvmr_number_at(slot, at);
        if (mode == MODE_DOUBLE)
            ((double *)wider.payload[0].pointer)[at] = number;
        else
            ((int *)wider.payload[0].pointer)[at] = isnan(number) ? NA_INTEGER : (int)number;
    }
    llvmr_release(run, slots, slot);
    wider.tag = (wider.tag & ~TAG_CLEAN) + ((mode - mode_of(slot->tag)) << MODE_SHIFT);
    *slot = wider;
    return true;
}

/* A vector's own object, if that can stand for it. From then on R may have it anywhere. */
static SEXP hand_over(Run *run, const Slot *slot)
{
    Buffer *buffer = slot->buffer;
    if (XLENGTH(buffer->object) != llvmr_length_of(slot))
        return NULL;
    if (!llvmr_is_dressed(buffer->object, slot)) {
        if (!buffer->owned || buffer->holders > 1)
            return NULL;
        llvmr_dress(run, buffer->object, slot);
        buffer->attributes = has_carrier(slot->tag) ? slot->attributes : NULL;
    }
    buffer->owned = false;
    return buffer->object;
}

/* Only one without attributes has room to spare. */
static SEXP box_container(Run *run, const Slot *slot, bool as_copy)
{
    Buffer *buffer = slot->buffer;
    int64_t length = llvmr_length_of(slot);
    bool fits = XLENGTH(buffer->object) == length;
    if (fits && !as_copy) {
        buffer->owned = buffer->is_reusable = false;
        return buffer->object;
    }
    run->tally.overhead += 3 * length;
    return fits ? Rf_shallow_duplicate(buffer->object) : Rf_xlengthgets(buffer->object, length);
}

static SEXP box_sequence(const Slot *slot)
{
    SEXP from = PROTECT(Rf_ScalarInteger((int)llvmr_number_at(slot, 0)));
    SEXP to = PROTECT(Rf_ScalarInteger((int)llvmr_number_at(slot, llvmr_length_of(slot) - 1)));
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
    if (form == FORM_TEXT)
        return Rf_ScalarString(slot->payload[0].pointer);
    if (form == FORM_STRINGS || form == FORM_LIST)
        return box_container(run, slot, as_copy);
    if (form > FORM_LIST)
        return object_of(slot);
    int64_t length = llvmr_length_of(slot);
    if (form == FORM_RANGE && length > SHORTEST_COMPACT && !attribute_bits(slot->tag) &&
        (slot->payload[1].whole == 1 || slot->payload[1].whole == -1))
        return box_sequence(slot);
    bool is_stored = form == FORM_VECTOR || form == FORM_PACKED_VECTOR;
    SEXP vector = is_stored && !as_copy ? hand_over(run, slot) : NULL;
    if (vector)
        return vector;
    if (is_packed(form))
        return llvmr_copy_packed(run, slot);
    vector = PROTECT(Rf_allocVector(llvmr_vector_type(mode_of(slot->tag)), length));
    llvmr_copy_numbers(llvmr_data_of(vector), slot);
    if (attribute_bits(slot->tag) || (form == FORM_VECTOR && count_of(slot->tag)))
        llvmr_dress(run, vector, slot);
    run->tally.overhead += length;
    UNPROTECT(1);
    return vector;
}

/* The same for an operand, whose lender must ask again before it changes its vector. */
SEXP llvmr_box_operand(Run *run, const Slot *lent)
{
    Slot slot = operand_of(lent);
    if (lent->lender)
        ((Slot *)lent->lender)->writable = 0;
    return llvmr_box(run, &slot, false);
}
