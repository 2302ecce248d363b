#include <Rinternals.h>

static SEXP flag(int value) { return ScalarLogical(value); }
static void mark(SEXP x) { setAttrib(x, R_ClassSymbol, R_BlankScalarString); }

SEXP written(SEXP x) {
    SEXP result = PROTECT(ScalarLogical(0));
    if (length(x) > 0) LOGICAL(result)[0] = 1; // error: modifies-shared
    UNPROTECT(1);
    return result;
}

SEXP named(SEXP names) {
    SEXP result = ScalarLogical(1);
    setAttrib(result, R_NamesSymbol, names); // error: modifies-shared
    return result;
}

SEXP from_helper(void) {
    SEXP result = flag(0);
    SET_LOGICAL_ELT(result, 0, 1); // warning: modifies-shared
    return result;
}

SEXP in_helper(void) {
    SEXP result = ScalarLogical(1);
    mark(result); // warning: modifies-shared
    return result;
}

SEXP in_list(void) {
    SEXP result = allocVector(VECSXP, 1);
    SET_VECTOR_ELT(result, 0, ScalarLogical(0));
    LOGICAL(VECTOR_ELT(result, 0))[0] = 1; // error: modifies-shared
    return result;
}

SEXP blank(SEXP x) {
    SET_STRING_ELT(R_BlankScalarString, 0, STRING_ELT(x, 0)); // error: modifies-shared
    return R_NilValue;
}

SEXP capitalised(void) {
    SEXP text = mkChar("word");
    ((char *) CHAR(text))[0] = 'W'; // error: modifies-shared
    return ScalarString(text);
}

SEXP copied(void) {
    SEXP result = duplicate(ScalarLogical(0));
    LOGICAL(result)[0] = LOGICAL(ScalarLogical(1))[0];
    return result;
}

SEXP copied_if_shared(void) {
    SEXP result = ScalarLogical(0);
    if (MAYBE_REFERENCED(result)) result = duplicate(result);
    LOGICAL(result)[0] = 1;
    return result;
}

SEXP not_shared(void) {
    SEXP result = ScalarInteger(0);
    INTEGER(result)[0] = 1;
    return result;
}

SEXP on_another_path(SEXP x) {
    int n = length(x);
    SEXP result = n == 0 ? ScalarLogical(0) : allocVector(LGLSXP, 1);
    if (n != 0) LOGICAL(result)[0] = 1;
    return result;
}

static SEXP matches(int as_flag) { return as_flag ? ScalarLogical(0) : ScalarInteger(0); }
static SEXP positions(void) { return matches(0); }

SEXP by_mode(void) {
    SEXP result = positions();
    INTEGER(result)[0] = 1;
    return result;
}
