#include <R.h>
#include <Rinternals.h>
#include <R_ext/Rdynload.h>

static SEXP keep(SEXP x) { R_PreserveObject(x); return x; }

static SEXP label;

// returns: character
// call:
SEXP lazy_label(void)
{
    if (label == NULL) label = keep(mkString("metre"));
    return label;
}

static SEXP whole, real;

static void fill(SEXP *place, SEXPTYPE type) { *place = keep(allocVector(type, 1)); }

// returns: integer
// call:
SEXP filled_through_pointer(void)
{
    if (!whole) fill(&whole, INTSXP);
    if (!real) fill(&real, REALSXP);
    return whole;
}

static int ready;
static struct { SEXP flags; SEXP bytes; } constants;

static void set_up(void)
{
    if (ready) return;
    constants.flags = keep(allocVector(LGLSXP, 2));
    constants.bytes = keep(allocVector(RAWSXP, 2));
    ready = 1;
}

static SEXP flags(void) { return constants.flags; }

// returns: logical
// call:
SEXP behind_a_flag(void)
{
    set_up();
    return flags();
}

static SEXP latest;

// returns: NULL
// call: 1
SEXP remember(SEXP x)
{
    if (!isReal(x)) error("`x` must be double");
    latest = keep(x);
    return R_NilValue;
}

// Nothing says that remember() has been called.
// returns: NULL | numeric
// call:
SEXP recall(void) { return latest; }

static SEXP anything;

// returns: NULL
// call: "a"
SEXP remember_any(SEXP x)
{
    anything = keep(x);
    return R_NilValue;
}

// returns: NULL | ANY
// call:
SEXP recall_any(void) { return anything; }

static SEXP changing;

// returns: integer | character
// call: FALSE
// call: TRUE
SEXP replaced(SEXP as_text)
{
    if (!changing) changing = keep(ScalarInteger(1));
    if (asLogical(as_text)) changing = keep(coerceVector(changing, STRSXP));
    return changing;
}

static SEXP history;

// returns: numeric
// call:
// call:
SEXP growing(void)
{
    if (!history) history = keep(allocVector(REALSXP, 0));
    history = keep(lengthgets(history, LENGTH(history) + 1));
    return history;
}

static SEXP doubles(int n) { return allocVector(REALSXP, n); }
static SEXP strings(int n) { return allocVector(STRSXP, n); }
static SEXP of_type(SEXPTYPE type) { return allocVector(type, 1); }

struct maker { const char *name; SEXP (*make)(int); int size; SEXPTYPE type; };
struct maker makers[] = {{"d", doubles, 2, INTSXP}, {"s", strings, 3, LGLSXP}};

// returns: logical[1] | integer[1]
// call: 0L
// call: 1L
SEXP type_from_table(SEXP which) { return of_type(makers[asInteger(which)].type); }

// returns: numeric[4] | character[4]
// call: 0L
// call: 1L
SEXP call_from_table(SEXP which) { return makers[asInteger(which)].make(4); }

static const struct maker padded[3] = {{"d", doubles, 2, INTSXP}};

// The rows that are left out hold zeros.
// returns: NULL | integer[1]
// call: 0L
// call: 2L
SEXP type_from_padded_table(SEXP which) { return of_type(padded[asInteger(which)].type); }

static SEXP (*current)(int) = doubles;

// returns: numeric[1] | ""
// call: FALSE
// call: TRUE
SEXP call_from_global(SEXP as_text)
{
    if (asLogical(as_text)) current = strings;
    return current(1);
}

// returns: logical[0] | integer[0] | numeric[0]
// call: list(1L, TRUE)
// call: list()
SEXP common_type(SEXP columns)
{
    SEXPTYPE type = LGLSXP;
    for (R_xlen_t i = 0; i < XLENGTH(columns); i++) {
        switch (TYPEOF(VECTOR_ELT(columns, i))) {
        case INTSXP: if (type == LGLSXP) type = INTSXP; break;
        case REALSXP: type = REALSXP; break;
        default: break;
        }
    }
    return allocVector(type, 0);
}
