pair <- function(a, b) list(u = a, v = c(x = a + b, y = b))

test_that("a short-lived list of a few numbers takes the memory of the one before", {
  f <- function(n) {
    total <- 0
    for (i in seq_len(n)) {
      both <- pair(i, 0.5)
      total <- total + both$u + both$v[["x"]]
    }
    total
  }
  expectNative(f, list(50L))
  compiled <- compileFunction(f)
  eagerly(compiled(50L))
  before <- gc(reset = TRUE)["Ncells", "used"]
  eagerly(compiled(50000L))
  expect_lt(gc()["Ncells", "max used"] - before, 20000)
})

test_that("a list, or an element, that is still in use is not reused", {
  localQuickCode()
  uses <- alist(
    kept[[i]] <- both, kept[[i]] <- both$v, kept[[i]] <- both[["u"]], kept[[i]] <- both[2L],
    kept[[i]] <- c(both, 1), kept[[i]] <- rev(both), kept[[i]] <- list(both$v, both),
    if (i == 5L) kept <- both, if (i == 5L) kept <- both$v, kept <- c(kept, both),
    kept[[i]] <- lapply(both, identity), kept[[i]] <- unclass(both), kept[[i]] <- as.list(both),
    {
      both$u <- -i / 3
      kept[[i]] <- both$u
    },
    {
      both$v[[2L]] <- -i
      kept[[i]] <- sum(both$v)
    },
    {
      kept[[i]] <- names(both$v)
      if (i %% 4L == 0L) cat("")
    }
  )
  for (use in uses) {
    f <- eval(bquote(function(n) {
      kept <- list()
      for (i in seq_len(n)) {
        both <- pair(i / 2, 0.5)
        both <- pair(i + 0.25, both$u)
        .(use)
      }
      kept
    }))
    expectLikeR(f, list(12L), label = deparse1(use))
  }
})

test_that("a vector that is taken out of a reused list keeps its values", {
  localQuickCode()
  steps <- function(a) list(k = c(a, a + 1L, a + 2L), note = "text")
  expectLikeR(function(n, name) {
    total <- 0L
    for (i in seq_len(n)) {
      first <- steps(i)[[name]]
      second <- steps(-i)[[name]]
      third <- steps(2L * i)[[1L]]
      total <- total + first[[1L]] * 100L + second[[2L]] * 10L + third[[3L]]
    }
    total
  }, list(12L, "k"))
})

test_that("an element of a reused list has its own names", {
  localQuickCode()
  expectNative(function(n, name) {
    total <- 0
    for (i in seq_len(n)) {
      total <- total + list(k = c(a = i / 2, b = 1))[[name]][["a"]]
      total <- total + list(k = c(b = i / 2, a = 1))[[name]][["a"]]
    }
    total
  }, list(12L, "k"))
})

test_that("lists of one length keep their own names, classes and types", {
  localQuickCode()
  expectLikeR(function(n) {
    seen <- character(n)
    for (i in seq_len(n)) {
      it <- switch(i %% 7L + 1L,
        list(a = i), list(b = i), list(a = i / 2), list(a = c(k = i)), list(a = "text"), list(i),
        structure(list(a = i > 2L), class = "own")
      )
      seen[[i]] <- paste(names(it), inherits(it, "own"), it[[1L]], names(it[[1L]]))
    }
    seen
  }, list(30L))
})
