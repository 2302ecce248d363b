viewed <- cModule(
  "#include <string.h>",
  "static SEXP make(int n) { return allocVector(REALSXP, n); }",
  "static double half(double x) { return x / 2; }",
  "SEXP params(SEXP i, SEXP r, SEXP v, SEXP guarded, SEXP p, SEXP unused) {",
  "  if (!isString(guarded)) error(\"not a string\");",
  "  R_ExternalPtrAddr(p); coerceVector(v, REALSXP);",
  "  return make(INTEGER(i)[0] + half(asReal(r)));",
  "}",
  "SEXP cases(SEXP x) {",
  "  double sum = 0;",
  "  switch (TYPEOF(x)) {",
  "  case REALSXP: for (int i = 1; i < LENGTH(x); i++) sum += REAL(x)[i];",
  "  case INTSXP: return ScalarReal(sum);",
  "  }",
  "  return x;",
  "}",
  "SEXP labelled(SEXP x) {",
  "  const char *names[] = {\"u\", \"v\", \"\"};",
  "  SEXP list = PROTECT(mkNamed(VECSXP, names));",
  "  SET_VECTOR_ELT(list, 0, make(LENGTH(x)));",
  "  setAttrib(list, R_ClassSymbol, mkString(\"pair\"));",
  "  UNPROTECT(1); return list;",
  "}",
  "SEXP outer(SEXP args) {",
  "  return params(CADR(args), CADDR(args), args, mkString(\"\"), CADDDR(args), args); }",
  "void plain(double *x) { x[0] = 1; }"
)

test_that("parameters have NativeCodeAnalysis's forms", {
  types <- inferParamTypes(viewed$params)
  expect_identical(types$i, c(INTSXP = "integer"))
  expect_identical(unclass(types$r), list(type = c(Rf_asReal = 14L), length = 1L))
  expect_identical(unclass(types$v), list(type = c(numeric = 14L), length = NA))
  expect_identical(types$guarded, "Rf_isString")
  expect_identical(
    lapply(types[c("p", "unused")], class), list(p = "RExternalPtrType", unused = "ANY")
  )
  expect_identical(inferParamType(viewed$params$i), types$i)
  expect_identical(inferExternalParamTypes(viewed$outer), unname(types[c("i", "r", "p")]))
  expect_identical(
    testType(viewed$params)[c("i", "guarded")], list(i = character(), guarded = "Rf_isString")
  )
  expect_true(attr(inferParamTypes(viewed$plain), "isPointer")[[1L]])
})

test_that("single uses, switches and ranges are listed", {
  uses <- compParamType(viewed$params$r)$uses
  expect_match(names(uses), "call double @Rf_asReal")
  expect_identical(uses[[1L]]$type, c("REALSXP", "Scalar"))
  expect_identical(findSEXPTypesFromSwitch(viewed$cases$x), list(c(14L, 13L)))
  expect_identical(findSEXPTypesFromSwitch(viewed$params$i), integer())
  expect_identical(inferLength(viewed$cases$x), list(list(start = 1L, end = quote(length(x) - 1))))
})

test_that("results have NativeCodeAnalysis's forms", {
  list <- getRReturnTypes(viewed$labelled)
  expect_identical(
    list[c("type", "length", "names")],
    list(type = c(VECSXP = "list"), length = 2L, names = c("u", "v"))
  )
  expect_s3_class(list$elTypes[[1L]]$length, "LengthOf")
  value <- getReturnValues(viewed$labelled)[[1L]]
  expect_identical(getReturnClass(value), "pair")
  expect_identical(getCallType(value)$names, c("u", "v"))
  expect_identical(getReturnValueNames(viewed$labelled), list(entry = c("u", "v")))
  expect_identical(returnsArg(viewed$cases), structure(TRUE, params = "x"))
  expect_false(returnsArg(viewed$labelled))
})

test_that("only the returns of the given blocks count", {
  module <- irModule(
    "declare ptr @Rf_ScalarInteger(i32)", "define ptr @f(ptr %x, i1 %c) {",
    "br i1 %c, label %a, label %b",
    "a: ret ptr %x", "b: %y = call ptr @Rf_ScalarInteger(i32 1)", "ret ptr %y", "}"
  )
  expect_named(getReturnInstructions(module$f), c("a", "b"))
  expect_identical(format(compReturnType(module$f, blocks = getBlocks(module$f)["b"])), "1L")
  expect_error(
    compReturnType(module$f, blocks = getBlocks(viewed$cases)), class = "LLVMArgumentError"
  )
})

test_that("routines, calls and instructions are found", {
  expect_named(
    findDotCallRoutines(viewed), c("params", "cases", "labelled", "outer"), ignore.order = TRUE
  )
  expect_identical(getRErrorMessages(viewed)$params, "not a string")
  expect_identical(getCalledRoutines(viewed$outer)[c(1L, 5L)], c("CADR", "params"))
  expect_identical(getCalledFunctions(viewed)$make, "Rf_allocVector")
  expect_length(getCallsTo(viewed, "make"), 2L)
  expect_named(findFunUses("half", viewed), c("params", "outer"))
  expect_named(findFunUses(viewed$half, recursive = FALSE), "params")
  expect_length(findInstructions(viewed$plain, is, "StoreInst"), 2L)
  expect_length(findTerminators(viewed$cases, is, "SwitchInst"), 1L)
  edges <- callGraph(viewed, adjacency = TRUE)
  expect_setequal(
    paste(edges$from, edges$to), c("params half", "params make", "labelled make", "outer params")
  )
  skip_if_not_installed("igraph")
  expect_equal(igraph::ecount(callGraph(viewed)), 4)
})

test_that("native calls are found in R code", {
  file <- file.path(withr::local_tempdir(), "code.R")
  writeLines(
    c("f <- function(x, n = .C('count')) {", "x[, 1]; base::.Call(C_fit, .External(ext, x))", "}"),
    file
  )
  expect_identical(getNativeCalls(dirname(file)), `names<-`(list(c("count", "C_fit", "ext")), file))
  expect_identical(mapRoutineName("C_cor", "stats"), "cor")
  expect_identical(mapRoutineName("unknown", "stats"), "unknown")
})

test_that("every argument that a .External routine takes has an entry", {
  module <- cModule(
    "SEXP first(SEXP args) { return CADR(args); }",
    "static SEXP next(SEXP *args) { *args = CDR(*args); return CAR(*args); }",
    "SEXP second(SEXP args) { next(&args); return list1(next(&args)); }"
  )
  expect_length(inferExternalParamTypes(module$first), 1L)
  expect_length(inferExternalParamTypes(module$second), 2L)
})

test_that("the reads of a .C routine's arrays have their ranges", {
  module <- cModule(
    "void total(const double *x, int *n, double *out) {",
    "  double sum = 0; for (int i = 0; i < *n; i++) sum += x[i];",
    "  *out = sum; }"
  )
  expect_equal(inferLength(module$total$x), list(list(start = 0, end = quote(n[[1]] - 1))))
  expect_length(inferLength(module$total$out), 0L)

  # A write in the loop leaves the bound known only if it cannot be to that bound.
  readsOf <- function(type) {
    loop <- "void f(double *x, int *n, %s *out) { for (int i = 0; i < *n; i++) *out += x[i]; }"
    inferLength(cModule(sprintf(loop, type))$f$x)
  }
  expect_equal(readsOf("double"), list(list(start = 0, end = quote(n[[1]] - 1))))
  expect_equal(readsOf("int"), list(list(start = 0, end = NA)))
})
