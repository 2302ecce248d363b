# The cases of ordinary.R. Each makes a function `f`, and `drive`, which calls it `calls` times.

once <- function(f, ...) {
  arguments <- list(...)
  list(f = f, drive = function(f) do.call(f, arguments), calls = 1L)
}

# `argumentsOf` gives the arguments of the k-th call.
repeatedly <- function(f, calls, argumentsOf) {
  all <- lapply(seq_len(calls), argumentsOf)
  drive <- function(f) {
    for (arguments in all) last <- do.call(f, arguments)
    last
  }
  list(f = f, drive = drive, calls = calls)
}

smooth <- function(x) {
  for (i in 2:length(x)) x[i] <- 0.5 * x[i] + 0.5 * x[i - 1]
  x
}

sumOfSquares <- function(m) {
  s <- 0
  for (j in seq_len(ncol(m))) for (i in seq_len(nrow(m))) s <- s + m[i, j]^2
  s
}

total <- function(x) {
  s <- 0
  for (i in seq_along(x)) s <- s + x[[i]][1L]
  s
}

tree <- function(depth) if (depth > 0L) list(v = depth, l = tree(depth - 1L), r = tree(depth - 1L))

ordinaryCases <- list( # nolint: cyclocomp_linter. It is a table of programs.
  arrayRead = \() once(function(a, n) {
    s <- 0
    for (k in 1:n) for (j in 1:n) for (i in 1:n) s <- s + a[i, j, k]
    s
  }, array(0.5, c(60L, 60L, 60L)), 60L),
  arrayWrite = \() once(function(a, n) {
    for (k in 1:n) for (j in 1:n) for (i in 1:n) a[i, j, k] <- i
    a
  }, array(0.5, c(60L, 60L, 60L)), 60L),
  namedField = \() once(function(s) {
    for (i in seq_along(s$x)) s$x[i] <- i
    s
  }, list(x = setNames(numeric(5e4), seq_len(5e4)))),
  compareStrings = \() once(function(ch) {
    n <- 0
    for (i in seq_along(ch)) if (ch[i] == "a") n <- n + 1
    n
  }, rep(letters, 4e3)),
  storeStrings = \() once(function(s) {
    for (i in seq_along(s)) s[i] <- "a"
    s
  }, character(1e5)),
  complex = \() once(function(z, n) {
    for (i in 1:n) z <- z * z * 0.5 + 0.1i
    z
  }, 0.1 + 0i, 5e4),
  treeSum = function() {
    home <- new.env()
    home$treeSum <- function(t) if (is.null(t)) 0 else t$v + treeSum(t$l) + treeSum(t$r)
    environment(home$treeSum) <- home
    root <- tree(13L)
    drive <- function(f) {
      home$treeSum <- f
      f(root)
    }
    list(f = home$treeSum, drive = drive, calls = 2^14 - 1)
  },
  namedParameters = \() once(function(x, p, n) {
    for (i in 1:n) x <- p[["r"]] * x * (1 - x / p[["K"]])
    x
  }, 0.5, c(r = 2.5, K = 10), 5e4),
  smoothPlain = \() once(smooth, as.double(1:1e5) + 0),
  smoothNamed = \() once(smooth, setNames(as.double(1:2e4), 1:2e4)),
  smoothSeries = \() once(smooth, ts(as.double(1:2e3))),
  squaresPlain = \() once(sumOfSquares, matrix(0.5, 400L, 400L)),
  squaresNamed = \() once(sumOfSquares, matrix(0.5, 200L, 200L, dimnames = list(NULL, 1:200))),
  dataFrameColumn = \() once(function(d) {
    s <- 0
    for (i in seq_len(nrow(d))) s <- s + d$x[i]
    s
  }, data.frame(x = 1:2e4 / 2)),
  records = \() once(function(p) {
    s <- 0
    for (i in seq_along(p)) s <- s + p[[i]]$w * p[[i]]$x
    s
  }, lapply(1:5e4, \(i) list(w = 0.5, x = i))),
  listOfPairs = \() once(function(p) {
    s <- 0
    for (i in seq_along(p)) s <- s + p[[i]][1] * p[[i]][2]
    s
  }, lapply(1:5e4, \(i) c(0.5, i))),
  smallSolve = \() once(function(m, v) {
    for (i in 1:1000) v <- solve(m, v) + 1
    v
  }, diag(2, 2L), c(1, 2)),
  smallCrossprod = \() once(function(x) {
    s <- 0
    for (i in 1:5000) s <- s + crossprod(x)[1, 1]
    s
  }, matrix(1:30 / 7, 10L)),
  dots = \() repeatedly(function(x, ...) sum(x, ...), 5000L, \(k) list(c(1, k), na.rm = TRUE)),
  logicalAfterZeroIndex = \() once(function(x, at) {
    n <- 0
    for (i in at) n <- n + length(x[i])
    n
  }, logical(2e4), c(0L, rep(1:2e4, 5L))),
  namedGlobalList = \() once(local({
    results <- setNames(vector("list", 14000L), 1:14000)
    function() {
      for (i in 1:14000) results[[i]] <<- i
      results
    }
  })),
  nestedTarget = \() once(function(x) {
    for (k in 1:2) for (i in 1:2e4) x[[k]][i] <- i
    x
  }, list(numeric(2e4), numeric(2e4))),
  readOneLogical = function() {
    flags <- logical(1e6)
    repeatedly(function(x, i) x[i], 2000L, \(k) list(flags, k))
  },
  setOneGlobal = \() repeatedly(local({
    store <- numeric(1e6)
    function(i) store[i] <<- i
  }), 1000L, list),
  newClosures = \() repeatedly(function(g) {
    s <- 0
    for (i in 1:500) s <- s + g(i)
    s
  }, 50L, \(k) list(compiler::cmpfun(function(x) x * k))),
  settledEarly = \() once(function(n) {
    done <- logical(n)
    while (!all(done)) {
      done[n] <- TRUE
      n <- n - 1
    }
    n
  }, 3e4),
  missingIntegers = \() once(function(m) {
    for (i in 1:500) s <- colSums(m)
    s
  }, matrix(c(NA, 1:99), 100L, 100L)),
  splitLists = \() repeatedly(total, 60L, \(k) list(split(1:1000 / 2, k * 1000L + 1:500))),
  changingLengths = \() repeatedly(function(a, b, c, d, e, f) {
    for (i in 1:50) s <- a + b + c + d + e + f
    s
  }, 120L, \(k) lapply(0:5, \(bit) rep(0.5, 1L + k %/% 2L^bit %% 2L)))
)
