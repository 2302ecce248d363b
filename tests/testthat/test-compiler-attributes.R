localQuickCode()

named <- c(a = 1.5, b = 2.5, c = -1)
columns <- matrix(1:6 / 2, 2L, dimnames = list(NULL, c("x", "y", "z")))
both <- matrix(1:6 / 2, 2L, dimnames = list(c("p", "q"), c("x", "y", "z")))
days <- as.Date("2024-02-27") + c(0, 3, 7)
kinds <- factor(c("low", "high", "low"), c("low", "high", "none"))
ledger <- data.frame(day = days, kind = kinds, amount = c(5, 7.5, 2), note = c("a", "b", "c"))

test_that("names follow single elements through arithmetic", {
  total <- function(x) {
    s <- 0
    for (i in seq_along(x)) s <- s + x[i]^2
    s
  }
  expectNative(total, list(named))
  expectNative(function(x) x["b"] * x[["c"]] + exp(x[1L]), list(named))
  expectNative(function(x) list(x[2:3] > 0, 2 * x, dnorm(1, x), unname(x)), list(named))
  expectNative(function() c(u = 1, v = 2)["v"] - 1)
})

test_that("an element of a matrix has a name only if just one dimension has any", {
  cell <- function(m) list(m[2L, 3L], m[1L, ], m[, 2L], m[[1L, 2L]], m[4L], m[2L, "y"], m + 1)
  for (m in list(columns, t(t(both)))) expectNative(cell, list(m))
  expectLikeR(cell, list(columns), list(both), list(unname(both)), list(t(columns)))
  expectLikeR(function(m) m[1L, ], list(both[, 1L, drop = FALSE]), list(both))
})

test_that("assignments keep attributes, and leave growth to R", {
  bump <- function(x, key) {
    for (i in 1:3) x[key] <- x[key] + i
    x
  }
  expectNative(bump, list(named, "b"))
  expectNative(bump, list(structure(1:3 / 2, unit = "m"), 2L))
  expectNative(bump, list(ts(1:3 / 2, start = 2000), 2L))
  expectLikeR(bump, list(named, "new"), list(named, 5L), list(named, ""), list(named, NA))
  expectLikeR(bump, list(ts(1:3 / 2), 4L))
})

test_that("other attributes survive arithmetic but not comparison", {
  expectNative(function(x) list(x * 2, x > 1, sqrt(x)), list(structure(1:9 / 2, unit = "m")))
  expectLikeR(function(x, y) x + y, list(structure(1:2, tsp = c(1, 2, 1)), 1:4))
})

test_that("names are found across encodings, and among many", {
  accented <- setNames(1:2 / 2, c("plain", "caf\u00e9"))
  expectNative(function(x, key) x[key], list(accented, iconv("caf\u00e9", "UTF-8", "latin1")))
  many <- setNames(1:100 / 2, paste0("k", c(1:99, 7L)))
  expectNative(
    function(x, keys) vapply(keys, \(k) x[[k]], 0, USE.NAMES = FALSE), list(many, names(many))
  )
})

test_that("a run takes many sets of names, and starts anew when it can pin no more", {
  rows <- lapply(1:300, function(i) setNames(1:9 / i, paste0(letters[1:9], i)))
  expectNative(function(rows) lapply(rows, function(row) row[2L] + 1), list(rows))
  expectNative(function(rows) {
    for (round in 1:500) for (row in rows) last <- row[2L] + round
    last
  }, list(rows))
})

test_that("dates and factors use R's own methods natively", {
  expectNative(
    function(d) list(d[2L] - d[1L], d[2L] + 1, d > d[1L], as.numeric(d[3L] - d[1L])), list(days)
  )
  expectNative(function(f) list(f[2L], f == "low", f[1L] != f[3L], f[1L] == "absent"), list(kinds))
  expectNative(function(f, d) {
    f[1L] <- "none"
    d[2L] <- d[1L] + 1
    list(f, d)
  }, list(kinds, days))
  expectLikeR(function(f) `[<-`(f, 1L, "absent"), list(kinds))
  expectLikeR(function(f, g) f[1L] == g[1L], list(kinds, factor(c("high", "other"))))
  expectLikeR(function(f) f == "low", list(addNA(factor(c("low", NA)))), list(factor(c("low", NA))))
})

test_that("a user's method for one of R's classes is noticed", {
  second <- function(d) d[2L]
  compiled <- expectLikeR(second, list(days))
  local({
    `[.Date` <- function(x, i) "mine" # nolint: object_name_linter.
    environment(compiled) <- environment()
    expect_identical(eagerly(compiled(days)), "mine")
  })
})

test_that("data frames are read and changed by row", {
  walk <- function(d) {
    for (i in seq_len(nrow(d))) {
      if (d$kind[i] == "low") d$amount[i] <- d[i, "amount"] * 2 else d[i, "note"] <- "high"
    }
    d
  }
  expectNative(walk, list(ledger))
  set <- function(d, i) {
    d$amount[i] <- 0
    d
  }
  expectLikeR(set, list(ledger, 2L), list(ledger, 4L), list(ledger, 3.5), list(ledger[0L, ], 1L))
  expectLikeR(
    function(d, j) d[2L, j], list(ledger, "day"), list(ledger, "absent"), list(ledger, 3L)
  )
})

test_that("a vector that starts as NA takes its mode without leaving native code", {
  fill <- function(n, last) {
    for (round in 1:3) {
      x <- matrix(NA, n, 2L)
      for (i in seq_len(last)) x[i, ] <- i / 2
    }
    x
  }
  expectNative(fill, list(20L, 20L))
  caught <- function(i) {
    for (round in 1:2) {
      x <- matrix(NA, 20L, 2L)
      try(for (k in c(i, 1L)) x[k, 1L] <- 0.5, silent = TRUE)
    }
    x
  }
  expectLikeR(caught, list(1L), list(21L))
})

test_that("c() joins the names of a few numbers", {
  inputs <- list(x = c(a = 1, b = 2), y = 3L, p = c(rate = 0.5, k = 2))
  expectNativeCalls(inputs, c(x, y), c(y, x["b"], p["rate"] * x[1]), c(x[2], p, x))
  expectOddCalls(inputs, c(x, p, x, p), c(z = x[1], y), c(x[0], y), c(unname(x), y * x[[1]]))
})

test_that("a loop takes the bare elements of dates and time series, and the levels of a factor", {
  localQuickCode()
  collect <- function(x) {
    seen <- list()
    for (element in x) seen[[length(seen) + 1L]] <- element
    seen
  }
  expectNative(collect, list(days))
  expectNative(collect, list(ts(1:5 / 2, start = 2000)))
  expectLikeR(collect, list(kinds), list(ledger), list(table(kinds)))
})
