#' @section The native interface:
#' These few dozen functions are llvmr's own interface. Start here.
#'
#' | To | Use |
#' |---|---|
#' | Make R code fast | [compileFunction()], [compileEnvironment()], [evalCompiled()] |
#' | ... and see what runs natively | [summary()][summary.CompiledFunction], [compilable] |
#' | Infer the signatures of a package's C and C++ | [analyzePackage()], [analyzePackages()] |
#' | ... of one routine | [compReturnType()], [compParamTypes()], [compParamType()] |
#' | ... and read them | [alternatives()], [getCallType()] |
#' | Find its bugs, by the [check-rules] | [checkPackage()], [checkPackages()] |
#' | ... in CI and tests | [stopOnFindings()], [writeSARIF()], [expect_no_findings()] |
#' | ... day by day | [checkFromShell()], [writeBaseline()], [clearBuildCache()] |
#' | Get IR | [compileToIR()], [parseIR()], [parseAssembly()], [readBitcode()] |
#' | Combine it | [linkModules()], [copyFunction()] |
#' | Optimise and save it | [Optimize()], [writeBitcode()] |
#' | Run it | [run()], [makeRFunction()], [.llvm()], [.llvmCallFunction()] |
#' | List its instructions | [getInstructionTable()] |
#' | See what became of it | [getNativeAssembly()], [getOptimizationRemarks()] |
#' | Write loops | [createLoopNest()], [createLoop()], [scheduleLoops()] |
#' | ... over arrays | [createIndexExpr()], [arrayView()] |
#' | Use packages built on Rllvm | [installAliases()] |
#'
#' [LLVMError] describes the errors.
#'
#' @section Rllvm compatibility:
#' Every other export belongs to [Rllvm compatibility][Rllvm-compatibility]: the vocabulary of Rllvm
#' and NativeCodeAnalysis, with which IR is built, inspected and edited one instruction at a time.
#' That set is frozen: no name is added to it, and none is removed.
#'
#' @section Masking:
#' **[isa()] masks [base::isa()].** Base R's calls keep their answers, so `library()` does not
#' report it, nor [lapply()] and [sapply()], which are base R's made into S4 generics. To
#' attach only some names, use `library(llvmr, include.only = "compileFunction")`.
#' @import methods
#' @useDynLib llvmr, .registration = TRUE, .fixes = "C_"
"_PACKAGE"

#' Rllvm compatibility: every other export
#'
#' Beside its [native interface][llvmr-package], llvmr has the vocabulary of Rllvm and
#' NativeCodeAnalysis, and names that complete its families. The set is frozen: no name is
#' added to it, and none is removed. `vignette("migration")` says what differs from those packages.
#'
#' @section Build IR:
#' * Containers: [Module()], [Function()], [Block()], [createGlobalVariable()].
#' * [types] and [constants].
#' * Instructions: [IRBuilder()], [binOp()], [createCast()], [createLoad()], [createBr()],
#'   [createCall()], [getIntrinsic()], [InlineAsm()].
#'
#' @section Run it:
#' * An [ExecutionEngine()] keeps code and globals; [llvmAddSymbol()] supplies what the code calls.
#' * [getAssemblyCode()] makes code for any [target][createTargetMachine].
#'
#' @section Read and change it:
#' * Inspect: [walking], [control-flow], [call-sites], [instruction-tests], [findInstructions()],
#'   [callGraph()], [graphs], [getLoops()], [DominatorTree()], [getMetadata()], [debug-info].
#' * Infer: [inferParamType()], [inferRoutinePointerTypes()].
#' * Change: [editing], [replaceAllUsesWith()], [setFuncAttributes()], [passManager()].
#' * [llvmr-classes] describes handles.
#'
#' @evalRd source("tools/roxygen/compatibility-names.R")$value
#' @name Rllvm-compatibility
NULL

#' Classes and their methods
#'
#' An LLVM object is an S4 handle with the most specific LLVM class, such as `CallInst`, which
#' extends `CallBase`, `Instruction`, `User` and `Value`. Test with [is()], and write S4 methods
#' for any of them; `showClass("Value")` lists the family.
#'
#' Handles are references: a change through one shows through all. Two handles to one value or
#' module are [identical()]; compare types with [sameType()]. A handle keeps its module alive, and
#' a module that nothing refers to is freed. Using a handle whose object was erased, removed by an
#' optimisation, or restored by [readRDS()] is an error of class `LLVMStaleHandleError`.
#'
#' | Object | `[[`, `[` and `$` give | `names()` | `as()` |
#' |---|---|---|---|
#' | `Module` | Routines and globals (`$`: routines only), or `NULL` | Globals, routines | Text |
#' | `Function` | Parameters; names match partially | Parameters | Text, `Module`, `function` |
#' | `BasicBlock` | Instructions, by position or name | Instructions | Text, `Function`, `Module` |
#' | `Instruction`, `Constant` | Operands, by position | | Text, `Function`, `Module` |
#' | `ExecutionEngine` | Routines and globals (`$`: routines only) | | |
#'
#' `length()`, `as.list()`, `lapply()` and `sapply()` work on the instructions of a block and the
#' operands of an instruction.
#'
#' @examples
#' fun <- parseIR(I("define i32 @f(i32 %x) {\n %y = add i32 %x, 1\n ret i32 %y\n}"))$f
#' add <- getEntryBlock(fun)[["y"]]
#' is(add, "Instruction")
#' sapply(add, class)
#' @evalRd source("tools/roxygen/s4-aliases.R")$value
#' @rawNamespace exportClassPattern(".")
#' @rawNamespace exportMethods("[", "[[", "$", "[[<-", "$<-")
#' @rawNamespace exportMethods(names, "names<-", length, show, coerce)
#' @eval rdFamily(c("lapply", "sapply", "show"))
#' @eval rdCompatibility()
#' @name llvmr-classes
NULL

# What belongs to this R process and cannot be made when the package is installed.
process <- new.env(parent = emptyenv())

.onLoad <- function(libname, pkgname) {
  .Call(C_set_prototype, new("RNativeReference"))
  process$context <- LLVMContext()
  process$installation <- installationStamp(file.path(libname, pkgname))
  defineAll(siteEntries())
  startCompiler()
  defineAll(c(typeConstants(), list(LLVMAttributes = c(None = 0L, .Call(C_attribute_kinds)))))
}

# The shared library stays loaded, so its threads would outlive the package.
.onUnload <- function(libpath) {
  native(.Call(C_stop_threads))
}

# isa() falls back on base R's, so library() need not report it. Any other conflict it should.
.onAttach <- function(libname, pkgname) {
  own <- paste0("package:", pkgname)
  others <- setdiff(search(), c(own, "package:base", "package:methods"))
  if (!any(ls(own) %in% unlist(lapply(others, ls, sorted = FALSE)))) {
    assign(".conflicts.OK", TRUE, own)
  }
}

# R's collector does not see LLVM's memory, so it is prompted once enough may be garbage.
afterAllocating <- function(result) {
  force(result)
  bytes <- .Call(C_take_collection_due)
  if (!is.null(bytes)) gc(verbose = FALSE, full = bytes > 2^26)
  result
}
