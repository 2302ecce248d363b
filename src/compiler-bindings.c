/* Looks at bindings, promises and closures without running any R code. */

#include <Rversion.h>
#include <string.h>

#include "compiler.h"

#if R_VERSION < R_Version(4, 5, 0)
#define R_ParentEnv ENCLOS
#define R_ClosureFormals FORMALS
#define R_ClosureBody BODY
#define R_ClosureEnv CLOENV

static SEXP R_mkClosure(SEXP formals, SEXP body, SEXP environment)
{
    SEXP closure = Rf_allocSExp(CLOSXP);
    SET_FORMALS(closure, formals);
    SET_BODY(closure, body);
    SET_CLOENV(closure, environment);
    return closure;
}
#endif

SEXP llvmr_parent(SEXP environment) { return R_ParentEnv(environment); }
SEXP llvmr_formals(SEXP closure) { return R_ClosureFormals(closure); }
SEXP llvmr_body(SEXP closure) { return R_ClosureBody(closure); }
SEXP llvmr_environment(SEXP closure) { return R_ClosureEnv(closure); }

/* A closure with the formals and attributes of another. */
SEXP llvmr_closure_like(SEXP closure, SEXP body, SEXP environment)
{
    SEXP result = PROTECT(R_mkClosure(R_ClosureFormals(closure), body, environment));
    SHALLOW_DUPLICATE_ATTRIB(result, closure);
    UNPROTECT(1);
    return result;
}

bool llvmr_is_bare(SEXP object)
{
#if R_VERSION >= R_Version(4, 5, 0)
    return !ANY_ATTRIB(object) && !Rf_isS4(object);
#else
    return ATTRIB(object) == R_NilValue && !Rf_isS4(object);
#endif
}

/* An object's names, if it has no other attribute; or else NULL. */
SEXP llvmr_sole_names(SEXP object)
{
#if R_VERSION >= R_Version(4, 6, 0)
    SEXP names =
        llvmr_attribute_count(object) == 1 ? Rf_getAttrib(object, R_NamesSymbol) : R_NilValue;
    return names == R_NilValue || Rf_getAttrib(object, R_DimSymbol) != R_NilValue ? NULL : names;
#else
    SEXP first = ATTRIB(object);
    return TAG(first) == R_NamesSymbol && CDR(first) == R_NilValue ? CAR(first) : NULL;
#endif
}

R_xlen_t llvmr_attribute_count(SEXP object)
{
#if R_VERSION >= R_Version(4, 6, 0)
    return ANY_ATTRIB(object) ? R_getAttribCount(object) : 0;
#else
    return Rf_length(ATTRIB(object));
#endif
}

Binding llvmr_inspect_promise(SEXP promise)
{
#if R_VERSION >= R_Version(4, 6, 0)
    /* Its API shows bindings, and never a promise itself. */
    return (Binding){OPAQUE, NULL, NULL};
#elif R_VERSION >= R_Version(4, 5, 0)
    /* This release has no API for promises. They are laid out as pairs, and lose their
     * environment when they are forced. */
    if (TAG(promise) == R_NilValue)
        return (Binding){FORCED, Rf_eval(promise, R_EmptyEnv), NULL};
    return (Binding){DELAYED, R_BytecodeExpr(CDR(promise)), TAG(promise)};
#else
    if (PRVALUE(promise) != R_UnboundValue)
        return (Binding){FORCED, PRVALUE(promise), NULL};
    return (Binding){DELAYED, R_PromiseExpr(promise), PRENV(promise)};
#endif
}

/* Whether the look-ups of an environment are code of a package. */
bool llvmr_is_database(SEXP environment)
{
    static SEXP name;
    if (!Rf_isObject(environment))
        return false;
    name = name ? name : PRINTNAME(Rf_install("UserDefinedDatabase"));
    SEXP class = Rf_getAttrib(environment, R_ClassSymbol);
    for (R_xlen_t at = TYPEOF(class) == STRSXP ? XLENGTH(class) : 0; at-- > 0;)
        if (STRING_ELT(class, at) == name)
            return true;
    return false;
}

Binding llvmr_inspect(SEXP symbol, SEXP environment)
{
    if (llvmr_is_database(environment))
        return (Binding){OPAQUE, NULL, NULL};
#if R_VERSION >= R_Version(4, 6, 0)
    switch (R_GetBindingType(symbol, environment)) {
    case R_BindingTypeUnbound:
        return (Binding){UNBOUND, NULL, NULL};
    case R_BindingTypeValue:
        return (Binding){DIRECT, R_getVar(symbol, environment, FALSE), NULL};
    case R_BindingTypeForced:
        return (Binding){FORCED, R_getVar(symbol, environment, FALSE), NULL};
    case R_BindingTypeDelayed:
        return (Binding){DELAYED, R_DelayedBindingExpression(symbol, environment),
                         R_DelayedBindingEnvironment(symbol, environment)};
    default:
        return (Binding){OPAQUE, NULL, NULL};
    }
#else
    if (!R_existsVarInFrame(environment, symbol))
        return (Binding){UNBOUND, NULL, NULL};
    SEXP value = R_BindingIsActive(symbol, environment) ? R_MissingArg
                                                        : Rf_findVarInFrame(environment, symbol);
    if (value == R_MissingArg || value == R_UnboundValue)
        return (Binding){OPAQUE, NULL, NULL};
    return TYPEOF(value) == PROMSXP ? llvmr_inspect_promise(value) : (Binding){DIRECT, value, NULL};
#endif
}

/* R notes this when it makes a string. NA counts as ASCII. */
bool llvmr_is_ascii(SEXP chars)
{
#if R_VERSION >= R_Version(4, 5, 0)
    return Rf_charIsASCII(chars) || chars == NA_STRING;
#else
    enum { ASCII_BIT = 64 };
    return LEVELS(chars) & ASCII_BIT || chars == NA_STRING;
#endif
}

bool llvmr_is_active(SEXP symbol, SEXP home)
{
    return llvmr_is_database(home) || R_BindingIsActive(symbol, home);
}

/* Where only a partial match would find an element, `$` and `[[` differ. */
static void find_element(SEXP symbol, SEXP list, Found *found)
{
    found->form = FORM_UNAVAILABLE;
    if (!list || TYPEOF(list) != VECSXP || Rf_isS4(list))
        return;
    SEXP names = Rf_getAttrib(list, R_NamesSymbol), wanted = PRINTNAME(symbol);
    int64_t at = llvmr_find_name(NULL, names, wanted);
    if (at >= 0 ? VECTOR_ELT(list, at) != R_MissingArg : !llvmr_has_partial_match(names, wanted))
        *found = (Found){FORM_OBJECT, NULL, at < 0 ? R_NilValue : VECTOR_ELT(list, at)};
}

/* What a variable that is about to be copied into the frame has until then. */
static void inherit(const Lookup *lookup, SEXP frame, const Code *code, Found *found)
{
    Lookup outer = {.purpose = LOOKUP_VARIABLE, .symbol = lookup->symbol};
    Found further;
    llvmr_resolve(&outer, R_ParentEnv(frame), frame, code, &further);
    if (further.form == FORM_OBJECT && !llvmr_may_assign(code, lookup->symbol, false))
        *found = (Found){FORM_OBJECT, frame, further.value, ORIGIN_INHERITED};
}

static SEXP next_with_methods(SEXP environment)
{
    return environment == R_GlobalEnv     ? R_BaseEnv
           : environment == llvmr_methods ? R_EmptyEnv
                                          : R_ParentEnv(environment);
}

static Found found_in(const Lookup *lookup, Binding binding, SEXP home, SEXP frame,
                      const Code *code)
{
    SEXP value = binding.kind == DIRECT || binding.kind == FORCED ? binding.value : NULL;
    if (binding.kind == DELAYED && lookup->may_peek)
        value = llvmr_peek(binding, frame, code);
    Origin origin = binding.kind == DELAYED  ? ORIGIN_DELAYED_PROMISE
                    : binding.kind == FORCED ? ORIGIN_FORCED_PROMISE
                                             : ORIGIN_DIRECT;
    /* Nothing can tell whether the promise of a constant has been forced. */
    origin = binding.kind == DELAYED && value == binding.value ? ORIGIN_FORCED_PROMISE : origin;
    return (Found){value ? FORM_OBJECT : FORM_UNAVAILABLE, home, value, origin};
}

static void find_dots(const Lookup *lookup, SEXP scope, SEXP frame, const Code *code, Found *found)
{
    SEXP home = llvmr_dots_home(scope);
    if (!home)
        found->form = FORM_UNAVAILABLE;
    else if (lookup->dot)
        *found = found_in(lookup, llvmr_inspect_dot(home, lookup->dot), home, frame, code);
    else
        *found = (Found){FORM_OBJECT, home, home, ORIGIN_DIRECT};
}

/* `code`, if given, is what will use the value. */
void llvmr_resolve(const Lookup *lookup, SEXP scope, SEXP frame, const Code *code, Found *found)
{
    *found = (Found){FORM_UNBOUND, NULL, NULL, ORIGIN_DIRECT};
    if (lookup->reach == REACH_LIST) {
        find_element(lookup->symbol, scope, found);
        return;
    }
    if (!scope || TYPEOF(scope) != ENVSXP) {
        found->form = FORM_UNAVAILABLE;
        return;
    }
    if (lookup->purpose == LOOKUP_DOTS || lookup->dot) {
        find_dots(lookup, scope, frame, code, found);
        return;
    }
    bool is_method = lookup->purpose == LOOKUP_METHOD;
    bool stops_at_frame = lookup->purpose == LOOKUP_LOCAL || lookup->purpose == LOOKUP_LEADING ||
                          (lookup->shadowed && !wants_function(lookup));
    SEXP home = lookup->purpose == LOOKUP_SUPER && scope != R_EmptyEnv ? R_ParentEnv(scope) : scope;
    for (; home != R_EmptyEnv;
         home = is_method ? next_with_methods(home) : llvmr_next_home(lookup->symbol, home)) {
        Binding binding = llvmr_inspect(lookup->symbol, home);
        bool has_value = binding.kind == DIRECT || binding.kind == FORCED;
        bool is_passed_over = binding.kind == UNBOUND || (wants_function(lookup) && has_value &&
                                                          !Rf_isFunction(binding.value));
        if (is_passed_over &&
            (lookup->reach == REACH_ENVIRONMENT || (home == frame && stops_at_frame))) {
            found->home = home;
            if (lookup->inherits)
                inherit(lookup, frame, code, found);
            return;
        }
        if (is_passed_over)
            continue;
        *found = found_in(lookup, binding, home, frame, code);
        if (wants_function(lookup) && binding.kind == DELAYED) {
            found->origin = ORIGIN_DELAYED_PROMISE;
            if (is_method || !found->value || !Rf_isFunction(found->value))
                *found = (Found){FORM_UNAVAILABLE, home, NULL, ORIGIN_DELAYED_PROMISE};
        }
        return;
    }
}
