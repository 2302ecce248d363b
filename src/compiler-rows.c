/* `d[i, ]` of a data frame whose columns are plain vectors, factors or dates. */

#include <R_ext/Memory.h>
#include <string.h>

#include "compiler-shortcuts.h"

static bool has_class(SEXP column, const char *first, const char *second)
{
    SEXP class = Rf_getAttrib(column, R_ClassSymbol);
    return TYPEOF(class) == STRSXP && XLENGTH(class) == (second ? 2 : 1) &&
           !strcmp(CHAR(STRING_ELT(class, 0)), first) &&
           (!second || !strcmp(CHAR(STRING_ELT(class, 1)), second));
}

static bool is_usual_column(SEXP column, int64_t rows)
{
    int type = TYPEOF(column);
    if ((type != LGLSXP && type != INTSXP && type != REALSXP && type != STRSXP) ||
        XLENGTH(column) != rows || Rf_isS4(column))
        return false;
    bool is_factor = Rf_getAttrib(column, R_LevelsSymbol) != R_NilValue &&
                     (has_class(column, "factor", NULL) || has_class(column, "ordered", "factor"));
    return llvmr_attribute_count(column) == (is_factor ? 2 : has_class(column, "Date", NULL));
}

static SEXP elements_at(SEXP column, const Positions *rows)
{
    SEXP part = PROTECT(Rf_allocVector((SEXPTYPE)TYPEOF(column), rows->count));
    for (int64_t at = 0; at < rows->count; at++) {
        if (TYPEOF(column) == STRSXP)
            SET_STRING_ELT(part, at, STRING_ELT(column, rows->at[at]));
        else if (TYPEOF(column) == REALSXP)
            REAL(part)[at] = REAL_ELT(column, rows->at[at]);
        else if (TYPEOF(column) == INTSXP)
            INTEGER(part)[at] = INTEGER_ELT(column, rows->at[at]);
        else
            LOGICAL(part)[at] = LOGICAL_ELT(column, rows->at[at]);
    }
    SHALLOW_DUPLICATE_ATTRIB(part, column);
    UNPROTECT(1);
    return part;
}

/* R makes up other names for those that are missing or repeated. */
static bool are_fit_row_names(SEXP names)
{
    for (R_xlen_t at = 0; at < XLENGTH(names); at++)
        if (TYPEOF(names) == STRSXP
                ? STRING_ELT(names, at) == NA_STRING || !is_unicode(STRING_ELT(names, at))
                : INTEGER(names)[at] == NA_INTEGER)
            return false;
    return XLENGTH(names) < 2 || !Rf_any_duplicated(names, FALSE);
}

static SEXP rows_at(SEXP frame, SEXP row_names, const Positions *rows)
{
    SEXP names = PROTECT(elements_at(row_names, rows));
    SEXP result = PROTECT(Rf_allocVector(VECSXP, XLENGTH(frame)));
    bool is_usual = are_fit_row_names(names);
    for (R_xlen_t at = 0; is_usual && at < XLENGTH(frame); at++) {
        SEXP column = VECTOR_ELT(frame, at);
        if ((is_usual = is_usual_column(column, XLENGTH(row_names))))
            SET_VECTOR_ELT(result, at, elements_at(column, rows));
    }
    if (is_usual) {
        Rf_setAttrib(result, R_NamesSymbol, Rf_getAttrib(frame, R_NamesSymbol));
        Rf_setAttrib(result, R_RowNamesSymbol, names);
        Rf_setAttrib(result, R_ClassSymbol, Rf_getAttrib(frame, R_ClassSymbol));
    }
    UNPROTECT(2);
    return is_usual ? result : NULL;
}

int64_t llvmr_rows(Run *run, Slot *slots, Slot *to, Slot *from, Slot *index)
{
    enum { NAMES_ROWS_AND_CLASS = 3 };
    SEXP frame = object_of(from);
    /* One column would be dropped to a vector. */
    if (XLENGTH(frame) < 2 || llvmr_attribute_count(frame) != NAMES_ROWS_AND_CLASS ||
        Rf_getAttrib(frame, R_NamesSymbol) == R_NilValue)
        return false;
    llvmr_spend(run, 1000 + XLENGTH(frame) * llvmr_length_of(lent_value(index)));
    const void *allocations = vmaxget();
    SEXP row_names = PROTECT(Rf_getAttrib(frame, R_RowNamesSymbol));
    Positions rows;
    bool applies = (TYPEOF(row_names) == INTSXP || TYPEOF(row_names) == STRSXP) &&
                   llvmr_is_bare(row_names) &&
                   llvmr_select_by(&rows, index, XLENGTH(row_names), NULL) &&
                   rows.count * XLENGTH(frame) <= 4 * LONGEST_RESULT;
    SEXP result = applies ? rows_at(frame, row_names, &rows) : NULL;
    UNPROTECT(1);
    vmaxset(allocations);
    return result && llvmr_receive(run, to, result, true);
}
