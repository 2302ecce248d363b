# The oracle is the running R: it installs the same package, with its own compilers.

# What `void answer(int *)` gives once R has installed the package.
installedAnswer <- function(root) {
  copy <- withr::local_tempdir()
  file.copy(root, copy, recursive = TRUE)
  library <- withr::local_tempdir()
  arguments <- c("--libs-only", "--no-test-load", "-l", library, file.path(copy, basename(root)))
  log <- withr::with_envvar(
    c(R_TESTS = "", R_DEFAULT_PACKAGES = "NULL"),
    tools::Rcmd(c("INSTALL", shQuote(arguments)), stdout = TRUE, stderr = TRUE)
  )
  if (!is.null(attr(log, "status"))) stop(paste(log, collapse = "\n"))
  path <- list.files(library, "^sample\\.so$", recursive = TRUE, full.names = TRUE)
  dll <- dyn.load(path)
  withr::defer(dyn.unload(path))
  .C(dll$answer, integer(4))[[1L]]
}

compiledAnswer <- function(root) .llvm(compileToIR(root)$answer, x = integer(4), .all = TRUE)$x

expectBuiltAsByR <- function(root) expect_identical(compiledAnswer(root), installedAnswer(root))

# Compilers that came before a standard's publication give it a version of their own.
standardSources <- list(
  "src/c.c" = c(
    "int cxx(void);",
    "void answer(int *x) {",
    "  x[0] = __STDC_VERSION__ > 201710 ? 23 : __STDC_VERSION__; x[1] = cxx();",
    "}"
  ),
  "src/cxx.cpp" = 'extern "C" int cxx() { return __cplusplus > 202002 ? 23 : __cplusplus; }'
)

localRequiring <- function(requirements, ..., scope = parent.frame()) {
  description <- c("Package: sample", "Version: 1.0", paste("SystemRequirements:", requirements))
  files <- c(list(DESCRIPTION = description, ...), standardSources)
  do.call(localPackage, c(files, scope = scope))
}

test_that("the standards are those that R takes from SystemRequirements", {
  skip_on_cran()
  expectBuiltAsByR(localRequiring("GNU make"))
  expectBuiltAsByR(localRequiring("libfoo (C++11 ABI), C++17, USE_C17"))
  expectBuiltAsByR(localRequiring("C++17, a C++20 compiler, USE_C99"))
  expectBuiltAsByR(localRequiring("USE_C99", "src/Makefile" = c(
    "sample.so: c.o cxx.o",
    "\t$(CC) -shared -o $@ c.o cxx.o"
  )))
})

test_that("a standard in CC is kept, and so is the default of R's compiler", {
  skip_on_cran()
  root <- localRequiring("GNU make")
  local({
    localMakevars("CC += -std=gnu99")
    expect_identical(compiledAnswer(root)[[1L]], 199901L)
  })
  wrapper <- withr::local_tempfile(lines = paste(shQuote(clangPath()), '-std=gnu11 "$@"'))
  localMakevars(paste("CC = sh", wrapper))
  expect_identical(compiledAnswer(root)[[1L]], 201112L)
})

test_that("C23 compiles, and so does the old C that it forbids", {
  localMakevars("CC += -std=gnu23")
  root <- localPackage(
    "src/new.c" = "constexpr int n = 2; int two(void) { int *p = nullptr; return n + !!p; }",
    "src/old.c" = "answer(x) int *x; { x[0] = two(); }"
  )
  expect_identical(compiledAnswer(root)[[1L]], 2L)
})

test_that("configure gets the variables that R gives it", {
  skip_on_cran()
  record <- withr::local_tempfile()
  variables <- c("CC", "CFLAGS", "CXX", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "FC", "R_INSTALL_PKG")
  root <- localRequiring("USE_C17", configure = c(
    "#!/bin/sh",
    sprintf("echo \"%s\" >> '%s'", paste0("$", variables, collapse = "|"), record)
  ))
  Sys.chmod(file.path(root, "configure"), "755")
  withr::local_envvar(CC = NA, CFLAGS = NA, CXX = NA, LDFLAGS = "-L/given")
  expectBuiltAsByR(root)
  seen <- readLines(record)
  expect_identical(seen[[1L]], seen[[2L]])
})

test_that("hidden folders, quoted flags, GCC's options and any environment are no obstacle", {
  headers <- localPackage("w.h" = "#define W 5", folder = "my headers")
  localMakevars(sprintf("CFLAGS += -isystem '%s' -fsanitize=undefined -funsigned-char", headers))
  withr::local_envvar(LLVMR_TEST_BYTES = rawToChar(as.raw(c(0x63, 0xe9))))
  root <- localPackage(
    configure = "printf %s \"$LLVMR_TEST_BYTES\" | wc -c > src/bytes.h",
    ".vendor/v.h" = "#define V 4",
    "src/Makevars" = c(
      "PKG_CFLAGS = -fno-gnu-unique -fipa-pta -mno-fancy-math-387 --param max-unroll-times=2",
      "a.o: made.h",
      "made.h:",
      "\t$(CC) $(PKG_CFLAGS) tool/make.c -o tool/make && tool/make > $@",
      ".DEFAULT_GOAL = all"
    ),
    "src/tool/make.c" = c("#include <stdio.h>", 'int main(void) { puts("#define MADE 6"); }'),
    "src/a.c" = c(
      '#include "../.vendor/v.h"', '#include "made.h"', "#include <w.h>",
      "void answer(int *x) { x[0] = V + W; x[1] = MADE; x[2] = (char) 200; x[3] =",
      '#include "bytes.h"',
      "; }"
    )
  )
  expect_identical(compiledAnswer(root), c(9L, 6L, 200L, 2L))
  expect_identical(checkPackages(examplePath("tally"))$status, "ok")
})

test_that("code for OpenMP is compiled and checked, and runs on one thread", {
  root <- localPackage(
    "src/Makevars" = "PKG_CFLAGS = -fopenmp",
    "src/a.c" = c(
      "#include <omp.h>",
      "#include <Rinternals.h>",
      "void answer(int *x) {",
      "  int threads = omp_get_max_threads();",
      "#pragma omp parallel num_threads(threads)",
      "  for (int i = omp_get_thread_num(); i < 4; i += threads) x[i] = i + 1;",
      "}",
      "SEXP threads(void) { return allocVector(INTSXP, omp_get_max_threads()); }",
      "SEXP leak(SEXP x) {",
      "#ifdef _OPENMP",
      "  if (omp_get_max_threads() > 1) PROTECT(x);",
      "#endif",
      "  return x;",
      "}"
    )
  )
  module <- compileToIR(root)
  expect_identical(.llvm(module$answer, x = integer(4), .all = TRUE)$x, 1:4)
  expect_no_match(format(compReturnType(module$threads)), "[1]", fixed = TRUE)
  findings <- checkPackage(root)
  expect_identical(findings$rule[findings$routine == "leak"], "protect-imbalance")
})
