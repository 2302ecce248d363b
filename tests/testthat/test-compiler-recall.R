test_that("Recall() is native in a body, a helper and a function literal", {
  localQuickCode()
  expectNative(function(n) if (n <= 1) n else Recall(n - 1) + Recall(n - 2), list(12))
  expectNative(function(n, by = 2) if (n <= 0) by else Recall(by = by * 2, n = n - 1), list(5))
  halvings <- function(n) if (n < 1) 0L else 1L + Recall(n / 2)
  expectNative(function(x) halvings(x) + halvings(x * 8), list(100))
  expectNative(function(x) sapply(x, function(n) if (n < 1) 1 else n * Recall(n - 1)), list(1:9))
  expectLikeR(function(n) if (n == 0) invisible(1) else Recall(n - 1), list(3))
})

test_that("a recalled function sees its own environment, and not its caller's variables", {
  localQuickCode()
  level <- 10
  expectLikeR(function(n, top) {
    if (top) level <- 1
    if (n == 0) level else Recall(n - 1, FALSE)
  }, list(2, TRUE))
  expectLikeR(function(n, top) {
    if (top) assign(paste0("lev", "el"), 1)
    if (n == 0) level else Recall(n - 1, FALSE)
  }, list(2, TRUE), list(2, TRUE))
  counting <- function(compile) {
    calls <- 0
    f <- compile(function(n) {
      calls <<- calls + 1
      if (n > 0) Recall(n - 1) else log(calls - 8)
    })
    suppressWarnings(c(f(3), calls, f(2), calls, f(5), calls))
  }
  expect_identical(eagerly(counting(compileFunction)), counting(identity))
})

test_that("conditions beneath Recall() are R's", {
  localQuickCode()
  overflowing <- function(n, k) if (n == 0) k else Recall(n - 1, k + 1L)
  expectLikeR(overflowing, list(4, 1L), list(4, 2147483645L))
  failing <- function(n) if (n < 0) stop("below") else if (n == 0) 0 else Recall(n - 2)
  expectLikeR(failing, list(6), list(5))
  expectLikeR(function(n, k) if (n == 0) k else Recall(n - 1), list(2, 1))
  expectLikeR(function(n) if (n == 0) runif(1L) else runif(1L) + sqrt(Recall(n - 1) - 2), list(4))
})

test_that("Recall() calls the function that R would", {
  localQuickCode()
  expectLikeR(function(n) if (n == 0) 0 else with(list(k = n - 1), Recall(k)), list(2))
  expectLikeR(function(n) if (n == 0) 0 else replicate(2L, if (n > 5) Recall(0) else 1), list(2))
  expectLikeR(function(n, ...) if (n == 0) sum(...) else Recall(n - 1, ..., n), list(3, 1))
  expectLikeR(function(n, Recall) Recall(n), list(4, sqrt)) # nolint: object_name_linter.
  expectLikeR(function(n) {
    one <- function(a, b) if (a == 0) b else Recall(a - 1, 7)
    other <- function(b, a) if (a == 0) b else Recall(a - 1, 7)
    c(one(n, 1), tryCatch(other(1, n - n), error = function(error) -1))
  }, list(2))
})
