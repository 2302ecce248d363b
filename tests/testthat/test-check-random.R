# Random routines are written once as C and once as R. Running the R on every input is the oracle.

both <- function(c, r = c) list(c = c, r = r)

joined <- function(parts) {
  join <- function(language, between) paste(sapply(parts, `[[`, language), collapse = between)
  both(join("c", " "), join("r", ";"))
}

randomCondition <- function() {
  sample(c("a", "!a", "b", "a && b", "a || !b", "n > 1", "n == 0", "flag"), 1L)
}

guarded <- function(condition, body) {
  lapply(body, function(code) sprintf("if (%s) { %s }", condition, code))
}

repeated <- function(body) {
  loops <- both("for (int i = 0; i < n; i++) { %s }", "for (i in seq_len(n)) { %s }")
  Map(sprintf, loops, body)
}

push <- both("PROTECT(x);", "depth <- depth + 1")
pop <- both("UNPROTECT(1);", "depth <- depth - 1")

# Most forms are balanced, as in real code.
randomCode <- function(size) {
  inner <- function() randomCode(size - 1L)
  condition <- randomCondition()
  if (size == 0L) {
    counted <- joined(list(push, both("count++;", "count <- count + 1")))
    leave <- guarded(condition, both("UNPROTECT(count); return x;", "return(depth - count)"))
    choices <- list(counted, both("", "NULL"), both("flag = 1;", "flag <- 1"), leave, push, pop)
    return(choices[[sample.int(6L, 1L, prob = c(8, 8, 2, 2, 1, 1))]])
  }
  switch(sample.int(5L, 1L),
    joined(list(inner(), inner())),
    guarded(condition, inner()),
    joined(list(guarded(condition, push), inner(), guarded(condition, pop))),
    joined(list(push, inner(), pop)),
    joined(list(repeated(randomCode(0L)), inner()))
  )
}

test_that("imbalance is found exactly where some input shows it", {
  withr::local_seed(7)
  bodies <- replicate(200L, randomCode(3L), simplify = FALSE)
  inputs <- expand.grid(a = 0:1, b = 0:1, n = 0:3)
  unbalanced <- vapply(bodies, function(body) {
    code <- sprintf("function(a, b, n) { depth <- count <- flag <- 0; %s; depth - count }", body$r)
    any(unlist(.mapply(eval(str2lang(code)), inputs, NULL)) != 0)
  }, NA)
  routines <- sprintf(
    "SEXP f%d(SEXP x, int a, int b) { int count = 0, flag = 0, n = LENGTH(x); %s %s }",
    seq_along(bodies), sapply(bodies, `[[`, "c"), "UNPROTECT(count); return x;"
  )
  file <- withr::local_tempfile(fileext = ".c", lines = c("#include <Rinternals.h>", routines))
  expect_gt(min(table(unbalanced)), 30L)
  findings <- checkPackage(file)
  lines <- findings$line[findings$rule != "long-input"]
  expect_identical(routines[unique(lines) - 1L], routines[unbalanced])
})
