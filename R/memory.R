#' Build local variables, loads, stores and addresses
#'
#' These take the type to access from the pointer, whose pointee llvmr usually knows (see [types]).
#' `type` always wins, and an error asks for it where nothing is known.
#'
#' `createGEP(ir, p, i)` is the address `i` whole pointees past `p`. `createGEP(ir, p, list(0, k))`
#' is that of element or field `k` of the array or struct that `p` points to.
#'
#' A local variable takes more stack each time that its instruction runs, until the routine returns.
#' So make it before a loop that you build from branches. [createLoop()] sees to that itself.
#'
#' @param builder An [IRBuilder()].
#' @param type The type of the variable, or of what the pointer points to.
#' @param id A name for the result.
#' @param beforeTerminator Whether to put the variable before the terminator of a finished block.
#' @param size The number of elements: an integer Value or an R number.
#' @param val For `createStore()` the value, of which an R scalar takes the pointee's type. For
#'   `createGlobalString()` a string. Otherwise a pointer.
#' @param ptr,a,b Pointers.
#' @param isVolatile,volatile Whether the optimiser must keep the access as it is.
#' @param index Indices from 0: a Value, a number, or a vector or list of them.
#' @return The new `Value`. That of `createPtrDiff()` is the i64 number of elements from `b` to `a`.
#' @examples
#' fun <- Function("second", DoubleType, list(x = DoublePtrType))
#' ir <- IRBuilder(fun)
#' slot <- ir$createLocalVariable(DoubleType, "slot")
#' ir$createStore(ir$createLoad(ir$createGEP(fun$x, 1L)), slot)
#' ir$createReturn(ir$createLoad(slot))
#' run(fun, c(10, 20))
#' @eval rdCompatibility()
#' @export
createLoad <- function(builder, val, isVolatile = FALSE, id = "", type = NULL) {
  native(.Call(C_build_load, builder, val, isVolatile, id, type))
}

#' @rdname createLoad
#' @export
createStore <- function(builder, val, ptr, volatile = FALSE) {
  invisible(native(.Call(C_build_store, builder, val, ptr, volatile)))
}

#' @rdname createLoad
#' @export
createGEP <- function(builder, val, index, id = "", type = NULL) {
  native(.Call(C_build_gep, builder, val, index, id, type))
}

#' @rdname createLoad
#' @export
createPtrDiff <- function(builder, a, b, id = "", type = NULL) {
  native(.Call(C_build_distance, builder, a, b, id, type))
}

#' @rdname createLoad
#' @export
createLocalVariable <- function(builder, type, id = "", beforeTerminator = FALSE) {
  native(.Call(C_build_alloca, builder, type, NULL, id, beforeTerminator))
}

#' @rdname createLoad
#' @export
createAlloc <- createLocalVariable

#' @rdname createLoad
#' @export
createLocalArrayVariable <- function(builder, type, id = "", size = NULL) {
  native(.Call(C_build_alloca, builder, type, size, id, FALSE))
}

#' @rdname createLoad
#' @export
createGlobalString <- function(builder, val, id = "") {
  native(.Call(C_build_string, builder, val, id))
}
