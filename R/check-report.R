# Showing findings, and failing on them.

severities <- c("note", "warning", "error")

findingColumns <- c("rule", "severity", "routine", "file", "line", "message")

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
  quoteLine <- function(file, line) {
    text <- places$text[match(paste(file, line), paste(places$file, places$line))]
    ifelse(is.na(text), "", sprintf("\n  %5d | %s", line, trimws(text)))
  }
  colours <- list(note = cli::col_blue, warning = cli::col_yellow, error = cli::col_red)
  describe <- function(finding, steps) {
    shown <- finding$line %in% steps$line[steps$file == finding$file]
    place <- paste(steps$file, steps$line)
    repeated <- place == c("", place)[seq_along(place)]
    elsewhere <- ifelse(steps$file == finding$file, "", sprintf(" (%s)", steps$file))
    paste0(
      cli::style_bold(finding$file, if (!is.na(finding$line)) paste0(":", finding$line)), ": ",
      colours[[finding$severity]](finding$severity),
      if (!is.na(finding$routine)) paste0(" in ", finding$routine, "()"), " [", finding$rule, "]\n",
      "  ", gsub("\n", "\n  ", finding$message, fixed = TRUE),
      if (!shown) quoteLine(finding$file, finding$line),
      paste0(
        ifelse(repeated, "", quoteLine(steps$file, steps$line)),
        cli::col_grey(sprintf("\n        ^ %s%s", steps$text, elsewhere)),
        collapse = ""
      ),
      "\n"
    )
  }
  rows <- split(as.data.frame(findings), seq_len(nrow(findings)))
  c(unlist(Map(describe, rows, stepsOf(findings))), countFindings(findings))
}

# A data frame for each finding.
stepsOf <- function(findings) {
  steps <- attr(findings, "steps")
  if (is.null(steps)) {
    steps <- data.frame(finding = "", file = "", line = 0L, text = "")[0L, ]
  }
  keys <- findingKeys(findings)
  unname(split(steps, factor(steps$finding, unique(keys)))[keys])
}

countFindings <- function(findings) {
  counts <- rev(table(factor(findings$severity, severities)))
  counts <- counts[counts > 0L]
  if (length(counts) == 0L) {
    return("No findings.")
  }
  paste0(toString(paste0(counts, " ", names(counts), ifelse(counts > 1L, "s", ""))), ".")
}

#' Act on findings in CI and in tests
#'
#' These take the result of [checkPackage()].
#' * `writeSARIF()` writes it as SARIF 2.1.0, which code scanning services read.
#' * `stopOnFindings()` raises an error of class `LLVMFindingsError` if there are findings, so that
#'   `Rscript` ends with a failure.
#' * `expect_no_findings()` is the same test as a testthat expectation.
#'
#' A CI job can do all in one line:
#'
#' ```sh
#' Rscript -e 'library(llvmr); checkPackage() |> writeSARIF("llvmr.sarif") |> stopOnFindings()'
#' ```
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
