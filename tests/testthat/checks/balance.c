#include <Rinternals.h>
#include <R_ext/Rdynload.h>

SEXP too_deep(SEXP x)
{
    PROTECT(x);
    PROTECT(x);
    UNPROTECT(1);
    return x; // error: protect-imbalance
}

SEXP too_shallow(SEXP x, SEXP copy)
{
    if (asLogical(copy))
        x = PROTECT(duplicate(x));
    UNPROTECT(1);
    return x; // error: protect-imbalance
}

SEXP return_from_loop(SEXP x)
{
    x = PROTECT(coerceVector(x, INTSXP));
    for (int i = 0; i < LENGTH(x); i++) {
        int value = INTEGER(x)[i];
        if (value < 0)
            return ScalarInteger(i); // error: protect-imbalance
    }
    UNPROTECT(1);
    return R_NilValue;
}

SEXP grows_in_loop(SEXP x)
{
    for (int i = 0; i < LENGTH(x); i++) {
        PROTECT(x);
        PROTECT(x);
        UNPROTECT(1);
    }
    return x; // error: protect-imbalance
}

SEXP counter_misses_one(SEXP x, SEXP y)
{
    int n = 0;
    if (!isReal(x)) {
        x = PROTECT(coerceVector(x, REALSXP));
        n++;
    }
    if (!isReal(y))
        y = PROTECT(coerceVector(y, REALSXP));
    UNPROTECT(n);
    return R_NilValue; // error: protect-imbalance
}

SEXP other_condition(SEXP x, SEXP y)
{
    if (isReal(x))
        PROTECT(x);
    if (isReal(x) && isReal(y))
        UNPROTECT(1);
    return x; // error: protect-imbalance
}

static void fail(const char *why) { error("%s", why); }

SEXP error_paths(SEXP x)
{
    PROTECT(x);
    if (isNull(x)) {
        fail("no value");
        return R_NilValue;
    }
    UNPROTECT(1);
    return x;
}

SEXP counter_in_loop(SEXP x)
{
    int n = 0;
    PROTECT(x);
    for (int i = 0; i < LENGTH(x); i++)
        if (isNull(VECTOR_ELT(x, i))) {
            PROTECT(ScalarReal(i));
            n++;
        }
    PROTECT(x);
    UNPROTECT(n + 2);
    return x;
}

SEXP once_for_each(SEXP x)
{
    int n = LENGTH(x);
    PROTECT(x);
    for (int i = 0; i < n; i++)
        PROTECT(ScalarReal(i));
    PROTECT(x);
    UNPROTECT(n + 2);
    return x;
}

SEXP once_for_each_but_one(SEXP x)
{
    int n = LENGTH(x);
    PROTECT(x);
    for (int i = 0; i < n; i++)
        PROTECT(ScalarReal(i));
    UNPROTECT(n);
    return x; // error: protect-imbalance
}

SEXP two_loops(SEXP x)
{
    for (int i = 0; i < LENGTH(x); i++)
        PROTECT(ScalarReal(i));
    for (int i = 0; i < LENGTH(x); i++)
        UNPROTECT(1);
    return x;
}

SEXP fixed_count(SEXP x)
{
    for (int i = 0; i < 12; i++)
        PROTECT(ScalarReal(i));
    UNPROTECT(12);
    return x;
}

SEXP same_condition(SEXP x, SEXP y, SEXP mode)
{
    int kind = asInteger(mode);
    if (TYPEOF(x) != REALSXP)
        PROTECT(coerceVector(x, REALSXP));
    if (kind > 2 && !isNull(y))
        PROTECT(duplicate(y));
    if (REAL(y)[0] > 0.5)
        PROTECT(y);
    Rprintf("working\n");
    if (REAL(y)[0] > 0.5)
        UNPROTECT(1);
    if (y != R_NilValue && kind >= 3)
        UNPROTECT(1);
    if (TYPEOF(x) == REALSXP)
        return x;
    UNPROTECT(1);
    return x;
}

SEXP flag_and_switch(SEXP x)
{
    int copied = 0;
    SEXP names = R_NilValue;
    switch (TYPEOF(x)) {
    case INTSXP:
    case LGLSXP:
        x = PROTECT(coerceVector(x, REALSXP));
        copied = 1;
        break;
    case STRSXP:
        names = PROTECT(allocVector(STRSXP, 1));
    }
    UNPROTECT(names == R_NilValue ? 0 : 1);
    if (copied)
        UNPROTECT(1);
    return R_NilValue;
}

SEXP differs_from_the_original(SEXP list)
{
    SEXP x = VECTOR_ELT(list, 0);
    if (!isReal(x))
        x = PROTECT(coerceVector(x, REALSXP));
    if (x != VECTOR_ELT(list, 0))
        UNPROTECT(1);
    return x;
}

static SEXP keep(SEXP x) { return PROTECT(x); }
static void release(int n) { UNPROTECT(n); }
static SEXP protected_real(int n) { return PROTECT(allocVector(REALSXP, n)); }

static SEXP as_real(SEXP x, int *count)
{
    if (isReal(x))
        return x;
    ++*count;
    return PROTECT(coerceVector(x, REALSXP));
}

static int protect_if_list(SEXP x)
{
    if (TYPEOF(x) != VECSXP)
        return 0;
    PROTECT(x);
    return 1;
}

static void protect_if(SEXP x, int wanted)
{
    if (wanted)
        PROTECT(x);
}

SEXP through_helpers(SEXP x, SEXP y)
{
    int count = 0;
    SEXP a = keep(duplicate(x));
    SEXP b = protected_real(1);
    x = as_real(x, &count);
    y = as_real(y, &count);
    count += protect_if_list(y);
    protect_if(x, 0);
    protect_if(x, 1);
    SEXP result = list4(a, b, x, y);
    UNPROTECT(count);
    release(3);
    return result;
}

SEXP forgets_the_helper(void)
{
    SEXP x = protected_real(1);
    return x; // error: protect-imbalance
}

static SEXP leaky(SEXP x)
{
    PROTECT(x);
    if (LENGTH(x) == 0)
        return x; // error: protect-imbalance
    UNPROTECT(1);
    return R_NilValue;
}

SEXP is_not_blamed(SEXP x) { return leaky(x); }

SEXP by_pointer(SEXP x, SEXP y)
{
    PROTECT(x);
    PROTECT(y);
    UNPROTECT_PTR(x);
    UNPROTECT(1);
    return x;
}

#define MAYBE(i) if (flags[i]) { PROTECT(x); n++; }
#define EIGHT(i) MAYBE(i) MAYBE(i + 1) MAYBE(i + 2) MAYBE(i + 3) MAYBE(i + 4) MAYBE(i + 5) MAYBE(i + 6) MAYBE(i + 7)

SEXP many_paths(SEXP x)
{
    int n = 0, *flags = LOGICAL(x);
    EIGHT(0) EIGHT(8) EIGHT(16) EIGHT(24)
    UNPROTECT(n);
    return x;
}

#define TWICE(i, action) if (flags[i]) action;
#define FOUR(i, action) TWICE(i, action) TWICE(i + 1, action) TWICE(i + 2, action) TWICE(i + 3, action)
#define TWENTY(action) FOUR(0, action) FOUR(4, action) FOUR(8, action) FOUR(12, action) FOUR(16, action)

SEXP tangled(SEXP x) // note: not-checked
{
    int *flags = LOGICAL(x);
    TWENTY(PROTECT(x))
    TWENTY(UNPROTECT(1))
    return x;
}

static void insist(SEXP x, int logical_too)
{
    switch (TYPEOF(x)) {
    case LGLSXP:
        if (!logical_too)
            error("not a number");
    case INTSXP:
    case REALSXP:
        return;
    default:
        error("not a number");
    }
}

#define BY_TYPE(is_integer) \
    SEXP result = R_NilValue; \
    if (isReal(x)) \
        result = PROTECT(allocVector(REALSXP, 1)); \
    else if (is_integer) \
        result = PROTECT(allocVector(INTSXP, 1)); \
    UNPROTECT(1);

SEXP other_types_rejected(SEXP x)
{
    insist(x, 0);
    BY_TYPE(TYPEOF(x) == INTSXP)
    return result;
}

SEXP logical_gets_through(SEXP x)
{
    insist(x, 1);
    BY_TYPE(TYPEOF(x) == INTSXP)
    return result; // error: protect-imbalance
}

SEXP factor_gets_through(SEXP x)
{
    insist(x, 0);
    BY_TYPE(isInteger(x))
    return result; // error: protect-imbalance
}

static int leaks_on_failure(SEXP x)
{
    PROTECT(x);
    if (LENGTH(x) == 0)
        return 0; // error: protect-imbalance
    UNPROTECT(1);
    return 1;
}

SEXP stops_on_failure(SEXP x)
{
    if (!leaks_on_failure(x))
        error("empty");
    return x;
}

SEXP ignores_failure(SEXP x) { return ScalarLogical(leaks_on_failure(x)); }
SEXP also_ignores_failure(SEXP x) { return ScalarInteger(leaks_on_failure(x)); }
