test_that("the package can be unloaded and loaded again with objects alive", {
  outcome <- inNewProcess({
    mod <- parseIR(I("define i32 @f() { ret i32 1 }"))
    f <- as(mod$f, "function")
    before <- f()
    path <- system.file(package = "llvmr")
    unloadNamespace("llvmr")
    library.dynam.unload("llvmr", path)
    rm(mod)
    gc()
    library(llvmr)
    cat(before + f() + run(parseIR(I("define i32 @g() { ret i32 5 }"))$g))
  })
  expect_identical(outcome$status, 0L)
  expect_match(outcome$stdout, "7$")
  expect_identical(outcome$stderr, "")
})

test_that("another package can import llvmr, and compile when it is installed", {
  skip_on_cran()
  library <- withr::local_tempdir()
  environment <- c("current", R_LIBS = paste(c(library, .libPaths()), collapse = ":"), R_TESTS = "")
  r <- file.path(R.home("bin"), "R")
  processx::run(r, c("CMD", "INSTALL", "-l", library, test_path("client")), env = environment)
  script <- "cat(client::answer(), client::twice(4), client::total(1:10))"
  expect_identical(
    processx::run(r, c("--no-echo", "-e", script), env = environment)$stdout, "42 8 55"
  )
})

test_that("memory stays flat over modules that are built, run, refused and dropped", {
  skip_on_cran()
  skip_if_not(file.exists("/proc/self/statm"))
  outcome <- inNewProcess({
    resident <- function() scan("/proc/self/statm", quiet = TRUE)[[2L]] * 4096 / 2^20
    cycle <- function(i) {
      fun <- Function("f", DoubleType, list(x = DoubleType), Module("m", LLVMContext()))
      ir <- IRBuilder(fun)
      try(run(fun, 1), silent = TRUE)
      ir$createReturn(ir$binOp(FMul, fun$x, i))
      try(parseIR(I("define nonsense")), silent = TRUE)
      as(fun, "function")(1)
    }
    for (i in 1:400) cycle(i)
    before <- resident()
    for (i in 1:1200) cycle(i)
    cat(resident() - before)
  })
  expect_lt(as.numeric(outcome$stdout), 12)
})

test_that("running out of memory in llvmr's own code is an R error", {
  skip_on_cran()
  skip_if(Sys.which("prlimit") == "")
  # A backtrace would take the little memory that is left.
  withr::local_envvar(RUST_BACKTRACE = "0")
  outcome <- inNewProcess({
    kept <- Module("kept")
    name <- strrep("x", 1e8)
    mapped <- scan("/proc/self/statm", quiet = TRUE)[[1L]] * 4096
    system2("prlimit", c("--pid", Sys.getpid(), sprintf("--as=%.0f", mapped + 6e7)))
    cat(tryCatch(Module(name), error = conditionMessage), getName(kept))
  })
  expect_identical(outcome$status, 0L)
  expect_match(outcome$stdout, "ran out of memory.*kept$")
})

test_that("the shared object calls nothing that would end R", {
  skip_if(Sys.which("nm") == "")
  listed <- system2("nm", c("-Pgu", shQuote(getLoadedDLLs()$llvmr[["path"]])), stdout = TRUE)
  imported <- sub("^_*([^@ ]+).*", "\\1", listed)
  expect_true("Rf_error" %in% imported)
  expect_identical(intersect(imported, c("abort", "exit", "Exit", "quick_exit")), character())
})
