# How R and native code hand over to each other.

harmonic <- function(n) {
  total <- 0
  for (i in seq_len(n)) total <- total + 1 / i
  total
}

test_that("a loop turns native in its first run, and cold code does not", {
  withr::local_options(llvmr.threshold = NULL)
  cold <- compileFunction(harmonic)
  expect_identical(cold(10L), harmonic(10L))
  expect_false(hasRunNatively(cold))

  hot <- compileFunction(harmonic)
  expect_identical(hot(2e7), compiler::cmpfun(harmonic)(2e7))
  expect_true(hasRunNatively(hot))
})

test_that("nothing is compiled with an infinite threshold", {
  withr::local_options(llvmr.threshold = Inf)
  never <- compileFunction(harmonic)
  expect_identical(never(5e6), compiler::cmpfun(harmonic)(5e6))
  expect_false(hasRunNatively(never))
})

test_that("no effect is repeated when a guard fails in mid-loop", {
  simulate <- function(steps) {
    count <- 0L
    visits <- integer(length(steps))
    run <- function(steps) {
      total <- 0L
      for (i in seq_along(steps)) {
        count <<- count + 1L
        visits[i] <<- visits[i] + 1L
        drawn <- runif(1)
        total <- total + steps[i]
      }
      c(total, drawn)
    }
    list(run(steps), count, visits)
  }
  steps <- c(1L, 2L, .Machine$integer.max, 4L, 5L)
  fast <- expectLikeR(simulate, list(steps))
  expect_true(hasRunNatively(fast))
  expect_match(summary(fast)$guards$failure, "overflow", all = FALSE)
})

test_that("helpers run natively, with their defaults and their recursion", {
  scaled <- function(x, by = 2) x * by
  fib <- function(k) if (k < 2) k else fib(k - 1) + fib(k - 2)
  expectNative(function(n) {
    total <- 0
    for (i in seq_len(n)) total <- total + scaled(i) + scaled(by = i, x = 0.5) + fib(i + 0)
    total
  }, list(12L))
  expect_false(inherits(scaled, "CompiledFunction"))
})

test_that("a helper that looks at its caller sees it as in R", {
  peek <- function() parent.frame()$total
  complain <- function(x) if (x > 2) warning("large in ", deparse(sys.call(-1L)[[1L]]))
  expectLikeR(function(n) {
    total <- 1
    for (i in seq_len(n)) {
      total <- total + peek()
      complain(i)
    }
    total
  }, list(4L))
})

test_that("an operand keeps its value when a later call changes the variable", {
  around <- function(statement, change) {
    eval(bquote(function(x, n) {
      g <- function() {
        .(change)
        2
      }
      y <- 0
      for (i in seq_len(n)) .(statement)
      list(x, y)
    }))
  }
  # `x` is outside the function here, so that g() can be called natively.
  outside <- function(statement, change) {
    scope <- new.env()
    scope$g <- eval(bquote(function() `{`(.(change), 2)), scope)
    eval(bquote(function(start, n) {
      x <<- start
      y <- 0
      for (i in seq_len(n)) .(statement)
      list(x, y)
    }), list2env(list(x = NULL), scope))
  }
  localQuickCode()
  for (change in expression(x[1] <<- x[1] + 10, x <<- x * 2)) {
    for (statement in expression(y <- x + g(), y <- x[g()], x[g()] <- i, x[1] <- g())) {
      expectLikeR(around(statement, change), list(c(1, 2, 3), 3L))
    }
    for (statement in expression(y <- x + g(), y <- x[g()], x[g()] <<- i, x[g()] <- i)) {
      expectLikeR(outside(statement, change), list(c(1, 2, 3), 3L), list(1, 3L))
    }
  }
})

test_that("a change in place does not reach a copy", {
  expectNative(function(x) {
    total <- 0
    for (i in seq_along(x)) {
      y <- x
      x[i] <- 0
      total <- total + y[i] - sum(x)
    }
    c(total, x, y)
  }, list(c(3, 1, 4)), list(sqrt(1:2000)))
  expectLikeR(function(x) {
    place <- new.env()
    for (i in seq_along(x)) {
      x[i] <- 0
      assign(letters[i], x, place)
    }
    as.list(place, sorted = TRUE)
  }, list(c(3, 1, 4)))
})

test_that("an interrupt ends a native loop, and leaves its variables whole", {
  skip_on_os("windows")
  started <- withr::local_tempfile()
  session <- callr::r_bg(function(started) {
    options(llvmr.threshold = 0)
    laps <- 0
    spin <- llvmr::compileFunction(function(limit) while (laps < limit) laps <<- laps + 1)
    spin(10)
    tryCatch(
      `{`(file.create(started), spin(Inf)),
      interrupt = function(condition) c(laps > 10, sum(summary(spin)$regions$runs) > 0)
    )
  }, list(started))
  withr::defer(session$kill())
  while (session$is_alive() && !file.exists(started)) Sys.sleep(0.05)
  Sys.sleep(0.5)
  session$interrupt()
  session$wait(20000L)
  expect_identical(session$get_result(), c(TRUE, TRUE))
})

test_that("a loop runs over numbers that are not in memory", {
  count <- function(from, to) {
    seen <- c()
    for (i in from:to) seen <- c(seen, i)
    seen
  }
  expectLikeR(count, list(1, 3), list(3e9, 3e9 + 2), list(-3e9, -3e9 - 1))
  expectLikeR(function(n) {
    for (i in 1:n) if (i == 5) break
    i
  }, list(9), list(1e12))
})

test_that("a body turns native if it takes long to reach its first loop", {
  withr::local_options(llvmr.threshold = 0.01)
  primes <- function(n) {
    isPrime <- rep(TRUE, n)
    for (p in 2:3) isPrime[seq(p * p, n, by = p)] <- FALSE
    which(isPrime)
  }
  fast <- compileFunction(primes)
  for (call in 1:10) found <- fast(2e6)
  expect_identical(found, primes(2e6))
  expect_gt(summary(fast)$regions$runs[[1L]], 0)
})

test_that("a helper that uses its own call or closure has the real ones after a failed guard", {
  countdown <- function(k, n) {
    k <- k + 1L
    if (n == 0) k else Recall(k, n - 1)
  }
  own <- function(k) {
    k <- k + 1L
    length(formals(sys.function()))
  }
  describe <- function(k) {
    k <- k + 1L
    UseMethod("describe")
  }
  describe.default <- function(k) k # nolint: object_name_linter.
  for (helper in expression(countdown(k, 2), own(k), describe(k))) {
    caller <- eval(bquote(function(k) {
      for (i in 1:3) result <- .(helper)
      result
    }))
    expectLikeR(caller, list(1L), list(.Machine$integer.max))
  }
})

test_that("helpers that differ only in the sign of a zero have twins of their own", {
  dividing <- function(zero) eval(bquote(function() for (i in 1:2) return(1 / .(zero))))
  both <- function(one, other) list(format(one()), format(other()))
  expectLikeR(both, list(dividing(0), dividing(-0)))
})

test_that("the default of switch() forces nothing unless it is chosen", {
  same <- function(x) x
  frameOf <- function(how, late, keep = (frame <<- environment())) {
    keep
    same(switch(how, up = 1, late))
  }
  for (g in list(compiler::cmpfun(frameOf), compileFunction(frameOf))) {
    frame <- NULL
    value <- 2
    expect_identical(eagerly(g("up", value)), 1)
    value <- 3
    expect_identical(frame$late, 3)
  }
  expect_true(hasRunNatively(g))
})

test_that("a loop that ends before its first store leaves the argument a promise", {
  f <- function(x, m, at, keep = (frame <<- environment())) {
    keep
    for (i in 1:2) {
      m[at, 1] <- 0
      x[i] <- 0
    }
    x
  }
  for (g in list(compiler::cmpfun(f), compileFunction(f))) {
    frame <- NULL
    value <- seq_len(9L) / 2
    m <- diag(3)
    for (call in 1:3) expect_identical(eagerly(g(value, m, 1)), replace(value, 1:2, 0))
    expect_error(eagerly(g(value, m, 4)), "out of bounds")
    value <- 3
    expect_identical(frame$x, 3)
  }
  expect_true(hasRunNatively(g))
})
