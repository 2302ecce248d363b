test_that("a call that can never run is no mismatch, and still names its routine", {
  root <- localPackage(
    "src/a.c" = c("#include <Rinternals.h>", "SEXP one(SEXP x) { return x; }"),
    "R/a.R" = c(
      "if (FALSE) f <- function() .Call('absent')",
      "g <- function(x) {",
      "  if (FALSE) { # why",
      "    if (x) .Call('one')",
      "  } else {",
      "    .Call('one') # error: call-mismatch",
      "  }",
      "  if (TRUE) 1 else .Call('one')",
      "  if (!(TRUE) && x) .Call('one')",
      "  if (x || FALSE) .Call('one') # error: call-mismatch",
      "  if (.Call('one')) 1 # error: call-mismatch",
      "  if (NA) 1 else .Call('one') # error: call-mismatch",
      "  while (0) .Call('one')",
      "  F && .Call('one')",
      "  FALSE || .Call('one') # error: call-mismatch",
      "  FALSE & .Call('one') # error: call-mismatch",
      "  for (i in x) {",
      "    if (i) next",
      "    .Call('one') # error: call-mismatch",
      "    break",
      "    .Call('one')",
      "  }",
      "  return(.Call('one')) # error: call-mismatch",
      "  .Call('one')",
      "}"
    )
  )
  expectMarkedFindings(root, file.path(root, "R", "a.R"))

  registered <- localPackage(
    "R/a.R" = "if (FALSE) .C('fill', 1)", "src/a.c" = "void fill(double *x) { *x = 0; }"
  )
  expect_identical(analyzePackage(registered)$name, "fill")
})
