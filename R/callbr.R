#' Inline assembly that jumps
#'
#' `createCallBr()` builds a `callbr`, which is C's `asm goto`. It ends its block: the assembly
#' either falls through to `default`, or jumps to one of the `indirect` blocks.
#'
#' The assembly needs the constraint `!i` for each indirect block, after those of its inputs. The
#' labels are numbered after the other operands, and the text names one as in `${1:l}`. A result may
#' be used in any of the blocks.
#'
#' @param builder An [IRBuilder()].
#' @param fun An [InlineAsm()].
#' @param ...,.args The arguments. An R scalar becomes a constant of its parameter's type.
#' @param default,dest A block of the same function, other than its entry.
#' @param indirect A list of such blocks, one for each label.
#' @param id A name for the result.
#' @param bundles Operand bundles, as for [createCall()].
#' @param x A `CallBrInst`.
#' @param index The position of an indirect block, from 1.
#' @return `createCallBr()` gives the new `CallBrInst`; see [call-sites] for what else it answers.
#'   `getDefaultDest()` gives a block, and `getIndirectDests()` a list of them.
#' @examples
#' fun <- Function("isZero", Int1Type, list(x = Int32Type))
#' bb <- Block(fun, c("entry", "other", "zero"))
#' type <- functionType(VoidType, list(Int32Type))
#' test <- InlineAsm(type, c("test $0, $0", "jz ${1:l}"), "r,!i,~{flags}", hasSideEffects = TRUE)
#' jump <- createCallBr(IRBuilder(bb$entry), test, fun$x, default = bb$other, indirect = bb["zero"])
#' createReturn(IRBuilder(bb$other), FALSE)
#' createReturn(IRBuilder(bb$zero), TRUE)
#' sapply(getIndirectDests(jump), getName)
#' if (R.version$arch == "x86_64") c(run(fun, 0L), run(fun, 5L))
#' @eval rdCompatibility()
#' @export
createCallBr <- function(builder, fun, ..., default = NULL, indirect = list(), .args = list(...),
                         id = "", bundles = NULL) {
  targets <- list("callbr", default, indirect)
  native(.Call(C_build_call_site, builder, fun, .args, id, NULL, taggedBundles(bundles), targets))
}

#' @rdname createCallBr
#' @export
getDefaultDest <- function(x) native(.Call(C_callbr_targets, x))[[1L]]

#' @rdname createCallBr
#' @export
getIndirectDests <- function(x) native(.Call(C_callbr_targets, x))[-1L]

#' @rdname createCallBr
#' @export
setDefaultDest <- function(x, dest) {
  native(.Call(C_set_callbr_target, x, NULL, dest))
  invisible(x)
}

#' @rdname createCallBr
#' @export
setIndirectDest <- function(x, index, dest) {
  if (is.null(index)) abortArgument("index", "the position of an indirect block", index)
  native(.Call(C_set_callbr_target, x, index, dest))
  invisible(x)
}
