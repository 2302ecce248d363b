/* Makes lists.
 *
 * A helper often gives a few numbers back in a list, which dies at once. Such a list is kept as a
 * spare if R has never seen it, and the next one of its form takes its memory and its elements'. */

#include <string.h>

#include "compiler.h"

enum {
    LONGEST_REUSED = 12,
    /* Whether a slot holds an element is found by going through all buffers. */
    MOST_BUFFERS_SEARCHED = 64
};

static bool is_small(const Slot *operand)
{
    Slot source = operand_of(operand);
    Form form = form_of(&source);
    return form == FORM_NULL || form == FORM_TEXT ||
           (form == FORM_NUMBERS && !has_carrier(source.tag));
}

/* Whether an element can take other numbers in place: they are like its own, and only its list sees
 * it. */
static bool can_refill(const Run *run, const ElementNote *note, const Slot *source)
{
    return note->tag == (source->tag & ~TAG_CLEAN) && note->labels == labels_in(source) &&
           !MAYBE_SHARED(note->object) && !llvmr_is_held(run, note->object, NULL);
}

static void put_element(Run *run, Buffer *list, int64_t at, const Slot *operand)
{
    ElementNote *note = &list->notes[at];
    Slot source = operand_of(operand);
    if (list->has_notes && can_refill(run, note, &source)) {
        llvmr_copy_numbers(note->data, &source);
    } else {
        note->object = SET_VECTOR_ELT(list->object, at, llvmr_box_operand(run, operand));
        bool is_noted = form_of(&source) == FORM_NUMBERS;
        note->tag = is_noted ? source.tag & ~TAG_CLEAN : 0;
        note->data = is_noted ? llvmr_data_of(note->object) : NULL;
        note->labels = labels_in(&source);
    }
    memcpy(note->payload, source.payload, sizeof note->payload);
}

/* Loads an element with no call to R, if there is a note of it. */
bool llvmr_receive_noted(Slot *to, const Slot *list, int64_t position)
{
    const Buffer *buffer = list->buffer;
    if (!buffer->is_reusable || !buffer->has_notes || position < 0 ||
        position >= buffer->list_form.length || !buffer->notes[position].tag)
        return false;
    const ElementNote *note = &buffer->notes[position];
    to->tag = note->tag;
    to->labels = note->labels;
    memcpy(to->payload, note->payload, sizeof to->payload);
    return true;
}

static Buffer *take_spare_list(Run *run, ListForm form)
{
    for (int at = 0; at < SPARE_LISTS && run->buffer_count <= MOST_BUFFERS_SEARCHED; at++) {
        Buffer *spare = run->spare_lists[at];
        if (spare && spare->list_form.length == form.length &&
            spare->list_form.names == form.names && spare->list_form.class == form.class &&
            NO_REFERENCES(spare->object) && !llvmr_is_held(run, spare->object, NULL)) {
            run->spare_lists[at] = NULL;
            spare->holders = 1;
            return spare;
        }
    }
    return NULL;
}

static void remake_list(Run *run, Slot *to, Buffer *spare, const Slot *operands)
{
    ListForm form = spare->list_form;
    if (!spare->notes)
        spare->notes = (ElementNote *)R_alloc(LONGEST_REUSED, sizeof *spare->notes);
    for (int64_t at = 0; at < form.length; at++)
        put_element(run, spare, at, &operands[at]);
    spare->has_notes = true;
    llvmr_release(run, run->slots, to);
    to->buffer = spare;
    to->tag = FORM_LIST | form.class << CLASS_SHIFT;
    to->payload[0].pointer = NULL;
    to->payload[1].whole = form.length;
    to->payload[2].whole = to->payload[4].whole = 0;
    to->payload[3].whole = form.names || form.class;
}

int64_t llvmr_make_list(Run *run, Slot *slots, Slot *to, Slot *operands, int64_t count,
                        int64_t names, int64_t class)
{
    ListForm form = {.length = count, .names = (SEXP)names, .class = class};
    bool is_reusable = count <= LONGEST_REUSED;
    for (int64_t at = 0; is_reusable && at < count; at++)
        is_reusable = is_small(&operands[at]);
    Buffer *spare = is_reusable ? take_spare_list(run, form) : NULL;
    if (spare) {
        remake_list(run, to, spare, operands);
        return true;
    }
    SEXP list = PROTECT(Rf_allocVector(VECSXP, count));
    for (int64_t at = 0; at < count; at++)
        SET_VECTOR_ELT(list, at, llvmr_box_operand(run, &operands[at]));
    if (names)
        Rf_setAttrib(list, R_NamesSymbol, (SEXP)names);
    if (class)
        Rf_setAttrib(list, R_ClassSymbol, llvmr_class_names(class));
    UNPROTECT(1);
    if (!llvmr_receive(run, to, list, true))
        return false;
    Buffer *buffer = to->buffer;
    buffer->is_reusable = is_reusable;
    buffer->list_form = form;
    return true;
}

int64_t llvmr_with_class(Run *run, Slot *slots, Slot *to, Slot *from, int64_t class)
{
    SEXP list = PROTECT(llvmr_box(run, from, true));
    Rf_setAttrib(list, R_ClassSymbol, llvmr_class_names(class));
    UNPROTECT(1);
    return llvmr_receive(run, to, list, true);
}

int64_t llvmr_blanks(Run *run, Slot *slots, Slot *to, int64_t form, int64_t length)
{
    /* A longer one may well not be had, and R is to raise that error in its own place. */
    enum { LONGEST = 1 << 24 };
    llvmr_spend(run, length);
    return length < LONGEST &&
           llvmr_receive(run, to, Rf_allocVector(form == FORM_LIST ? VECSXP : STRSXP, length),
                         true) &&
           llvmr_convert(run, slots, to, form);
}
