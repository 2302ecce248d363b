#' Blocks and the builder
#'
#' A builder adds instructions at its insertion point: the end of a block, or before an
#' instruction. `ir$createX(...)` is `createX(ir, ...)`; `$` also finds functions of your own, and
#' passes them the builder as `builder`. `ir$createIntegerConstant()` and the other [constants]
#' take only the builder's context. Operands are checked as each instruction is built.
#'
#' The instructions are in [binOp()], [createCast()], [createLoad()], [createBr()] and
#' [createCall()]. For loops see [createLoopNest()].
#'
#' @param fun A `Function`.
#' @param id The block's name.
#' @param context Unused: a block has the context of its function.
#' @param n How many blocks to add.
#' @param block A `BasicBlock`. `IRBuilder()` also takes an instruction, a `Function` for its first
#'   block (which is made if need be), or a context for no insertion point.
#' @param instruction An instruction to insert before, or a block to append to.
#' @param builder An `IRBuilder`.
#' @return `Block()` gives the new `BasicBlock`, or a list of several. `getInsertBlock()` gives a
#'   block or `NULL`.
#' @examples
#' fun <- Function("twice", Int32Type, list(x = Int32Type))
#' ir <- IRBuilder(Block(fun, "entry"))
#' ir$createReturn(ir$binOp(Add, fun$x, fun$x))
#' getInsertBlock(ir)
#' @eval rdCompatibility()
#' @export
IRBuilder <- function(block = getGlobalContext()) {
  builder <- .Call(C_new_builder)
  switch(class(block)[[1L]],
    LLVMContext = native(.Call(C_set_builder_context, builder, block)),
    Function = {
      entry <- getEntryBlock(block)
      setInsertBlock(builder, if (is.null(entry)) Block(block) else entry)
    },
    setInsertBlock(builder, block)
  )
  builder
}

#' @rdname IRBuilder
#' @export
Block <- function(fun, id = character(), context = getGlobalContext(), n = 1) {
  if (missing(n) && length(id) <= 1L) {
    return(native(.Call(C_add_block, fun, id)))
  }
  if (!is.numeric(n) || !isTRUE(n >= 1 & n <= 1e6)) abortArgument("n", "from 1 to a million", n)
  if (!is.character(id)) abortArgument("id", "names", id)
  ids <- rep_len(if (length(id) > 0L) id else "", max(n, length(id)))
  blocks <- sapply(ids, Block, fun = fun, simplify = FALSE)
  if (length(blocks) == 1L) blocks[[1L]] else blocks
}

#' @rdname IRBuilder
#' @export
setInsertBlock <- function(builder, block) invisible(native(.Call(C_move_builder, builder, block)))

#' @rdname IRBuilder
#' @export
setInsertPoint <- function(builder, instruction) {
  invisible(native(.Call(C_move_builder, builder, instruction)))
}

#' @rdname IRBuilder
#' @export
getInsertBlock <- function(builder) native(.Call(C_builder_block, builder))

# llvmr's functions take the builder first, and the user's own take it as `builder`. Ours that
# create something without a builder, such as a constant, take only its context.
bindBuilder <- function(builder, name, caller) {
  namespace <- topenv()
  isOurs <- exists(name, getNamespaceInfo(namespace, "exports"), inherits = FALSE)
  fun <- get0(name, if (isOurs) namespace else caller, mode = "function")
  if (is.null(fun)) {
    abortLLVM("LLVMArgumentError", paste0(
      "A builder has no method `", name, "`. See ?IRBuilder, and ?binOp for arithmetic."
    ))
  }
  if (isOurs && startsWith(name, "create") && !"builder" %in% names(formals(fun))) {
    if ("context" %in% names(formals(fun))) formals(fun)$context <- getContext(builder)
    return(fun)
  }
  if (isOurs) function(...) fun(builder, ...) else function(...) fun(builder = builder, ...)
}

setMethod("getContext", "IRBuilder", function(x, ...) native(.Call(C_builder_context, x)))

setMethod("getModule", "IRBuilder", function(obj, ...) getModule(getInsertBlock(obj)))
