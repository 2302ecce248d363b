localEager()

sumTo <- function(n) {
  total <- 0
  for (i in seq_len(n)) total <- total + i
  total
}

test_that("compileEnvironment() compiles each closure in place", {
  env <- new.env(parent = globalenv())
  evalq(envir = env, {
    half <- function(x) x / 2
    .halves <- function(n) {
      total <- 0
      for (i in seq_len(n)) total <- total + half(i)
      total
    }
  })
  expected <- env$.halves(10L)
  expect_setequal(expect_invisible(compileEnvironment(env)), c(".halves", "half"))
  expect_s3_class(env$half, "CompiledFunction")
  expect_identical(env$.halves(10L), expected)
  expect_true(hasRunNatively(env$.halves))

  compileEnvironment(env)
  expect_identical(env$.halves(10L), expected)
  expect_identical(compileEnvironment(new.env()), character())
})

test_that("compileEnvironment() leaves all else alone", {
  others <- list(number = 1, primitive = sum, functions = list(sumTo), nothing = NULL)
  env <- list2env(others)
  makeActiveBinding("active", function() stop("called"), env)
  delayedAssign("promised", stop("forced"), assign.env = env)
  expect_identical(compileEnvironment(env), character())
  expect_identical(mget(names(others), env), others)
  expect_true(bindingIsActive("active", env))
})

test_that("a locked binding stays locked, and a function keeps its own class", {
  env <- list2env(list(locked = sumTo, classed = structure(sumTo, class = "kernel", unit = "m")))
  lockEnvironment(env, bindings = TRUE)
  compileEnvironment(env)
  expect_s3_class(env$locked, "CompiledFunction")
  expect_true(bindingIsLocked("locked", env))
  expect_s3_class(env$classed, "kernel", exact = TRUE)
  expect_identical(attr(env$classed, "unit"), "m")
  expect_identical(c(env$locked(4L), env$classed(4L)), c(10, 10))
})

test_that("the global environment is the default", {
  found <- callr::r(function(f) {
    assign("f", f, globalenv())
    list(llvmr::compileEnvironment(), class(globalenv()$f)[[1L]], globalenv()$f(4L))
  }, list(`environment<-`(sumTo, globalenv())))
  expect_identical(found, list("f", "CompiledFunction", 10))
})

test_that("a namespace is compiled with its exports and its S3 methods", {
  found <- callr::r(function() {
    options(llvmr.threshold = 0)
    library(splines)
    fit <- function() predict(splines::bs(1:20, df = 5), c(2.5, 7))
    expected <- fit()
    llvmr::compileEnvironment(asNamespace("splines"))
    copies <- list(
      asNamespace("splines")$bs, get("bs", "package:splines"),
      environment(predict)$.__S3MethodsTable__.$predict.bs
    )
    c(
      vapply(copies, inherits, NA, "CompiledFunction"), identical(fit(), expected),
      bindingIsLocked("bs", asNamespace("splines"))
    )
  })
  expect_identical(found, rep(TRUE, 5L))
})

test_that("evalCompiled() runs code where eval() would", {
  loop <- quote(for (i in 1:5) {
    total <- total + sqrt(i)
    x[i] <- total
  })
  start <- list(total = 0, x = NULL)
  after <- function(evaluate, code) {
    env <- list2env(start)
    list(observe(function() evaluate(code, env), list()), as.list(env, sorted = TRUE))
  }
  scripts <- list(
    loop, expression(), 1, quote(total), quote(invisible(total)), as.expression(c(loop, quote(x))),
    quote(for (i in 1:5) if ((total <- total + i) > 5) log(-i) + log("a")),
    expression(`+` <- `-`, for (i in 1:3) total <- total + i, rm(`+`), total)
  )
  for (script in scripts) {
    expect_identical(after(evalCompiled, script), after(eval, script), label = deparse1(script))
  }
})

test_that("the parts of a script share one return() and one on.exit()", {
  stopping <- expression(if (TRUE) return("stopped"), stop("went on"))
  expect_identical(evalCompiled(stopping, new.env()), "stopped")
  tidying <- expression(on.exit(cat("tidy")), cat("work "))
  expect_output(evalCompiled(tidying, new.env()), "work tidy")
})

test_that("evalCompiled() takes a loop or a block as it is written", {
  total <- 0
  evalCompiled(for (i in 1:4) total <- total + i)
  expect_identical(list(total, i), list(10, 4L))
  expect_identical(evalCompiled({
    while (total < 100) total <- total * 2
    total + 1
  }), 161)
})

test_that("bad environments and flags are refused", {
  expect_error(compileEnvironment(list()), class = "LLVMArgumentError")
  expect_error(compileEnvironment(baseenv()), class = "LLVMArgumentError")
  expect_error(compileEnvironment(new.env(), NA), class = "LLVMArgumentError")
  expect_error(evalCompiled(quote(1), list()), class = "LLVMArgumentError")
  expect_error(evalCompiled(quote(1), fastMath = NA), class = "LLVMArgumentError")
})
