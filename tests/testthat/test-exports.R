exportedNames <- function() grep("^\\.__", getNamespaceExports("llvmr"), value = TRUE, invert = TRUE)

# The symbols, argument names and strings of some code. `f(x) <- value` names `f<-`.
namesIn <- function(code) {
  if (!is.recursive(code)) {
    return(if (is.name(code) || is.character(code)) as.character(code))
  }
  isReplacement <- is.call(code) && identical(code[[1L]], quote(`<-`)) && is.call(code[[2L]])
  replacement <- if (isReplacement) paste0(deparse(code[[2L]][[1L]]), "<-")
  c(replacement, names(code), unlist(lapply(as.list(code), namesIn), use.names = FALSE))
}

test_that("every export is named in a test", {
  files <- setdiff(list.files(test_path(), "\\.R$", recursive = TRUE), "test-exports.R")
  named <- unlist(lapply(test_path(files), \(file) namesIn(parse(file, keep.source = FALSE))))
  expect_identical(setdiff(exportedNames(), named), character())
})
