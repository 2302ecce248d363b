# Assembly that adds one to its input, and jumps on the sign of the sum.
signJump <- function(constraints = "=r,0,!i,!i,~{flags}") {
  code <- c("incl $0", "jz ${2:l}", "js ${3:l}")
  InlineAsm(functionType(Int32Type, list(Int32Type)), code, constraints, hasSideEffects = TRUE)
}

signRoutine <- function() {
  fun <- Function("f", Int32Type, list(x = Int32Type), Module("m", LLVMContext()))
  bb <- Block(fun, c("entry", "positive", "zero", "negative"))
  jump <- IRBuilder(bb$entry)$createCallBr(
    signJump(), fun$x, default = bb$positive, indirect = list(bb$zero, bb$negative), id = "sum"
  )
  createReturn(IRBuilder(bb$positive), jump)
  createReturn(IRBuilder(bb$zero), 1000L)
  ir <- IRBuilder(bb$negative)
  ir$createReturn(ir$binOp(Mul, jump, 10L))
  list(fun = fun, bb = bb, jump = jump)
}

test_that("a callbr verifies, and reads as one that was parsed", {
  with(signRoutine(), {
    expect_true(verifyModule(getModule(fun)))
    expect_match(as(jump, "character"), "%positive [label %zero, label %negative]", fixed = TRUE)
    expect_identical(getTerminator(bb$entry), jump)
    expect_identical(getArguments(jump), list(fun$x))
    parsed <- getTerminator(getEntryBlock(parseIR(I(as(getModule(fun), "character")))$f))
    for (it in list(jump, parsed)) {
      blocks <- c(getDefaultDest(it), getIndirectDests(it))
      expect_identical(sapply(blocks, getName), c("positive", "zero", "negative"))
    }
  })
})

test_that("a callbr takes each of its ways, and is pointed elsewhere", {
  skip_if_not(R.version$arch == "x86_64")
  with(signRoutine(), {
    results <- function() vapply(c(4L, -1L, -4L), function(x) run(fun, x), 0L)
    expect_identical(results(), c(5L, 1000L, -30L))
    setIndirectDest(jump, 2, bb$positive)
    setDefaultDest(jump, bb$negative)
    expect_identical(results(), c(50L, 1000L, -3L))
    code <- sub("incl", "decl", getAsmString(jump))
    setCalledFunction(jump, InlineAsm(getFunctionType(jump), code, getConstraintString(jump), TRUE))
    expect_identical(results(), c(30L, -2L, -5L))
  })
})

test_that("misuse of a callbr is refused, and changes nothing", {
  with(signRoutine(), {
    other <- Function("g", Int32Type, list(Int32Type), Module())
    before <- as(getModule(fun), "character")
    refused <- function(code, message, class = "LLVMArgumentError") {
      expect_error(code, message, class = class)
      expect_identical(as(getModule(fun), "character"), before)
    }
    ir <- IRBuilder(jump)
    build <- function(asm = signJump(), default = bb$positive, indirect = bb[3:4], x = list(1L)) {
      createCallBr(ir, asm, default = default, indirect = indirect, .args = x)
    }
    refused(build(other), "InlineAsm", "LLVMTypeError")
    refused(build(indirect = bb$zero), "2 label")
    refused(build(signJump("=r,0")), "0 label")
    refused(build(default = NULL), "`default`")
    refused(build(default = bb$entry), "entry block")
    refused(build(indirect = list(bb$zero, 1)), "`indirect`")
    refused(build(indirect = list(bb$zero, Block(other))), "`indirect`", "LLVMOwnerError")
    refused(build(x = list()), "1 argument")
    refused(createCall(ir, signJump(), 1L), "createCallBr", "LLVMUnsupportedError")
    refused(setCalledFunction(jump, other), "callbr", "LLVMTypeError")
    refused(setCalledFunction(jump, signJump("=r,0,!i")), "1 label")
    refused(setIndirectDest(jump, 3, bb$zero), "index")
    refused(setDefaultDest(jump, bb$entry), "entry block")
  })
})
