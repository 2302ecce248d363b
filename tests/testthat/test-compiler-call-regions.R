applyRegions <- function(compiled) {
  regions <- summary(compiled)$regions
  regions[grepl("^(sapply|Reduce|replicate)", regions$expression), ]
}

test_that("an apply call of a function that its body makes is a region", {
  localQuickCode()
  f <- function(n) {
    total <- 0
    step <- function(k = 1) total <<- total + k * runif(1L)
    fold <- function(a, b) a / 2 + b
    list(t(replicate(n, step())), sapply(seq_len(n), step), Reduce(fold, seq_len(n)), total)
  }
  compiled <- expectLikeR(f, list(20L))
  expect_length(applyRegions(compiled)$runs, 3L)
  expect_true(all(applyRegions(compiled)$runs > 0))
  expect_identical(summary(compiled)$guards$failure, character())
})

test_that("such a call turns native by itself, when it has been watched", {
  f <- function(x) {
    square <- function(v) v * v + 1
    sum(sapply(x, square))
  }
  compiled <- compileFunction(f)
  x <- seq_len(20000L) / 7
  expect_identical(replicate(30L, compiled(x)), rep(f(x), 30L))
  expect_gt(applyRegions(compiled)$runs, 0)
})

test_that("other apply calls are left to the region around them", {
  compiled <- expectLikeR(function(x) 2 * sapply(x, function(v) v + 1), list(1:9))
  expect_identical(nrow(applyRegions(compiled)), 0L)
})

test_that("conditions, jumps and visibility of such a call are R's", {
  localQuickCode()
  expectLikeR(function(x) {
    seen <- 0
    root <- function(v) {
      seen <<- seen + 1
      if (v > 99) stop("too large") else sqrt(v)
    }
    c(seen, sapply(x, root), seen)
  }, list(1:9), list(c(1, -1, 4)), list(c(1, 100)), list(list()))
  expectLikeR(function(x, leaves) {
    twice <- function(v) 2 * v
    y <- sapply(if (leaves) return(-1) else x, twice)
    y + 1
  }, list(1:9, FALSE), list(1:9, TRUE))
  expectLikeR(function(x) {
    twice <- function(v) 2 * v
    y <- nchar(format(sapply(twice(x), return(-1))), sys.nframe())
    y + 1
  }, list(1:9))
  expectLikeR(function(x) {
    quiet <- function(a, b) invisible(a + b)
    Reduce(quiet, x)
  }, list(1:9))
  expectLikeR(function(x) {
    show <- function(v) deparse(sys.call(-2L))
    sapply(x, show)
  }, list(1:2))
})

test_that("an operand that waits for such a call keeps its value", {
  localQuickCode()
  expectLikeR(function(n) {
    x <- as.double(seq_len(n))
    x[[1L]] <- 0
    clear <- function(i) x[i] <<- -1
    x + sapply(seq_len(n), clear)
  }, list(2000L))
})

test_that("a script's apply calls are native", {
  script <- quote({
    half <- function(v) v / 2
    sum(sapply(seq_len(2e5), half))
  })
  evalCompiled(quote(NULL))
  used <- cellsAtPeak(total <- eagerly(evalCompiled(script, new.env())))
  expect_identical(total, eval(script, new.env()))
  expect_lt(used, 0.6 * cellsAtPeak(eval(script, new.env())))
})
