#include <stdlib.h>
#include <Rinternals.h>

// returns: list(n = integer[1], values = numeric[length(x)]) <fit, list>
// call: 1:3
SEXP out_of_order(SEXP x)
{
    SEXP list = PROTECT(allocVector(VECSXP, 2)), names = PROTECT(allocVector(STRSXP, 2));
    SEXP class = PROTECT(allocVector(STRSXP, 2));
    setAttrib(list, R_NamesSymbol, names);
    SET_VECTOR_ELT(list, 1, allocVector(REALSXP, LENGTH(x)));
    SET_VECTOR_ELT(list, 0, ScalarInteger(LENGTH(x)));
    SET_STRING_ELT(names, 1, mkChar("values"));
    SET_STRING_ELT(names, 0, mkChar("n"));
    SET_STRING_ELT(class, 0, mkChar("fit"));
    SET_STRING_ELT(class, 1, mkChar("list"));
    classgets(list, class);
    UNPROTECT(3);
    return list;
}

// returns: list(a = list(b = x), unset = NULL)
// call: 1
SEXP nested(SEXP x)
{
    const char *outer[] = {"a", "unset", ""}, *inner[] = {"b", ""};
    SEXP list = PROTECT(mkNamed(VECSXP, outer));
    SET_VECTOR_ELT(list, 0, mkNamed(VECSXP, inner));
    SET_VECTOR_ELT(VECTOR_ELT(list, 0), 0, x);
    UNPROTECT(1);
    return list;
}

static SEXP named(SEXP list, const char **labels)
{
    SEXP names = PROTECT(allocVector(STRSXP, LENGTH(list)));
    for (int i = 0; i < LENGTH(list); i++)
        SET_STRING_ELT(names, i, mkChar(labels[i]));
    setAttrib(list, R_NamesSymbol, names);
    UNPROTECT(1);
    return list;
}

// returns: list(x = raw[0], y = raw[1], z = raw[2])
// call:
SEXP filled_in_loops(void)
{
    const char *labels[] = {"x", "y", "z"};
    SEXP list = PROTECT(allocVector(VECSXP, 3));
    for (int i = 0; i < 3; i++)
        SET_VECTOR_ELT(list, i, allocVector(RAWSXP, i));
    list = named(list, labels);
    UNPROTECT(1);
    return list;
}

// returns: list[n[[1]]] of (NULL | numeric[2])
// call: 3
// call: 0
SEXP any_length(SEXP n)
{
    SEXP list = PROTECT(allocVector(VECSXP, asInteger(n)));
    for (int i = 0; i < asInteger(n); i++)
        SET_VECTOR_ELT(list, i, allocVector(REALSXP, 2));
    UNPROTECT(1);
    return list;
}

// returns: list(1L) | list(1L, NULL | "extra")
// call: TRUE
// call: FALSE
SEXP length_by_flag(SEXP flag)
{
    int more = asLogical(flag);
    SEXP list = PROTECT(allocVector(VECSXP, more ? 2 : 1));
    SET_VECTOR_ELT(list, 0, ScalarInteger(1));
    if (more)
        SET_VECTOR_ELT(list, 1, mkString("extra"));
    UNPROTECT(1);
    return list;
}

static void allocate(SEXP *result, int *count, SEXP like)
{
    *count = LENGTH(like);
    *result = allocVector(LGLSXP, *count);
}

// returns: list(logical[length(x)], raw[length(x)])
// call: 1:4
SEXP out_parameters(SEXP x)
{
    SEXP list = PROTECT(allocVector(VECSXP, 2)), flags;
    int count;
    allocate(&flags, &count, x);
    SET_VECTOR_ELT(list, 0, flags);
    SET_VECTOR_ELT(list, 1, allocVector(RAWSXP, count));
    UNPROTECT(1);
    return list;
}

static SEXP shared;
static void fill_shared(void) { SET_VECTOR_ELT(shared, 0, ScalarReal(1)); }

// returns: list(ANY)
// call:
SEXP changed_through_a_global(void)
{
    SEXP list = shared = PROTECT(allocVector(VECSXP, 1));
    fill_shared();
    UNPROTECT(1);
    return list;
}

static int *counter;

// returns: raw[3] | raw
// call:
SEXP beside_an_escaped_field(void)
{
    struct { SEXP value; int count; } box = {allocVector(RAWSXP, 3), 0};
    counter = &box.count;
    ++*counter;
    return box.count ? box.value : allocVector(RAWSXP, 3);
}

// call:
SEXP in_an_escaped_field(void)
{
    static SEXP *volatile place;
    struct { SEXP first, second; } box = {R_NilValue, R_NilValue};
    place = &box.second;
    *place = ScalarReal(1);
    return box.second;
}

static SEXP make_integer(void) { return allocVector(INTSXP, 1); }
static SEXP make_string(void) { return allocVector(STRSXP, 2); }
static SEXP (*const makers[])(void) = {make_integer, make_string};
static SEXP (*current)(void) = make_integer;
static SEXP apply(SEXP (*make)(void)) { return make(); }

// returns: list(character[2] | integer[1], integer[1], character[2])
// call: 0
// call: 1
SEXP function_pointers(SEXP which)
{
    SEXP list = PROTECT(allocVector(VECSXP, 3));
    SET_VECTOR_ELT(list, 0, makers[asInteger(which)]());
    SET_VECTOR_ELT(list, 1, current());
    SET_VECTOR_ELT(list, 2, apply(make_string));
    UNPROTECT(1);
    return list;
}

static SEXP odd(int n);
static SEXP even(int n) { return n == 0 ? ScalarLogical(1) : odd(n - 1); }
static SEXP odd(int n) { return n == 0 ? R_NilValue : even(n - 1); }

// returns: NULL | TRUE | logical
// call: 4
// call: 3
SEXP mutual_recursion(SEXP n) { return even(asInteger(n)); }

// call: 0
// call: 5
SEXP grown_in_a_loop(SEXP n)
{
    PROTECT_INDEX place;
    SEXP list = allocVector(VECSXP, 0);
    PROTECT_WITH_INDEX(list, &place);
    for (int i = 0; i < asInteger(n); i++) {
        if (i % 2)
            REPROTECT(list = lengthgets(list, i + 1), place);
        if (i % 3)
            REPROTECT(list = duplicate(list), place);
    }
    UNPROTECT(1);
    return list;
}

// returns: externalptr<counter>
// call:
SEXP external_pointer(void)
{
    SEXP pointer = R_MakeExternalPtr(calloc(1, 0), install("counter"), R_NilValue);
    free(R_ExternalPtrAddr(pointer));
    return pointer;
}

// returns: S4<Account>
SEXP instance(void)
{
    SEXP object = PROTECT(R_do_new_object(PROTECT(R_do_MAKE_CLASS("Account"))));
    R_do_slot_assign(object, install("balance"), ScalarReal(0));
    UNPROTECT(2);
    return object;
}

// returns: list(environment, symbol<f>, call[2], pairlist[1])
// call:
SEXP language(void)
{
    SEXP list = PROTECT(allocVector(VECSXP, 4));
    SET_VECTOR_ELT(list, 0, R_GlobalEnv);
    SET_VECTOR_ELT(list, 1, install("f"));
    SET_VECTOR_ELT(list, 2, lang2(install("f"), R_NilValue));
    SET_VECTOR_ELT(list, 3, list1(R_NilValue));
    UNPROTECT(1);
    return list;
}
