callProxy <- function(fun, ...) {
  proxy <- mkCallProxy(fun, basename(tempfile()))
  .Call(getPointerToFunction(proxy, ExecutionEngine(getModule(fun)))@ref, ...)
}

test_that("a proxy converts numbers both ways", {
  values <- list(TRUE, -3L, 7L, 2^40, 0.5, 0.1)
  types <- list(Int1Type, Int8Type, Int32Type, Int64Type, FloatType, DoubleType)
  for (i in seq_along(types)) {
    same <- routine(types[[i]], list(x = types[[i]]), function(ir, x) x)
    expect_identical(callProxy(same, values[[i]]), values[[i]])
  }
  expect_null(callProxy(routine(VoidType, list(), function(ir) NULL)))
})

test_that("a proxy checks what it takes for a pointer", {
  first <- routine(DoubleType, list(x = DoublePtrType), function(ir, x) ir$createLoad(x))
  expect_identical(callProxy(first, c(4, 5)), 4)
  expect_error(callProxy(first, 1:2), "double vector")
  echo <- routine(StringType, list(x = StringType), function(ir, x) x)
  expect_identical(callProxy(echo, "100%s"), "100%s")
  expect_error(callProxy(echo, character()), "string")
  expect_error(mkCallProxy(echo, "f"), class = "LLVMArgumentError")
})
