# The status, and what was printed on either stream.
runWords <- function(...) {
  messages <- capture_messages(
    output <- utils::capture.output(status <- checkFromShell(c(...), exit = FALSE))
  )
  list(status = status, text = paste(c(output, messages), collapse = "\n"))
}

expectRun <- function(run, status, text) {
  expect_identical(run$status, status)
  expect_match(run$text, text)
}

test_that("the status tells findings from none, and from trouble", {
  root <- localPackage("src/a.c" = c("#ifndef GONE", leakyCode, "#endif"))
  expectRun(runWords(root), 1L, "protect-imbalance")
  expectRun(runWords("--flag", "-DGONE", "--no-cache", "--", root), 0L, "No findings")
  settings <- withr::local_tempfile(lines = "protect-imbalance: note")
  expectRun(runWords(root, "--settings", settings), 0L, "1 note")
  expectRun(runWords(root, "--settings", settings, "--severity=note"), 1L, "1 note")
  expectRun(runWords("--help"), 0L, "Exit status")
  expectRun(runWords("absent"), 2L, "no file or folder 'absent'")
  expectRun(runWords(root, "--fast"), 2L, "no option --fast")
  expectRun(runWords(root, "--sarif", "--no-cache"), 2L, "--sarif needs a value")
  expectRun(runWords(root, "--severity", "fatal"), 2L, "not 'fatal'")
  expectRun(runWords(root, "--sarif", file.path(root, "no", "a")), 2L, "Cannot write")
})

test_that("the command line writes a baseline, also over a damaged one", {
  withr::local_dir(localPackage("src/a.c" = leakyCode))
  writeLines("<<<<<<< HEAD", ".llvmr-baseline")
  expectRun(runWords(character()), 2L, "llvmr-baseline, line 1")
  expectRun(runWords("--write-baseline"), 0L, "Wrote 1 finding")
  expectRun(runWords("."), 0L, "hides 1 known finding")
  expectRun(runWords("--no-baseline"), 1L, "protect-imbalance")
  expectRun(runWords("--write-baseline", "src/a.c"), 2L, "--baseline FILE")
})

test_that("no baseline hides a file that does not compile", {
  withr::local_dir(localPackage("src/a.c" = leakyCode, "src/b.c" = "int broken("))
  expectRun(runWords("--write-baseline"), 1L, "Wrote 1 finding.*cannot accept.*src/b.c")
  expectRun(runWords("."), 1L, "not-checked")
  findings <- checkPackage(baseline = FALSE)
  expect_warning(writeBaseline(findings), "could not be checked: src/b.c")
  expect_false(any(grepl("not-checked", readLines(".llvmr-baseline"))))

  # An entry for it, as in a file that was written by hand.
  findings$severity <- "note"
  writeBaseline(findings)
  expect_match(readLines(".llvmr-baseline"), "not-checked", all = FALSE)
  expect_identical(checkPackage()$rule, "not-checked")
})

test_that("a run in the C locale gives no warning", {
  skip_on_cran()
  root <- localPackage("src/a.c" = leakyCode, folder = "caf\u00e9")
  withr::local_envvar(R_LIBS = paste(.libPaths(), collapse = ":"), R_TESTS = "", LC_ALL = "C")
  code <- "options(warn = 1); cat(llvmr::checkPackage()$rule)"
  run <- processx::run(file.path(R.home("bin"), "Rscript"), c("-e", code), wd = root)
  expect_identical(paste0(run$stdout, run$stderr), "protect-imbalance")
})

test_that("the script and the workflow's step end with that status, and write a plain log", {
  skip_on_cran()
  # The pause is long enough for a progress bar to appear.
  root <- localPackage("src/a.c" = leakyCode, configure = "sleep $PAUSE")
  withr::local_path(R.home("bin"))
  withr::local_envvar(R_LIBS = paste(.libPaths(), collapse = ":"), R_TESTS = "", PACKAGE = ".")
  shell <- function(pause, ...) {
    withr::local_envvar(PAUSE = pause)
    processx::run(..., error_on_status = FALSE, wd = root, stderr_to_stdout = TRUE)
  }
  workflow <- readLines(system.file("ci", "llvmr.yaml", package = "llvmr"))
  command <- sub(" *run: ", "", grep("run: Rscript", workflow, value = TRUE))
  step <- shell(2.5, "sh", c("-c", command))
  expect_identical(step$status, 1L)
  expect_match(step$stdout, "^src/a.c:4: error in leak[ -~\n]*$")
  expect_length(jsonlite::read_json(file.path(root, "llvmr.sarif"))$runs[[1L]]$results, 1L)

  script <- system.file("exec", "llvmr-check", package = "llvmr")
  expect_identical(shell(0, script, "--write-baseline")$status, 0L)
  expect_identical(shell(0, script, "absent")$status, 2L)
})

test_that("a call from other R code never ends R", {
  status <- callr::r(function() llvmr::checkFromShell("no such package"))
  expect_identical(status, 2L)
})
