/* Finds the value that a promise would have, without forcing it. That takes a constant, a name that
 * native code leaves alone, a function, or arithmetic and subscripts on short plain values. */

#include <string.h>

#include "compiler.h"

enum {
    /* How many names and calls one promise may lead to. */
    MOST_STEPS = 24,
    /* R evaluates the promise again when it is forced, so that must take little time. */
    LONGEST_OPERAND = 1 << 12
};

typedef struct {
    SEXP frame;
    const Code *code;
    int steps;
} Peek;

bool llvmr_is_planning;

/* A pairlist of the values that have been computed, until slots hold them or a plan is made. */
static SEXP computed;

void llvmr_forget_peeked(void)
{
    if (computed && !llvmr_is_planning)
        SETCDR(computed, R_NilValue);
}

/* Whether native code may assign a variable of this name, in the frame if `sees_frame`. */
bool llvmr_may_assign(const Code *code, SEXP symbol, bool sees_frame)
{
    for (int64_t at = 0; code && at < code->lookup_count; at++) {
        const Lookup *lookup = &code->lookups[at];
        if (lookup->written && lookup->symbol == symbol && lookup->reach != REACH_LIST &&
            (sees_frame || lookup->purpose != LOOKUP_LOCAL))
            return true;
    }
    return false;
}

static SEXP value_of(Peek *peek, SEXP code, SEXP environment);

static SEXP value_of_name(Peek *peek, SEXP symbol, SEXP environment)
{
    if (symbol == R_MissingArg || !strncmp(CHAR(PRINTNAME(symbol)), "..", 2) ||
        symbol == R_SeedsSymbol)
        return NULL;
    bool sees_frame = false;
    Binding binding = {UNBOUND};
    for (; binding.kind == UNBOUND; environment = llvmr_parent(environment)) {
        if (environment == R_EmptyEnv)
            return NULL;
        sees_frame |= environment == peek->frame;
        binding = llvmr_inspect(symbol, environment);
    }
    if (binding.kind == OPAQUE || llvmr_may_assign(peek->code, symbol, sees_frame))
        return NULL;
    return binding.kind == DELAYED ? value_of(peek, binding.value, binding.environment)
                                   : binding.value;
}

/* The primitive that a call's head stands for, if it is one whose result is no longer than its
 * operands, and depends on nothing else. */
static SEXP cheap_primitive(Peek *peek, SEXP head, SEXP environment)
{
    static const char *const NAMES[] = {
        "(", "+", "-", "*", "/",  "^", "%%", "%/%", "<",   "<=",   ">",   ">=",     "==",      "!=",
        "!", "&", "|", "[", "[[", "$", "c",  "exp", "log", "sqrt", "abs", "length", "function"};
    for (size_t at = 0; TYPEOF(head) == SYMSXP && at < sizeof NAMES / sizeof *NAMES; at++) {
        if (strcmp(CHAR(PRINTNAME(head)), NAMES[at]))
            continue;
        Lookup lookup = {.purpose = LOOKUP_BUILTIN, .symbol = head};
        Found found;
        llvmr_resolve(&lookup, environment, NULL, NULL, &found);
        bool is_own = found.value == llvmr_inspect(head, R_BaseEnv).value &&
                      Rf_isPrimitive(found.value) && !llvmr_may_assign(peek->code, head, true);
        return is_own ? found.value : NULL;
    }
    return NULL;
}

static SEXP keep_computed(SEXP value)
{
    PROTECT(value);
    if (!computed)
        R_PreserveObject(computed = Rf_list1(R_NilValue));
    SETCDR(computed, Rf_cons(value, CDR(computed)));
    UNPROTECT(1);
    return value;
}

static SEXP value_of_call(Peek *peek, SEXP code, SEXP environment)
{
    SEXP function = cheap_primitive(peek, CAR(code), environment);
    if (!function)
        return NULL;
    if (CAR(code) == Rf_install("function"))
        return keep_computed(Rf_eval(code, environment));
    bool is_subscript = CAR(code) == R_BracketSymbol, is_fine = true;
    /* Each subscript multiplies the length of the result. */
    double longest = 1;
    PROTECT_INDEX protection;
    SEXP call = Rf_lcons(function, Rf_allocList(Rf_length(CDR(code))));
    PROTECT(call);
    PROTECT_WITH_INDEX(R_NilValue, &protection);
    for (SEXP cell = CDR(call), arg = CDR(code); is_fine && cell != R_NilValue;
         cell = CDR(cell), arg = CDR(arg)) {
        bool is_first = arg == CDR(code);
        bool is_written = !is_first && (CAR(code) == R_DollarSymbol || CAR(arg) == R_MissingArg);
        SEXP value = is_written ? CAR(arg) : value_of(peek, CAR(arg), environment);
        is_fine = is_written || (value && Rf_isVector(value) && !Rf_isObject(value));
        if (is_fine && !is_written && is_subscript && !is_first)
            longest *= (double)XLENGTH(value);
        /* One element of a long vector is as cheap as one of a short vector. */
        bool selects_few =
            is_first && (CAR(code) == R_Bracket2Symbol || CAR(code) == R_DollarSymbol);
        is_fine = is_fine && (is_written || selects_few || XLENGTH(value) <= LONGEST_OPERAND) &&
                  longest <= LONGEST_OPERAND;
        SETCAR(cell, is_fine ? value : R_NilValue);
        SET_TAG(cell, TAG(arg));
    }
    SEXP value = is_fine ? llvmr_evaluate_unseen(call, protection) : NULL;
    for (SEXP cell = CDR(call); cell != R_NilValue; cell = CDR(cell))
        SETCAR(cell, R_NilValue);
    UNPROTECT(2);
    return value ? keep_computed(value) : NULL;
}

static SEXP value_of(Peek *peek, SEXP code, SEXP environment)
{
    int type = TYPEOF(code);
    if (++peek->steps > MOST_STEPS || type == BCODESXP || type == DOTSXP)
        return NULL;
    /* An argument that came through `...` is a promise of a promise. */
    if (type == PROMSXP) {
        Binding inner = llvmr_inspect_promise(code);
        return inner.kind == DELAYED ? value_of(peek, inner.value, inner.environment) : inner.value;
    }
    return type == SYMSXP    ? value_of_name(peek, code, environment)
           : type == LANGSXP ? value_of_call(peek, code, environment)
                             : code;
}

/* `code`, if given, is what will use the value. NULL if only R can tell. */
SEXP llvmr_peek(Binding promise, SEXP frame, const Code *code)
{
    Peek peek = {frame, code};
    return value_of(&peek, promise.value, promise.environment);
}
