# What a user's S3 method is given, and what becomes of its value.

record <- structure(list(v = c(1, 2, 3)), class = "record")

# Puts functions in the global environment until the end of the calling test.
localGlobals <- function(..., frame = parent.frame()) {
  list2env(list(...), globalenv())
  withr::defer(rm(list = ...names(), envir = globalenv()), frame)
}

test_that("length() makes an integer of a method's whole double", {
  localQuickCode()
  length.record <- function(x) x$v[[3]] # nolint: object_name_linter.
  f <- function(x) length(x)
  expectNative(f, list(record))
  expectLikeR(f, list(record), list(structure(list(v = 1:3 / 2), class = "record")))
})

test_that("a method's indices keep their attributes, and are evaluated when it reads them", {
  localQuickCode()
  n <- 0
  `[.record` <- function(x, i) c(runif(1), i)
  `$.record` <- function(x, i) invisible(i)
  mean.record <- function(x, w, ...) { # nolint: object_name_linter.
    n <<- n + 1
    w
  }
  expectNative(function(x, k) x[k], list(record, 2))
  expectLikeR(function(x, k) x[k], list(record, c(z = 2)))
  expectLikeR(function(x) x[runif(1)], list(record))
  expectLikeR(function(x) x$a, list(record))
  expectLikeR(function(x) mean(x, n) - n, list(record))
})

test_that("an apply function does not see a method that is local to its caller", {
  localQuickCode()
  length.record <- function(x) 7L # nolint: object_name_linter.
  expectLikeR(function(l) sapply(l, length), list(list(record, record)))
})

test_that("a method that asks about its dispatch gets R's answer, after an effect too", {
  localQuickCode()
  n <- 0
  `+.record` <- function(e1, e2) {
    n <<- n + 1
    if (e2 < 0) .Method else e2
  }
  area <- function(x, y) UseMethod("area")
  area.record <- function(x, y) { # nolint: object_name_linter.
    n <<- n + 1
    if (y < 0) stop(simpleError("negative", sys.call(-1)))
    y
  }
  expectLikeR(function(x, y) x + y, list(record, 1), list(record, -1))
  expectLikeR(function(x, y) area(x, y), list(record, 1), list(record, -1))
})

test_that("an operator's method may get() its generic, and R's generics find a user's method", {
  localQuickCode()
  Ops.record <- function(e1, e2) { # nolint: object_name_linter.
    if (missing(e2)) -e1$v else get(.Generic)(e1$v, e2)
  }
  predict.record <- function(object, by, ...) object$v * by # nolint: object_name_linter.
  expectNative(function(x, k) c(x + k, x * 2, -x, predict(x, by = k)), list(record, 2))
})

test_that("a function that R applies for native code calls no method of a list's elements", {
  localQuickCode()
  n <- 0
  localGlobals(length.record = function(x) n, c.tagged = function(...) 77)
  f <- function(l) {
    n <<- s <- 0
    for (i in 1:3) {
      n <<- n + 1
      s <- s + sum(lengths(l))
    }
    s
  }
  expectLikeR(f, list(list(1, 2)), list(list(record, record)))
  expectLikeR(function(x) range(x), list(structure(c(1, 2), class = "tagged")))
})

test_that("a factor is compared with a named string, and by levels that repeat, as in R", {
  repeating <- structure(1:2, levels = c("a", "a"), class = "factor")
  expectOddCalls(list(a = factor("a"), b = c(k = "a"), r = repeating), a == b, r == "a")
})

test_that("R's own checks come before a method, or in place of a native one", {
  sort.record <- function(x, decreasing, ...) 1 # nolint: object_name_linter.
  expectLikeR(function(x) sort(x, 1:2), list(record))
  d <- data.frame(a = c(1, 2, 3))
  expectLikeR(function(d, k) {
    d[k, 1] <- 5
    d
  }, list(d, 2), list(d, factor("b")))
  expectLikeR(function(d) .row_names_info(s <- structure(d, class = "q")), list(d))
  expectLikeR(function(x) tryCatch(e = function(e) 1, x + 1), list(1))
})

test_that("NextMethod() goes down the classes, with the arguments as they were given", {
  localQuickCode()
  # nolint start: object_name_linter.
  cost <- function(x, ...) UseMethod("cost")
  cost.default <- function(x, rate = 1, ...) length(x) * rate
  cost.record <- function(x, rate = 2, ...) sum(x$v) + rate + NextMethod()
  cost.special <- function(x, ..., extra = 0) extra - NextMethod()
  cost.changing <- function(x, rate, ...) {
    rate <- 100
    NextMethod()
  }
  # nolint end
  special <- structure(record, class = c("special", "other", "record"))
  expectNative(function(x) c(cost(x), cost(x, 3), cost(x, extra = 1, rate = 5)), list(special))
  expectLikeR(function(x) cost(x, 3), list(structure(record, class = c("changing", "record"))))
})

test_that("c() hands a method no NULL", {
  c.record <- function(...) ...length() # nolint: object_name_linter.
  expectLikeR(function(x, y) c(x, y), list(record, NULL), list(factor("u"), NULL))
})

test_that("a new column makes repeated names unique where R does", {
  d <- data.frame(a = 1:3, a = 4:6, b = 0L, check.names = FALSE)
  expectLikeR(function(d, v) {
    d[["new"]] <- v
    names(d)
  }, list(d, 7:9))
  expectNative(function(d, v) {
    d[["b"]] <- v
    d$new <- v
    d
  }, list(d, 7:9))
})

test_that("R's functions run none of the user's code unseen", {
  localQuickCode()
  counter <- new.env()
  registerS3method("[", "llvmrCounted", function(x, i) {
    counter$n <- counter$n + 1
    unclass(x)[i]
  })
  labels <- list(structure("a", class = "llvmrCounted"), NULL)
  expectLikeR(function(labels) {
    counter$n <- total <- 0
    for (i in 1:3) total <- total + length(arrayInd(1, c(1, 1), labels, TRUE)) + counter$n
    total
  }, list(labels))
  fast <- compileFunction(function(x) for (i in 1:3) y <- approx(x, x, 1, ties = "max"))
  withr::with_options(list(llvmr.threshold = 0), fast(c(1, 1, 2)))
  expect_match(summary(fast)$delegated$reason, "approx", all = FALSE)
})
