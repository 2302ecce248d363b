# `...`, defaults, arguments that are evaluated late, and the functions that ask about them.

test_that("a helper hands on its dots, by position and by name", {
  localQuickCode()
  scaled <- function(x, by = 1, ..., shift = 0) x * by + shift
  through <- function(f, x, ...) f(x, ...)
  each <- function(x, f, ...) vapply(x, function(it) f(it, ...), 0)
  total <- function(...) sum(...)
  expectNative(function(x) {
    c(through(scaled, x), through(scaled, x, 2), through(scaled, x, shift = 3, by = 4),
      each(x, scaled, shift = x[1]), total(x, NA, 2, na.rm = TRUE), through(scaled, x, unused = 1))
  }, list(c(1.5, 2.5)))
  expectLikeR(function(x) through(scaled, x, b = 2), list(1.5))
  expectLikeR(function(x) through(scaled, x, 1, 2, shift = 1, shift = 2), list(1.5))
})

test_that("a function's own dots are handed on, whatever they are in each call", {
  localQuickCode()
  f <- function(x, ...) {
    s <- 0
    for (i in 1:3) s <- s + mean(x * i, ...)
    s
  }
  x <- c(1, NA, 3, 8)
  expectNative(f, list(x, na.rm = TRUE))
  expectLikeR(f, list(x, na.rm = TRUE), list(x), list(x, 0.3, TRUE), list(x, na.rm = FALSE))
  noisy <- function() {
    message("forced")
    TRUE
  }
  expectLikeR(f, list(x, na.rm = TRUE), list(x, na.rm = quote(noisy())))
})

test_that("what looks at how dots were written is left to R", {
  localQuickCode()
  bind <- function(...) cbind(...)
  again <- function(...) replicate(2, sum(...))
  expectLikeR(function(a, b) bind(a, b), list(1:2, 3:4))
  expectLikeR(function(a) again(a, 5), list(1.5))
})

test_that("an argument with an effect is evaluated where R first reads it, or not at all", {
  localQuickCode()
  later <- function(a, b) {
    first <- runif(1)
    c(first, b, a, b)
  }
  perhaps <- function(wanted, x) if (wanted) x + runif(1) else 0
  onward <- function(x) later(x, 1)
  expectNative(function() later(rnorm(1), rexp(1)))
  expectNative(function(w) perhaps(w, runif(2)), list(TRUE), list(FALSE))
  expectNative(function() onward(rnorm(1)))
  twice <- function(w, x) {
    if (w) y <- x
    for (i in 1:2) y <- x
    y
  }
  expectLikeR(function(w) twice(w, runif(1)), list(TRUE), list(FALSE))
  rooted <- function(a, b) b + sqrt(a)
  expectLikeR(function(s) rooted(s * runif(1), runif(1)), list(1), list(-1))
})

test_that("draws in the arguments of R's closures keep R's order", {
  localQuickCode()
  expectNative(function(n) list(cbind(rnorm(n), runif(n)), dnorm(n, runif(1))), list(3))
  expectLikeR(function(n) complex(imaginary = rnorm(n), real = runif(n)), list(3))
  expectLikeR(function(n) dnorm(sd = runif(1), x = runif(n)), list(3))
  expectLikeR(function(n) rep_len(length.out = runif(1), x = n[[2]]), list(1:2), list(1L))
})

test_that("a default is evaluated at its first read, with the variables as they are then", {
  localQuickCode()
  late <- function(x, n = length(x), sign = -1) {
    x <- c(x, 0)
    s <- if (x[1] > 0) n else 0
    for (i in 1:2) s <- s + sign * runif(1)
    s
  }
  expectNative(function(x) late(x), list(c(1, 2)), list(c(-1, 2)))
  failing <- function(x, n = length(x)) {
    u <- runif(n)
    x <- 0
    c(sqrt(u - 2), n, missing(n))
  }
  expectLikeR(function(x) failing(x), list(c(1, 2)))
  circular <- function(a = b, b = a) a
  expectLikeR(function() circular())
})

test_that("a function that is an argument is called before anything has forced it", {
  localQuickCode()
  expectNative(
    function(x, statistic = mean) sapply(1:3, function(i) statistic(x * i)), list(1:4 / 2)
  )
  expectNative(function(x, f = function(v) v * x) sapply(1:3, f), list(2.5))
  f <- function(x, g) g(x)
  expectLikeR(f, list(4, quote(sqrt)), list(4, quote(exp)), list(4, quote(pi)))
})

test_that("missing() follows a name to the caller's frame", {
  localQuickCode()
  asks <- function(a, b = 2) if (missing(b)) -a else a * b
  passes <- function(a, b = 3) asks(a, b)
  expectNative(function(x) c(asks(x), asks(x, x), passes(x, x)), list(1.5))
  expectLikeR(function(x) passes(x), list(1.5))
  expectLikeR(function(x, y = 4) asks(x, y), list(1.5, 2), list(1.5))
  fills <- function(a, b) {
    if (missing(b)) b <- a
    c(b, missing(b))
  }
  expectLikeR(function(x) fills(x), list(1.5))
})

test_that("match.arg() takes a whole choice natively, and leaves the rest to R", {
  localQuickCode()
  centre <- function(x, type = c("mean", "median")) {
    type <- match.arg(type)
    switch(type, mean = mean(x), median = median(x))
  }
  x <- c(1, 2, 9)
  f <- function(x, type) c(centre(x), centre(x, type))
  expectNative(f, list(x, "median"), list(x, "mean"))
  expectLikeR(f, list(x, "mean"), list(x, "med"), list(x, "m"), list(x, NULL), list(x, 1))
  changed <- function(type = c("a", "b")) {
    type <- "b"
    match.arg(type)
  }
  expectLikeR(function() changed())
})

test_that("with() finds a name in its data first, and otherwise outside", {
  rate <- 100
  slope <- function(state, parameters) {
    with(as.list(c(state, parameters)), {
      growth <- rate * prey - beta * prey * predators
      list(c(growth, -growth))
    })
  }
  f <- function(state, parameters) slope(state, parameters)[[1]]
  state <- c(prey = 2, predators = 3)
  expectNative(f, list(state, c(beta = 0.5)))
  localQuickCode()
  expectLikeR(
    f, list(state, c(beta = 0.5)), list(state, c(beta = 0.5, rate = 2)),
    list(state, c(beta = 0.5, prey = 7)), list(state, list(beta = 1:2, rate = 3)),
    list(state, c(rate = 1)), list(unname(state), c(beta = 1)), list(state, list(beta = 1, c = sum))
  )
  g <- function(d, k) with(d, sum(a * k))
  d <- data.frame(a = 1:3 / 2)
  expectNative(g, list(d, 2))
  expectLikeR(
    g, list(d, 2), list(cbind(d, k = 5), 2), list(list(a = 1, k = NULL), 2), list(list(), 2)
  )
})

test_that("short functions of R's own packages are built in place", {
  localQuickCode()
  expectNativeInTheEnd(
    list(x = c(3, 1, 4, 1.5), w = c(1, 0, 2, 1), l = list(1, 5, 2), f = factor(c("a", "b")),
         y = ts(1:8 / 2, frequency = 4)),
    Filter(function(it) it > 1, l), Position(function(it) it > 3, x), Find(function(it) it > 9, l),
    weighted.mean(x, w), prop.table(x), nlevels(f), frequency(y), as.character(f[2]),
    Reduce(function(a, b) a - b / 2, x, right = TRUE), Reduce(`-`, x, 1, right = TRUE),
    mapply(function(a, b, k) a * b + k, x, w, MoreArgs = list(k = 2)),
    replicate(2, c(a = x[1], b = runif(1))), replicate(2, diag(2) * runif(1)),
    sapply(c("u", "v"), function(s) c(nchar(s), x[1])),
    vapply(x, function(it) if (it > 2) "high" else "low", character(1))
  )
})

test_that("apply() on a matrix with dimnames names its slices and its result", {
  localQuickCode()
  m <- matrix(c(1, 5, 2, 7, 3, 4), 2, dimnames = list(c("a", "b"), c("x", "y", "z")))
  f <- function(m) list(apply(m, 1, function(row) row[["y"]]), apply(m, 2, max))
  expectNative(f, list(m))
  expectOddCalls(
    list(m = m, narrow = m[, 2, drop = FALSE], half = `rownames<-`(m, NULL), empty = m[0, ]),
    apply(m, 1, which.max), apply(m, 2, range), apply(m, 1, rev), apply(narrow, 1, length),
    apply(narrow, 1, function(row) length(names(row))), apply(half, 1, function(row) row["x"]),
    apply(half, 2, sum), apply(empty, 1, sum)
  )
})

test_that("an argument that R never evaluates draws no number", {
  localQuickCode()
  expectLikeR(function(a) list(intersect(a, sample(10, 3)), runif(1)), list(NULL))
  expectLikeR(function(x) c(mean(x, weights = runif(3)), runif(1)), list(1:3))
  expectLikeR(function(x) c(quantile(x, 0.5, weights = runif(3)), runif(1)), list(1:3))
  expectNative(function(x) c(mean(x = runif(3)), setdiff(x, sample(3, 1)), runif(1)), list(1:3))
})

test_that("the value of forceAndCall() is visible", {
  expectLikeR(function(x) forceAndCall(1, invisible, x), list(1))
})
