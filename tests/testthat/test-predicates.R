# The families of yes-or-no functions. Each must pick out just its own cases from parsed IR.

expectPicks <- function(cases, expected) {
  for (test in names(expected)) {
    expect_identical(names(Filter(test, cases)), expected[[test]], label = test)
  }
}

# For tests that each hold of one case, which has the test's name.
eachItsOwn <- function(tests) as.list(stats::setNames(names(tests), names(tests)))

test_that("types are told by kind", {
  kinds <- c(
    isArrayType = "[2 x i8]", isDoubleType = "double", isFloatType = "float",
    isFP128Type = "fp128", isIntegerType = "i7", isMetadataType = "metadata",
    isPointerType = "ptr", isPPC_FP128Type = "ppc_fp128", isStructType = "{i8}",
    isVectorType = "<2 x i8>", isX86_FP80Type = "x86_fp80"
  )
  signature <- getValueType(irModule(sprintf("declare void @llvm.f(%s)", toString(kinds)))$llvm.f)
  types <- c(
    stats::setNames(as.list(getParameters(signature)), names(kinds)),
    isLabelType = LabelType, isFunctionType = signature, isVoidType = getReturnType(signature)
  )
  expectPicks(types, eachItsOwn(types))
  expect_true(sameType(getScalarType(types$isVectorType), Int8Type))
  expect_true(sameType(getScalarType(types$isArrayType), types$isArrayType))
  expect_equal(getIntSize(types$isIntegerType), 7)
})

test_that("parameters are told by attribute", {
  parameters <- c(
    hasStructRet = "ptr sret(i32)", hasByVal = "ptr byval(i32)", hasInReg = "i32 inreg",
    hasNest = "ptr nest", hasNonNull = "ptr nonnull", hasPreallocated = "ptr preallocated(i32)",
    hasReturned = "i32 returned", hasSExtAttr = "i8 signext", hasZExtAttr = "i8 zeroext",
    noAlias = "ptr noalias", noCapture = "ptr nocapture", isSwiftError = "ptr swifterror",
    hasInAlloca = "ptr inalloca(i32)"
  )
  results <- ifelse(names(parameters) == "hasReturned", "i32", "void")
  module <- irModule(sprintf("declare %s @%s(%s)", results, names(parameters), parameters))
  arguments <- lapply(getModuleFunctions(module), function(fun) getFunctionArgs(fun)[[1L]])
  expectPicks(arguments, eachItsOwn(parameters))
})

test_that("instructions are told by fast-math flag", {
  flags <- c(
    hasAllowReassoc = "reassoc", hasNoNaNs = "nnan", hasNoInfs = "ninf", hasNoSignedZeros = "nsz",
    hasAllowReciprocal = "arcp", hasAllowContract = "contract", hasApproxFunc = "afn"
  )
  fun <- irModule(
    "define void @f(double %x) {", sprintf("%%%s = fadd %s double %%x, %%x", names(flags), flags),
    "ret void }"
  )$f
  expectPicks(sapply(names(flags), \(name) getEntryBlock(fun)[[name]]), eachItsOwn(flags))
})

test_that("instructions are told by kind and effect", {
  lifetime <- if (llvmVersion()[["major"]] >= 22) "ptr" else "i64 4, ptr"
  fun <- irModule(
    "declare void @g(ptr)", "declare i32 @personality(...)",
    "define void @f(i32 %x, double %d) personality ptr @personality {",
    "entry: %p = alloca i32", "%neg = fneg double %d", "%sub = sub i32 %x, 1",
    "%mul = mul i32 %x, 2", "%and = and i32 %x, 3", "%shl = shl i32 %x, 4",
    "%plain = load i32, ptr %p", "%unordered = load atomic i32, ptr %p unordered, align 4",
    "%acquire = load atomic i32, ptr %p acquire, align 4", "store i32 1, ptr %p", "fence seq_cst",
    sprintf("call void @llvm.lifetime.end.p0(%s %%p)", lifetime),
    'callbr void asm "", "!i"() to label %try [label %done]',
    "try: invoke void @g(ptr inalloca(i32) %p) to label %done unwind label %clean",
    "clean: %pad = cleanuppad within none []", "cleanupret from %pad unwind to caller",
    "done: notail call void @g(ptr %p)", "ret void }"
  )$f
  all <- stats::setNames(as.list(getInstructions(fun)), c(
    "alloca", "neg", "sub", "mul", "and", "shl", "plain", "unordered", "acquire", "store", "fence",
    "lifetime", "callbr", "invoke", "pad", "cleanupret", "notail", "ret"
  ))
  calls <- c("lifetime", "callbr", "invoke", "notail")
  expectPicks(all, list(
    isUnaryOp = "neg", isBinaryOp = c("sub", "mul", "and", "shl"), isShift = "shl",
    isCommutative = c("mul", "and"), isIdempotent = "and", isFuncletPad = "pad",
    isExceptionalTerminator = c("invoke", "cleanupret"), isLifetimeStartOrEnd = "lifetime",
    isFenceLike = c("fence", "lifetime", "invoke", "notail"), isCallBr = "callbr",
    mayWriteToMemory = c("acquire", "store", "fence", calls),
    mayReadOrWriteMemory = c("plain", "unordered", "acquire", "store", "fence", calls)
  ))
  expectPicks(all[7:10], list(isUnordered = c("plain", "unordered", "store")))
  expectPicks(all[c("lifetime", "notail")], list(isNoTailCall = "notail"))
  expect_identical(
    c(isInAllocaArgument(all$invoke, 1L), isInAllocaArgument(all$notail, 1L)), c(TRUE, FALSE)
  )
})

test_that("debug types are told by flag", {
  flags <- c(
    isAppleBlockExtension = "AppleBlock", isArtificial = "Artificial", isBigEndian = "BigEndian",
    isBitField = "BitField", isForwardDecl = "FwdDecl", isLValueReference = "LValueReference",
    isObjcClassComplete = "ObjcClassComplete", isObjectPointer = "ObjectPointer",
    isPrivate = "Private", isProtected = "Protected", isPublic = "Public",
    isRValueReference = "RValueReference", isStaticMember = "StaticMember",
    isTypePassByReference = "TypePassByReference", isTypePassByValue = "TypePassByValue",
    isVector = "Vector", isVirtual = "Virtual"
  )
  ids <- seq_along(flags)
  module <- irModule(
    sprintf("!%s = !{!%d}", names(flags), ids),
    sprintf("!%d = !DIDerivedType(tag: DW_TAG_member, baseType: null, flags: DIFlag%s)", ids, flags)
  )
  types <- sapply(names(flags), function(name) getMetadata(module, name)[[1L]])
  expectPicks(types, eachItsOwn(flags))
})

test_that("constants are told by value, and R's vectors from other objects", {
  constants <- list(
    zero = createIntegerConstant(0L), one = createIntegerConstant(1L),
    half = createDoubleConstant(0.5),
    real = createConstant(NULL, 0), null = getNULLPointer(DoublePtrType)
  )
  expectPicks(constants, list(isZeroValue = c("zero", "real", "null")))
  objects <- list(lgl = NA, int = 1:2, dbl = 1, chr = "a", list = list(1), ir = constants$one)
  expectPicks(objects, list(isBasicType = c("lgl", "int", "dbl", "chr")))
})

test_that("loops are told by form", {
  loopOf <- function(...) getLoops(irModule("define void @f(i1 %c, ptr %p) {", ...)$f)[[1L]]
  loops <- list(
    top = loopOf(
      "entry: br label %head", "head: br i1 %c, label %body, label %done", "body: br label %head",
      "done: ret void }"
    ),
    guarded = loopOf(
      "entry: br i1 %c, label %pre, label %done", "pre: br label %head",
      "head: br i1 %c, label %head, label %exit", "exit: br label %done", "done: ret void }"
    ),
    parallel = loopOf(
      "entry: br i1 %c, label %head, label %done",
      "head: store i8 0, ptr %p, !llvm.access.group !2",
      "br i1 %c, label %head, label %done, !llvm.loop !0", "done: ret void }",
      "!0 = distinct !{!0, !1}", '!1 = !{!"llvm.loop.parallel_accesses", !2}', "!2 = distinct !{}"
    )
  )
  expectPicks(loops, list(
    isGuarded = "guarded", isRotatedForm = c("guarded", "parallel"),
    isLoopSimplifyForm = c("top", "guarded"), isAnnotatedParallel = "parallel"
  ))
})

test_that("routines for .Call are told by their declaration", {
  file <- withr::local_tempfile(fileext = ".c", lines = c(
    "#include <Rinternals.h>", "SEXP objects(SEXP x, SEXP y) { return y; }",
    "SEXP number(int n) { return 0; }", "SEXP data(double *x) { return 0; }", "void none(SEXP x) {}"
  ))
  expectPicks(getModuleFunctions(compileToIR(file)), list(isDotCall = "objects"))
})
