localEager()

test_that("it has the arguments of the original, and keeps code for each type", {
  f <- function(x, by = length(x), scale = 2) x * scale + by
  fast <- expectLikeR(
    f, list(1:3), list(2.5, 1L), list(scale = 0.5, x = c(a = 1)), list(), list(TRUE)
  )
  expect_identical(formals(fast), formals(f))
  passesOn <- function(by = 10) fast(1, by)
  expect_identical(passesOn(), 12)
  expect_invisible(compileFunction(function(x) invisible(x))(1))
  expect_output(print(fast), "x \\* scale.*compiled by llvmr")
})

test_that("arguments are evaluated in the order that the original would", {
  f <- function(a, b) c(b, a)
  set.seed(1L)
  expected <- f(runif(1L), runif(1L))
  set.seed(1L)
  expect_identical(compileFunction(f)(runif(1L), runif(1L)), expected)
})

test_that("changed globals, helpers and base functions are seen", {
  # In a namespace, byte code takes base functions as fixed.
  scope <- list2env(list(weight = 2, helper = function(x) x + 1), parent = globalenv())
  f <- local(function(x) helper(sum(x)) * weight, scope)
  fast <- compileFunction(f)
  expect_identical(fast(1:3), 14)
  scope$weight <- c(1L, 2L)
  expect_identical(fast(1:3), c(7, 14))
  scope$helper <- compileFunction(function(x) -x)
  expect_identical(fast(1:3), c(-6L, -12L))
  scope$sum <- function(x) x[[2L]]
  expect_identical(fast(1:3), c(-2L, -4L))
  # As for any byte code, an operator must be redefined before compiling.
  scope$`*` <- function(a, b) a
  expect_identical(compileFunction(f)(1:3), -2L)
})

test_that("a method for plain numbers is found, whenever it is defined", {
  plain <- c(
    function(x, statistic) mean(x), function(x, statistic) statistic(x),
    function(x, statistic) base::mean(x), function(x, statistic) sapply(x, mean)
  )
  fast <- lapply(plain, compileFunction)
  results <- function(functions) lapply(functions, function(f) f(c(1L, 2L, 6L), mean))
  expect_identical(results(fast), results(plain))
  for (method in c("mean.numeric", "mean.integer", "mean.default")) {
    assign(method, function(x, ...) -1)
    expect_identical(results(fast), results(plain), label = method)
    expect_identical(results(lapply(plain, compileFunction)), results(plain), label = method)
    rm(list = method)
    expect_identical(results(fast), results(plain))
  }

  transposed <- expectLikeR(function(x) t(x), list(diag(2)))
  registerS3method("t", "matrix", function(x) -1)
  withr::defer(rm("t.matrix", envir = baseenv()$.__S3MethodsTable__.))
  expect_identical(transposed(diag(2)), -1)

  assign("mean.matrix", diag(2))
  expectLikeR(function(x) mean(x), list(diag(2)))
})

test_that("an active binding runs as often as in R", {
  ticks <- 0
  makeActiveBinding("tick", function(value) ticks <<- ticks + 1, environment())
  uses <- c(
    function() tick + tick, function() tick <<- 1, function() tick(),
    function() for (i in 1:3) tick <<- tick * i
  )
  counted <- function(f) {
    ticks <<- 0
    list(observe(f, list()), ticks)
  }
  for (f in uses) expect_identical(counted(compileFunction(f)), counted(compiler::cmpfun(f)))
})

test_that("what `<<-` does stands after an error, and happens once", {
  count <- 0L
  fast <- compileFunction(function(x) {
    count <<- count + 1L
    if (x[5L] > 0) 1
  })
  expect_error(fast(1:2), "missing value where TRUE/FALSE needed")
  expect_identical(count, 1L)
  fast(1:5)
  expect_identical(count, 2L)
})

test_that("a call that leaves native code repeats no output, warning or random number", {
  expectLikeR(function(n) {
    total <- 1L
    for (i in seq_len(n)) {
      cat(i, runif(1L), "\n")
      if (i %% 5L == 0L) warning("at ", i)
      total <- total * 1000L
      if (i == 7L) message(sqrt(-i), print(i))
    }
    total
  }, list(12L))
})

test_that("an error names the user's call", {
  fast <- compileFunction(function(x) if (x > 0) stop("too big") else paste(x))
  expect_identical(conditionCall(expect_error(fast(1))), quote(fast(1)))
})

test_that("code that looks at its frame or its call is R's own", {
  expectLikeR(function(x) `{`(y <- x + 1, eval(quote(y))), list(1))
  expectLikeR(function(x) get("x"), list(1))
  expectLikeR(function(...) cbind(...), list(1, b = 2))
  expectLikeR(function(n) (function() function() n)()(), list(1))
  expectLikeR(function(x, ...) {
    on.exit(cat("left at", i))
    for (i in 1:3) x <- x + i
    list(x, match.call(), nargs(), sort(ls()), substitute(for (j in 1:2) x))
  }, list(1, b = 2))
  f <- function(x) for (i in x) x <- x + i
  expect_identical(body(compileFunction(f)), body(f))
})

test_that("bad arguments are refused", {
  expect_error(compileFunction(1), class = "LLVMArgumentError")
  expect_error(compileFunction(sum), class = "LLVMArgumentError")
  expect_error(compileFunction(identity, NA), class = "LLVMArgumentError")
  for (threshold in list(-1, NA_real_, "0", 1:2)) {
    withr::local_options(llvmr.threshold = threshold)
    expect_error(compileFunction(identity), "llvmr.threshold", class = "LLVMArgumentError")
  }
})

test_that("deep and long functions compile", {
  localQuickCode()
  nested <- function(depth) Reduce(function(code, i) call("-", code), seq_len(depth), quote(x))
  ofX <- function(body) as.function(c(formals(function(x) NULL), body))
  expect_identical(compileFunction(ofX(nested(300L)))(1), 1)
  expect_identical(compileFunction(ofX(nested(2000L)))(1), 1)
  steps <- lapply(seq_len(300L), function(i) bquote(if (x[2L] > .(i)) x[1L] <- x[1L] + .(i / 7)))
  expectLikeR(ofX(as.call(c(quote(`{`), steps, quote(x)))), list(c(1, 200)))
})

test_that("runaway recursion is an error, and endless loops can be stopped", {
  runaway <- function(n) runaway(n + 1)
  # Calling handlers, which expect_error() uses, do not run when the C stack is full.
  overflow <- tryCatch(compileFunction(runaway)(1), error = conditionMessage)
  expect_match(overflow, "infinite recursion|stack")
  fib <- function(n) if (n < 2) n else fib(n - 1) + fib(n - 2)
  endless <- list(
    function(n) while (n > 1) n <- n + 0.5, function(n) for (i in 1:(n * 1e12)) n <- sqrt(n + i),
    fib
  )
  on.exit(setTimeLimit())
  for (fast in lapply(endless, compileFunction)) {
    fast(0)
    stopped <- function() {
      setTimeLimit(elapsed = 0.3, transient = TRUE)
      fast(90)
    }
    expect_error(stopped(), "time limit")
  }
})

test_that("it survives being saved, forked and collected", {
  square <- function(x) x^2
  fast <- compileFunction(function(x) list(sum(square(x)), rev(x), sort(x, method = "quick")))
  expected <- fast(c(3, 1, 2))
  expect_identical(unserialize(serialize(fast, NULL))(c(3, 1, 2)), expected)
  gctorture(TRUE)
  tortured <- fast(c(3, 1, 2))
  gctorture(FALSE)
  expect_identical(tortured, expected)
  skip_on_os("windows")
  inChildren <- parallel::mclapply(list(c(3, 1, 2), 1:2), fast, mc.cores = 2L)
  expect_identical(inChildren, list(expected, fast(1:2)))
})

test_that("fastMath changes only the last digits", {
  f <- function(x) c(sum(exp(x) * log(x) + x^3), mean(x^1.5), sum(x[length(x) + 1]))
  fast <- compileFunction(f, fastMath = TRUE)
  expect_equal(fast(1:100 / 7), f(1:100 / 7))
  expect_identical(is.nan(fast(c(1:50, NA) / 7)), logical(3L))
  expect_warning(fast(c(1:50, -1) / 7), "NaNs produced")
})

test_that("an argument that draws by a helper waits its turn", {
  simulate <- function(n) stats::rnorm(n)
  pick <- function(x, shift = 0) {
    at <- sample(10L, 1L)
    x[at] + shift
  }
  through <- function(f) function(shift = 5) f(simulate(10L), shift)
  expect_identical(observe(through(compileFunction(pick)), list()), observe(through(pick), list()))
})

test_that("an argument that is missing in the caller too is missing", {
  weigh <- function(x, w) if (length(x) > 1L) sum(x * w) else x
  asking <- function(x, w) if (missing(w)) x else x * w
  through <- function(f) function(x, w) f(x, w)
  for (f in c(weigh, asking)) {
    for (arguments in list(list(1), list(1:2), list(1:2, 3))) {
      expected <- observe(through(f), arguments)
      expect_identical(observe(through(compileFunction(f)), arguments), expected)
    }
  }
})

test_that("a saved function compiles again in a new process", {
  scope <- new.env(parent = globalenv())
  f <- local(envir = scope, {
    square <- function(x) x^2
    function(n) {
      total <- 0
      for (i in seq_len(n)) total <- total + square(i)
      total
    }
  })
  path <- withr::local_tempfile(fileext = ".rds")
  saveRDS(expectLikeR(f, list(10L)), path)
  # Nothing loads llvmr there but the function itself.
  found <- callr::r(function(path) {
    options(llvmr.threshold = 0)
    fast <- readRDS(path)
    list(fast(100L), sum(summary(fast)$regions$runs) > 0)
  }, list(path))
  expect_identical(found, list(f(100L), TRUE))
})
