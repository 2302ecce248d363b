#include <R.h>
#include <Rinternals.h>
#include <R_ext/BLAS.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void factorise_(double *, int *);
void other_library_takes(void *);

static void require_positive(double x) {
    if (x <= 0) error("not positive");
}

static void fail(const char *why) { error("%s", why); }

static void fail_and_free(double *buffer) {
    free(buffer);
    error("failed");
}

static double checked(double x, int strictly) {
    if (strictly && x < 0) error("negative");
    return x;
}

static void *must_allocate(size_t bytes) {
    void *memory = malloc(bytes);
    if (!memory) error("no memory");
    return memory;
}

static void fill(double *buffer, int n) {
    for (int i = 0; i < n; i++) buffer[i] = i;
}

SEXP direct(SEXP x) {
    double *buffer = R_Calloc(length(x), double);
    fill(buffer, length(x));
    if (length(x) > 9) error("too long"); // warning: leak-on-error
    R_Free(buffer);
    return x;
}

SEXP freed_first(SEXP x) {
    double *buffer = malloc(8);
    if (buffer == NULL) error("no memory");
    if (length(x) > 9) {
        free(buffer);
        error("too long");
    }
    if (length(x) > 8) fail_and_free(buffer);
    free(buffer);
    if (length(x) > 7) error("still too long");
    return x;
}

SEXP transient(SEXP x) {
    fill((double *) R_alloc(9, 8), 9);
    error("R frees it");
}

SEXP second_fails(SEXP x) {
    double *a = malloc(8), *b = malloc(8);
    if (!a || !b) error("no memory"); // warning: leak-on-error
    free(a);
    free(b);
    return x;
}

SEXP in_helper(SEXP x) {
    char *copy = strdup("text");
    require_positive(asReal(x)); // warning: leak-on-error
    free(copy);
    return x;
}

SEXP in_wrapper(SEXP x) {
    double *buffer = must_allocate(8);
    if (length(x) == 0) fail("empty"); // warning: leak-on-error
    free(buffer);
    return x;
}

SEXP ruled_out_by_argument(SEXP x) {
    double *buffer = malloc(8);
    checked(asReal(x), 0);
    free(buffer);
    buffer = malloc(8);
    checked(asReal(x), 1); // warning: leak-on-error
    free(buffer);
    return x;
}

SEXP out_of_memory(SEXP x) {
    double *a = must_allocate(8);
    double *b = must_allocate(8); // note: leak-on-error
    free(a);
    free(b);
    return x;
}

SEXP interrupted(SEXP x) {
    double *buffer = malloc(8);
    R_CheckUserInterrupt(); // note: leak-on-error
    free(buffer);
    return x;
}

SEXP evaluates(SEXP call) {
    double *buffer = malloc(8);
    eval(call, R_GlobalEnv); // note: leak-on-error
    free(buffer);
    return call;
}

SEXP stream(SEXP path) {
    char line[80];
    FILE *file = fopen(CHAR(asChar(path)), "r");
    if (!file) error("cannot open");
    if (!fgets(line, 80, file)) error("empty"); // warning: leak-on-error
    fclose(file);
    if (line[0] == '#') error("comment");
    return path;
}

SEXP descriptor(SEXP path) {
    char byte;
    int file = open(CHAR(asChar(path)), O_RDONLY);
    if (file < 0) error("cannot open");
    if (read(file, &byte, 1) != 1) error("empty"); // warning: leak-on-error
    close(file);
    if (byte == '#') error("comment");
    return path;
}

SEXP status_from_fortran(SEXP x) {
    int info = 0;
    double *work = R_Calloc(9, double);
    factorise_(work, &info);
    if (info != 0) error("singular"); // warning: leak-on-error
    R_Free(work);
    return x;
}

SEXP by_flag(SEXP x) {
    int owns = length(x) > 9, failed = 0;
    double small[9], *buffer = owns ? malloc(800) : small;
    if (length(x) > 100) failed = 1;
    if (owns) free(buffer);
    if (failed) error("too long");
    return x;
}

SEXP by_address(SEXP x) {
    double small[9], *buffer = small;
    if (length(x) > 9) buffer = malloc(800);
    if (buffer != small) free(buffer);
    error("freed");
}

static void finalise(SEXP pointer) { free(R_ExternalPtrAddr(pointer)); }
static double *cache;

SEXP handed_over(SEXP x) {
    SEXP pointer = PROTECT(R_MakeExternalPtr(malloc(8), R_NilValue, R_NilValue));
    R_RegisterCFinalizer(pointer, finalise);
    cache = realloc(cache, 8);
    other_library_takes(malloc(8));
    if (length(x) == 0) error("empty");
    UNPROTECT(1);
    return pointer;
}

typedef struct { int size; double *data; } Stack;

static int stack_open(Stack *stack, int size) {
    stack->size = size;
    stack->data = malloc(size);
    if (!stack->data) return -1;
    return 0;
}

static int stack_size(Stack *stack) { return stack->size; }
static void stack_close(Stack *stack) { free(stack->data); }

SEXP in_struct(SEXP x) {
    Stack stack;
    if (stack_open(&stack, length(x)) != 0) error("no memory");
    if (stack_size(&stack) > 9) error("too long"); // warning: leak-on-error
    stack_close(&stack);
    if (length(x) > 8) error("still too long");
    return x;
}

SEXP in_field(SEXP x) {
    Stack stack = {0, malloc(8)};
    if (stack_size(&stack) > length(x)) {
        free(stack.data);
        error("too short");
    }
    require_positive(asReal(x)); // warning: leak-on-error
    stack_close(&stack);
    return x;
}

SEXP grown(SEXP x) {
    double *buffer = malloc(8), *larger = realloc(buffer, 16);
    if (length(x) > 9) error("too long"); // warning: leak-on-error
    free(larger);
    return x;
}

SEXP each_lap(SEXP x) {
    for (int i = 0; i < length(x); i++) {
        require_positive(REAL(x)[i]);
        free(malloc(8));
    }
    return x;
}

static void require_room(Stack *stack) {
    if (stack->size < 0) error("damaged");
}

SEXP invariant(SEXP x) {
    Stack stack = {length(x), malloc(8)};
    require_room(&stack); // note: leak-on-error
    stack_close(&stack);
    return x;
}

SEXP checked_before(SEXP x) {
    double value = asReal(x);
    require_positive(value);
    double *buffer = malloc(8);
    require_positive(value); // note: leak-on-error
    free(buffer);
    return x;
}

static double *make(SEXP *owner) {
    double *buffer = malloc(8);
    if (owner) *owner = R_MakeExternalPtr(buffer, R_NilValue, R_NilValue);
    return buffer;
}

SEXP made_with_owner(SEXP x) {
    SEXP owner;
    make(&owner);
    if (length(x) == 0) error("empty");
    return owner;
}
