numbered <- function(first, names) `names<-`(first + seq_along(names) - 1L, names)

binaryOperators <- numbered(13L, c(
  "Add", "FAdd", "Sub", "FSub", "Mul", "FMul", "UDiv", "SDiv", "FDiv", "URem", "SRem", "FRem",
  "Shl", "LShr", "AShr", "And", "Or", "Xor"
))
realPredicates <- numbered(0L, paste0("FCMP_", c(
  "FALSE", "OEQ", "OGT", "OGE", "OLT", "OLE", "ONE", "ORD", "UNO", "UEQ", "UGT", "UGE", "ULT",
  "ULE", "UNE", "TRUE"
)))
integerPredicates <- numbered(32L, paste0("ICMP_", c(
  "EQ", "NE", "UGT", "UGE", "ULT", "ULE", "SGT", "SGE", "SLT", "SLE"
)))

operatorConstants <- defineAll(c(
  as.list(c(binaryOperators, realPredicates, integerPredicates)),
  list(
    BinaryOps = c(BinaryOpsBegin = 0L, binaryOperators, BinaryOpsEnd = 31L),
    ICmpInst.Predicate = c(
      realPredicates,
      FIRST_FCMP_PREDICATE = 0L, LAST_FCMP_PREDICATE = 15L, BAD_FCMP_PREDICATE = 16L,
      integerPredicates,
      FIRST_ICMP_PREDICATE = 32L, LAST_ICMP_PREDICATE = 41L, BAD_ICMP_PREDICATE = 42L
    )
  )
))

#' Build arithmetic and comparisons
#'
#' Both operands have one type. An R scalar takes the type of the other operand, so
#' `binOp(ir, Add, n, 1)` adds integers. Constant operands fold to a constant.
#'
#' Give `op` as one of these constants, or as its name. `BinaryOps` and `ICmpInst.Predicate` are
#' named vectors of them.
#'
#' * Integers: `Add`, `Sub`, `Mul`, `SDiv`, `UDiv`, `SRem`, `URem`, `Shl`, `LShr`, `AShr`, `And`,
#'   `Or`, `Xor`.
#' * Floating point: `FAdd`, `FSub`, `FMul`, `FDiv`, `FRem`.
#' * `createICmp()`: `ICMP_EQ`, `ICMP_NE`, signed `ICMP_SLT`, `ICMP_SLE`, `ICMP_SGT`, `ICMP_SGE`,
#'   and unsigned `ICMP_ULT` and so on.
#' * `createFCmp()`: `FCMP_OEQ`, `FCMP_ONE`, `FCMP_OLT`, `FCMP_OLE`, `FCMP_OGT`, `FCMP_OGE` and
#'   `FCMP_ORD` are false if an operand is NaN; `FCMP_UEQ` and so on, and `FCMP_UNO`, are true
#'   then. `FCMP_TRUE` and `FCMP_FALSE` ignore the operands.
#'
#' @param builder An [IRBuilder()].
#' @param op The operator or predicate.
#' @param x,y,lhs,rhs,val,true,false,value Values or R scalars.
#' @param cond An i1 value.
#' @param id A name for the result.
#' @param block A block to append to, in place of a builder. `createNeg(ir, x)` works too.
#' @param vec A SIMD vector; for `createExtractValue()` and `createInsertValue()` a struct or array.
#'   Build one up from [getPoison()]. `createExtractValue()` ignores `value`.
#' @param idx,indices Positions from 0.
#' @return The new `Value`.
#' @examples
#' fun <- Function("hinge", DoubleType, list(x = DoubleType))
#' ir <- IRBuilder(fun)
#' positive <- ir$createFCmp(FCMP_OGT, fun$x, 0)
#' ir$createReturn(ir$createSelect(positive, ir$binOp(FMul, fun$x, 2), 0))
#' run(fun, 1.5)
#' @eval rdFamily(operatorConstants)
#' @eval rdCompatibility()
#' @export
binOp <- function(builder, op, x, y, id = "") native(.Call(C_build_binary, builder, op, x, y, id))

#' @rdname binOp
#' @export
createICmp <- function(builder, op, lhs, rhs, id = "") {
  native(.Call(C_build_icmp, builder, op, lhs, rhs, id))
}

#' @rdname binOp
#' @export
createFCmp <- function(builder, op, lhs, rhs, id = "") {
  native(.Call(C_build_fcmp, builder, op, lhs, rhs, id))
}

#' @rdname binOp
#' @export
createIsNull <- function(builder, val, id = "") createICmp(builder, "ICMP_EQ", val, 0L, id)

#' @rdname binOp
#' @export
createIsNotNull <- function(builder, val, id = "") createICmp(builder, "ICMP_NE", val, 0L, id)

#' @rdname binOp
#' @export
createSelect <- function(builder, cond, true, false, id = "") {
  native(.Call(C_build_select, builder, cond, true, false, id))
}

#' @rdname binOp
#' @export
createFNeg <- function(builder, val, id = "") native(.Call(C_build_unary, builder, "FNeg", val, id))

#' @rdname binOp
#' @export
createNeg <- function(val, id = character(), block = NULL, builder = NULL) {
  buildUnary("Neg", list(val, id, block, builder))
}

#' @rdname binOp
#' @export
createNot <- function(val, id = character(), block = NULL, builder = NULL) {
  buildUnary("Not", list(val, id, block, builder))
}

# The value, its name and the place come in any order, as the builder may be given first or last.
buildUnary <- function(operator, arguments) {
  arguments <- Filter(function(x) isS4(x) || length(x) > 0L, arguments)
  isPlace <- vapply(arguments, function(x) is(x, "IRBuilder") || is(x, "BasicBlock"), NA)
  isName <- vapply(arguments, is.character, NA)
  operand <- arguments[!isPlace & !isName]
  if (length(operand) != 1L) abortArgument("val", "one Value", operand)
  if (sum(isPlace) == 0L) abortArgument("block", "a BasicBlock or an IRBuilder", NULL)
  place <- arguments[isPlace][[1L]]
  builder <- if (is(place, "IRBuilder")) place else IRBuilder(place)
  native(.Call(C_build_unary, builder, operator, operand[[1L]], unlist(arguments[isName])))
}

#' @rdname binOp
#' @export
createExtractElement <- function(builder, vec, idx, id = "") {
  native(.Call(C_build_lane, builder, vec, NULL, idx, id))
}

#' @rdname binOp
#' @export
createInsertElement <- function(builder, vec, value, idx, id = "") {
  if (is.null(value)) abortArgument("value", "a Value or an R scalar", value)
  native(.Call(C_build_lane, builder, vec, value, idx, id))
}

#' @rdname binOp
#' @export
createExtractValue <- function(builder, vec, value, indices = value, id = "") {
  native(.Call(C_build_member, builder, vec, NULL, indices, id))
}

#' @rdname binOp
#' @export
createInsertValue <- function(builder, vec, value, indices, id = "") {
  if (is.null(value)) abortArgument("value", "a Value or an R scalar", value)
  native(.Call(C_build_member, builder, vec, value, indices, id))
}
