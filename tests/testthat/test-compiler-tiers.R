# When code is compiled, by which tier, and which closures get twins.

regionsThatRan <- function(compiled) {
  Filter(function(region) region$runs > 0, llvmr:::reachedRegions(compiled, "f"))
}

isOptimised <- function(compiled) any(vapply(regionsThatRan(compiled), `[[`, NA, "isOptimised"))

hasRunIn <- function(compiled, f) {
  isOwn <- function(region) identical(region$region$code, body(f))
  any(vapply(regionsThatRan(compiled), isOwn, NA))
}

isSameObject <- function(f, g) identical(f, g, ignore.bytecode = FALSE)

# It is long enough to be worth a twin, and has no loop.
bowl <- function(p) (p[1] - 1)^2 + 2 * (p[2] + 3)^2 + p[1] * p[2] / 10

test_that("LLVMR_QUICK_CODE chooses the tier at a threshold of 0", {
  for (quick in c(NA, "1")) {
    withr::local_envvar(LLVMR_QUICK_CODE = quick)
    expect_identical(isOptimised(expectLikeR(bowl, list(c(1, 2)))), is.na(quick))
  }
})

test_that("a loop moves from quick to optimised code in mid-run, and repeats nothing", {
  withr::local_envvar(LLVMR_QUICK_CODE = NA)
  withr::local_options(llvmr.threshold = 0.05)
  loops <- expression(
    for (i in seq_len(n)) total <- total + (count <- count + 1) / i,
    for (i in seq_len(n / 4)) for (j in 1:4) total <- total + (count <- count + 1) / i,
    while (count < n) total <- total + (count <- count + 1) / 3
  )
  for (loop in loops) {
    f <- eval(bquote(function(n) {
      total <- count <- 0
      .(loop)
      c(total, count)
    }))
    fast <- compileFunction(f)
    expect_identical(fast(4e6), compiler::cmpfun(f)(4e6))
    expect_true(isOptimised(fast))
  }
})

test_that("a loop that pauses keeps its draws and its growing vector", {
  withr::local_options(llvmr.threshold = 0.05)
  withr::local_envvar(LLVMR_QUICK_CODE = "1")
  walk <- function(n) {
    path <- numeric()
    while (length(path) < n) path[length(path) + 1] <- runif(1)
    path
  }
  fast <- compileFunction(walk)
  expect_identical(observe(fast, list(1e5)), observe(compiler::cmpfun(walk), list(1e5)))
  expect_true(hasRunNatively(fast))
})

test_that("a body that is called a few thousand times turns native, and so does a recursion", {
  withr::local_options(llvmr.threshold = NULL)
  spread <- function(x) sum(abs(x)) / max(x) + mean((x - mean(x))^2)
  fast <- compileFunction(spread)
  for (k in 1:5000) value <- fast(c(1, 2, k))
  expect_identical(value, spread(c(1, 2, 5000)))
  expect_true(hasRunNatively(fast))

  fib <- function(k) if (k < 2) k else fib(k - 1) + fib(k - 2)
  fast <- compileFunction(function(k) fib(k))
  expect_identical(fast(20), 6765)
  expect_true(hasRunIn(fast, fib))
})

test_that("a short loop that always returns turns native all the same", {
  withr::local_options(llvmr.threshold = NULL)
  firstOver <- function(x, limit) {
    nchar(class(environment()))
    for (i in seq_along(x)) if (sum(x * i) + mean(x) > limit) return(i)
  }
  fast <- compileFunction(firstOver)
  x <- seq_len(20L) / 2
  for (call in 1:5000) found <- fast(x, 300)
  expect_identical(found, 3L)
  expect_true(hasRunNatively(fast))
})

test_that("a guard that keeps failing gets more general code before R gets its statement", {
  withr::local_options(llvmr.threshold = NULL)
  withr::local_envvar(LLVMR_QUICK_CODE = "1")
  lateGrowth <- function(n) {
    x <- numeric(n / 2)
    for (i in seq_len(n)) x[i] <- i / 2
    x
  }
  fast <- compileFunction(lateGrowth)
  expect_identical(fast(1e6), seq_len(1e6) / 2)
  expect_match(summary(fast)$guards$failure, "out of range")
  expect_identical(summary(fast)$delegated$reason, character())
})

test_that("a large region is not planned while it is cold", {
  withr::local_options(llvmr.threshold = NULL)
  statements <- rep(list(quote(x <- x * 0.5 + 1)), 150L)
  large <- compileFunction(eval(bquote(function(x) .(as.call(c(quote(`{`), statements))))))
  expect_identical(large(2), 2)
  expect_match(regionReasons(large), "long enough")
})

test_that("a call that is timed cannot tell", {
  withr::local_options(llvmr.threshold = NULL)
  curious <- function(x, how) {
    on.exit(cat("left\n"))
    seen <- list(sys.call(), sys.nframe() - sys.parent(), missing(x), nargs(), substitute(how))
    switch(how, seen = seen, quiet = invisible(1), early = identity(return(2)), warn = 1:2 + 1:3)
  }
  for (how in list("seen", "quiet", "early", "warn", NULL)) {
    expected <- observe(compiler::cmpfun(curious), list(how = how))
    fast <- compileFunction(curious)
    for (call in 1:3) expect_identical(observe(fast, list(how = how)), expected)
  }
})

test_that("a closure that is handed to a function of base or stats runs natively", {
  localQuickCode()
  calls <- expression(
    optim(c(0, 0), bowl), stats::optim(fn = bowl, c(0, 0)), sapply(list(1:2, 3:4), bowl),
    Map(bowl, list(1:2, 3:4)), apply(diag(2), 1, bowl), do.call(bowl, list(c(1, 2))),
    lapply(list(1:2, "a"), bowl)
  )
  for (call in calls) {
    # The statement is R's, so that the closure is not inlined.
    f <- eval(bquote(function() eval(quote(value), list(value = .(call)))))
    expect_true(hasRunIn(expectLikeR(f), bowl), label = deparse1(call))
  }
})

test_that("the argument for a callback keeps its name, and need not be a function", {
  localQuickCode()
  byName <- function(bowl) sapply(list(1:2), bowl)
  expectLikeR(byName, list(bowl), list("sum"), list(3), list())
  expectLikeR(function(...) mapply(..., bowl), list(function(p, f) identical(f, bowl), 1))
})

test_that("no twin is handed to code that may keep it", {
  masked <- function() sapply(1, bowl)
  environment(masked) <- scope <- new.env()
  fast <- compileFunction(masked)
  scope$sapply <- function(x, f) f
  expect_true(isSameObject(fast(), bowl))

  keeping <- function(x, g) if (x > 0 && x < 5 || x > 10 && x < 20) g else NULL
  twice <- compileFunction(function() lapply(1, keeping, keeping)[[1L]])
  expect_true(isSameObject(twice(), keeping))

  recording <- function(x) if (x > 0 && x < 5 || x > 10 && x < 20) sys.call()[[1L]] else NULL
  expect_true(isSameObject(compileFunction(function() do.call(recording, list(1)))(), recording))
})

test_that("a method, and a helper with an apply function or a closure, get twins at once", {
  localQuickCode()
  object <- list(parts = list(total = function(n) {
    s <- 0
    for (i in seq_len(n)) s <- s + i
    s
  }))
  opaque <- function(call) eval(bquote(function() eval(quote(value), list(value = .(call)))))
  expect_true(hasRunNatively(expectLikeR(opaque(quote(object$parts$total(4L))))))
  expectLikeR(opaque(quote(object$parts$absent(4L))))
  scaler <- function(by) function(x) x * by
  expect_true(hasRunNatively(expectLikeR(opaque(quote(scaler(2)(3))))))
})

test_that("any other helper gets a twin only after many calls", {
  localQuickCode()
  fast <- compileFunction(function() eval(quote(value), list(value = bowl(c(1, 2)))))
  withr::local_options(llvmr.threshold = NULL)
  twinCount <- function() sum(lengths(lapply(llvmr:::twinsOf(llvmr:::unitOf(fast)), `[[`, "found")))
  for (call in 1:100) fast()
  expect_identical(twinCount(), 0L)
  for (call in 1:500) value <- fast()
  expect_gt(twinCount(), 0L)
  expect_identical(value, bowl(c(1, 2)))
})

test_that("a builtin that is masked along the search path is noticed", {
  localEager()
  localQuickCode()
  root <- function(x) sqrt(x)
  environment(root) <- globalenv()
  fast <- compileFunction(root)
  expect_identical(fast(4), 2)
  open <- attach(NULL, name = "llvmrOpen")
  withr::defer(detach("llvmrOpen"))
  expect_identical(fast(4), 2)
  open$sqrt <- function(x) "open"
  expect_identical(fast(4), "open")
  rm("sqrt", envir = open)
  closed <- attach(list(sqrt = function(x) "closed"), name = "llvmrClosed", warn.conflicts = FALSE)
  lockEnvironment(closed)
  expect_identical(fast(4), "closed")
  detach("llvmrClosed")
  expect_identical(fast(4), 2)
  expect_true(hasRunNatively(fast))
})
