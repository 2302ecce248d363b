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
  weight <- 2
  helper <- function(x) x + 1
  fast <- compileFunction(function(x) helper(sum(x)) * weight)
  expect_identical(fast(1:3), 14)
  weight <- c(1L, 2L)
  expect_identical(fast(1:3), c(7, 14))
  helper <- compileFunction(function(x) -x)
  expect_identical(fast(1:3), c(-6L, -12L))
  sum <- function(x) x[[2L]]
  expect_identical(fast(1:3), c(-2L, -4L))
  `*` <- function(a, b) a
  expect_identical(fast(1:3), -2L)
})

test_that("a method for plain numbers is refused, whenever it is defined", {
  refuses <- function(call, method) expect_error(call, method, class = "LLVMUnsupportedError")
  fast <- compileFunction(function(x) mean(x))
  passed <- compileFunction(function(x, statistic) statistic(x))
  expect_identical(c(fast(1:3), passed(1:3, mean)), c(2, 2))
  for (method in c("mean.numeric", "mean.integer", "mean.default")) {
    assign(method, function(x, ...) -1)
    refuses(fast(1:3), method)
    refuses(passed(1:3, mean), method)
    refuses(compileFunction(function(x) base::mean(x))(1:3), method)
    refuses(compileFunction(function(x) sapply(x, mean))(1:3), method)
    rm(list = method)
    expect_identical(fast(1:3), 2)
  }

  transposed <- expectLikeR(function(x) t(x), list(diag(2)))
  registerS3method("t", "matrix", function(x) -1)
  withr::defer(rm("t.matrix", envir = baseenv()$.__S3MethodsTable__.))
  refuses(transposed(diag(2)), "t.matrix")

  assign("mean.matrix", diag(2))
  expectNative(function(x) mean(x), list(diag(2)))
})

test_that("an active binding is refused", {
  refuses <- function(f) {
    expect_error(compileFunction(f)(), "`tick` is an active", class = "LLVMUnsupportedError")
  }
  ticks <- 0
  makeActiveBinding("tick", function() ticks <<- ticks + 1, environment())
  refuses(function() tick + tick)
  refuses(function() tick <<- 1)
  expect_identical(ticks, 0)
  refuses(function() tick())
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

test_that("a call that starts over repeats no output, warning or random number", {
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

test_that("a refusal shows the expression, its line and the reason", {
  source <- "function(x) {\n  y <- x + 1\n  eval(quote(y))\n}"
  fast <- compileFunction(eval(parse(text = source, keep.source = TRUE)))
  error <- expect_error(fast(1), class = "LLVMUnsupportedError")
  expect_identical(error$expression, quote(eval(quote(y))))
  expect_identical(error$line, 3L)
  expect_match(conditionMessage(error), "`eval(quote(y))` at line 3: `eval()` is not", fixed = TRUE)
  expect_error(compileFunction(function(...) cbind(...))(1), class = "LLVMUnsupportedError")
  expect_error(compileFunction(function(n) function() n)(1), class = "LLVMUnsupportedError")
  expect_error(compileFunction(sum), class = "LLVMArgumentError")
  expect_error(compileFunction(identity, NA), class = "LLVMArgumentError")
})

test_that("nesting has a limit, and long functions compile", {
  nested <- function(depth) Reduce(function(code, i) call("-", code), seq_len(depth), quote(x))
  ofX <- function(body) as.function(c(formals(function(x) NULL), body))
  expect_identical(compileFunction(ofX(nested(300L)))(1), 1)
  expect_error(compileFunction(ofX(nested(2000L))), class = "LLVMLimitError")
  steps <- lapply(seq_len(700L), function(i) bquote(if (x[2L] > .(i)) x[1L] <- x[1L] + .(i / 7)))
  expectLikeR(ofX(as.call(c(quote(`{`), steps, quote(x)))), list(c(1, 500)))
})

test_that("runaway recursion is an error, and endless loops can be stopped", {
  runaway <- function(n) runaway(n + 1)
  expect_error(compileFunction(runaway)(1), "infinite recursion|stack")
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

test_that("memory stays flat over many temporaries and many errors", {
  fast <- compileFunction(function(n, fails) {
    for (i in seq_len(n)) kept <- list(a = c(numeric(i %% 100), i), b = rep(i, 5000))
    if (fails) stop("failed")
    length(kept$a)
  })
  growth <- function(code, column) {
    before <- gc(reset = TRUE)["Vcells", "used"]
    force(code)
    gc()["Vcells", column] - before
  }
  try(fast(1, TRUE), silent = TRUE)
  expect_lt(growth(fast(2e4, FALSE), "max used"), 1e5)
  expect_lt(growth(for (i in 1:300) try(fast(3, TRUE), silent = TRUE), "used"), 1e5)
})

test_that("the summary and the module describe the code", {
  fast <- compileFunction(function(x, a) {
    for (i in seq_along(x)) x[i] <- a * x[i]
    mad(x)
  })
  expect_error(summary(fast), "Call it once", class = "LLVMArgumentError")
  fast(c(1, 2), 0.5)
  described <- summary(fast)
  expect_identical(described$variables$type, c("double[]", "double", "integer"))
  expect_true(described$loops$vectorised)
  expect_identical(described$delegated$expression, "mad(x)")
  expect_output(print(described), "Evaluated by R")
  expect_s4_class(getModule(fast), "Module")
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

test_that("a refusal shows the user's call", {
  fast <- compileFunction(function(x) get("x"))
  expect_identical(conditionCall(tryCatch(fast(1), error = identity)), quote(fast(1)))
})
