#define R_NO_REMAP
#include <Rinternals.h>

class Guard {
    SEXP object;

public:
    Guard(SEXP x) : object(x)
    {
        if (x != R_NilValue)
            PROTECT(x);
    }
    ~Guard()
    {
        if (object != R_NilValue)
            UNPROTECT(1);
    }
    operator SEXP() const { return object; }
};

class Scope {
    int count = 0;

public:
    SEXP operator()(SEXP x)
    {
        count++;
        return PROTECT(x);
    }
    ~Scope() { UNPROTECT(count); }
};

extern "C" SEXP guarded(SEXP x)
{
    Guard one(Rf_ScalarReal(1));
    if (Rf_isNull(x))
        return one;
    Scope scope;
    SEXP two = scope(Rf_ScalarReal(2));
    SEXP three = scope(Rf_ScalarReal(3));
    return Rf_list3(one, two, three);
}

namespace shapes {
SEXP unguarded()
{
    SEXP two = Rf_ScalarReal(2);
    Guard one(Rf_ScalarReal(1)); // warning: protect-missing
    return Rf_list2(one, two);
}
}

struct PopsOne {
    ~PopsOne() { UNPROTECT(1); }
};

extern "C" SEXP popped_by_a_destructor(SEXP x)
{
    SEXP copy = PROTECT(Rf_duplicate(x));
    PopsOne guard;
    return Rf_list1(copy);
}

class Tally {
    int calls;

public:
    Tally(SEXP x) : calls(0)
    {
        PROTECT(Rf_duplicate(x));
    } // error: protect-imbalance
    SEXP add(SEXP x)
    {
        calls++;
        PROTECT(x);
        if (Rf_isNull(x))
            return x; // error: protect-imbalance
        UNPROTECT(1);
        return R_NilValue;
    }
    SEXP asC1E(SEXP x)
    {
        PROTECT(Rf_duplicate(x));
        return x; // error: protect-imbalance
    }
};

extern "C" SEXP no_guard(SEXP x)
{
    Tally tally(x);
    return tally.asC1E(tally.add(x));
}

static SEXP protect_unless_null(SEXP x) { return x == R_NilValue ? x : PROTECT(x); }

template <class T> struct Shield {
    Shield(SEXP x) : object(protect_unless_null(x)) {}
    ~Shield() { UNPROTECT(object != R_NilValue); }
    SEXP object;
};

extern "C" SEXP pushes_through_a_helper()
{
    Shield<SEXP> one(Rf_ScalarReal(1)), two(Rf_ScalarReal(2));
    return Rf_list2(one.object, two.object);
}
