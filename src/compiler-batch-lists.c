/* The elements of lists in a batch. R's thread describes those that are read before a job, and
 * makes those that are assigned once their batch is final. Only numbers are handled. */

#include <stdlib.h>
#include <string.h>

#include "compiler-batches.h"

enum { LONGEST_VIEWED = 1 << 20 };

/* It is followed by the numbers of a vector that the batch has made. Any other is shared, as R would
 * share it: the value keeps the run's buffer, or else the vector is this `element` of a list. */
typedef struct {
    int64_t list, position;
    Slot value;
    SEXP element;
} Parcel;

/* NULL if it is no list, or there is no room. */
View *llvmr_view_elements(const Slot *list)
{
    int64_t length = list->payload[1].whole;
    if (form_of(list) != FORM_LIST || length > LONGEST_VIEWED || ALTREP(object_of(list)))
        return NULL;
    View *views = calloc((size_t)length + 1, sizeof *views);
    for (int64_t at = 0; views && at < length; at++) {
        SEXP element = VECTOR_ELT(object_of(list), at);
        int type = TYPEOF(element);
        /* To view any other might allocate. */
        bool is_simple = !Rf_isObject(element) && (!ALTREP(element) || llvmr_is_bare(element));
        if ((type == REALSXP || type == INTSXP || type == LGLSXP) && is_simple)
            views[at].object = llvmr_view(element, &views[at].slot);
    }
    return views;
}

int64_t llvmr_fetch_element(Run *run, Slot *slots, Slot *to, Slot *from, int64_t class,
                            int64_t position)
{
    const Job *job = run->worker->job;
    const View *views = NULL;
    for (int64_t at = 0; at < job->loop->use_count && !views; at++)
        views = &slots[job->loop->uses[at].slot] == from ? job->views[at] : NULL;
    if (!views || class_of(from->tag) != class || position < 0 ||
        position >= from->payload[1].whole)
        return false;
    const View *view = &views[position];
    if (!is_numbers(form_of(&view->slot)) || attribute_bits(view->slot.tag))
        return false;
    llvmr_release(run, slots, to);
    *to = view->slot;
    if (view->object)
        to->buffer = llvmr_borrow(run, NULL, view->object, to->payload[0].pointer);
    return true;
}

static Parcel parcel_of(Slot value, int64_t list, int64_t position)
{
    Buffer *buffer = form_of(&value) == FORM_VECTOR ? value.buffer : NULL;
    bool is_scratch = buffer && buffer->is_scratch;
    value.buffer = is_scratch ? buffer->lender : buffer;
    return (Parcel){list, position, value, is_scratch && !buffer->lender ? buffer->object : NULL};
}

static bool carries_numbers(const Parcel *parcel)
{
    return form_of(&parcel->value) == FORM_VECTOR && !parcel->value.buffer && !parcel->element;
}

static size_t bytes_after(const Parcel *parcel)
{
    const Slot *value = &parcel->value;
    size_t length = carries_numbers(parcel) ? (size_t)llvmr_length_of(value) : 0;
    return (length * llvmr_element_size(mode_of(value->tag)) + sizeof(Word) - 1) & -sizeof(Word);
}

/* The list is writable if R's thread has said so; putting an element in it then cannot fail. */
int64_t llvmr_post_element(Run *run, Slot *slots, Slot *to, Slot *value, int64_t class,
                           int64_t position)
{
    Slot source = operand_of(value);
    if (form_of(to) != FORM_LIST || !to->writable || class_of(to->tag) != class || position < 0 ||
        position >= to->payload[1].whole || !is_numbers(form_of(&source)))
        return false;
    Parcel parcel = parcel_of(source, to - slots, position);
    Parcel *room =
        llvmr_extend_log(&run->worker->batch->parcels, sizeof parcel + bytes_after(&parcel));
    if (!room)
        return false;
    *room = parcel;
    if (carries_numbers(&parcel))
        llvmr_copy_numbers(room + 1, &source);
    return true;
}

static SEXP unwrap(Run *run, Parcel *parcel)
{
    Slot value = parcel->value;
    Buffer of_element = {.object = parcel->element};
    if (parcel->element)
        value.buffer = &of_element;
    if (carries_numbers(parcel))
        value.payload[0].pointer = parcel + 1;
    return llvmr_box(run, &value, !value.buffer);
}

/* Puts the parcels of `job->delivery` in their lists. */
void llvmr_deliver(Job *job)
{
    Run *run = job->run;
    int64_t overhead = run->tally.overhead;
    size_t length = job->delivery.length;
    job->delivery.length = 0;
    for (size_t at = 0; at < length;) {
        Parcel *parcel = (Parcel *)(job->delivery.bytes + at);
        at += sizeof *parcel + bytes_after(parcel);
        Buffer *list = run->slots[parcel->list].buffer;
        list->is_reusable = list->has_notes = false;
        SET_VECTOR_ELT(list->object, parcel->position, unwrap(run, parcel));
    }
    /* R would have made these vectors too. */
    run->tally.overhead = overhead;
}
