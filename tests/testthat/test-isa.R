test_that("isa() answers base R's calls as base R does", {
  where <- new.env()
  setClass("IsaParent", representation(a = "numeric"), where = where)
  child <- setClass("IsaChild", contains = "IsaParent", where = where)(a = 1)
  withr::defer(for (class in c("IsaChild", "IsaParent")) removeClass(class, where))
  objects <- list(
    1L, NULL, "IsaParent", matrix(1), sum, quote(a), Sys.time(), data.frame(), child, Module(),
    structure(1, class = "Value")
  )
  classes <- list(
    "integer", "numeric", "NULL", "", NA, 1, character(), c("matrix", "array"), "POSIXt", "Value",
    c("POSIXct", "POSIXt"), "IsaParent", "Module", "ANY", getClass("IsaParent", where = where)
  )
  calls <- expression(
    f(object, class), f(x = object, what = class), f(what = class, x = object),
    f(object, what = class), f(x = object, class), f(what = class, object), f(object, w = class)
  )
  answers <- function(f) {
    cases <- expand.grid(object = objects, class = classes, call = as.list(calls))
    .mapply(function(object, class, call) {
      tryCatch(suppressWarnings(eval(call)), error = function(problem) "error")
    }, cases, NULL)
  }
  expected <- answers(base::isa)
  expect_identical(answers(isa), expected)
  expect_true(all(list(TRUE, FALSE) %in% expected))
})

test_that("a value is asked for LLVM's classes under either set of names, and for any other", {
  add <- getInstructions(irModule("define i8 @f(i8 %x) { %y = add i8 %x, 1 ret i8 %y }")$f)[[1L]]
  expect_true(isa(obj = add, classname = "OverflowingBinaryOperator"))
  expect_true(isa(x = add, what = "OverflowingBinaryOperator"))
  expect_false(isa(add, what = "FPMathOperator"))
  expect_false(isa(add, "data.frame"))
  expect_true(isa(add, "RNativeReference"))
  expect_true(isa(add, getClass("Instruction")))
})

test_that("a user's own class called Value is not taken for LLVM's", {
  result <- inNewProcess({
    setClass("Value", representation(a = "numeric"))
    dput(isa(new("Value"), "Value"))
  })
  expect_identical(result$status, 0L)
  expect_identical(result$stdout, "TRUE\n")
})
