# Shortcuts that a compiler may take, on code where they apply and code where they must not.

localEager()

test_that("checks that are moved out of a loop still catch each index", {
  expectNative(function(x, n) {
    for (i in 2:n) {
      k <- n - i + 1
      x[i] <- x[k] + x[i - 1]
    }
    x
  }, list(c(1, 2, 3, 4), 4L))
  expectLikeR(function(x, n) {
    k <- 9
    for (i in seq_len(n)) {
      x[i] <- x[k] + if (i > 1) x[i - 1] else 0
      k <- i
    }
    x
  }, list(1:9, 9), list(1:3, 3), list(1:9, 12), list(1:9, 0))
})

test_that("loops are swapped only if that changes nothing", {
  sweepWith <- function(update) {
    eval(bquote(function(m) {
      last <- 0
      for (i in 2:(nrow(m) - 1)) for (j in seq_len(ncol(m) - 2) + 1) .(update)
      list(m, last, i)
    }))
  }
  updates <- expression(
    m[i, j] <- m[i - 1, j] + m[i, j - 1] * m[i - 1, j - 1], m[i, j] <- m[i - 1, j + 1] + 1,
    m[i, j] <- last <- last / 2 + m[i, j], m[i, j] <- m[j, i] + 1, m[i, j] <- sum(m),
    if (m[i, j] < 0.3) last <- i * 10 + j
  )
  set.seed(1L)
  for (update in updates) expectLikeR(sweepWith(update), list(matrix(runif(49L), 7L)))
  expectLikeR(sweepWith(updates[[1L]]), list(matrix(0, 5L, 2L)))
})

test_that("loops are swapped only if their directions allow it", {
  ranges <- expression(
    2:n, n:2, rev(2:n), seq(n, 2, by = -1), seq(2, n, by = step), seq_len(n - 1) + 1,
    n + 1 - seq_len(n - 1), first:last
  )
  sweepWith <- function(rows, columns, update) {
    eval(bquote(function(m, n, step, first, last) {
      for (i in .(rows)) for (j in .(columns)) .(update)
      m
    }))
  }
  updates <- expression(m[i, j] <- m[i - 1, j - 1] + 1, m[i, j] <- m[i - 1, j + 1] + 1)
  arguments <- list(matrix(seq_len(36L)^2, 6L), 5, 1, 5, 2)
  for (range in ranges) {
    for (update in updates) {
      expectLikeR(sweepWith(range, quote(2:n), update), arguments)
      expectLikeR(sweepWith(quote(n:2), range, update), arguments)
    }
  }
})

test_that("loops that walk along rows are native, in either direction", {
  expectNative(function(m, n) {
    for (i in 2:n) for (j in 2:n) m[i, j] <- m[i - 1, j - 1] + m[i, j - 1]
    m
  }, list(diag(40), 40L))
  expectNative(function(m, n) {
    for (i in 2:n) for (j in (n - 1):1) m[i, j] <- m[i - 1, j + 1] + m[i, j + 1]
    m
  }, list(diag(40), 40L))
})

test_that("updates in place do not read what they have written", {
  expectNative(function(m, x) {
    m[2, ] <- m[2, ] - m[1, ] * m[2, 1]
    m[, 3] <- m[1, ]
    m[2:3, ] <- m[1:2, ] + m[2:3, ]
    x <- x / sum(x) + x[1]
    x <- rev(x) - x
    x[c(1, 1, 2)] <- x[c(1, 1, 2)] + 1
    c(m, x)
  }, list(matrix(1:9 / 2, 3L), c(1, 2, 4, 8)))
})

test_that("an update computes its value as it stores, unless that would change the answer", {
  repeating <- function(statement) {
    eval(bquote(function(x, m, n) {
      for (lap in 1:3) .(statement)
      list(x, m)
    }))
  }
  inputs <- list(sqrt(1:40), matrix(sqrt(1:1600), 40L), 30L)
  allocates <- function(statement) {
    grepl("llvmr_allocate", summary(expectLikeR(repeating(statement), inputs))$ir$optimised[[1L]])
  }
  expect_false(allocates(quote(x[2:n] <- x[2:n] * 2 + m[2:n, 1])))
  expect_false(allocates(quote(m[2:n, 3:n] <- m[2:n, 3:n] / 3 - 1)))
  for (statement in expression(
    x[2:n] <- x[2:n - 1] * 2, x[1:n] <- x[n:1] + 1, m[2, ] <- m[, 2] + 1, x[] <- x + x[1],
    m[c(1, 1), ] <- m[c(1, 1), ] + 1, m[c(n, n), 1:n] <- m[c(n, n), 1:n] + 1,
    m[1:n, 1:n] <- t(m[1:n, 1:n]) + 1, m[1:n, 1:20] <- m[1:20, 1:n] + 1,
    x[rep(1:2, n)] <- x[rep(1:2, n)] + 1
  )) {
    expectLikeR(repeating(statement), inputs)
  }
})

test_that("the quick means and powers are R's to the last bit", {
  set.seed(2L)
  series <- c(
    rnorm(3000L), 100 + cumsum(rnorm(20000L)), exp(rnorm(3000L, sd = 20)), NA, rexp(99L), Inf
  )
  rolling <- expectNative(function(x, width) {
    means <- numeric(length(x))
    for (i in width:length(x)) means[i] <- mean(x[(i - width + 1):i], na.rm = TRUE)
    means
  }, list(series, 12), list(series, 16), list(series, 300), list(series * 1e-310, 20))
  expect_match(rolling$ir$optimised, "faccumulate", all = FALSE)
  expectNative(
    function(x) c(x^3, x^7, x^-2, x^0.5, x^-1.5, x^(5 / 2)),
    list(c(series, 0, -0, -Inf, NaN, 1e-110, 1e110, 2^(-9:9)))
  )
})

test_that("hunches about directions, rows and remainders can be wrong", {
  expectLikeR(function(a, b) a:b, list(1L, 3L), list(3L, 1L), list(1L, 3L), list(3e9, 3e9 + 1))
  expectLikeR(function(m) m[2, ] * 2, list(matrix(1:6, 2L)), list(matrix(1:8, 2L)))
  expectLikeR(function(n) if (n %% 2 == 1) n / 2 else n / 2 + 1, list(6), list(-4), list(7))
})

test_that("an expression moves to its use only if its operands stay as they are", {
  expectLikeR(function(x) {
    early <- x * 2
    x[1] <- 100
    shifted <- sqrt(x - 2)
    tail <- x[-1] + 1
    x[-length(x)] <- tail
    sum(early + shifted) + x
  }, list(c(2, 3, 4)), list(c(3, 1, 2)))
  expectLikeR(function(x, y) {
    for (i in 1:2) {
      gap <- x - y * i
      worst <- max(abs(gap))
    }
    gap / worst
  }, list(c(1, 5), c(2, 1)), list(c(1, NA), c(2, 1)), list(matrix(1:4, 2L), c(1, 2)))
})

test_that("the parts of an expression take no memory", {
  chain <- compileFunction(function(x) sum((x - 0.5)^2))
  x <- runif(1e6)
  chain(x)
  expect_lt(cellsAtPeak(chain(x)), 1e5)
})

test_that("summaries of small windows are R's, up to the edges and past them", {
  around <- function(m, rows, cols) {
    out <- m
    for (i in rows[1]:rows[2]) {
      for (j in cols[1]:cols[2]) {
        out[i, j] <- sum(m[(i - 1):(i + 1), (j - 1):(j + 1)]) - max(m[i:(i + 1L), j])
      }
    }
    out
  }
  counts <- matrix(c(1:19, NA, 21:30), 5L)
  expectNative(around, list(counts / 7, c(2L, 3L), c(2L, 3L)))
  expectNative(around, list(counts, c(2L, 3L), c(2L, 5L)))
  expectLikeR(around, list(counts, 1:2, 2:3), list(counts, c(2L, 5L), 2:3))
  expectLikeR(around, list(matrix(.Machine$integer.max, 3L, 3L), c(2L, 2L), c(2L, 2L)))
})

test_that("a regrouped minimum keeps the first of equal operands", {
  chain <- function(x, y, z) {
    for (i in 2:length(x)) x[i] <- min(x[i - 1], y[i], z[i])
    1 / x
  }
  expectNative(chain, list(c(1, 9, 9), c(9, 0, -0), c(9, -0, 0)), list(c(-0, 9), c(9, 0), c(9, 0)))
})

test_that("a vector that is used twice keeps its values", {
  expectNative(function(x) {
    p <- 1 / (1 + exp(-x))
    x <- x + 1
    q <- p * x
    sum(q * (1 - q))
  }, list(c(0.5, -2, NA, 3)), list(c(0.5, -2, 3)))
})

test_that("code for the extents of a first call gives way when they change", {
  nearest <- function(x, point) {
    gaps <- numeric(nrow(x))
    for (i in seq_len(nrow(x))) gaps[i] <- sum((x[i, ] - point)^2)
    min(gaps)
  }
  points <- function(rows, cols) list(matrix(sin(seq_len(rows * cols)), rows), cos(seq_len(cols)))
  expectNative(nearest, points(200L, 8L), points(300L, 8L), points(200L, 9L), points(200L, 8L))
})

test_that("a queue and a stack change in place, and their copies do not", {
  expectNative(function(x, turns) {
    before <- x
    for (turn in seq_len(turns)) {
      x <- c(x, x[1] + turn, turn)
      x <- x[-1]
      if (turn %% 3 == 0) x <- x[-length(x)]
      if (turn %% 7 == 0) x <- x[-(length(x) %/% 3 + 1)]
      if (turn == 20) before <- x
    }
    c(before, x)
  }, list(c(1.5, 2), 9000))
})

test_that("an update of most of a vector from itself keeps the rest", {
  for (type in c("double", "integer", "logical")) {
    x <- as.vector(c(3, 0, 4, 1, NA, 9, 0, 6), type)
    expectLikeR(function(x, from, to) {
      old <- x
      for (turn in 1:3) x[from:to] <- rev(x[from:to])
      c(x, old)
    }, list(x, 2, 7), list(x, 1, 8), list(x, 3, 4), list(x, 7, 2))
  }
  m <- matrix(sqrt(1:4200), 60L)
  expectLikeR(function(m, top, bottom, left, right) {
    rows <- top:bottom
    cols <- left:right
    for (turn in 1:3) m[rows, cols] <- m[rows - 1, cols] - m[rows, cols + 1] / 3
    m[, cols] <- m[, cols + 1]
    m[2:length(m)] <- m[1:(length(m) - 1)]
    m
  }, list(m, 2, 59, 2, 69), list(m, 2, 60, 1, 69), list(m, 5, 9, 3, 3), list(m, 60, 2, 1, 69),
  list(m, 2, 60, 69, 1))
})

test_that("a table of whole doubles stays double, whatever is put in it", {
  localQuickCode()
  tableWith <- function(update, result = quote(c(d[n], sum(d), d[1:2]))) {
    eval(bquote(function(n, step) {
      d <- rep(1, n)
      for (i in 2:n) .(update)
      .(result)
    }))
  }
  counting <- tableWith(quote(d[i] <- min(d[i - 1] + step, 3e9)))
  expectNative(counting, list(9, 2), list(9, -7))
  for (step in list(2^30, NA_integer_, 0.5)) expectLikeR(counting, list(9, step))
  updates <- expression(
    d[i] <- d[i - 1] * step, d[i] <- step, d[i + 1] <- d[i] + step, d[i] <- d[i + 1],
    d[1:2] <- d[2:1], d[i] <- d[i - 1] > step, d <- rep(-2, n), d <- seq_len(n), d <- c(d, step),
    d[i] <- sapply(1, function(k) d[k] + step), names(d)[i] <- "a"
  )
  for (update in updates) {
    expectLikeR(tableWith(update), list(4, 0), list(4, -2^31), list(4, -3L), list(4, NA))
  }
  for (result in expression(d, typeof(d), is.integer(d[1]), 1 / (d[2] * -1), max(d), d[d > 1])) {
    expectLikeR(tableWith(quote(d[i] <- step), result), list(3, 0), list(3, 2^31 - 1))
  }
  expectNative(function(n) {
    d <- numeric(n)
    other <- rep(1, n)
    for (turn in 1:5) {
      for (i in 2:n) other[i] <- d[i] + other[i - 1]
      d <- other
    }
    d[n]
  }, list(6))
})

test_that("roots of tiny numbers and means of huge ones are R's to the last bit", {
  expectNative(function(x) c(x^0.5, x^-0.5), list(10^seq(-322, -305, length.out = 2000L)))
  set.seed(1539L)
  expectLikeR(function(x) mean(x), list(runif(2000L) * 1e307))
})

test_that("a search stops early only once its answer is settled", {
  one <- function(value, at, among) list(replace(rep(among, 300L), at, value))
  places <- c(1L, 128L, 129L, 300L)
  flags <- c(
    lapply(places, one, value = TRUE, among = FALSE),
    lapply(places, one, value = FALSE, among = NA),
    list(one(c(TRUE, NA), c(1L, 200L), FALSE), one(c(NA, TRUE), c(1L, 200L), FALSE))
  )
  for (f in c(\(x) any(x), \(x) all(x), \(x) which.max(x), \(x) which.min(x), \(x) mean(x))) {
    do.call(expectLikeR, c(f, flags, list(list(logical()))))
    compiled <- expectLikeR(f, flags[[1L]])
    expect_match(summary(compiled)$ir$built, "div %\\d+, 128", all = FALSE)
  }
  counts <- lapply(places, one, value = NA, among = 2L)
  for (inputs in list(flags, counts)) {
    do.call(expectLikeR, c(\(x) list(max(x), sum(x), sum(x, na.rm = length(x) > 0)), inputs))
    do.call(expectLikeR, c(\(x) c(max(x), sum(x), mean(x, na.rm = length(x) > 0)), inputs))
  }
  m <- matrix(replace(1:600, c(5L, 599L), NA), 200L)
  expectNative(function(m) c(colSums(m), rowMeans(m), colMeans(m, na.rm = TRUE)), list(m))
})

test_that("integers are summed in any order, unless that could round", {
  margins <- function(m) c(colSums(m), rowMeans(m), colMeans(m, na.rm = TRUE), mean(m))
  m <- matrix(replace(.Machine$integer.max - 1:600, c(5L, 599L), NA), 200L)
  for (input in list(m, -m[6:9, ], m > 0L, m[0L, ], m[5L, 1L, drop = FALSE])) {
    expectLikeR(margins, list(input))
  }
  built <- expectNative(function(m) colSums(m), list(m))$ir$built
  expect_match(built, "= faccumulate", all = FALSE)

  large <- .Machine$integer.max - seq_len(6e6) %% 1001L
  cancelling <- c(large, -large, 1L)
  average <- compileFunction(function(x) mean(x))
  for (call in 1:2) expect_identical(eagerly(average(cancelling)), mean(cancelling))
  expect_match(summary(average)$guards$failure, "outside the usual range", all = FALSE)
})

test_that("integers are stored, accumulated and repeated without slow steps", {
  largest <- .Machine$integer.max
  edges <- c(NA, NaN, -0.9, largest + 0.9, -largest - 0.9, 1:20 / 3)
  compiled <- expectLikeR(\(x) as.integer(x), list(edges), list(edges))
  expect_match(summary(compiled)$ir$built, "float_to_integer", all = FALSE)
  expectLikeR(\(x) as.integer(x), list(edges), list(c(edges, 2^31)), list(c(edges, -2^31)))

  inputs <- list(
    list(20:1 * 3L), list(c(1:9, largest, -largest)), list(c(1:9, NA, 0L)), list(1:9 > 4L),
    list(c(rep(largest, 600L), 0L))
  )
  for (f in c(\(x) cumsum(x), \(x) prod(x), \(x) prod(x, na.rm = TRUE), \(x) rev(abs(x)))) {
    do.call(expectLikeR, c(f, inputs))
  }
  expect_no_match(expectNative(\(x) cumsum(x), inputs[[1L]])$ir$built, "widen")
  copies <- expectNative(\(x, n) rep(x, n), list(20:1 * 3L, 3L), list(20:1 * 3L, 0L))
  expect_no_match(copies$ir$built, "= mod ")
  expectLikeR(\(x, n) list(rep(x * 2, n), rep(x, n, each = 2L)), list(matrix(c(1:7, NA), 2L), 3L))
})

test_that("a long vector is not computed in vain", {
  pick <- function(a, b) if (a > 0) a else b
  # The roots of these would fail a guard.
  expectNative(function(x) pick(x[1], sum(sqrt(x))), list(c(1, -runif(100L))))
  fifth <- compileFunction(function(n) as.numeric(1:n)[5] + length(y <- as.numeric(1:n)))
  eagerly(fifth(1e7))
  expect_lt(cellsAtPeak(eagerly(expect_identical(fifth(1e7), 1e7 + 5))), 1e6)
  expect_true(hasRunNatively(fifth))
})
