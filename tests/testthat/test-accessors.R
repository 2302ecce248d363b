# Functions that read one fact, each on IR that states it.

namesOf <- function(values) unname(vapply(values, getName, ""))

twoLatches <- function() {
  irModule(
    "define i32 @f(i1 %c, i32 %x) {", "entry: br label %head",
    "head: %i = phi i32 [0, %entry], [%x, %left], [7, %right]",
    "  %same = phi i32 [%x, %entry], [%same, %left], [%x, %right]",
    "  %sum = add i32 %i, %same", "  br i1 %c, label %left, label %middle",
    "left: br i1 %c, label %head, label %early", "middle: br label %right",
    "right: br i1 %c, label %head, label %late", "early: ret i32 %i", "late: ret i32 %sum }"
  )$f
}

test_that("a phi gives its inputs", {
  fun <- twoLatches()
  with(getBlocks(fun), {
    i <- head[["i"]]
    expect_identical(incoming_values(i)[[2L]], fun$x)
    expect_identical(lapply(incoming_values(i)[c(1L, 3L)], getValue), list(0L, 7L))
    positions <- vapply(c(entry, right, middle), getBasicBlockIndex, 0L, phi = i)
    expect_identical(positions, c(0L, 2L, -1L))
    expect_identical(getIncomingValueForBlock(i, left), fun$x)
    expect_error(getIncomingValueForBlock(i, middle), class = "LLVMArgumentError")
    expect_identical(hasConstantValue(head[["same"]]), fun$x)
    expect_null(hasConstantValue(i))
    expect_identical(getFirstNonPHI(head), head[["sum"]])
    expect_identical(getClassName(i), "PHINode")
    expect_identical(getValueName(i), c(i = "i"))
  })
})

test_that("blocks and loops give their neighbours", {
  fun <- twoLatches()
  loop <- getLoops(fun)[[1L]]
  with(getBlocks(fun), {
    counts <- vapply(c(entry, head, late), function(x) getNumSuccessors(getTerminator(x)), 0L)
    expect_identical(counts, c(1L, 2L, 0L))
    expect_identical(getSuccessor(getTerminator(head), 2L), middle)
    expect_identical(getSuccessor(middle), right)
    expect_null(getSuccessor(head))
    expect_identical(getPredecessor(right), middle)
    expect_null(getPredecessor(head))
    expect_identical(getPredecessor(loop), entry)
  })
  expect_setequal(namesOf(getLatches(loop)), c("left", "right"))
  expect_setequal(namesOf(getExitingBlocks(loop)), c("left", "right"))
  expect_setequal(namesOf(getExitBlocks(loop)), c("early", "late"))
})

test_that("a module gives its globals, fields and calls", {
  module <- irModule(
    "@pair = global { i8, double } zeroinitializer", "@.hidden = private global i8 0",
    "declare void @g()", "declare void @h()",
    "define void @f(ptr %p) { call void @h() call void %p() call void @g() ret void }"
  )
  expect_named(getModuleGlobals(module), "pair")
  expect_named(getModuleGlobals(module, private = TRUE), c("pair", ".hidden"))
  fields <- getFields(getValueType(module[["pair"]]))
  expect_identical(vapply(fields, llvmDump, ""), c("i8", "double"))
  expect_identical(unclass(structOffsets(list(a = Int8Type, b = DoubleType))), c(a = 0L, b = 1L))
  expect_identical(unname(getCalls(module$f)), c("h", "g"))
  expect_length(getCalls(module$f, names = FALSE), 3L)
})

test_that("a compile unit gives its fields", {
  unitOf <- function(fields) {
    getMetadata(irModule(
      "!llvm.dbg.cu = !{!0}", "!llvm.module.flags = !{!2}",
      sprintf("!0 = distinct !DICompileUnit(file: !1, %s)", fields),
      '!1 = !DIFile(filename: "f.c", directory: "/some where")',
      '!2 = !{i32 2, !"Debug Info Version", i32 3}'
    ), "llvm.dbg.cu")[[1L]]
  }
  unit <- unitOf(paste(
    'language: DW_LANG_C99, runtimeVersion: 2, sdk: "Some.sdk", nameTableKind: GNU,',
    "emissionKind: DebugDirectivesOnly"
  ))
  expect_identical(getSourceLanguage(unit), 12L)
  expect_identical(getRuntimeVersion(unit), 2L)
  expect_identical(getSDK(unit), "Some.sdk")
  expect_identical(getNameTableKind(unit), c(GNU = 1L))
  expect_identical(getDirectory(unit), "/some where")
  expect_true(isDebugDirectivesOnly(unit))
  expect_false(isDebugDirectivesOnly(unitOf("language: DW_LANG_C, emissionKind: FullDebug")))
})

test_that("the host is described as clang describes it", {
  file <- withr::local_tempfile(fileext = ".c", lines = "int f(void) { return __clang_major__; }")
  isX86 <- R.version$arch == "x86_64"
  module <- compileToIR(file, if (isX86) "-march=native" else character())
  # The symbol table of bitcode names the LLVM that wrote it.
  bitcode <- withr::local_tempfile(fileext = ".bc")
  writeBitcode(module, bitcode)
  version <- paste0(llvmVersion()[["major"]], ".", llvmVersion()[["minor"]], ".")
  expect_length(grepRaw(version, readBin(bitcode, "raw", 1e6), fixed = TRUE), 1L)

  skip_if(run(module$f) != llvmVersion()[["major"]], "This clang is of another release.")
  architecture <- function(triple) sub("-.*", "", triple)
  expect_identical(architecture(getDefaultTargetTriple()), architecture(getTargetTriple(module)))
  expect_identical(getDataLayoutString(), getDataLayout(module))

  skip_if(!isX86 || getHostCPUName() == "generic")
  attributes <- getStringAttributes(module$f)
  expect_identical(getHostCPUName(), attributes[["target-cpu"]])
  common <- c("sse2", "avx", "avx2", "avx512f", "fma", "xop")
  enabled <- paste0("+", common) %in% strsplit(attributes[["target-features"]], ",")[[1L]]
  expect_identical(unname(getHostCPUFeatures()[common]), enabled)
})

test_that("an R file gives the routines that it calls", {
  file <- withr::local_tempfile(fileext = ".R", lines = c(
    'f <- function(x) .Call("first", .C(second, x))', '# .Call("comment")', 'g <- paste("text")'
  ))
  expect_setequal(getNativeCallsInFile(file), c("first", "second"))
})
