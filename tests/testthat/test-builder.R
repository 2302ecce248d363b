test_that("every integer operator agrees with R", {
  oracles <- list(
    Add = `+`, Sub = `-`, Mul = `*`, SDiv = `%/%`, UDiv = `%/%`, SRem = `%%`, URem = `%%`,
    Shl = bitwShiftL, LShr = bitwShiftR, AShr = bitwShiftR, And = bitwAnd, Or = bitwOr,
    Xor = bitwXor
  )
  for (op in names(oracles)) {
    fun <- routine(Int32Type, list(Int32Type, Int32Type), \(ir, x, y) binOp(ir, get(op), x, y))
    expect_identical(run(fun, 1234L, 5L), oracles[[op]](1234L, 5L), info = op)
  }
})

test_that("every floating-point operator agrees with R, by name too", {
  oracles <- list(FAdd = `+`, FSub = `-`, FMul = `*`, FDiv = `/`, FRem = `%%`)
  for (op in names(oracles)) {
    fun <- routine(DoubleType, list(DoubleType), \(ir, x) ir$binOp(op, 7.5, x))
    expect_identical(run(fun, 2), oracles[[op]](7.5, 2), info = op)
  }
})

test_that("predicates tell signed from unsigned, and ordered from unordered", {
  compare <- function(build, type, op, ...) {
    run(routine(Int1Type, list(type, type), \(ir, x, y) build(ir, op, x, y)), ...)
  }
  expect_true(compare(createICmp, Int32Type, ICMP_SLT, -1L, 1L))
  expect_false(compare(createICmp, Int32Type, ICMP_ULT, -1L, 1L))
  expect_false(compare(createFCmp, DoubleType, FCMP_OLT, NaN, 1))
  expect_true(compare(createFCmp, DoubleType, FCMP_ULT, NaN, 1))
  expect_error(compare(createICmp, Int32Type, FCMP_OLT), class = "LLVMArgumentError")
})

test_that("casts convert as C does", {
  cast <- function(build, from, to, x) run(routine(to, list(from), \(ir, x) build(ir, x, to)), x)
  expect_identical(cast(createTrunc, Int32Type, Int8Type, 511L), -1L)
  expect_identical(cast(createZExt, Int8Type, Int32Type, -1L), 255L)
  expect_identical(cast(createSExt, Int8Type, Int64Type, -1L), -1)
  expect_identical(cast(createIntCast, Int64Type, Int16Type, -3), -3L)
  expect_identical(cast(createFPToSI, DoubleType, Int32Type, -2.9), -2L)
  expect_identical(cast(createUIToFP, Int32Type, DoubleType, -1L), 2^32 - 1)
  expect_identical(cast(createFPExt, FloatType, DoubleType, 0.5), 0.5)
  expect_identical(cast(createBitCast, FloatType, Int32Type, 1), 1065353216L)
  expect_error(cast(createTrunc, Int8Type, Int32Type), "Trunc cannot", class = "LLVMTypeError")
})

test_that("negation and complement work in every form", {
  forms <- list(
    \(ir, x) ir$createNeg(x, "n"), \(ir, x) createNeg(ir, x),
    \(ir, x) createNeg(x, "n", getInsertBlock(ir)), \(ir, x) ir$binOp(Add, ir$createNot(x), 1)
  )
  for (form in forms) expect_identical(run(routine(Int32Type, list(Int32Type), form), 4L), -4L)
})

test_that("pointees follow slots, fields, casts, selects and zero indices", {
  pair <- structType(list(count = Int32Type, values = DoublePtrType))
  fun <- routine(DoubleType, list(DoublePtrType), function(ir, x) {
    slot <- ir$createLocalVariable(pair, "pair")
    ir$createStore(x, ir$createGEP(slot, c(0L, 1L)))
    values <- ir$createLoad(ir$createGEP(slot, c(0, 1)))
    bytes <- ir$createBitCast(ir$createSelect(TRUE, values, x), pointerType(Int8Type))
    second <- ir$createLoad(ir$createBitCast(ir$createGEP(bytes, 8L), DoublePtrType))
    table <- createGlobalVariable("table", getModule(ir), val = c(100, 200))
    ir$binOp(FAdd, second, ir$createLoad(ir$createGEP(table, c(0L, 0L))))
  })
  expect_identical(run(fun, c(1, 2)), 102)
})

test_that("an unknown pointee asks for a type", {
  fun <- irModule("define void @f(ptr %p) { ret void }")$f
  ir <- IRBuilder(getTerminator(getEntryBlock(fun)))
  expect_error(ir$createLoad(fun$p), "give `type`", class = "LLVMTypeError")
  expect_s4_class(ir$createLoad(fun$p, type = DoubleType), "LoadInst")
})

test_that("vectors and aggregates are built up and taken apart", {
  lanes <- vectorType(DoubleType, 2)
  swap <- routine(lanes, list(lanes), function(ir, v) {
    half <- ir$createInsertElement(getPoison(lanes), ir$createExtractElement(v, 1), 0)
    ir$createInsertElement(half, ir$createExtractElement(v, 0), 1)
  })
  expect_identical(run(swap, c(1, 2)), c(2, 1))
  nested <- structType(list(a = Int32Type, b = arrayType(DoubleType, 2)))
  fill <- routine(nested, list(DoubleType), function(ir, x) {
    ir$createInsertValue(constantAggregateZero(nested), x, c(1, 1))
  })
  expect_identical(unname(run(fill, 5)), list(0L, c(0, 5)))
})

test_that("calls go through pointers, and to other modules", {
  other <- routine(Int32Type, list(Int32Type), \(ir, x) ir$binOp(Mul, x, 3L))
  setName(other, "triple")
  direct <- routine(Int32Type, list(Int32Type), \(ir, x) ir$createCall(other, x))
  ee <- ExecutionEngine(list(getModule(direct), getModule(other)))
  expect_identical(run(direct, 2L, .ee = ee), 6L)
  callback <- pointerType(functionType(Int32Type, list(Int32Type)))
  indirect <- routine(Int32Type, list(callback), \(ir, f) ir$createCall(f, 5L))
  expect_identical(run(indirect, getPointerToFunction(other, ee)), 15L)
})

test_that("an indirect branch goes to the block whose address it is given", {
  fun <- Function("f", Int32Type, list(flag = Int1Type))
  bb <- Block(fun, c("entry", "one", "two"))
  ir <- IRBuilder(bb$entry)
  ir$createIndirectBr(ir$createSelect(fun$flag, getBlockAddress(bb$one), getBlockAddress(bb$two)))
  createReturn(IRBuilder(bb$one), 1L)
  createReturn(IRBuilder(bb$two), 2L)
  expect_identical(c(run(fun, TRUE), run(fun, FALSE)), 1:2)
})

test_that("a refused instruction names the cause and leaves the module alone", {
  fun <- Function("f", Int32Type, list(x = Int32Type, y = DoubleType))
  ir <- IRBuilder(fun)
  before <- as(getModule(fun), "character")
  error <- expect_error(ir$binOp(Add, fun$x, fun$y), class = "LLVMTypeError")
  expect_identical(error[c("argument", "expected")], list(argument = "y", expected = "of type i32"))
  expect_identical(error$call, quote(ir$binOp(Add, fun$x, fun$y)))
  expect_error(ir$binOp(FAdd, fun$x, fun$x), "floating point for FAdd")
  expect_error(ir$binOp(Add, fun$x, 2.5), "not 2.5")
  expect_error(ir$createReturn("%s %n"), class = "LLVMTypeError")
  expect_error(ir$createCall(fun, "text", 1), class = "LLVMTypeError")
  expect_error(ir$createBr(Block(Function("g", VoidType))), class = "LLVMOwnerError")
  expect_identical(as(getModule(fun), "character"), before)
})

test_that("$ finds the user's own functions", {
  square <- function(x, builder) binOp(builder, Mul, x, x)
  expect_identical(run(routine(Int32Type, list(Int32Type), \(ir, x) ir$square(x)), 7L), 49L)
  expect_error(IRBuilder()$createAdd, "?binOp", fixed = TRUE, class = "LLVMArgumentError")
})

test_that("the shared types and constants serve in another context", {
  point <- structType(list(x = DoubleType, y = DoubleType), "point")
  fun <- routine(DoubleType, list(point), module = Module("m", LLVMContext()), function(ir, p) {
    ir$binOp(FAdd, ir$createLoad(ir$createGEP(p, c(0, 1))), createDoubleConstant(1))
  })
  expect_identical(run(fun, list(1, 2)), 3)
})

test_that("negation, unsigned conversion and pointer tests compute what they say", {
  expect_identical(.llvm(routine(DoubleType, list(DoubleType), createFNeg), 2), -2)
  toUnsigned <- routine(Int32Type, list(DoubleType), function(ir, x) createFPToUI(ir, x, Int32Type))
  expect_identical(.llvm(toUnsigned, 2^32 - 1), -1L)
  isNull <- routine(Int1Type, list(DoublePtrType), createIsNull)
  expect_identical(c(.llvm(isNull, NULL), .llvm(isNull, 1)), c(TRUE, FALSE))
  distance <- routine(Int64Type, list(DoublePtrType), function(ir, x) {
    createPtrDiff(ir, createGEP(ir, x, 3L), x)
  })
  expect_identical(.llvm(distance, numeric(4L)), 3)
  fun <- Function("never", VoidType, module = Module())
  unreachable <- createUnreachable(IRBuilder(fun))
  expect_s4_class(unreachable, "UnreachableInst")
  expect_true(verifyModule(getModule(fun)))
})

test_that("a builder makes constants, in its own context unless given another", {
  context <- LLVMContext()
  mod <- Module(context = context)
  ir <- IRBuilder(Function("f", Int32Type, module = mod))
  made <- list(
    ir$createIntegerConstant(7L), ir$createDoubleConstant(0.5), ir$createFloatingPointConstant(2),
    ir$createStringConstant("text"), ir$createLogicalConstant(FALSE)
  )
  expect_equal(lapply(made, getValue), list(7L, 0.5, 2, "text", 0L))
  for (constant in made) expect_identical(getContext(constant), context)
  expect_identical(getContext(ir$createIntegerConstant(0L, getGlobalContext())), getGlobalContext())
  expect_true(sameType(getType(ir$createIntegerConstant(1L, bitwidth = 8L)), Int8Type))
  expect_identical(ir$createGlobalVariable("g", mod, val = 1), mod[["g"]])
})

test_that("a local global whose name is taken gets a fresh one, and an exported one is refused", {
  mod <- Module()
  add <- \(val, linkage) createGlobalVariable("text", mod, val = val, linkage = linkage)
  made <- Map(add, c("one", "two", "three"), c(PrivateLinkage, PrivateLinkage, InternalLinkage))
  expect_identical(vapply(made, getValue, ""), c(one = "one", two = "two", three = "three"))
  expect_identical(mod[["text"]], made$one)
  expect_length(unique(vapply(made, getName, "")), 3L)
  expect_error(add("four", ExternalLinkage), "already has", class = "LLVMArgumentError")
  expect_true(verifyModule(mod))
})
