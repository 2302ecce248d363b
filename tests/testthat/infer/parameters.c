#include <string.h>
#include <R.h>
#include <Rinternals.h>

// x: numeric {scalar}
// i: logical | integer
// n: as.integer {scalar}
// y: as.numeric
// unused: ANY
SEXP accessors(SEXP x, SEXP i, SEXP n, SEXP y, SEXP unused)
{
    double *values = REAL(PROTECT(coerceVector(y, REALSXP)));
    double sum = REAL(x)[0] + values[INTEGER(i)[asInteger(n)]];
    UNPROTECT(1);
    return ScalarReal(sum);
}

static int is_number(SEXP x) { return isReal(x) || TYPEOF(x) == INTSXP; }

static void check_string(SEXP x)
{
    if (!isString(x) || LENGTH(x) != 1)
        error("not a string");
}

// x: integer | numeric
// label: character {scalar}
// weights: NULL | numeric
SEXP guards(SEXP x, SEXP label, SEXP weights)
{
    if (!is_number(x))
        error("not a number");
    check_string(label);
    if (weights != R_NilValue && TYPEOF(weights) != REALSXP)
        error("bad weights");
    return R_NilValue;
}

// x: numeric? {scalar}
SEXP on_one_path(SEXP x, SEXP flag) { return asLogical(flag) ? ScalarReal(REAL(x)[0]) : R_NilValue; }

// x: numeric {matrix; as long as y; written}
// y: numeric {as long as x}
SEXP adds_in_place(SEXP x, SEXP y)
{
    double *to = REAL(x), *from = REAL(y);
    if (LENGTH(x) != LENGTH(y))
        error("lengths differ");
    for (int i = 0; i < nrows(x); i++)
        to[i] += from[i];
    return x;
}

// x: numeric
SEXP writes_to_a_copy(SEXP x)
{
    SEXP copy = duplicate(x);
    REAL(copy)[1] = 0;
    return copy;
}

static SEXP element(SEXP list, const char *name)
{
    SEXP names = getAttrib(list, R_NamesSymbol);
    for (int i = 0; i < length(list); i++)
        if (strcmp(CHAR(STRING_ELT(names, i)), name) == 0)
            return VECTOR_ELT(list, i);
    return R_NilValue;
}

// control: list? | expression? {$maxit, $tol}
// method: character {scalar; "fast", "slow"}
// level: as.integer {scalar; 1, 4}
SEXP options(SEXP control, SEXP method, SEXP level)
{
    const char *name = CHAR(STRING_ELT(method, 0));
    if (!strcmp(name, "fast") || !strcmp(name, "slow"))
        return element(control, "tol");
    switch (asInteger(level)) {
    case 1: return element(control, "maxit");
    case 4: return method;
    }
    return R_NilValue;
}

// x: numeric {written}
SEXP sorted_first(SEXP x)
{
    R_rsort(REAL(x), length(x));
    return ScalarReal(REAL(x)[0]);
}

// x: numeric
SEXP handed_on(SEXP x)
{
    return REAL(x)[0] > 0 ? list1(x) : R_NilValue;
}

// positions: NULL | logical? | integer?
SEXP null_or_positions(SEXP positions)
{
    switch (TYPEOF(positions)) {
    case NILSXP: return ScalarInteger(0);
    case INTSXP: return ScalarInteger(INTEGER(positions)[1]);
    default: return R_NilValue;
    }
}
