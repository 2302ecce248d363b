# The settings of checkPackage(), and what they share with its baseline.

# The file that the argument `given` stands for, or NULL. `default` is its name in `folder`.
chosenFile <- function(given, argument, folder, default) {
  if (isFALSE(given)) {
    return(NULL)
  }
  if (is.null(given)) {
    path <- paste0(folder, "/", default, recycle0 = TRUE)
    return(if (isTRUE(file.exists(path))) path)
  }
  if (!is.character(given) || length(given) != 1L || is.na(given)) {
    abortArgument(argument, "the path of a file, NULL or FALSE", given)
  }
  given
}

# The lines of a file that are neither blank nor comments, as a data frame of `number` and `text`.
readEntries <- function(path, argument) {
  bytes <- readBytes(path, argument)
  if (any(bytes == 0L)) {
    line <- sum(bytes[seq_len(match(as.raw(0L), bytes))] == charToRaw("\n")) + 1L
    abortAtLine(path, line, "this is not UTF-8 text.")
  }
  lines <- readTextLines(normalizePath(path))
  conflict <- grep("^(<{7}|={7}|>{7}|\\|{7})", lines)
  if (length(conflict) > 0L) {
    abortAtLine(path, conflict[[1L]], "a merge conflict has not been resolved.")
  }
  numbers <- grep("^\\s*(#|$)", lines, invert = TRUE)
  data.frame(number = numbers, text = lines[numbers])
}

abortAtLine <- function(path, line, ...) {
  abortLLVM("LLVMFileError", paste0(path, ", line ", line, ": ", ...), file = path, line = line)
}

requireRule <- function(rule, path, line) {
  if (!rule %in% ruleTable$id) {
    rules <- toString(ruleTable$id)
    abortAtLine(path, line, "there is no rule ", quoteEntry(rule), ". The rules are ", rules, ".")
  }
}

quoteEntry <- function(text) encodeString(substr(text, 1L, 60L), quote = "'")

# Each rule's severity or "off", named by the rule.
readSettings <- function(path) {
  settings <- character()
  if (is.null(path)) {
    return(settings)
  }
  entries <- readEntries(path, "settings")
  for (row in seq_len(nrow(entries))) {
    line <- entries$number[[row]]
    text <- trimws(sub("#.*", "", entries$text[[row]]))
    parts <- regmatches(text, regexec("^([^:[:space:]]+)\\s*:\\s*([^:]+)$", text))[[1L]]
    if (length(parts) == 0L) {
      abortAtLine(
        path, line, "expected a rule, a colon and a severity, as in 'non-api: off', not ",
        quoteEntry(text), "."
      )
    }
    rule <- parts[[2L]]
    level <- parts[[3L]]
    requireRule(rule, path, line)
    if (!level %in% c("off", severities)) {
      abortAtLine(path, line, quoteEntry(level), " is not one of off, note, warning and error.")
    }
    if (rule %in% names(settings)) abortAtLine(path, line, "the rule ", rule, " is set twice.")
    settings[[rule]] <- level
  }
  settings
}

# `places` is as from placesOf().
applySettings <- function(places, settings) {
  isSet <- places$rule %in% names(settings)
  places$severity[isSet] <- settings[places$rule[isSet]]
  places[places$severity != "off", ]
}
