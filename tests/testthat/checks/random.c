#include <R.h>
#include <Rinternals.h>
#include <Rmath.h>

static double jitter(double x) { return x + unif_rand(); }
static double rank_of(double x, int at_random) { return at_random ? jitter(x) : x; }
static void start(void) { GetRNGstate(); }
static void finish(void) { PutRNGstate(); }

static double own_draw(void) {
    GetRNGstate();
    double x = norm_rand();
    PutRNGstate();
    return x;
}

SEXP not_got(void) {
    return ScalarReal(rgamma(1, 2)); // warning: rng-state
}

SEXP not_got_for_helper(SEXP x) {
    return ScalarReal(jitter(asReal(x))); // warning: rng-state
}

void not_got_for_dot_c(double *x) {
    *x = exp_rand(); // warning: rng-state
}

SEXP through_helpers(SEXP x) {
    start();
    double y = jitter(asReal(x));
    finish();
    return ScalarReal(y + own_draw() + rank_of(y, 0));
}

SEXP after_put(void) {
    GetRNGstate();
    PutRNGstate();
    return ScalarReal(unif_rand()); // warning: rng-state
}

SEXP not_put(SEXP n) {
    GetRNGstate();
    for (int i = 0; i < asInteger(n); i++)
        if (unif_rand() < 0.1) return ScalarInteger(i); // warning: rng-state
    PutRNGstate();
    return R_NilValue;
}

SEXP not_put_before_drawing(SEXP n) {
    GetRNGstate();
    if (isNull(n)) return n; // note: rng-state
    double x = unif_rand();
    if (x < 0.1) error("unlucky");
    PutRNGstate();
    return ScalarReal(x);
}

SEXP by_flag(SEXP x, SEXP flag) {
    int at_random = asLogical(flag);
    if (at_random) GetRNGstate();
    double rank = rank_of(asReal(x), at_random);
    if (at_random) PutRNGstate();
    return ScalarReal(rank);
}

SEXP got_when_needed(SEXP x) {
    int is_got = 0;
    double sum = 0;
    for (int i = 0; i < length(x); i++) {
        if (REAL(x)[i] > 0) continue;
        if (!is_got) GetRNGstate();
        is_got = 1;
        sum += unif_rand();
    }
    if (is_got) PutRNGstate();
    return ScalarReal(sum);
}

SEXP got_twice(void) {
    GetRNGstate();
    double x = unif_rand();
    x += own_draw(); // warning: rng-state
    PutRNGstate();
    return ScalarReal(x);
}

SEXP through_pointer(SEXP kind) {
    double (*draw)(void) = asLogical(kind) ? unif_rand : norm_rand;
    return ScalarReal(draw()); // warning: rng-state
}

double for_fortran_(void) { return unif_rand(); }

void plugged_in(double *x, double rate) {
    GetRNGstate();
    *x = rexp(rate);
    if (!R_FINITE(*x)) return; // warning: rng-state
    PutRNGstate();
}
