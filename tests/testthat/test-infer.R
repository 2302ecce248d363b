test_that("vectors have their types and sizes, and real calls agree", {
  expectIdioms("vectors.c")
  expectIdioms("set-length.c", run = getRversion() < "4.6")
})

test_that("lists and other objects are described, and real calls agree", {
  expectIdioms("lists.c")
})

test_that("parameters have their types and other demands", {
  expectIdioms("parameters.c", 0L)
})

test_that("Rcpp and cpp11 are seen through", {
  for (library in c("Rcpp", "cpp11")) {
    headers <- system.file("include", package = library)
    skip_if(!nzchar(headers), paste(library, "is not installed"))
    expectIdioms(paste0(tolower(library), ".cpp"), 0L, paste0("-I", headers), run = FALSE)
  }
})

test_that("a literal is followed through a std::string of either library", {
  expectIdioms("strings.cpp", 0L, run = FALSE)
  probe <- withr::local_tempfile(fileext = ".cpp", lines = "#include <string>")
  built <- tryCatch(compileToIR(probe, "-stdlib=libc++"), LLVMBuildError = function(e) NULL)
  skip_if(is.null(built), "libc++ is not installed")
  expectIdioms("strings.cpp", 0L, "-stdlib=libc++", run = FALSE)
})

test_that("the check of a value against a type can fail", {
  module <- cModule(
    "SEXP two(SEXP x) { return allocVector(REALSXP, 2); }",
    "SEXP same(SEXP x) { return allocVector(REALSXP, LENGTH(x)); }"
  )
  expect_true(returnsItsType(module$two, list(1:2), compReturnType(module$same)))
  expect_false(returnsItsType(module$two, list(1:3), compReturnType(module$same)))
})

test_that("types have their classes, fields and plain form", {
  module <- compileToIR(test_path("infer", c("vectors.c", "lists.c")))
  matrix <- compReturnType(module$through_a_helper)
  expect_s3_class(matrix, "RMatrix")
  expect_identical(matrix$dims, list(nrow = quote(nrow(x)), ncol = quote(k[[1]])))

  list <- compReturnType(module$out_of_order)
  expect_identical(list$elNames, list(c("n", "values")))
  expect_identical(attr(list, "RClassLabels"), c("fit", "list"))
  expect_s3_class(list$els[[1]], "RScalar")
  expect_identical(alternatives(list), list(list(
    type = "VECSXP", length = 2L, names = c("n", "values"), class = c("fit", "list"),
    elements = list(
      list(list(type = "INTSXP", length = 1L)),
      list(list(type = "REALSXP", length = quote(length(x))))
    )
  )))

  twin <- compReturnType(module$type_of_another)
  expect_s3_class(twin, "SameRTypeAs")
  expect_identical(twin$type$of$as, module$type_of_another$x)

  union <- compReturnType(module$constants)
  expect_identical(
    vapply(union, function(member) class(member)[[1]], ""), c("RNULL", "Constant", "Constant")
  )
  expect_identical(union[[2]]$value, 1.5)
  expect_identical(
    compReturnType(module$external_pointer)[c("tag", "allocated")],
    list(tag = "counter", allocated = TRUE)
  )
  expect_identical(compReturnType(module$instance)$slots$balance$value, 0)
})

test_that("an attribute whose name is one of several gives each", {
  module <- cModule(
    "SEXP f(SEXP flag) {",
    "  SEXP x = PROTECT(allocVector(INTSXP, 2));",
    "  setAttrib(x, install(asLogical(flag) ? \"left\" : \"right\"), ScalarReal(1));",
    "  UNPROTECT(1); return x;",
    "}"
  )
  expect_identical(
    vapply(compReturnType(module$f)$attributes, format, ""),
    c(left = "NULL | 1", right = "NULL | 1")
  )
})

test_that("ANY says why and where, and a routine with no body warns", {
  module <- cModule(
    "SEXP elsewhere(void); extern SEXP cache;",
    "SEXP evaluates(SEXP x) { return eval(x, R_GlobalEnv); }",
    "SEXP declared(void) { return elsewhere(); }",
    "SEXP global(void) { return cache; }"
  )
  expect_match(compReturnType(module$evaluates)$reason, "value of R code.*[.]c:3")
  expect_s3_class(compReturnType(module$declared), c("Unknown", "ANY", "RType"), exact = TRUE)
  expect_identical(compReturnType(module$global)$name, "cache")
  expect_warning(expect_null(compReturnType(module$elsewhere)), "`elsewhere`")
})

test_that("a change to the module is seen", {
  module <- irModule(
    "declare ptr @make()", "define ptr @f() {", "%x = call ptr @make()", "ret ptr %x", "}"
  )
  expect_s3_class(compReturnType(module$f), "Unknown")
  ir <- IRBuilder(Block(module$make))
  createReturn(
    ir, createCall(ir, Function("Rf_ScalarInteger", SEXPType, list(Int32Type), module), 7L)
  )
  expect_identical(compReturnType(module$f)$value, 7L)
})

test_that("a table of files leads to callees at any depth", {
  dir <- withr::local_tempdir()
  first <- cModule("SEXP second(int);", "SEXP first(SEXP x) { return second(LENGTH(x)); }")
  writeBitcode(
    cModule("SEXP third(int);", "SEXP second(int n) { return third(n + 1); }"),
    file.path(dir, "b.bc")
  )
  writeBitcode(
    cModule("SEXP third(int n) { return allocVector(RAWSXP, n); }"), file.path(dir, "c.bc")
  )
  toc <- mkRoutineFileTOC(dir)
  expect_identical(
    toc, data.frame(routine = c("second", "third"), file = file.path(dir, c("b.bc", "c.bc")))
  )
  expect_identical(format(compReturnType(first$first, toc = toc)), "raw[length(x) + 1]")
  expect_identical(format(compReturnType(first$second, toc = toc)), "raw[n + 1]")
  expect_s3_class(compReturnType(first$first), "Unknown")
})

test_that("long chains of calls, and calls that double at each step, end", {
  depth <- 1500L
  module <- cModule(
    "static SEXP f0(SEXP x, int k) { return allocVector(INTSXP, LENGTH(x)); }",
    sprintf("static SEXP f%d(SEXP x, int k) { return f%d(x, 0); }", 1:depth, 1:depth - 1L),
    sprintf("SEXP deep(SEXP x) { return f%d(x, 0); }", depth),
    "static SEXP g0(unsigned k) { return ScalarReal(k); }",
    sprintf("static SEXP g%1$d(unsigned k) { g%2$d(2 * k); return g%2$d(2 * k + 1); }", 1:24, 0:23),
    "SEXP wide(void) { return g24(0); }"
  )
  expect_identical(format(compReturnType(module$deep)), "integer[length(x)]")
  expect_identical(compReturnType(module$wide)$type, "REALSXP")
})

test_that("many sizes print as one when any size is possible too", {
  module <- cModule(
    "int any(void);",
    "SEXP f(SEXP x) {",
    "  switch (any()) {",
    "  case 0: return allocVector(RAWSXP, LENGTH(x));",
    "  case 1: return allocVector(RAWSXP, nrows(x));",
    "  case 2: return allocVector(RAWSXP, ncols(x));",
    "  default: return allocVector(RAWSXP, any());",
    "}}"
  )
  type <- compReturnType(module$f)
  expect_length(alternatives(type), 4L)
  expect_identical(format(type), "raw")
})

test_that("a limit that is hit is counted", {
  hits <- function() with(.Call(llvmr:::C_limit_hits), hits[limit == "LISTED"])
  listOf <- function(n) {
    compReturnType(cModule(sprintf("SEXP f(void) { return allocVector(VECSXP, %d); }", n))$f)
  }
  before <- hits()
  expect_length(listOf(3L)$els, 3L)
  expect_identical(hits(), before)
  expect_length(listOf(600L)$els, 0L)
  expect_gt(hits(), before)
})
