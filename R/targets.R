initializers <- defineAll(sapply(
  paste0("Initialize", c(
    "NativeTarget", "AllTargets", "AllTargetMCs", "AllAsmParsers", "AllAsmPrinters"
  )),
  function(name) function() invisible(length(getLLVMTargets()) > 0L),
  simplify = FALSE
))

#' Targets
#'
#' A triple such as `"aarch64-unknown-linux-gnu"` names an architecture and a system. A target is
#' LLVM's back end for an architecture, and a target machine adds a CPU and its features: all that
#' [getAssemblyCode()] needs. An unknown triple, CPU or feature is an error. A feature that a
#' routine's own attributes name is ignored if this LLVM lacks it, as with IR from an older clang.
#'
#' Every back end is ready without being asked, so `InitializeNativeTarget()`,
#' `InitializeAllTargets()`, `InitializeAllTargetMCs()`, `InitializeAllAsmParsers()`,
#' `InitializeAllAsmPrinters()` and `InitializeNVPTXTarget()` need not be called.
#'
#' @param target A `Target`, or `NULL` for that of `triple`.
#' @param triple,str A triple. By default that of `target`, or else the host's.
#' @param cpu A name such as `"skylake"` or `"sm_80"`. By default the host's CPU for the host's
#'   architecture, and otherwise `""`, the baseline.
#' @param features Features to turn on or off, as in `"+avx2,-fma"`, or a named logical vector.
#' @param options A list, which may hold `optimizationLevel`, a `CodeGenOpt_` constant.
#' @param arch One of `getLLVMTargets()`, to use in place of the triple's architecture.
#' @param machine A `TargetMachine`.
#' @param val Whether to select instructions quickly and less well.
#' @param m A `Module`.
#' @return `createTargetMachine()` gives a `TargetMachine`, and `lookupTarget()` a `Target`.
#'   `getHostCPUFeatures()` gives a named logical vector. `getTargetTriple()` gives `""` for a
#'   module that names no target.
#' @examples
#' getDefaultTargetTriple()
#' getHostCPUName()
#' head(getLLVMTargets())
#' createTargetMachine()
#' @eval rdFamily(c(initializers, "InitializeNVPTXTarget"))
#' @eval rdCompatibility()
#' @export
createTargetMachine <- function(target = NULL, triple = NULL, cpu = NULL, features = "",
                                options = list()) {
  given <- if (!is.null(target)) descriptionOf(target, "Target")
  if (is.null(triple)) triple <- if (is.null(given)) getDefaultTargetTriple() else given$triple
  found <- lookupTarget(triple)@state
  if (!is.null(given) && given$name != found$name) {
    abortArgument("triple", paste("a triple for the target", given$name), triple)
  }
  isHost <- found$name == lookupTarget(getDefaultTargetTriple())@state$name
  if (is.null(cpu)) cpu <- if (isHost) getHostCPUName() else ""
  machine <- newDescription(
    "TargetMachine", triple = found$triple, cpu = cpu, features = featureString(features),
    level = machineLevel(options), fast = FALSE
  )
  getDataLayoutString(machine)
  machine
}

#' @rdname createTargetMachine
#' @export
lookupTarget <- function(triple, arch = character()) {
  found <- native(.Call(C_lookup_target, triple, arch))
  newDescription("Target", name = found[[1L]], triple = found[[2L]])
}

#' @rdname createTargetMachine
#' @export
setFastISel <- function(machine, val = TRUE) {
  assign("fast", checkFlag(val), descriptionOf(machine, "TargetMachine"))
  invisible(machine)
}

#' @rdname createTargetMachine
#' @export
getLLVMTargets <- function() native(.Call(C_target_names))

#' @rdname createTargetMachine
#' @export
getDefaultTargetTriple <- function() .Call(C_host_description)$triple

#' @rdname createTargetMachine
#' @export
getHostCPUName <- function() .Call(C_host_description)$cpu

#' @rdname createTargetMachine
#' @export
getHostCPUFeatures <- function() {
  features <- strsplit(.Call(C_host_description)$features, ",", fixed = TRUE)[[1L]]
  `names<-`(startsWith(features, "+"), substring(features, 2L))
}

#' @rdname createTargetMachine
#' @export
getTargetTriple <- function(m) native(.Call(C_module_triple, m))

#' @rdname createTargetMachine
#' @export
setTargetTriple <- function(m, str) {
  native(.Call(C_set_module_triple, m, str))
  invisible(m)
}

InitializeNVPTXTarget <- function() {
  if (!"nvptx64" %in% getLLVMTargets()) {
    abortLLVM("LLVMUnsupportedError", "This LLVM was built without the NVPTX back end.")
  }
  invisible(TRUE)
}

featureString <- function(features) {
  if (is.logical(features) && !anyNA(features) && !is.null(names(features))) {
    features <- paste0(ifelse(features, "+", "-"), names(features))
  }
  if (!is.character(features) || anyNA(features)) {
    abortArgument("features", "strings such as \"+avx2\", or a named logical vector", features)
  }
  paste(features, collapse = ",")
}

machineLevel <- function(options) {
  if (length(options) == 0L) {
    return(CodeGenOpt_Default)
  }
  level <- if (is.list(options) && identical(names(options), "optimizationLevel")) options[[1L]]
  if (!is.numeric(level) || !isTRUE(level %in% 0:3)) {
    abortArgument("options", "empty, or a list of an `optimizationLevel` from 0 to 3", options)
  }
  level
}

# In the order that the bridge reads them.
machineFields <- function(machine) {
  mget(c("triple", "cpu", "features", "level", "fast"), descriptionOf(machine, "TargetMachine"))
}

setMethod("getName", "Target", function(obj, ...) obj@state$name)
