inputs <- list(
  x = sin((1:40)^2) * 5, ties = c(2, 1, 0, 2, -0, 1, Inf, -Inf, 1 + 2^-52),
  k = c(3L, 1L, 3L, -2L, 7L), long = round(sin((1:3000)^2) * exp(cos(1:3000) * 30), 1),
  whole = (1:500 * 7919L) %% 101L - 50L, gaps = c(2, NA, 1, 5, NA, 1, 0, 7),
  both = c(NaN, 1, NA, NaN, NA, 0, -0, 2), holes = c(2L, NA, 1L, 2L), flags = c(TRUE, FALSE, TRUE),
  empty = numeric(), n = 3L, a = 2.5, m = matrix(c(4, 2, 9, 2), 2L)
)

test_that("sorting and ordering are native, and keep R's order among ties", {
  expectNativeCalls(
    inputs, sort(x), sort(ties), sort(ties, TRUE), sort(long), sort(whole, decreasing = TRUE),
    sort(flags), sort(empty), sort(n:1), order(x), order(ties), order(ties, decreasing = TRUE),
    order(long), order(long, decreasing = TRUE), order(whole), order(gaps), order(holes), order(a),
    order(gaps, decreasing = TRUE), order(empty), order(m), order(flags), order(whole, long[1:500]),
    order(whole %% 3L, whole %% 5L, -whole, decreasing = TRUE)
  )
  expectNativeInTheEnd(inputs, sort(gaps), sort(both), sort(holes))
})

test_that("matching and counting are native", {
  expectNativeCalls(
    inputs, match(k, whole), match(long, long), match(both, both), match(both, ties, 0),
    match(a, x, nomatch = -1L), match(holes, both, 0L), match(NaN, both), match(NA, both), n %in% k,
    x %in% empty, whole %in% k, ties %in% c(0, 2), both %in% c(1, NA), m %in% 1:n, a %in% k,
    flags %in% 1, unique(long), unique(both), unique(holes), unique(flags), unique(empty),
    duplicated(whole), duplicated(both), duplicated(k), tabulate(k), tabulate(whole, 10),
    tabulate(x), tabulate(gaps, n), tabulate(empty), tabulate(holes, 0), findInterval(a, 1:n),
    findInterval(x, c(-1, 0, 0, 2)), findInterval(ties, 0:2, TRUE), findInterval(both, 0:2),
    findInterval(ties, 0:2, all.inside = TRUE), findInterval(ties, 0:2, TRUE, left.open = TRUE)
  )
  expectNativeInTheEnd(inputs, match(k, c(1, 3)), match(x, k))
})

test_that("intervals are R's with every option, at their ends and among equal breaks", {
  options <- expand.grid(closed = 0:1 > 0, inside = 0:1 > 0, open = 0:1 > 0, breaks = 1:6)
  cases <- lapply(seq_len(nrow(options)), function(at) {
    c(as.list(options[at, 1:3]), list(breaks = c(0, 0, 1, 1, 2, 2)[seq_len(options$breaks[[at]])]))
  })
  f <- function(closed, inside, open, breaks) findInterval(-1:5 / 2, breaks, closed, inside, open)
  expect_true(hasRunNatively(do.call(expectLikeR, c(f, cases))))
})

test_that("summaries are native, and have R's last bit", {
  expectNativeCalls(
    inputs, var(x), var(long), var(k), sd(x + 1e9), sd(m), sd(gaps, TRUE), var(both, na.rm = TRUE),
    var(flags), median(x), median(long[-1] + 1), median(k), median(whole), median(k[-1]), median(a),
    median(gaps, na.rm = TRUE), range(x), range(k, a), range(gaps, na.rm = TRUE), range(flags),
    cumprod(x), cumprod(k), cummax(ties), cummin(ties[1:5]), cummin(k), cummax(flags), cummax(m),
    cummax(empty), diff(x), diff(k, 2), diff(flags), diff(k, 9), diff(empty), anyNA(x), anyNA(both),
    anyNA(holes), sum(x, long, a), sum(k, n, flags), sum(k, a), sum(1, 2^-53, 2^-53), prod(x, k, a),
    any(flags, x > 9), all(flags, NA, na.rm = TRUE), max(long), min(long), which.max(long),
    which.min(whole), which.max(whole), max(whole), min(ties), which.min(ties)
  )
})

test_that("an extreme is found wherever it is, and missing numbers are noticed", {
  expectLikeR(function(x) {
    found <- NULL
    for (at in seq_along(x)) {
      y <- x
      y[at] <- 9L
      z <- x
      z[at] <- NA
      w <- -y
      found <- c(found, which.max(y), max(y), which.min(w), min(w), which.min(z), max(z), min(z))
    }
    found
  }, list(rep(c(1, 0, -0, 2), 10)), list(rep(3:-1, 8)), list(0 * -9:9), list(-Inf * 1:9))
})

test_that("a summary of a vector is made anew once an element has changed", {
  summaries <- alist(
    which.max(x), which.min(x), max(x), min(x, na.rm = TRUE), range(x)[2], sum(x), median(x),
    order(x)[1], match(0, x, 0L)
  )
  for (summarised in summaries) {
    expectLikeR(eval(bquote(function(x) {
      x <- x * 2
      before <- after <- numeric(length(x))
      for (i in seq_along(x)) {
        before[i] <- .(summarised)
        x[i] <- 0
        after[i] <- .(summarised)
      }
      c(before, after)
    })), list(sin(1:40)))
  }
})

test_that("sequences and parts of vectors are native", {
  expectNativeCalls(
    inputs, seq(n), seq(a), seq(x), seq(empty), seq(0), seq(0, 1, 0.1), seq(a, -1, by = -0.7),
    seq(0, 0.3, 0.1), seq(1L, n, 0.25), seq(0, a, length.out = 7), seq(n, -0.0, length.out = 2),
    seq(a, by = 0.1, length.out = n), seq.int(n), seq.int(2, n), seq.int(1L, 9L, by = n),
    rep(k, abs(k)), rep(flags, times = c(0, 2.5, 1)), rep.int(x, 2), rep.int(a, n), rep_len(k, 13),
    rep_len(x, n), vector("numeric", n), vector("integer", 0), vector(mode = "logical", length = 9),
    append(x, k), append(k, a, 2), append(k, flags, after = 0), append(c(1, 2), x, 9), head(x),
    head(k), head(x, -n), head(k, 0), tail(x, 1), tail(x, n), tail(k, -9), tail(1:n, 2), numeric(0)
  )
  expectNativeInTheEnd(inputs, seq(a, 9, by = a), tail(empty, 1), head(x[x > 9]))
})

test_that("a variable that is joined to more grows in place", {
  grow <- function(x, n) {
    for (i in seq_len(n)) x <- c(x, i, i:1 * 0, 1:2)
    x
  }
  expectNative(grow, list(inputs$x, 9L), list(inputs$x, 300L))
  compiled <- compileFunction(grow)
  eagerly(do.call(compiled, list(inputs$x, 9L)))
  expect_match(summary(compiled)$ir$optimised, "llvmr_unshare", all = FALSE)
})

test_that("growing in place is seen by nothing else", {
  expectLikeR(function(x, m) {
    total <- 0
    push <- function(more) x <<- append(x, more)
    for (i in 1:6) {
      before <- x
      x <- c(x, i)
      total <- total + sum(x[-1] * (x <- c(x, 2))[-(1:2)]) + length(c(x, x <- c(x, 3)))
      x <- c(x, x)
      x <- c(x, before, x[2:9])
      x <- c(x, push(i)[[1L]])
      x <- c(x, if (i == 4L) sqrt(-1) else 1)[1:20]
      m <- c(m, i)
      whole <- 1:9 * i
      whole <- c(whole, 0.5)
    }
    list(x, before, total, m, whole)
  }, list(inputs$x, matrix(1:9 / 2, 3L)), list(1:9 * 2L, structure(1:9 / 2, kept = TRUE)))
})

test_that("more of mathematics is native", {
  expectNativeCalls(
    inputs, xor(flags, TRUE), xor(m, 0), log(abs(x), a), log(m, base = 2), log(whole + 50, 10),
    log(a, n), signif(long), signif(x, n), factorial(n), factorial(m), lfactorial(abs(x)),
    beta(a, m[1:2]), pt(x, n), pt(x, a, lower.tail = FALSE), pchisq(x, n), pgamma(x, a, 2),
    pbeta(x / 5, a, n), pbinom(k, 9, 0.3), ppois(x, a), dchisq(x, n), dgeom(n, 0.2),
    punif(x, -1, a), qexp(0.3, a), plnorm(x), pweibull(x, a), pcauchy(x), rnorm(7, k),
    rnorm(40, x, abs(x)), rbinom(5, abs(k), c(0.2, 0.9)), rpois(2, m), runif(3, k, 8),
    rgamma(4, m, rate = 1:n)
  )
  expectOddCalls(inputs, floor(k), ceiling(n), round(holes), trunc(flags), sign(k), floor(m > 2))
})

test_that("%% and %/% are native for fractions and for divisors of either sign", {
  divisors <- c(0.1, -0.1, 0.3, -0.7, 1, -2, pi, 1e-3)
  grid <- expand.grid(x = c(-30:30 / 10, 1e9 + 0.3, -0, 1e11), y = divisors)
  expectNativeCalls(as.list(grid), x %% y, x %/% y)
  expectNativeInTheEnd(inputs, whole %% -7L, whole %/% -n, k %% 0L, holes %/% 2L, k %% -2)
})

test_that("R has the cases in which it warns or fails, or in which its versions may differ", {
  expectOddCalls(
    inputs, order(both), order(x, k), sort(m), unique(m), tabulate(flags), tabulate(ties),
    tabulate(k, -1), findInterval(a, x), findInterval(a, gaps), findInterval(a, empty), var(a),
    var(gaps), var(ties), var(m), median(gaps), median(empty), median(flags), median(c(0, -0, 1)),
    range(empty), range(both), cummax(both), cumprod(both), cummin(holes), diff(k, 0), diff(m),
    diff(flags, n), sum(both, gaps), sum(.Machine$integer.max, n), max(empty), which.max(empty),
    seq(1, a, -0.5), seq(a, a, 0.5), seq(a, a, length.out = n), seq(0, 1, length.out = a),
    seq(0, 1, length.out = 1), seq(x[x > 4.99]), rep(k, k), rep(k, 1:2), rep_len(empty, n),
    append(k, a, -1), head(x, a), head(m), log(x, a), log(a, -1), log(both, 2), signif(both),
    factorial(-n), factorial(200), pt(x, -1), pt(x, n, log.p = TRUE), rnorm(3, empty), rpois(5, k),
    x %% 0, both %% a, ties %/% a, 1e20 %% a, -1e-20 %% a, x %% Inf
  )
})

test_that("a method that is registered for a generic of stats or utils is obeyed", {
  registry <- asNamespace("utils")[[".__S3MethodsTable__."]]
  compiled <- expectLikeR(function(x) tail(x, 1) + 1, inputs["x"])
  registerS3method("tail", "numeric", function(x, ...) 0, asNamespace("utils"))
  withr::defer(rm("tail.numeric", envir = registry))
  expect_identical(eagerly(compiled(inputs$x)), 1)
})
