for (fixture in list.files(test_path("checks"), "\\.c(pp)?$", full.names = TRUE)) {
  test_that(paste("the findings are those marked in", basename(fixture)), {
    findings <- checkPackage(fixture)
    # The fixtures of other rules do not trouble to fill their vectors, or to bound their loops.
    own <- c("uninitialised" = "unfilled.c", "long-input" = "long-input.c")[findings$rule]
    isMeant <- is.na(own) | own == basename(fixture)
    expectMarkedFindings(fixture, findings = findings[isMeant, ])
  })
}

test_that("each rule finds its bad example in the manual, and passes the good one", {
  bad <- checkPackage(examplePath("rules", "bad"))
  expect_named(bad, c("rule", "severity", "routine", "file", "line", "message"))
  expect_identical(bad$rule, tools::file_path_sans_ext(basename(bad$file)))
  expect_setequal(bad$rule, setdiff(llvmr:::ruleTable$id, "not-checked"))
  expect_identical(nrow(checkPackage(examplePath("rules", "good"))), 0L)
})

test_that("the bad examples go wrong under gctorture(), and the good ones do not", {
  skip_on_cran()
  run <- function(kind) {
    folder <- withr::local_tempdir()
    file.copy(list.files(examplePath("rules", kind, "src"), full.names = TRUE), folder)
    sources <- list.files(folder, "\\.c$")
    callr::rcmd("SHLIB", c("-o", "rules.so", sources), wd = folder, fail_on_status = TRUE)
    errors <- file.path(folder, "errors")
    works <- callr::r(stderr = errors, args = list(file.path(folder, "rules.so")), function(path) {
      dyn.load(path)
      tortured <- function(routine) {
        gctorture(TRUE)
        on.exit(gctorture(FALSE))
        replicate(3L, unlist(.Call(routine)))
      }
      returns <- function(code) !inherits(try(code, silent = TRUE), "try-error")
      eval(quote(.Call("first_or_null", numeric())))
      x <- c(1, 2)
      set.seed(1L)
      c(
        missing = all(tortured("one_and_two") == 1:2),
        arguments = all(tortured("three_and_four") == 3:4),
        type = returns(.Call("half")),
        index = returns(.Call("couple", 1, 2)),
        modifies = .Call("zero_first", x)[[1L]] != x[[1L]],
        registration = returns(.Call("total", 1, 2)),
        random = .Call("draw") != .Call("draw"),
        comparison = .Call("is_missing", NA_real_),
        format = tryCatch(.Call("fail_with", "%%"), error = conditionMessage) == "%%"
      )
    })
    c(works, imbalance = !any(grepl("stack imbalance", readLines(errors))))
  }
  expect_identical(names(which(run("bad"))), character())
  expect_identical(names(which(!run("good"))), character())
})

test_that("helpers are followed across files, and what fails is not taken as clean", {
  root <- localPackage(
    "src/a.c" = c(
      "#include <Rinternals.h>", "SEXP box(SEXP);",
      "SEXP boxed(void) { return box(ScalarReal(1)); }"
    ),
    "src/b.c" = c(
      "#include <Rinternals.h>", "SEXP box(SEXP x) {",
      "  SEXP box = allocVector(VECSXP, 1);", "  SET_VECTOR_ELT(box, 0, x);", "  return box;", "}"
    ),
    "src/c.c" = "#include <absent.h>",
    "src/d.f" = "      end",
    "R/a.R" = ".Call('in_the_broken_file')",
    "R/b.R" = ".Call(("
  )
  findings <- checkPackage(root)
  expect_identical(
    paste(findings$file, findings$rule, findings$severity),
    c(
      "R/b.R not-checked error", "src/a.c protect-missing warning",
      "src/c.c not-checked error", "src/d.f not-checked note"
    )
  )
  expect_match(findings$message[[3L]], "absent.h")
  skipWithoutGfortran()
  expect_snapshot(findings[c(2L, 4L), ])
})

test_that("files as users save them give the same findings", {
  saved <- function(lines) {
    c(as.raw(c(0xef, 0xbb, 0xbf)), charToRaw(paste0(lines, "\r\n", collapse = "")))
  }
  files <- list(
    DESCRIPTION = c("Package: sample", "Author: Ren\xe9"),
    NAMESPACE = "useDynLib(sample, leak)",
    "src/Makevars" = "PKG_CPPFLAGS = -Iheaders",
    "src/headers/a.h" = "/* caf\xe9 */",
    "src/a.c" = c("#include <a.h>", sub(";$", "; /* \xe9 */", leakyCode, useBytes = TRUE)),
    "R/a.R" = c("# caf\xe9", ".Call(leak)")
  )
  findings <- checkPackage(do.call(localPackage, c(lapply(files, saved), folder = "\u00e9 '%d'")))
  expect_identical(paste(findings$file, findings$line), c("R/a.R 2", "src/a.c 5"))
  expect_output(print(findings), "return x; /* <e9> */", fixed = TRUE)
})

test_that("a package without native code has no findings", {
  expect_output(print(checkPackage(localPackage())), "No findings")
})

test_that("non-api goes by the list of the running R", {
  file <- withr::local_tempfile(fileext = ".c", lines = c(
    "void *ATTRIB(void *), *ENCLOS(void *), *CAR(void *);",
    "extern int R_Visible;",
    "int always(void) { return R_Visible; }",
    "void *since45(void *x) { return ENCLOS(x); }",
    "void *since46(void *x) { return ATTRIB(x); }",
    "void *never(void *x) { return CAR(x); }"
  ))
  findings <- checkPackage(file)
  expected <- c("always", "since45", "since46")[getRversion() >= c("4.2.0", "4.5.0", "4.6.0")]
  expect_identical(findings$routine[findings$rule == "non-api"], expected)
})

test_that("a finding in a lambda is given to the function that it is written in", {
  file <- withr::local_tempfile(fileext = ".cpp", lines = c(
    "#include <Rinternals.h>",
    "#define LEAK { return [=] { return PROTECT(Rf_duplicate(x)); }(); }",
    "extern \"C\" SEXP plain(SEXP x) LEAK",
    "namespace inner { SEXP mangled(SEXP x) LEAK }"
  ))
  expect_identical(checkPackage(file)$routine, c("plain", "mangled"))
})

test_that("a faulty helper is one finding, however many callers show it", {
  findings <- checkPackage(test_path("checks", "statics.c"))
  routines <- c("shared_label", "first_user", "second_user")
  finding <- findings[findings$routine %in% routines, ]
  expect_identical(finding$routine, "shared_label")
  expect_output(print(finding), "Also at .* in second_user\\(\\)")
})

test_that("a variable has its name in the source, even if it is the second of that name", {
  file <- withr::local_tempfile(fileext = ".c", lines = c(
    "#include <R.h>", "void f(int *n) {",
    "  { void *work = malloc(1); free(work); }",
    "  { void *work = malloc(2); error(\"failed\"); }", "}"
  ))
  expect_identical(checkPackage(file)$message, "This R error leaks `work`.")
})

test_that("many optional parts do not keep a function from being checked", {
  parts <- 1:30
  file <- withr::local_tempfile(fileext = ".c", lines = c(
    "#include <Rinternals.h>", "void f(SEXP list, int *wanted) {",
    sprintf("SEXP v%d = NULL; if (wanted[%d]) v%d = R_NilValue;", parts, parts, parts),
    sprintf("if (v%d) SET_VECTOR_ELT(list, 0, v%d);", parts[-1L], parts[-1L]),
    "SET_VECTOR_ELT(list, 0, v1); // note: uninitialised", "}"
  ))
  expectMarkedFindings(file)
})

test_that("a habit of many functions is one finding", {
  findingsOf <- function(count) {
    checkPackage(withr::local_tempfile(fileext = ".c", lines = c(
      "#include <stdio.h>", sprintf("void f%d(void) { puts(\"text\"); }", seq_len(count))
    )))
  }
  expect_identical(findingsOf(2L)$routine, c("f1", "f2"))
  expect_identical(findingsOf(9L)$routine, "f1")
  expect_output(print(findingsOf(9L)), "Also at .*:10 in f9")
})
