/* The plain loops that loops.R measures against. Each changes its last array in place. */

#define _GNU_SOURCE
#include <Rinternals.h>

SEXP product(SEXP left, SEXP right, SEXP result) {
  const double *restrict a = REAL(left), *restrict b = REAL(right);
  double *restrict c = REAL(result);
  long n = Rf_nrows(left);
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++)
      for (long k = 0; k < n; k++) c[i + n * j] += a[i + n * k] * b[k + n * j];
  return R_NilValue;
}

SEXP transpose(SEXP from, SEXP to) {
  const double *restrict a = REAL(from);
  double *restrict b = REAL(to);
  long n = Rf_nrows(from);
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) b[j + n * i] = a[i + n * j];
  return R_NilValue;
}

static void relax(const double *restrict from, double *restrict to, long n) {
  for (long j = 1; j < n - 1; j++)
    for (long i = 1; i < n - 1; i++) {
      const double *at = from + i + n * j;
      to[i + n * j] = 0.2 * (at[0] + at[-1] + at[1] + at[-n] + at[n]);
    }
}

SEXP stencil(SEXP steps, SEXP spare, SEXP grid) {
  for (int t = 0; t < Rf_asInteger(steps); t++) {
    relax(REAL(grid), REAL(spare), Rf_nrows(grid));
    relax(REAL(spare), REAL(grid), Rf_nrows(grid));
  }
  return R_NilValue;
}

#ifdef OPENBLAS
#include <cblas.h>
#include <dlfcn.h>

/* R's own BLAS has a cblas_dgemm too, which the linker would find first. */
static __typeof__(cblas_dgemm) *openblas_dgemm(void) {
  Dl_info library;
  if (!dladdr(openblas_set_num_threads, &library)) Rf_error("OpenBLAS is not loaded");
  return dlsym(dlopen(library.dli_fname, RTLD_LAZY), "cblas_dgemm");
}

SEXP blas(SEXP left, SEXP right, SEXP result) {
  int n = Rf_nrows(left);
  openblas_set_num_threads(1);
  openblas_dgemm()(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, REAL(left), n,
                   REAL(right), n, 1, REAL(result), n);
  return R_NilValue;
}
#endif
