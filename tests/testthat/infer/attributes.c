#include <Rinternals.h>

static SEXP ones(SEXPTYPE type, int n)
{
    SEXP x = PROTECT(allocVector(INTSXP, n));
    for (int i = 0; i < n; i++)
        INTEGER(x)[i] = 1;
    x = coerceVector(x, type);
    UNPROTECT(1);
    return x;
}

static SEXP after_setting(SEXP x, SEXP name, SEXP value)
{
    PROTECT(x);
    setAttrib(x, name, value);
    UNPROTECT(1);
    return getAttrib(x, name);
}

// returns: character[3]
// call:
SEXP padded_names(void)
{
    SEXP list = PROTECT(allocVector(VECSXP, 3));
    setAttrib(list, R_NamesSymbol, mkString("a"));
    UNPROTECT(1);
    return getAttrib(list, R_NamesSymbol);
}

// returns: list(a = NULL, ? = NULL)
// call:
SEXP padded_in_a_copy(void)
{
    SEXP list = PROTECT(allocVector(VECSXP, 2)), names = PROTECT(mkString("a"));
    setAttrib(list, R_NamesSymbol, names);
    SET_STRING_ELT(names, 0, mkChar("b"));
    UNPROTECT(2);
    return list;
}

// returns: "" | character[2]
// call: TRUE
// call: FALSE
SEXP names_as_long_by_one_variable(SEXP flag)
{
    int n = asLogical(flag) ? 1 : 2;
    SEXP x = PROTECT(allocVector(STRSXP, n)), names = PROTECT(allocVector(STRSXP, n));
    setAttrib(x, R_NamesSymbol, names);
    SET_STRING_ELT(names, 0, mkChar("a"));
    UNPROTECT(2);
    return x;
}

// returns: NULL | character[length(names)] | character[2]
// call: NULL
// call: 1:2
SEXP names_from_the_caller(SEXP names)
{
    return after_setting(allocVector(VECSXP, 2), R_NamesSymbol, names);
}

// returns: "a" | NULL | character
// call:
SEXP names_of_a_line_go_with_dim(void)
{
    SEXP x = PROTECT(ScalarReal(1));
    setAttrib(x, R_DimSymbol, ScalarInteger(1));
    setAttrib(x, R_NamesSymbol, mkString("a"));
    setAttrib(x, R_DimSymbol, R_NilValue);
    UNPROTECT(1);
    return getAttrib(x, R_NamesSymbol);
}

// returns: pairlist[1]
// call:
SEXP tags_are_copied(void)
{
    SEXP list = PROTECT(list1(R_NilValue)), names = PROTECT(mkString("a"));
    setAttrib(list, R_NamesSymbol, names);
    SET_STRING_ELT(names, 0, mkChar("b"));
    UNPROTECT(2);
    return list;
}

// returns: 1L
// call:
SEXP dim_of_doubles(void)
{
    SEXP x = PROTECT(ScalarReal(0)), dim = after_setting(x, R_DimSymbol, ScalarReal(1));
    UNPROTECT(1);
    return dim;
}

// returns: numeric[3]
// call:
SEXP tsp_of_integers(void)
{
    SEXP x = PROTECT(ScalarReal(0)), tsp = after_setting(x, R_TspSymbol, ones(INTSXP, 3));
    UNPROTECT(1);
    return tsp;
}

// returns: integer[3] | numeric[3]
// call:
SEXP tsp_of_an_s4_object(void)
{
    SEXP x = PROTECT(asS4(ScalarReal(0), TRUE, 0));
    SEXP tsp = after_setting(x, R_TspSymbol, ones(INTSXP, 3));
    UNPROTECT(1);
    return tsp;
}

// returns: NULL
// call:
SEXP empty_comment(void)
{
    SEXP x = PROTECT(ScalarReal(0));
    setAttrib(x, install("comment"), mkString("old"));
    SEXP comment = after_setting(x, install("comment"), allocVector(STRSXP, 0));
    UNPROTECT(1);
    return comment;
}

// returns: NULL | class
// call: character()
// call: "a"
SEXP class_from_the_caller(SEXP class)
{
    return after_setting(ScalarReal(0), R_ClassSymbol, class);
}

// returns: integer[length(x)]
// call: 1:3
SEXP compact_row_names(SEXP x)
{
    SEXP frame = PROTECT(allocVector(VECSXP, 0)), rows = PROTECT(allocVector(INTSXP, 2));
    INTEGER(rows)[0] = NA_INTEGER;
    INTEGER(rows)[1] = -LENGTH(x);
    setAttrib(frame, R_RowNamesSymbol, rows);
    UNPROTECT(2);
    return getAttrib(frame, R_RowNamesSymbol);
}

// returns: list(character[1], NULL)
// call:
SEXP dimnames_converted_in_place(void)
{
    SEXP matrix = PROTECT(allocMatrix(STRSXP, 1, 1)), labels = PROTECT(allocVector(VECSXP, 2));
    SET_VECTOR_ELT(labels, 0, ScalarInteger(7));
    SET_VECTOR_ELT(labels, 1, allocVector(STRSXP, 0));
    setAttrib(matrix, R_DimNamesSymbol, labels);
    UNPROTECT(2);
    return labels;
}

// returns: list("a", NULL)
// call:
SEXP dimnames_padded(void)
{
    SEXP matrix = PROTECT(allocMatrix(STRSXP, 1, 1)), labels = PROTECT(allocVector(VECSXP, 1));
    SET_VECTOR_ELT(labels, 0, mkString("a"));
    dimnamesgets(matrix, labels);
    UNPROTECT(2);
    return getAttrib(matrix, R_DimNamesSymbol);
}

// returns: NULL
// call:
SEXP dim_drops_dimnames(void)
{
    SEXP matrix = PROTECT(allocMatrix(STRSXP, 1, 1)), labels = PROTECT(allocVector(VECSXP, 2));
    SET_VECTOR_ELT(labels, 0, mkString("a"));
    dimnamesgets(matrix, labels);
    dimgets(matrix, ones(INTSXP, 2));
    UNPROTECT(2);
    return getAttrib(matrix, R_DimNamesSymbol);
}

// returns: symbol<\001NULL\001>
// call:
SEXP null_slot_as_attribute(void)
{
    SEXP x = R_do_slot_assign(allocVector(VECSXP, 0), install("dim2"), R_NilValue);
    return getAttrib(x, install("dim2"));
}

// returns: NULL
// call:
SEXP null_slot(void)
{
    SEXP name = install("a");
    return R_do_slot(R_do_slot_assign(allocVector(VECSXP, 0), name, R_NilValue), name);
}

// returns: 1L
// call:
SEXP slot_is_not_converted(void)
{
    SEXP x = PROTECT(allocVector(VECSXP, 0));
    R_do_slot_assign(x, R_TspSymbol, ScalarInteger(1));
    UNPROTECT(1);
    return R_do_slot(x, R_TspSymbol);
}

// returns: 2L <kept>
// call:
SEXP most_attributes(void)
{
    SEXP from = PROTECT(ScalarReal(1)), to = PROTECT(ScalarInteger(2));
    setAttrib(from, R_ClassSymbol, mkString("kept"));
    setAttrib(from, R_NamesSymbol, mkString("left"));
    setAttrib(to, R_NamesSymbol, mkString("own"));
    copyMostAttrib(from, to);
    UNPROTECT(2);
    return to;
}

// returns: character matrix[2, 2]
// call:
SEXP same_length_keeps_dim(void)
{
    SEXP matrix = PROTECT(allocMatrix(STRSXP, 2, 2)), same = lengthgets(matrix, 4);
    UNPROTECT(1);
    return same;
}

// returns: list(1)
// call:
SEXP same_length_is_the_same_object(void)
{
    SEXP list = PROTECT(allocVector(VECSXP, 1));
    SET_VECTOR_ELT(xlengthgets(list, 1), 0, ScalarReal(1));
    UNPROTECT(1);
    return list;
}

// returns: character[n[[1]]] <k>
// call: 1:3, 3L
// call: 1:3, 1L
SEXP cut_and_classed(SEXP x, SEXP n)
{
    SEXP all = PROTECT(allocVector(STRSXP, LENGTH(x)));
    SEXP used = PROTECT(lengthgets(all, asInteger(n)));
    setAttrib(used, R_ClassSymbol, mkString("k"));
    UNPROTECT(2);
    return used;
}

// returns: "old" | "new"
// call: list(1)
// call: 1
SEXP written_through_a_conversion(SEXP x)
{
    SEXP copy = PROTECT(duplicate(x));
    setAttrib(copy, R_ClassSymbol, mkString("old"));
    setAttrib(PROTECT(coerceVector(copy, VECSXP)), R_ClassSymbol, mkString("new"));
    UNPROTECT(2);
    return getAttrib(copy, R_ClassSymbol);
}
