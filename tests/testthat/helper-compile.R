# All that can be seen of a call: its value or error, its warnings, its output, and the random
# number stream after it.
observe <- function(f, arguments) {
  # R CMD check has R abort on a test of length two, which is among the things compared.
  withr::local_envvar(`_R_CHECK_LENGTH_1_LOGIC2_` = NA, `_R_CHECK_LENGTH_1_CONDITION_` = NA)
  set.seed(42L)
  warnings <- character()
  note <- function(condition) {
    warnings <<- c(warnings, conditionMessage(condition))
    tryInvokeRestart(if (inherits(condition, "warning")) "muffleWarning" else "muffleMessage")
  }
  output <- utils::capture.output(invisible(result <- tryCatch(
    list(value = withCallingHandlers(do.call(f, arguments), warning = note, message = note)),
    error = function(error) list(error = conditionMessage(error))
  )))
  c(result, list(warnings = warnings, output = output, nextDraw = runif(1L)))
}

# Plain R is the oracle. Each of `...` is a list of arguments, and each is tried twice, since the
# first call may change the code.
expectLikeR <- function(f, ..., label = deparse1(body(f))) {
  compiled <- compileFunction(f)
  for (arguments in if (...length() > 0L) list(...) else list(list())) {
    untouched <- unserialize(serialize(arguments, NULL))
    expected <- observe(f, arguments)
    for (call in 1:2) {
      actual <- observe(compiled, arguments)
      testthat::expect(
        identical(actual, expected, num.eq = FALSE),
        paste0(label, "\ngave ", deparse1(actual), "\nnot  ", deparse1(expected))
      )
    }
    data <- !vapply(arguments, is.function, NA)
    testthat::expect_identical(arguments[data], untouched[data])
  }
  invisible(compiled)
}

# Also that R evaluates no part of it.
expectNative <- function(f, ...) {
  testthat::expect_identical(summary(expectLikeR(f, ...))$delegated$expression, character())
}

# LLVMR_LONG_TESTS=true tries many more random programs and odd inputs.
isLongRun <- function() identical(Sys.getenv("LLVMR_LONG_TESTS"), "true")
