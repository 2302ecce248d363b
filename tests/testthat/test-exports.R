exportedNames <- function() {
  grep("^\\.__", getNamespaceExports("llvmr"), value = TRUE, invert = TRUE)
}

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

compatibilityNames <- function() readLines(test_path("compatibility.txt"))

test_that("the compatibility set is frozen: a new export is part of the native interface", {
  index <- readLines(system.file("INDEX", package = "llvmr"))
  native <- index[seq(match("The native interface", index), match("Rllvm compatibility", index))]
  native <- intersect(sub(" .*", "", native), exportedNames())
  expect_lt(length(native), 60L)
  expect_setequal(setdiff(exportedNames(), native), compatibilityNames())
  expect_length(compatibilityNames(), 662L)
})

test_that("the help index shows the native interface, and links to the rest", {
  index <- system.file("html", "00Index.html", package = "llvmr")
  skip_if_not(nzchar(index), "The help pages are not installed.")
  topics <- sub('.*<a href="[^"]*\\.html">([^<]*)</a></td>.*', "\\1", readLines(index))
  native <- setdiff(exportedNames(), compatibilityNames())
  expect_setequal(intersect(topics, exportedNames()), native)
  expect_true("Rllvm-compatibility" %in% topics)

  pages <- tools::Rd_db("llvmr")
  overview <- unlist(pages[["llvmr-package.Rd"]])
  expect_identical(setdiff(paste0(native, "()"), overview), character())
  linked <- unlist(pages[["Rllvm-compatibility.Rd"]])
  expect_identical(setdiff(compatibilityNames(), linked), character())
})
