skip_if_not(dir.exists("/proc/self/task"))

# Runs `code` in a new process, in which `work(n)` runs a parallel loop and says if its result is
# right, and `helpers()` gives the folders of the pool's threads. Gives what the code prints.
withPool <- function(code, variables = character()) {
  withr::local_envvar(c(OMP_THREAD_LIMIT = NA, "_R_CHECK_LIMIT_CORES_" = NA))
  withr::local_envvar(variables)
  outcome <- do.call(inNewProcess, list(bquote({
    source(.(normalizePath(test_path("helper-loops.R"))))
    product <- matrixProduct()
    r <- product$routine(product$schedule(), parallel = TRUE)
    work <- function(n = 300L) {
      ones <- matrix(1, n, n)
      all(runSquares(r, ones) == n + 1)
    }
    helpers <- function() {
      threads <- list.files("/proc/self/task", full.names = TRUE)
      # A thread names itself once it runs.
      Sys.sleep(0.2)
      isHelper <- function(thread) {
        file.exists(thread) && readLines(file.path(thread, "comm")) == "llvmr-helper"
      }
      Filter(isHelper, threads)
    }
    .(substitute(code))
  })))
  expect_identical(outcome$stderr, "")
  scan(text = outcome$stdout, what = "", quiet = TRUE)
}

test_that("the pool starts for a long loop, grows with the option, and ends with the package", {
  counts <- withPool({
    options(llvmr.threads = 3)
    cat(work(8L), length(helpers()), work(), length(helpers()), "")
    for (threads in list(1, 6L, 2)) {
      options(llvmr.threads = threads)
      cat(work(), length(helpers()), "")
    }
    unloadNamespace("llvmr")
    cat(length(helpers()), "")
    library(llvmr)
    r <- product$routine(product$schedule(), parallel = TRUE)
    cat(work(), length(helpers()))
  })
  expect_identical(counts, c(rbind("TRUE", c(0, 2, 2, 5, 5)), "0", "TRUE", "1"))
})

test_that("the default keeps to the environment's limits, and stands in for a bad option", {
  limited <- withPool(variables = c(OMP_THREAD_LIMIT = "1"), {
    bad <- list(NULL, 0, -2L, 2.5, NA, NA_integer_, NaN, Inf, "4", 2:3, factor(1:4)[4], sum)
    for (threads in bad) {
      options(llvmr.threads = threads)
      stopifnot(work())
    }
    cat(length(helpers()), "")
    options(llvmr.threads = NULL)
    Sys.setenv(OMP_THREAD_LIMIT = "nonsense", "_R_CHECK_LIMIT_CORES_" = "TRUE")
    cat(work(), length(helpers()) <= 1L, "")
    options(llvmr.threads = 1e300)
    cat(work(600L), length(helpers()) %in% 2:255)
  })
  expect_identical(limited, c("0", rep("TRUE", 4L)))
})

test_that("idle helpers use no processor time, and take no signal of R's", {
  facts <- withPool({
    options(llvmr.threads = 4)
    stopifnot(work())
    field <- function(name) {
      lines <- unlist(lapply(file.path(helpers(), "status"), readLines))
      sub(".*\t", "", grep(paste0("^", name, ":"), lines, value = TRUE))
    }
    switches <- field("voluntary_ctxt_switches")
    cat(substr(field("State"), 1L, 1L), identical(field("voluntary_ctxt_switches"), switches), "")
    masks <- strtoi(substring(field("SigBlk"), 10L), 16L)
    signals <- c(tools::SIGINT, tools::SIGUSR1, tools::SIGCHLD, pipe = 13, prof = 27)
    cat(all(outer(masks, 2^(signals - 1), bitwAnd) > 0L))
  })
  expect_identical(facts, c("S", "S", "S", "TRUE", "TRUE"))
})

test_that("a forked child defaults to one thread, and otherwise starts a pool of its own", {
  counts <- withPool({
    options(llvmr.threads = 3)
    stopifnot(work())
    inChild <- function(threads) {
      options(llvmr.threads = threads)
      paste(work(), length(helpers()))
    }
    cat(unlist(parallel::mclapply(list(NULL, 2, 5), inChild, mc.cores = 2L)), "")
    file <- tempfile()
    writeBitcode(r$module, file)
    cat(work(), length(helpers()), is(readBitcode(file), "Module"))
  })
  expect_identical(counts, c(rbind("TRUE", c(0, 1, 4, 2)), "TRUE"))
})

test_that("a child that loads llvmr only after the fork defaults to one thread", {
  inChild <- bquote({
    library(llvmr)
    source(.(normalizePath(test_path("helper-loops.R"))))
    before <- length(list.files("/proc/self/task"))
    product <- matrixProduct()
    runSquares(product$routine(product$schedule(), parallel = TRUE), matrix(1, 300L, 300L))
    length(list.files("/proc/self/task")) - before
  })
  fork <- function(code) parallel::mccollect(parallel::mcparallel(eval(code, globalenv())))[[1L]]
  expect_identical(callr::r(fork, list(inChild), timeout = 120), 0L)
})
