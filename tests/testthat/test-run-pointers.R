# Vectors of many lengths, which R places at addresses of every alignment that it allows.
scattered <- function(make) lapply(rep(c(8, 16, 24, 40, 200), 6), make)

test_that("a pointer has the alignment of its type", {
  module <- sourceModule(
    "#include <stdint.h>", "typedef double four __attribute__((vector_size(32)));",
    "typedef struct { _Alignas(64) double x[8]; } line;",
    "static int rest(const void *p, int n) {",
    "  volatile uintptr_t at = (uintptr_t)p; return at % n; }",
    "double sum(const four *p) { four v = *p * *p; return v[0] + v[1] + v[2] + v[3]; }",
    "int square(four *p, int n) { while (n--) p[n] *= p[n]; return rest(p, 32); }",
    "int place(line *p) { return rest(p, 64); }",
    "typedef struct { four *p; } holder;", "int held(holder h) { return rest(h.p, 32); }"
  )
  for (x in scattered(\(n) matrix(seq_len(n) + 0, 4))) {
    after <- run(module$square, x = x, ncol(x), .all = TRUE)
    converted <- run(module$square, x = `storage.mode<-`(x, "integer"), ncol(x), .all = TRUE)
    rests <- c(after$value, converted$value, run(module$place, x), run(module$held, list(x)))
    expect_identical(
      list(run(module$sum, x), after$x, converted$x, rests), list(30, x^2, x^2, integer(4))
    )
    run(module$square, x, ncol(x), .duplicate = FALSE)
    expect_identical(x, after$x)
  }
  bytes <- writeBin(c(1, 2, 3, 4), raw())
  expect_identical(run(module$square, x = bytes, 1, .all = TRUE)$x, writeBin((1:4)^2, raw()))
})

test_that("code that assumes more alignment than its types show takes R's vectors", {
  module <- irModule(
    "declare double @llvm.vector.reduce.fadd.v4f64(double, <4 x double>)",
    "declare void @llvm.assume(i1)", "declare ptr @REAL(ptr)",
    "define internal void @twice(ptr align 32 %p) noinline {",
    "  %v = load <4 x double>, ptr %p %w = fadd <4 x double> %v, %v",
    "  store <4 x double> %w, ptr %p ret void }",
    "define void @second(ptr %p) { %q = getelementptr double, ptr %p, i64 1",
    "  %r = call ptr @llvm.ptrmask.p0.i64(ptr %q, i64 -1) call void @twice(ptr %r) ret void }",
    "declare ptr @llvm.ptrmask.p0.i64(ptr, i64)",
    "define double @sum(ptr %p) { %v = load <4 x double>, ptr %p",
    "  %s = call double @llvm.vector.reduce.fadd.v4f64(double 0.0, <4 x double> %v)",
    "  ret double %s }",
    "define <4 x double> @first(ptr %x) { %p = call ptr @REAL(ptr %x)",
    '  call void @llvm.assume(i1 true) ["align"(ptr %p, i64 32)]',
    "  %v = load <4 x double>, ptr %p, align 8 ret <4 x double> %v }"
  )
  for (x in scattered(\(n) seq_len(n) + 0)) {
    after <- run(module$second, x = x, .all = TRUE)$x
    expect_identical(
      list(run(module$sum, x), run(module$first, x), after[1:6]),
      list(10, c(1, 2, 3, 4), c(1, 4, 6, 8, 10, 6))
    )
  }
})

test_that("a vector is converted to the type in the source, but never for void *", {
  types <- c(b = "_Bool", c = "signed char", u = "unsigned char", s = "unsigned short", e = "small")
  module <- sourceModule(
    "typedef enum __attribute__((packed)) { A, B } small;",
    sprintf(
      "int next_%s(%s *x, int n) { int s = 0; while (n--) { s += x[n]; x[n] += 1; } return s; }",
      names(types), types
    ),
    "int byte(const void *p, int n) { return ((const unsigned char *)p)[n]; }",
    "int corner(signed char (*rows)[2]) { return rows[1][1]; }",
    "int inner(_Bool **x) { return x[1][1]; }",
    "typedef struct { double x, y; } point;",
    "double second(const point *p) { return ((const double *)p)[3]; }"
  )
  after <- function(type, x) {
    run(module[[paste0("next_", type)]], x = x, length(x), .all = TRUE)[-2L]
  }
  expect_identical(after("b", c(TRUE, FALSE, TRUE)), list(value = 2L, x = rep(TRUE, 3)))
  expect_identical(after("c", c(-5, 2)), list(value = -3L, x = c(-4L, 3L)))
  expect_identical(after("u", c(200L, 2L)), list(value = 202L, x = c(201L, 3L)))
  expect_identical(after("u", as.raw(1:2)), list(value = 3L, x = as.raw(2:3)))
  expect_identical(after("u", "A"), list(value = 65L, x = "B"))
  expect_identical(after("s", c(6e4, 1)), list(value = 60001L, x = c(60001L, 2L)))
  expect_identical(after("e", c(1, 0, 1))$value, 2L)
  expect_error(after("b", NA), "TRUE or FALSE")
  expect_error(after("c", 300), "fits in 8 bits")
  expect_identical(run(module$byte, c(1L, 7L), 4), 7L)
  expect_identical(run(module$corner, matrix(1:4, 2)), 4L)
  expect_identical(run(module$inner, list(TRUE, c(FALSE, TRUE))), 1L)
  expect_identical(run(module$second, c(1, 2, 3, 4)), 4)
  expect_identical(run(module$second, list(list(1, 2), list(y = 4, x = 3))), 4)
})

test_that("a wrapped vector stays where it is while the routine runs R code", {
  module <- sourceModule(
    "#include <Rinternals.h>",
    "double sum(const double *x, SEXP same, int n) {",
    "  REAL(same)[0] = 0; R_gc();",
    "  for (int i = 0; i < 4; i++) { SEXP y = allocVector(REALSXP, n);",
    "    for (int j = 0; j < n; j++) REAL(y)[j] = -1; }",
    "  return x[1] + x[n - 1]; }"
  )
  wrapped <- function() {
    holder <- list(v = rep(1, 5e6))
    shared <- holder$v
    dim(shared) <- c(1250000, 4)
    shared
  }
  x <- wrapped()
  expect_identical(run(module$sum, x, x, length(x)), 2)
})

test_that("integers used as unsigned come back with the values that the routine left", {
  module <- sourceModule(
    "void add(unsigned *x, unsigned by) { x[0] += by; }",
    "void rows(unsigned (*x)[2], unsigned by) { x[0][0] += by; }",
    "typedef unsigned wide __attribute__((aligned(64)));",
    "void aligned(wide *x, unsigned by) { x[0] += by; }"
  )
  for (name in c("add", "rows", "aligned")) {
    after <- function(by) run(module[[name]], x = c(a = 1L, b = 2L), by, .all = TRUE)$x
    expect_identical(after(5), c(a = 6L, b = 2L))
    expect_identical(after(2^31 - 1), c(a = 2^31, b = 2))
    expect_identical(after(4e9), c(a = 4e9 + 1, b = 2))
  }
})
