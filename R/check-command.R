#' Check a package from the shell
#'
#' `checkFromShell()` is the command line of [checkPackage()]. It prints the findings, and ends R
#' with a status for scripts and CI.
#'
#' ```sh
#' Rscript -e 'llvmr::checkFromShell()' --severity error --sarif llvmr.sarif path/to/package
#' ```
#'
#' The script `system.file("exec", "llvmr-check", package = "llvmr")` does the same; link to it from
#' a folder on your `PATH`. `system.file("ci", "llvmr.yaml", package = "llvmr")` is a workflow for
#' GitHub Actions, to copy into `.github/workflows`.
#'
#' @eval c("@section Options:", "```", commandHelp, "```")
#' @param arguments The words of the command line.
#' @param exit Whether a call at the top level of a script ends R. No other call does.
#' @return If R goes on, the status, invisibly.
#' @examples
#' checkFromShell("--help", exit = FALSE)
#' status <- checkFromShell(system.file("examples", "tally", package = "llvmr"), exit = FALSE)
#' status
#' @export
checkFromShell <- function(arguments = commandArgs(trailingOnly = TRUE), exit = TRUE) {
  if (!is.character(arguments) || anyNA(arguments)) {
    abortArgument("arguments", "strings, not NA", arguments)
  }
  exit <- checkFlag(exit) && !interactive() && sys.nframe() == 1L
  giveUp <- function(reason) {
    message("llvmr-check: ", reason)
    exitStatuses[["trouble"]]
  }
  status <- tryCatch(
    runCommand(parseCommand(arguments)),
    error = function(problem) giveUp(conditionMessage(problem)),
    interrupt = function(signal) giveUp("interrupted.")
  )
  if (exit) quit(save = "no", status = status)
  invisible(status)
}

exitStatuses <- c(clean = 0L, findings = 1L, trouble = 2L)

commandHelp <- c(
  "Usage: llvmr-check [OPTION...] [PACKAGE]",
  "",
  "Finds bugs in the native code of an R package. PACKAGE is its folder or its",
  ".tar.gz file, or C and C++ files. The default is the working folder.",
  "",
  "  --severity LEVEL   Fail from this severity up: note, warning (default), error",
  "  --sarif FILE       Write the findings as SARIF too",
  "  --settings FILE    Use this in place of the package's .llvmr-settings",
  "  --baseline FILE    Use this in place of the package's .llvmr-baseline",
  "  --no-baseline      Report the findings in the baseline too",
  "  --write-baseline   Accept all findings: write them to the baseline",
  "  --flag FLAG        Give clang this argument; may be repeated",
  "  --no-cache         Neither read nor write the cache",
  "  --clear-cache      Empty the cache, and check nothing",
  "  --version          Print the version",
  "  --help             Print this",
  "",
  "Exit status: 0 if no finding has that severity, 1 if one has, and 2 if the",
  "check could not run. A file that does not compile is a finding."
)

valueOptions <- c("--severity", "--sarif", "--settings", "--baseline", "--flag")

switchOptions <- c(
  "--no-baseline", "--write-baseline", "--no-cache", "--clear-cache", "--version", "--help", "-h"
)

abortUsage <- function(...) abortLLVM("LLVMArgumentError", paste0(..., " Try --help."))

# A list of `paths`, the `switches` that are given, and the `values` of each other option.
parseCommand <- function(words) {
  command <- list(paths = character(), switches = character(), values = list())
  while (length(words) > 0L) {
    word <- words[[1L]]
    words <- words[-1L]
    option <- sub("=.*", "", word)
    if (word == "--") {
      command$paths <- c(command$paths, words)
      break
    } else if (word %in% switchOptions) {
      command$switches <- c(command$switches, word)
    } else if (option %in% valueOptions) {
      if (option != word) {
        words <- c(sub("^[^=]*=", "", word), words)
      } else if (isTRUE(words[1L] %in% c(valueOptions, switchOptions))) {
        words <- character()
      }
      if (length(words) == 0L || words[[1L]] == "") abortUsage(option, " needs a value.")
      earlier <- if (option == "--flag") command$values[[option]]
      command$values[[option]] <- c(earlier, words[[1L]])
      words <- words[-1L]
    } else if (startsWith(word, "-")) {
      abortUsage("there is no option ", word, ".")
    } else {
      command$paths <- c(command$paths, word)
    }
  }
  command
}

# Gives the exit status.
runCommand <- function(command) {
  has <- function(...) any(c(...) %in% command$switches)
  if (has("--help", "-h")) {
    writeLines(commandHelp)
  } else if (has("--version")) {
    writeLines(paste("llvmr", getNamespaceVersion("llvmr")))
  } else if (has("--clear-cache")) {
    writeLines(sprintf("Freed %.1f MB.", clearBuildCache() / 1e6))
  } else {
    if (has("--no-cache")) withr::local_options(llvmr.cache = FALSE)
    paths <- if (length(command$paths) == 0L) "." else command$paths
    return(runCheck(paths, command$values, has("--no-baseline"), has("--write-baseline")))
  }
  exitStatuses[["clean"]]
}

runCheck <- function(paths, values, ignoresBaseline, writesBaseline) {
  severity <- c(values[["--severity"]], "warning")[[1L]]
  if (!severity %in% severities) {
    abortUsage("--severity must be note, warning or error, not '", severity, "'.")
  }
  baseline <- values[["--baseline"]]
  if (ignoresBaseline && !is.null(baseline)) {
    abortUsage("give --baseline or --no-baseline, not both.")
  }
  if (writesBaseline && is.null(baseline) && !all(dir.exists(checkSources(paths, "PACKAGE")))) {
    abortUsage("--write-baseline needs a package's folder, or --baseline FILE.")
  }
  findings <- checkPackage(
    paths, as.character(values[["--flag"]]),
    settings = values[["--settings"]],
    baseline = if (ignoresBaseline || writesBaseline) FALSE else baseline
  )
  if (!is.null(values[["--sarif"]])) writeSARIF(findings, values[["--sarif"]])
  if (writesBaseline) {
    file <- c(baseline, file.path(paths, baselineName))[[1L]]
    isFailure <- isFailedCheck(findings)
    writeBaseline(findings[!isFailure, ], file)
    writeLines(paste0("Wrote ", counted(sum(!isFailure), "finding"), " to ", file, "."))
    if (any(isFailure)) {
      writeLines("A baseline cannot accept what could not be checked:")
      print(findings[isFailure, ])
    }
    return(exitStatuses[[if (any(isFailure)) "findings" else "clean"]])
  }
  print(findings)
  exitStatuses[[if (nrow(findingsFrom(findings, severity)) > 0L) "findings" else "clean"]]
}
