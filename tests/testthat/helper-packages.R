# A source package with these files, each given as lines or bytes. It lasts for the calling test.
localPackage <- function(..., folder = "sample", scope = parent.frame()) {
  root <- file.path(withr::local_tempdir(.local_envir = scope), folder)
  files <- utils::modifyList(list(DESCRIPTION = c("Package: sample", "Version: 1.0")), list(...))
  for (name in names(files)) {
    path <- file.path(root, name)
    dir.create(dirname(path), showWarnings = FALSE, recursive = TRUE)
    if (is.raw(files[[name]])) writeBin(files[[name]], path) else writeLines(files[[name]], path)
  }
  root
}

examplePath <- function(...) system.file("examples", ..., package = "llvmr", mustWork = TRUE)

leakyCode <- c(
  "#include <Rinternals.h>",
  "SEXP leak(SEXP x) {",
  "  x = PROTECT(duplicate(x));",
  "  return x;",
  "}"
)

# Each line that ends in "// severity: rule" must have that finding, and no other line any.
expectMarkedFindings <- function(path, file = path, findings = checkPackage(path)) {
  lines <- readLines(file)
  marked <- grep("(//|#) (error|warning|note): [a-z-]+$", lines)
  expected <- paste(marked, sub(".*(//|#) ", "", lines[marked]))
  found <- sprintf("%d %s: %s", findings$line, findings$severity, findings$rule)
  testthat::expect_identical(unique(found), expected)
}

localMakevars <- function(lines, scope = parent.frame()) {
  own <- unlist(lapply(tools::makevars_user(), readLines))
  file <- withr::local_tempfile(lines = c(own, lines), .local_envir = scope)
  withr::local_envvar(R_MAKEVARS_USER = file, .local_envir = scope)
}

# It does not load the package. Rcpp's class "Module" would make `as(x, "Module")` noisy.
skipWithout <- function(package) {
  testthat::skip_if_not(nzchar(system.file(package = package)), paste(package, "is not installed"))
}
