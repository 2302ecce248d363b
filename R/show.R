# Printing. A stale handle prints as such, so that a list that holds one can still be read.

showLive <- function(class, describe) {
  setMethod("show", class, where = topenv(), function(object) {
    stale <- function(error) paste0("<", class(object), " that no longer exists>")
    writeLines(tryCatch(describe(object), LLVMStaleHandleError = stale))
  })
}

typeLabel <- function(type) native(.Call(C_type_label, type))

signatureText <- function(fun) {
  types <- vapply(native(.Call(C_signature_parts, signatureOf(fun))), typeLabel, "")
  parameters <- c(trimws(paste(types[-1L], names(fun))), if (isVarArg(fun)) "...")
  paste0(types[[1L]], " ", getName(fun), "(", toString(parameters), ")")
}

showLive("RC++Reference", function(object) paste0("<", class(object), ">"))
showLive("Value", function(object) valueText(object))
showLive("BasicBlock", function(object) trimws(valueText(object), whitespace = "\n"))
showLive("Function", signatureText)
showLive("SEXPType", function(object) paste0("<", class(object), ">"))
showLive("StringType", function(object) "<StringType>")
showLive("Type", function(object) {
  paste0(
    "<", typeKind(object), " type: ",
    if (isStructType(object)) llvmDump(object) else typeLabel(object), ">"
  )
})

showLive("Module", function(object) {
  globals <- names(getGlobalVariables(object))
  routines <- getModuleFunctions(object)
  isDeclared <- native(.Call(C_is_declaration, routines))
  listed <- function(label, names) {
    if (length(names) > 0L) {
      strwrap(paste0(label, ": ", toString(names, 400L)), indent = 2, exdent = 4)
    }
  }
  c(
    paste0("<Module ", getName(object), ">"), listed("routines", names(routines)[!isDeclared]),
    listed("declared", names(routines)[isDeclared]), listed("globals", globals)
  )
})

showLive("IRBuilder", function(object) {
  block <- getInsertBlock(object)
  if (is.null(block)) {
    return("<IRBuilder with no insertion point>")
  }
  paste0("<IRBuilder in block ", getName(block), " of ", getName(getParent(block)), ">")
})

showLive("ExecutionEngine", function(object) {
  paste0("<ExecutionEngine for ", toString(vapply(engineModules(object), getName, "")), ">")
})

showLive("ParameterList", function(object) vapply(object, valueText, ""))
showLive("ModuleDisplay", function(object) sub("\n$", "", as.vector(object)))
showLive("AssemblerCode", function(object) sub("\n$", "", as.vector(object)))
showLive("SymbolicConstant", function(object) paste0(names(object), " (", as.vector(object), ")"))
showLive("IntrinsicID", function(object) paste0(names(object), " (", as.vector(object), ")"))

#' @export
print.LLVMDump <- function(x, ...) {
  writeLines(unclass(x))
  invisible(x)
}

#' @export
print.BasicBlockList <- function(x, ...) {
  for (block in x) show(block)
  invisible(x)
}

showLive("Metadata", function(object) metadataText(object))
showLive("NamedMDNode", function(object) {
  c(paste0("<NamedMDNode ", object@name, ">"), vapply(object, metadataText, ""))
})
showLive("Loop", function(object) {
  blocks <- toString(valueNames(getLoopBlocks(object)), 200L)
  paste0("<Loop at depth ", depth(object), ": ", blocks, ">")
})
showLive("DataLayout", function(object) paste0("<DataLayout \"", object@state$text, "\">"))
showLive("Pass", function(object) paste0("<Pass ", object@state$pipeline, ">"))
showLive("PassManagerBase", function(object) {
  describe <- function(step) if (is.character(step)) step else "(emit code)"
  c(paste0("<", class(object), ">"), sprintf("  %s", vapply(object@state$steps, describe, "")))
})
showLive("Target", function(object) paste0("<Target ", object@state$name, ">"))
showLive("TargetMachine", function(object) {
  fields <- unlist(machineFields(object)[1:3])
  paste0("<TargetMachine ", paste(fields[nzchar(fields)], collapse = " "), ">")
})
