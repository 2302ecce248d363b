test_that("a package prints as signatures, and can be saved", {
  signatures <- analyzePackage(examplePath("tally"))
  expect_identical(format(signatures), c(
    "running_sum(x: numeric) -> numeric[length(x)]",
    "distances(x: numeric, y: numeric) -> numeric matrix[length(x), length(y)]",
    "describe(x: numeric) -> list(count = integer[1], mean = numeric[1], sorted = logical[1])",
    "tally(codes: as.integer, bins: as.integer {scalar}) -> integer[bins[[1]]]"
  ))
  expect_identical(signatures$file, rep("src/tally.c", 4L))
  expect_output(print(signatures[1L, ]), "^# .Call src/tally.c:10\nrunning_sum")
  expect_output(print(signatures[c("name", "line")]), "running_sum +10")
  expect_identical(unserialize(serialize(signatures, NULL)), signatures)
})

test_that("every interface is listed, and files that fail are reported", {
  path <- localPackage(
    `src/init.c` = c(
      "#include <Rinternals.h>",
      "#include <R_ext/Rdynload.h>",
      "SEXP lost(SEXP); void fortran_(double *);",
      "static void scale(double *x, int *n, char **label) {}",
      "static SEXP hidden(SEXP x) { return lost(x); }",
      "static SEXP external(SEXP args) {",
      "  args = CDR(args);",
      "  return ScalarReal(REAL(CAR(args))[0] + asInteger(CADR(args)));",
      "}",
      "SEXP unregistered(void) { return R_NilValue; }",
      "SEXP uncalled(void) { return R_NilValue; }",
      "static const R_CMethodDef c[] = {{\"scale\", (DL_FUNC) scale, 3}, {0}};",
      "static const R_CallMethodDef call[] = {{\"C_shown\", (DL_FUNC) hidden, 1},",
      "  {\"lost\", (DL_FUNC) lost, 1}, {0}};",
      "static const R_FortranMethodDef fortran[] = {{\"fortran\", (DL_FUNC) fortran_, 1}, {0}};",
      "static const R_ExternalMethodDef ext[] = {{\"external\", (DL_FUNC) external, -1}, {0}};",
      "void R_init_sample(DllInfo *dll) { R_registerRoutines(dll, c, call, fortran, ext); }"
    ),
    `src/broken.c` = "SEXP lost(",
    `src/old.f` = c("      subroutine fortran(x)", "      end"),
    `R/code.R` = "f <- function() .Call(\"unregistered\")"
  )
  expect_warning(expect_warning(signatures <- analyzePackage(path), "`lost`"), "broken.c")
  expect_identical(
    signatures$name, c("scale", "C_shown", "lost", "fortran", "external", "unregistered")
  )
  expect_identical(signatures$symbol[[2L]], "hidden")
  expect_identical(
    signatures$interface, c(".C", ".Call", ".Call", ".Fortran", ".External", ".Call")
  )
  expect_identical(format(signatures)[c(1L, 5L)], c(
    "scale(x: numeric, n: logical | integer, label: character) -> list[3]",
    "external(..1: numeric {scalar}, ..2: as.integer {scalar}) -> numeric[1]"
  ))
  expect_output(
    print(signatures), "`lost`, which has no body here \\(src/init.c:5\\).*old.f \\(Fortran\\)"
  )
  expect_setequal(attr(signatures, "skipped")$reason, c("failed", "fortran"))
})

test_that("a package without native code has no rows", {
  expect_output(print(analyzePackage(localPackage())), "No native routines")
})

test_that("routines with no body give one warning, and the others are analysed", {
  root <- localPackage("src/init.c" = c(
    "#include <Rinternals.h>", "#include <R_ext/Rdynload.h>",
    "void scale_(double *x), shift_(double *x);",
    "SEXP version(void) { return ScalarInteger(2); }",
    "static const R_CallMethodDef calls[] = {{\"version\", (DL_FUNC) version, 0}, {NULL}};",
    "static const R_FortranMethodDef subroutines[] = {",
    "  {\"scale\", (DL_FUNC) scale_, 1}, {\"shift\", (DL_FUNC) shift_, 1}, {NULL}};",
    "void R_init_sample(DllInfo *dll) { R_registerRoutines(dll, NULL, calls, subroutines, NULL); }"
  ))
  expect_warning(signatures <- analyzePackage(root), "scale.*shift")
  expect_identical(signatures$file, c("src/init.c", NA, NA))
  expect_identical(format(signatures)[[1L]], "version() -> 2L")
  expect_output(print(signatures), "# .Fortran\nscale", fixed = TRUE)
})

test_that("Fortran routines have the parameters that their compiler gives them", {
  skipWithoutGfortran()
  root <- localPackage(
    "src/init.c" = c(
      "#include <R_ext/Rdynload.h>",
      "void scale_(), none_();",
      "static const R_FortranMethodDef subroutines[] = {",
      "  {\"scale\", (DL_FUNC) scale_, 5}, {\"none\", (DL_FUNC) none_, 0}, {0}};",
      "void R_init_sample(DllInfo *dll) { R_registerRoutines(dll, 0, 0, subroutines, 0); }"
    ),
    "src/old.f" = c(
      "c     subroutine scale(x)",
      "      SUBROUTINE SCALE(X, INT, FLAG, Z, LABEL)",
      "      DOUBLE PRECISION X(INT)", "      LOGICAL FLAG", "      COMPLEX*16 Z",
      "      CHARACTER*255 LABEL", "      END",
      "      subroutine visit(callback)", "      call callback", "      end",
      "      subroutine none", "      end"
    )
  )
  expect_no_warning(signatures <- analyzePackage(root))
  expect_identical(format(signatures), c(
    paste(
      "scale(x: numeric, int: logical | integer, flag: logical | integer, z: complex,",
      "label: character) -> list[5]"
    ),
    "none() -> list[0]"
  ))
  expect_identical(paste(signatures$file, signatures$line), c("src/old.f 2", "src/old.f 11"))
})
