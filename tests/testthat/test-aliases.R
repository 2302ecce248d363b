skip_on_cran()

test_that("every export of llvmr is reached through either alias", {
  names <- grep("^[.]__", getNamespaceExports("llvmr"), value = TRUE, invert = TRUE)
  found <- withAliases(names = names, {
    differing <- function(get, ...) {
      Filter(function(name) !identical(get(name, ...), getExportedValue("llvmr", name)), names)
    }
    before <- search()
    attachPackage("NativeCodeAnalysis")
    list(
      attached = setdiff(search(), before),
      analysis = differing(getExportedValue, ns = "NativeCodeAnalysis"),
      colons = differing(getExportedValue, ns = "Rllvm"),
      internal = differing(get, asNamespace("Rllvm"), inherits = FALSE),
      library = differing(get, globalenv())
    )
  })
  expect_identical(found$attached, c("package:NativeCodeAnalysis", "package:Rllvm"))
  expect_identical(found$analysis, character())
  for (way in c("colons", "internal", "library")) {
    expect_setequal(found[[way]], c("Block", "Function", "Routine", "setFuncAttributes"))
  }
})

test_that("Rllvm's programs run with library(Rllvm)", {
  programs <- normalizePath(list.files(test_path("programs"), full.names = TRUE))
  output <- withAliases(programs = programs, capture.output(type = "message", {
    attachPackage("Rllvm")
    for (program in programs) sys.source(program, new.env(parent = globalenv()))
  }))
  expect_identical(output, character())
})

test_that("a client works however it depends on Rllvm, alone or beside others", {
  lib <- withr::local_tempdir()
  code <- readLines(test_path("aliases", "client.R"))
  common <- c("import(methods)", "export(report, scaler)", "exportMethods(arity)")
  clients <- list(
    depends = list("Depends: Rllvm (>= 0.14)", NULL),
    imports = list("Imports: Rllvm, NativeCodeAnalysis", c(
      "import(Rllvm)", "import(NativeCodeAnalysis)", "exportClasses(Kernel)",
      "exportMethods(getName)"
    )),
    picks = list("Imports: Rllvm", c(
      "importFrom(Rllvm, Block, DoubleType, Function, IRBuilder, getParameters)",
      "importClassesFrom(Rllvm, Function)", "importMethodsFrom(Rllvm, getName, getBlocks, run, '$')"
    ))
  )
  expected <- list(1L, "kernel scale", 6, "if (x) {")
  for (name in names(clients)) {
    log <- installClient(name, lib, code, clients[[name]][[1L]], c(common, clients[[name]][[2L]]))
    expect_false(grepl("Warning|No methods|more than one", log), info = log)
    found <- withAliases(name = name, libraries = lib, {
      said <- capture.output(type = "message", {
        attachPackage(name, quietly = TRUE)
        alone <- report()
        library(llvmr, warn.conflicts = FALSE, pos = "package:stats")
        attachPackage("NativeCodeAnalysis", quietly = TRUE)
        together <- report()
      })
      qualified <- getExportedValue("Rllvm", "getName")
      list(said, alone, together, qualified(scaler(1)), getName(Function("f", VoidType)))
    })
    expect_identical(found, list(character(), expected, expected, "kernel scale", "f"), info = name)
  }
})

test_that("a name that Rllvm lacked does not displace another package's", {
  lib <- withr::local_tempdir()
  code <- "callGraph <- compileFunction <- function() 'theirs'"
  installClient("other", lib, code, NULL, "export(callGraph, compileFunction)")
  found <- withAliases(libraries = lib, {
    imports <- new.env()
    namespaceImport(imports, "other", asNamespace("Rllvm"))
    attachPackage("other")
    attachPackage("Rllvm")
    c(callGraph(), compileFunction(), imports$callGraph(), imports$compileFunction())
  })
  expect_identical(found, rep("theirs", 4L))
})

test_that("library() still reports a real conflict", {
  said <- withAliases({
    attach(list(binOp = identity), name = "theirs")
    capture.output(attachPackage("Rllvm"), type = "message")
  })
  expect_match(paste(said, collapse = " "), "masked from .theirs.: +binOp")
})

test_that("unloading an alias leaves llvmr whole, and it loads again", {
  found <- withAliases({
    library(llvmr)
    fun <- parseIR(I("define i32 @f(i32 %x) { ret i32 %x }"))$f
    said <- capture.output(type = "message", {
      attachPackage("Rllvm")
      unloadNamespace("Rllvm")
      without <- list(getName(fun$x), names(fun), is(fun, "Value"), run(fun, 2L))
      attachPackage("Rllvm")
    })
    list(said, without, is(formattedRawOstream(), "raw_ostream"))
  })
  expect_identical(found, list(character(), list("x", "x", TRUE, 2L), TRUE))
})

test_that("Rllvm has the internal names that clients use", {
  found <- withAliases({
    attachPackage("Rllvm")
    internal <- asNamespace("Rllvm")
    guess <- function(val) as(internal$guessType(val), "character")
    fun <- parseIR(I("define i32 @f(i32 %x) { ret i32 %x }"))$f
    restored <- unserialize(serialize(fun, NULL))
    handles <- list(fun, fun@ref, Int32Type, passManager(), restored, new("externalptr"))
    list(
      types = vapply(list(1L, integer(), 1:2, 1, c(1, 2), "a", c("a", "b")), guess, ""),
      refused = class(tryCatch(guess(TRUE), error = identity))[[1L]],
      codes = internal$asciiCode(list("Ab", "z", 7, "")),
      null = vapply(handles, internal$isNativeNull, NA),
      tables = list(internal$FuncAttributes, internal$AttrKind),
      ids = c(internal$PointerTyID, internal$FunctionTyID),
      result = internal$.llvmFFI(fun, 3L),
      exported = exists("guessType")
    )
  })
  types <- list(
    Int32Type, Int32Type, Int32PtrType, DoubleType, DoublePtrType, StringType,
    arrayType(StringType, 2)
  )
  expect_identical(found, list(
    types = vapply(types, as, "", "character"),
    refused = "LLVMArgumentError",
    codes = c(65L, 122L, 55L, 0L),
    null = c(FALSE, FALSE, FALSE, FALSE, TRUE, TRUE),
    tables = list(LLVMAttributes, LLVMAttributes),
    ids = c(getTypeID(SEXPType), getTypeID(functionType(Int32Type, list(DoubleType)))),
    result = 3L,
    exported = FALSE
  ))
})

test_that("Rllvm's quirks are in the alias, and not in llvmr", {
  found <- withAliases({
    attachPackage("Rllvm")
    fun <- Function("f", VoidType, list(x = DoublePtrType), Module(), FALSE, "NoCapture", "Cold")
    setFuncAttributes(fun, LLVMAttributes[c("NoCapture", "NoUnwind")])
    setFuncAttributes(fun, LLVMAttributes[["NoCapture"]], "nocapture", key = "NoCapture")
    setFuncAttributes(fun, .attrs = c("NoCapture", "NoInline"))
    setFuncAttributes(fun$x, "NoCapture")
    list(
      one = getName(Block(fun, c("a", "b"))),
      several = names(Block(fun, c("c", "d"), n = 2)),
      attributes = sort(names(getFuncAttributes(fun))),
      strings = getStringAttributes(fun),
      parameter = noCapture(fun$x),
      blamed = conditionCall(tryCatch(Function("g", 1), error = identity))
    )
  })
  expect_identical(found[-3L], list(
    one = "a", several = c("c", "d"), strings = c(key = "NoCapture"), parameter = TRUE,
    blamed = quote(Function("g", 1))
  ))
  expect_identical(setdiff(found$attributes, "key"), c("cold", "noinline", "nounwind"))

  fun <- Function("f", VoidType)
  expect_named(Block(fun, c("a", "b")), c("a", "b"))
  expect_error(setFuncAttributes(fun, "NoCapture"), class = "LLVMError")
  expect_false(any(c("guessType", "shutdown", "rawFDOstream") %in% names(asNamespace("llvmr"))))
})

test_that("the dropped pass makers give the passes that replaced them", {
  text <- "
    define i32 @f(i32 %x, i1 %c) {
      %slot = alloca i32
      store i32 %x, ptr %slot
      br i1 %c, label %loop, label %done
    loop:
      br i1 %c, label %loop, label %done
    done:
      %y = load i32, ptr %slot
      %same = add i32 %y, 0
      %twice = mul i32 %same, 2
      ret i32 %twice
    }"
  passes <- c(
    InstructionCombining = "instcombine", InstructionSimplifier = "instsimplify",
    LoopSimplify = "loop-simplify", PromoteMemoryToRegister = "mem2reg",
    ScalarReplAggregates = "sroa", CodeGenPrepare = "verify", GlobalMerge = "verify"
  )
  found <- withAliases(text = text, makers = paste0("create", names(passes), "Pass"), {
    attachPackage("Rllvm")
    vapply(makers, USE.NAMES = FALSE, FUN.VALUE = "", function(maker) {
      mod <- parseIR(I(text))
      mgr <- functionPassManager(mod)
      addPass(mgr, get(maker)())
      run(mgr, mod)
      as(mod, "character")
    })
  })
  after <- function(pass) {
    mod <- parseIR(I(text))
    run(addPass(passManager(mod), pass), mod)
    as(mod, "character")
  }
  expect_identical(found, vapply(passes, after, "", USE.NAMES = FALSE))
})

test_that("code is emitted to a file through Rllvm's streams", {
  text <- "define i32 @f(i32 %x) { ret i32 %x }"
  file <- withr::local_tempfile(lines = "replaced")
  found <- withAliases(text = text, file = file, {
    attachPackage("Rllvm")
    mod <- parseIR(I(text))
    machine <- createTargetMachine()
    mgr <- passManager(NULL, FALSE)
    addPass(mgr, targetLibraryInfo(getDefaultTargetTriple()))
    addAnalysisPasses(machine, mgr)
    inner <- rawStringOstream()
    streams <- list(formattedRawOstream(rawFDOstream(file)), formattedRawOstream(inner))
    for (stream in streams) addPassesToEmitFile(machine, mgr, stream, 0L)
    run(mgr, mod)
    lapply(streams, flush)
    shutdown()
    failure <- tryCatch(rawFDOstream(file.path(file, "below")), error = identity)
    list(as(inner, "character"), class(failure)[[1L]], run(mod$f, 5L))
  })
  assembly <- as.character(getAssemblyCode(parseIR(I(text)), createTargetMachine()))
  expect_identical(found, list(assembly, "LLVMFileError", 5L))
  expect_identical(readChar(file, 1e5), assembly)
})
