#' Assembly and object code for any target
#'
#' These compile a copy of the module as it stands, so [Optimize()] it first if you wish. The
#' machine's triple, layout and CPU replace those that the IR names. For NVIDIA's targets, such as
#' `"nvptx64-nvidia-cuda"`, the assembly is PTX.
#'
#' `addPassesToEmitFile()` does the same as a step of a [pass manager][passManager], and appends the
#' code to a stream. Read the stream with `as(x, "character")`, or `as(x, "raw")` for object code.
#'
#' @param module A `Module`.
#' @param machine A [TargetMachine][createTargetMachine]. By default one for the module's triple,
#'   or for the host if it has none.
#' @param passManager A pass manager.
#' @param outStream A stream.
#' @param fileType 0 for assembly, 1 for object code.
#' @param len Unused.
#' @param value The text that the stream starts with.
#' @return `getAssemblyCode()` gives one string, of class `AssemblerCode`, and `getObjectCode()` a
#'   raw vector. `addPassesToEmitFile()` gives `FALSE`, which is LLVM's sign of success.
#' @seealso [getNativeAssembly()], for the code that an engine runs.
#' @examples
#' mod <- parseIR(I("define i32 @next(i32 %x) {\n %y = add i32 %x, 1\n ret i32 %y\n}"))
#' getAssemblyCode(mod)
#' if ("nvptx64" %in% getLLVMTargets()) {
#'   getAssemblyCode(mod, createTargetMachine(triple = "nvptx64-nvidia-cuda", cpu = "sm_80"))
#' }
#'
#' mgr <- passManager(mod)
#' stream <- raw_svector_ostream()
#' addPassesToEmitFile(createTargetMachine(), mgr, stream, fileType = 1)
#' run(mgr, mod)
#' length(as(stream, "raw"))
#' @eval rdCompatibility()
#' @export
getAssemblyCode <- function(module, machine = NULL) {
  withClass(rawToChar(emitCode(machine, module, TRUE)), "AssemblerCode")
}

#' @rdname getAssemblyCode
#' @export
getObjectCode <- function(module, machine = NULL) emitCode(machine, module, FALSE)

#' @rdname getAssemblyCode
#' @export
addPassesToEmitFile <- function(machine, passManager, outStream, fileType = 0L) {
  if (!is.numeric(fileType) || !isTRUE(fileType %in% 0:1)) {
    abortArgument("fileType", "0 (assembly) or 1 (object code)", fileType)
  }
  addStep(checkClass(passManager, "PassManagerBase"), list(
    machine = checkClass(machine, "TargetMachine"), stream = checkClass(outStream, "raw_ostream"),
    assembly = fileType == 0L
  ))
  invisible(FALSE)
}

#' @rdname getAssemblyCode
#' @export
raw_svector_ostream <- function(len = 1000L) newDescription("raw_svector_ostream", bytes = raw())

#' @rdname getAssemblyCode
#' @export
rawStringOstream <- function(value = "") {
  newDescription("raw_string_ostream", bytes = charToRaw(checkString(value)))
}

emitCode <- function(machine, module, assembly) {
  triple <- getTargetTriple(checkClass(module, "Module"))
  if (is.null(machine)) machine <- createTargetMachine(triple = if (nzchar(triple)) triple)
  native(.Call(C_emit_code, machineFields(machine), module, assembly))
}

appendToStream <- function(stream, bytes) {
  assign("bytes", c(stream@state$bytes, bytes), stream@state)
}

setAs("raw_ostream", "raw", function(from) from@state$bytes)
setAs("raw_ostream", "character", function(from) {
  # A string ends at a NUL, which object code has.
  bytes <- c(from@state$bytes, as.raw(0L))
  rawToChar(bytes[seq_len(which.max(bytes == 0L) - 1L)])
})

#' See what the JIT makes of a routine
#'
#' `getNativeAssembly()` gives the machine code that an [ExecutionEngine()] runs, optimised for the
#' host's CPU. `getOptimizationRemarks()` gives the optimiser's own account, by default of why each
#' loop was or was not vectorised. Neither changes the module.
#'
#' @param x A `Function`, a `Module`, or a function from [makeRFunction()]. `getNativeAssembly()`
#'   also takes one from [compileFunction()], and gives the code of the region that
#'   [getModule()] chooses by default.
#' @param optimizationLevel One of the `CodeGenOpt_` constants. A function from `makeRFunction()`
#'   has its engine's by default.
#' @param passes The passes to hear from, such as `"inline"`, `"licm"` or `"slp-vectorizer"`, or
#'   `NULL` for all.
#' @return `getNativeAssembly()` gives one string, of class `AssemblerCode`.
#'
#'   `getOptimizationRemarks()` gives a data frame with a row per remark: `routine`; `file`, `line`
#'   and `column`, which are `NA` without debug information; `pass`; `kind`, which is `"passed"`,
#'   `"missed"`, or `"analysis"` for the reason behind a miss; and `message`, in LLVM's words.
#' @examples
#' file <- tempfile(fileext = ".c")
#' writeLines(c(
#'   "void twice(double *x, int n) { for (int i = 0; i < n; i++) x[i] *= 2; }",
#'   "double sum(double *x, int n) { double s = 0; while (n--) s += x[n]; return s; }"
#' ), file)
#' mod <- compileToIR(file)
#' getOptimizationRemarks(mod)[c("routine", "line", "kind", "message")]
#' stripDebugInfo(mod)
#' getNativeAssembly(mod$sum, CodeGenOpt_Less)
#' @export
getNativeAssembly <- function(x, optimizationLevel = NULL) {
  if (inherits(x, "CompiledFunction")) {
    return(getAssemblyCode(getModule(x), createTargetMachine(features = getHostCPUFeatures())))
  }
  job <- inspected(x, optimizationLevel)
  withClass(native(.Call(C_native_assembly, job$code, job$level)), "AssemblerCode")
}

#' @rdname getNativeAssembly
#' @export
getOptimizationRemarks <- function(x, passes = "loop-vectorize", optimizationLevel = NULL) {
  if (inherits(x, "CompiledFunction")) {
    abortLLVM("LLVMArgumentError", "Use summary() to see which loops of `x` were vectorised.")
  }
  if (!is.null(passes) && (!is.character(passes) || anyNA(passes))) {
    abortArgument("passes", "names of passes, or NULL", passes)
  }
  job <- inspected(x, optimizationLevel)
  columns <- native(.Call(C_optimization_remarks, job$code, job$level))
  list2DF(lapply(columns, `[`, is.null(passes) | columns$pass %in% passes))
}

inspected <- function(x, level) {
  job <- list(code = x, level = CodeGenOpt_Default)
  site <- if (is.function(x)) siteIn(body(x))
  if (!is.null(site)) {
    state <- .Call(C_site_environment, site)
    compileSite(state)
    job <- list(code = state$fun, level = state$level)
  }
  if (!is.null(level)) job$level <- level
  job
}

# The site in the body of a function from makeRFunction(), or NULL.
siteIn <- function(code) {
  if (!is.call(code)) {
    return(NULL)
  }
  if (identical(code[[1L]], quote(callSiteWith))) code[[2L]] else unlist(lapply(code, siteIn))[[1L]]
}
