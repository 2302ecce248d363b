# The files of a folder under prototypes/, as the src/ of a package.
prototypeSources <- function(folder) {
  paths <- list.files(testthat::test_path("prototypes", folder), full.names = TRUE)
  stats::setNames(lapply(paths, readLines), file.path("src", basename(paths)))
}

# The findings are those that the lines are marked with, as "// error: rule".
expectMarkedSources <- function(findings, sources) {
  marks <- function(file) {
    mark <- "^.*(//|!) ((error|warning|note): [a-z-]+)$"
    at <- grep(mark, sources[[file]])
    sprintf("%s:%d %s", file, at, sub(mark, "\\2", sources[[file]][at]))
  }
  found <- as.data.frame(findings)[findings$rule != "not-checked", ]
  testthat::expect_identical(
    sort(sprintf("%s:%d %s: %s", found$file, found$line, found$severity, found$rule)),
    sort(unlist(lapply(names(sources), marks)))
  )
}

test_that("C and C++ declarations are held against their definitions", {
  sources <- prototypeSources("c")
  findings <- checkPackage(do.call(localPackage, sources))
  expectMarkedSources(findings, sources)
  messages <- stats::setNames(findings$message, findings$routine)
  expect_identical(unname(messages[c("few", "target", "table", "implicit", "c_types")]), c(
    "`few` is declared with 1 argument, but takes 2.",
    "Argument 1 of `target` (`x`) is declared as int *, but is defined as double *.",
    "`table` is declared as int[8], but is defined as int[4].",
    "`implicit` has no declaration here, so it is taken to return int, but it returns double *.",
    "Argument 1 of `c_types` (`x`) is registered as INTSXP, but is defined as double *."
  ))
  expect_output(print(findings[findings$routine == "few", ]), "9 \\| void few.*defined here")
  expect_setequal(attr(findings, "others")$routine, c("small_two", "old_count"))
})

test_that("declarations are found in files as users save them, and can be silenced", {
  saved <- function(...) charToRaw(paste0("\ufeff", paste0(c(...), "\r\n", collapse = "")))
  root <- localPackage(
    folder = "my caf\u00e9",
    "src/a.c" = saved("double *x, *y;"),
    "src/b.c" = saved(
      "#define NAMES \\", "  extern char *x;", "extern int *x;",
      "extern int *y; // llvmr-ignore: prototype-mismatch", "int f(void) { return *x + *y; }"
    )
  )
  for (path in list(root, list.files(file.path(root, "src"), full.names = TRUE))) {
    findings <- checkPackage(path)
    expect_identical(paste(basename(findings$file), findings$line), "b.c 3")
  }
})

test_that("calls between C and Fortran are held against their definitions", {
  skipWithoutGfortran()
  sources <- prototypeSources("fortran")
  findings <- checkPackage(do.call(localPackage, sources))
  expectMarkedSources(findings, sources)
  expect_match(findings$message[findings$routine %in% "bare"], "1 hidden string length.*FCONE")
  expect_output(print(findings[findings$routine %in% "types", ]), "4 \\| .*defined here .src.old.f")
  expect_match(findings$message[findings$rule == "not-checked"], "only its interfaces", all = TRUE)
})

test_that("Fortran is read from included, preprocessed and empty files, as users save them", {
  skipWithoutGfortran()
  saved <- function(...) charToRaw(paste0(c(...), "\r\n", collapse = ""))
  findings <- checkPackage(localPackage(
    folder = "my caf\u00e9",
    "src/empty.f" = character(),
    "src/data.f90" = c("module data", "  real :: table(9999) = 1", "end module"),
    "src/main.f" = saved("c     caf\u00e9", "      include 'part.inc'"),
    "src/part.inc" = saved(
      "", "      subroutine one(x)", "      call two('\u00e9 \"')", "      end"
    ),
    "src/Makevars" = "OBJECTS = empty.o data.o main.o use.o\nPKG_FFLAGS = -cpp",
    "src/use.c" = c("void one_(void);", "void two_(void) { one_(); }")
  ))
  expect_identical(sum(grepl("only its interfaces", findings$message)), 3L)
  findings <- findings[findings$rule == "prototype-mismatch", ]
  expect_identical(paste(findings$file, findings$line), c("src/part.inc 3", "src/use.c 1"))
})

test_that("every external routine of a file with a module is seen", {
  skipWithoutGfortran()
  bound <- c("a", "k", "z")
  outside <- c("b", "l", "y")
  findings <- checkPackage(localPackage(
    "src/a.f90" = c(
      "module m", "contains",
      sprintf("subroutine %s(n) bind(C)\ninteger, value :: n\nend subroutine", bound),
      "end module",
      sprintf("subroutine %s(x)\nx = 1\ncall to_%1$s(x)\nend subroutine", outside)
    ),
    "src/b.c" = c(
      sprintf("void %s(int *);", c(bound, paste0(outside, "_"))),
      sprintf("void to_%s_(double *x) {}", outside),
      "void use(int *n) { a(n), k(n), z(n), b_(n), l_(n), y_(n); }"
    )
  ))
  found <- findings$routine[findings$rule == "prototype-mismatch"]
  found <- sub("_$", "", c(found, attr(findings, "others")$routine))
  expect_setequal(found, c(bound, outside, paste0("to_", outside)))
})

test_that("a COMMON block has one size in all files", {
  skipWithoutGfortran()
  sources <- list(
    "src/a.f90" = c(
      "subroutine one()", "double precision a(2, 3)", "character*5 s(2)", "complex*16 c",
      "common /mixed/ z, a, s, k, c, m", "common /pair/ x, y", "common /small/ i",
      "common p, q", "end"
    ),
    "src/b.f90" = c(
      "subroutine two()", "common /pair/ x ! warning: prototype-mismatch", "common p", "end"
    ),
    "src/c.f90" = c(
      "subroutine three()", "common /pair/ x, y", "real w(2)", "equivalence (w, x)", "end"
    ),
    "src/data.f90" = c(
      "block data", "common /pair/ u, v", "data u /1/", "end",
      "subroutine four()", "common /pair/ x, y", "end"
    ),
    "src/d.c" = c(
      "extern struct { float z; double a[6]; char s[10]; int k; double c[2]; int m; } mixed_;",
      "extern struct { int i, j; } small_; // error: prototype-mismatch",
      "int f(void) { return mixed_.k + small_.j; }"
    )
  )
  findings <- checkPackage(do.call(localPackage, sources))
  expectMarkedSources(findings, sources)
  expect_match(findings$message, "`pair` has 4 bytes here, but 8 in src/a.f90", all = FALSE)
})

test_that("without gfortran, the note says that the interfaces were not checked", {
  makevars <- withr::local_tempfile(lines = c("FC = false", "F77 = false"))
  withr::local_envvar(R_MAKEVARS_USER = makevars)
  findings <- checkPackage(localPackage(
    "src/a.f" = c("      subroutine f(x, y)", "      end"),
    "src/b.c" = "void f_(void); void g(void) { f_(); }"
  ))
  expect_identical(paste(findings$rule, findings$severity), "not-checked note")
  expect_match(findings$message, "its interfaces were not checked")
})
