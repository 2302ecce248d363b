/* The C values that generated calls pass. */
#include "headers.h"

#define POSITIONS 28
#define OBJECTS SEXP a0, SEXP a1, SEXP a2, SEXP a3, SEXP a4, SEXP a5, SEXP a6, SEXP a7

/* Each position of a call has memory of its own, so that a write there can be told. */
typedef struct {
    double doubles[512];
    int ints[512];
    Rcomplex complexes[8];
    void *pointers[8];
    char bytes[512];
} Memory;

extern Memory memory[POSITIONS];
extern double numbers[POSITIONS], returned_number;
extern R_altrep_class_t altrep_class;
extern R_outpstream_t output;
extern R_inpstream_t input;

/* Inference can describe a number only as the length of a vector. */
#ifdef INFERRING
#define NUMBER(call) return Rf_allocVector(RAWSXP, call)
#else
#define NUMBER(call) returned_number = call; return NULL
#endif

static const char *labels[] = {"a", "b", ""};
static const Rcomplex complex_one = {.r = 1};

/* Callbacks allocate, as those that evaluate R code do. */
static SEXP fresh(void *data) { return Rf_ScalarReal(1); }
static SEXP handler(SEXP condition, void *data) { return fresh(data); }
static SEXP visitor(SEXP key, SEXP value, void *data) { return fresh(data); }
static void action(void *data) { fresh(data); }
static void cleanup(void *data) {}
static void unwound(void *data, Rboolean jumped) {}
static void finalizer(SEXP object) {}
static double height(int n, double *x, void *data) { fresh(data); return x[0] * x[0]; }
static void slope(int n, double *x, double *gradient, void *data) { gradient[0] = 2 * x[0]; }
static void height_at(int n, double *x, double *y, void *data) { *y = height(n, x, data); }
/* samin() looks into its data for an R function that makes the next point. */
static void *no_generator(void)
{
    static SEXP calls[2];
    calls[0] = calls[1] = R_NilValue;
    return calls;
}
static void integrand(double *x, int n, void *data)
{
    for (int i = 0; i < n; i++)
        x[i] = 1 / (1 + height(1, x + i, data));
}
