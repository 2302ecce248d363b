operandTests <- local({
  roles <- list(
    isCallee = "callee", isArgOperand = "argument", isBundleOperand = "bundle",
    isDataOperand = c("argument", "bundle")
  )
  defineAll(lapply(roles, function(wanted) {
    function(call, operand = NULL) any(operandRoles(call, operand) %in% wanted)
  }))
})

# What `operand` is for in the call; a value may stand in several places, or in none.
operandRoles <- function(call, operand) {
  if (inherits(call, "Use") && is.null(operand)) {
    return(if (inherits(getUser(call), "CallBase")) operandRoles(getUser(call), call))
  }
  roles <- native(.Call(C_operand_roles, call))
  if (inherits(operand, "Use")) {
    return(if (identical(getUser(operand), call)) roles[[getOperandNo(operand)]])
  }
  if (inherits(operand, "Value")) {
    return(roles[isSameValue(getOperands(call), operand)])
  }
  if (!is.numeric(operand) || !isTRUE(operand %in% seq_along(roles))) {
    abortArgument("operand", paste("a Value, a Use or a position up to", length(roles)), operand)
  }
  roles[[operand]]
}

isSameValue <- function(values, value) {
  valueNames(list(value)) # Refuses a stale handle.
  vapply(values, identical, NA, value)
}

#' Arguments and operand bundles of a call
#'
#' The operands of a call are its arguments, the values in its bundles, the destinations of an
#' invoke or `callbr`, and last the callee. `isArgOperand(call, operand)`, `isBundleOperand()` and
#' `isCallee()` tell them apart, and `isDataOperand()` is true for the first two. `operand` is a
#' position among the operands, a `Value` or a `Use`; a `Use` may also be given alone.
#'
#' @param call A call, invoke or `callbr`.
#' @param index The position of an argument, from 1.
#' @param value A `Value`. `setArgument()` also takes an R scalar.
#' @param which The tag or the position of a bundle.
#' @param tag A string.
#' @return `getArguments()` gives a list, and `getOperandBundles()` a list, named by tag, of lists
#'   of values. `getOperandBundle()` gives the values of one bundle, or `NULL` for a tag that the
#'   call lacks. `getReturnedArgOperand()` gives the argument that is marked `returned`, or `NULL`.
#' @examples
#' mod <- Module()
#' power <- Function("pow", DoubleType, list(DoubleType, DoubleType), mod)
#' fun <- Function("f", DoubleType, list(x = DoubleType), mod)
#' call <- IRBuilder(fun)$createCall(power, fun$x, 2, bundles = list(deopt = list(7L)))
#' setArgument(call, 2, 3)
#' getArguments(call)
#' getOperandBundle(call, "deopt")
#' sapply(seq_along(call), isArgOperand, call = call)
#' @eval rdFamily(operandTests)
#' @eval rdCompatibility()
#' @name call-operands
NULL

#' @rdname call-operands
#' @export
getArguments <- function(call) native(.Call(C_call_arguments, call))

#' @rdname call-operands
#' @export
getArgs <- getArguments

#' @rdname call-operands
#' @export
getNumArgOperands <- function(call) length(getArguments(call))

#' @rdname call-operands
#' @export
getArgOperand <- function(call, index) native(.Call(C_call_argument, call, index))

#' @rdname call-operands
#' @export
setArgument <- function(call, index, value) {
  native(.Call(C_set_call_argument, call, index, value))
  invisible(call)
}

#' @rdname call-operands
#' @export
hasArgument <- function(call, value) any(isSameValue(getArguments(call), value))

#' @rdname call-operands
#' @export
getReturnedArgOperand <- function(call) {
  arguments <- getArguments(call)
  index <- Find(function(index) holdsAt(call, index, "Returned"), seq_along(arguments))
  if (!is.null(index)) arguments[[index]]
}

#' @rdname call-operands
#' @export
getOperandBundles <- function(call) native(.Call(C_call_bundles, call))

#' @rdname call-operands
#' @export
getOperandBundle <- function(call, which) {
  bundles <- getOperandBundles(call)
  if (is.character(which)) {
    return(bundles[[checkString(which)]])
  }
  if (!is.numeric(which) || !isTRUE(which %in% seq_along(bundles))) {
    abortArgument("which", paste("a tag, or a position up to", length(bundles)), which)
  }
  bundles[[which]]
}

#' @rdname call-operands
#' @export
getNumOperandBundles <- function(call) length(getOperandBundles(call))

#' @rdname call-operands
#' @export
countOperandBundlesOfType <- function(call, tag) {
  sum(names(getOperandBundles(call)) == checkString(tag))
}
