#define R_NO_REMAP
#include <cstdlib>
#include <Rinternals.h>

static SEXP doubles(int n) { return Rf_allocVector(REALSXP, n); }
static SEXP integers(int n) { return Rf_allocVector(INTSXP, n); }
static SEXP nothing(int) { return R_NilValue; }
static SEXP base(int) { return R_BaseEnv; }

static SEXP (*const makers[])(int) = {doubles, integers, nothing};
static SEXP (*const constants[])(int) = {nothing, base};

extern "C" SEXP chosen(SEXP wide)
{
    SEXP (*make)(int) = Rf_asLogical(wide) ? doubles : integers;
    SEXP left = make(0);
    SEXP right = make(0); // warning: protect-missing
    return Rf_list2(left, right);
}

extern "C" SEXP from_a_table(SEXP index)
{
    int i = Rf_asInteger(index);
    SEXP left = makers[i](0);
    SEXP right = makers[i](0); // warning: protect-missing
    return Rf_list2(left, right);
}

extern "C" SEXP no_target_allocates(SEXP index)
{
    int i = Rf_asInteger(index);
    SEXP left = Rf_ScalarReal(1), right = constants[i](0);
    return Rf_list2(left, right);
}

static SEXP protected_doubles(int n) { return PROTECT(doubles(n)); }
static SEXP protected_integers(int n) { return PROTECT(integers(n)); }
static SEXP (*const protecting[])(int) = {protected_doubles, protected_integers};

extern "C" SEXP pops_for_its_targets(SEXP index)
{
    SEXP result = protecting[Rf_asInteger(index)](1);
    UNPROTECT(1);
    return result;
}

extern "C" SEXP forgets_to(SEXP index)
{
    SEXP result = protecting[Rf_asInteger(index)](1);
    return result; // error: protect-imbalance
}

static SEXP leaky(int n)
{
    SEXP result = PROTECT(doubles(n));
    return result; // error: protect-imbalance
}

extern "C" SEXP one_target_leaks(SEXP wide) { return (Rf_asLogical(wide) ? leaky : integers)(1); }

struct Shape {
    virtual SEXP area() const = 0;
    virtual void describe() const {}
    virtual int corners() const { return 0; }
};

struct Square : Shape {
    SEXP area() const override { return Rf_ScalarReal(1); }
    void describe() const override { Rf_PrintValue(R_NilValue); }
    int corners() const override { return 4; }
};

struct Circle : Shape {
    SEXP area() const override { return Rf_ScalarReal(3); }
};

extern "C" SEXP virtual_methods(SEXP round)
{
    Square square;
    Circle circle;
    const Shape *shape = Rf_asLogical(round) ? (Shape *) &circle : &square;
    SEXP first = shape->area();
    SEXP second = shape->area(); // warning: protect-missing
    SEXP both = Rf_list2(first, second);
    shape->corners();
    shape->describe(); // note: protect-missing
    return both;
}

static int compare(const void *, const void *) { return Rf_asInteger(Rf_ScalarInteger(0)); }

extern "C" SEXP sorted_by_a_callback()
{
    int numbers[] = {2, 1};
    SEXP result = Rf_ScalarReal(1);
    std::qsort(numbers, 2, sizeof(int), compare); // warning: protect-missing
    return result;
}
