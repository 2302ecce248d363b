# Listing files, and reading and writing them whole.

rFilePattern <- "\\.[RrSsq]$"

filesIn <- function(dir, pattern, argument = "dir") {
  if (!dir.exists(checkString(dir, argument))) {
    abortLLVM("LLVMFileError", paste0("There is no folder '", dir, "'."))
  }
  isValid <- tryCatch(is.logical(grepl(checkString(pattern), "")), warning = function(w) FALSE)
  if (!isValid) abortArgument("pattern", "a regular expression", pattern)
  list.files(dir, pattern, full.names = TRUE)
}

readBytes <- function(path, argument) {
  if (!file.exists(checkString(path, argument)) || dir.exists(path)) {
    abortLLVM("LLVMFileError", paste0("There is no file '", strtrim(path, 200L), "'."))
  }
  asFileError(paste0("Cannot read '", path, "'"), {
    connection <- file(normalizePath(path), "rb", raw = TRUE)
    on.exit(close(connection))
    readBin(connection, "raw", file.size(path))
  })
}

# The file is replaced in one step, so a write that fails or is interrupted leaves it whole.
writeBytes <- function(bytes, path, argument) {
  force(bytes)
  target <- normalizePath(checkString(path, argument), mustWork = FALSE)
  draft <- tempfile(".llvmr", dirname(target))
  on.exit(unlink(draft, expand = FALSE))
  asFileError(paste0("Cannot write '", path, "'"), {
    writeBin(bytes, draft)
    if (file.exists(target)) Sys.chmod(draft, file.mode(target), use_umask = FALSE)
    file.rename(draft, target)
  })
  invisible(path)
}

# R reports the cause of a file error as a warning.
asFileError <- function(what, code) {
  outcome <- tryCatch(list(code), warning = identity, error = identity)
  if (inherits(outcome, "condition")) {
    abortLLVM("LLVMFileError", paste0(what, ": ", conditionMessage(outcome)))
  }
  outcome[[1L]]
}
