#' @section Make R code fast:
#' * [compileFunction()] compiles an R function; [compilable] lists what it may use.
#'
#' @section Look into a package's C and C++:
#' * Signatures: [analyzePackage()]; for one routine, [compReturnType()] and [alternatives()].
#' * Bugs: [checkPackage()], its [check-rules], and [stopOnFindings()] for CI.
#' * Many packages: [checkPackages()].
#' * Its IR: [compileToIR()], then [findInstructions()] and [callGraph()].
#'
#' @section Build IR:
#' * Containers: [Module()], [Function()], [Block()], [createGlobalVariable()].
#' * [types] and [constants].
#' * Instructions: [IRBuilder()], [binOp()], [createCast()], [createLoad()], [createBr()],
#'   [createCall()], [getIntrinsic()], [InlineAsm()].
#' * Loops and arrays: [createIndexExpr()], [createLoopNest()], [scheduleLoops()].
#'
#' @section Run it:
#' * [run()] and [makeRFunction()] call a routine; an [ExecutionEngine()] keeps its globals.
#' * [llvmAddSymbol()] supplies what it calls.
#' * [getNativeAssembly()] and [getOptimizationRemarks()] show what became of it.
#'
#' @section Read and change it:
#' * Files: [parseIR()], [writeBitcode()], [getAssemblyCode()].
#' * Inspect: [walking], [control-flow], [call-sites], [instruction-tests], [getInstructionTable()],
#'   [graphs], [getLoops()], [DominatorTree()], [getMetadata()], [debug-info].
#' * Change: [editing], [replaceAllUsesWith()], [linkModules()], [setFuncAttributes()],
#'   [Optimize()], [passManager()].
#'
#' @section In general:
#' * [llvmr-classes] describes handles, and [LLVMError] the errors.
#' * `vignette("migration")` is for users of Rllvm and NativeCodeAnalysis.
#' @import methods
#' @useDynLib llvmr, .registration = TRUE, .fixes = "C_"
"_PACKAGE"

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
#' @name llvmr-classes
NULL

# What belongs to this R process and cannot be made when the package is installed.
process <- new.env(parent = emptyenv())

.onLoad <- function(libname, pkgname) {
  .Call(C_set_prototype, new("RNativeReference"))
  process$context <- LLVMContext()
  defineAll(siteEntries())
  defineAll(c(typeConstants(), list(LLVMAttributes = c(None = 0L, .Call(C_attribute_kinds)))))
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
