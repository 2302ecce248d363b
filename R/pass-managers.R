passPipelines <- c(
  AggressiveDCE = "adce",
  CFGSimplification = "simplifycfg",
  CorrelatedValuePropagation = "correlated-propagation",
  DeadCodeElimination = "dce",
  DeadStoreElimination = "dse",
  DemoteRegisterToMemory = "reg2mem",
  FlattenCFG = "flatten-cfg",
  IndVarSimplify = "loop(indvars)",
  JumpThreading = "jump-threading",
  LICM = "loop-mssa(licm)",
  LoopDeletion = "loop(loop-deletion)",
  LoopStrengthReduce = "loop(loop-reduce)",
  MemCpyOpt = "memcpyopt",
  PartiallyInlineLibCalls = "partially-inline-libcalls",
  Reassociate = "reassociate",
  Sinking = "sink",
  SROA = "sroa",
  StructurizeCFG = "lower-switch,mergereturn,fix-irreducible,unify-loop-exits,structurizecfg",
  TailCallElimination = "tailcallelim"
)

passConstructors <- defineAll(`names<-`(
  lapply(passPipelines, function(pipeline) {
    force(pipeline)
    function() newDescription("FunctionPass", pipeline = pipeline)
  }),
  paste0("create", names(passPipelines), "Pass")
))

#' Pass managers
#'
#' A pass manager is a list of passes. `addPass()` appends to it, and `run(mgr, mod)` or
#' `Optimize(mod, mgr = mgr)` applies the passes in order to a module or a function, in place.
#' `passManager()` starts empty, and `getPassManager()` with the default passes of [Optimize()].
#'
#' A pass is a string in the notation of LLVM's `opt -passes`, or the result of one of these:
#'
#' @eval c(
#'   "@details", "| Function | Passes |", "|---|---|",
#'   sprintf("| `%s()` | `%s` |", passConstructors, passPipelines), rdFamily(passConstructors)
#' )
#' @param module The `Module` that `run(mgr)` works on when it is given none, or `NULL`.
#' @param functionManager Whether the class is `FunctionPassManager`, which works alike.
#' @param execEngine,level Unused.
#' @param mgr A pass manager.
#' @param pass A pass.
#' @param mod A `Module` or `Function`.
#' @param passes A list of passes to run after those of `mgr`.
#' @return A pass manager; from `addPass()` invisibly. `run()` and `runLoopPass()` give `TRUE`,
#'   invisibly.
#' @examples
#' mod <- parseIR(I("define i32 @f(i32 %x) {\n %idle = add i32 %x, 1\n ret i32 %x\n}"))
#' mgr <- passManager(mod)
#' addPass(mgr, createDeadCodeEliminationPass())
#' addPass(mgr, "instcombine")
#' mgr
#' run(mgr, mod)
#' getInstructionCount(mod)
#' @eval rdCompatibility()
#' @export
passManager <- function(module = NULL, functionManager = FALSE) {
  class <- if (checkFlag(functionManager)) "FunctionPassManager" else "LegacyPassManager"
  newDescription(class, module = if (!is.null(module)) getModule(module), steps = list())
}

#' @rdname passManager
#' @export
getPassManager <- function(module = NULL, execEngine = NULL, level = 3L) {
  mgr <- passManager(module, TRUE)
  addPass(mgr, tidyingPipeline)
  mgr
}

#' @rdname passManager
#' @export
addPass <- function(mgr, pass) {
  checkClass(mgr, "PassManagerBase")
  if (is.character(pass)) {
    native(.Call(C_run_pipeline, Module(), checkString(pass), FALSE))
  } else {
    pass <- descriptionOf(pass, "Pass")$pipeline
  }
  addStep(mgr, pass)
}

#' @rdname passManager
#' @export
runLoopPass <- function(mod, passes = list("loop(loop-simplifycfg)"), mgr = passManager(mod)) {
  steps <- descriptionOf(mgr, "PassManagerBase")$steps
  extended <- newDescription("LegacyPassManager", steps = steps)
  for (pass in if (is.vector(passes)) passes else list(passes)) addPass(extended, pass)
  run(extended, mod)
}

# A step is a pipeline, or a list of what addPassesToEmitFile() was given.
addStep <- function(mgr, step) {
  state <- mgr@state
  state$steps <- c(state$steps, list(step))
  invisible(mgr)
}

runStep <- function(step, mod) {
  if (!is.character(step)) {
    return(appendToStream(step$stream, emitCode(step$machine, getModule(mod), step$assembly)))
  }
  if (grepl("structurizecfg", step, fixed = TRUE)) checkPlainBranches(mod)
  native(.Call(C_run_pipeline, mod, step, FALSE))
}

# LLVM's structurizer takes every other terminator for a `br`.
checkPlainBranches <- function(mod) {
  routines <- if (inherits(mod, "Module")) getModuleFunctions(mod) else list(mod)
  plain <- c("BranchInst", "SwitchInst", "ReturnInst", "UnreachableInst", "NULL")
  for (block in unlist(lapply(routines, getBlocks))) {
    if (!class(getTerminator(block)) %in% plain) {
      abortLLVM("LLVMUnsupportedError", paste0(
        "structurizecfg cannot handle the ", class(getTerminator(block)), " in `",
        getName(getParent(block)), "`."
      ))
    }
  }
}

setMethod("run", "PassManagerBase", function(.x, mod = .x@state$module, ...) {
  checkClass(mod, c("Module", "Function"))
  for (step in .x@state$steps) runStep(step, mod)
  invisible(TRUE)
})
