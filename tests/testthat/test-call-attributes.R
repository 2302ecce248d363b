attributedCalls <- function() {
  mod <- irModule(
    "declare noalias dereferenceable(8) align 4 ptr @reads(ptr nocapture readonly align 8,",
    "  ptr returned dereferenceable(16)) nounwind nobuiltin memory(argmem: read) \"my-key\"=\"1\"",
    "declare ptr @plain(ptr, ptr)",
    "define void @f(ptr %p, ptr %q) {",
    "  %reads = call ptr @reads(ptr %p, ptr %q)",
    "  %bundled = call ptr @reads(ptr %p, ptr %q) builtin [\"unknown\"()]",
    "  %plain = call ptr @plain(ptr %p, ptr byval(i32) %q)",
    "  ret void }"
  )
  block <- getEntryBlock(mod$f)
  c(stats::setNames(block[1:3], names(block)[1:3]), mod = mod)
}

test_that("a call falls back on its callee", {
  with(attributedCalls(), {
    expect_setequal(
      names(getAttributes(reads)), c("nounwind", "nobuiltin", "readonly", "argmemonly")
    )
    expect_length(getAttributes(reads, callee = FALSE), 0)
    expect_setequal(names(getAttributes(reads, 1)), c("nocapture", "readonly", "align"))
    ofCall <- c(onlyReadsMemory, onlyAccessesArgMemory, doesNotThrow, isNoBuiltin)
    for (test in c(ofCall, doesNotAlias, isReturnNonNull)) {
      expect_identical(c(test(reads), test(plain)), c(TRUE, FALSE))
    }
    expect_false(doesNotAccessMemory(reads) || doesNotReadMemory(reads))
    expect_identical(c(doesNotCapture(reads, 1), doesNotCapture(reads, 2)), c(TRUE, FALSE))
    expect_identical(
      c(getRetAlign(reads), getParamAlign(reads, 1), getParamAlign(reads, 2)), c(4, 8, 0)
    )
    expect_identical(
      c(getRetDereferenceableBytes(reads), getParamDereferenceableBytes(reads, 2)), c(8, 16)
    )
    expect_identical(getReturnedArgOperand(reads), mod$f$q)
    expect_null(getReturnedArgOperand(plain))
    expect_identical(c(hasFnAttr(reads, "my-key"), hasFnAttr(plain, "my-key")), c(TRUE, FALSE))
    expect_error(hasFnAttr(reads, "NoUnwnd"), class = "LLVMArgumentError")
    expect_error(paramHasAttr(reads, 0, "NonNull"), class = "LLVMArgumentError")
    expect_error(paramHasAttr(reads, 3, "NonNull"), class = "LLVMArgumentError")
  })
})

test_that("an unknown bundle may touch any memory", {
  with(attributedCalls(), {
    expect_false(onlyReadsMemory(bundled) || onlyReadsMemory(bundled, 1) || isNoBuiltin(bundled))
    expect_true(onlyReadsMemory(reads, 1) && doesNotThrow(bundled))
  })
})

test_that("each property has a setter, which changes only the call", {
  setters <- c(
    doesNotAccessMemory = "setDoesNotAccessMemory", onlyReadsMemory = "setOnlyReadsMemory",
    doesNotReadMemory = "setDoesNotReadMemory", onlyAccessesArgMemory = "setOnlyAccessesArgMemory",
    doesNotReturn = "setDoesNotReturn", doesNotThrow = "setDoesNotThrow",
    cannotDuplicate = "setCannotDuplicate", isConvergent = "setConvergent",
    isNoInline = "setIsNoInline", canReturnTwice = "setCanReturnTwice",
    doesNoCfCheck = "setDoesNoCfCheck"
  )
  with(attributedCalls(), for (name in names(setters)) {
    test <- match.fun(name)
    set <- match.fun(setters[[name]])
    expect_identical(
      c(test(plain), test(set(plain)), test(mod$plain)), c(FALSE, TRUE, FALSE), label = name
    )
    expect_true(verifyModule(mod))
    expect_false(test(set(plain, FALSE)), label = name)
  })
})

test_that("attributes are added to and removed from each place", {
  with(attributedCalls(), {
    addAttribute(plain, 0, LLVMAttributes["NonNull"])
    addAttribute(plain, 1, LLVMAttributes[["NoCapture"]])
    addFnAttr(plain, "Cold")
    expect_true(isReturnNonNull(plain) && doesNotCapture(plain, 1) && hasFnAttr(plain, "cold"))
    removeRetAttr(plain, "NonNull")
    removeParamAttr(plain, 1, "NoCapture")
    expect_false(isReturnNonNull(plain) || doesNotCapture(plain, 1))
    expect_error(addParamAttr(plain, 1, "ZExt"), class = "LLVMTypeError")
    expect_identical(getParamAlign(addParamAttr(plain, 1, list(Alignment = 32)), 1), 32)
    # A number of bytes that happens to be the kind's own number.
    addParamAttr(plain, 1, list(Dereferenceable = LLVMAttributes[["Dereferenceable"]]))
    expect_equal(getParamDereferenceableBytes(plain, 1), LLVMAttributes[["Dereferenceable"]])
    expect_true(isByValArgument(plain, 2) && doesNotCapture(plain, 2) && onlyReadsMemory(plain, 2))
  })
})

test_that("byval takes its type from the pointee", {
  pair <- structType(list(DoubleType, DoubleType), "pair")
  mod <- Module()
  callee <- Function("g", VoidType, list(s = pointerType(pair)), mod)
  fun <- routine(VoidType, list(pointerType(pair)), function(ir, s) ir$createCall(callee, s), mod)
  call <- getInstructions(fun)[[1]]
  setArgByVal(call, 1)
  expect_match(as(call, "character"), "byval(%pair", fixed = TRUE)
  byVal(call, 1) <- FALSE
  expect_false(byVal(call, 1))
  parameter <- callee$s
  byVal(parameter) <- TRUE
  expect_true(byVal(parameter) && hasByValAttr(parameter) && byVal(call, 1))
  expect_false(byVal(call))
})

test_that("dereferenceable_or_null is counted apart, from the call and its callee", {
  mod <- irModule(
    "declare dereferenceable_or_null(24) ptr @g(ptr dereferenceable_or_null(4), ptr, ptr)",
    "define void @f(ptr %p) {",
    "  call ptr @g(ptr %p, ptr dereferenceable_or_null(16) %p, ptr dereferenceable(8) %p)",
    "  ret void }"
  )
  call <- getInstructions(mod$f)[[1]]
  expect_identical(sapply(1:3, getParamDereferenceableOrNullBytes, call = call), c(4, 16, 0))
  expect_identical(getRetDereferenceableOrNullBytes(call), 24)
  expect_identical(getRetDereferenceableBytes(call), 0)
  expect_false(isReturnNonNull(call))
  addRetAttr(call, list(DereferenceableOrNull = 40))
  expect_identical(sapply(list(call, mod$g), getRetDereferenceableOrNullBytes), c(40, 24))
  expect_error(getParamDereferenceableOrNullBytes(call, 4), class = "LLVMArgumentError")
})

test_that("bundles imply attributes of their operands and of the call", {
  calls <- getInstructions(irModule(
    "declare void @g(ptr nonnull) memory(none)", "define void @f(ptr %p) {", "call void @g(ptr %p)",
    'call void @g(ptr %p) ["deopt"(ptr %p, i32 1)]',
    'call void @g(ptr %p) ["other"(ptr %p), "deopt"(ptr %p)]', "ret void }"
  )$f)[1:3]
  expect_identical(unname(sapply(calls, hasReadingOperandBundles)), c(FALSE, TRUE, TRUE))
  expect_identical(unname(sapply(calls, hasClobberingOperandBundles)), c(FALSE, FALSE, TRUE))
  expect_identical(unname(sapply(calls, doesNotAccessMemory)), c(TRUE, FALSE, FALSE))
  expect_identical(unname(sapply(calls, onlyReadsMemory)), c(TRUE, TRUE, FALSE))

  where <- function(test, call, ...) which(sapply(1:3, function(index) test(call, index, ...)))
  for (kind in c("ReadOnly", "nocapture")) {
    expect_identical(where(dataOperandHasImpliedAttr, calls[[2]], kind), 2L)
    expect_identical(where(dataOperandHasImpliedAttr, calls[[3]], kind), 3L)
  }
  expect_identical(where(dataOperandHasImpliedAttr, calls[[2]], "NonNull"), 1L)
  expect_identical(where(doesNotCapture, calls[[3]]), 3L)
  expect_identical(where(onlyReadsMemory, calls[[3]]), 3L)
  expect_length(where(doesNotAccessMemory, calls[[2]]), 0)
  expect_error(dataOperandHasImpliedAttr(calls[[2]], 4, "ReadOnly"), class = "LLVMArgumentError")
  expect_error(paramHasAttr(calls[[2]], 2, "ReadOnly"), class = "LLVMArgumentError")
})
