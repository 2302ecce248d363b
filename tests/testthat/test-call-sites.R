callSites <- function() {
  mod <- irModule(
    "declare i32 @two(i32, ptr)", "declare i32 @other(i32, ptr)",
    "declare fastcc i32 @quick(i32, ptr)",
    "declare i32 @one(i32)", "declare void @none(i32, ptr)", "declare i32 @personality(...)",
    "declare i32 @wide(i64, ptr)",
    "define i32 @f(i32 %x, ptr %p, ptr %fp) personality ptr @personality {",
    "entry:",
    "  %direct = tail call i32 @two(i32 %x, ptr %p)",
    "    [\"a\"(i32 %x, i64 1), \"b\"(), \"a\"(ptr %fp)]",
    "  %indirect = notail call i32 %fp(i32 %direct)",
    "  %invoked = invoke i32 @two(i32 1, ptr %p) [\"a\"(i32 2)] to label %ok unwind label %bad",
    "ok: callbr void asm \"\", \"r,!i\"(i32 %x) to label %end [label %end]",
    "end: ret i32 %invoked",
    "bad: %pad = landingpad {ptr, i32} cleanup", "resume {ptr, i32} %pad }"
  )
  bb <- getBlocks(mod$f)
  calls <- c(stats::setNames(bb$entry[], names(bb$entry)), callbr = bb$ok[[1]])
  c(calls, list(mod = mod, fun = mod$f, bb = bb))
}

test_that("the three kinds of call answer through one interface", {
  with(callSites(), {
    calls <- list(direct, indirect, invoked, callbr)
    expect_identical(sapply(calls, isCall), c(TRUE, TRUE, FALSE, FALSE))
    expect_identical(sapply(calls, isInvoke), c(FALSE, FALSE, TRUE, FALSE))
    expect_identical(sapply(calls, isIndirectCall), c(FALSE, TRUE, FALSE, FALSE))
    expect_identical(sapply(calls, isInlineAsm), c(FALSE, FALSE, FALSE, TRUE))
    expect_identical(sapply(calls, getNumArgOperands), c(2L, 1L, 2L, 1L))
    expect_identical(sapply(calls, getTailCallKind), c(1L, 3L, 0L, 0L))
    expect_identical(unique(lapply(calls, getCaller)), list(fun))
    expect_identical(getCalledFunction(invoked), mod$two)
    expect_identical(getCalledFunction(indirect), fun$fp)
    expect_null(getCalledFunction(indirect, asFunction = TRUE))
    expect_identical(as(getFunctionType(indirect), "character"), "i32 (i32)")
    expect_error(getArguments(bb$end[[1]]), class = "LLVMArgumentError")
  })
})

test_that("bundle operands and destinations are not arguments", {
  with(callSites(), {
    expect_identical(getArguments(direct), list(fun$x, fun$p))
    expect_error(getArgOperand(direct, 3), class = "LLVMArgumentError")
    expect_error(setArgument(invoked, 3, 1L), class = "LLVMArgumentError")
    expect_false(hasArgument(direct, fun$fp))
    positions <- function(test) which(sapply(seq_along(invoked), test, call = invoked))
    expect_identical(positions(isArgOperand), 1:2)
    expect_identical(positions(isBundleOperand), 3L)
    expect_identical(positions(isDataOperand), 1:3)
    expect_identical(positions(isCallee), 6L)
    expect_true(isArgOperand(direct, fun$x) && isBundleOperand(direct, fun$x))
    expect_identical(sapply(getAllUses(fun$fp), isCallee), c(TRUE, FALSE))

    expect_named(getOperandBundles(direct), c("a", "b", "a"))
    expect_identical(countOperandBundlesOfType(direct, "a"), 2L)
    expect_identical(getOperandBundle(direct, 3), list(fun$fp))
    expect_identical(getOperandBundle(direct, "b"), list())
    expect_null(getOperandBundle(direct, "c"))
    expect_identical(getNumOperandBundles(indirect), 0L)
    expect_error(getOperandBundle(direct, 4), class = "LLVMArgumentError")
  })
})

test_that("a call is pointed at another callee", {
  with(callSites(), {
    setCalledFunction(invoked, mod$quick, check = TRUE)
    expect_identical(as.integer(getCallingConv(invoked)), 8L)
    expect_error(
      setCalledFunction(direct, mod$one, check = TRUE), "1 argument", class = "LLVMError"
    )
    expect_error(setCalledFunction(direct, mod$wide, check = TRUE), class = "LLVMTypeError")
    expect_error(setCalledFunction(direct, mod$none), "result is used", class = "LLVMTypeError")
    expect_error(
      setCalledFunction(direct, getIntrinsic(mod, "ctpop", Int32Type)), class = "LLVMError"
    )
    expect_identical(getCalledFunction(direct), mod$two)

    setCalledFunction(direct, mod$wide)
    expect_error(verifyModule(mod), class = "ModuleVerificationError")
    setArgument(direct, 1, 5)
    expect_true(verifyModule(mod))

    setCalledFunction(
      indirect, Function("foreign", VoidType, list(Int32Type), Module("m", LLVMContext()))
    )
    expect_identical(getCalledFunction(indirect), mod$foreign)
    expect_true(isVoidType(getType(indirect)))
    mutateFunctionType(indirect, functionType(DoubleType, list(Int32Type)))
    expect_true(isDoubleType(getType(indirect)))
    expect_true(verifyModule(mod))
  })
})

test_that("tail markers and destinations are set", {
  with(callSites(), {
    expect_false(isTailCall(setTailCall(direct, FALSE)))
    expect_true(isMustTailCall(setTailCallKind(direct, "MustTail")))
    expect_true(isTailCall(direct))
    expect_error(setTailCall(invoked), class = "LLVMTypeError")
    expect_identical(getLandingPadInst(invoked), bb$bad[["pad"]])
    expect_identical(sapply(bb, isLandingPad), sapply(bb, isEHPad))
    setNormalDest(invoked, bb$end)
    expect_identical(list(getNormalDest(invoked), getUnwindDest(invoked)), list(bb$end, bb$bad))
    expect_identical(getUnwindDest(setUnwindDest(invoked, bb$ok)), bb$ok)
    expect_error(setNormalDest(invoked, Block(Function("g", VoidType))), class = "LLVMOwnerError")
    expect_error(getNormalDest(direct), class = "LLVMTypeError")
  })
})

test_that("createCall() takes bundles", {
  mod <- Module()
  callee <- Function("abs", Int32Type, list(Int32Type), mod)
  fun <- routine(Int32Type, list(Int32Type), module = mod, function(ir, x) {
    expect_error(ir$createCall(callee, x, bundles = list(list(x))), class = "LLVMArgumentError")
    ir$createCall(callee, x, bundles = list(deopt = list(x, 2.5), "my tag" = x))
  })
  call <- getInstructions(fun)[[1]]
  expect_identical(lengths(getOperandBundles(call)), c(deopt = 2L, "my tag" = 1L))
  expect_identical(getValue(getOperandBundle(call, "deopt")[[2]]), 2.5)
  expect_true(verifyModule(mod))
})

test_that("a landing pad catches what is thrown under an invoke", {
  mod <- Module()
  pointer <- pointerType(Int8Type)
  declare <- function(name, result, ...) Function(name, result, list(...), mod)
  fun <- Function("f", Int32Type, list(), mod)
  setPersonalityFn(fun, Function("__gxx_personality_v0", Int32Type, list(), mod, TRUE))
  expect_identical(getName(getPersonalityFn(fun)), "__gxx_personality_v0")
  bb <- Block(fun, c("entry", "done", "caught"))
  ir <- IRBuilder(bb$entry)
  ir$createInvoke(declare("__cxa_bad_cast", VoidType), normal = bb$done, unwind = bb$caught)
  createReturn(IRBuilder(bb$done), 0L)
  ir$setInsertBlock(bb$caught)
  expect_error(ir$createLandingPad(cleanup = FALSE), class = "LLVMArgumentError")
  pad <- ir$createLandingPad(clauses = list(NULL))
  ir$createCall(declare("__cxa_begin_catch", pointer, pointer), ir$createExtractValue(pad, 0L))
  ir$createCall(declare("__cxa_end_catch", VoidType))
  ir$createReturn(7L)
  expect_identical(run(fun), 7L)

  eraseFromParent(getTerminator(bb$caught))
  ir$createResume(pad)
  expect_s4_class(getTerminator(bb$caught), "ResumeInst")
  expect_true(verifyModule(mod))
})
