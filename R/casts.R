castOperators <- c("BitCast", "FPExt", "FPToSI", "FPToUI", "SExt", "SIToFP", "UIToFP")

castFunctions <- defineAll(`names<-`(
  lapply(castOperators, function(operator) {
    eval(envir = topenv(), bquote(function(builder, val, type, id = "") {
      native(.Call(C_build_cast, builder, .(operator), val, type, id))
    }))
  }),
  paste0("create", castOperators)
))

#' Build casts
#'
#' `createSExt(builder, val, type, id)` widens an integer and keeps its sign; `createZExt()` widens
#' with zeros; `createTrunc()` narrows; `createIntCast()` does whichever is needed.
#' `createSIToFP()` and `createUIToFP()` turn signed and unsigned integers into floating point, and
#' `createFPToSI()` and `createFPToUI()` turn it back, toward zero. `createFPExt()` and
#' `createFPTrunc()` widen and narrow floating point. `createBitCast()` reinterprets the bits, or
#' gives a pointer another pointee. Those without a usage below take the arguments of
#' `createSExt()`.
#'
#' @param builder An [IRBuilder()].
#' @param op The name of a cast above without `create`, or `"PtrToInt"`, `"IntToPtr"` or
#'   `"AddrSpaceCast"`.
#' @param from,val,value A Value or an R scalar.
#' @param to,type The new type, or a number of bits for an integer type.
#' @param isSigned Whether widening keeps the sign.
#' @param Z Whether to widen with zeros, and not with the sign.
#' @param id A name for the result.
#' @return The new `Value`; the same one if it has that type already.
#' @examples
#' fun <- Function("half", DoubleType, list(n = Int32Type))
#' ir <- IRBuilder(fun)
#' ir$createReturn(ir$binOp(FDiv, ir$createSIToFP(fun$n, DoubleType), 2))
#' run(fun, 5L)
#' @eval rdFamily(castFunctions)
#' @eval rdCompatibility()
#' @export
createCast <- function(builder, op, from, to, id = "") {
  native(.Call(C_build_cast, builder, op, from, to, id))
}

#' @rdname createCast
#' @export
createZExt <- function(builder, val, type, id = "", Z = TRUE) {
  operator <- if (missing(Z) || checkFlag(Z)) "ZExt" else "SExt"
  native(.Call(C_build_cast, builder, operator, val, type, id))
}

#' @rdname createCast
#' @export
createTrunc <- function(builder, value, type, id = "") {
  native(.Call(C_build_cast, builder, "Trunc", value, type, id))
}

#' @rdname createCast
#' @export
createFPTrunc <- function(builder, value, type, id = "") {
  native(.Call(C_build_cast, builder, "FPTrunc", value, type, id))
}

#' @rdname createCast
#' @export
createIntCast <- function(builder, val, type, isSigned = TRUE, id = "") {
  native(.Call(C_build_resize, builder, val, type, isSigned, id))
}
