# Loops that become counted, and loops that are tried ahead of their effects.

isVectorised <- function(described, start) {
  any(described$loops$vectorised[startsWith(described$loops$expression, start)])
}

# The same code, giving its variables as they are at the first warning or error, or else at the end.
showingVariables <- function(f) {
  body(f) <- bquote({
    failure <- tryCatch(.(body(f)), condition = conditionMessage)
    mget(sort(ls()))
  })
  f
}

test_that("a while loop with a counter is vectorised, and leaves the counter as R does", {
  f <- function(x, i, n) {
    while (i <= n) {
      x[i] <- x[i] * 2
      i <- i + 1L
    }
    list(x, i)
  }
  x <- as.numeric(1:100)
  described <- summary(expectLikeR(f, list(x, 1L, 100L), list(x, 7L, 7L), list(x, 9L, 2L)))
  expect_true(isVectorised(described, "while"))
  expectLikeR(f, list(x, 1L, 100L), list(x, 90L, 110L), list(x, -1L, 5L), list(x, 1L, NA_integer_))
})

test_that("each comparison and step gives R's number of iterations", {
  localQuickCode()
  headers <- list(
    c("i < n", "+ 1"), c("i <= n - 1", "+ 3"), c("n > i", "+ 2"), c("i >= -n", "- 2"),
    c("i > -n", "- 3"), c("!(i >= n)", "+ 4")
  )
  for (header in headers) {
    f <- eval(str2lang(sprintf(
      "function(i, n) { s <- 0; while (%s) { i <- i %s; if (i == 4) next; s <- s + i }; c(i, s) }",
      header[[1L]], header[[2L]]
    )))
    do.call(expectLikeR, c(f, lapply(-1:7, function(n) list(0, n))))
  }
})

test_that("a counter overflows, and a loop breaks, where they do in R", {
  expectLikeR(showingVariables(function(i, n) {
    steps <- 0
    while (i <= n) {
      steps <- steps + 1
      i <- i + 1L
    }
  }), list(1L, 50L), list(.Machine$integer.max - 40L, .Machine$integer.max))
  expectLikeR(function(x, i = 1) {
    while (i <= 50) {
      if (x[i] > 20) break
      i <- i + 1
    }
    i
  }, list(1:30), list(rep(1L, 50)), list(1:10))
})

test_that("a long while loop goes on rightly after it has paused for better code", {
  f <- function(n) {
    i <- total <- 0
    while (i < n) {
      total <- (total * 3 + i) %% 1001
      i <- i + 1
    }
    c(i, total)
  }
  expect_identical(compileFunction(f)(3e6), f(3e6))
})

test_that("a count in a branch is vectorised, and an NA stops it where it stops R", {
  f <- function(x, wanted, count) {
    for (i in seq_along(x)) if (x[i] == wanted) count <- count + 1L
    count
  }
  x <- rep(1:4, 50)
  expect_true(isVectorised(expectNative(f, list(x, 2L, 0L), list(x, 9L, 0L)), "for"))
  largest <- .Machine$integer.max
  for (odd in list(list(replace(x, 77, NA), 2L, 0L), list(x, 2L, largest - 20L))) {
    expectLikeR(
      showingVariables(f), list(x, 2L, 0L), list(x, 2L, largest - 50L), list(integer(), 2L, 0L), odd
    )
  }
})

test_that("a total that overflows half-way is noticed, although it ends in range", {
  f <- showingVariables(function(x) {
    total <- 0L
    for (value in x) total <- total + value
  })
  expectLikeR(
    f, list(1:100 + 0L), list(rep(c(1e9L, -1e9L), 50)), list(rep(c(1e8L, -1e8L), each = 50))
  )
})

test_that("no store is made beyond the iteration whose check fails", {
  f <- function(x, by) {
    for (i in seq_along(x)) {
      moved <- x[i] + by
      x[i] <- moved
    }
    x
  }
  x <- rep(1:4, 50)
  expect_true(isVectorised(expectNative(f, list(x, 2L)), "for"))
  expectLikeR(showingVariables(f), list(x, 2L), list(replace(x, 77, .Machine$integer.max), 2L))
  expectLikeR(showingVariables(f), list(x, 2L), list(replace(x, 77, NA), 2L))
})

test_that("a check sees what earlier iterations have stored", {
  expectLikeR(showingVariables(function(x) {
    for (i in 2:length(x)) x[i] <- x[i - 1L] + x[i]
  }), list(rep(1L, 100)), list(rep(1e8L, 100)))
})

test_that("next skips the checks and the loads after it", {
  f <- showingVariables(function(x, y) {
    total <- 0
    for (i in seq_along(x)) {
      if (x[i] < 0) next
      total <- total + y[i]
    }
  })
  x <- rep(c(1L, -1L), each = 50)
  y <- rep(2L, 100)
  expectLikeR(f, list(x, y), list(x, y[1:50]), list(x, replace(y, 80, NA)), list(x, y[1:40]))
})
