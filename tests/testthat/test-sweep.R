# LLVMR_LONG_TESTS=true tries every wrong argument, and many more random sequences.
expectNoFaults <- function(search) {
  helpers <- normalizePath(test_path(paste0("helper-", c("ir", "sweep", "random-edits"), ".R")))
  folder <- withr::local_tempdir()
  withr::local_dir(folder)
  outcome <- do.call(inNewProcess, list(timeout = 3600, bquote({
    for (helper in .(helpers)) source(helper)
    long <- Sys.getenv("LLVMR_LONG_TESTS") == "true"
    writeLines(as.character(.(substitute(search))), "faults")
  })))
  expect_identical(outcome$status, 0L, info = readLines("last-call"))
  expect_identical(outcome$stderr, "")
  expect_identical(readLines("faults"), character())
}

test_that("a wrong argument to any export is a classed error that changes nothing", {
  skip_on_cran()
  expectNoFaults(sweepNamespace(share = if (long) 1 else 0.25))
})

test_that("random sequences of edits never crash", {
  skip_on_cran()
  expectNoFaults(unlist(lapply(seq_len(if (long) 2000 else 40), randomEdits, steps = 150)))
})

test_that("text that is not valid, and an analysis in place of a function, are refused", {
  skip_if_not(l10n_info()$`UTF-8`)
  module <- parseIR(I("define ptr @f(ptr %x) { ret ptr %x }"))
  before <- as(module, "character")
  expect_error(setMetadata(module, "\xff", list("a")), class = "LLVMArgumentError")
  expect_identical(as(module, "character"), before)
  expect_error(checkPackages("\xff"), class = "LLVMArgumentError")
  expect_error(compParamTypes(DominatorTree(module$f)), class = "LLVMArgumentError")
})
