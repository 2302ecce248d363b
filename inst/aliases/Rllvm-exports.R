# What Rllvm exports beside llvmr's names, or in their place: each name here without a leading dot.
# This code sees llvmr's internals.

# Clients name blocks with deparse(), which may give several lines.
Block <- function(fun, id = character(), context = getGlobalContext(), n = 1) {
  if (!missing(n)) {
    return(llvmr::Block(fun, id, context, n))
  }
  llvmr::Block(fun, if (is.character(id) && length(id) > 1L) id[[1L]] else id)
}

# Attributes in any form that setFuncAttributes() takes, less NoCapture.
.withoutNoCapture <- function(attributes) {
  if (!is.vector(attributes)) {
    return(attributes)
  }
  spellings <- c("NoCapture", "nocapture")
  keys <- allNames(attributes)
  if (is.list(attributes)) {
    attributes[keys == ""] <- lapply(attributes[keys == ""], .withoutNoCapture)
    isText <- vapply(attributes, is.character, NA)
    return(attributes[!keys %in% spellings | isText])
  }
  if (is.character(attributes)) {
    return(attributes[keys != "" | !attributes %in% spellings])
  }
  isByNumber <- keys == "" & attributes %in% llvmr::LLVMAttributes[["NoCapture"]]
  attributes[!keys %in% spellings & !isByNumber]
}

Function <- function(name, retType, paramTypes = list(), module = Module(), varArgs = FALSE, ...) {
  signature <- list(name, retType, paramTypes, module, varArgs)
  do.call(llvmr::Function, c(signature, .withoutNoCapture(list(...))), quote = TRUE)
}

Routine <- Function

setFuncAttributes <- function(func, ..., .attrs = list(...)) {
  if (inherits(func, "Function")) .attrs <- .withoutNoCapture(.attrs)
  llvmr::setFuncAttributes(func, .attrs = .attrs)
}

.passNamed <- function(pipeline) newDescription("FunctionPass", pipeline = pipeline)

createInstructionCombiningPass <- function() .passNamed("instcombine")
createInstructionSimplifierPass <- function() .passNamed("instsimplify")
createLoopSimplifyPass <- function() .passNamed("loop-simplify")
createPromoteMemoryToRegisterPass <- function() .passNamed("mem2reg")
createScalarReplAggregatesPass <- function() createSROAPass()
functionPassManager <- function(module) passManager(module, TRUE)

# LLVM now does the work of these unasked. Clients still hand the result to addPass().
createCodeGenPreparePass <- function() .passNamed("no-op-function")
createGlobalMergePass <- function() .passNamed("no-op-function")
targetLibraryInfo <- function(triple) .passNamed("no-op-function")

addAnalysisPasses <- function(machine, passManager) invisible()
shutdown <- function() invisible()
llvmShutdown <- shutdown

.writeToFile <- function(bytes, path, mode) {
  asFileError(paste0("Cannot write '", path, "'"), {
    connection <- file(path, mode, raw = TRUE)
    tryCatch(writeBin(bytes, connection), finally = close(connection))
  })
}

# No stream holds anything back.
registerS3method("flush", "raw_ostream", function(con) invisible(), baseenv())

rawFDOstream <- function(filename) {
  folder <- normalizePath(dirname(checkString(filename)), mustWork = FALSE)
  path <- file.path(folder, basename(filename))
  .writeToFile(raw(), path, "wb")
  stream <- newDescription("raw_ostream")
  written <- raw()
  # llvmr appends to a stream by setting `bytes`.
  makeActiveBinding("bytes", env = stream@state, function(bytes) {
    if (!missing(bytes)) {
      .writeToFile(bytes[seq_along(bytes) > length(written)], path, "ab")
      written <<- bytes
    }
    written
  })
  stream
}

# There is nothing to format, so a stream is its own wrapper.
formattedRawOstream <- function(stream = character(), delete = FALSE, finalize = TRUE) {
  if (!is.character(stream)) {
    return(checkClass(stream, "raw_ostream"))
  }
  if (length(stream) == 0L) rawStringOstream() else rawFDOstream(stream)
}
