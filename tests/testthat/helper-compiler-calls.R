# One function that makes every call, each as a statement of its own, and lists the results.
functionOfCalls <- function(calls, parameters) {
  results <- lapply(paste0("r", seq_along(calls)), as.name)
  statements <- Map(function(result, call) call("<-", result, call), results, calls)
  body <- as.call(c(as.name("{"), statements, as.call(c(as.name("list"), results))))
  formals <- stats::setNames(rep(list(NULL), length(parameters)), parameters)
  as.function(c(formals, body), globalenv())
}

# Each of the calls in `...` is native for the variables in `inputs`, and gives R's result.
expectNativeCalls <- function(inputs, ...) {
  localQuickCode()
  f <- functionOfCalls(eval(substitute(alist(...))), names(inputs))
  compiled <- expectLikeR(f, inputs)
  described <- summary(compiled)
  testthat::expect_gt(described$regions$runs[[1L]], 0)
  left <- grep("^list", described$delegated$expression, value = TRUE, invert = TRUE)
  testthat::expect_identical(left, character())
  testthat::expect_identical(described$guards$expression, character())
}

# Each call gives what R gives, be that an error, with the first code that is made for it and with
# the more general code that follows a failed guard.
expectOddCalls <- function(inputs, ...) {
  localQuickCode()
  for (call in eval(substitute(alist(...)))) {
    used <- inputs[intersect(names(inputs), all.vars(call))]
    f <- functionOfCalls(list(call), names(used))
    expectLikeR(f, used, used, used, label = deparse1(call))
  }
}

# The call is native in the end, though the first guesses about it may fail.
expectNativeInTheEnd <- function(inputs, ...) {
  localQuickCode()
  for (call in eval(substitute(alist(...)))) {
    used <- inputs[intersect(names(inputs), all.vars(call))]
    f <- as.function(c(formals(functionOfCalls(list(), names(used))), call), globalenv())
    # Each of up to three guesses takes two calls to give up.
    compiled <- expectLikeR(f, used, used, used, used, label = deparse1(call))
    failures <- function() sum(summary(compiled)$guards$count)
    before <- failures()
    actual <- eagerly(observe(compiled, used))
    testthat::expect_identical(actual, observe(f, used), label = deparse1(call))
    testthat::expect_identical(failures(), before, label = deparse1(call))
    described <- summary(compiled)
    testthat::expect_gt(described$regions$runs[[1L]], 0, label = deparse1(call))
    testthat::expect_identical(described$delegated$reason, character(), label = deparse1(call))
  }
}
