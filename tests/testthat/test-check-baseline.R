returnsEarly <- function(...) {
  c("#include <Rinternals.h>", "SEXP leak(SEXP x) {", "  PROTECT(x);", ..., "}")
}

editSource <- function(root, lines) writeLines(lines, file.path(root, "src", "a.c"))

test_that("a baseline hides its findings when lines move and other code changes", {
  root <- localPackage("src/a.c" = leakyCode)
  writeBaseline(checkPackage(root), root)
  edited <- sub("  return x;", "\treturn  x ; /* as it is */", leakyCode)
  editSource(root, c("", "int other;", append(edited, "  other++;", 3L)))
  findings <- checkPackage(root)
  expect_identical(nrow(findings), 0L)
  expect_output(print(findings), "^No findings.\nThe baseline hides 1 known finding.$")
  expect_identical(nrow(checkPackage(root, baseline = FALSE)), 1L)

  editSource(root, c(leakyCode, sub("leak", "again", leakyCode)))
  expect_identical(checkPackage(root)$routine, "again")
  editSource(root, leakyCode[-3L])
  expect_output(print(checkPackage(root)), "It has 1 line that no finding matches")
})

test_that("a new place that looks like a known one is reported, with its own steps", {
  known <- c("  if (isReal(x))", "    return x;", "  UNPROTECT(1);", "  return R_NilValue;")
  root <- localPackage("src/a.c" = returnsEarly(known))
  baseline <- withr::local_tempfile()
  writeBaseline(checkPackage(root), baseline)
  new <- c("  if (isString(x))", "    return x;")
  editSource(root, returnsEarly(new, known))
  expect_identical(checkPackage(root, baseline = baseline)$line, 5L)
  editSource(root, returnsEarly(append(known, new, 2L)))
  findings <- checkPackage(root, baseline = baseline)
  expect_identical(findings$line, 7L)
  expect_output(print(findings), "7 \\| return x;\\W+returns here")

  # Writing it anew keeps what it hid.
  writeBaseline(findings, baseline)
  expect_identical(nrow(checkPackage(root, baseline = baseline)), 0L)
})

test_that("every rule's findings can be accepted, and stay so when all lines move", {
  folder <- withr::local_tempdir()
  file.copy(examplePath("rules", "bad"), folder, recursive = TRUE, copy.mode = FALSE)
  root <- file.path(folder, "bad")
  fingerprints <- function(findings) {
    writeSARIF(findings, sarif <- withr::local_tempfile())
    unlist(lapply(jsonlite::read_json(sarif)$runs[[1L]]$results, `[[`, "partialFingerprints"))
  }
  before <- checkPackage(root)
  writeBaseline(before, root)
  written <- readLines(file.path(root, ".llvmr-baseline"))
  for (file in list.files(file.path(root, c("R", "src")), full.names = TRUE)) {
    writeLines(c(rep("", 100L), readLines(file)), file, sep = "\r\n")
  }
  after <- checkPackage(root)
  expect_identical(nrow(after), 0L)
  writeBaseline(after, root)
  expect_identical(readLines(file.path(root, ".llvmr-baseline")), written)
  expect_identical(fingerprints(checkPackage(root, baseline = FALSE)), fingerprints(before))
  expect_length(unique(fingerprints(before)), nrow(before))
})

test_that("line numbers in a message are no part of a finding's identity", {
  findings <- checkPackage(localPackage("src/a.c" = leakyCode))
  written <- function(message) {
    findings$message <- message
    writeBaseline(findings, file <- withr::local_tempfile())
    readLines(file)
  }
  expect_identical(written("See src/b.c:12, line 3."), written("See src/b.c:140, line 77."))
  expect_false(identical(written("It takes 2 arguments."), written("It takes 3 arguments.")))
})

test_that("settings turn a rule off or change its severity", {
  text <- "\ufeff# Ours\r\n\r\n protect-imbalance :note # for now\r\nnon-api: off"
  root <- localPackage("src/a.c" = leakyCode, ".llvmr-settings" = charToRaw(text))
  expect_identical(checkPackage(root)$severity, "note")
  expect_identical(checkPackage(root, settings = FALSE)$severity, "error")
  off <- withr::local_tempfile(lines = "protect-imbalance: off")
  expect_identical(nrow(checkPackage(root, settings = off)), 0L)

  archive <- withr::local_tempfile(fileext = ".tar")
  withr::with_dir(dirname(root), utils::tar(archive, "sample", tar = "internal"))
  expect_identical(checkPackage(archive)$severity, "note")
})

test_that("a mistake in the settings or the baseline names its file and line", {
  root <- localPackage("src/a.c" = leakyCode)
  file <- withr::local_tempfile()
  expectMistake <- function(argument, good, bad, cause) {
    writeLines(c("# A comment", good, bad), file)
    arguments <- stats::setNames(list(root, file), c("path", argument))
    error <- expect_error(do.call(checkPackage, arguments), cause, class = "LLVMFileError")
    expect_true(startsWith(conditionMessage(error), paste0(file, ", line 3: ")))
  }
  expectMistake("settings", "non-api: off", "protect-mising: off", "no rule 'protect-mising'")
  expectMistake("settings", "non-api: off", "registration: fatal", "'fatal' is not")
  expectMistake("settings", "non-api: off", "registration = off", "a colon")
  expectMistake("settings", "non-api: off", "non-api: note", "twice")
  expectMistake("settings", "non-api: off", "<<<<<<< HEAD", "merge conflict")

  writeBaseline(checkPackage(root), file)
  entry <- utils::tail(readLines(file), 1L)
  expectMistake("baseline", entry, sub("protect", "protekt", entry), "no rule 'protekt-imbalance'")
  expectMistake("baseline", entry, substr(entry, 1L, nchar(entry) - 2L), "parted by tabs")
  expectMistake("baseline", entry, "=======", "merge conflict")

  writeBin(as.raw(c(10, 0xff, 0xfe, 0x6e, 0)), file)
  expect_error(checkPackage(root, settings = file), "line 2: this is not UTF-8")
  expect_error(checkPackage(root, baseline = "absent"), "absent", class = "LLVMFileError")
  expect_error(checkPackage(root, settings = 1), "settings", class = "LLVMArgumentError")
  expect_error(writeBaseline(checkPackage(root), dirname(root)), "not an R package")
})

test_that("a baseline with accents, a byte order mark and CRLF is read in any locale", {
  code <- sub("return x;", "return \"\u00e9\"[0] ? x : x;", leakyCode)
  root <- localPackage("src/a.c" = charToRaw(paste0(code, "\n", collapse = "")))
  writeBaseline(checkPackage(root), root)
  file <- file.path(root, ".llvmr-baseline")
  written <- readBin(file, "raw", 1e4)
  saved <- gsub("\n", "\r\n", rawToChar(written), fixed = TRUE, useBytes = TRUE)
  writeBin(c(as.raw(c(0xef, 0xbb, 0xbf)), charToRaw(saved)), file)
  withr::local_locale(c(LC_CTYPE = "C", LC_COLLATE = "C"))
  findings <- checkPackage(root)
  expect_identical(nrow(findings), 0L)
  writeBaseline(findings, root)
  expect_identical(readBin(file, "raw", 1e4), written)
})
