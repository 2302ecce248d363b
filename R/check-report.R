# Showing findings, and failing on them.

severities <- c("note", "warning", "error")

#' @export
print.NativeFindings <- function(x, ...) {
  if (!all(findingColumns %in% names(x))) {
    return(NextMethod())
  }
  writeLines(formatFindings(x))
  invisible(x)
}

formatFindings <- function(findings) {
  places <- attr(findings, "source")
  quoteLines <- function(rows) {
    text <- places$text[match(paste(rows$file, rows$line), paste(places$file, places$line))]
    ifelse(is.na(text), "", sprintf("\n  %5d | %s", rows$line, trimws(withoutControls(text))))
  }
  steps <- stepsOf(findings)
  rows <- seq_len(nrow(findings))
  place <- paste(steps$row, steps$file, steps$line)
  repeated <- place == c("", place)[seq_along(place)]
  elsewhere <- ifelse(steps$file == findings$file[steps$row], "", sprintf(" (%s)", steps$file))
  remarks <- cli::col_grey(sprintf("^ %s%s", steps$text, elsewhere))
  trail <- sprintf("%s\n        %s", ifelse(repeated, "", quoteLines(steps)), remarks)
  others <- othersOf(findings)
  routines <- ifelse(is.na(others$routine), "", sprintf(" in %s()", others$routine))
  also <- sprintf("\n  Also at %s:%d%s%s", others$file, others$line, routines, quoteLines(others))
  byRow <- function(text, row) vapply(split(text, factor(row, rows)), paste, "", collapse = "")
  colours <- c(cli::col_blue("note"), cli::col_yellow("warning"), cli::col_red("error"))
  position <- ifelse(is.na(findings$line), findings$file, paste0(findings$file, ":", findings$line))
  reports <- sprintf(
    "%s: %s%s [%s]\n  %s%s%s%s\n",
    cli::style_bold(position), colours[match(findings$severity, severities)],
    ifelse(is.na(findings$routine), "", sprintf(" in %s()", findings$routine)), findings$rule,
    gsub("\n", "\n  ", withoutControls(findings$message), fixed = TRUE),
    ifelse(paste(rows, findings$file, findings$line) %in% place, "", quoteLines(findings)),
    byRow(trail, steps$row), byRow(also, others$row)
  )
  c(reports, countFindings(findings), describeBaseline(attr(findings, "baseline")))
}

# Nothing if there is no baseline.
describeBaseline <- function(baseline) {
  if (is.null(baseline)) {
    return(NULL)
  }
  unused <- if (baseline$unused > 0L) {
    paste0(" It has ", counted(baseline$unused, "line"), " that no finding matches now.")
  }
  paste0("The baseline hides ", counted(baseline$count, "known finding"), ".", unused)
}

counted <- function(count, noun) paste0(count, " ", noun, ifelse(count == 1L, "", "s"))

# Code and compilers' messages may hold characters that a terminal would act on.
withoutControls <- function(text) gsub("[\001-\010\013-\037\177]", " ", text)

countFindings <- function(findings) {
  counts <- rev(table(factor(findings$severity, severities)))
  counts <- counts[counts > 0L]
  if (length(counts) == 0L) {
    return("No findings.")
  }
  paste0(toString(counted(counts, names(counts))), ".")
}

#' Act on findings in CI and in tests
#'
#' These take the result of [checkPackage()].
#' * `writeSARIF()` writes it as SARIF 2.1.0, which code scanning services read. Its paths start at
#'   the root of the package's git repository, or at the package if it is in none. Its fingerprints
#'   do not change when lines move.
#' * `stopOnFindings()` raises an error of class `LLVMFindingsError` if there are findings, so that
#'   `Rscript` ends with a failure.
#' * `expect_no_findings()` is the same test as a testthat expectation.
#'
#' [checkFromShell()] does the same from a command line, and has a workflow for GitHub Actions.
#'
#' @param findings The result of [checkPackage()], or some of its rows.
#' @param severity The lowest severity that counts: `"note"`, `"warning"` or `"error"`.
#' @param file The path to write to.
#' @return `findings`, invisibly.
#' @examples
#' findings <- checkPackage(system.file("examples", "tally", package = "llvmr"))
#' writeSARIF(findings, tempfile(fileext = ".sarif"))
#' stopOnFindings(findings)
#' @export
stopOnFindings <- function(findings, severity = "warning") {
  grave <- findingsFrom(findings, severity)
  if (nrow(grave) > 0L) {
    # R cuts long error messages short.
    print(grave)
    summary <- paste("The native code has", countFindings(grave))
    abortLLVM("LLVMFindingsError", summary, findings = grave)
  }
  invisible(findings)
}

#' @rdname stopOnFindings
#' @export
expect_no_findings <- function(findings, severity = "warning") { # nolint: object_name_linter.
  grave <- findingsFrom(findings, severity)
  testthat::expect(nrow(grave) == 0L, paste(formatFindings(grave), collapse = "\n"))
  invisible(findings)
}

findingsFrom <- function(findings, severity) {
  requireFindings(findings)
  if (!is.character(severity) || length(severity) != 1L || !severity %in% severities) {
    abortArgument("severity", '"note", "warning" or "error"', severity)
  }
  findings[match(findings$severity, severities) >= match(severity, severities), ]
}

requireFindings <- function(findings) {
  whole <- inherits(findings, "NativeFindings") && all(findingColumns %in% names(findings))
  if (!whole || !all(findings$severity %in% severities)) {
    abortArgument("findings", "the result of checkPackage(), with all its columns", findings)
  }
}
