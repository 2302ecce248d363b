#include <R.h>
#include <Rinternals.h>
#include <string.h>

void fill_(double *, int *);

static void zero(double *data, int n) { memset(data, 0, n * sizeof *data); }
static SEXP new_numbers(int n) { return allocVector(REALSXP, n); }

static double total(const double *data, int n) {
    double sum = 0;
    for (int i = 0; i < n; i++) sum += data[i];
    return sum;
}

SEXP never_filled(SEXP x) {
    return allocVector(REALSXP, length(x)); // note: uninitialised
}

SEXP placeholder(void) { return allocVector(INTSXP, 1); }

SEXP set_on_one_path(SEXP x) {
    SEXP result = allocVector(INTSXP, 1);
    if (isReal(x)) INTEGER(result)[0] = 1;
    return result; // warning: uninitialised
}

SEXP need_no_filling(SEXP x) {
    if (isNull(x)) return allocVector(REALSXP, 0);
    if (isString(x)) return allocVector(STRSXP, 3);
    if (length(x) == 0) return allocVector(INTSXP, length(x));
    return allocVector(VECSXP, 3);
}

SEXP accumulated(SEXP x) {
    SEXP counts = allocVector(INTSXP, 10);
    for (int i = 0; i < length(x); i++) INTEGER(counts)[INTEGER(x)[i]]++; // warning: uninitialised
    return counts;
}

SEXP zeroed_then_accumulated(SEXP x, SEXP y) {
    int n = length(x), m = length(y);
    SEXP sums = allocVector(REALSXP, n * m);
    double *data = REAL(sums);
    for (int i = 0; i < n * m; i++) data[i] = 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) data[i + j] += 1;
    return sums;
}

SEXP filled_by_others(SEXP x) {
    int n = length(x);
    SEXP result = PROTECT(allocVector(VECSXP, 4));
    zero(REAL(SET_VECTOR_ELT(result, 0, new_numbers(n))), n);
    SET_VECTOR_ELT(result, 1, allocVector(REALSXP, n));
    SET_VECTOR_ELT(result, 2, allocVector(REALSXP, 1));
    SET_VECTOR_ELT(result, 3, allocMatrix(REALSXP, n, n));
    fill_(REAL(VECTOR_ELT(result, 1)), &n);
    SET_REAL_ELT(VECTOR_ELT(result, 2), 0, 1);
    memcpy(REAL(VECTOR_ELT(result, 3)), REAL(x), n * n * 8);
    UNPROTECT(1);
    return result;
}

SEXP element_forgotten(SEXP x) {
    SEXP result = PROTECT(allocVector(VECSXP, 2));
    SET_VECTOR_ELT(result, 0, allocVector(REALSXP, 1));
    SET_VECTOR_ELT(result, 1, allocVector(REALSXP, 1));
    REAL(VECTOR_ELT(result, 0))[0] = 1;
    UNPROTECT(1);
    return result; // warning: uninitialised
}

SEXP from_helper(SEXP x) {
    SEXP result = new_numbers(length(x));
    return ScalarReal(total(REAL(result), length(x))); // warning: uninitialised
}

SEXP last_forgotten(SEXP x) {
    SEXP result = allocVector(INTSXP, 3);
    INTEGER(result)[0] = 1;
    INTEGER(result)[1] = INTEGER(result)[0];
    return result; // warning: uninitialised
}

SEXP all_three(SEXP x) {
    SEXP result = allocVector(INTSXP, 3);
    int *next = INTEGER(result);
    *next++ = 1;
    *next++ = 2;
    if (isNull(x)) *next = 3; else *next = 4;
    return result;
}

SEXP skips_missing(SEXP x) {
    SEXP result = allocVector(REALSXP, length(x));
    for (int i = 0; i < length(x); i++) {
        if (ISNAN(REAL(x)[i])) continue;
        REAL(result)[i] = 1;
    }
    return result; // warning: uninitialised
}

SEXP sets_missing(SEXP x) {
    SEXP result = allocVector(REALSXP, length(x));
    for (int i = 0; i < length(x); i++) {
        if (ISNAN(REAL(x)[i])) REAL(result)[i] = NA_REAL;
        else REAL(result)[i] = 1;
    }
    return result;
}

SEXP in_two_passes(SEXP x) {
    SEXP result = allocVector(REALSXP, length(x));
    for (int i = 0; i < length(x); i++) if (REAL(x)[i] > 0) REAL(result)[i] = 1;
    for (int i = 0; i < length(x); i++) if (!(REAL(x)[i] > 0)) REAL(result)[i] = 0;
    return result;
}

SEXP selected(SEXP x, SEXP count) {
    SEXP result = allocVector(REALSXP, asInteger(count));
    for (int i = 0, k = 0; i < length(x); i++) if (REAL(x)[i] > 0) REAL(result)[k++] = 1;
    return result;
}

SEXP first_forgotten(SEXP x) {
    SEXP result = allocVector(REALSXP, length(x));
    for (int i = 1; i < length(x); i++) REAL(result)[i] = REAL(x)[i] - REAL(x)[i - 1];
    return result; // warning: uninitialised
}

SEXP first_set_last(SEXP x) {
    SEXP result = allocVector(REALSXP, length(x));
    for (int i = 1; i < length(x); i++) REAL(result)[i] = REAL(x)[i] - REAL(x)[i - 1];
    REAL(result)[0] = NA_REAL;
    return result;
}

SEXP running(SEXP x) {
    SEXP result = allocVector(REALSXP, length(x));
    double *sums = REAL(result);
    for (int i = 0; i < length(x); i++) sums[i] = REAL(x)[i] + (REAL(x)[i] > 0 ? sums[i - 1] : 0);
    return result;
}

SEXP leaves_early(SEXP x, SEXP y) {
    int n = length(x);
    SEXP result = allocVector(REALSXP, n);
    if (n == 0) return result;
    if (isNull(y)) return result; // warning: uninitialised
    zero(REAL(result), n);
    return result;
}

static SEXP signs(SEXP x) {
    SEXP result = allocVector(INTSXP, length(x));
    for (int i = 0; i < length(x); i++) if (INTEGER(x)[i] > 0) INTEGER(result)[i] = 1;
    return result; // warning: uninitialised
}

SEXP passes_on(SEXP x) { return signs(x); }

SEXP scratch(SEXP x) {
    double *sums = (double *) R_alloc(2, sizeof(double)), *zeros = (double *) S_alloc(2, 8);
    for (int i = 0; i < length(x); i++) sums[i % 2] += zeros[0]; // warning: uninitialised
    return x;
}

SEXP unset(SEXP x) {
    SEXP result;
    switch (TYPEOF(x)) {
    case INTSXP: result = ScalarInteger(1); break;
    case REALSXP: result = ScalarReal(1); break;
    }
    return result; // warning: uninitialised
}

SEXP set_or_failed(SEXP x) {
    SEXP result;
    int type = TYPEOF(x);
    if (type != INTSXP && type != REALSXP) error("not a number");
    if (type == INTSXP) result = ScalarInteger(1);
    else if (type == REALSXP) result = ScalarReal(1);
    return result;
}

SEXP null_pointer(SEXP x) {
    if (length(x) == 0) return NULL; // warning: uninitialised
    return x;
}

SEXP returns_nothing(SEXP x) {
    Rprintf("done\n");
} // warning: uninitialised

static SEXP find(SEXP list) { return length(list) > 0 ? VECTOR_ELT(list, 0) : NULL; }

SEXP found_or_nil(SEXP list) {
    SEXP found = find(list);
    return found ? found : R_NilValue;
}

SEXP found_or_null(SEXP list) {
    return find(list); // warning: uninitialised
}

SEXP stored_unset(SEXP x) {
    SEXP part, result = PROTECT(allocVector(VECSXP, 2));
    if (length(x) > 1) part = ScalarReal(1);
    if (length(x) > 1) SET_VECTOR_ELT(result, 0, part);
    SET_VECTOR_ELT(result, 1, part); // warning: uninitialised
    UNPROTECT(1);
    return result;
}

SEXP last_of(SEXP list) {
    SEXP last;
    for (int i = 0; i < length(list); i++) last = VECTOR_ELT(list, i);
    return last; // note: uninitialised
}

static void require_number(SEXP x) {
    if (TYPEOF(x) != INTSXP && TYPEOF(x) != REALSXP) error("not a number");
}

SEXP refused_by_helper(SEXP x) {
    SEXP result = NULL;
    require_number(x);
    if (isReal(x)) result = ScalarReal(1);
    else if (isInteger(x)) result = ScalarInteger(1);
    return result;
}

SEXP by_method(SEXP method) {
    SEXP result;
    int k = asInteger(method);
    if (k == 1) result = ScalarReal(1);
    else if (k == 2) result = ScalarReal(2);
    return result; // note: uninitialised
}

static SEXP lookup(SEXP list, int must_find) {
    if (length(list) > 0) return VECTOR_ELT(list, 0);
    if (!must_find) return NULL;
    error("not found");
}

SEXP always_found(SEXP list) { return lookup(list, 1); }

static void count_into(int *counts, const int *values, int n) {
    for (int i = 0; i < n; i++) counts[values[i]]++;
}

static void mark_positive(int *marks, const int *values, int n, int clears) {
    for (int i = 0; i < n; i++) {
        if (values[i] > 0) marks[i] = 1;
        else if (clears) marks[i] = 0;
    }
}

SEXP counted_by_helper(SEXP x) {
    SEXP counts = allocVector(INTSXP, 10);
    count_into(INTEGER(counts), INTEGER(x), length(x)); // warning: uninitialised
    return counts;
}

SEXP marked_by_helper(SEXP x) {
    SEXP marks = allocVector(INTSXP, length(x));
    mark_positive(INTEGER(marks), INTEGER(x), length(x), 0);
    return marks; // warning: uninitialised
}

SEXP cleared_by_helper(SEXP x) {
    SEXP marks = allocVector(INTSXP, length(x));
    mark_positive(INTEGER(marks), INTEGER(x), length(x), 1);
    count_into(INTEGER(marks), INTEGER(x), length(x));
    return marks;
}

static double weighted(const double *weights, int has_weights) {
    return has_weights ? weights[0] : 1;
}

SEXP reweighted(SEXP x) {
    SEXP weights = allocVector(REALSXP, 1);
    for (int pass = 0; pass < 3; pass++) REAL(weights)[0] = weighted(REAL(weights), pass > 0);
    return weights;
}

SEXP ends_on_request(SEXP x, SEXP ends) {
    SEXP result = allocVector(REALSXP, length(x));
    for (int i = 1; i < length(x); i++) REAL(result)[i] = REAL(x)[i - 1];
    if (!isNull(ends)) REAL(result)[0] = 0;
    return result; // note: uninitialised
}

SEXP by_sign(SEXP x) {
    SEXP result = allocVector(INTSXP, length(x));
    for (int i = 0; i < length(x); i++) {
        if (REAL(x)[i] < 0) INTEGER(result)[i] = -1;
        else if (REAL(x)[i] >= 0) INTEGER(result)[i] = 1;
    }
    return result; // note: uninitialised
}

SEXP too_few_bytes(SEXP x) {
    SEXP result = allocVector(REALSXP, length(x));
    memset(REAL(result), 0, length(x));
    return result; // warning: uninitialised
}
