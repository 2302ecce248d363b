# Random routines, each run by brute force on all its inputs.

# Statements that are the same in C and R, but for the declarations around them.
conditions <- c("a", "!a", "b", "a && b", "a || !b", "n > 1", "n == 0", "flag")

guarded <- function(actions, size) {
  tests <- sample(c(conditions, "1"), size, TRUE)
  sprintf("if (%s) %s;", tests, sample(c(actions, "flag = 1"), size, TRUE))
}

# Whether some input leads to a fault. `machine()` gives the functions that the statements call, and
# `finish`, which runs after them.
hasFault <- function(statements, machine) {
  inputs <- expand.grid(a = 0:1, b = 0:1, n = 0:2, flag = 0L)
  code <- str2lang(paste(c("{", statements, "finish() }"), collapse = " "))
  faulty <- function(row) {
    scope <- list2env(c(inputs[row, ], machine()))
    tryCatch(is.null(list(eval(code, scope))), error = function(e) conditionMessage(e) == "fault")
  }
  any(vapply(seq_len(nrow(inputs)), faulty, NA))
}

expectFoundExactly <- function(bodies, machine, macros) {
  faulty <- vapply(bodies, hasFault, NA, machine)
  testthat::expect_gt(min(table(factor(faulty, c(FALSE, TRUE)))), 15L)
  routines <- sprintf(
    "SEXP f%d(SEXP x) { int a = INTEGER(x)[0], b = INTEGER(x)[1], n = LENGTH(x), flag = 0; %s %s",
    seq_along(bodies), paste("void *p = 0;", vapply(bodies, paste, "", collapse = " ")),
    "return x; }"
  )
  file <- withr::local_tempfile(
    fileext = ".c", lines = c("#include <R.h>", "#include <Rinternals.h>", macros, routines)
  )
  findings <- checkPackage(file)
  found <- sprintf("f%d", seq_along(bodies)) %in% findings$routine[findings$severity != "note"]
  testthat::expect_identical(routines[found != faulty], character())
}

test_that("a leak is found exactly where some input raises an error with memory held", {
  withr::local_seed(1L)
  machine <- function() {
    isHeld <- FALSE
    fail <- function() stop(if (isHeld) "fault" else "ended")
    list(
      take = function() isHeld <<- TRUE, give = function() isHeld <<- FALSE, fail = fail,
      check = function(value) if (value) fail(), finish = function() NULL
    )
  }
  body <- function() c(guarded("fail()", 1L), guarded("take()", 1L), guarded(actions, 4L))
  actions <- c("give()", "give()", "fail()", "check(b)")
  expectFoundExactly(replicate(200L, body(), simplify = FALSE), machine, c(
    "#define take() p = R_Calloc(1, int)", "#define give() R_Free(p)",
    "#define fail() error(\"no\")", "static void check(int value) { if (value) fail(); }"
  ))
})

test_that("misuse of the generator is found exactly where some input leads to it", {
  withr::local_seed(1L)
  machine <- function() {
    phase <- "stored"
    move <- function(to, unless) function() phase <<- if (phase == unless) stop("fault") else to
    list(
      GetRNGstate = move("got", "drawn"), unif_rand = move("drawn", "stored"),
      PutRNGstate = move("stored", ""), finish = move("stored", "drawn")
    )
  }
  draw <- function() sprintf("if (%s) unif_rand();", sample(conditions, 1L))
  body <- function() c(guarded("GetRNGstate()", 3L), draw(), guarded("PutRNGstate()", 3L))
  expectFoundExactly(replicate(200L, body(), simplify = FALSE), machine, NULL)
})
