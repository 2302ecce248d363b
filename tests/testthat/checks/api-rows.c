#include <R.h>
#include <Rinternals.h>
#include <Rmath.h>
#include <R_ext/Altrep.h>
#include <R_ext/Applic.h>

static R_altrep_class_t class;
double height(int n, double *x, void *data);
void slope(int n, double *x, double *gradient, void *data);

SEXP new_altrep(SEXP n)
{
    return R_new_altrep(class, ScalarReal(asReal(n)), R_NilValue);
}

SEXP new_array(void)
{
    SEXP dim = allocVector(INTSXP, 2);
    INTEGER(dim)[0] = 1;
    INTEGER(dim)[1] = 2;
    return allocArray(REALSXP, dim);
}

SEXP flagged(SEXP x)
{
    SEXP list = PROTECT(allocVector(VECSXP, 1));
    list = asS4(list, TRUE, 0);
    SEXP copy = duplicate(x);
    SET_VECTOR_ELT(list, 0, copy);
    UNPROTECT(1);
    return list;
}

SEXP across_bessel(void)
{
    SEXP result = allocVector(REALSXP, 1);
    double value = bessel_i(1, 2, 1); // warning: protect-missing
    REAL(result)[0] = value;
    return result;
}

SEXP across_optimiser(void)
{
    SEXP result = allocVector(REALSXP, 1);
    double start = 0, least;
    int mask = 1, counts[2], failed;
    vmmin(1, &start, &least, height, slope, 9, 0, &mask, 0, 0, 1, NULL, // warning: protect-missing
          counts, counts + 1, &failed);
    REAL(result)[0] = least;
    return result;
}

SEXP data_part(SEXP x)
{
    SEXP data = R_do_slot(x, install(".Data"));
    SEXP list = allocVector(VECSXP, 1); // warning: protect-missing
    SET_VECTOR_ELT(list, 0, data);
    return list;
}

SEXP only_the_value_is_safe(SEXP name, SEXP parent)
{
    SEXP value = allocVector(VECSXP, 1);
    defineVar(name, value, parent);
    SET_VECTOR_ELT(value, 0, R_NilValue);
    SEXP child = R_NewEnv(parent, FALSE, 0);
    defineVar(name, R_NilValue, child); // warning: protect-missing
    return child;
}
