#include <Rinternals.h>

static SEXP box(SEXP x)
{
    SEXP box = allocVector(VECSXP, 1);
    SET_VECTOR_ELT(box, 0, x);
    return box;
}

SEXP element_replaced(void)
{
    SEXP list = PROTECT(allocVector(VECSXP, 2));
    SET_VECTOR_ELT(list, 0, ScalarReal(1));
    SEXP old = VECTOR_ELT(list, 0);
    SET_VECTOR_ELT(list, 0, R_NilValue);
    SEXP result = box(old); // warning: protect-missing
    UNPROTECT(1);
    return result;
}

SEXP element_still_held(SEXP x)
{
    SEXP list = PROTECT(allocVector(VECSXP, 5));
    SEXP moved = SET_VECTOR_ELT(list, 0, ScalarReal(1));
    SET_VECTOR_ELT(list, 1, VECTOR_ELT(list, 0));
    SET_VECTOR_ELT(list, 0, R_NilValue);
    SEXP on_stack = PROTECT(ScalarReal(2));
    SET_VECTOR_ELT(list, 2, on_stack);
    SET_VECTOR_ELT(list, 2, x);
    SEXP argument = VECTOR_ELT(list, 2);
    SET_VECTOR_ELT(list, 2, R_NilValue);
    SEXP wrapped = SET_VECTOR_ELT(list, 3, ScalarReal(3));
    SET_VECTOR_ELT(list, 3, list1(wrapped));
    SEXP untouched = SET_VECTOR_ELT(list, 4, ScalarReal(4));
    box(x);
    SEXP result = list5(moved, on_stack, argument, wrapped, untouched);
    UNPROTECT(2);
    return result;
}

SEXP string_replaced(void)
{
    SEXP strings = PROTECT(allocVector(STRSXP, 1));
    SEXP old = mkChar("old");
    SET_STRING_ELT(strings, 0, old);
    SET_STRING_ELT(strings, 0, mkChar("new"));
    SEXP result = allocVector(STRSXP, 1); // warning: protect-missing
    SET_STRING_ELT(result, 0, old);
    UNPROTECT(1);
    return result;
}

SEXP argument_of_a_call_replaced(SEXP f)
{
    SEXP call = PROTECT(lang2(f, R_NilValue)), previous = R_NilValue;
    for (int i = 0; i < 3; i++) {
        SEXP current = SETCADR(call, ScalarReal(i));
        box(previous); // warning: protect-missing
        previous = current;
    }
    UNPROTECT(1);
    return R_NilValue;
}

SEXP next_element_each_time(SEXP count)
{
    int n = asInteger(count);
    SEXP list = PROTECT(allocVector(VECSXP, n)), previous = R_NilValue;
    for (int i = 0; i < n; i++) {
        SET_VECTOR_ELT(list, i, ScalarReal(i));
        box(previous);
        previous = VECTOR_ELT(list, i);
    }
    UNPROTECT(1);
    return list;
}

SEXP attribute_removed(SEXP x)
{
    x = PROTECT(duplicate(x));
    SEXP dim = getAttrib(x, R_DimSymbol);
    setAttrib(x, install("dim"), R_NilValue);
    SEXP result = box(dim); // warning: protect-missing
    UNPROTECT(1);
    return result;
}

SEXP attribute_protected_first(SEXP x)
{
    x = PROTECT(duplicate(x));
    SEXP dim = PROTECT(getAttrib(x, R_DimSymbol)), levels = getAttrib(x, R_LevelsSymbol);
    setAttrib(x, R_DimSymbol, R_NilValue);
    box(levels);
    SEXP result = box(dim);
    UNPROTECT(2);
    return result;
}

SEXP original_still_has_it(SEXP x)
{
    SEXP copy = PROTECT(shallow_duplicate(x));
    SEXP old = VECTOR_ELT(copy, 0);
    SET_VECTOR_ELT(copy, 0, R_NilValue);
    SEXP result = box(old);
    UNPROTECT(1);
    return result;
}

static SEXP holder;

SEXP in_a_preserved_list(SEXP x)
{
    SEXP old = VECTOR_ELT(holder, 0);
    SET_VECTOR_ELT(holder, 0, x);
    return box(old); // note: protect-missing
}

static SEXP get(SEXP list, int i) { return VECTOR_ELT(list, i); }
static void put(SEXP list, int i, SEXP value) { SET_VECTOR_ELT(list, i, value); }

SEXP replaced_by_a_helper(SEXP x)
{
    SEXP list = PROTECT(allocVector(VECSXP, 2));
    put(list, 0, ScalarReal(1));
    put(list, 1, ScalarReal(2));
    SEXP old = get(list, 0), other = get(list, 1);
    put(list, 0, x);
    box(other); // warning: protect-missing
    UNPROTECT(1);
    return old;
}

SEXP binding_replaced(SEXP env)
{
    SEXP old = ScalarReal(1);
    defineVar(R_NameSymbol, old, env);
    defineVar(R_NameSymbol, R_NilValue, env);
    return box(old); // warning: protect-missing
}

SEXP taken_from_a_handle(SEXP handle)
{
    SEXP old = R_ExternalPtrProtected(handle);
    R_SetExternalPtrProtected(handle, R_NilValue);
    return box(old); // warning: protect-missing
}
