#include <Rinternals.h>
#include <R_ext/Rdynload.h>

extern SEXP call_fine(void *, void *);
#if __STDC_VERSION__ < 202000L
extern SEXP call_old();
#else
extern SEXP call_old(SEXP);
#endif
extern SEXP call_short(SEXP); // warning: prototype-mismatch
extern SEXP call_stale(SEXP);
extern void c_fine(const double *x, void *, char **, Rcomplex *);
extern void c_target(int *x, int *n); // warning: prototype-mismatch
extern void c_types(void *, void *), c_short(void *, void *);
static void c_static(int *n) {}

static R_NativePrimitiveArgType fine[] = {REALSXP, LGLSXP, STRSXP, CPLXSXP};
static R_NativePrimitiveArgType swapped[] = {INTSXP, REALSXP}; // error: prototype-mismatch
static R_NativePrimitiveArgType short_one[] = {REALSXP}; // error: prototype-mismatch
static R_NativePrimitiveArgType strings[] = {STRSXP}; // error: prototype-mismatch
static R_NativePrimitiveArgType any[] = {ANYSXP, ANYSXP};

static const R_CallMethodDef calls[] = {
    {"call_fine", (DL_FUNC) call_fine, 2}, {"call_old", (DL_FUNC) call_old, 1},
    {"call_short", (DL_FUNC) call_short, 2}, {"call_stale", (DL_FUNC) call_stale, 1}, {0}
};
static const R_CMethodDef routines[] = {
    {"c_fine", (DL_FUNC) c_fine, 4, fine}, {"c_target", (DL_FUNC) c_target, 2, any},
    {"c_types", (DL_FUNC) c_types, 2, swapped}, {"c_short", (DL_FUNC) c_short, 2, short_one},
    {"c_static", (DL_FUNC) c_static, 1, strings}, {0}
};

void R_init_sample(DllInfo *dll) { R_registerRoutines(dll, routines, calls, NULL, NULL); }
