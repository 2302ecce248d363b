# Evaluates `code` with every region compiled at its first entry.
eagerly <- function(code) withr::with_options(list(llvmr.threshold = 0), code)

# The same, until the end of the calling test.
localEager <- function(frame = parent.frame()) {
  withr::local_options(llvmr.threshold = 0, .local_envir = frame)
}

# Skips LLVM's optimiser until the end of the calling test, except in a long run.
localQuickCode <- function(frame = parent.frame()) {
  if (!isLongRun()) withr::local_envvar(LLVMR_QUICK_CODE = "1", .local_envir = frame)
}

hasRunNatively <- function(compiled) sum(summary(compiled)$regions$runs) > 0

# How many more cells of R's vector heap are in use at the peak of `code` than before it.
cellsAtPeak <- function(code) {
  before <- gc(reset = TRUE)["Vcells", "used"]
  force(code)
  gc()["Vcells", "max used"] - before
}

# All that can be seen of a call: its value and visibility or its error, its conditions with their
# calls, its output, and the random number stream after it.
observe <- function(f, arguments) {
  # R CMD check has R abort on a test of length two, which is among the things compared.
  withr::local_envvar(`_R_CHECK_LENGTH_1_LOGIC2_` = NA, `_R_CHECK_LENGTH_1_CONDITION_` = NA)
  set.seed(42L)
  conditions <- character()
  describe <- function(condition) {
    paste(conditionMessage(condition), "in", deparse1(conditionCall(condition)))
  }
  note <- function(condition) {
    conditions <<- c(conditions, describe(condition))
    tryInvokeRestart(if (inherits(condition, "warning")) "muffleWarning" else "muffleMessage")
  }
  output <- utils::capture.output(invisible(result <- tryCatch(
    withCallingHandlers(withVisible(do.call("f", arguments)), warning = note, message = note),
    error = function(error) list(error = describe(error))
  )))
  c(result, list(conditions = conditions, output = output, nextDraw = runif(1L)))
}

# Why regions of a compiled function are byte code. It is quicker than summary().
regionReasons <- function(compiled) {
  regions <- tryCatch(
    llvmr:::reachedRegions(compiled, "f"),
    LLVMArgumentError = function(error) list()
  )
  vapply(regions, `[[`, "", "reason")
}

faultsOf <- function(compiled) grep("fault|could not", regionReasons(compiled), value = TRUE)

# R's byte code is the oracle. Each of `...` is a list of arguments, and each is tried twice, since
# the first call may change the code.
expectLikeR <- function(f, ..., label = deparse1(body(f))) {
  compiled <- compileFunction(f)
  plain <- compiler::cmpfun(f)
  for (arguments in if (...length() > 0L) list(...) else list(list())) {
    untouched <- unserialize(serialize(arguments, NULL))
    expected <- observe(plain, arguments)
    for (call in 1:2) {
      actual <- eagerly(observe(compiled, arguments))
      testthat::expect(
        identical(actual, expected, num.eq = FALSE),
        paste0(label, "\ngave ", deparse1(actual), "\nnot  ", deparse1(expected))
      )
    }
    data <- !vapply(arguments, is.function, NA)
    testthat::expect_identical(arguments[data], untouched[data])
  }
  testthat::expect_identical(faultsOf(compiled), character())
  invisible(compiled)
}

# Also that native code does all of it, and never leaves for R.
expectNative <- function(f, ...) {
  described <- summary(expectLikeR(f, ...))
  testthat::expect_gt(described$regions$runs[[1L]], 0)
  testthat::expect_identical(c(described$delegated$reason, described$guards$failure), character())
  invisible(described)
}

# LLVMR_LONG_TESTS=true tries many more random programs and odd inputs.
isLongRun <- function() identical(Sys.getenv("LLVMR_LONG_TESTS"), "true")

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
