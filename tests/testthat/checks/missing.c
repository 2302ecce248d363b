#include <R.h>
#include <Rinternals.h>

SEXP unprotected_too_soon(void)
{
    SEXP x = PROTECT(allocVector(REALSXP, 1));
    UNPROTECT(1);
    SEXP list = allocVector(VECSXP, 1); // warning: protect-missing
    SET_VECTOR_ELT(list, 0, x);
    return list;
}

SEXP data_pointer(SEXP x)
{
    double *values = REAL(coerceVector(x, REALSXP));
    SEXP result = allocVector(REALSXP, 1); // warning: protect-missing
    REAL(result)[0] = values[0];
    return result;
}

SEXP element_outlives_container(void)
{
    SEXP list = PROTECT(allocVector(VECSXP, 1));
    SEXP element = SET_VECTOR_ELT(list, 0, ScalarReal(1));
    SEXP other = ScalarReal(2);
    SET_VECTOR_ELT(list, 0, list2(element, other));
    UNPROTECT(1);
    SEXP result = ScalarReal(3); // warning: protect-missing
    REAL(result)[0] += REAL(element)[0];
    return result;
}

SEXP part_of_a_fresh_object(SEXP call, SEXP env)
{
    SEXP first = VECTOR_ELT(eval(call, env), 0);
    SEXP result = allocVector(VECSXP, 1); // warning: protect-missing
    SET_VECTOR_ELT(result, 0, first);
    return result;
}

SEXP fresh_call(SEXP f, SEXP env)
{
    return eval(lang1(f), env); // warning: protect-missing
}

static SEXP make(void) { return ScalarReal(1); }
static SEXP same(SEXP x) { return x; }

static SEXP careless_box(SEXP x)
{
    SEXP box = allocVector(VECSXP, 1);
    SET_VECTOR_ELT(box, 0, x);
    return box;
}

static SEXP careful_box(SEXP x)
{
    PROTECT(x);
    SEXP box = allocVector(VECSXP, 1);
    SET_VECTOR_ELT(box, 0, x);
    UNPROTECT(1);
    return box;
}

static void put(SEXP list, int i, SEXP value) { SET_VECTOR_ELT(list, i, value); }
static SEXP count(SEXP x) { return ScalarInteger(LENGTH(x)); }

SEXP fresh_for_careless(void)
{
    return careless_box(same(make())); // warning: protect-missing
}

SEXP fresh_for_careful(void)
{
    SEXP x = make();
    SEXP box = PROTECT(careful_box(x));
    SEXP list = PROTECT(allocVector(VECSXP, 3));
    SEXP y = make();
    put(list, 0, y);
    put(list, 1, count(make()));
    put(list, 2, list3(x, y, box));
    UNPROTECT(2);
    return list;
}

SEXP not_reprotected(SEXP x)
{
    PROTECT_INDEX index;
    PROTECT_WITH_INDEX(x, &index);
    for (int i = 0; i < 3; i++)
        x = careless_box(x); // warning: protect-missing
    UNPROTECT(1);
    return x;
}

SEXP reprotected(SEXP x)
{
    PROTECT_INDEX index;
    PROTECT_WITH_INDEX(x, &index);
    for (int i = 0; i < 3; i++)
        REPROTECT(x = careless_box(x), index);
    UNPROTECT(1);
    return x;
}

SEXP replaced_in_its_slot(void)
{
    PROTECT_INDEX index;
    SEXP old = make(), new;
    PROTECT_WITH_INDEX(old, &index);
    REPROTECT(new = make(), index);
    SEXP third = make(); // warning: protect-missing
    UNPROTECT(1);
    return list3(old, new, third);
}

SEXP grows_a_pairlist(SEXP n)
{
    SEXP head = R_NilValue, tail = R_NilValue;
    for (int i = 0; i < asInteger(n); i++) {
        SEXP cell = CONS(ScalarInteger(i), R_NilValue);
        if (head == R_NilValue)
            head = PROTECT(cell);
        else
            SETCDR(tail, cell);
        tail = cell;
        SET_TAG(tail, install("item"));
    }
    if (head != R_NilValue)
        UNPROTECT(1);
    return head;
}

static SEXP cache;

SEXP always_safe(SEXP x, SEXP env)
{
    SEXP symbol = install("value"), yes = ScalarLogical(1), first = VECTOR_ELT(x, 0);
    SEXP dim = getAttrib(x, R_DimSymbol);
    SEXP bound = make();
    defineVar(symbol, bound, env);
    SEXP attribute = make();
    setAttrib(first, symbol, attribute); // note: modifies-argument
    SEXP kept = make();
    R_PreserveObject(cache = kept);
    make();
    return list6(yes, first, dim, bound, attribute, kept);
}

static SEXP remembered;

SEXP never_preserved(void)
{
    if (remembered == NULL)
        remembered = ScalarReal(1); // warning: protect-missing
    return R_NilValue;
}

static void make_into(SEXP *out) { *out = make(); }

SEXP through_memory(void)
{
    struct { SEXP first, second; } parts;
    SEXP third;
    make_into(&third);
    parts.first = make(); // warning: protect-missing
    PROTECT(parts.first);
    parts.second = make();
    SEXP result = allocVector(VECSXP, 3); // warning: protect-missing
    SET_VECTOR_ELT(result, 0, parts.first);
    SET_VECTOR_ELT(result, 1, parts.second);
    SET_VECTOR_ELT(result, 2, third);
    UNPROTECT(1);
    return result;
}

SEXP chosen_then_protected(SEXP x, SEXP copy)
{
    int copying = asLogical(copy);
    SEXP y = x;
    if (copying)
        y = duplicate(x);
    if (copying)
        PROTECT(y);
    SEXP result = careless_box(y);
    UNPROTECT(copying != 0);
    return result;
}

SEXP rarely_fresh(SEXP x)
{
    SEXP names = getAttrib(x, R_NamesSymbol);
    SEXP result = allocVector(VECSXP, 1); // note: protect-missing
    SET_VECTOR_ELT(result, 0, names);
    return result;
}

SEXP row_names(SEXP x)
{
    SEXP rows = getAttrib(x, R_RowNamesSymbol);
    SEXP result = allocVector(VECSXP, 1); // warning: protect-missing
    SET_VECTOR_ELT(result, 0, rows);
    return result;
}

static SEXP even(SEXP x, int n);
static SEXP odd(SEXP x, int n) { return n == 0 ? careless_box(x) : even(x, n - 1); }
static SEXP even(SEXP x, int n) { return n == 0 ? x : odd(x, n - 1); }

SEXP through_recursion(SEXP n)
{
    int depth = asInteger(n);
    return even(make(), depth); // warning: protect-missing
}

SEXP arguments(SEXP f)
{
    SEXP x = PROTECT(allocVector(VECSXP, 4)), symbol = install("scale");
    setAttrib(x, install("unit"), mkString("m")); // warning: protect-arguments
    setAttrib(x, install("class"), mkString("length")); // note: protect-arguments
    setAttrib(x, symbol, mkString("m"));
    SET_VECTOR_ELT(x, 0, lang3(f, make(), install("y"))); // warning: protect-arguments
    SET_VECTOR_ELT(x, 1, lang3(f, install("x"), install("y")));
    SET_VECTOR_ELT(x, 2, lang3(f, PROTECT(make()), PROTECT(make())));
    SET_VECTOR_ELT(x, 3, CONS(make(), CONS(f, R_NilValue))); // warning: protect-arguments
    UNPROTECT(3);
    return x;
}

SEXP silenced(void)
{
    SEXP x = list2(make(), make()); // llvmr-ignore: protect-arguments
    /* llvmr-ignore */
    SEXP y = make();
    PROTECT(y = list2(x, y));
    x = list3(y, make(), make()); /* llvmr-ignore: index-range */ // warning: protect-arguments
    UNPROTECT(1);
    return x;
}
