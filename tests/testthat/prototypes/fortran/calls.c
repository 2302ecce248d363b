#include <R.h>
#include <Rinternals.h>
#include <R_ext/Rdynload.h>

void F77_NAME(few)(double *x); // error: prototype-mismatch
void F77_NAME(types)(float *x, int *n); // error: prototype-mismatch
void F77_NAME(byval)(int n); // error: prototype-mismatch
float F77_NAME(norm)(double *x); // error: prototype-mismatch
void F77_NAME(bare)(const char *job, int *n); // warning: prototype-mismatch
void F77_NAME(narrow)(const char *job, int *n, int length); // warning: prototype-mismatch
int F77_NAME(fine)(const char *job, void (*f)(Rcomplex *), Rcomplex *z, int *flag, size_t length);
void F77_NAME(solve)(void (*f)(void), int *n, double *user); // warning: prototype-mismatch
void Bound(double *x, int *n); // error: prototype-mismatch
void F77_NAME(count)(void *);
void F77_NAME(table)(void *, void *);
void F77_NAME(label)(void *);
void F77_NAME(work)(void *, void *); // warning: prototype-mismatch

double use(double *x, int n)
{
    F77_CALL(few)(x), F77_CALL(types)(0, &n), F77_CALL(byval)(n), F77_CALL(bare)("N", &n);
    F77_CALL(narrow)("N", &n, 1), F77_CALL(fine)("N", 0, 0, 0, 1), F77_CALL(solve)(0, &n, x);
    Bound(x, &n);
    return F77_CALL(norm)(x);
}

double F77_SUB(c_value)(int *n) { return *n; }
void F77_SUB(c_fine)(double *x, int *n, const char *text, size_t length) {}
void F77_SUB(c_by_value)(int n) {}
void F77_SUB(c_no_length)(const char *text) {}
void F77_SUB(c_void)(int *n) {}

static R_NativePrimitiveArgType wrong[] = {REALSXP, REALSXP}; // error: prototype-mismatch
static R_NativePrimitiveArgType text[] = {STRSXP};
static const R_FortranMethodDef routines[] = {
    {"label", (DL_FUNC) F77_NAME(label), 1, text},
    {"count", (DL_FUNC) F77_NAME(count), 1}, // error: prototype-mismatch
    {"table", (DL_FUNC) F77_NAME(table), 2, wrong},
    {"work", (DL_FUNC) F77_NAME(work), 1},
    {0}
};

void R_init_sample(DllInfo *dll) { R_registerRoutines(dll, NULL, NULL, routines, NULL); }
