# These give each routine as the code spells it, in any R code. A package's analyses need the
# routine that a name stands for, so they use readNativeCalls() instead.

#' Find the native routines that R code calls
#'
#' @param dir A folder of R files.
#' @param rfiles,f Paths of R files, and of one.
#' @param doc The code of `f`, as from [parse()].
#' @param sym The name of a variable that stands for a registered routine, such as `"C_cor"`.
#' @param package The name of the installed package that has that variable.
#' @return `getNativeCallsInFile()` gives the first argument of each `.C()`, `.Call()` and
#'   `.External()` as a string, and `getNativeCalls()` a list of those, named by file.
#'   `mapRoutineName()` gives the name under which the routine is registered, or else `sym`.
#' @examples
#' getNativeCalls(system.file("examples", "tally", "R", package = "llvmr"))
#' mapRoutineName("C_cor", "stats")
#' @eval rdCompatibility()
#' @export
getNativeCalls <- function(dir, rfiles = filesIn(dir, "\\.[RrSsq]$")) {
  if (!is.character(rfiles) || anyNA(rfiles)) abortArgument("rfiles", "paths of files", rfiles)
  `names<-`(lapply(rfiles, getNativeCallsInFile), rfiles)
}

#' @rdname getNativeCalls
#' @export
getNativeCallsInFile <- function(f, doc = parseRFile(f)) {
  if (!is.language(doc)) abortArgument("doc", "R code, as from parse()", doc)
  unlist(c(list(character()), lapply(as.expression(doc), nativeTargets)))
}

#' @rdname getNativeCalls
#' @export
mapRoutineName <- function(sym, package) {
  checkString(sym)
  if (!nzchar(checkString(package)) || !requireNamespace(package, quietly = TRUE)) {
    abortArgument("package", "the name of an installed package", package)
  }
  symbol <- if (nzchar(sym)) get0(sym, asNamespace(package), inherits = FALSE)
  if (inherits(symbol, "NativeSymbolInfo")) symbol$name else sym
}

parseRFile <- function(path) {
  readBytes(path, "f")
  tryCatch(str2expression(readTextLines(path)), error = function(problem) {
    abortLLVM("LLVMFileError", paste0("'", path, "' is not R code: ", conditionMessage(problem)))
  })
}

# Walks with a stack of its own, since a long chain of `else if` is deep.
nativeTargets <- function(code) {
  targets <- character()
  pending <- list(code)
  while (length(pending) > 0L) {
    parts <- if (is.recursive(pending[[1L]])) as.list(pending[[1L]])
    isNative <- is.call(pending[[1L]]) && length(parts) > 1L &&
      sub(
        "^base::", "", deparse(parts[[1L]], nlines = 1L)
      ) %in% c(".C", ".Call", ".External", ".External2")
    if (isNative) {
      targets <- c(targets, if (is.character(parts[[2L]])) parts[[2L]] else deparse1(parts[[2L]]))
    }
    pending <- c(
      parts[vapply(parts, function(part) is.call(part) || is.pairlist(part), NA)], pending[-1L]
    )
  }
  targets
}
