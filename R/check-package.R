#' Find bugs in a package's native code
#'
#' `checkPackage()` compiles the C and C++ code of a package, and looks for missing and unbalanced
#' `PROTECT`s, objects used as the wrong type, and calls from R that do not fit their routine.
#' [check-rules] describes each rule. The result prints each finding with its source line and the
#' steps that lead there. One cause gives one finding, with its other places listed below it.
#'
#' **The package's `configure` and `Makevars` are run.** They run on a copy, so the source is never
#' changed, but give them the same trust as when you install the package. See [compileToIR()].
#'
#' @section Severity:
#' * `"error"`: the code is wrong whenever this path is taken.
#' * `"warning"`: the code goes wrong if R collects garbage at the wrong moment, or R CMD check
#'   objects to it.
#' * `"note"`: the code goes wrong only for unusual input, or may be meant as it is.
#'
#' What could not be checked is never taken as clean, but gets a row with the rule `not-checked`:
#' an error for a file that does not compile, and a note for a Fortran file or a function that could
#' not be followed in full.
#'
#' @section Silencing a finding:
#' Put a comment with `llvmr-ignore` and the rule at the end of the finding's line, or alone on the
#' line above it. Without a rule, the comment covers every finding of that line. If the finding has
#' other places, the next of them is reported instead.
#'
#' ```c
#' REAL(x)[0] = 0; // llvmr-ignore: modifies-argument
#' ```
#'
#' @param path A package's source folder or its `.tar.gz` file. C or C++ files will also do.
#' @inheritParams compileToIR
#' @return A data frame of class `NativeFindings`, with the columns `rule`, `severity`, `routine`
#'   (the C function), `file`, `line` and `message`.
#' @seealso [stopOnFindings()] for CI and tests, and [checkPackages()] for many packages.
#' @examples
#' file <- tempfile(fileext = ".c")
#' writeLines(con = file, c(
#'   "#include <Rinternals.h>",
#'   "SEXP pair(void) {",
#'   "  SEXP first = ScalarReal(1);",
#'   "  SEXP second = ScalarReal(2);",
#'   "  return list2(first, second);",
#'   "}"
#' ))
#' checkPackage(file)
#' @export
checkPackage <- function(path = ".", flags = character()) {
  analyseBuild(path, flags, "findings", checkBuild)
}

checkBuild <- function(build) {
  code <- readNativeCalls(build)
  report <- withPrototypeFindings(nativeFindings(build, code$calls), build)
  skipped <- notChecked(rbind(withFortranNotes(build), code$skipped))
  rows <- rbind(report$findings, skipped)
  steps <- report$steps[!duplicated(rows)[report$steps$finding], ]
  steps$finding <- findingKeys(rows)[steps$finding]

  # The first place of a cause that no comment silences is the finding, and the rest go with it.
  shown <- !isSilenced(rows, build$root) & !duplicated(rows)
  causes <- c(report$causes, -seq_len(nrow(skipped)))[shown]
  rows <- rows[shown, ]
  others <- rows[c("routine", "file", "line", "message")]
  others$finding <- findingKeys(rows)[match(causes, causes)]
  others <- inSourceOrder(others[duplicated(causes), ])
  findings <- inSourceOrder(rows[!duplicated(causes), ])

  steps <- steps[steps$finding %in% findingKeys(findings), ]
  places <- unique(do.call(rbind, lapply(list(findings, steps, others), `[`, c("file", "line"))))
  places$text <- sourceLines(places$file, places$line, build$root)
  structure(
    findings,
    steps = steps, others = others, source = places, class = c("NativeFindings", "data.frame")
  )
}

inSourceOrder <- function(rows) {
  rows <- rows[order(rows$file, rows$line, method = "radix"), ]
  rownames(rows) <- NULL
  rows
}

nativeFindings <- function(build, calls) {
  folders <- if (!build$package) paste0(pathText(dirname(build$sources)), "/")
  complete <- !any(build$skipped$reason == "failed")
  report <- native(
    .Call(C_check_module, build$module, folders, complete, calls, nonAPINames(), names(baseenv()))
  )
  findings <- as.data.frame(report$findings)
  steps <- as.data.frame(report$steps)
  inR <- !is.na(report$calls)
  findings$file[inR] <- vapply(calls[report$calls[inR]], `[[`, "", "file")
  findings$line[inR] <- vapply(calls[report$calls[inR]], `[[`, 0L, "line")
  findings$file <- relativePath(findings$file, build$root)
  steps$file <- relativePath(steps$file, build$root)
  list(findings = findings, steps = steps, causes = report$causes)
}

# The entry points that R CMD check of this R reports. R does not export its list, so each release's
# is recorded in a table. A later R gets that of the newest.
nonAPINames <- function() {
  path <- system.file("non-api.tsv", package = "llvmr", mustWork = TRUE)
  table <- utils::read.delim(path, check.names = FALSE, comment.char = "#")
  releases <- names(table)[-1L]
  release <- utils::tail(releases[numeric_version(releases) <= getRversion()], 1L)
  table$name[table[[release]] == 1L]
}

notChecked <- function(skipped) {
  n <- nrow(skipped)
  data.frame(
    rule = rep("not-checked", n),
    severity = c("error", "note")[1L + (skipped$reason == "fortran")],
    routine = rep(NA_character_, n),
    file = skipped$file,
    line = rep(NA_integer_, n),
    message = skipped$message
  )
}

# Steps and other places are tied to their finding by its content, so that rows can be dropped and
# sorted.
findingKeys <- function(findings) {
  paste(findings$rule, findings$file, findings$line, findings$message)
}

# The text of each line, or NA.
sourceLines <- function(files, lines, root) {
  text <- rep(NA_character_, length(files))
  known <- !is.na(lines) & lines > 0L
  for (file in unique(files[known])) {
    path <- sourcePath(file, root)
    rows <- which(known & files == file)
    if (utils::file_test("-f", path)) text[rows] <- readTextLines(path)[lines[rows]]
  }
  text
}

isSilenced <- function(findings, root) {
  here <- sourceLines(findings$file, findings$line, root)
  above <- sourceLines(findings$file, findings$line - 1L, root)
  above[!grepl("^\\s*(//|/\\*|#)", above)] <- NA
  silences <- function(text) {
    mark <- "^.*(//|/\\*|#).*llvmr-ignore:?\\s*([[:alpha:]-]+(,\\s*[[:alpha:]-]+)*)?.*$"
    rules <- strsplit(sub(mark, "\\2", text), ",\\s*")
    covered <- function(i) length(rules[[i]]) == 0L || findings$rule[[i]] %in% rules[[i]]
    grepl(mark, text) & vapply(seq_along(text), covered, NA)
  }
  silences(here) | silences(above)
}
