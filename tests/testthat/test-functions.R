test_that("parameters come from one type, a list, or other parameters", {
  expect_length(getParameters(Function("f", VoidType, DoubleType)), 1L)
  model <- Function("f", VoidType, list(x = DoublePtrType, n = Int32Type))
  copy <- Function("g", VoidType, getParameters(model))
  expect_output(show(copy), "void g(double* x, i32 n)", fixed = TRUE)
  expect_identical(Function("g", Int32Type, list(), getModule(copy)), copy)
  names(copy) <- c("n", "x")
  expect_named(copy, c("n", "x"))
  expect_identical(copy[2], list(x = copy$x))
  expect_error(names(copy) <- "one", class = "LLVMArgumentError")
})

test_that("a routine with a bad attribute is not added", {
  mod <- Module()
  expect_error(Function("f", VoidType, list(), mod, FALSE, "NoAlias"), "does not apply")
  expect_length(names(mod), 0L)
})

test_that("reworked attributes keep their old names", {
  fun <- Function(
    "f", VoidType, list(p = DoublePtrType), Module(), FALSE, "ReadOnly", key = "value"
  )
  setFuncAttributes(fun, LLVMAttributes["ArgMemOnly"])
  expect_named(getFuncAttributes(fun), c("readonly", "argmemonly"))
  expect_match(as(getModule(fun), "character"), "memory(argmem: read)", fixed = TRUE)
  expect_identical(getStringAttributes(fun), c(key = "value"))
  removeAttributes(fun, c("ReadOnly", "key"))
  expect_named(getFuncAttributes(fun), "argmemonly")
  setParamAttributes(fun$p, list("NoCapture", Alignment = 16))
  expect_setequal(names(getParamAttributes(fun$p)), c("nocapture", "align"))
  expect_true(verifyModule(getModule(fun)))
})

test_that("a calling convention changes with its calls, and R follows it", {
  mod <- irModule(
    "define i32 @inner(i32 %x) noinline { ret i32 %x }",
    "define i32 @outer() { %r = call i32 @inner(i32 3) ret i32 %r }"
  )
  setCallingConv(mod$inner, "Fast")
  expect_identical(as.integer(getCallingConv(mod$inner)), 8L)
  expect_identical(c(run(mod$outer), run(mod$inner, 4L)), 3:4)
})

test_that("simpleFunction and declareFunction take their short forms", {
  parts <- simpleFunction("f", Int32Type, Int32Type, n = Int32Type, .createLocalVars = TRUE)
  with(parts, ir$createReturn(ir$binOp(Sub, ir$createLoad(vars$a), params$n)))
  expect_identical(run(parts$fun, 5L, 3L), 2L)
  printf <- declareFunction(
    list(returnType = Int32Type, params = list(StringType, ... = 1)), "printf", Module()
  )
  expect_output(show(printf), "i32 printf(i8*, ...)", fixed = TRUE)
})

test_that("a function's text has a string per block, and a declaration's none", {
  mod <- irModule("declare void @g()", "define void @f() { a: br label %b", "b: ret void }")
  expect_identical(as(mod$f, "character"), c(a = "  br label %b", b = "  ret void"))
  expect_identical(as(mod$g, "character"), character())
})
