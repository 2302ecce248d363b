# What compiled code shares with R: memory, attributes, references and the generator's state.

localEager()

# Gives the exit status of `code` in an R whose allocator overwrites memory as it is freed.
statusWithScribbling <- function(code) {
  script <- withr::local_tempfile(fileext = ".R")
  writeLines(c("options(llvmr.threshold = 0)", deparse(substitute(code))), script)
  variables <- c(callr::rcmd_safe_env(), MALLOC_PERTURB_ = "165", MallocScribble = "1")
  callr::rscript(script, env = variables, show = FALSE, fail_on_status = FALSE)$status
}

test_that("elements can be assigned to NULL", {
  grow <- function(x, value) {
    x[1] <- value
    x[3] <- value
    x
  }
  values <- list(TRUE, NA, 7L, NA_integer_, 2.5, 3, logical(), NULL)
  do.call(expectLikeR, c(grow, lapply(values, function(value) list(NULL, value))))
  for (value in list(TRUE, 7L, 2.5, integer(), c(TRUE, NA))) {
    expectLikeR(function(value, at) {
      record <- list(a = 1)
      record$b[at] <- value
      everything <- NULL
      everything[] <- value
      list(record, everything)
    }, list(value, 2), list(value, integer()), list(value, logical()), list(value, -1))
  }
  expectNative(function(x) {
    ok <- c()
    ok[1] <- x[1] > 0
    ok[2] <- x[2] > 0
    ok
  }, list(c(1, 2)))
})

test_that("globals that were assigned before an error arrive whole", {
  expect_identical(statusWithScribbling({
    simulate <- llvmr::compileFunction(function(n) {
      alive <<- logical(100 * n)
      x <<- numeric(n) + 1
      y <<- numeric(n) + 2
      stop("diverged")
    })
    alive <- logical(2)
    x <- y <- numeric(2)
    for (run in 1:500) {
      try(simulate(2000), silent = TRUE)
      stopifnot(identical(x, rep(1, 2000)), identical(y, rep(2, 2000)))
    }
  }), 0L)
})

test_that("an ALTREP argument stays readable once R has written to a copy of it", {
  expect_identical(statusWithScribbling({
    wrapped <- function() {
      holder <- list(v = seq_len(40000) / 7)
      m <- holder$v
      dim(m) <- c(10000, 4)
      m
    }
    f <- function(m) {
      first <- m[1, 1]
      spread <- cor(m)
      first + length(unique(m[, 1])) + sum(m)
    }
    fast <- llvmr::compileFunction(f)
    fast(matrix(runif(40000), 10000))
    m <- wrapped()
    gctorture2(1L, inhibit_release = FALSE)
    actual <- fast(m)
    gctorture2(0L)
    stopifnot(identical(actual, f(m)))
  }), 0L)
})

test_that("a result never gets the labels of a vector that was dropped", {
  x <- seq_len(3000L) / 7
  named <- as.list(stats::setNames(x, seq_along(x)))
  total <- function(items) {
    weights <- unlist(items)
    weights[1] <- 0
    sum(weights)
  }
  expectLikeR(function(items, x) x * total(items), list(named, x))
  corner <- function(x) {
    m <- cbind(a = x, b = x)
    m[1, 1] <- 0
    sum(m)
  }
  expectLikeR(function(x) matrix(corner(x), length(x), 2L), list(x))
})

test_that("outer() takes the string \"*\" for a matrix product", {
  counts <- list(list(c(100000L, 2L)), list(c(TRUE, NA)), list(c(0, -1)))
  do.call(expectLikeR, c(function(x) outer(x, x, "*"), counts))
  do.call(expectLikeR, c(function(x) outer(FUN = "*", x, x), counts))
  do.call(expectLikeR, c(function(x) outer(x, x, `*`), counts))
  expectLikeR(function(x) outer(x, x, "*", 2), list(1:2))
})

test_that("a reference is changed once", {
  accounts <- setRefClass("Account", fields = list(balance = "numeric"), where = new.env())
  account <- accounts$new(balance = 0)
  deposit <- compileFunction(function(account, amounts) {
    account$balance <- account$balance + amounts[1]
    amounts[2]
  })
  expect_identical(deposit(account, 100), NA_real_)
  expect_identical(account$balance, 100)

  pointer <- unserialize(serialize(new("externalptr"), NULL))
  compileFunction(function(pointer) attr(pointer, "uses") <- 1)(pointer)
  expect_identical(attributes(pointer), list(uses = 1))
})

test_that("a handler finds the generator where R would have left it", {
  expectSameDraws <- function(f, handled) {
    draws <- lapply(list(f, compileFunction(f)), function(g) {
      set.seed(1L)
      list(handled(g(c(0.5, 1.5))), runif(1L))
    })
    expect_identical(draws[[2L]], draws[[1L]])
  }
  leaving <- function(call) tryCatch(call, condition = function(condition) runif(1L))
  resuming <- function(draw) {
    function(call) {
      drawn <- numeric()
      value <- withCallingHandlers(call, warning = function(warning) {
        drawn <<- c(drawn, draw())
        invokeRestart("muffleWarning")
      })
      list(value, drawn)
    }
  }
  handlers <- list(
    leaving, resuming(function() runif(1L)), resuming(function() withr::with_seed(2L, runif(1L)))
  )
  warners <- list(
    function(k) runif(1) + dpois(k[1], 1) + runif(1),
    function(k) runif(2) + dbinom(k, 3, 0.5),
    function(k) dpois(k, 1) + runif(2),
    function(k) runif(1) + rnorm(2, dpois(k, 1))
  )
  for (f in warners) for (handled in handlers) expectSameDraws(f, handled)

  withr::defer(mem.maxVSize(Inf))
  mem.maxVSize(4000)
  expectSameDraws(function(k) {
    x <- numeric(2e9 + floor(runif(1)))
    x[2] <- 1
    x
  }, leaving)
})

test_that("rank() draws for its ties once", {
  expectLikeR(function(x) rank(x, ties.method = "random"), list(rep(1, 8)))
})

test_that("a free variable may be a missing argument", {
  either <- function(a, b) function(x) if (x > 0) a else b
  expect_identical(compileFunction(either(1))(1), 1)
  expect_error(compileFunction(either(1))(-1), "b")
})

test_that("powers and functions near zero have the last digits of the running R", {
  set.seed(1L)
  x <- c(runif(500L, -14, 14), 11, -11, 0, -0, NaN, Inf, -Inf)
  for (exponent in list(3, 4, 3L, 5, -3)) {
    expectNative(eval(bquote(function(x) x^.(exponent))), list(x), list(x[[1L]]), list(-20:20))
  }
  expectNative(function(x, y) x^y, list(x, 3), list(x, 4L))

  tiny <- c(runif(1500L, -1, 1) * rep(c(4e-16, 5e-8, 4e-4), each = 500L), 0, -0, NA)
  hyperbolic <- c("sinh", "tanh", "asinh", "atanh")
  for (name in c("exp", "expm1", "log1p", "sin", "asin", "tan", "atan", "cos", hyperbolic)) {
    # Byte code and R's built-in functions may differ on a single number.
    f <- compiler::cmpfun(eval(bquote(function(x) {
      each <- alone <- x
      for (i in seq_along(x)) {
        each[i] <- .(as.name(name))(x[i])
        alone[i] <- .(as.name(name))(x[seq_along(x) == i])
      }
      list(.(as.name(name))(x), each, alone, sapply(x, .(as.name(name))))
    })))
    expectLikeR(f, list(tiny), label = name)
  }
})

test_that("memory stays flat over many temporaries and many errors", {
  fast <- compileFunction(function(n, fails) {
    for (i in seq_len(n)) kept <- c(numeric(i %% 100), rep(i, 500))
    if (fails) stop("failed")
    length(kept)
  })
  for (i in 1:3) try(fast(3, TRUE), silent = TRUE)
  fast(200, FALSE)
  # Garbage may reach the size that triggers a collection. To keep it all would take 5e8 cells.
  expect_lt(cellsAtPeak(fast(1e6, FALSE)), gc()["Vcells", "gc trigger"] + 1e6)
  before <- gc()["Vcells", "used"]
  for (i in 1:300) try(fast(3, TRUE), silent = TRUE)
  expect_lt(gc()["Vcells", "used"] - before, 1e5)
})

test_that("`1:n` is not expanded", {
  firstTen <- c(
    function(n, x) {
      total <- 0
      for (i in 1:n) if (i > 10) break else total <- total + i
      total
    },
    function(n, x) {
      total <- 0
      for (i in x) if (i > 10) break else total <- total + i
      total
    },
    function(n, x) {
      total <- 0
      for (i in 1:10) total <- total + x[i]
      total
    },
    function(n, x) {
      all <- 1:n
      total <- 0
      for (i in 1:10) total <- total + all[i]
      total
    }
  )
  n <- 1e8
  for (f in firstTen) {
    fast <- expectLikeR(f, list(20, 1:20))
    x <- 1:n
    expect_lt(cellsAtPeak(total <- fast(n, x)), n / 10, label = deparse1(body(f)))
    expect_identical(total, 55)
  }
})
