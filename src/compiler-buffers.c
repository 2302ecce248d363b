/* The memory of vectors. All of it is R's, so a jump out of native code leaks none. */

#include <R_ext/Arith.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>

#include "compiler.h"

enum {
    /* Each takes a place on R's protection stack, which has 50,000. */
    MOST_BUFFERS = 10000,
    /* A vector up to this long is kept for reuse when nothing holds it. */
    LONGEST_SPARE = 1 << 16,
    SPARES_TRIED = 4,
    /* From this length an allocation may well fail, and R is to raise that error in its own place.
     */
    DOUBTFUL_LENGTH = 1 << 22,
    /* Up to this length a copy costs less than asking R whether one is needed. */
    LONGEST_COPIED_UNASKED = 512
};

SEXPTYPE llvmr_vector_type(int64_t mode)
{
    if (mode >= MODE_COMPLEX)
        return mode == MODE_RAW ? RAWSXP : CPLXSXP;
    return mode == MODE_DOUBLE ? REALSXP : mode == MODE_INTEGER ? INTSXP : LGLSXP;
}

static size_t size_in(SEXPTYPE type)
{
    if (type == RAWSXP || type == CPLXSXP)
        return type == RAWSXP ? sizeof(Rbyte) : sizeof(Rcomplex);
    return type == REALSXP ? sizeof(double) : sizeof(int);
}

size_t llvmr_element_size(int64_t mode) { return size_in(llvmr_vector_type(mode)); }

void *llvmr_data_of(SEXP vector)
{
    if (TYPEOF(vector) == RAWSXP || TYPEOF(vector) == CPLXSXP)
        return TYPEOF(vector) == RAWSXP ? (void *)RAW(vector) : (void *)COMPLEX(vector);
    return TYPEOF(vector) == REALSXP ? (void *)REAL(vector) : (void *)INTEGER(vector);
}

/* -1 for what is not numbers. */
int64_t llvmr_storage_mode(SEXP vector)
{
    SEXPTYPE type = (SEXPTYPE)TYPEOF(vector);
    for (int64_t mode = MODE_LOGICAL; mode <= MODE_RAW; mode++)
        if (llvmr_vector_type(mode) == type)
            return mode;
    return -1;
}

static void fill(Buffer *buffer, SEXP object, void *data, bool owned)
{
    REPROTECT(buffer->object = object, buffer->protection);
    buffer->data = data;
    buffer->owned = owned;
    buffer->attributes = NULL;
    buffer->names = NULL;
    buffer->is_element = buffer->is_reusable = buffer->has_notes = false;
    buffer->mode = owned ? llvmr_storage_mode(object) : -1;
    buffer->capacity = owned ? XLENGTH(object) : 0;
}

/* Gives a buffer an ordinary vector that native code may change. */
void llvmr_own(Buffer *buffer, SEXP object)
{
    bool has_data = TYPEOF(object) != VECSXP && TYPEOF(object) != STRSXP;
    fill(buffer, object, has_data ? llvmr_data_of(object) : NULL, true);
}

/* It may leave an entry on the protection stack, so the caller must have none of its own there. */
static Buffer *empty_buffer(Run *run)
{
    Buffer *buffer = run->free_buffers;
    if (buffer) {
        run->free_buffers = buffer->next_free;
    } else if (run->buffer_count < MOST_BUFFERS) {
        buffer = run->buffer_count < INLINE_BUFFERS ? &run->inline_buffers[run->buffer_count]
                                                    : (Buffer *)R_alloc(1, sizeof(Buffer));
        *buffer = (Buffer){.object = R_NilValue, .next = run->buffers};
        PROTECT_WITH_INDEX(R_NilValue, &buffer->protection);
        run->buffers = buffer;
        run->buffer_count++;
    } else {
        return NULL;
    }
    buffer->holders = 1;
    return buffer;
}

/* Something else must keep `object` alive until this returns. */
Buffer *llvmr_hold(Run *run, SEXP object, void *data)
{
    Buffer *buffer = empty_buffer(run);
    if (buffer)
        fill(buffer, object, data, false);
    return buffer;
}

/* Keeps a list for reuse. Gives the spare that must make way, if any. */
static Buffer *keep_spare(Run *run, Buffer *list)
{
    Buffer **place = &run->spare_lists[run->spared_count++ % SPARE_LISTS];
    for (int at = 0; at < SPARE_LISTS; at++)
        place = run->spare_lists[at] ? place : &run->spare_lists[at];
    Buffer *evicted = *place;
    *place = list;
    return evicted;
}

void llvmr_let_go(Run *run, Buffer *buffer)
{
    if (!buffer || --buffer->holders > 0)
        return;
    if (buffer->is_reusable && !(buffer = keep_spare(run, buffer)))
        return;
    bool drops = buffer->owned ? !buffer->data || buffer->capacity > LONGEST_SPARE
                               : !buffer->is_element;
    if (drops && !buffer->is_scratch)
        fill(buffer, R_NilValue, NULL, false);
    buffer->next_free = run->free_buffers;
    run->free_buffers = buffer;
}

bool llvmr_suits(const Buffer *buffer, int64_t mode, int64_t length)
{
    return buffer->owned && buffer->capacity >= length &&
           buffer->capacity <= 2 * length + SPARE_ROOM && buffer->mode == mode;
}

typedef struct {
    SEXPTYPE type;
    int64_t length;
} Wanted;

static SEXP allocate_wanted(void *wanted)
{
    return Rf_allocVector(((Wanted *)wanted)->type, ((Wanted *)wanted)->length);
}

static SEXP give_null(SEXP condition, void *unused) { return R_NilValue; }

/* Filling a new vector takes less time than faulting its pages in one by one. This is only advice.
 */
static void ask_for_huge_pages(void *data, size_t bytes)
{
#ifdef MADV_HUGEPAGE
    const uintptr_t page = 2 << 20;
    uintptr_t from = ((uintptr_t)data + page - 1) & -page, to = ((uintptr_t)data + bytes) & -page;
    if (from < to)
        madvise((void *)from, to - from, MADV_HUGEPAGE);
#endif
}

static Buffer *new_buffer(Run *run, int64_t mode, int64_t length)
{
    if (run->worker)
        return llvmr_new_scratch(run, mode, length);
    SEXPTYPE type = llvmr_vector_type(mode);
    Buffer **link = &run->free_buffers;
    for (int tried = 0; *link && tried < SPARES_TRIED; tried++, link = &(*link)->next_free) {
        Buffer *spare = *link;
        if (llvmr_suits(spare, mode, length)) {
            *link = spare->next_free;
            spare->holders = 1;
            return spare;
        }
    }
    Buffer *buffer = empty_buffer(run);
    if (!buffer)
        return NULL;
    Wanted wanted = {type, length};
    SEXP vector = length < DOUBTFUL_LENGTH
                      ? allocate_wanted(&wanted)
                      : R_tryCatchError(allocate_wanted, &wanted, give_null, NULL);
    if (vector == R_NilValue) {
        llvmr_let_go(run, buffer);
        return NULL;
    }
    fill(buffer, vector, llvmr_data_of(vector), true);
    ask_for_huge_pages(buffer->data, (size_t)length * size_in(type));
    return buffer;
}

int64_t llvmr_allocate(Run *run, Slot *slots, Slot *slot, int64_t mode, int64_t length)
{
    Buffer *buffer = slot->buffer;
    if (!buffer || buffer->holders > 1 || !llvmr_suits(buffer, mode, length)) {
        llvmr_release(run, slots, slot);
        if (length < 0 || length >= INT_MAX || !(buffer = new_buffer(run, mode, length)))
            return false;
    }
    slot->buffer = buffer;
    slot->payload[0].pointer = buffer->data;
    slot->writable = 1;
    return true;
}

void llvmr_release(Run *run, Slot *slots, Slot *slot)
{
    llvmr_let_go(run, slot->buffer);
    slot->buffer = NULL;
    slot->writable = 0;
}

void llvmr_move(Run *run, Slot *slots, Slot *to, Slot *from)
{
    Buffer *moved = from->buffer, *old = to->buffer;
    if (old && (old->holders > 1 || !old->owned)) {
        llvmr_let_go(run, old);
        old = NULL;
    }
    from->buffer = old;
    to->buffer = moved;
    to->writable = moved->owned && moved->holders == 1;
}

void llvmr_share(Run *run, Slot *slots, Slot *to, Slot *from)
{
    Buffer *shared = from->buffer;
    if (shared && run->worker)
        shared = llvmr_share_scratch(run, shared);
    else if (shared)
        shared->holders++;
    llvmr_let_go(run, to->buffer);
    to->buffer = shared;
    to->writable = from->writable = 0;
}

void llvmr_hold_text(Run *run, Slot *slots, Slot *slot, int64_t chars)
{
    Buffer *buffer = slot->buffer;
    if (buffer && buffer->holders == 1) {
        fill(buffer, (SEXP)chars, NULL, false);
        return;
    }
    llvmr_let_go(run, buffer);
    /* With no buffer to be had, it is kept until the run next calls R. */
    if (!(slot->buffer = llvmr_hold(run, (SEXP)chars, NULL)))
        REPROTECT(run->pinned = Rf_cons((SEXP)chars, run->pinned), run->pinned_protection);
}

void llvmr_copy(Run *run, Slot *slots, Slot *to, Slot *from)
{
    if (form_of(from) >= FORM_VECTOR)
        llvmr_share(run, slots, to, from);
    else
        llvmr_release(run, slots, to);
    to->tag = from->tag & ~TAG_CLEAN;
    to->labels = from->labels;
    to->attributes = from->attributes;
    memmove(to->payload, from->payload, sizeof to->payload);
}

static void note_early_copy(Run *run, const Slot *slot)
{
    for (int64_t at = 0; at < run->written_count; at++)
        if (slot == &run->slots[run->code->lookups[run->written[at]].slot])
            run->imports[run->written[at]].early_copy = slot->buffer;
}

static void fill_with_na(Slot *slot, int64_t from, int64_t to)
{
    for (int64_t at = from; at < to; at++) {
        if (storage_of(slot) == MODE_RAW)
            ((Rbyte *)slot->payload[0].pointer)[at] = 0;
        else if (storage_of(slot) == MODE_COMPLEX)
            ((Rcomplex *)slot->payload[0].pointer)[at] = (Rcomplex){.r = NA_REAL, .i = NA_REAL};
        else if (storage_of(slot) == MODE_DOUBLE)
            ((double *)slot->payload[0].pointer)[at] = NA_REAL;
        else
            ((int *)slot->payload[0].pointer)[at] = NA_INTEGER;
    }
}

int64_t llvmr_unshare(Run *run, Slot *slots, Slot *slot, int64_t length)
{
    Buffer *buffer = slot->buffer;
    int64_t mode = storage_of(slot), before = slot->payload[1].whole;
    bool grows = length > before, is_own = buffer->owned && buffer->holders == 1;
    bool asks = !is_own && !grows && before > LONGEST_COPIED_UNASKED && !run->worker;
    SEXP taken = asks ? llvmr_take_over(run, slot) : NULL;
    if (taken) {
        llvmr_own(buffer, taken);
        is_own = true;
    }
    if (!is_own || length > buffer->capacity) {
        if (!llvmr_may_copy(run, before / 4))
            return false;
        llvmr_spend(run, before);
        /* Room to spare makes growth by one element take constant time on average. */
        int64_t roomy = before + before / 4 + 8;
        int64_t capacity = !grows ? before : length < roomy && roomy < INT_MAX ? roomy : length;
        Buffer *copy = new_buffer(run, mode, capacity);
        if (!copy)
            return false;
        if (before > 0)
            memcpy(copy->data, slot->payload[0].pointer, (size_t)before * llvmr_element_size(mode));
        llvmr_let_go(run, buffer);
        slot->buffer = buffer = copy;
    }
    slot->payload[0].pointer = buffer->data;
    if (grows) {
        fill_with_na(slot, before, length);
        slot->payload[1].whole = length;
    }
    if (slot->tag & TAG_CLEAN)
        note_early_copy(run, slot);
    slot->tag &= ~TAG_CLEAN;
    slot->writable = 1;
    return true;
}
