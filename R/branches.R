#' Build branches, phis and returns
#'
#' Every block ends in one branch, switch, return or `unreachable`. A phi, at the start of a block,
#' takes the value that `addIncoming()` gave for the block that control came from.
#'
#' @param builder An [IRBuilder()].
#' @param block,true,false Blocks of the builder's function.
#' @param check Whether to warn of a block that jumps to itself for ever.
#' @param cond An i1 value.
#' @param value The result, of which an R scalar takes the function's result type; the integer to
#'   switch on; or the address to jump to.
#' @param dest The default block. Without one, a new and empty block, which is `sw[[2]]`.
#' @param ...,.cases The blocks of the cases.
#' @param .values The value of each case: by default their names, or else 1, 2 and so on.
#' @param destinations A list of the blocks whose address `value` may be: by default, those given
#'   to [getBlockAddress()] so far.
#' @param sw A `SwitchInst`.
#' @param type The type of the phi.
#' @param phi A `PHINode`.
#' @param val A Value or an R scalar.
#' @param id A name for the result.
#' @param numCases,branchWeights,numReservedValues,.ctx Unused.
#' @return The new instruction.
#' @examples
#' fun <- Function("magnitude", Int32Type, list(x = Int32Type))
#' entry <- Block(fun, "entry")
#' flip <- Block(fun, "flip")
#' done <- Block(fun, "done")
#' ir <- IRBuilder(entry)
#' ir$createCondBr(ir$createICmp(ICMP_SLT, fun$x, 0), flip, done)
#' ir$setInsertBlock(flip)
#' flipped <- ir$createNeg(fun$x)
#' ir$createBr(done)
#' ir$setInsertBlock(done)
#' result <- ir$createPHI(Int32Type)
#' addIncoming(result, fun$x, entry)
#' addIncoming(result, flipped, flip)
#' ir$createReturn(result)
#' run(fun, -3L)
#' @eval rdCompatibility()
#' @export
createBr <- function(builder, block, check = TRUE) {
  warns <- missing(check) || checkFlag(check)
  if (warns && identical(block, native(.Call(C_builder_block, builder)))) {
    warning("The block branches to itself, and so never ends.", call. = FALSE)
  }
  invisible(native(.Call(C_build_branch, builder, block)))
}

#' @rdname createBr
#' @export
createBranch <- createBr

#' @rdname createBr
#' @export
createCondBr <- function(builder, cond, true, false) {
  invisible(native(.Call(C_build_branch_if, builder, cond, true, false)))
}

#' @rdname createBr
#' @export
createCondBranch <- createCondBr

#' @rdname createBr
#' @export
createSwitch <- function(builder, value, dest = NULL, ..., numCases = 0L, branchWeights = 0L,
                         id = "") {
  cases <- list(...)
  native(.Call(C_build_switch, builder, value, dest, caseValues(cases), cases))
}

#' @rdname createBr
#' @export
addCases <- function(sw, ..., .cases = list(...), .values = integer(), .ctx = getGlobalContext()) {
  if (isS4(.cases)) .cases <- list(.cases)
  if (isS4(.values)) .values <- list(.values)
  if (length(.values) == 0L) .values <- caseValues(.cases)
  if (length(.values) != length(.cases)) abortArgument(".values", "as long as the cases", .values)
  native(.Call(C_add_cases, sw, .values, .cases))
  invisible(sw)
}

caseValues <- function(cases) {
  if (is.null(names(cases))) {
    return(seq_along(cases))
  }
  values <- suppressWarnings(as.numeric(names(cases)))
  if (anyNA(values)) abortArgument("names(.cases)", "numbers", names(cases)[is.na(values)][[1L]])
  values
}

#' @rdname createBr
#' @export
createIndirectBr <- function(builder, value, id = "", destinations = NULL) {
  invisible(native(.Call(C_build_indirect_branch, builder, value, destinations)))
}

#' @rdname createBr
#' @export
createUnreachable <- function(builder, id = "") {
  invisible(native(.Call(C_build_unreachable, builder)))
}

#' @rdname createBr
#' @export
createReturn <- function(builder, value = NULL) {
  invisible(native(.Call(C_build_return, builder, value)))
}

#' @rdname createBr
#' @export
createRet <- createReturn

#' @rdname createBr
#' @export
createReturnVoid <- function(builder) createReturn(builder)

#' @rdname createBr
#' @export
createRetVoid <- createReturnVoid

#' @rdname createBr
#' @export
createPHI <- function(builder, type, numReservedValues = 0L, id = "") {
  native(.Call(C_build_phi, builder, type, id))
}

#' @rdname createBr
#' @export
createPhi <- createPHI

#' @rdname createBr
#' @export
addIncoming <- function(phi, val, block) {
  native(.Call(C_add_incoming, phi, val, block))
  invisible(phi)
}
