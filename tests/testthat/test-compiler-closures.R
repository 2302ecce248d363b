localQuickCode()

x <- c(0.5, 2, -1, 4, 9, 3, 8)

test_that("apply functions run with their functions inlined", {
  square <- function(v, power = 2) v^power
  expectNative(function(x) sapply(x, function(v) v * 2), list(x))
  expectNative(function(x) lapply(x, square, power = 3), list(x))
  expectNative(function(x) vapply(seq_along(x), \(i) c(i, x[i]), numeric(2L)), list(x))
  expectNative(function(x) Map(\(a, b) a + b, x, rev(x)), list(x))
  expectNative(function(x) mapply(max, x, rev(x)), list(x))
  expectNative(function(x) Reduce(`+`, x, 0) + Reduce(\(a, b) a * b, x), list(x))
  expectNative(
    function(m) c(apply(m, 1L, sum), apply(m, 2L, \(v) max(v) - 1)),
    list(cbind(x, 1, deparse.level = 0L))
  )
  expectNative(function(x) outer(x, x, \(a, b) a - 2 * b), list(x))
  expectNative(function(n) replicate(n, mean(runif(3L))), list(5L))
  expectNative(function(x) do.call(square, list(x, power = 1)), list(x))
  expectNative(function(p) sapply(p, `[[`, "id"), list(list(list(id = 1), list(id = 2))))
})

test_that("their results are simplified and named as in R", {
  each <- function(x, f) sapply(x, f)
  inputs <- list(x, c(a = 1, b = 2), c("u", "v"), list(a = 1, b = 2), numeric(), NULL, factor(1:2))
  functions <- list(\(v) 1L, \(v) c(n = 1), \(v) c(1, 2), \(v) NULL, \(v) "s", \(v) list(v), diag)
  for (input in inputs) {
    do.call(expectLikeR, c(each, lapply(functions, \(f) list(input, f))))
  }
  expectLikeR(function(x) sapply(x, \(v) if (v > 1) 1L else 0.5), list(x), list(c(2, 3)))
  expectLikeR(function(x) sapply(x, \(v) seq_len(abs(v))), list(x), list(c(2, 2)))
  expectLikeR(function(x) vapply(x, \(v) v, 1L), list(x), list(1:3))
})

test_that("a failed guard undoes an apply function's assignments and draws", {
  noisy <- function(x) {
    count <- 0
    seen <- numeric(length(x))
    roots <- sapply(seq_along(x), function(i) {
      count <<- count + 1
      seen[i] <<- seen[i] + runif(1L)
      sqrt(x[i])
    })
    list(roots, count, seen)
  }
  expectNative(noisy, list(abs(x)))
  expectLikeR(noisy, list(abs(x)), list(x))
  withr::local_preserve_seed()
  withr::local_rng_version(as.character(getRversion()))
  RNGkind(normal.kind = "Box-Muller")
  expectLikeR(function(x) sapply(x, \(v) rnorm(1L) + sqrt(v)), list(x))
})

test_that("handlers see only what R signals", {
  safely <- function(x) {
    out <- x
    for (i in seq_along(x)) {
      out[i] <- tryCatch(log(x[i]) + runif(1L), warning = function(w) NA_real_)
    }
    out
  }
  expectNative(safely, list(abs(x)))
  expectLikeR(safely, list(abs(x)), list(x))
  expectLikeR(function(x) tryCatch(x + 1, finally = cat("done")), list(x))
})

test_that("what R applies for native code signals its conditions from the right place", {
  expectNative(function(s) gsub("a+", "b", s), list("caat"))
  inner <- function(s) gsub(s, "b", "caat")
  expectLikeR(function(s) for (i in 1:2) inner(s), list("a"), list("("), list(c("a", "t")))
})

test_that("a helper may define functions of its own", {
  scaled <- function(x, k) {
    times <- function(v) v * k
    times(x) + times(1)
  }
  expectNative(function(x) scaled(x, 3), list(x))
  adder <- function(k) function(v) v + k
  expectLikeR(function(x) lapply(x, adder)[[2L]](1), list(x))
})

test_that("an argument may have effects if it is needed first, or never", {
  twice <- function(v, unused) v * 2
  expectNative(function() twice(runif(1L), cat("never")))
  late <- function(v) runif(1L) - v
  expectLikeR(function() late(runif(1L)))
})

test_that("a simple argument is looked into without being forced", {
  pick <- compileFunction(function(flag, value) if (flag) value * 2 else 0)
  k <- 3
  expect_identical(eagerly(c(pick(TRUE, x[k] + 1), pick(TRUE, x[k] + 1))), c(0, 0))
  expect_identical(nrow(summary(pick)$delegated), 0L)
  expect_warning(eagerly(pick(TRUE, sqrt(x[k]))), "NaNs")
  expect_silent(eagerly(pick(FALSE, sqrt(x[k]))))
  changes <- function(value) {
    k <<- 4
    value
  }
  expect_identical(eagerly(compileFunction(changes)(x[k] + 1)), 5)
})

test_that("S3 methods are found by class, operators' too", {
  money <- function(amount) structure(list(amount = amount), class = "money")
  # nolint start: object_name_linter.
  `+.money` <- function(e1, e2) money(e1$amount + e2$amount)
  Ops.money <- function(e1, e2) switch(.Generic, ">" = e1$amount > e2$amount, stop("no such"))
  length.money <- function(x) 99L
  worth <- function(x, ...) UseMethod("worth")
  worth.money <- function(x, ...) sqrt(x$amount)
  worth.numeric <- function(x, ...) -x
  # nolint end
  add <- function(x) {
    total <- money(0)
    for (v in x) total <- total + money(v)
    list(total, total > money(1), length(total), worth(total), worth(2), inherits(total, "money"))
  }
  expectNative(add, list(x))
  expectLikeR(add, list(x), list(-x))
  expectLikeR(function() money(1) * 2)
})

test_that("a method that R has to finish shows its own name", {
  tick <- function(counter, by) UseMethod("tick")
  tick.counter <- function(counter, by) { # nolint: object_name_linter.
    counter$n <- counter$n + 1
    if (by < 0) stop("backwards")
    counter$n
  }
  expectLikeR(function(x) {
    counter <- structure(new.env(), class = "counter")
    counter$n <- 0
    for (v in x) tick(counter, v)
    counter$n
  }, list(abs(x)), list(x))
})

test_that("a method that is defined later is noticed", {
  object <- structure(list(a = 1), class = "late")
  get <- compileFunction(function(object) object$a)
  expect_identical(eagerly(c(get(object), get(object))), c(1, 1))
  `$.late` <- function(x, name) 2 # nolint: object_name_linter.
  expect_identical(eagerly(get(object)), 2)
})

test_that("a call finds a function that a helper assigns on only some paths", {
  localQuickCode()
  g <- function(x) x + 100
  other <- function(x) -x
  bodies <- alist(
    `{`(if (n == 3) g <- function(x) x, g(2)), `{`(if (n == 3) g <- other, g(2)),
    `{`(if (n == 3) sqrt <- abs, sqrt(4)), `{`(n == 3 && is.function(g <- abs), g(2)),
    `{`(for (j in seq_len(n - 1)) g <- other, g(2)), `{`(for (g in list(abs, 1)[n]) NULL, g(2)),
    `{`(if (n == 3) g <- list(other, 1)[[n - 2]], sapply(1:2, function(k) g(k))),
    `{`(s <- 0, for (j in 1:2) `{`(s <- s + g(j), g <- other), s),
    `{`(g <- other, sapply(1:2, function(k) `{`(g <- k, g(k))))
  )
  for (code in bodies) {
    helper <- as.function(list(n = NULL, code))
    expectLikeR(function(m) {
      total <- 0
      for (i in seq_len(m)) total <- total + sum(helper(i))
      total
    }, list(5L), label = deparse1(code))
  }
})

test_that("a call passes over a helper's variable that is only ever data", {
  helper <- function(n) {
    if (n > 2) c <- n
    sum(c(n, 1))
  }
  expectNative(function(m) sapply(seq_len(m), helper), list(5L))
})
