skip_on_cran()

test_that("a package that fails, hangs, crashes or kills its worker does not stop the others", {
  # Workers note their process id, which the package's script inherits.
  previous <- future::plan(
    future::multisession,
    workers = 2L, rscript_startup = "Sys.setenv(TEST_WORKER = Sys.getpid())"
  )
  withr::defer(future::plan(previous))
  paths <- c(
    localPackage(configure = "kill -9 $TEST_WORKER"),
    localPackage("src/a.c" = leakyCode),
    "absent",
    localPackage(configure = "kill -9 $PPID"),
    examplePath("tally")
  )
  runs <- checkPackages(paths, withr::local_tempdir())
  expect_identical(runs$status, c("crash", "ok", "error", "crash", "ok"))
  expect_match(runs$message[[1L]], "worker")
  expect_match(runs$message[[3L]], "absent")
  expect_identical(runs$result[[2L]]$rule, "protect-imbalance")
  expect_output(print(runs), "<1 rows>")

  hung <- checkPackages(localPackage(configure = "sleep 600"), withr::local_tempdir(), timeout = 2)
  expect_identical(hung$status, "timeout")
})

test_that("a run resumes, and redoes only what changed", {
  cache <- withr::local_tempdir()
  log <- withr::local_tempfile()
  root <- localPackage(configure = paste("echo run >>", shQuote(log)), "src/a.c" = leakyCode)
  first <- checkPackages(root, cache)
  expect_identical(checkPackages(root, cache, retry = TRUE), first)
  expect_length(readLines(log), 1L)
  writeLines(leakyCode[-3L], file.path(root, "src", "a.c"))
  expect_identical(nrow(checkPackages(root, cache)$result[[1L]]), 0L)
  expect_length(readLines(log), 2L)
})

test_that("packages are analysed as they are one by one", {
  attached <- search()
  runs <- analyzePackages(examplePath("tally"), withr::local_tempdir())
  expect_identical(search(), attached)
  expect_equal(runs$result$tally, analyzePackage(examplePath("tally")))
})

test_that("a package is run again when a header changes, in any of its folders or outside them", {
  outside <- withr::local_tempfile(fileext = ".h", lines = "#define COUNT 1")
  root <- localPackage(
    ".vendor/done.h" = c(sprintf("#include \"%s\"", outside), "#define DONE UNPROTECT(COUNT)"),
    "src/a.c" = append(leakyCode, c("#include \"../.vendor/done.h\"", "DONE;"), 3L)
  )
  cache <- file.path(root, "results")
  rules <- function() checkPackages(root, cache)$result[[1L]]$rule
  expect_identical(rules(), character())
  stored <- file.info(list.files(cache, full.names = TRUE))["mtime"]
  expect_identical(rules(), character())
  expect_identical(file.info(list.files(cache, full.names = TRUE))["mtime"], stored)

  writeLines("#define COUNT 0", outside)
  expect_identical(rules(), "protect-imbalance")
  writeLines("#define DONE UNPROTECT(1)", file.path(root, ".vendor", "done.h"))
  expect_identical(rules(), character())
})

test_that("paths with an accent work in the C locale", {
  withr::local_locale(c(LC_CTYPE = "C", LC_COLLATE = "C"))
  accented <- rawToChar(as.raw(c(0x64, 0xc3, 0xa9)))
  root <- localPackage(folder = accented)
  file <- paste0(root, "/src/", accented, ".c")
  dir.create(dirname(file))
  writeLines(leakyCode, file)

  findings <- checkPackage(file)
  expect_identical(findings$rule, "protect-imbalance")
  expect_true("  return x;" %in% attr(findings, "source")$text)
  expect_identical(checkPackage(root)$file, "src/d\u00e9.c")
  expect_identical(analyzePackage(root)$file, "src/d\u00e9.c")
  cache <- paste0(dirname(root), "/", accented, "-cache")
  expect_identical(checkPackages(root, cache)$result[[1L]]$rule, "protect-imbalance")
})
