# The S4 generics. Each default serves values, and gives a classed error for anything else. The
# methods stand with their topics, and need no documentation of their own: see ?`llvmr-classes`.

# Dispatch would turn an error in the argument into a plain one, so the argument is evaluated first.
defineGeneric <- function(name, default) {
  generic <- default
  body(generic, topenv()) <- call(
    "{", as.name(names(formals(default))[[1L]]), call("standardGeneric", name)
  )
  setGeneric(name, generic, useAsDefault = default, where = topenv())
  get(name, topenv())
}

#' @rdname walking
#' @export
getName <- defineGeneric("getName", function(obj, ...) {
  if (is.null(obj)) NA_character_ else native(.Call(C_value_names, list(obj)))
})

#' @rdname walking
#' @export
getParent <- defineGeneric("getParent", function(x, ...) native(.Call(C_value_parent, x)))

#' @rdname walking
#' @export
getModule <- defineGeneric("getModule", function(obj, ...) native(.Call(C_module_of, obj)))

#' @rdname LLVMContext
#' @export
getContext <- defineGeneric("getContext", function(x, ...) native(.Call(C_context_of, x)))

#' @rdname walking
#' @export
getBlocks <- defineGeneric("getBlocks", function(x, ...) {
  `class<-`(native(.Call(C_function_blocks, x)), c("BasicBlockList", "list"))
})

#' @rdname walking
#' @export
getOperands <- defineGeneric("getOperands", function(x, ...) native(.Call(C_operands, x)))

#' @rdname walking
#' @export
getNumOperands <- defineGeneric(
  "getNumOperands", function(x, ...) native(.Call(C_operand_count, x))
)

#' @rdname control-flow
#' @export
getPredecessor <- defineGeneric(
  "getPredecessor", function(x, ...) onlyBlock(getPredecessors(x), ...)
)

#' @rdname type-queries
#' @export
getType <- defineGeneric("getType", function(obj, ...) native(.Call(C_type_of, obj)))

#' @rdname getValue
#' @export
getValue <- defineGeneric("getValue", function(x, ...) native(.Call(C_constant_contents, x)))

#' @rdname Module
#' @export
clone <- defineGeneric("clone", function(x, ...) afterAllocating(native(.Call(C_clone_module, x))))

#' @rdname run
#' @export
run <- defineGeneric("run", function(.x, ...) .llvm(.x, ...))
