#include <stdlib.h>
#include <Rinternals.h>

// returns: numeric[length(x)]
// call: 1:3
SEXP same_length(SEXP x) { return allocVector(REALSXP, XLENGTH(x)); }

static SEXP numeric_matrix(int rows, int columns) { return allocMatrix(REALSXP, rows, columns); }

// returns: numeric matrix[nrow(x), k[[1]]]
// call: diag(3), 2.7
SEXP through_a_helper(SEXP x, SEXP k) { return numeric_matrix(nrows(x), asInteger(k)); }

// returns: integer matrix[ncol(x), nrow(x)]
// call: matrix(1:6, 2)
SEXP dim_set_afterwards(SEXP x)
{
    int *extents = INTEGER(getAttrib(x, R_DimSymbol));
    SEXP y = PROTECT(allocVector(INTSXP, LENGTH(x))), dim = PROTECT(allocVector(INTSXP, 2));
    INTEGER(dim)[0] = extents[1];
    INTEGER(dim)[1] = extents[0];
    setAttrib(y, R_DimSymbol, dim);
    UNPROTECT(2);
    return y;
}

// returns: logical array[2, length(x), 4]
// call: 1:3
SEXP array(SEXP x) { return alloc3DArray(LGLSXP, 2, LENGTH(x), 4); }

// returns: raw[(length(x) + 2)%/%3 * 4]
// call: 1:7
SEXP arithmetic(SEXP x) { return allocVector(RAWSXP, (LENGTH(x) + 2) / 3 * 4); }

// call: integer()
// call: 1:4
SEXP division_rounds_to_zero(SEXP x) { return allocVector(RAWSXP, (LENGTH(x) - 1) / 2 + 1); }

// call: c(5L, 2L)
SEXP distance(SEXP range) { return allocVector(INTSXP, abs(INTEGER(range)[1] - INTEGER(range)[0])); }

// returns: character[length(x[[2]])]
// call: list(1, 1:4)
SEXP length_of_an_element(SEXP x) { return allocVector(STRSXP, LENGTH(VECTOR_ELT(x, 1))); }

// returns: integer[5]
// call: 2L
SEXP size_is_overwritten(SEXP n)
{
    INTEGER(n)[0] = 5;
    return allocVector(INTSXP, asInteger(n));
}

// returns: typeof(x)[n[[1]]]
// call: "a", 3L
SEXP type_of_another(SEXP x, SEXP n) { return allocVector(TYPEOF(x), INTEGER(n)[0]); }

// returns: typeof(x)[2]
// call: 1L
// call: "a"
SEXP type_by_cases(SEXP x)
{
    switch (TYPEOF(x)) {
    case INTSXP: return allocVector(INTSXP, 2);
    case REALSXP: return allocVector(REALSXP, 2);
    case STRSXP: return allocVector(STRSXP, 2);
    default: error("unsupported");
    }
}

// returns: x <tagged>
// call: list(1)
SEXP annotated_argument(SEXP x)
{
    setAttrib(x, R_ClassSymbol, mkString("tagged"));
    return x;
}

// returns: typeof(x)[length(x)]
// call: letters
SEXP duplicated_argument(SEXP x) { return duplicate(x); }

// returns: numeric[length(x)]
// call: 1:2
// call: NULL
SEXP coerced(SEXP x) { return coerceVector(x, REALSXP); }

// returns: NULL | typeof(x)[length(x) + 1]
// call: 1:2
SEXP lengthened(SEXP x) { return xlengthgets(x, XLENGTH(x) + 1); }

// returns: NULL | 1.5 | "none"
// call: 0
// call: 1
// call: 2
SEXP constants(SEXP which)
{
    int choice = asInteger(which);
    if (choice < 0)
        error("negative");
    return choice == 0 ? R_NilValue : choice == 1 ? ScalarReal(1.5) : mkString("none");
}

static void refuse(const char *why) { error("%s", why); }

// returns: TRUE
// call: 1
SEXP error_through_a_wrapper(SEXP x)
{
    if (LENGTH(x) == 1)
        return ScalarLogical(1);
    refuse("not a scalar");
    return R_NilValue;
}

// returns: never returns
SEXP always_fails(void)
{
    refuse("always");
    return R_NilValue;
}

// returns: NULL | x | typeof(x)[2]
// call: 1:3
SEXP resized_unless_null(SEXP x)
{
    return lengthgets(x, 2);
}
