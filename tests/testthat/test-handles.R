test_that("handles to one object are identical, however they were reached", {
  fun <- routine(Int32Type, list(x = Int32Type), \(ir, x) ir$binOp(Mul, x, x, "square"))
  square <- getEntryBlock(fun)[["%square"]]
  expect_identical(unique(getAllUsers(fun$x)), list(square))
  expect_identical(match(list(square), getInstructions(fun)), 1L)
  expect_identical(sapply(square, getName), c("x", "x"))
  expect_identical(as(fun, "character")[[1L]], "  %square = mul i32 %x, %x\n  ret i32 %square")
  expect_true(validObject(square))
})

test_that("a value keeps its module and context alive", {
  x <- routine(Int32Type, list(x = Int32Type), \(ir, x) x, Module("kept", LLVMContext()))$x
  invisible(replicate(2, gc()))
  expect_identical(run(getParent(x), 1L), 1L)
})

test_that("restored handles are stale", {
  fun <- routine(VoidType, list(), identity)
  restore <- function(x) unserialize(serialize(x, NULL))
  expect_error(run(restore(fun)), "writeBitcode", class = "LLVMStaleHandleError")
  expect_error(names(restore(getModule(fun))), class = "LLVMStaleHandleError")
  expect_error(showModule(restore(getModule(fun))), class = "LLVMStaleHandleError")
  expect_error(pointerType(restore(DoubleType)), class = "LLVMStaleHandleError")
  expect_error(createReturn(restore(IRBuilder(fun))), class = "LLVMStaleHandleError")
})

test_that("every kind of handle prints", {
  fun <- routine(Int32Type, list(x = Int32Type), \(ir, x) x)
  expected <- list(
    "routines: f" = getModule(fun), "i32 %x" = getParameters(fun), "entry:" = getBlocks(fun),
    "in block entry of f" = IRBuilder(fun), "double\\*" = DoublePtrType,
    "C \\(0\\)" = getCallingConv(fun),
    "ExecutionEngine for module" = ExecutionEngine(getModule(fun)),
    "ret i32" = showModule(fun, TRUE)
  )
  for (pattern in names(expected)) expect_output(print(expected[[pattern]]), pattern)
})

test_that("building, running and failing are clean under gctorture", {
  exercise <- function() {
    pair <- structType(list(text = StringType, x = DoubleType))
    fun <- routine(pair, list(pointerType(pair)), createLoad, Module("m", LLVMContext()))
    failure <- tryCatch(run(fun, 1), LLVMError = class)
    list(run(fun, p = list("a", 1), .all = TRUE), names(getInstructions(fun)), failure)
  }
  expected <- exercise()
  exercise()
  gctorture2(25)
  withr::defer(gctorture(FALSE))
  expect_identical(exercise(), expected)
})
