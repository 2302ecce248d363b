# Each call is tried on its usual inputs and on a few odd ones; in a long run, on every odd one.

usual <- list(
  x = c(3, 1, 4, 1.5), y = c(2L, 7L, 1L, 8L), a = 2.5, n = 3, m = matrix(c(2, 1, 1, 3), 2)
)
oddVectors <- list(
  c(2L, NA, -3L, 0L), c(1, NA, -2.5, 0), c(NaN, Inf, -Inf, -0), c(TRUE, FALSE, NA, TRUE), numeric(),
  integer(), 5L, 0.5, c(b = 2, a = 1), matrix(4:1, 2L), NULL, c(2147483647L, 1L, -2147483647L, -5L),
  c(1e308, 1e308, -1e16, 0.1), c(TRUE, FALSE, FALSE, TRUE), c(2, 2, 0, -0), c(NA_real_, NA),
  matrix(0, 0L, 2L), "a"
)
odd <- list(
  x = oddVectors, y = oddVectors,
  a = list(
    2L, 0, -0, -1, -2.5, 1, 0L, -3L, TRUE, NA, NA_integer_, NA_real_, NaN, Inf, 1e18, 2147483647L
  ),
  n = list(2L, 0, 0L, 1, -1, 2.5, 0.5, TRUE, NA_integer_, NaN, c(1, 2), integer(), matrix(2)),
  m = list(
    matrix(c(1L, NA, 3:6), 2L), matrix(c(TRUE, FALSE), 1L), matrix(0, 0L, 2L), matrix(0L, 2L, 0L),
    matrix(c(1e16, 1, -1e16, NaN, Inf, 1), 3L), matrix(2), c(1, 2), 2, array(1:8, c(2L, 2L, 2L))
  )
)

expectCalls <- function(...) {
  localQuickCode()
  for (call in eval(substitute(alist(...)))) {
    inputs <- usual[intersect(names(usual), all.vars(call))]
    f <- as.function(c(formals(function(x, y, a, n, m) NULL)[names(inputs)], call), globalenv())
    vary <- function(name) lapply(odd[[name]], function(value) replace(inputs, name, list(value)))
    variants <- unlist(lapply(names(inputs), vary), recursive = FALSE)
    set.seed(sum(utf8ToInt(deparse1(call))))
    if (!isLongRun()) variants <- variants[sample.int(length(variants), min(length(variants), 1L))]
    # Each gets code of its own, since code that has met an odd value leaves such values to R.
    for (arguments in c(list(inputs), variants)) {
      expectLikeR(f, arguments, label = paste(deparse1(call), "on", deparse1(arguments)))
    }
  }
}

test_that("arithmetic, comparison and logic are R's", {
  expectCalls(
    x + y, x - a, y * n, x / y, x^a, a^n, a %% 2^31, a + (-3)^3, y^2, a^0.5, x %% a, y %% n,
    a %% 2L, a %/% n, y %/% 2L, -x, -a, +x,
    x < y, a == n, x != a, x & y, a | NA, !x, xor(x, y), isTRUE(a > 1), isFALSE(x),
    ifelse(x > 2, x, a), ifelse(x > 2, y, a), ifelse(x > 2, x, NA), ifelse(m > 1, x, 0L),
    m / x, m - c(a, n)[y > 2], x * y[-(1:3)], colSums(m * x[x > 2]),
    ifelse(a > 2, 1L, x), bitwAnd(y, 6L), bitwXor(a, n), bitwShiftL(1L, a)
  )
})

test_that("the Math group is R's", {
  expectCalls(
    abs(x), abs(a), sign(x), sqrt(x), floor(x), floor(a), ceiling(a), trunc(a),
    round(x), round(x, n), signif(x, 1),
    exp(x), expm1(a), log(x), log(x, a), log(a, base = 2), log1p(x), log2(x), log10(x),
    cos(x), tan(a), asin(x), tanh(x), acosh(a), atan2(x, a), gamma(x), lgamma(a), digamma(a),
    cospi(x), choose(a, n), beta(a, n), factorial(x), cumsum(x), cumprod(x), cummax(x), cummin(y)
  )
})

test_that("summaries are R's", {
  expectCalls(
    sum(x), sum(x, y), sum(x, na.rm = TRUE), sum(x > 1), prod(x), prod(x, na.rm = TRUE), mean(x),
    mean(x, na.rm = TRUE), var(x), var(x, na.rm = TRUE), var(x, y), sd(x), min(x), max(x, a),
    max(a, 1L), min(a, n, na.rm = TRUE), max(x, y, na.rm = TRUE), pmin(x, y), pmax(a, x),
    pmax(x, 0, na.rm = TRUE), range(x), range(x, na.rm = TRUE), any(x > 2), all(x),
    all(x > 0, na.rm = TRUE), which(x > 1), which.max(x), which.min(x), median(x), anyNA(x),
    median(y[-1]), median(x, na.rm = TRUE), diff(range(x)), range(x, finite = TRUE),
    local({
      skip <- a > 1
      mean(x, na.rm = skip)
    }),
    rowSums(m), colSums(m, na.rm = TRUE), rowMeans(m), colMeans(m), tabulate(y, 8), quantile(x, 0.3)
  )
})

test_that("vectors are made as R makes them", {
  expectCalls(
    c(x, a), c(a, n), c(x, NULL), numeric(n), integer(n), logical(n), vector("list", n),
    matrix(a, n, 2), matrix(x, n), matrix(x, ncol = 2, byrow = TRUE), matrix(nrow = n, ncol = n),
    matrix(x), rep(x, n), rep(x, each = n), rep(a, length.out = n), rep(1:2, times = c(n, 1)),
    rep_len(x, n), n:1, 2:n, (1:n) * 2, seq(n), seq(2, n), seq(1, n, 2), seq(n, 1, by = -1),
    seq(0L, n, by = 2L), seq(1L, 7L, by = n), seq(0, 1, length.out = n), seq(0, n, by = 0.25),
    seq_len(n), seq_along(x), array(a, c(n, 2)), cbind(x, y), rbind(m, a), diag(n), append(x, a, 1),
    append(x, y), rep_len(a, n)
  )
})

test_that("vectors are rearranged as R does", {
  expectCalls(
    rev(x), diff(x), diff(x, lag = n), sort(x), sort(x, decreasing = TRUE), order(x), order(x, y),
    order(x, decreasing = TRUE), t(x), t(m), m %*% m, x %*% y, m %*% c(1, a), crossprod(m),
    head(x, n), tail(x, -1), unique(x), a %in% x, match(y, x), x[n], x[-n], x[[n]], m[n - 1, ],
    m[, n - 1, drop = FALSE], m[m > 1], x[y], solve(m), rle(x), table(y), rev(seq_len(n)),
    tail(x, 1), tail(x, n), head(x), x %in% y, match(a, x),
    x[-y], x[-(1:n)], x[-(n:2)], m[-y[1], -x[2]], x[-c(n, 1)], m[, -seq_len(n - 2)],
    drop(m), drop(m %*% x[1:2]), x[1:2] %*% m, x %*% t(y), a %*% x,
    x %*% a, sum(cbind(m, a)[1, ]), cbind(m, a)[1, ]
  )
})

test_that("types and shapes are told as R tells them", {
  expectCalls(
    length(x), nrow(m), ncol(x), dim(m), NROW(x), NCOL(x), NROW(m),
    is.na(x), is.nan(x), is.finite(x), is.infinite(a),
    is.null(x), is.matrix(x), is.numeric(x), is.vector(x), as.integer(x), as.integer(a),
    as.numeric(x), as.logical(x), as.vector(m), identical(x, y), typeof(a + 1L), is.atomic(x)
  )
})

test_that("distributions and random numbers are R's", {
  expectCalls(
    dnorm(x, a), dnorm(a, sd = n, log = TRUE), pnorm(x, lower.tail = FALSE), qnorm(a / 4),
    dexp(x, a), dgamma(x, 2, scale = a), pgamma(a, 2, n), dbeta(x / 5, a, 2), dbinom(x, 8, 0.3),
    dpois(y, a, log = TRUE), ppois(n, a), dt(x, n), pchisq(a, n), dunif(x, 0, a), plogis(x),
    runif(n), runif(2, 1, a), rnorm(4, x), rnorm(n, sd = a), rexp(1, a), rgamma(2, a, rate = 2),
    rbeta(1, a, 2), rbinom(2, n, 0.4), rpois(2, a), rt(1, a), rchisq(1, a), rgeom(1, 1 / n),
    sample(x), sample(n), sample(x, n, replace = TRUE), sample(4, 1, prob = x), sample(x, 1),
    sample(4, n, prob = x), sample(4, n, TRUE, x), sample.int(5, n)
  )
})
