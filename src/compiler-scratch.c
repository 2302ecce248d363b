/* The memory of the vectors that a batch makes. It is not R's, since no worker may call R. */

#include <stdlib.h>

#include "compiler-batches.h"

enum { SPARES_TRIED = 8 };

static Buffer *take_spare(Buffer **link)
{
    Buffer *spare = *link;
    *link = spare->next_free;
    spare->holders = 1;
    return spare;
}

/* One with no memory. The worker that makes a buffer frees it, whoever has it by then. */
static Buffer *empty_scratch(Run *run)
{
    Buffer *buffer = run->free_buffers ? take_spare(&run->free_buffers) : NULL;
    if (buffer && buffer->owned)
        free(buffer->data);
    if (!buffer && (buffer = malloc(sizeof *buffer))) {
        buffer->next = run->buffers;
        run->buffers = buffer;
    }
    if (!buffer)
        llvmr_fail_batch(run->worker);
    *buffer = (Buffer){.holders = 1, .mode = -1, .is_scratch = true, .next = buffer->next};
    return buffer;
}

Buffer *llvmr_new_scratch(Run *run, int64_t mode, int64_t length)
{
    Buffer **link = &run->free_buffers;
    for (int tried = 0; *link && tried < SPARES_TRIED; tried++, link = &(*link)->next_free)
        if (llvmr_suits(*link, mode, length))
            return take_spare(link);
    Buffer *buffer = empty_scratch(run);
    /* A vector that is a little longer in each iteration then keeps its memory for a while. */
    int64_t capacity = length + length / 4 + 1;
    if (!(buffer->data = malloc((size_t)capacity * llvmr_element_size(mode))))
        llvmr_fail_batch(run->worker);
    buffer->owned = true;
    buffer->mode = mode;
    buffer->capacity = capacity;
    return buffer;
}

/* Stands for R's memory, whose own count of holders a worker may not change. It is that of a
 * `lender`, or else of an `object` that a list keeps alive. */
Buffer *llvmr_borrow(Run *run, Buffer *lender, SEXP object, void *data)
{
    Buffer *buffer = empty_scratch(run);
    buffer->lender = lender;
    buffer->object = object;
    buffer->data = data;
    return buffer;
}

Buffer *llvmr_share_scratch(Run *run, Buffer *buffer)
{
    if (!buffer->is_scratch)
        return llvmr_borrow(run, buffer, buffer->object, buffer->data);
    buffer->holders++;
    return buffer;
}

void llvmr_free_scratch(Run *run)
{
    for (Buffer *buffer = run->buffers, *next; buffer; buffer = next) {
        next = buffer->next;
        if (buffer->owned)
            free(buffer->data);
        free(buffer);
    }
}
