localEager()

withSource <- function(...) compileFunction(eval(parse(text = c(...), keep.source = TRUE)))

newTotal <- function() {
  withSource(
    "function(x) {",
    "  total <- 0L",
    "  for (i in seq_along(x)) {",
    "    total <- total + x[i]",
    "  }",
    "  label <- encodeString(total)",
    "  label",
    "}"
  )
}

test_that("there is nothing to describe before a call", {
  expect_error(summary(newTotal()), "Call it once", class = "LLVMArgumentError")
  expect_error(getModule(newTotal()), "Call it once", class = "LLVMArgumentError")
})

test_that("the summary tells by line what ran natively and what R evaluated", {
  fast <- newTotal()
  expect_identical(fast(c(1L, 5L)), "6")
  described <- summary(fast)
  expect_identical(described$regions$line[[1L]], 1L)
  expect_identical(described$regions$runs[[1L]], 1)
  expect_identical(described$loops$line, 3L)
  types <- with(described$variables, type[match(c("x", "total", "i"), name)])
  expect_identical(types, c("integer[]", "integer", "integer"))
  formatted <- described$delegated[described$delegated$line == 6L, ]
  expect_identical(formatted$expression, "label <- encodeString(total)")
  expect_match(formatted$reason, "`encodeString()`", fixed = TRUE)
  expect_false(4L %in% described$delegated$line)
  expect_output(expect_invisible(print(described)), "Regions:.*Loops:.*Evaluated by R:.*encode")
})

test_that("the summary counts the guards that failed", {
  fast <- newTotal()
  expect_warning(fast(c(.Machine$integer.max, 1L)), "overflow")
  guards <- summary(fast)$guards
  expect_identical(unique(guards$count[guards$line == 4L]), 1)
  expect_match(guards$failure[guards$line == 4L], "overflow")
  expect_output(print(summary(fast)), "Failed guards:.*total \\+ x\\[i\\]")
})

test_that("the mid-level IR prints on request", {
  fast <- newTotal()
  fast(c(1L, 5L))
  described <- summary(fast)
  printed <- function(...) paste(capture.output(print(described, ...)), collapse = "\n")
  optimised <- trimws(described$ir$optimised[[1L]])
  expect_match(c(described$ir$built[[1L]], optimised), "guard")
  expect_match(printed(ir = TRUE), optimised, fixed = TRUE)
  expect_false(grepl(optimised, printed(), fixed = TRUE))
  expect_error(printed(ir = NA), class = "LLVMArgumentError")
})

test_that("the summary and the module show a vectorised loop", {
  fast <- compileFunction(function(x, a) {
    for (i in seq_along(x)) x[i] <- a * x[i]
    x
  })
  fast(sqrt(1:1000), 0.5)
  expect_true(summary(fast)$loops$vectorised)
  expect_match(as(getModule(fast), "character"), "fmul <[0-9a-z ]+ x double>")
  expect_s4_class(getModule(fast, region = 1), "Module")
  expect_error(getModule(fast, region = 99), class = "LLVMArgumentError")
})
