successor <- function(attributes = "") {
  irModule(paste("define i32 @next(i32 %x)", attributes, "{"), "%y = add i32 %x, 1", "ret i32 %y }")
}

skipWithout <- function(target) skip_if_not(target %in% getLLVMTargets())

test_that("a layout gives sizes and alignments", {
  layout <- "E-p:32:32-p1:16:16-i64:64-S64"
  mod <- setDataLayout(Module(), layout)
  expect_identical(getDataLayout(mod), layout)
  layout <- getDataLayout(mod, TRUE)
  expect_false(isLittleEndian(layout))
  expect_identical(c(getPointerSize(layout), getStackAlignment(layout)), c(4, 8))
  expect_identical(getPointerTypeSize(layout, pointerType(Int8Type, addrspace = 1)), 2)
  padded <- structType(list(a = Int8Type, b = Int64Type))
  expect_identical(getTypeAllocSize(layout, padded), 16)
  expect_identical(getABITypeAlignment(layout, padded), 8)
  expect_identical(unclass(offsets(padded)), c(a = 0L, b = 1L))
  expect_error(getTypeAllocSize(layout, VoidType), class = "LLVMError")
  expect_equal(getPointerSize(getDataLayout(createTargetMachine())), .Machine$sizeof.pointer)
})

test_that("code is made for other targets, and the module is left alone", {
  skipWithout("nvptx64")
  skipWithout("aarch64")
  mod <- successor()
  before <- as(mod, "character")
  gpu <- createTargetMachine(lookupTarget("nvptx64-nvidia-cuda"), cpu = "sm_80")
  expect_match(getAssemblyCode(mod, gpu), ".target sm_80", fixed = TRUE)
  expect_error(getObjectCode(mod, gpu), class = "LLVMUnsupportedError")
  arm <- createTargetMachine(triple = "aarch64-linux-gnu")
  expect_identical(getObjectCode(mod, arm)[c(2:4, 19)], c(charToRaw("ELF"), as.raw(183)))
  expect_identical(as(mod, "character"), before)
  setTargetTriple(mod, "aarch64-linux-gnu")
  expect_match(getAssemblyCode(mod), "add\tw0, w0, #1")
})

test_that("assembly is valid text when debug information holds raw bytes", {
  code <- "double f(double *x) { double s = -1; for (; *x; x++) s += *x; return s; }"
  mod <- compileToIR(withr::local_tempfile(fileext = ".c", lines = code), optimize = 1)
  for (text in list(getAssemblyCode(mod), getNativeAssembly(mod))) {
    expect_true(validUTF8(text))
    expect_match(text, "debug_line")
  }
})

test_that("a pass manager writes to a stream when it runs", {
  mod <- successor()
  mgr <- passManager(mod)
  stream <- rawStringOstream("start\n")
  expect_false(addPassesToEmitFile(setFastISel(createTargetMachine(), FALSE), mgr, stream))
  expect_identical(as(stream, "character"), "start\n")
  run(mgr, mod)
  expect_identical(as(stream, "character"), paste0("start\n", getAssemblyCode(mod)))
})

test_that("mistakes are errors, and no back end writes to stderr", {
  outcome <- inNewProcess({
    refused <- function(code) stopifnot(inherits(tryCatch(code, error = identity), "LLVMError"))
    text <- 'define i32 @f(i32 %x) "target-cpu"="odd" "target-features"="+odd" { ret i32 %x }'
    mod <- parseIR(I(text))
    refused(createTargetMachine(triple = "x68_64-pc-linux-gnu"))
    refused(createTargetMachine(cpu = "help"))
    refused(createTargetMachine(features = "+help"))
    refused(createTargetMachine(features = "avx2"))
    refused(setDataLayout(mod, "e-p:0:%s"))
    refused(setTargetTriple(mod, "nothing"))
    refused(getAssemblyCode(parseIR(I("module asm \"no such instruction\""))))
    for (name in getLLVMTargets()) {
      for (emit in c(getAssemblyCode, getObjectCode)) {
        tryCatch(emit(mod, createTargetMachine(lookupTarget("", name))), LLVMError = identity)
      }
    }
  })
  expect_identical(outcome[c("status", "stderr")], list(status = 0L, stderr = ""))
})

test_that("the JIT's assembly and remarks are those of one routine", {
  file <- withr::local_tempfile(fileext = ".c", lines = c(
    "void twice(double *x, int n) { for (int i = 0; i < n; i++) x[i] *= 2; }",
    "void opaque(int);",
    "void calls(int n) { for (int i = 0; i < n; i++) opaque(i); }"
  ))
  mod <- compileToIR(file)
  before <- as(mod, "character")
  remarks <- getOptimizationRemarks(mod)
  expect_identical(unique(remarks$line[remarks$kind == "passed"]), 1L)
  missed <- getOptimizationRemarks(mod$calls)
  expect_identical(unique(missed$routine), "calls")
  expect_match(missed$message, "call instruction cannot be vectorized", all = FALSE)
  expect_gt(nrow(getOptimizationRemarks(mod, NULL)), nrow(remarks))
  expect_identical(nrow(getOptimizationRemarks(mod, optimizationLevel = CodeGenOpt_None)), 0L)

  expect_match(getNativeAssembly(mod$calls), "opaque")
  expect_false(grepl("opaque", getNativeAssembly(mod$twice)))
  expect_identical(getNativeAssembly(makeRFunction(mod$twice)), getNativeAssembly(mod$twice))
  expect_error(getNativeAssembly(mod$opaque), class = "LLVMArgumentError")
  expect_identical(as(mod, "character"), before)
})

test_that("a compiled R function has assembly once it has run", {
  scale <- compileFunction(function(x) x * 0.1)
  expect_error(getNativeAssembly(scale), class = "LLVMArgumentError")
  scale(2)
  expect_match(getNativeAssembly(scale), "mul")
})

test_that("a routine keeps the features that LLVM knows, and loses the retired ones", {
  withFeatures <- function(triple, features) {
    irModule(
      sprintf('target triple = "%s"', triple), "declare i32 @llvm.ctpop.i32(i32)",
      sprintf('define i32 @f(i32 %%x) "target-features"="%s" {', features),
      "  %n = call i32 @llvm.ctpop.i32(i32 %x)", "ret i32 %n }"
    )
  }
  counts <- function(features) {
    mod <- withFeatures("x86_64-pc-linux-gnu", features)
    grepl("popcnt", getAssemblyCode(mod, createTargetMachine(NULL, getTargetTriple(mod), "x86-64")))
  }
  expect_true(counts("+3dnow,+popcnt,-avx512er"))
  expect_false(counts("+3dnow,+help"))
  expect_gt(length(getObjectCode(withFeatures("arm64-apple-macosx13.0.0", "+neon,+zcm,+zcz"))), 0)
  expect_identical(run(withFeatures("", "+3dnow,+zcm")$f, 7L), 3L)
})
