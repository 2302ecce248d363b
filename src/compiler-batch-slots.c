/* Each batch has slots of its own. What it assigns there passes to the job when the batch is
 * committed, and to the run when the job ends. */

#include <stdlib.h>
#include <string.h>

#include "compiler-batches.h"
#include "threads.h"

enum { SPARE_HELPER_STACK = 1 << 20, RANK_BITS = 20 };

static bool is_exclusive(const Buffer *buffer) { return buffer->owned && buffer->holders == 1; }

/* No value has the tag that a slot to be assigned starts with. Code tests it only for being 0. */
static bool has_been_assigned(const Slot *slot) { return slot->tag & ~TAG_CLEAN; }

static Slot initial_slot(const Job *job, const SlotUse *use)
{
    const Slot *slot = &job->run->slots[use->slot];
    bool is_variable = use->slot < job->run->code->variable_count;
    if (use->role == ROLE_TEMPORARY)
        return (Slot){0};
    if (is_assigned_role(use->role))
        return (Slot){.tag = is_variable && slot->tag == FORM_UNBOUND ? FORM_UNBOUND : TAG_CLEAN};
    Slot copy = *slot;
    copy.forced = 0;
    if (use->slot == DEPTH_SLOT) {
        int64_t room = (LLVMR_HELPER_STACK - SPARE_HELPER_STACK) / job->run->code->frame_bytes;
        copy.payload[0].whole = room < slot->payload[0].whole ? room : slot->payload[0].whole;
    }
    if (use->role == ROLE_LIST_FILLED)
        copy.writable =
            form_of(slot) == FORM_LIST && !(slot->tag & TAG_CLEAN) && is_exclusive(slot->buffer);
    return copy;
}

/* Notes all that workers may ask of the run. Gives false if there is no room. */
bool llvmr_note_initial_slots(Job *job)
{
    const Batching *loop = job->loop;
    Run *run = job->run;
    job->initial = malloc((size_t)(loop->use_count + 1) * sizeof *job->initial);
    job->views = calloc((size_t)loop->use_count + 1, sizeof *job->views);
    job->outcomes = calloc((size_t)loop->use_count + 1, sizeof *job->outcomes);
    job->extents = malloc((size_t)(run->buffer_count + 1) * sizeof *job->extents);
    if (!job->initial || !job->views || !job->outcomes || !job->extents)
        return false;
    llvmr_note_definitions(run, run->slots);
    for (int64_t at = 0; at < loop->use_count; at++) {
        const SlotUse *use = &loop->uses[at];
        if (use->role == ROLE_LENDER)
            run->slots[use->slot].writable = 0;
        if (use->role == ROLE_LIST_READ)
            job->views[at] = llvmr_view_elements(&run->slots[use->slot]);
        job->initial[at] = initial_slot(job, use);
    }
    for (const Buffer *buffer = run->buffers; buffer; buffer = buffer->next)
        if (buffer->owned && buffer->holders > 0 && buffer->data)
            job->extents[job->extent_count++] = (Extent){buffer->data, buffer->capacity};
    return true;
}

void llvmr_begin_slots(Job *job, Batch *batch)
{
    for (int64_t at = 0; at < job->loop->use_count; at++) {
        batch->slots[job->loop->uses[at].slot] = job->initial[at];
        batch->ranks[at] = 0;
    }
    batch->rank_count = 0;
}

bool llvmr_is_shared_slot(const Run *run, const Slot *slot)
{
    const Batching *loop = run->worker->job->loop;
    for (int64_t at = 0; at < loop->use_count; at++)
        if (slot == &run->slots[loop->uses[at].slot])
            return loop->uses[at].role != ROLE_TEMPORARY && !is_assigned_role(loop->uses[at].role);
    return false;
}

void llvmr_rank_definitions(Run *run, Slot *slots)
{
    const Batching *loop = run->worker->job->loop;
    Batch *batch = run->worker->batch;
    int64_t rank = batch->rank_count + 1;
    for (int64_t at = 0; at < loop->use_count; at++)
        if (is_assigned_role(loop->uses[at].role) && !batch->ranks[at] &&
            has_been_assigned(&slots[loop->uses[at].slot]))
            batch->rank_count = batch->ranks[at] = rank;
}

/* Gives the worker its temporaries' memory back, and counts what the batch keeps. */
void llvmr_end_parallel_stage(Worker *worker, Batch *batch)
{
    const Batching *loop = worker->job->loop;
    llvmr_rank_definitions(&worker->run, batch->slots);
    batch->bytes = batch->queue.capacity + batch->undo.length + batch->parcels.length;
    for (int64_t at = 0; at < loop->use_count; at++) {
        Slot *slot = &batch->slots[loop->uses[at].slot];
        if (loop->uses[at].role == ROLE_TEMPORARY)
            llvmr_release(&worker->run, batch->slots, slot);
        else if (is_assigned_role(loop->uses[at].role) && slot->buffer)
            batch->bytes += (size_t)((Buffer *)slot->buffer)->capacity * sizeof(double);
    }
}

/* Whether the ordered stage has defined a variable, of which nothing tells the turn. */
bool llvmr_defines_in_order(const Job *job, const Batch *batch)
{
    for (int64_t at = 0; at < job->loop->use_count; at++)
        if (job->loop->uses[at].role == ROLE_ASSIGNED_IN_ORDER &&
            job->initial[at].tag == FORM_UNBOUND &&
            has_been_assigned(&batch->slots[job->loop->uses[at].slot]))
            return true;
    return false;
}

void llvmr_commit_slots(Worker *worker, Batch *batch)
{
    Job *job = worker->job;
    for (int64_t at = 0; at < job->loop->use_count; at++) {
        Slot *slot = &batch->slots[job->loop->uses[at].slot];
        Outcome *outcome = &job->outcomes[at];
        outcome->is_forced |= slot->forced == 1 && job->loop->uses[at].role != ROLE_TEMPORARY;
        if (!is_assigned_role(job->loop->uses[at].role))
            continue;
        if (!has_been_assigned(slot)) {
            llvmr_release(&worker->run, batch->slots, slot);
            continue;
        }
        if (!outcome->is_assigned)
            outcome->order = batch->number << RANK_BITS | batch->ranks[at];
        llvmr_release(&worker->run, batch->slots, &outcome->slot);
        outcome->slot = *slot;
        outcome->is_assigned = true;
    }
}

/* Gives a slot of the run the memory for a value that a batch has left. */
static bool adopt_memory(Run *run, Slot *slot, const Slot *value)
{
    const Buffer *buffer = value->buffer;
    if (buffer->lender) {
        llvmr_share(run, run->slots, slot, &(Slot){.buffer = buffer->lender});
        return true;
    }
    llvmr_release(run, run->slots, slot);
    if (!buffer->owned)
        return (slot->buffer = llvmr_hold(run, buffer->object, buffer->data));
    int64_t length = llvmr_length_of(value);
    if (!llvmr_allocate(run, run->slots, slot, storage_of(value), length))
        return false;
    if (length > 0)
        memcpy(slot->payload[0].pointer, buffer->data,
               (size_t)length * llvmr_element_size(storage_of(value)));
    return true;
}

static void merge_slot(Run *run, Slot *slot, const Slot *value)
{
    Slot merged = *value;
    /* A string with no buffer may be the one that the slot keeps alive already. */
    if (form_of(value) >= FORM_VECTOR && value->buffer) {
        /* Until it is whole, the slot must not seem to have a value to write out. */
        slot->tag = FORM_UNBOUND;
        if (!adopt_memory(run, slot, value))
            Rf_error("cannot allocate a vector that the loop has assigned");
        if (((Buffer *)value->buffer)->owned)
            merged.payload[0] = slot->payload[0];
    }
    slot->tag = merged.tag;
    slot->labels = merged.labels;
    slot->attributes = merged.attributes;
    memcpy(slot->payload, merged.payload, sizeof slot->payload);
}

/* Assigns the variables in the order of their first assignments, for the frame to list them in. */
void llvmr_merge_slots(Job *job)
{
    const Batching *loop = job->loop;
    for (int64_t order = -1;;) {
        int64_t next = INT64_MAX;
        for (int64_t at = 0; at < loop->use_count; at++) {
            Outcome *outcome = &job->outcomes[at];
            Slot *slot = &job->run->slots[loop->uses[at].slot];
            if (outcome->is_forced)
                slot->forced = 1;
            if (outcome->is_assigned && outcome->order == order)
                merge_slot(job->run, slot, &outcome->slot);
            else if (outcome->is_assigned && outcome->order > order && outcome->order < next)
                next = outcome->order;
        }
        if ((order = next) == INT64_MAX)
            return;
        llvmr_note_definitions(job->run, job->run->slots);
    }
}
