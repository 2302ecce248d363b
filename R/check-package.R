#' Find bugs in a package's native code
#'
#' `checkPackage()` reads the R, C and C++ code of a package, and the interfaces of its Fortran. It
#' looks for what rchk, valgrind, the sanitizers and link-time optimisation report after a package
#' is submitted, and for calls from R that do not fit their routine. [check-rules] describes each
#' rule. The result prints each finding with its source line and the steps that lead there. One
#' cause gives one finding, with its other places listed below it.
#'
#' **The package's `configure` and `Makevars` are run.** They run on a copy, so the source is never
#' changed, but give them the same trust as when you install the package. See [compileToIR()].
#'
#' @section Severity:
#' * `"error"`: the code is wrong whenever this path is taken.
#' * `"warning"`: the code goes wrong for some input, or if R collects garbage at the wrong moment;
#'   or it leaks; or CRAN's checks object to it.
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
#' @section Settings:
#' The file `.llvmr-settings` in the package's folder turns rules off or changes their severity.
#' Each line has a rule, a colon, and `off`, `note`, `warning` or `error`. `#` starts a comment.
#'
#' ```
#' modifies-argument: off    # our routines work in place
#' non-api: error
#' ```
#'
#' The file `.llvmr-baseline` lists known findings, which are not reported: see [writeBaseline()]. A
#' mistake in either file is an error that names its line.
#'
#' @param path A package's source folder or its `.tar.gz` file. C or C++ files will also do.
#' @inheritParams compileToIR
#' @param settings,baseline The path of a settings file, and of a baseline. `NULL` takes the
#'   package's own, if it has one, and `FALSE` takes none.
#' @return A data frame of class `NativeFindings`, with the columns `rule`, `severity`, `routine`
#'   (the C function), `file`, `line` and `message`.
#' @seealso [checkFromShell()] for CI, [stopOnFindings()] for tests, [checkPackages()] for many
#'   packages, and [clearBuildCache()] for what makes a second run fast.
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
checkPackage <- function(path = ".", flags = character(), settings = NULL, baseline = NULL) {
  path <- checkSources(path, "path")
  readWishes <- function(folder) {
    list(
      settings = readSettings(chosenFile(settings, "settings", folder, ".llvmr-settings")),
      baseline = readBaseline(chosenFile(baseline, "baseline", folder, baselineName))
    )
  }
  # A mistake in either file should not wait for the build. Only an archive's own must.
  wishes <- readWishes(path[dir.exists(path)])
  build <- compileSources(path, clangFlags(flags, 0), environment())
  if (build$package && !dir.exists(path)) wishes <- readWishes(build$root)
  findings <- analyseOnce(build, "findings", checkBuild)
  findings <- adjustFindings(findings, wishes$settings, wishes$baseline)
  structure(findings, repository = findRepository(build))
}

checkBuild <- function(build) {
  code <- readRCode(build)
  report <- withPrototypeFindings(nativeFindings(build, code), build)
  skipped <- notChecked(rbind(withFortranNotes(build), code$skipped))
  rows <- rbind(report$findings, skipped)
  steps <- report$steps[!duplicated(rows)[report$steps$finding], ]
  steps$finding <- findingKeys(rows)[steps$finding]

  rows$cause <- c(report$causes, -seq_len(nrow(skipped)))
  rows <- rows[!isSilenced(rows, build$root) & !duplicated(rows[findingColumns]), ]
  steps <- steps[steps$finding %in% findingKeys(rows), ]
  source <- unique(rbind(rows[c("file", "line")], steps[c("file", "line")]))
  source$text <- sourceLines(source$file, source$line, build$root)
  source$context <- sourceLines(source$file, source$line, build$root, lineContexts)
  newFindings(rows, steps, source)
}

nativeFindings <- function(build, code) {
  folders <- if (!build$package) paste0(pathText(dirname(build$sources)), "/")
  complete <- !any(build$skipped$reason == "failed")
  report <- native(.Call(
    C_check_module, build$module, folders, complete, code$parsed, fortranInterfaces(build),
    nonAPINames(), names(baseenv())
  ))
  findings <- as.data.frame(report$findings)
  steps <- as.data.frame(report$steps)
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

# The text of each line, or what `pick` makes of its file's lines and its number, or else NA.
sourceLines <- function(files, lines, root, pick = `[`) {
  text <- rep(NA_character_, length(files))
  known <- !is.na(lines) & lines > 0L
  for (file in unique(files[known])) {
    path <- sourcePath(file, root)
    rows <- which(known & files == file)
    if (utils::file_test("-f", path)) text[rows] <- pick(readTextLines(path), lines[rows])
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
