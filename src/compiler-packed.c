/* Between slots and R's complex and raw vectors. */

#include <limits.h>
#include <string.h>

#include "compiler.h"

static void read_element(Slot *slot, const void *data)
{
    if (storage_of(slot) == MODE_RAW)
        slot->payload[0].whole = *(const Rbyte *)data;
    else
        memcpy(slot->payload, data, sizeof(Rcomplex));
}

static void copy_packed(void *to, const Slot *from)
{
    size_t size = llvmr_element_size(storage_of(from));
    if (form_of(from) == FORM_PACKED && storage_of(from) == MODE_RAW)
        *(Rbyte *)to = (Rbyte)from->payload[0].whole;
    else if (form_of(from) == FORM_PACKED)
        memcpy(to, from->payload, size);
    else if (from->payload[1].whole > 0)
        memcpy(to, from->payload[0].pointer, (size_t)from->payload[1].whole * size);
}

/* As llvmr_view(). */
SEXP llvmr_view_packed(SEXP value, Slot *slot)
{
    int64_t bits, mode = (TYPEOF(value) == RAWSXP ? MODE_RAW - MODE_COMPLEX : 0) << MODE_SHIFT;
    int rank = llvmr_rank(value, &bits);
    if (rank < 0 || bits || ALTREP(value) || XLENGTH(value) >= INT_MAX) {
        slot->tag = FORM_OBJECT | llvmr_class_bits(value);
        return value;
    }
    if (XLENGTH(value) == 1 && rank == 0) {
        slot->tag = FORM_PACKED | mode;
        read_element(slot, llvmr_data_of(value));
        return NULL;
    }
    slot->tag = FORM_PACKED_VECTOR | mode | rank << COUNT_SHIFT;
    slot->payload[0].pointer = llvmr_data_of(value);
    slot->payload[1].whole = XLENGTH(value);
    for (int at = 0; at < rank; at++)
        slot->payload[2 + at].whole = INTEGER_ELT(Rf_getAttrib(value, R_DimSymbol), at);
    return value;
}

/* Moves one element between the payload and memory, if that is what `tag` asks for. */
bool llvmr_convert_packed(Run *run, Slot *slot, int64_t tag)
{
    Slot before = *slot;
    bool is_stored = form_of(slot) == FORM_PACKED_VECTOR;
    int64_t other = is_stored ? FORM_PACKED : FORM_PACKED_VECTOR;
    if (tag != (other | mode_of(slot->tag) << MODE_SHIFT) || count_of(slot->tag) ||
        llvmr_length_of(slot) != 1)
        return false;
    if (is_stored) {
        read_element(slot, before.payload[0].pointer);
        return true;
    }
    if (!llvmr_allocate(run, run->slots, slot, storage_of(slot), 1))
        return false;
    copy_packed(slot->payload[0].pointer, &before);
    slot->payload[1].whole = 1;
    return true;
}

SEXP llvmr_copy_packed(Run *run, const Slot *slot)
{
    SEXP vector =
        PROTECT(Rf_allocVector(llvmr_vector_type(storage_of(slot)), llvmr_length_of(slot)));
    copy_packed(llvmr_data_of(vector), slot);
    if (count_of(slot->tag))
        llvmr_dress(run, vector, slot);
    run->tally.overhead += llvmr_length_of(slot);
    UNPROTECT(1);
    return vector;
}
