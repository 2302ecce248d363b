test_that("calls in R code are held against the routines", {
  root <- localPackage(
    NAMESPACE = "useDynLib(sample, alias = plain, .registration = TRUE, .fixes = 'C_')",
    "src/a.c" = c(
      "#include <Rinternals.h>", "#include <R_ext/Rdynload.h>",
      "SEXP first(SEXP x, SEXP y) { return ScalarReal(REAL(x)[0] + asReal(y)); }",
      "SEXP plain(void) { return R_NilValue; }",
      "void scale(double *x) { *x *= 2; }",
      "static R_CallMethodDef calls[] = {{\"head\", (DL_FUNC) first, 2}, {0}};",
      "static R_CMethodDef others[] = {{\"scale\", (DL_FUNC) scale, 1}, {0}};",
      "void R_init_sample(DllInfo *dll) { R_registerRoutines(dll, others, calls, 0, 0); }"
    ),
    "R/a.R" = c(
      "function(x, C_chosen, ...) {",
      "  .Call(C_head, as.double(x), 1L, PACKAGE = 'sample')",
      "  .Call(C_head, x) # error: call-mismatch",
      "  .Call(C_head, c(1L, -2L), 1) # error: call-mismatch",
      "  .Call(C_head, ...)",
      "  .Call(C_haed, x, 1) # error: call-mismatch",
      "  .Call(C_chosen, x)",
      "  .Call('elsewhere', PACKAGE = 'stats')",
      "  base::.Call(alias, x) # error: call-mismatch",
      "  .Call(C_scale, x) # error: call-mismatch",
      "  .C(C_scale, x = 1, NAOK = TRUE)",
      "  .C(C_scale, x = 1L) # error: call-mismatch",
      "  .Call('absent') # llvmr-ignore: call-mismatch",
      "}"
    )
  )
  expectMarkedFindings(root, file.path(root, "R", "a.R"))
})

for (case in list.files(test_path("calls"), "\\.R$")) {
  test_that(paste("the findings are those marked in", case), {
    root <- callingPackage(readLines(test_path("calls", case)))
    expectMarkedFindings(root, file.path(root, "R", "a.R"), callFindings(root))
  })
}

test_that("a finding tells where the value came from", {
  root <- callingPackage(c(
    "inner <- function(count) .Call('takes_integer', count)",
    "outer <- function(x) {",
    "  n <- length(x) - 1",
    "  inner(n)",
    "}",
    "apiSum <- function(x) .Call('takes_double', x)",
    "fit <- function() .Call('gives_list')$coefs",
    "count <- function(k = 0L) .Call('writes', k)"
  ))
  expect_snapshot(callFindings(root))
})

test_that("an exported function is one finding, however many routines get its arguments", {
  root <- callingPackage(c(
    "apiBoth <- function(x, n) {",
    "  .Call('takes_double', x)",
    "  .Call('takes_integer', n)",
    "}"
  ))
  findings <- callFindings(root)
  expect_identical(findings$line, 2L)
  expect_identical(attr(findings, "others")$line, 3L)
})

test_that("an import hides a base function, and dispatch checks a method's first argument", {
  root <- callingPackage(
    c(
      "f <- function(x) .Call('takes_double', nrow(x))",
      "g <- function(x) .Call('takes_double', base::nrow(x)) # error: call-mismatch",
      "print.thing <- function(x, ...) .Call('takes_double', x)",
      "format.thing <- function(x, w, ...) .Call('takes_double', w) # warning: call-mismatch",
      "total <- function(x) UseMethod('total')",
      "total.default <- function(x) .Call('takes_double', x) # warning: call-mismatch",
      "`odd name` <- function(x) .Call('takes_double', x) # warning: call-mismatch"
    ),
    namespace = c(
      "if (TRUE) { importFrom(other, nrow) }", "S3method(print, thing)", "S3method(format, thing)",
      "S3method(total, default)", "export(total, 'odd name')", "exportPattern('(')"
    )
  )
  expectMarkedFindings(root, file.path(root, "R", "a.R"), callFindings(root))
})

test_that("a routine that nothing calls is a note, unless calls may be unseen", {
  names <- c("called", "passed", "dead", "helper", "lent", "idle")
  files <- list(
    NAMESPACE = "useDynLib(sample, .registration = TRUE, .fixes = 'C_')",
    "src/a.c" = c(
      "#include <Rinternals.h>", "#include <R_ext/Rdynload.h>",
      sprintf("SEXP %s(void) { return R_NilValue; }", names[-1L]),
      "SEXP called(void) { return helper(); }",
      "static R_CallMethodDef calls[] = {", sprintf('{"%1$s", (DL_FUNC) %1$s, 0},', names), "{0}};",
      "void R_init_sample(DllInfo *dll) {",
      "  R_registerRoutines(dll, 0, calls, 0, 0);",
      '  R_RegisterCCallable("sample", "lent", (DL_FUNC) lent);',
      "}"
    ),
    "R/a.R" = c(
      "idle <- function() .Call(C_called)", "f <- function() list(idle, C_passed)",
      "if (FALSE) .Call(C_dead)"
    )
  )
  root <- do.call(localPackage, files)
  findings <- checkPackage(root)
  expect_identical(paste(findings$severity, findings$routine, findings$line), "note idle 7")

  for (unseen in c("g <- function(x) .Call(paste0('id', x))", "do.call(.Call, list())", "((")) {
    writeLines(unseen, file.path(root, "R", "b.R"))
    expect_false("call-mismatch" %in% checkPackage(root)$rule, label = unseen)
  }
})

test_that(".Fortran calls are held against the interfaces that the compiler prints", {
  root <- localPackage(
    NAMESPACE = "useDynLib(sample)",
    "src/a.f" = paste("     ", c(
      "subroutine total(x, n, s)", "integer n", "double precision x(n), s", "s = sum(x)", "end"
    )),
    "src/b.c" = "void in_c_(int *n) { *n = 0; }",
    "R/a.R" = c(
      "f <- function(x) {",
      "  x <- as.double(x)",
      "  .Fortran('TOTAL', x, length(x), s = 0)$s",
      "  .Fortran('total', x, length(x)) # error: call-mismatch",
      "  .Fortran('Total', x, length(x) - 1, s = 0) # error: call-mismatch",
      "  .Fortran('total', x, length(x), s = 0, NAOK = TRUE)$sum # error: call-mismatch",
      "  .Fortran('totals', x) # error: call-mismatch",
      "  .Fortran('in_c', 1L)",
      "  .Fortran('in_c', 1) # error: call-mismatch",
      "}"
    )
  )
  skip_if(nrow(analyzePackage(root)) < 2L, "R's Fortran compiler prints no prototypes")
  expectMarkedFindings(root, file.path(root, "R", "a.R"), callFindings(root))
})

test_that("a name that is registered for another interface is found if R looks up symbols", {
  for (isDynamic in c(TRUE, FALSE)) {
    root <- localPackage(
      NAMESPACE = "useDynLib(sample, .registration = TRUE, .fixes = 'C_')",
      "src/a.c" = c(
        "#include <Rinternals.h>", "#include <R_ext/Rdynload.h>", "SEXP same(SEXP x) { return x; }",
        "static R_CMethodDef others[] = {{\"same\", (DL_FUNC) same, 1}, {0}};",
        "void R_init_sample(DllInfo *dll) {", "  R_registerRoutines(dll, others, 0, 0, 0);",
        sprintf("  R_useDynamicSymbols(dll, %s);", isDynamic), "}"
      ),
      "R/a.R" = c("f <- function() .Call('same', 1)", "g <- function() .Call(C_same, 1)")
    )
    expect_identical(callFindings(root)$line, if (isDynamic) 2L else 1:2)
  }
})

test_that("single precision needs as.single(), in C and in Fortran", {
  skipWithoutGfortran()
  root <- localPackage(
    NAMESPACE = "useDynLib(sample)",
    "src/a.f" = paste("     ", c(
      "subroutine halve(x)", "x = x / 2", "end", "subroutine pass(x)", "call other(x)", "end"
    )),
    "src/b.c" = c("void narrow(float *x) { *x = 0; }", "void wide(double *x) { *x = 0; }"),
    "R/a.R" = c(
      "f <- function(x) {",
      "  .Fortran('halve', as.double(x)) # error: call-mismatch",
      "  .Fortran('halve', as.single(x))",
      "  .Fortran('pass', 1)",
      "  .C('narrow', 1) # error: call-mismatch",
      "  .C('narrow', single(1))",
      "  .C('narrow', matrix(as.single(x)))",
      "  .C('narrow', structure(1, Csingle = TRUE))",
      "  .C('wide', single(1)) # error: call-mismatch",
      "  .C('wide', as.double(single(1)))",
      "  y <- 1; attr(y, 'Csingle') <- TRUE; .C('narrow', y)",
      "  y <- 1; storage.mode(y) <- 'single'; .C('narrow', y)",
      "}"
    )
  )
  expectMarkedFindings(root, file.path(root, "R", "a.R"), callFindings(root))
})

test_that("a wrapper's types are still followed after many calls with other constants", {
  root <- callingPackage(c(
    "g <- function(x) .Call('takes_double', x)",
    "f <- function() {", sprintf("  g(%d)", 1:5000), "  g(1L)", "}"
  ))
  expect_identical(callFindings(root)$line, 5003L)
})

test_that("long and deep code is followed quickly, and deeper code gets a note", {
  wrong <- ".Call('takes_double', 1L)"
  root <- callingPackage(c(
    paste0("a <- function(x) ", strrep("if (x) 1 else ", 2000L), wrong),
    paste0("b <- function(x) ", strrep("for (i in x) ", 30L), "{ x <- c(x, 1); ", wrong, " }"),
    "c0 <- function(x) .Call('takes_double', x)",
    sprintf("c%d <- function(x) { c%2$d(x); c%2$d(x) }", 1:3000, 0:2999),
    "d <- function() c30(1L)",
    paste0("e <- function() ", strrep("1 + ", 6000L), wrong)
  ))
  findings <- checkPackage(root)
  findings <- findings[findings$file == "R/a.R", ]
  expect_identical(findings$line[findings$rule == "call-mismatch"], c(1L, 2L, 3004L, 3005L))
  expect_identical(findings$line[findings$rule == "not-checked"], 3005L)
})
