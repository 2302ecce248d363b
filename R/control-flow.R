#' Follow control flow
#'
#' @param block A `BasicBlock`.
#' @param x A block or a terminator. For `getCondition()`, a branch, switch or select.
#' @param i The position of a terminator's target, from 1; the true one is first.
#' @param single Whether a block must have just one edge, or may have several to the one block.
#' @param notSelf Whether to leave out the block itself.
#' @param phi A `PHINode`.
#' @param index A position among the phi's values, from 0.
#' @param genericClass Unused.
#' @param ... Passed to methods.
#' @return Blocks and values, or lists of them. `NULL` stands for none: the terminator of an
#'   unfinished block, the condition of a plain branch, the successors of a return, or the one
#'   successor or predecessor of a block that has several. `getBasicBlockIndex()` counts from 0, and
#'   gives -1 for a block that the phi does not list. `hasConstantValue()` gives the one value that
#'   all of a phi's inputs share.
#' @examples
#' fun <- parseIR(I(c(
#'   "define i32 @f(i1 %c) {", "entry: br i1 %c, label %yes, label %end",
#'   "yes: br label %end", "end: %r = phi i32 [1, %yes], [0, %entry]", "ret i32 %r }"
#' )))$f
#' bb <- getBlocks(fun)
#' sapply(getSuccessors(bb$entry), getName)
#' getCondition(getTerminator(bb$entry))
#' getIncomingValueForBlock(bb$end[["r"]], bb$yes)
#' @eval rdCompatibility()
#' @name control-flow
NULL

#' @rdname control-flow
#' @export
getTerminator <- function(block, genericClass = FALSE) native(.Call(C_terminator, block))

#' @rdname control-flow
#' @export
getFirstNonPHI <- function(block) {
  Find(function(instruction) !is(instruction, "PHINode"), getBlockInstructions(block))
}

#' @rdname control-flow
#' @export
getSuccessors <- function(x, ...) {
  targets <- native(.Call(C_successors, x))
  if (length(targets) > 0L || !is(if (is(x, "BasicBlock")) getTerminator(x) else x, "ReturnInst")) {
    targets
  }
}

#' @rdname control-flow
#' @export
getNumSuccessors <- function(x) length(native(.Call(C_successors, x)))

#' @rdname control-flow
#' @export
getSuccessor <- function(x, i = 1L, ..., single = TRUE) {
  targets <- getSuccessors(x)
  if (is(x, "BasicBlock")) {
    return(onlyBlock(targets, if (is.logical(i)) i else single))
  }
  if (!is.null(targets)) native(.Call(C_element_at, targets, i))
}

onlyBlock <- function(blocks, single = TRUE, ...) {
  if (!checkFlag(single)) blocks <- unique(blocks)
  if (length(blocks) == 1L) blocks[[1L]]
}

#' @rdname control-flow
#' @export
getPredecessors <- function(x, notSelf = FALSE, ...) {
  sources <- native(.Call(C_predecessors, x))
  if (checkFlag(notSelf)) Filter(function(source) !identical(source, x), sources) else sources
}

#' @rdname control-flow
#' @export
getCondition <- function(x) native(.Call(C_condition, x))

#' @rdname control-flow
#' @export
isConditional <- function(x) !is.null(getCondition(x))

#' @rdname control-flow
#' @export
blocks <- function(phi) native(.Call(C_incoming_blocks, phi))

#' @rdname control-flow
#' @export
incoming_values <- function(phi) getOperands(phi)[seq_along(blocks(phi))]

#' @rdname control-flow
#' @export
getIncomingBlock <- function(phi, index) {
  sources <- blocks(phi)
  if (!is.numeric(index) || !isTRUE(index %in% (seq_along(sources) - 1L))) {
    abortArgument("index", paste("from 0 to", length(sources) - 1L), index)
  }
  sources[[index + 1L]]
}

#' @rdname control-flow
#' @export
getBasicBlockIndex <- function(phi, block) {
  getTerminator(block)
  Position(function(source) identical(source, block), blocks(phi), nomatch = 0L) - 1L
}

#' @rdname control-flow
#' @export
getIncomingValueForBlock <- function(phi, block) {
  index <- getBasicBlockIndex(phi, block)
  if (index < 0L) abortLLVM("LLVMArgumentError", "`block` is not one that the phi lists.")
  getOperand(phi, index + 1L)
}

#' @rdname control-flow
#' @export
hasConstantValue <- function(phi) {
  values <- unique(Filter(function(value) !identical(value, phi), incoming_values(phi)))
  if (length(values) == 1L) values[[1L]]
}

setMethod("getBlocks", "PHINode", function(x, ...) blocks(x))

setMethod("getBlocks", "ConstantExpr", function(x, ...) list())
