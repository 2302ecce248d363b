#' Build a call
#'
#' A routine of another module is first declared in this one; give both modules to the engine.
#'
#' @param builder An [IRBuilder()].
#' @param fun A `Function`, or a pointer to one.
#' @param ...,.args The arguments. An R scalar becomes a constant of its parameter's type, and
#'   `NULL` a null pointer.
#' @param id A name for the result.
#' @param .type The [functionType()] of a pointer whose pointee is not known.
#' @return A `CallInst`.
#' @examples
#' mod <- Module()
#' cosine <- Function("cos", DoubleType, list(DoubleType), mod)
#' fun <- Function("f", DoubleType, list(x = DoubleType), mod)
#' ir <- IRBuilder(fun)
#' ir$createReturn(ir$createCall(cosine, fun$x))
#' run(fun, 0)
#' @export
createCall <- function(builder, fun, ..., .args = list(...), id = "", .type = NULL) {
  native(.Call(C_build_call, builder, fun, .args, id, .type))
}
