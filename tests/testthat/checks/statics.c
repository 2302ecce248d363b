#include <R.h>
#include <Rinternals.h>
#include <R_ext/Rdynload.h>

SEXP lazy(void)
{
    static SEXP label;
    if (label == NULL)
        label = mkString("m"); // warning: protect-missing
    return label;
}

SEXP lazy_preserved(void)
{
    static SEXP label;
    if (label == NULL)
        R_PreserveObject(label = mkString("m"));
    return label;
}

SEXP protected_while_filled(SEXP x)
{
    static int ready;
    static SEXP classes;
    if (!ready) {
        classes = PROTECT(allocVector(STRSXP, 1)); // warning: protect-missing
        SET_STRING_ELT(classes, 0, mkChar("unit"));
        UNPROTECT(1);
        ready = 1;
    }
    SEXP copy = PROTECT(duplicate(x));
    setAttrib(copy, R_ClassSymbol, classes);
    UNPROTECT(1);
    return copy;
}

SEXP lazy_symbol(void)
{
    static SEXP symbol;
    if (symbol == NULL)
        symbol = install("unit");
    return symbol;
}

SEXP lazy_table(SEXP index)
{
    static SEXP table[4];
    int i = asInteger(index);
    if (table[i] == NULL)
        table[i] = ScalarInteger(i); // warning: protect-missing
    return table[i];
}

SEXP lazy_table_preserved(SEXP index)
{
    static SEXP table[4];
    if (table[0] == NULL)
        for (int i = 0; i < 4; i++) {
            table[i] = ScalarInteger(i);
            R_PreserveObject(table[i]);
        }
    return table[asInteger(index)];
}

SEXP lazy_struct(void)
{
    static struct { int ready; SEXP kept, lost; } state;
    if (!state.ready) {
        state.kept = ScalarReal(1);
        R_PreserveObject(state.kept);
        state.lost = ScalarReal(2); // warning: protect-missing
        state.ready = 1;
    }
    return list2(state.kept, state.lost);
}

static void fill(SEXP *slot) { *slot = mkString("m"); }
static void fill_and_keep(SEXP *slot) { R_PreserveObject(*slot = mkString("m")); }
static SEXP keep(SEXP x) { R_PreserveObject(x); return x; }

SEXP through_a_pointer(void)
{
    static SEXP a, b, c, d;
    if (a == NULL) {
        fill_and_keep(&b);
        fill(&c);
        R_PreserveObject(c);
        d = keep(mkString("m"));
        fill(&a); // warning: protect-missing
    }
    return list4(a, b, c, d);
}

static SEXP shared_label(void)
{
    static SEXP label;
    if (label == NULL)
        label = mkString("m"); // warning: protect-missing
    return label;
}

SEXP first_user(void) { return shared_label(); }

SEXP second_user(void)
{
    SEXP label = shared_label();
    SEXP box = allocVector(VECSXP, 1);
    SET_VECTOR_ELT(box, 0, label);
    return box;
}

static SEXP at_load, in_list, in_environment, shelter, environment, by_caller, by_callee, names[2];
static void make_for_caller(void) { by_caller = ScalarReal(1); }
static void keep_for_caller(void) { R_PreserveObject(by_callee); }

void R_init_statics(DllInfo *dll)
{
    R_PreserveObject(shelter = allocVector(VECSXP, 3));
    SET_VECTOR_ELT(shelter, 0, in_list = ScalarReal(1));
    R_PreserveObject(environment = R_NewEnv(R_EmptyEnv, 0, 0));
    SEXP symbol = install("value");
    in_environment = ScalarReal(1);
    defineVar(symbol, in_environment, environment);
    make_for_caller();
    R_PreserveObject(by_caller);
    by_callee = ScalarReal(1);
    keep_for_caller();
    for (int i = 0; i < 2; i++)
        SET_VECTOR_ELT(shelter, i + 1, names[i] = mkString("name"));
    at_load = ScalarReal(1); // warning: protect-missing
}

SEXP loaded(void) { return list6(at_load, in_list, in_environment, by_caller, by_callee, names[1]); }

static SEXP scratch_call, scratch_environment;
static double objective(double x) { return asReal(eval(scratch_call, scratch_environment)) + x; }
double minimise(double (*f)(double));

SEXP for_one_call(SEXP f, SEXP env)
{
    scratch_environment = env;
    scratch_call = PROTECT(lang1(f));
    double least = minimise(objective);
    UNPROTECT(1);
    return ScalarReal(least);
}

static SEXP setting, handler;

SEXP set_both(SEXP f)
{
    handler = f; // note: protect-missing
    setting = ScalarReal(1); // warning: protect-missing
    return R_NilValue;
}

SEXP get_both(void) { return list2(setting, handler); }

static SEXP current;

SEXP swap_safely(SEXP x)
{
    SEXP old = PROTECT(current);
    R_ReleaseObject(current);
    R_PreserveObject(current = duplicate(x));
    UNPROTECT(1);
    return old;
}

SEXP swap(SEXP x)
{
    SEXP old = current;
    R_ReleaseObject(old);
    current = duplicate(x); // warning: protect-missing
    R_PreserveObject(current);
    return old;
}

static SEXP box(SEXP x)
{
    SEXP box = allocVector(VECSXP, 1);
    SET_VECTOR_ELT(box, 0, x);
    return box;
}

static void let_go(SEXP x) { R_ReleaseObject(x); }

SEXP released_too_soon(void)
{
    SEXP x = keep(ScalarReal(1));
    let_go(x);
    return box(x); // warning: protect-missing
}

SEXP released_in_time(void)
{
    SEXP x = keep(ScalarReal(1));
    SEXP result = box(x);
    let_go(x);
    return result;
}

SEXP preserved_twice(SEXP argument)
{
    SEXP x = keep(ScalarReal(1));
    R_PreserveObject(x);
    R_ReleaseObject(x);
    R_ReleaseObject(argument);
    SEXP result = PROTECT(box(x));
    SET_VECTOR_ELT(result, 0, box(argument));
    UNPROTECT(1);
    return result;
}

static SEXP innermost;
static SEXP run_inside(void *unused) { return duplicate(innermost); }
static void restore(void *outer) { innermost = outer; }

SEXP restored_by_a_callback(void)
{
    if (innermost == NULL)
        innermost = R_NilValue;
    SEXP outer = innermost;
    innermost = PROTECT(list1(outer));
    SEXP result = R_ExecWithCleanup(run_inside, NULL, restore, outer);
    UNPROTECT(1);
    return result;
}

SEXP look_inside(void) { return innermost; }
