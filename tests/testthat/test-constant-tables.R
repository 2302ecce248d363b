# Each table of constants against the IR that LLVM prints for it, or against R's arithmetic.

test_that("a linkage constant is the linkage that LLVM prints and parses", {
  linkages <- c(
    external = ExternalLinkage, available_externally = AvailableExternallyLinkage,
    linkonce = LinkOnceAnyLinkage, linkonce_odr = LinkOnceODRLinkage, weak = WeakAnyLinkage,
    weak_odr = WeakODRLinkage, appending = AppendingLinkage, internal = InternalLinkage,
    private = PrivateLinkage, extern_weak = ExternalWeakLinkage, common = CommonLinkage
  )
  expect_identical(unname(linkages), 0:10)
  for (keyword in names(linkages)) {
    initializer <- if (!startsWith(keyword, "extern")) " zeroinitializer"
    text <- paste0("@g = ", keyword, " global [1 x i32]", initializer)
    expect_equal(getLinkage(irModule(text)[["g"]]), linkages[[keyword]], ignore_attr = TRUE)
    other <- irModule(sub(keyword, if (is.null(initializer)) "external" else "internal", text))
    setLinkage(other[["g"]], linkages[[keyword]])
    expect_match(as(other, "character"), paste0("@g = ", keyword, " (dso_local )?global"))
  }
})

test_that("an operator constant builds the instruction of its name", {
  operators <- c(
    Add = Add, FAdd = FAdd, Sub = Sub, FSub = FSub, Mul = Mul, FMul = FMul, UDiv = UDiv,
    SDiv = SDiv, FDiv = FDiv, URem = URem, SRem = SRem, FRem = FRem, Shl = Shl, LShr = LShr,
    AShr = AShr, And = And, Or = Or, Xor = Xor
  )
  expect_identical(BinaryOps[names(operators)], operators)
  for (name in names(operators)) {
    type <- if (startsWith(name, "F")) DoubleType else Int32Type
    fun <- routine(type, list(type, type), function(ir, x, y) binOp(ir, operators[[name]], x, y))
    expect_match(as(fun, "character"), paste0("= ", tolower(name), " "), fixed = TRUE)
  }
})

test_that("a predicate constant builds the comparison of its name", {
  predicates <- c(
    FCMP_FALSE = FCMP_FALSE, FCMP_OEQ = FCMP_OEQ, FCMP_OGT = FCMP_OGT, FCMP_OGE = FCMP_OGE,
    FCMP_OLT = FCMP_OLT, FCMP_OLE = FCMP_OLE, FCMP_ONE = FCMP_ONE, FCMP_ORD = FCMP_ORD,
    FCMP_UNO = FCMP_UNO, FCMP_UEQ = FCMP_UEQ, FCMP_UGT = FCMP_UGT, FCMP_UGE = FCMP_UGE,
    FCMP_ULT = FCMP_ULT, FCMP_ULE = FCMP_ULE, FCMP_UNE = FCMP_UNE, FCMP_TRUE = FCMP_TRUE,
    ICMP_EQ = ICMP_EQ, ICMP_NE = ICMP_NE, ICMP_UGT = ICMP_UGT, ICMP_UGE = ICMP_UGE,
    ICMP_ULT = ICMP_ULT, ICMP_ULE = ICMP_ULE, ICMP_SGT = ICMP_SGT, ICMP_SGE = ICMP_SGE,
    ICMP_SLT = ICMP_SLT, ICMP_SLE = ICMP_SLE
  )
  expect_identical(ICmpInst.Predicate[names(predicates)], predicates)
  expect_identical(unname(predicates), c(0:15, 32:41))
  for (name in names(predicates)) {
    isFloat <- startsWith(name, "F")
    type <- if (isFloat) DoubleType else Int32Type
    compare <- if (isFloat) createFCmp else createICmp
    fun <- routine(Int1Type, list(type, type), \(ir, x, y) compare(ir, predicates[[name]], x, y))
    expect_match(as(fun, "character"), paste0("= ", sub("_", " ", tolower(name)), " "))
  }
})

test_that("each level of optimisation runs the code, and the higher ones make it shorter", {
  levels <- c(CodeGenOpt_None, CodeGenOpt_Less, CodeGenOpt_Default, CodeGenOpt_Aggressive)
  expect_identical(levels, 0:3)
  module <- irModule(
    "define i32 @f(i32 %x) { %a = add i32 %x, 1 %b = add i32 %a, 2 %c = sub i32 %b, %x ret i32 %c }"
  )
  lengths <- vapply(levels, function(level) {
    expect_identical(run(module$f, 5L, .ee = ExecutionEngine(module, level)), 3L)
    machine <- createTargetMachine(options = list(optimizationLevel = level))
    nchar(getAssemblyCode(module, machine))
  }, 0L)
  expect_true(all(lengths[-1L] < lengths[[1L]]))
})

test_that("a type constant is the type of its name", {
  expect_true(sameType(getElementType(FloatPtrType), FloatType))
  types <- list(
    LGLSXPType = LGLSXPType, INTSXPType = INTSXPType, REALSXPType = REALSXPType,
    STRSXPType = STRSXPType, VECSXPType = VECSXPType, CHARSXPType = CHARSXPType
  )
  for (class in names(types)) {
    expect_s4_class(types[[class]], class)
    expect_true(sameType(types[[class]], SEXPType))
  }
  expect_true(sameType(getElementType(INTSXPType), Int32Type))
  expect_true(sameType(getElementType(LGLSXPType), Int32Type))
  same <- routine(VECSXPType, list(VECSXPType), function(ir, x) x)
  expect_identical(run(same, list(1, "a")), list(1, "a"))
})
