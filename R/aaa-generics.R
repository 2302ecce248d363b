# The S4 generics. Each default serves values, and gives a classed error for anything else. The
# methods stand with their topics, and need no documentation of their own: see ?`llvmr-classes`.

#' @rdname walking
#' @export
setGeneric("getName", function(obj, ...) {
  if (is.null(obj)) NA_character_ else native(.Call(C_value_names, list(obj)))
})

#' @rdname walking
#' @export
setGeneric("getParent", function(x, ...) native(.Call(C_value_parent, x)))

#' @rdname walking
#' @export
setGeneric("getModule", function(obj, ...) native(.Call(C_module_of, obj)))

#' @rdname LLVMContext
#' @export
setGeneric("getContext", function(x, ...) native(.Call(C_context_of, x)))

#' @rdname walking
#' @export
setGeneric("getBlocks", function(x, ...) {
  `class<-`(native(.Call(C_function_blocks, x)), c("BasicBlockList", "list"))
})

#' @rdname walking
#' @export
setGeneric("getOperands", function(x, ...) native(.Call(C_operands, x)))

#' @rdname walking
#' @export
setGeneric("getNumOperands", function(x, ...) native(.Call(C_operand_count, x)))

#' @rdname control-flow
#' @export
setGeneric("getPredecessor", function(x, ...) onlyBlock(getPredecessors(x), ...))

#' @rdname type-queries
#' @export
setGeneric("getType", function(obj, ...) native(.Call(C_type_of, obj)))

#' @rdname getValue
#' @export
setGeneric("getValue", function(x, ...) native(.Call(C_constant_contents, x)))

#' @rdname Module
#' @export
setGeneric("clone", function(x, ...) afterAllocating(native(.Call(C_clone_module, x))))

#' @rdname run
#' @export
setGeneric("run", function(.x, ...) .llvm(.x, ...))
