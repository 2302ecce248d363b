#include <string.h>
#include <string.h>
#include <Rinternals.h>

static SEXP integers(int n) { return allocVector(INTSXP, n); }
static double first(SEXP x) { return REAL(x)[0]; }

SEXP from_a_helper(void)
{
    SEXP x = integers(2);
    REAL(x)[0] = 1; // error: type-mismatch
    return x;
}

SEXP into_a_helper(void)
{
    return ScalarReal(first(ScalarInteger(1))); // error: type-mismatch
}

SEXP against_its_guard(SEXP x)
{
    if (TYPEOF(x) == STRSXP)
        return ScalarInteger(INTEGER(x)[0]); // error: type-mismatch
    return R_NilValue;
}

SEXP string_for_element(void)
{
    SEXP x = PROTECT(allocVector(STRSXP, 1));
    SET_STRING_ELT(x, 0, mkString("a")); // error: type-mismatch
    UNPROTECT(1);
    return x;
}

SEXP either_type(SEXP real)
{
    int wanted = asLogical(real);
    SEXP x = allocVector(wanted ? REALSXP : LGLSXP, 1);
    if (wanted)
        REAL(x)[0] = 1;
    else
        INTEGER(x)[0] = 1;
    return x;
}

static void copy_first(SEXP from, SEXP to)
{
    if (isReal(from))
        REAL(to)[0] = REAL(from)[0];
    else
        SET_STRING_ELT(to, 0, STRING_ELT(from, 0));
}

SEXP helper_for_each_type(SEXP strings)
{
    SEXP x = allocVector(STRSXP, 1);
    copy_first(strings, x);
    return x;
}

SEXP past_the_end(void)
{
    SEXP x = PROTECT(allocVector(REALSXP, 3)), names = PROTECT(allocVector(STRSXP, 2));
    double *values = REAL(x);
    values[2] = 0;
    values[3] = 0; // error: index-range
    SET_STRING_ELT(names, 1, mkChar("b"));
    SET_STRING_ELT(names, 2, mkChar("c")); // error: index-range
    UNPROTECT(2);
    return x;
}

SEXP at_its_length(SEXP x)
{
    R_xlen_t n = XLENGTH(x);
    SEXP y = allocVector(INTSXP, n);
    INTEGER(y)[n - 1] = 0;
    INTEGER(y)[n] = 0; // error: index-range
    return y;
}

SEXP one_lap_too_many(SEXP x)
{
    int n = LENGTH(x);
    SEXP y = allocVector(INTSXP, n);
    for (int i = 0; i < n; i++)
        INTEGER(y)[i] = 0;
    for (int i = 0; i <= n; i++)
        INTEGER(y)[i] = 0; // error: index-range
    for (int i = 1; i <= n; i++)
        INTEGER(y)[i - 1] = 0;
    for (int i = 0; i <= n; i++)
        if (i < n)
            INTEGER(y)[i] = 0;
    return y;
}

SEXP either_length(SEXP more)
{
    int extra = asLogical(more);
    SEXP x = allocVector(VECSXP, extra ? 3 : 2);
    if (extra)
        SET_VECTOR_ELT(x, 2, more);
    return x;
}

static void clear(SEXP x) { memset(REAL(x), 0, sizeof(double)); }

SEXP writes_by_helper(SEXP x, SEXP y)
{
    y = PROTECT(duplicate(y));
    clear(y);
    clear(x); // note: modifies-argument
    UNPROTECT(1);
    return y;
}

SEXP sets_an_attribute(SEXP x, SEXP names)
{
    setAttrib(x, R_NamesSymbol, names); // note: modifies-argument
    return x;
}

static SEXP with_first(SEXP from, SEXP to)
{
    switch (TYPEOF(from)) {
    case INTSXP: INTEGER(to)[0] = INTEGER(from)[0]; break;
    case REALSXP: REAL(to)[0] = REAL(from)[0]; break;
    case STRSXP: SET_STRING_ELT(to, 0, STRING_ELT(from, 0)); break;
    }
    return to;
}

SEXP first_row_name(SEXP x)
{
    SEXP rows = VECTOR_ELT(getAttrib(x, R_DimNamesSymbol), 0);
    return with_first(rows, allocVector(STRSXP, 1));
}

SEXP writes_after_coercing(SEXP x)
{
    x = coerceVector(x, REALSXP);
    REAL(x)[0] = 2; // note: modifies-argument
    return x;
}

SEXP coerces_or_duplicates(SEXP x)
{
    x = TYPEOF(x) == REALSXP ? duplicate(x) : coerceVector(x, REALSXP);
    REAL(x)[0] = 2;
    return x;
}

SEXP writes_unless_shared(SEXP x)
{
    if (MAYBE_SHARED(x))
        x = duplicate(x);
    REAL(x)[0] = 2;
    return x;
}

SEXP one_ahead(SEXP x)
{
    int n = length(x);
    SEXP y = allocVector(REALSXP, n);
    for (int i = 0; i < n - 1; i++)
        REAL(y)[i + 1] = 0;
    for (int i = 0; i < n; i++)
        REAL(y)[i + 1] = 0; // error: index-range
    return y;
}

SEXP mistyped_comment(SEXP x)
{
    x = PROTECT(duplicate(x));
    return x; /* llvmr-ignore protect-missing */ // error: protect-imbalance
}

SEXP falls_through(SEXP x)
{
    double total = 0;
    switch (TYPEOF(x)) {
    case INTSXP:
        for (int i = 0; i < LENGTH(x); i++) total += INTEGER(x)[i];
    case REALSXP:
        for (int i = 0; i < LENGTH(x); i++) total += REAL(x)[i]; // error: type-mismatch
        break;
    default:
        error("`x` must be a number");
    }
    return ScalarReal(total);
}

SEXP converts_and_falls_through(SEXP x)
{
    switch (TYPEOF(x)) {
    case INTSXP:
        x = coerceVector(x, REALSXP);
    case REALSXP:
        return ScalarReal(REAL(x)[0]);
    default:
        error("`x` must be a number");
    }
}

SEXP guard_names_two_types(SEXP x)
{
    if (!isReal(x) && !isInteger(x)) error("`x` must be a number");
    return ScalarReal(REAL(x)[0]); // warning: type-mismatch
}

SEXP loose_guard(SEXP x)
{
    double total = 0;
    if (!isNumeric(x)) error("`x` must be a number");
    for (int i = 0; i < LENGTH(x); i++) total += REAL(x)[i]; // note: type-mismatch
    return ScalarReal(total);
}

SEXP accessor_by_flag(SEXP x, SEXP whole)
{
    if (!isReal(x) && !isInteger(x)) error("`x` must be a number");
    return ScalarReal(asLogical(whole) ? INTEGER(x)[0] : REAL(x)[0]);
}

SEXP string_in_list(SEXP x)
{
    SEXP result = PROTECT(allocVector(VECSXP, 1));
    SET_VECTOR_ELT(result, 0, STRING_ELT(x, 0)); // error: type-mismatch
    UNPROTECT(1);
    return result;
}

SEXP string_kept_in_list(SEXP x)
{
    SEXP keeper = PROTECT(allocVector(VECSXP, 1));
    SET_VECTOR_ELT(keeper, 0, mkChar("a"));
    SEXP result = ScalarString(VECTOR_ELT(keeper, 0));
    UNPROTECT(1);
    return result;
}

SEXP string_as_attribute(void)
{
    SEXP result = PROTECT(ScalarReal(1)), units = install("units");
    setAttrib(result, units, mkChar("metre")); // error: type-mismatch
    UNPROTECT(1);
    return result;
}

SEXP names_without_end(void)
{
    const char *names[] = {"a", "b"};
    return mkNamed(VECSXP, names); // error: index-range
}

SEXP names_end_in_null(void)
{
    static const char *names[] = {"a", NULL};
    return mkNamed(VECSXP, names); // error: index-range
}

static int last_by_class(SEXP spec) { return inherits(spec, "range") ? INTEGER(spec)[2] : 0; }

static int last_by_tag(SEXP spec)
{
    const char *tag = CHAR(STRING_ELT(getAttrib(spec, R_ClassSymbol), 0));
    return strcmp(tag, "range") == 0 ? INTEGER(spec)[2] : 0;
}

static SEXP tagged(const char *tag)
{
    SEXP spec = PROTECT(allocVector(INTSXP, 2));
    setAttrib(spec, R_ClassSymbol, PROTECT(mkString(tag)));
    UNPROTECT(2);
    return spec;
}

SEXP layout_fits_tag(void)
{
    SEXP run = PROTECT(tagged("run"));
    int last = last_by_class(run) + last_by_tag(run);
    UNPROTECT(1);
    return ScalarInteger(last);
}

SEXP layout_belies_tag(void)
{
    SEXP range = PROTECT(tagged("range"));
    int last = last_by_class(range); // error: index-range
    UNPROTECT(1);
    return ScalarInteger(last);
}

static int first_of_slot(SEXP object, int is_pattern, SEXPTYPE type)
{
    SEXP x = R_do_slot(object, install("x"));
    return TYPEOF(x) == type && is_pattern ? LOGICAL(x)[0] : 0;
}

SEXP slot_typed_by_class(SEXP object)
{
    return ScalarInteger(first_of_slot(object, inherits(object, "pattern"), REALSXP));
}

SEXP writes_converted(SEXP x, SEXP code)
{
    SEXPTYPE type = asInteger(code) ? REALSXP : INTSXP;
    if (TYPEOF(x) == type) return x;
    x = PROTECT(coerceVector(x, type));
    setAttrib(x, R_NamesSymbol, R_NilValue);
    UNPROTECT(1);
    return x;
}

static void zero_first(double *x) { x[0] = 0; }

SEXP writes_converted_or_copied(SEXP x)
{
    SEXP result;
    if (isInteger(x)) {
        result = PROTECT(coerceVector(x, REALSXP));
    } else {
        if (!isReal(x)) error("`x` must be a number");
        result = PROTECT(duplicate(x));
    }
    zero_first(REAL(result));
    UNPROTECT(1);
    return result;
}

SEXP writes_slot_of_copy(SEXP object)
{
    SEXP copy = PROTECT(duplicate(object));
    zero_first(REAL(R_do_slot(copy, install("x"))));
    UNPROTECT(1);
    return copy;
}

SEXP writes_slot_of_shallow_copy(SEXP object)
{
    SEXP copy = PROTECT(shallow_duplicate(object));
    zero_first(REAL(R_do_slot(copy, install("x")))); // note: modifies-argument
    UNPROTECT(1);
    return copy;
}

static SEXP range_attributes, run_attributes;

static int last_by_attributes(SEXP spec)
{
    return getAttrib(spec, R_ClassSymbol) == getAttrib(range_attributes, R_ClassSymbol)
        ? INTEGER(spec)[2] : 0;
}

SEXP layout_fits_copied_tag(void)
{
    SEXP run = PROTECT(allocVector(INTSXP, 2));
    SHALLOW_DUPLICATE_ATTRIB(run, run_attributes);
    int last = last_by_attributes(run);
    UNPROTECT(1);
    return ScalarInteger(last);
}

SEXP elements_of_two_lengths(SEXP kinds)
{
    SEXP result = PROTECT(allocVector(VECSXP, LENGTH(kinds)));
    for (int i = 0; i < LENGTH(kinds); i++) {
        if (INTEGER(kinds)[i] == 1) SET_VECTOR_ELT(result, i, allocVector(INTSXP, 3));
        else SET_VECTOR_ELT(result, i, allocVector(INTSXP, 1));
    }
    for (int i = 0; i < LENGTH(kinds); i++) {
        INTEGER(VECTOR_ELT(result, i))[0] = 0;
        if (INTEGER(kinds)[i] == 1) INTEGER(VECTOR_ELT(result, i))[2] = 0;
    }
    UNPROTECT(1);
    return result;
}

SEXP static_names_without_end(void)
{
    static const char *names[] = {"a", "b"};
    return mkNamed(VECSXP, names); // error: index-range
}
