#' Accept the findings that a package has today
#'
#' `writeBaseline()` records findings in a file. [checkPackage()] then hides them, and reports only
#' what is new. Commit the file, and add `^\.llvmr-` to `.Rbuildignore`.
#'
#' A finding is known by its rule, file, routine and message, and by the code on its line. So it
#' stays hidden when lines move, when its line is indented or gets a comment, and when other code
#' changes. Each entry hides one place: a second that looks the same is reported, and so is a new
#' place of a known cause.
#'
#' A file that does not compile or parse is never accepted, since nothing in it was checked:
#' `writeBaseline()` leaves its error out with a warning, and no entry hides one.
#'
#' The file is text, with a line for each place. Delete a line to see its finding again. Writing the
#' file anew keeps the findings that the baseline hid, and drops those that are gone.
#'
#' @inheritParams stopOnFindings
#' @param file The file to write, or a package's folder, which gets the file `.llvmr-baseline`.
#' @return `findings`, invisibly.
#' @examples
#' package <- system.file("examples", "rules", "bad", package = "llvmr")
#' baseline <- tempfile()
#' writeBaseline(checkPackage(package), baseline)
#' checkPackage(package, baseline = baseline)
#' @export
writeBaseline <- function(findings, file = ".") {
  requireFindings(findings)
  if (dir.exists(checkString(file))) {
    readDescription(file, file)
    file <- paste0(file, "/", baselineName)
  }
  places <- placesOf(findings)
  isFailure <- isFailedCheck(places)
  entries <- baselineEntries(places[!isFailure, ], attr(findings, "source"))
  entries <- rbind(entries, attr(findings, "baseline")$hidden)
  entries <- entries[order(
    entries$file, entries$routine, entries$rule, entries$code, entries$message, entries$context,
    method = "radix"
  ), ]
  lines <- c(
    "# Findings that llvmr does not report. Delete a line to see its finding again.",
    paste0("# The fields are parted by tabs: ", toString(baselineFields), "."),
    do.call(paste, c(entries, sep = "\t"))
  )
  writeBytes(charToRaw(paste0(lines, "\n", collapse = "")), file, "file")
  if (any(isFailure)) {
    warning(
      "The baseline leaves out the errors of what could not be checked: ",
      toString(unique(places$file[isFailure])), ".",
      call. = FALSE
    )
  }
  invisible(findings)
}

# Whether each row says that a file could not be checked at all. No baseline hides that.
isFailedCheck <- function(rows) rows$rule == "not-checked" & rows$severity == "error"

baselineName <- ".llvmr-baseline"

baselineFields <- c("rule", "file", "routine", "code", "message", "context")

# A row of baselineFields for each place. `source` is the attribute of the findings.
baselineEntries <- function(places, source) {
  asField <- function(text) {
    text <- trimws(gsub("[\\x01-\\x20\\x7f]+", " ", enc2utf8(text), perl = TRUE))
    replace(text, is.na(text) | text == "", "-")
  }
  quoted <- function(column) {
    as.character(source[[column]])[match(placeNames(places), placeNames(source))]
  }
  context <- quoted("context")
  data.frame(
    rule = places$rule,
    file = asField(places$file),
    routine = asField(places$routine),
    code = asField(quoted("text")),
    message = asField(withoutLineNumbers(places$message, places$rule)),
    context = replace(context, is.na(context), "0000-0000")
  )
}

placeNames <- function(rows) paste(rows$file, rows$line)

withoutLineNumbers <- function(messages, rules) {
  # A compiler's report goes on to quote the code, and R's parser starts with the position.
  reports <- rules == "not-checked"
  firstError <- "(?s)^(?:.*?error: |<text>:[0-9:]+ )?([^\n]*).*$"
  messages[reports] <- sub(firstError, "\\1", messages[reports], perl = TRUE)
  lineNumbers <- "\\b([Ll]ine)s? \\d+((, | and | or | to |-)\\d+)*"
  messages <- gsub(lineNumbers, "\\1 N", messages, perl = TRUE)
  gsub("(\\.[[:alpha:]]\\w*)(:\\d+)+", "\\1", messages, perl = TRUE)
}

# What stays the same while a finding does: all but its context, and the spaces and comments of its
# code.
entryIdentities <- function(entries) {
  code <- gsub("/\\*.*?\\*/|//.*|/\\*.*", "", entries$code, perl = TRUE)
  inR <- grepl(rFilePattern, entries$file)
  code[inR] <- sub("#.*", "", entries$code[inR])
  code <- gsub(" ", "", code, fixed = TRUE)
  paste(entries$rule, entries$file, entries$routine, code, entries$message, sep = "\t")
}

# Short checksums of the code above and below each line, as "above-below". They only choose between
# places that look the same.
lineContexts <- function(lines, numbers) {
  code <- gsub("[ \t]+", "", lines, perl = TRUE)
  filled <- which(nzchar(code))
  around <- function(before, offsets) {
    text <- c("", "", code[filled], "", "")
    joined <- paste(text[before + 2L + offsets[[1L]]], text[before + 2L + offsets[[2L]]])
    substr(cli::hash_md5(joined), 1L, 4L)
  }
  above <- around(findInterval(numbers - 1L, filled), -1:0)
  paste0(above, "-", around(findInterval(numbers, filled), 1:2))
}

# A data frame of baselineFields, or NULL if there is no file.
readBaseline <- function(path) {
  if (is.null(path)) {
    return(NULL)
  }
  entries <- readEntries(path, "baseline")
  fields <- strsplit(trimws(entries$text), "\t", fixed = TRUE)
  for (row in seq_along(fields)) {
    entry <- fields[[row]]
    isWhole <- length(entry) == length(baselineFields) && all(nzchar(entry)) &&
      grepl("^[0-9a-f]{4}-[0-9a-f]{4}$", entry[[length(entry)]])
    if (!isWhole) {
      abortAtLine(
        path, entries$number[[row]], "expected these fields, parted by tabs, as writeBaseline() ",
        "writes them: ", toString(baselineFields), "."
      )
    }
    requireRule(entry[[1L]], path, entries$number[[row]])
  }
  table <- matrix(as.character(unlist(fields)), ncol = length(baselineFields), byrow = TRUE)
  stats::setNames(as.data.frame(table), baselineFields)
}

# Whether each of `entries` is in the baseline, whose rows count once each. Of places that look the
# same, those with the same neighbours are paired first.
isInBaseline <- function(entries, baseline) {
  isKnown <- logical(nrow(entries))
  for (neighbours in list(c(1L, 9L), c(1L, 4L), c(6L, 9L), c(0L, 0L))) {
    keys <- function(rows) {
      context <- substr(rows$context, neighbours[[1L]], neighbours[[2L]])
      numberCopies(paste(entryIdentities(rows), context))
    }
    partners <- match(keys(entries[!isKnown, ]), keys(baseline))
    isKnown[!isKnown] <- !is.na(partners)
    baseline <- baseline[!seq_len(nrow(baseline)) %in% partners, ]
  }
  isKnown
}

# Equal strings become "text:1", "text:2" and so on.
numberCopies <- function(text) paste0(text, ":", occurrences(text), recycle0 = TRUE)

# For each element, how many equal ones there are up to it.
occurrences <- function(x) stats::ave(seq_along(x), match(x, x), FUN = seq_along)
