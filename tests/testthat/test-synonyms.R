# Rllvm's second names for things, and its steps of set-up, used as its scripts use them.

test_that("a routine is built with the builder's other names", {
  module <- Module()
  createGlobalVar("fallback", module, val = 2.5)
  fun <- Routine("f", FloatType, list(p = DoublePtrType), module)
  blocks <- sapply(c("entry", "given", "none", "join"), Block, fun = fun)
  ir <- IRBuilder(blocks$entry)
  slot <- createAlloc(ir, FloatType, "slot")
  createCondBranch(ir, createIsNotNull(ir, fun$p), blocks$given, blocks$none)
  values <- Map(list(fun$p, module[["fallback"]]), blocks[2:3], f = function(pointer, block) {
    setInsertBlock(ir, block)
    value <- createLoad(ir, pointer)
    createBranch(ir, blocks$join)
    value
  })
  setInsertBlock(ir, blocks$join)
  phi <- createPhi(ir, DoubleType, 2L)
  addIncoming(phi, values[[1L]], blocks$given)
  addIncoming(phi, values[[2L]], blocks$none)
  createStore(ir, createFPTrunc(ir, phi, FloatType), slot)
  createRet(ir, createLoad(ir, slot))

  single <- readBin(writeBin(0.1, raw(), size = 4L), "double", size = 4L)
  expect_identical(c(.llvmCallFunction(fun, 0.1), .llvmCallFunction(fun, NULL)), c(single, 2.5))
  for (finish in c(createRetVoid, createReturnVoid)) {
    fun <- Function("nothing", VoidType)
    finish(IRBuilder(fun))
    expect_match(as(getModule(fun), "character"), "ret void")
  }
})

test_that("constants are made with the builder's other names", {
  ir <- IRBuilder(Function("f", VoidType))
  constants <- list(
    getTrue(ir), getFalse(ir), makeConstant(ir, 3L), makeConstant(ir, 3L, DoubleType)
  )
  expect_identical(vapply(constants, llvmDump, ""), c(
    "i1 true", "i1 false", "i32 3", "double 3.000000e+00"
  ))
  module <- irModule("@numbers = global [3 x i32] [i32 4, i32 5, i32 6]")
  last <- getGetElementPtr(module[["numbers"]], c(0L, 2L))
  expect_identical(run(routine(Int32Type, list(), \(ir) createLoad(ir, last), module)), 6L)
})

test_that("a routine that is said to return a string gives one", {
  module <- irModule('@text = constant [3 x i8] c"hi\\00"', "define ptr @f(ptr %p) { ret ptr %p }")
  expect_false(is.character(run(module$f, charToRaw("hi"))))
  addStringTypeReturn(module$f)
  expect_identical(run(module$f, "hi"), "hi")
})

test_that("attributes are added and taken away", {
  module <- irModule(
    "declare ptr @g(ptr)",
    "define void @f(ptr %p) { %r = call ptr @g(ptr noundef %p) nounwind cold ret void }"
  )
  call <- getEntryBlock(module$f)[["r"]]
  expect_false(hasRetAttr(call, "NonNull"))
  addRetAttr(call, "NonNull")
  expect_true(hasRetAttr(call, "NonNull"))
  removeAttribute(call, 1L, "NoUndef")
  removeFnAttr(call, "Cold")
  expect_match(as(call, "character"), "call nonnull ptr @g(ptr %p)", fixed = TRUE)
  expect_match(as(module, "character"), "= { nounwind }", fixed = TRUE)

  pair <- structType(list(DoubleType, DoubleType))
  parameter <- Function("h", VoidType, list(x = pointerType(pair)), module)$x
  byVal(parameter) <- TRUE
  expect_match(as(module, "character"), "ptr byval(", fixed = TRUE)
  byVal(parameter) <- FALSE
  expect_no_match(as(module, "character"), "byval")
})

test_that("engines give the addresses of their routines", {
  module <- irModule("define ptr @second(ptr %x, ptr %y) { ret ptr %y }", "declare void @absent()")
  engine <- ExecEng(module)
  expect_true(finalizeEngine(engine))
  expect_identical(findRoutine("second", engine), module$second)
  expect_null(findRoutine("absent", engine))
  addresses <- list(
    getPointerToRoutine(module$second, engine), getFunctionAddress("second", engine),
    lljit(FALSE, module)$second
  )
  for (address in addresses) expect_identical(.Call(address@ref, 1, "b"), "b")

  broken <- irModule("declare void @absent()", "define void @f() { call void @absent() ret void }")
  expect_error(finalizeEngine(ExecEng(broken)), "absent", class = "ExecutionEngineError")
})

test_that("engines say how they work", {
  engine <- ExecEng(irModule(
    "declare double @cbrt(double)",
    "define double @f(double %x) { %y = call double @cbrt(double %x) ret double %y }"
  ))
  expect_false(isSymbolSearchingDisabled(engine))
  expect_identical(run(engine$f, 8, .ee = engine), 2)

  expect_true(getVerifyModules(engine))
  unfinished <- Function("f", VoidType)
  Block(unfinished)
  expect_error(finalizeEngine(ExecEng(getModule(unfinished))), class = "ModuleVerificationError")

  expect_identical(c(isCompilingLazily(engine), isCompilingLazily(lljit(TRUE))), c(FALSE, TRUE))
  DisableLazyCompilation(engine, FALSE)
  expect_true(isCompilingLazily(engine))
  DisableLazyCompilation(engine, TRUE)
  expect_false(isCompilingLazily(engine))
})

test_that("a library that is loaded supplies its symbols", {
  code <- "int llvmr_test_seven(void) { return 7; }"
  source <- withr::local_tempfile(fileext = ".c", lines = code)
  library <- withr::local_tempfile(fileext = .Platform$dynlib.ext)
  processx::run(clangPath(), c("-shared", "-fPIC", source, "-o", library))
  caller <- function(name) {
    text <- "declare i32 @%1$s() define i32 @f() { %%x = call i32 @%1$s() ret i32 %%x }"
    irModule(sprintf(text, name))$f
  }
  expect_error(dlsym("llvmr_test_seven"), class = "ExecutionEngineError")
  llvmLoadDLL(library)
  expect_identical(run(caller("llvmr_test_seven")), 7L)
  llvmAddSymbol(llvmr_test_renamed = dlsym("llvmr_test_seven"))
  expect_identical(run(caller("llvmr_test_renamed")), 7L)
})

test_that("after Rllvm's set-up, code for a target goes to a stream", {
  steps <- c(
    InitializeAllTargets, InitializeAllTargetMCs, InitializeAllAsmParsers, InitializeAllAsmPrinters
  )
  for (step in steps) expect_true(step())
  skip_if_not("nvptx64" %in% getLLVMTargets())
  expect_true(InitializeNVPTXTarget())
  module <- irModule("define void @nothing() { ret void }")
  stream <- raw_svector_ostream()
  manager <- passManager(module)
  addPassesToEmitFile(createTargetMachine(triple = "nvptx64-nvidia-cuda"), manager, stream)
  run(manager, module)
  expect_match(as(stream, "character"), ".func nothing", fixed = TRUE)
})
