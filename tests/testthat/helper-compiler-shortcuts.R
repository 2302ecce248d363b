# nolint start: object_usage_linter. It uses the helpers in helper-compiler.R.
marked <- function(text, encoding) `Encoding<-`(text, encoding)

oddStrings <- function() {
  list(
    "a", "", "hello world", "a,b,,c,", "NA", "12", "-0", "007", "3.25", "2147483648", "ff",
    NA_character_, character(), c("b", NA, "a", ""), c(a = "x", b = "y"), c(k = "a"), letters,
    "h\u00e9llo \u20ac\U0001F600", c("\u00e9", "a"), marked("\xe9", "latin1"),
    marked("\xe9", "bytes"), marked("a\xe9b", "UTF-8"), marked("\u00e9", "unknown"),
    matrix(c("a", "b", "c", "d"), 2L), structure("a", note = 1)
  )
}

oddNumbers <- function() {
  list(
    1, 2L, 0, -1, -0, 2.5, 1e5, 100000L, -2e5, 123456, 1.2e7, 1e15, NA, NA_real_, NaN, Inf, TRUE,
    1:3, c(2, 1), -(1:2), c(TRUE, FALSE), c(TRUE, NA), integer(), c(b = 2, a = 1, c = 2), c(a = 1L),
    c(x = TRUE, y = FALSE), NULL, 1i, as.raw(1:2)
  )
}

oddContainers <- function() {
  list(
    list(), list(1), list(1L, 2.5, TRUE), list(a = 1, b = "z"), list(a = 1, 2), list(NULL, 1),
    list(1:2, c(3, 4)), list(p = c(a = 1, b = 2), q = c(c = 3, d = 4)), list(c(a = 1), c(b = 2)),
    list(list(1), 2), list("a", c("b", "c")), list(factor("u"), factor("v")), list(quote(x), 1),
    stats::setNames(list(1, 2), c("", "")), stats::setNames(list(1, 2), c(NA, "a")),
    matrix(1:6, 2L), matrix(1:4 / 2, 2L, dimnames = list(c("a", "b"), NULL)),
    matrix(1:6, 3L, dimnames = list(c("a", "b", "c"), c("x", "a"))), matrix(0, 0L, 2L),
    matrix(1:2, 1L, dimnames = list(NULL, c("a", "b"))), matrix(list(1, "a"), 1L),
    matrix(1:4, 2L, dimnames = list(from = c("a", "b"), to = c("a", "b"))), array(1:2, 2L)
  )
}

# identical() takes no notice of encodings.
encodingsIn <- function(value) {
  own <- if (is.list(value)) lapply(value, encodingsIn)
  own <- if (is.character(value)) Encoding(value) else own
  c(unlist(own), if (!is.null(names(value))) Encoding(names(value)))
}

isSameWithEncodings <- function(x, y) {
  identical(x, y, num.eq = FALSE) && identical(encodingsIn(x), encodingsIn(y))
}

# Each call gives what R does for every combination of the values in `inputs`, whose types native
# code learns only as it runs. Of those for which R signals a condition, a few are tried.
expectForAll <- function(inputs, ..., signalling = if (isLongRun()) Inf else 3L) {
  localQuickCode()
  localEager()
  grid <- expand.grid(lapply(inputs, seq_along))
  cases <- do.call(Map, c(list(list), Map(`[`, inputs, grid)))
  names(cases) <- NULL
  if (!isLongRun() && length(cases) > 300L) {
    cases <- cases[sort(withr::with_seed(1L, sample(length(cases), 300L)))]
  }
  reads <- Map(function(name, at) bquote(.(as.name(name)) <- case[[.(at)]]),
               names(inputs), seq_along(inputs), USE.NAMES = FALSE)
  for (call in eval(substitute(alist(...)))) {
    f <- eval(bquote(function(cases) {
      results <- vector("list", length(cases))
      for (at in seq_along(cases)) {
        case <- cases[[at]]
        ..(reads)
        result <- .(call)
        results[[at]] <- list(result)
      }
      results
    }, splice = TRUE), globalenv())
    f <- compiler::cmpfun(f)
    outcome <- function(f, cases) tryCatch(f(cases), condition = conditionMessage)
    expected <- lapply(cases, function(case) outcome(f, list(case))[[1L]])
    isQuiet <- vapply(expected, is.list, NA)
    compiled <- compileFunction(f)
    for (round in 1:2) actual <- compiled(cases[isQuiet])
    loud <- which(!isQuiet)
    loud <- loud[unique(round(seq(1L, length(loud), length.out = min(length(loud), signalling))))]
    # The quiet cases before each keep native code worth its while.
    lead <- rep(cases[isQuiet][1L], if (isLongRun()) 500L else 50L)
    afterLead <- function(case) outcome(compiled, c(lead, list(case)))[1L]
    actual <- c(actual, lapply(cases[loud], afterLead))
    tried <- c(which(isQuiet), loud)
    wrong <- utils::head(which(!mapply(isSameWithEncodings, actual, expected[tried])), 3L)
    testthat::expect(length(wrong) == 0L, paste(
      deparse1(call), "for", vapply(cases[tried[wrong]], deparse1, ""),
      "gave", vapply(actual[wrong], deparse1, ""),
      "not", vapply(expected[tried[wrong]], deparse1, "")
    ))
    testthat::expect_true(hasRunNatively(compiled))
  }
}

# Each call is native, and R does not apply its function, which would take a dozen cells or more.
expectShortcuts <- function(inputs, ...) {
  localQuickCode()
  localEager()
  repeats <- 500L
  for (call in eval(substitute(alist(...)))) {
    f <- functionOfCalls(list(), names(inputs))
    body(f) <- bquote({
      for (at in seq_len(.(repeats))) result <- .(call)
      result
    })
    compiled <- compileFunction(f)
    for (round in 1:3) do.call(compiled, inputs)
    before <- gc(reset = TRUE, full = FALSE)["Ncells", "used"]
    actual <- do.call(compiled, inputs)
    cells <- gc(full = FALSE)["Ncells", "max used"] - before
    testthat::expect_identical(actual, eval(call, inputs), label = deparse1(call))
    testthat::expect_lt(cells / repeats, 10, label = deparse1(call))
  }
}
# nolint end
