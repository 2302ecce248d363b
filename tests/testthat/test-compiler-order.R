set.seed(15L)
a <- matrix(rnorm(37L * 22L), 37L)
b <- matrix(rnorm(22L * 19L), 22L)
square <- matrix(runif(900L), 30L)

product <- function(a, b) {
  out <- matrix(0, nrow(a), ncol(b))
  for (i in seq_len(nrow(a))) {
    for (j in seq_len(ncol(b))) {
      total <- 0
      for (k in seq_len(ncol(a))) total <- total + a[i, k] * b[k, j]
      out[i, j] <- total
    }
  }
  out
}

test_that("a nest that goes along rows is reordered, and leaves R's variables", {
  expectReordered(product, list(a, b))
  expectReordered(function(a, b, out) {
    for (i in 37:1) for (j in 1:19) for (k in 22:1) {
      out[i, j] <- out[i, j] / 2 + a[i, k] * b[k, j]
    }
  }, list(a, b, a))
  expectReordered(function(a, sums) {
    for (i in seq_len(nrow(a))) {
      scale <- a[i, 1]
      count <- 0L
      for (j in seq_len(ncol(a))) {
        if (a[i, j] < 0) next
        count <- count + 1L
      }
      sums[i] <- count * scale
    }
  }, list(a, numeric(37L)))
  expectReordered(function(m, n) {
    for (i in 1:(n - 1)) for (j in (i + 1):n) m[i, j] <- m[i, j] * 2
  }, list(square, 30L))
})

test_that("a large product is reordered unasked, and is R's to the last bit", {
  withr::local_options(llvmr.threads = 1L)
  large <- matrix(rnorm(301L^2), 301L)
  f <- compileFunction(product)
  for (call in 1:40) result <- f(large, large)
  expect_true(any(summary(f)$loops$reordered))
  expect_identical(result[, 297:301], product(large, large[, 297:301]))
})

test_that("a nest with dependences is reordered only as they allow", {
  expectReordered(function(m, n) {
    for (i in 2:n) for (j in 2:n) m[i, j] <- m[i - 1, j] + m[i, j - 1] - m[i - 1, j - 1] / 3
  }, list(square, 30L))
  expectReordered(function(m, n) {
    for (k in 1:n) for (i in 1:n) for (j in 1:n) m[i, j] <- min(m[i, j], m[i, k] + m[k, j])
  }, list(square, 30L))
  expectReordered(function(m, n, k) {
    for (i in 1:n) for (j in 1:n) m[i, j] <- m[i, j] + m[i, k]
  }, list(square, 30L, 6L))
})

test_that("a dependence that goes against a loop is kept", {
  localBatches()
  expectSameFrames(function(m, n) {
    for (i in 2:n) for (j in 1:(n - 1)) m[i, j] <- m[i - 1, j + 1] + m[i, j]
  }, list(square, 30L))
  expectSameFrames(function(m, n) {
    for (i in (n - 1):1) for (j in 2:n) m[i, j] <- m[i + 1, j - 1] + m[i, j]
  }, list(square, 30L))
  expectSameFrames(function(m, n) {
    for (i in 1:n) for (j in n:2) m[i, j] <- m[n + 1 - i, j - 1] + 1
  }, list(square, 30L))
})

test_that("a total over the nest, or a variable that only some rows assign, keeps its order", {
  expectReordered(function(m, n, total) {
    for (i in 1:n) for (j in 1:n) total <- total + m[i, j]
  }, list(square, 30L, 0.5), reordered = FALSE)
  expectReordered(function(m, n) {
    for (i in 1:n) for (j in 1:n) if (m[i, j] > 0.99) m[i, j] <- large <- i + j
  }, list(square, 30L), reordered = FALSE)
})

test_that("a failure in a reordered nest finds the elements and variables of R's order", {
  f <- function(m, n) {
    for (i in 1:n) {
      for (j in 1:n) {
        root <- sqrt(m[i, j])
        half <- root / 2
        m[i, j] <- half
      }
    }
  }
  negative <- function(row, column) replace(square, (column - 1L) * 30L + row, -1)
  expectReordered(
    f, list(square, 30L), list(negative(17L, 4L), 30L), list(negative(30L, 1L), 30L),
    list(negative(12L, 1L), 30L), list(square[, 1:25], 30L), list(square[1:25, ], 30L)
  )
})

test_that("a loop that is empty in the last rows leaves the variables of an earlier row", {
  expectReordered(function(m, n) {
    for (i in 1:n) {
      for (j in seq_len(n - i)) {
        value <- m[i, j] + 1
        m[i, j] <- value
      }
    }
  }, list(square, 30L))
})

test_that("a guard that one statement makes for another is made before both", {
  localBatches()
  f <- function(m, y, rows, n) {
    for (i in 1:n) {
      row <- rows[i]
      y[i] <- m[row, 1]
      for (j in 1:n) y[i] <- y[i] + m[row, j] * m[i, j]
    }
  }
  rows <- sample(30L)
  inputs <- function(rows) list(square, numeric(30L), rows, 30L)
  expectSameFrames(f, inputs(rows), inputs(replace(rows, 9L, 2e9L)))
})

test_that("a time limit or Ctrl-C finds a reordered nest's counter at the rows that are done", {
  skip_on_os("windows")
  withr::local_options(llvmr.threshold = 0, llvmr.threads = 2L)
  state <- NULL
  f <- compileFunction(function(weights, rows, steps) {
    sums <- numeric(rows)
    on.exit(state <<- list(i = i, done = sum(sums == steps)))
    for (i in 1:rows) for (k in 1:steps) sums[i] <- sums[i] + weights[k]
  })
  ones <- rep(1, 1e6)
  for (call in 1:2) f(ones, 500L, 1000L)
  expect_true(any(summary(f)$loops$reordered))
  expectWholeRows <- function() expect_true(state$done > 0L && (state$i - state$done) %in% 0:1)

  withr::defer(setTimeLimit())
  expect_error({
    setTimeLimit(elapsed = 1, transient = TRUE)
    f(ones, 1e7L, 1e6L)
  }, "time limit")
  setTimeLimit()
  expectWholeRows()
  # To copy so many sums for the handler starts a collection.
  gc()
  system(sprintf("(sleep 1; kill -INT %d)", Sys.getpid()), wait = FALSE)
  expect_true(tryCatch(f(ones, 2e7L, 1e6L), interrupt = function(it) TRUE))
  expectWholeRows()
})
