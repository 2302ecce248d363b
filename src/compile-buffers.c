/* Memory for compiled code. Small vectors come from a pool; large ones are R vectors, so that
 * they reach R without a copy. Each buffer counts its owners. */

#include <string.h>
#ifdef __linux__
#include <sys/mman.h>
#endif

#include "compile.h"

enum { SMALLEST_BLOCK = 64, CHUNK = 1 << 16, HUGE_PAGE = 1 << 21 };
enum { LARGEST_BLOCK = SMALLEST_BLOCK << (SIZE_CLASSES - 2) };

attribute_hidden void *llvmr_frame(Run *run, int64_t words)
{
    size_t bytes = (size_t)(words + words % 2) * 8;
    if (bytes > run->arena_left) {
        /* Not R_alloc(): a jump frees that before the globals are written back. */
        SEXP chunk = Rf_allocVector(RAWSXP, bytes > CHUNK ? (R_xlen_t)bytes : CHUNK);
        REPROTECT(run->chunks = Rf_cons(chunk, run->chunks), run->chunks_index);
        run->arena = (char *)RAW(chunk);
        run->arena_left = (size_t)XLENGTH(chunk);
    }
    run->arena_left -= bytes;
    return run->arena + run->arena_left;
}

/* Class 0 is a header alone. */
static Buffer *take(Run *run, int size_class)
{
    Buffer *buffer = run->pool[size_class];
    if (buffer) {
        run->pool[size_class] = buffer->next;
        buffer->data = buffer + 1;
    } else {
        size_t bytes = size_class ? (size_t)SMALLEST_BLOCK << (size_class - 1) : 0;
        buffer = llvmr_frame(run, (int64_t)(sizeof(Buffer) + bytes) / 8);
        *buffer = (Buffer){.data = buffer + 1, .size_class = size_class, .slot = -1};
    }
    buffer->references = REFERENCE;
    return buffer;
}

/* A header with a slot of its own, which it keeps when it is reused. */
static Buffer *take_with_slot(Run *run)
{
    Buffer *buffer = run->unused_slots;
    if (buffer) {
        run->unused_slots = buffer->next;
        buffer->references = REFERENCE;
        return buffer;
    }
    R_xlen_t used = run->slots_used++;
    if (used == Rf_xlength(run->slots)) {
        SEXP slots = Rf_allocVector(VECSXP, 2 * used + 8);
        for (R_xlen_t slot = 0; slot < used; slot++) {
            SET_VECTOR_ELT(slots, slot, VECTOR_ELT(run->slots, slot));
            SET_VECTOR_ELT(run->slots, slot, R_NilValue);
        }
        REPROTECT(run->slots = slots, run->slots_index);
    }
    buffer = take(run, 0);
    buffer->slot = used;
    return buffer;
}

Buffer *llvmr_hold(Run *run, SEXP object, bool protect)
{
    Buffer *buffer;
    if (protect) {
        PROTECT(object);
        buffer = take_with_slot(run);
        SET_VECTOR_ELT(run->slots, buffer->slot, object);
        UNPROTECT(1);
    } else {
        buffer = take(run, 0);
    }
    buffer->references |= LENT;
    buffer->object = object;
    buffer->width = 0;
    buffer->length = Rf_isVector(object) ? XLENGTH(object) : 0;
    buffer->tag = object == R_NilValue ? TAG_NULL : TAG_DOUBLE;
    return buffer;
}

static void recycle(Run *run, Buffer *buffer)
{
    Buffer **list = &run->pool[buffer->size_class];
    if (buffer->slot >= 0) {
        SET_VECTOR_ELT(run->slots, buffer->slot, R_NilValue);
        list = &run->unused_slots;
    }
    buffer->next = *list;
    *list = buffer;
}

attribute_hidden void llvmr_free(Run *run, Buffer *buffer)
{
    /* A loop mostly wants the same large temporaries again. */
    if (buffer->slot >= 0 && !(buffer->references & LENT)) {
        Buffer **spare = &run->spares[run->next_spare++ % SPARES], *oldest = *spare;
        *spare = buffer;
        buffer = oldest;
        run->next_spare %= SPARES;
    }
    if (buffer)
        recycle(run, buffer);
}

void llvmr_release(Run *run, Buffer *buffer)
{
    if ((buffer->references -= REFERENCE) < REFERENCE)
        llvmr_free(run, buffer);
}

/* Most of the cost of a large new vector is in faulting its pages in. */
static void prefer_huge_pages(void *data, size_t bytes)
{
#ifdef MADV_HUGEPAGE
    uintptr_t mask = HUGE_PAGE - 1, first = ((uintptr_t)data + mask) & ~mask;
    uintptr_t end = ((uintptr_t)data + bytes) & ~mask;
    if (first < end)
        madvise((void *)first, end - first, MADV_HUGEPAGE);
#endif
}

static Buffer *new_large(Run *run, int width, int64_t length)
{
    for (int at = 0; at < SPARES; at++) {
        Buffer *spare = run->spares[at];
        if (spare && spare->width == width && spare->capacity == length) {
            run->spares[at] = NULL;
            return spare;
        }
    }
    for (int at = 0; at < SPARES; at++)
        if (run->spares[at] && run->spares[at]->capacity >= HUGE_PAGE / 8) {
            recycle(run, run->spares[at]);
            run->spares[at] = NULL;
        }
    SEXP object = Rf_allocVector(width == 8 ? REALSXP : width == 4 ? INTSXP : RAWSXP, length);
    Buffer *buffer = llvmr_hold(run, object, true);
    buffer->data = width == 8 ? (void *)REAL(object) : width == 4 ? (void *)INTEGER(object) : RAW(object);
    buffer->capacity = length;
    prefer_huge_pages(buffer->data, (size_t)length * width);
    return buffer;
}

Buffer *llvmr_new(Run *run, int64_t width, int64_t length)
{
    Buffer *buffer;
    if (length * width > LARGEST_BLOCK) {
        buffer = new_large(run, (int)width, length);
    } else {
        int size_class = 1;
        while (SMALLEST_BLOCK << (size_class - 1) < length * width)
            size_class++;
        buffer = take(run, size_class);
        buffer->capacity = (SMALLEST_BLOCK << (size_class - 1)) >> __builtin_ctzll(width);
    }
    buffer->references = REFERENCE;
    buffer->width = (int)width;
    return buffer;
}

/* Whether its one owner may change it. R's own count says whether R has let go of it. The object
 * may go on to hold other vectors, so it must have no names to pass on to them. */
static bool is_exclusive(const Buffer *buffer)
{
    return buffer->references == REFERENCE ||
           (buffer->references == (REFERENCE | LENT) && buffer->slot >= 0 &&
            !ALTREP(buffer->object) && !MAYBE_SHARED(buffer->object) && llvmr_is_bare(buffer->object));
}

attribute_hidden Buffer *llvmr_resize(Run *run, Buffer *old, int64_t length, int64_t wanted)
{
    Buffer *buffer = old;
    if (!is_exclusive(old) || wanted > old->capacity) {
        int64_t roomy = length + length / 2;
        buffer = llvmr_new(run, old->width, wanted > length && wanted < roomy ? roomy : wanted);
        if (length > 0)
            memcpy(buffer->data, old->data, (size_t)length * old->width);
        llvmr_release(run, old);
    }
    buffer->references = REFERENCE;
    for (int64_t at = length; at < wanted; at++) {
        if (buffer->width == 8)
            ((double *)buffer->data)[at] = NA_REAL;
        else if (buffer->width == 4)
            ((int *)buffer->data)[at] = NA_INTEGER;
        else
            ((int8_t *)buffer->data)[at] = -1;
    }
    return buffer;
}

/* Closes the gap from its nearer end. The buffer has one owner, and R cannot see it. */
attribute_hidden void llvmr_remove(Run *run, Buffer *buffer, int64_t length, int64_t gap)
{
    char *data = buffer->data;
    size_t width = buffer->width, before = gap * width, after = (length - gap - 1) * width;
    if (before < after) {
        buffer->data = memmove(data + width, data, before);
        buffer->capacity--;
    } else {
        memmove(data + before, data + before + width, after);
    }
}

/* Copies all elements but a block of them, which starts at `first` and has columns `stride` apart. */
attribute_hidden void llvmr_surround(Run *run, Buffer *to, const Buffer *from, int64_t length,
                                     int64_t first, int64_t rows, int64_t cols, int64_t stride)
{
    int64_t width = to->width, start = 0;
    for (int64_t col = 0; col <= cols; col++) {
        int64_t end = col < cols ? first + col * stride : length;
        memcpy((char *)to->data + start * width, (const char *)from->data + start * width,
               (size_t)((end - start) * width));
        start = end + rows;
    }
}

SEXP llvmr_scalar(double value, int64_t tag)
{
    if (tag == TAG_NULL)
        return R_NilValue;
    if (tag == TAG_DOUBLE)
        return Rf_ScalarReal(value);
    int whole = ISNAN(value) ? NA_INTEGER : (int)value;
    return tag == TAG_INTEGER ? Rf_ScalarInteger(whole) : Rf_ScalarLogical(whole);
}

attribute_hidden Buffer *llvmr_box_number(Run *run, double value, int64_t tag)
{
    return llvmr_hold(run, llvmr_scalar(value, tag), true);
}

static SEXP copy_out(const Buffer *buffer, SEXPTYPE type, int64_t length)
{
    SEXP object = Rf_allocVector(type, length);
    if (length == 0)
        return object;
    if (type == REALSXP || buffer->width == 4) {
        void *to = type == REALSXP ? (void *)REAL(object) : INTEGER(object);
        memcpy(to, buffer->data, (size_t)length * buffer->width);
        return object;
    }
    int *to = type == INTSXP ? INTEGER(object) : LOGICAL(object), missing = NA_INTEGER;
    const int8_t *bytes = buffer->data;
    const double *reals = buffer->data;
    if (buffer->width == 1)
        for (int64_t at = 0; at < length; at++)
            to[at] = bytes[at] < 0 ? missing : bytes[at];
    else
        for (int64_t at = 0; at < length; at++)
            to[at] = ISNAN(reals[at]) ? missing : (int)reals[at];
    return object;
}

static void read_shape(SEXP object, int64_t *rows, int64_t *cols)
{
    SEXP dim = Rf_getAttrib(object, R_DimSymbol);
    *rows = dim == R_NilValue ? -1 : INTEGER_ELT(dim, 0);
    *cols = dim == R_NilValue ? 0 : INTEGER_ELT(dim, 1);
}

attribute_hidden Buffer *llvmr_box(Run *run, Buffer *buffer, int64_t length, int64_t rows,
                                   int64_t cols, int64_t tag)
{
    SEXPTYPE type = tag == TAG_DOUBLE ? REALSXP : tag == TAG_INTEGER ? INTSXP : LGLSXP;
    SEXP object = buffer->object;
    int64_t its_rows = -1, its_cols = 0;
    bool fits = object && (SEXPTYPE)TYPEOF(object) == type && XLENGTH(object) == length;
    if (fits)
        read_shape(object, &its_rows, &its_cols);
    if (tag == TAG_NULL) {
        object = R_NilValue;
    } else if (fits && ((its_rows == rows && its_cols == cols) || is_exclusive(buffer))) {
        buffer->references |= LENT;
    } else {
        object = copy_out(buffer, type, length);
        its_rows = -1, its_cols = 0;
    }
    Buffer *boxed = llvmr_hold(run, object, true);
    if (its_rows != rows || its_cols != cols) {
        SEXP dim = PROTECT(rows < 0 ? R_NilValue : Rf_allocVector(INTSXP, 2));
        if (rows >= 0)
            INTEGER(dim)[0] = (int)rows, INTEGER(dim)[1] = (int)cols;
        Rf_setAttrib(object, R_DimSymbol, dim);
        UNPROTECT(1);
    }
    llvmr_release(run, buffer);
    return boxed;
}

static int64_t tag_of(SEXP object)
{
    int type = TYPEOF(object);
    return type == REALSXP ? TAG_DOUBLE : type == INTSXP ? TAG_INTEGER : type == LGLSXP;
}

static double number_in(Run *run, SEXP object)
{
    run->tag = tag_of(object);
    return run->tag == TAG_DOUBLE ? REAL_ELT(object, 0) : Rf_asReal(object);
}

attribute_hidden double llvmr_number(Run *run, Buffer *boxed)
{
    return number_in(run, boxed->object);
}

attribute_hidden double llvmr_input_number(Run *run, int64_t index)
{
    return number_in(run, run->inputs[index]);
}

/* An ALTREP object may swap the vector that its elements are in for a copy, whenever R asks to
 * write to them. So the buffer's slot also holds all that the object is made of now. */
static void keep_contents(Run *run, Buffer *buffer)
{
    for (SEXP part = buffer->object; ALTREP(part); part = R_altrep_data1(part)) {
        SEXP kept = VECTOR_ELT(run->slots, buffer->slot);
        SET_VECTOR_ELT(run->slots, buffer->slot, Rf_list3(R_altrep_data1(part), R_altrep_data2(part), kept));
    }
}

attribute_hidden Buffer *llvmr_unbox(Run *run, Buffer *boxed, int64_t width)
{
    SEXP object = boxed->object;
    int64_t tag = tag_of(object), length = boxed->length;
    Buffer *buffer;
    if (tag == TAG_DOUBLE || width == 4) {
        buffer = llvmr_hold(run, object, boxed->slot >= 0 || ALTREP(object));
        buffer->data = width == 8 ? (void *)REAL_RO(object) : (void *)INTEGER_RO(object);
        keep_contents(run, buffer);
        buffer->capacity = length;
        buffer->width = (int)width;
    } else {
        buffer = llvmr_new(run, width, length);
        const int *from = tag == TAG_NULL ? NULL : tag == TAG_INTEGER ? INTEGER_RO(object) : LOGICAL_RO(object);
        int8_t *bytes = buffer->data;
        double *reals = buffer->data;
        int missing = NA_INTEGER;
        if (width == 1)
            for (int64_t at = 0; at < length; at++)
                bytes[at] = from[at] == missing ? -1 : from[at] != 0;
        else
            for (int64_t at = 0; at < length; at++)
                reals[at] = from[at] == missing ? NA_REAL : from[at];
    }
    buffer->length = length;
    buffer->tag = tag;
    read_shape(object, &buffer->rows, &buffer->cols);
    return buffer;
}

attribute_hidden Buffer *llvmr_item(Run *run, Buffer *list, int64_t index)
{
    return llvmr_hold(run, VECTOR_ELT(list->object, index), true);
}

attribute_hidden int64_t llvmr_length(Run *run, Buffer *boxed, int64_t site)
{
    bool plain = boxed->tag == TAG_NULL || (Rf_isVector(boxed->object) && !Rf_isObject(boxed->object));
    if (!plain || boxed->length > INT32_MAX)
        llvmr_fail(run, site);
    return boxed->length;
}

/* `[[` of a list or vector with no class. */
attribute_hidden Buffer *llvmr_element(Run *run, Buffer *boxed, int64_t index, int64_t site)
{
    SEXP object = boxed->object;
    if (index >= 0 && index < llvmr_length(run, boxed, site))
        switch (TYPEOF(object)) {
        case VECSXP:
            return llvmr_item(run, boxed, index);
        case STRSXP:
            return llvmr_hold(run, Rf_ScalarString(STRING_ELT(object, index)), true);
        case REALSXP:
            return llvmr_hold(run, Rf_ScalarReal(REAL_ELT(object, index)), true);
        case INTSXP:
            return llvmr_hold(run, Rf_ScalarInteger(INTEGER_ELT(object, index)), true);
        default:
            break;
        }
    llvmr_fail(run, site);
}
