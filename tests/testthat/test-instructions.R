samples <- function() {
  block <- getEntryBlock(irModule(
    "@g = global [2 x i32] zeroinitializer",
    "define void @f(i32 %x, double %d, ptr %p) {",
    "%add = add nsw i32 %x, 1", "%div = udiv exact i32 %x, 2", "%shift = ashr i32 %x, 1",
    "%xor = xor i32 %x, 1", "%fast = fadd fast double %d, 1.0",
    "%some = fmul nnan arcp double %d, %d",
    "%cast = trunc nuw i32 %x to i8", "%slot = alloca [3 x double], align 16",
    "%gep = getelementptr inbounds i16, ptr %p, i64 1", "%load = load i32, ptr %p",
    "%volatile = load volatile i32, ptr %p",
    "%atomic = load atomic i32, ptr %p syncscope(\"singlethread\") acquire, align 4",
    "store [2 x i32] zeroinitializer, ptr %p", "ret void }"
  )$f)
  stats::setNames(block[], c(names(block)[1:12], "store", "ret"))
}

test_that("each test picks out its instructions", {
  all <- samples()
  expected <- list(
    isTerminator = "ret", isIntDivRem = "div", isArithmeticShift = "shift", isLogicalShift = NULL,
    isBitwiseLogicOp = "xor", isNilpotent = "xor", isCast = "cast", hasNoSignedWrap = "add",
    hasNoUnsignedWrap = "cast", isExact = "div", isFast = "fast", hasNoInfs = "fast",
    hasNoNaNs = c("fast", "some"), isAssociative = c("add", "xor", "fast"), isInBounds = "gep",
    isVolatile = "volatile", isAtomic = "atomic", hasAtomicLoad = "atomic", hasAtomicStore = NULL,
    isSimple = c("load", "store"), mayReadFromMemory = c("load", "volatile", "atomic"),
    mayHaveSideEffects = c("volatile", "atomic", "store"), isSafeToRemove = names(all)[1:10],
    mayThrow = NULL, isEHPad = NULL
  )
  for (test in names(expected)) {
    expect_identical(names(Filter(test, all)), as.character(expected[[test]]), label = test)
  }
  expect_error(isTerminator(getParent(all$add)), class = "LLVMArgumentError")
})

test_that("flags and memory properties are read and set", {
  with(samples(), {
    setFastMathFlags(fast, c("nsz", "contract"))
    expect_match(as(fast, "character"), "fadd nsz contract double")
    expect_error(setFastMathFlags(add, "fast"), class = "LLVMTypeError")
    isInBounds(gep) <- FALSE
    expect_match(as(gep, "character"), "getelementptr i16")
    isVolatile(load) <- TRUE
    expect_false(isSimple(load))
    expect_identical(c(getAlignment(slot), getAlignment(setAlignment(store, 64))), c(16L, 64L))
    expect_error(setAlignment(load, 3), class = "LLVMArgumentError")
    expect_error(getAlignment(add), class = "LLVMTypeError")
    expect_identical(c(getOrdering(load), getOrdering(atomic)), c(NotAtomic = 0L, Acquire = 4L))
    expect_identical(c(getSyncScopeID(load), getSyncScopeID(atomic)), 1:0)
    expect_true(sameType(getAllocatedType(slot), arrayType(DoubleType, 3)))
    expect_true(sameType(getSourceElementType(gep), Int16Type))
    expect_identical(getUnnamedAddr(setUnnamedAddr(getModule(add)[["g"]], "Local")), 1L)
    expect_identical(getValue(store[[1]][[2]]), 0L)
    expect_error(store[[1]][[3]], class = "LLVMArgumentError")
    expect_error(store[[2]][[1]], class = "LLVMTypeError")
  })
})

test_that("classes are tested, those that cut across R's too", {
  all <- samples()
  of <- function(class) names(Filter(function(x) isa(x, class), all))
  expect_identical(of("FPMathOperator"), c("fast", "some"))
  expect_identical(of("PossiblyExactOperator"), c("div", "shift"))
  expect_identical(of("CastInst"), "cast")
  expect_identical(of("Operator"), names(all))
  expect_true(isa(all$add) && isa(1L, "integer"))
  expect_error(llvmISA(all$add, "AddInst"), class = "LLVMArgumentError")
})

test_that("the table of instructions agrees with the accessors", {
  mod <- compileToIR(system.file("examples", "convolve.c", package = "llvmr"))
  table <- as.data.frame(mod)
  all <- unname(unlist(getInstructions(mod)))
  expect_identical(table$opcode, sapply(all, function(x) names(getOpcode(x))))
  expect_identical(table$name, sapply(all, getName))
  expect_identical(table$uses, sapply(all, getNumUses))
  expect_identical(table$operands, sapply(all, length))
  bare <- function(text) gsub("[!#][0-9]+", "", trimws(text))
  expect_identical(bare(table$text), bare(sapply(all, as, "character")))
  expect_identical(
    table$callee[table$opcode == "call"],
    sapply(Filter(isCall, all), function(x) getName(getCalledFunction(x)))
  )
  expect_true(any(table$line > 0, na.rm = TRUE))
  expect_identical(dim(getInstructionTable(Function("empty", VoidType), text = FALSE)), c(0L, 11L))
})
