#include <Rinternals.h>

SEXP takes_double(SEXP x) { return ScalarReal(REAL(x)[0]); }
SEXP takes_integer(SEXP n) { return ScalarInteger(INTEGER(n)[0]); }
SEXP takes_pointer(SEXP p) { return ScalarLogical(R_ExternalPtrAddr(p) != NULL); }
SEXP converts(SEXP x) { return ScalarReal(asReal(x)); }
SEXP is_double(SEXP x) { return ScalarLogical(isReal(x)); }

static int type_of(SEXP x) { return TYPEOF(x); }
SEXP checks(SEXP x) { return ScalarReal(type_of(x) == REALSXP ? REAL(x)[0] : 0); }
SEXP takes_optional(SEXP x) { return ScalarReal(x == R_NilValue ? 0 : REAL(x)[0]); }

SEXP writes(SEXP n) {
  INTEGER(n)[0]++;
  return R_NilValue;
}

SEXP writes_converted(SEXP x) {
  x = PROTECT(coerceVector(x, REALSXP));
  REAL(x)[0]++;
  UNPROTECT(1);
  return x;
}

SEXP writes_copy(SEXP n) {
  n = PROTECT(duplicate(n));
  INTEGER(n)[0]++;
  UNPROTECT(1);
  return n;
}

SEXP gives_list(void) {
  const char *names[] = {"coefficients", "iter", "item", ""};
  SEXP result = PROTECT(mkNamed(VECSXP, names));
  SET_VECTOR_ELT(result, 0, ScalarReal(1));
  SET_VECTOR_ELT(result, 1, ScalarInteger(1));
  UNPROTECT(1);
  return result;
}

SEXP external(SEXP args) { return ScalarReal(REAL(CADR(args))[0] + INTEGER(CADDR(args))[0]); }

SEXP external_writes(SEXP args) {
  INTEGER(CADDR(args))[0] = INTEGER(CADR(args))[0];
  return R_NilValue;
}

void total(double *x, int *n, double *sum) {
  for (int i = 0; i < *n; i++) *sum += x[i];
}
