call0 <- function(module, name) as(module[[name]], "function")()

test_that("a routine from a C file can be called, and keeps its parameter names", {
  module <- compileToIR(examplePath("convolve.c"))
  expect_identical(names(module$kernel), c("signal", "weights"))
  convolution <- as(module$kernel, "function")(c(1, 2, 3), c(0.5, 2))
  expect_equal(convolution, stats::convolve(1:3, c(2, 0.5), type = "open"))
  expect_no_match(showModule(module, TRUE), "optnone|noinline")
})

test_that("C and C++ files are linked, with flags that stay text", {
  root <- localPackage(
    "a b.c" = c("int other(void);", "int sum(void) { return sizeof TEXT + other(); }"),
    "$(c)'.cpp" = "extern \"C\" int other() { return static_cast<int>(100.5); }",
    folder = "d\u00e9j\u00e0 \"vu\"; %s"
  )
  files <- list.files(root, "\\.c", full.names = TRUE)
  for (level in c(0, 2)) {
    module <- compileToIR(files, "-DTEXT=\"'; $(x) `y`\"", optimize = level)
    expect_identical(call0(module, "sum"), 112L)
  }
})

test_that("a package is built as R builds it, and is left as it was", {
  root <- localPackage(
    DESCRIPTION = c("Package: sample", "LinkingTo: cli (>= 1.0),", "  absent"),
    configure = c("#!/bin/sh", "sed s/@N@/1/ src/Makevars.in > src/Makevars"),
    "src/Makevars.in" = c(
      "PKG_CPPFLAGS = -DN=@N@ -I../inst/include",
      "PKG_CFLAGS = $(SHLIB_OPENMP_CFLAGS) -O3 -Werror",
      "OBJECTS = main.o sub/part.o",
      "$(SHLIB): lib/libextra.a",
      "lib/libextra.a: lib/extra.o",
      "\t$(AR) rcs $@ lib/extra.o"
    ),
    "inst/include/ten.h" = "#define TEN 10",
    "src/main.c" = c(
      "#include <Rinternals.h>", "#include <cli/progress.h>", "#include <ten.h>",
      "old() { return N + TEN + part() + extra(); }"
    ),
    "src/main.o" = "left by an earlier build",
    "src/unused.c" = "not C",
    "src/sub/part.c" = "int part(void) { return 100; }",
    "src/lib/extra.c" = "int extra(void) { return 1000; }",
    folder = "my 'package'"
  )
  contents <- function() tools::md5sum(list.files(root, recursive = TRUE, full.names = TRUE))
  before <- contents()
  expect_identical(call0(compileToIR(root), "old"), 1111L)
  expect_identical(contents(), before)
})

test_that("a tarball, a Makefile and a C++ standard are understood", {
  root <- localPackage(
    "src/Makevars" = "CXX_STD = CXX17",
    "src/a.cpp" = "extern \"C\" int standard() { return __cplusplus; }"
  )
  tarball <- withr::local_tempfile(fileext = ".tar.gz")
  withr::with_dir(dirname(root), utils::tar(tarball, "sample", "gzip", tar = "internal"))
  expect_identical(call0(compileToIR(tarball), "standard"), 201703L)

  root <- localPackage(
    "src/Makefile" = c("all:", "\t$(CC) -DN=7 -c deep/a.c"),
    "src/deep/a.c" = "int seven(void) { return N; }"
  )
  expect_identical(call0(compileToIR(root), "seven"), 7L)
})

test_that("failures name their cause", {
  root <- localPackage("src/a.c" = "int a(void) { return \"%s\" +; }", "src/b.c" = "int b;")
  expect_error(compileToIR(root), "a.c:1:.*expected expression", class = "LLVMBuildError")
  root <- localPackage(configure = c("echo no libfoo", "exit 1"))
  expect_error(compileToIR(root), "no libfoo", class = "LLVMBuildError")
  root <- localPackage("src/a.f" = "      end", "src/b.c" = "int b(void) { return 2; }")
  expect_warning(module <- compileToIR(root), "Fortran.*src/a.f")
  expect_identical(call0(module, "b"), 2L)

  damaged <- withr::local_tempfile(fileext = ".tar.gz", lines = strrep("x", 2000))
  expect_error(compileToIR(damaged), class = "LLVMFileError")
  expect_error(compileToIR(file.path(root, "src")), "DESCRIPTION", class = "LLVMFileError")
  expect_error(compileToIR("absent.c"), "absent.c", class = "LLVMFileError")
  expect_error(compileToIR(file.path(root, "DESCRIPTION")), class = "LLVMArgumentError")
  expect_error(compileToIR(root, optimize = 4), class = "LLVMArgumentError")
})

test_that("a build leaves no files, and the random numbers as they were", {
  withr::local_seed(1)
  before <- list(.Random.seed, list.files(tempdir()))
  compileToIR(examplePath("tally"))
  expect_identical(list(.Random.seed, list.files(tempdir())), before)
})

test_that("a C++ exception that a routine lets out is an R error", {
  root <- localPackage("x.cpp" = c(
    "#include <stdexcept>",
    'extern "C" int f(int k) {',
    '  if (k > 1) throw k; if (k) throw std::runtime_error("%s!"); return 7; }'
  ))
  f <- as(compileToIR(file.path(root, "x.cpp"))$f, "function")
  expect_error(f(1L), "exception: %s!", fixed = TRUE, class = "ExecutionEngineError")
  expect_error(f(2L), "no std::exception", class = "ExecutionEngineError")
  expect_identical(f(0L), 7L)
})

test_that("a call from R follows the types in the source", {
  root <- localPackage("x.c" = c(
    "struct pair { int a, b; }; struct big { double a, b, c; };",
    "struct pair make(int a) { return (struct pair){a, 2}; }",
    "int first(struct pair p) { return p.a; }",
    "double third(struct big b) { return b.c; }",
    "unsigned same(unsigned x) { return x; }"
  ))
  module <- compileToIR(file.path(root, "x.c"))
  expect_identical(.llvm(module$make, 1L), list(a = 1L, b = 2L))
  expect_identical(.llvm(module$first, list(1L, 2L)), 1L)
  expect_identical(.llvm(module$third, list(1, 2, 3)), 3)
  expect_identical(.llvm(module$same, 4e9), 4e9)
})

test_that("many files link in order, with what they share defined once", {
  folder <- withr::local_tempdir()
  files <- file.path(folder, paste0("part", 1:4, ".cpp"))
  for (i in 1:4) {
    writeLines(con = files[[i]], c(
      "struct Counter { int count; int next() { return ++count; } };",
      "inline Counter &shared() { static Counter counter; return counter; }",
      sprintf("static int own() { return %d; }", i),
      sprintf("extern \"C\" int part%d();", i + 1L),
      sprintf(
        "extern \"C\" int part%d() { shared().next(); return own() + 10 * %s; }",
        i, if (i < 4L) sprintf("part%d()", i + 1L) else "shared().count"
      )
    ))
  }
  module <- compileToIR(files)
  expect_true(verifyModule(module))
  expect_identical(grep("^part", names(module), value = TRUE), paste0("part", 1:4))
  expect_identical(run(module$part1), 44321L)
})
