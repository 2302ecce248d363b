#include <Rinternals.h>

enum operator { NEGATE, SQUARE };

static SEXP apply(enum operator operator, SEXP f, SEXP operand)
{
    switch (operator) {
    case NEGATE:
        return lang2(f, operand);
    default: {
        SEXP two = ScalarReal(2);
        return lang3(f, operand, two);
    }
    }
}

static SEXP forward(enum operator operator, SEXP f, SEXP x) { return apply(operator, f, x); }

SEXP harmless_mode(SEXP f) { return forward(NEGATE, f, ScalarReal(1)); }

SEXP harmful_mode(SEXP f)
{
    return forward(SQUARE, f, ScalarReal(1)); // warning: protect-missing
}

static SEXP plus, minus;

void R_init_modes(void)
{
    plus = install("+");
    minus = install("-");
}

static SEXP by_symbol(SEXP symbol, SEXP operand)
{
    if (symbol == plus) {
        SEXP zero = ScalarReal(0);
        return lang3(symbol, zero, operand);
    }
    return lang2(symbol, operand);
}

SEXP harmless_symbol(void) { return by_symbol(minus, ScalarReal(1)); }

SEXP harmful_symbol(void)
{
    return by_symbol(plus, ScalarReal(1)); // warning: protect-missing
}

static SEXP copy_if(SEXP x, int wanted) { return wanted ? duplicate(x) : x; }

SEXP not_copied(SEXP x)
{
    SEXP first = copy_if(x, 0), second = copy_if(x, 1), third = copy_if(x, 0);
    return list3(first, second, third);
}

static SEXP symbol_for(const char *name) { return install(name); }
static SEXP value_of(SEXP code) { return eval(code, R_BaseEnv); }

SEXP looked_up(SEXP x)
{
    SEXP f = value_of(symbol_for("rev"));
    SEXP arguments = list1(x); // note: protect-missing
    return lcons(f, arguments);
}

// llvmr-ignore: non-api
static SEXP binding(SEXP symbol) { return findVarInFrame(R_BaseEnv, symbol); }

SEXP promise_forced(SEXP x)
{
    SEXP f = value_of(PROTECT(binding(R_NameSymbol)));
    UNPROTECT(1);
    SEXP arguments = list1(x); // note: protect-missing
    return lcons(f, arguments);
}

static SEXP new_flags(int n) { return allocVector(LGLSXP, n); }

SEXP nil_until_protected(SEXP x)
{
    SEXP flags = R_NilValue, names = NULL;
    for (int i = 0; i < LENGTH(x); i++) {
        if (REAL(x)[i] > 0 && flags == R_NilValue)
            flags = PROTECT(new_flags(LENGTH(x)));
        if (REAL(x)[i] < 0 && !names)
            PROTECT(names = new_flags(LENGTH(x)));
    }
    if (flags != R_NilValue)
        UNPROTECT(1);
    if (names)
        UNPROTECT(1);
    return flags;
}

SEXP sentinel_not_tested(SEXP x)
{
    SEXP flags = R_NilValue;
    for (int i = 0; i < LENGTH(x); i++)
        if (REAL(x)[i] > 0)
            flags = PROTECT(new_flags(LENGTH(x)));
    if (flags != R_NilValue)
        UNPROTECT(1);
    return flags; // error: protect-imbalance
}

static SEXP with(SEXP (*change)(SEXP), SEXP x) { return change(x); }
static SEXP itself(SEXP x) { return x; }
static SEXP copied(SEXP x) { return duplicate(x); }

SEXP given_a_function(SEXP x)
{
    SEXP first = with(copied, x), second = with(itself, x);
    SEXP third = with(copied, x); // warning: protect-missing
    return list3(first, second, third);
}

SEXP long_loop(SEXP x) // note: not-checked
{
    for (int i = 0; i < 500; i++)
        PROTECT(x);
    UNPROTECT(499);
    return x;
}

SEXP unknown_callee(SEXP pointer) // note: not-checked
{
    SEXP result = ScalarReal(1);
    ((void (*)(void)) R_ExternalPtrAddrFn(pointer))();
    return result;
}
