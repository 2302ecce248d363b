test_that("types know their parts", {
  pair <- structType(list(a = Int32Type, b = DoublePtrType), "pair_of_test")
  expect_identical(c(names(pair), getName(pair)), c("a", "b", "pair_of_test"))
  expect_true(sameType(getElementType(getElementTypes(pair)[[2L]]), DoubleType))
  expect_true(sameType(getElementType(pointerType(arrayType(Int8Type, 2)), FALSE), Int8Type))
  expect_true(sameType(getElementType(REALSXPType), DoubleType))
  expect_identical(getNumElements(vectorType(FloatType, 4)), 4)
  expect_named(getTypeID(Int64Type), "IntegerTyID")
  expect_length(getParameters(functionType(VoidType, list(pair, Int1Type))), 2L)
  mod <- irModule("%struct.node = type {i32, ptr}", "@head = global %struct.node zeroinitializer")
  expect_true(isStructType(getType(mod, names(getTypes(mod)))))
})

test_that("sameType looks at pointees, and not at classes", {
  expect_false(sameType(DoublePtrType, Int32PtrType))
  expect_false(sameType(Int64Type, DoubleType))
  expect_true(sameType(StringType, pointerType(VoidType)))
  expect_true(sameType(REALSXPType, getSEXPType()))
})

test_that("impossible types are refused", {
  expect_error(arrayType(VoidType, 1), class = "LLVMTypeError")
  expect_error(vectorType(DoubleType, 0), class = "LLVMArgumentError")
  expect_error(arrayType(arrayType(DoubleType, 2^40), 2^40), class = "LLVMLimitError")
  expect_error(Reduce(arrayType, rep(1, 300), Int8Type), class = "LLVMLimitError")
})

test_that("constants read back exactly", {
  expect_identical(getValue(createIntegerConstant(1e5)), 100000L)
  expect_identical(getValue(createIntegerConstant(-2^40, type = Int64Type)), -2^40)
  expect_identical(getValue(createIntegerConstant(NA_integer_)), NA_integer_)
  expect_identical(getValue(createIntegerConstant("7f", bitwidth = 8, radix = 16)), 127L)
  expect_identical(getValue(createDoubleConstant(NA_real_)), NA_real_)
  expect_identical(getValue(createLogicalConstant(TRUE)), 1L)
  expect_identical(getValue(createStringConstant("")), "")
  expect_identical(getValue(createConstant(NULL, c(1.5, 2))), c(1.5, 2))
  expect_null(getValue(getNULLPointer(DoublePtrType)))
  expect_s4_class(getValue(irModule("@loop = global ptr @loop")[["loop"]]), "GlobalVariable")
  for (bad in list(256, -129, 0.5, NA_integer_, "x")) {
    expect_error(createIntegerConstant(bad, bitwidth = 8), class = "LLVMError")
  }
})

test_that("a type's @ref stands for the type", {
  expect_true(sameType(Int32Type@ref, Int32Type))
  expect_false(sameType(DoubleType, Int32Type@ref))
  expect_false(sameType(DoublePtrType@ref, Int32PtrType@ref))
  expect_true(sameType(pointerType(DoubleType@ref), DoublePtrType))
  expect_true(sameType(getElementType(REALSXPType@ref), DoubleType))
  expect_identical(llvmDump(Int8Type@ref), "i8")

  mod <- Module()
  pair <- structType(list(a = Int32Type@ref, b = DoubleType@ref), "refPair")
  expect_equal(getTypeAllocSize(getDataLayout(mod), pair@ref), 16)
  expect_named(offsets(pair@ref), c("a", "b"))
  mod[["g"]] <- pair@ref
  expect_true(sameType(getValueType(mod[["g"]]), pair))
  signature <- getValueType(Function("f", DoubleType@ref, Int32Type@ref, mod))@ref
  expect_true(sameType(getReturnType(signature), DoubleType))
  expect_true(sameType(getParameters(signature)[[1L]], Int32Type))
  expect_true(isVoidType(getReturnType(declareFunction(VoidType@ref, "h", mod))))

  for (other in list(mod@ref, mod$f@ref, new("externalptr"))) {
    expect_error(sameType(other, Int32Type), class = "LLVMArgumentError")
  }
  restored <- unserialize(serialize(Int32Type@ref, NULL))
  expect_error(sameType(restored, Int32Type), class = "LLVMStaleHandleError")
})
