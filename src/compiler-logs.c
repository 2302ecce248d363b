/* What a batch writes down: the queue for its ordered stage, and the elements it overwrites. */

#include <stdlib.h>
#include <string.h>

#include "compiler-batches.h"

/* A batch that needs a longer log is left to the plain loop. */
enum { LONGEST_LOG = 1 << 28, SHORTEST_LOG = 1 << 12 };

/* It follows its elements in the log. Steps and strides are in bytes. */
typedef struct {
    char *start;
    int64_t size, width, step, runs, stride;
} Rectangle;

static size_t in_words(size_t bytes) { return (bytes + sizeof(Word) - 1) & -sizeof(Word); }

/* Gives room at the end, in whole words; NULL if there is none. */
void *llvmr_extend_log(Log *log, size_t bytes)
{
    size_t length = log->length + in_words(bytes);
    if (length > log->capacity) {
        size_t capacity = 2 * length < SHORTEST_LOG ? SHORTEST_LOG : 2 * length;
        char *longer = length <= LONGEST_LOG ? realloc(log->bytes, capacity) : NULL;
        if (!longer)
            return NULL;
        log->bytes = longer;
        log->capacity = capacity;
    }
    char *room = log->bytes + log->length;
    log->length = length;
    return room;
}

void llvmr_grow_queue(Run *run, Slot *slots)
{
    Log *queue = &run->worker->batch->queue;
    queue->length = queue->capacity;
    if (!(run->meter.queue = llvmr_extend_log(queue, sizeof(Word))))
        llvmr_fail_batch(run->worker);
    run->meter.queue_end = queue->bytes + queue->capacity;
}

static inline void copy_either_way(char *kept, char *place, size_t bytes, bool restores)
{
    memcpy(restores ? place : kept, restores ? kept : place, bytes);
}

static inline void copy_rectangle(char *kept, const Rectangle *area, bool restores)
{
    size_t size = (size_t)area->size, width = (size_t)area->width;
    for (int64_t run = 0; run < area->runs; run++, kept += width * size) {
        char *place = area->start + run * area->stride;
        if (width > 1 && area->step == area->size) {
            copy_either_way(kept, place, width * size, restores);
            continue;
        }
        for (size_t at = 0; at < width; at++, place += area->step) {
            /* With a constant size, a copy is one instruction. */
            if (size == sizeof(double))
                copy_either_way(kept + at * size, place, sizeof(double), restores);
            else if (size == sizeof(int))
                copy_either_way(kept + at * size, place, sizeof(int), restores);
            else
                copy_either_way(kept + at * size, place, size, restores);
        }
    }
}

static size_t bytes_in(const Rectangle *area)
{
    return in_words((size_t)(area->size * area->width * area->runs));
}

/* Makes `count` steps go upwards, from the lowest of their elements. Gives false on overflow. */
static bool turn_upwards(int64_t *start, int64_t count, int64_t *step, int64_t *reach)
{
    int64_t span;
    if (__builtin_mul_overflow(count - 1, *step, &span) || span < -INT32_MAX || span > INT32_MAX)
        return false;
    *start += span < 0 ? span : 0;
    *step = count == 1 ? INT32_MAX : llabs(*step);
    *reach += llabs(span);
    return true;
}

static int64_t length_at(const Job *job, const void *data)
{
    for (int64_t at = 0; at < job->extent_count; at++)
        if (job->extents[at].data == data)
            return job->extents[at].length;
    return 0;
}

/* It may come before the guards of the stores, so it sees to their bounds itself. */
void llvmr_keep(Run *run, Slot *slots, void *target, int64_t size, int64_t start, int64_t width,
                int64_t step, int64_t runs, int64_t stride)
{
    Worker *worker = run->worker;
    int64_t length = length_at(worker->job, target), reach = 0;
    if (start < 0 || start >= length || width > length || runs > length ||
        !turn_upwards(&start, width, &step, &reach) ||
        !turn_upwards(&start, runs, &stride, &reach) || start < 0 || start + reach >= length ||
        width * runs > LONGEST_LOG)
        llvmr_fail_batch(worker);
    Rectangle area = {(char *)target + start * size, size, width, step * size, runs, stride * size};
    if (stride < step)
        area = (Rectangle){area.start, size, runs, area.stride, width, area.step};
    char *kept = llvmr_extend_log(&worker->batch->undo, bytes_in(&area) + sizeof area);
    if (!kept)
        llvmr_fail_batch(worker);
    copy_rectangle(kept, &area, false);
    memcpy(kept + bytes_in(&area), &area, sizeof area);
}

void llvmr_undo_batch(Batch *batch)
{
    for (Log *log = &batch->undo; log->length > 0;) {
        Rectangle area;
        memcpy(&area, log->bytes + log->length - sizeof area, sizeof area);
        log->length -= sizeof area + bytes_in(&area);
        copy_rectangle(log->bytes + log->length, &area, true);
    }
}
