/* Looks into `...` without running any R code. */

#include <Rversion.h>

#include "compiler.h"

#if R_VERSION >= R_Version(4, 6, 0)

static bool has_dots(SEXP environment) { return R_DotsExist(environment); }
static int dot_count(SEXP home) { return R_DotsLength(home); }

static SEXP dot_name(SEXP home, int index)
{
    SEXP names = R_DotsNames(home);
    /* Its symbol keeps a name alive. */
    return names == R_NilValue ? R_BlankString : STRING_ELT(names, index);
}

static Binding inspect(SEXP home, int number)
{
    switch (R_GetDotType(number, home)) {
    case R_DotTypeValue:
        return (Binding){DIRECT, R_DotsElt(number, home), NULL};
    case R_DotTypeForced:
        return (Binding){FORCED, R_DotsElt(number, home), NULL};
    case R_DotTypeDelayed:
        return (Binding){DELAYED, R_DotDelayedExpression(number, home),
                         R_DotDelayedEnvironment(number, home)};
    default:
        return (Binding){OPAQUE, NULL, NULL};
    }
}

#else

static bool has_dots(SEXP environment)
{
    SEXP dots = Rf_findVarInFrame(environment, R_DotsSymbol);
    return dots == R_MissingArg || TYPEOF(dots) == DOTSXP;
}

static SEXP cell_at(SEXP home, int index)
{
    SEXP cell = Rf_findVarInFrame(home, R_DotsSymbol);
    while (index-- > 0)
        cell = CDR(cell);
    return cell;
}

static int dot_count(SEXP home)
{
    SEXP dots = cell_at(home, 0);
    return dots == R_MissingArg ? 0 : Rf_length(dots);
}

static SEXP dot_name(SEXP home, int index)
{
    SEXP tag = TAG(cell_at(home, index));
    return tag == R_NilValue ? R_BlankString : PRINTNAME(tag);
}

static Binding inspect(SEXP home, int number)
{
    SEXP value = CAR(cell_at(home, number - 1));
    /* R evaluates an element that is no promise. */
    int type = TYPEOF(value);
    if (type == SYMSXP || type == LANGSXP || type == BCODESXP)
        return (Binding){OPAQUE, NULL, NULL};
    return type == PROMSXP ? llvmr_inspect_promise(value) : (Binding){DIRECT, value, NULL};
}

#endif

/* The environment whose `...` code in `scope` sees, or NULL if only R can tell. */
SEXP llvmr_dots_home(SEXP scope)
{
    for (; scope != R_EmptyEnv && scope != R_GlobalEnv; scope = llvmr_parent(scope)) {
        if (Rf_isObject(scope))
            return NULL;
        if (R_existsVarInFrame(scope, R_DotsSymbol))
            return !R_BindingIsActive(R_DotsSymbol, scope) && has_dots(scope) ? scope : NULL;
    }
    return NULL;
}

SEXP llvmr_dot_names(SEXP home)
{
    SEXP names = PROTECT(Rf_allocVector(STRSXP, dot_count(home)));
    for (int at = 0; at < LENGTH(names); at++)
        SET_STRING_ELT(names, at, dot_name(home, at));
    UNPROTECT(1);
    return names;
}

bool llvmr_has_dot_names(SEXP home, SEXP names)
{
    bool is_same = dot_count(home) == LENGTH(names);
    for (int at = 0; is_same && at < LENGTH(names); at++)
        is_same = dot_name(home, at) == STRING_ELT(names, at);
    return is_same;
}

/* `number` counts from 1. */
Binding llvmr_inspect_dot(SEXP home, int64_t number)
{
    return number <= dot_count(home) ? inspect(home, (int)number) : (Binding){OPAQUE, NULL, NULL};
}
