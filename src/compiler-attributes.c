/* S3 classes, and the attributes that ride beside numbers.
 *
 * Native code holds attributes as bare addresses, so that passing them on costs nothing. They are
 * valid because the run pins whatever it has given the address of, until it next calls R. */

#include <string.h>

#include "compiler.h"

enum {
    MOST_DIMENSIONS = PAYLOAD_WORDS - 2,
    CLASS_PLACES = 2048,
    /* Names up to this many are pinned once for each spelling, and longer ones for each copy. */
    MOST_COMPARED = 8,
    /* The table only saves pinning the same thing twice, so it is emptied when it has this many. */
    MOST_IN_TABLE = PIN_PLACES * 3 / 4,
    MOST_PINS = 1 << 17,
    /* Past so many pins, their labels may be no more than this in all. */
    FEW_PINS = 32,
    MOST_PINNED_LABELS = 1 << 22
};

/* The classes that have been met, by their numbers, and a hash table of those. */
static SEXP classes;
static short class_count, class_places[CLASS_PLACES];
static bool is_frame_class[OPAQUE_CLASS];

static bool are_same_labels(const SEXP *one, const SEXP *other, int64_t length)
{
    return one == other || !memcmp(one, other, (size_t)length * sizeof *one);
}

static bool are_same_strings(SEXP one, SEXP other)
{
    return one == other ||
           (TYPEOF(one) == STRSXP && TYPEOF(other) == STRSXP && XLENGTH(one) == XLENGTH(other) &&
            are_same_labels(STRING_PTR_RO(one), STRING_PTR_RO(other), XLENGTH(one)));
}

int64_t llvmr_class_number(SEXP class)
{
    if (TYPEOF(class) != STRSXP || XLENGTH(class) == 0 || llvmr_attribute_count(class))
        return OPAQUE_CLASS;
    if (!classes)
        R_PreserveObject(classes = Rf_allocVector(VECSXP, OPAQUE_CLASS));
    uint64_t place = address_hash(STRING_ELT(class, 0)) % CLASS_PLACES;
    for (; class_places[place]; place = (place + 1) % CLASS_PLACES)
        if (are_same_strings(VECTOR_ELT(classes, class_places[place]), class))
            return class_places[place];
    if (class_count + 1 == OPAQUE_CLASS)
        return OPAQUE_CLASS;
    SET_VECTOR_ELT(classes, class_count + 1, Rf_duplicate(class));
    for (R_xlen_t at = 0; at < XLENGTH(class); at++)
        is_frame_class[class_count + 1] |= !strcmp(CHAR(STRING_ELT(class, at)), "data.frame");
    return class_places[place] = ++class_count;
}

bool llvmr_is_frame_class(int64_t number) { return is_frame_class[number]; }

SEXP llvmr_class_names(int64_t number)
{
    return number > 0 && number <= class_count ? VECTOR_ELT(classes, number) : R_NilValue;
}

int64_t llvmr_class_bits(SEXP value)
{
    int64_t number = Rf_isS4(value)       ? OPAQUE_CLASS
                     : Rf_isObject(value) ? llvmr_class_number(Rf_getAttrib(value, R_ClassSymbol))
                                          : 0;
    return number << CLASS_SHIFT;
}

/* Whether names, or each part of dimnames, are strings with no attributes of their own. */
static bool are_bare(SEXP labels)
{
    if (TYPEOF(labels) != VECSXP)
        return labels == R_NilValue || (TYPEOF(labels) == STRSXP && !llvmr_attribute_count(labels));
    for (R_xlen_t at = 0; at < XLENGTH(labels); at++)
        if (!are_bare(VECTOR_ELT(labels, at)))
            return false;
    return true;
}

/* How many dimensions some numbers have, and the bits of a tag that tell of their other attributes.
 * -1 if those are too unusual for native code. */
int llvmr_rank(SEXP value, int64_t *bits)
{
    *bits = 0;
    if (llvmr_is_bare(value))
        return 0;
    R_xlen_t others = llvmr_attribute_count(value);
    *bits = llvmr_class_bits(value);
    if (class_of(*bits) == OPAQUE_CLASS)
        return -1;
    SEXP dims = Rf_getAttrib(value, R_DimSymbol);
    int rank = Rf_length(dims);
    if (rank > MOST_DIMENSIONS || (rank && (TYPEOF(dims) != INTSXP || llvmr_attribute_count(dims))))
        return -1;
    if ((others -= rank > 0) == 0)
        return rank;
    SEXP names = Rf_getAttrib(value, R_NamesSymbol);
    SEXP labels = rank ? Rf_getAttrib(value, R_DimNamesSymbol) : names;
    /* Without its class, a time series still makes demands of the other operand. */
    if (!*bits && Rf_getAttrib(value, R_TspSymbol) != R_NilValue)
        return -1;
    if (rank == 1 || (rank && names != R_NilValue) || !are_bare(labels))
        return -1;
    others -= labels != R_NilValue;
    if (*bits)
        others -= 1 + (Rf_getAttrib(value, R_LevelsSymbol) != R_NilValue);
    *bits |= (labels != R_NilValue ? TAG_LABELLED : 0) | (others > 0 ? TAG_ADORNED : 0);
    return rank;
}

/* ---- Pins */

static SEXP *first_place(Run *run, uint64_t hash)
{
    if (!run->has_pins)
        memset(run->annex->pins, 0, sizeof run->annex->pins);
    run->has_pins = true;
    return &run->annex->pins[hash % PIN_PLACES];
}

static SEXP *next_place(Run *run, SEXP *place)
{
    return &run->annex->pins[(place - run->annex->pins + 1) % PIN_PLACES];
}

/* Puts an object in a place of the table, unless that has its like. Gives what is there, or NULL.
 */
static SEXP pin(Run *run, SEXP *place, SEXP object, int64_t label_count)
{
    if (*place)
        return *place;
    run->pinned_labels += label_count;
    if (run->pin_count == MOST_PINS ||
        (run->pin_count > FEW_PINS && run->pinned_labels > MOST_PINNED_LABELS)) {
        run->tally.is_full = true;
        return NULL;
    }
    if (++run->pin_count % MOST_IN_TABLE == 0)
        memset(run->annex->pins, 0, sizeof run->annex->pins);
    REPROTECT(run->pinned = Rf_cons(object, run->pinned), run->pinned_protection);
    return *place = object;
}

void llvmr_drop_pins(Run *run)
{
    REPROTECT(run->pinned = R_NilValue, run->pinned_protection);
    run->pinned_labels = run->pin_count = 0;
    run->has_pins = run->has_indexes = false;
    for (Buffer *buffer = run->buffers; buffer; buffer = buffer->next)
        buffer->has_notes = false;
}

static SEXP *place_of_names(Run *run, const SEXP *labels, int64_t length)
{
    bool is_short = length <= MOST_COMPARED;
    uint64_t hash = is_short ? 0 : address_hash(labels);
    for (int64_t at = 0; is_short && at < length; at++)
        hash = 31 * hash + address_hash(labels[at]);
    SEXP *place = first_place(run, hash);
    while (*place && !(TYPEOF(*place) == STRSXP && XLENGTH(*place) == length &&
                       (is_short ? are_same_labels(STRING_PTR_RO(*place), labels, length)
                                 : STRING_PTR_RO(*place) == labels)))
        place = next_place(run, place);
    return place;
}

static void *pin_names(Run *run, SEXP names)
{
    int64_t length = XLENGTH(names);
    SEXP pinned = pin(run, place_of_names(run, STRING_PTR_RO(names), length), names, length);
    return pinned ? (void *)STRING_PTR_RO(pinned) : NULL;
}

/* Makes names the labels of a slot. Fails if they have attributes, or if too many are pinned. */
bool llvmr_pin_bare_names(Run *run, Slot *slot, SEXP names)
{
    return are_bare(names) && (slot->labels = pin_names(run, names));
}

int64_t llvmr_join_labels(Run *run, Slot *slots, int64_t count, int64_t first, int64_t second,
                          int64_t third, int64_t fourth, int64_t fifth, int64_t sixth)
{
    const int64_t addresses[PAYLOAD_WORDS] = {first, second, third, fourth, fifth, sixth};
    if (!(first | second | third | fourth | fifth | sixth))
        return 0;
    SEXP labels[PAYLOAD_WORDS];
    for (int at = 0; at < count; at++)
        labels[at] = addresses[at] ? *(const SEXP *)addresses[at] : R_BlankString;
    SEXP *place = place_of_names(run, labels, count), names = *place;
    if (!names) {
        names = Rf_allocVector(STRSXP, count);
        for (int at = 0; at < count; at++)
            SET_STRING_ELT(names, at, labels[at]);
        names = pin(run, place, names, count);
    }
    return names ? (int64_t)STRING_PTR_RO(names) : -1;
}

static void *pin_dimnames(Run *run, SEXP dimnames)
{
    int64_t label_count = 0;
    for (R_xlen_t at = 0; at < XLENGTH(dimnames); at++)
        label_count += Rf_xlength(VECTOR_ELT(dimnames, at));
    SEXP *place = first_place(run, address_hash(dimnames));
    while (*place && *place != dimnames)
        place = next_place(run, place);
    return pin(run, place, dimnames, label_count);
}

/* Values that have only a class, and perhaps levels, share a carrier. */
static SEXP pin_carrier(Run *run, const Slot *slot, SEXP value)
{
    SEXP levels = Rf_getAttrib(value, R_LevelsSymbol);
    int64_t bits = attribute_bits(slot->tag);
    bool is_shared = !(bits & (TAG_LABELLED | TAG_ADORNED)) && XLENGTH(value) == 1 &&
                     form_of(slot) == FORM_NUMBERS;
    SEXP *place = first_place(run, address_hash(is_shared ? levels : value));
    while (*place && !(is_shared && TYPEOF(*place) == INTSXP && llvmr_class_bits(*place) == bits &&
                       Rf_getAttrib(*place, R_LevelsSymbol) == levels &&
                       llvmr_attribute_count(*place) == llvmr_attribute_count(value)))
        place = next_place(run, place);
    if (*place)
        return *place;
    SEXP carrier = PROTECT(Rf_allocVector(INTSXP, 0));
    SHALLOW_DUPLICATE_ATTRIB(carrier, value);
    UNPROTECT(1);
    return pin(run, place, carrier, 0);
}

/* Fills in the words for the attributes that a slot's tag tells of. Fails if too many are pinned.
 */
bool llvmr_pin_attributes(Run *run, Slot *slot, SEXP value)
{
    bool is_array = form_of(slot) == FORM_VECTOR && count_of(slot->tag);
    slot->labels = NULL;
    slot->attributes = NULL;
    if (slot->tag & TAG_LABELLED &&
        !(slot->labels = is_array ? pin_dimnames(run, Rf_getAttrib(value, R_DimNamesSymbol))
                                  : pin_names(run, Rf_getAttrib(value, R_NamesSymbol))))
        return false;
    return !has_carrier(slot->tag) || (slot->attributes = pin_carrier(run, slot, value));
}

int64_t llvmr_dim_labels(Run *run, Slot *slots, int64_t dimnames, int64_t dimension)
{
    SEXP chosen = NULL;
    for (R_xlen_t at = 0; dimnames && at < XLENGTH((SEXP)dimnames); at++) {
        SEXP labels = VECTOR_ELT((SEXP)dimnames, at);
        if (labels == R_NilValue || (dimension >= 0 && at != dimension))
            continue;
        if (chosen)
            return 0;
        chosen = labels;
    }
    return chosen ? (int64_t)STRING_PTR_RO(chosen) : 0;
}

int64_t llvmr_days_carrier(Run *run, Slot *slots)
{
    static SEXP carrier;
    if (!carrier) {
        R_PreserveObject(carrier = Rf_allocVector(INTSXP, 0));
        Rf_setAttrib(carrier, R_ClassSymbol, PROTECT(Rf_mkString("difftime")));
        Rf_setAttrib(carrier, Rf_install("units"), PROTECT(Rf_mkString("days")));
        UNPROTECT(2);
    }
    return (int64_t)carrier;
}

/* R's methods for changing a data frame take its class off and put it on again, which makes that
 * its last attribute. */
void llvmr_reorder_class(SEXP list)
{
    if (!Rf_inherits(list, "data.frame"))
        return;
    SEXP class = PROTECT(Rf_getAttrib(list, R_ClassSymbol));
    Rf_setAttrib(list, R_ClassSymbol, R_NilValue);
    Rf_setAttrib(list, R_ClassSymbol, class);
    UNPROTECT(1);
}

/* ---- From a slot to a vector */

static int rank_in(const Slot *slot)
{
    bool is_stored = form_of(slot) == FORM_VECTOR || form_of(slot) == FORM_PACKED_VECTOR;
    return is_stored ? (int)count_of(slot->tag) : 0;
}

static bool has_dims(SEXP vector, const Slot *slot)
{
    SEXP dims = Rf_getAttrib(vector, R_DimSymbol);
    bool same = Rf_length(dims) == rank_in(slot);
    for (int at = 0; same && at < rank_in(slot); at++)
        same = INTEGER_ELT(dims, at) == slot->payload[2 + at].whole;
    return same;
}

static bool has_labels(SEXP vector, const Slot *slot)
{
    SEXP own = Rf_getAttrib(vector, rank_in(slot) ? R_DimNamesSymbol : R_NamesSymbol);
    const void *labels = labels_in(slot);
    if (own == R_NilValue || !labels)
        return own == R_NilValue && !labels;
    return rank_in(slot) ? own == labels
                         : XLENGTH(own) == XLENGTH(vector) &&
                               are_same_labels(STRING_PTR_RO(own), labels, XLENGTH(own));
}

/* Whether the object of a slot's buffer has just the attributes that the slot tells of. */
bool llvmr_is_dressed(SEXP vector, const Slot *slot)
{
    int64_t bits;
    if (llvmr_rank(vector, &bits) < 0 || has_carrier(bits) != has_carrier(slot->tag))
        return false;
    return (!has_carrier(bits) || ((Buffer *)slot->buffer)->attributes == slot->attributes) &&
           has_dims(vector, slot) && has_labels(vector, slot);
}

static SEXP names_from(Run *run, const SEXP *labels, int64_t length)
{
    SEXP names = *place_of_names(run, labels, length);
    if (names)
        return names;
    names = Rf_allocVector(STRSXP, length);
    for (int64_t at = 0; at < length; at++)
        SET_STRING_ELT(names, at, labels[at]);
    return names;
}

/* Gives a vector the attributes that a slot tells of, in place of its own. */
void llvmr_dress(Run *run, SEXP vector, const Slot *slot)
{
    int rank = rank_in(slot);
    SHALLOW_DUPLICATE_ATTRIB(vector, has_carrier(slot->tag) ? slot->attributes : R_NilValue);
    if (!has_dims(vector, slot)) {
        SEXP dims = PROTECT(rank ? Rf_allocVector(INTSXP, rank) : R_NilValue);
        for (int at = 0; at < rank; at++)
            INTEGER(dims)[at] = (int)slot->payload[2 + at].whole;
        Rf_setAttrib(vector, R_DimSymbol, dims);
        UNPROTECT(1);
    }
    if (!has_labels(vector, slot)) {
        void *labels = labels_in(slot);
        SEXP value = !labels ? R_NilValue
                     : rank  ? labels
                             : names_from(run, labels, XLENGTH(vector));
        Rf_setAttrib(vector, rank ? R_DimNamesSymbol : R_NamesSymbol, PROTECT(value));
        UNPROTECT(1);
    }
}
