# A package with this R code and the routines of calls/routines.c.
# It exports names like `apiSum`.
callingPackage <- function(code, namespace = "exportPattern('^api')", scope = parent.frame()) {
  localPackage(
    NAMESPACE = c("useDynLib(sample, by_symbol = takes_double)", namespace),
    "src/a.c" = readLines(testthat::test_path("calls", "routines.c")),
    "R/a.R" = code,
    scope = scope
  )
}

callFindings <- function(root) {
  findings <- checkPackage(root)
  findings[startsWith(findings$file, "R/"), ]
}
