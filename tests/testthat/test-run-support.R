test_that("C rounds a product before it adds, unless it was compiled to fuse them", {
  skip_if_not(R.version$arch == "x86_64")
  source <- c(
    "double f(double a, double b, double c) { return a * b + c; }",
    "void each(double *x, int n) { for (int i = 0; i < n; i++) x[i] = x[i] * 10 - 1; }",
    'int has_fma(void) { return !!__builtin_cpu_supports("fma"); }'
  )
  for (flags in list(character(), "-frounding-math")) {
    module <- sourceModule(source, flags = flags)
    expect_identical(run(module$f, 0.1, 10, -1), 0)
    expect_identical(run(module$each, x = 1:99 / 990, 99, .all = TRUE)$x, 1:99 / 990 * 10 - 1)
  }
  skip_if_not(run(module$has_fma) == 1L)
  expect_identical(run(sourceModule(source, flags = "-mfma")$f, 0.1, 10, -1), 2^-54)
})

test_that("the compiler's support routines link", {
  module <- sourceModule(
    "double rest(double a, double b) { return (__int128)a % (__int128)b; }",
    "double quotient(double a, double b) { return (__int128)a / (__int128)b; }",
    "double power(double x, int n) { return __builtin_powi(x, n); }",
    "double half(double x) { volatile _Float16 y = x; return y; }",
    "double brain(double x) { volatile __bf16 y = x; return y; }"
  )
  expect_identical(c(run(module$rest, 2^100, 7), run(module$quotient, 2^100, 8)), c(2, 2^97))
  expect_identical(c(run(module$power, 2, 10), run(module$half, 2049)), c(1024, 2048))
  # A bfloat has 8 significant bits.
  x <- c(257, 259, 257 + 2^-40, -259 + 2^-40, 1e300, NaN)
  expect_identical(vapply(x, makeRFunction(module$brain), 0), c(256, 260, 258, -258, Inf, NaN))
})

test_that("code can ask what the CPU has, and have a version chosen for it", {
  skip_if_not(R.version$arch == "x86_64" && file.exists("/proc/cpuinfo"))
  features <- c("sse2", "avx2", "avx512f", "gfni")
  module <- sourceModule(
    sprintf('int %1$s(void) { return !!__builtin_cpu_supports("%1$s"); }', features),
    "typedef struct { long a, b, c; } big;",
    '__attribute__((target_clones("avx2", "default"))) big last(big x) { x.a = x.c; return x; }',
    "long chosen(long n) { return last((big){1, 2, n}).a; }"
  )
  present <- scan("/proc/cpuinfo", "", quote = "", quiet = TRUE)
  for (name in features) expect_identical(run(module[[name]]) == 1L, name %in% present, info = name)
  expect_identical(run(module$chosen, 9), 9)
})

test_that("getNativeSymbolInfo() finds the routines of the process", {
  llvmAddSymbol(llvmr_test_sine = getNativeSymbolInfo("sin"))
  expect_identical(run(Function("llvmr_test_sine", DoubleType, list(DoubleType)), 1), sin(1))
})

test_that("an R function is all.equal() to its restored copy, and not to another routine's", {
  module <- irModule("define i32 @f(i32 %x) { ret i32 %x }", "define i32 @g(i32 %x) { ret i32 0 }")
  before <- makeRFunction(module$f)
  after <- unserialize(serialize(before, NULL))
  expect_identical(c(before(3L), after(3L)), c(3L, 3L))
  expect_true(all.equal(before, after))
  expect_false(isTRUE(all.equal(before, makeRFunction(module$g))))
})
