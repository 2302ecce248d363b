#' Move, clone and erase instructions and blocks
#'
#' `insertBefore()`, `insertAfter()` and `insertAtEnd()` place an instruction or a block, taking it
#' from wherever it was; `moveBefore()` and `moveAfter()` are other names for the first two. It can
#' go to another function of its module if that leaves no use crossing between the two.
#'
#' `removeFromParent()` takes one out to be placed again. So does `clone(instruction)` with a copy,
#' and `as(expression, "Instruction")` with the equal of a `ConstantExpr`. Until then the module
#' does not verify if it uses the value. A removed value is freed with its module, and also when one
#' of its operands is erased or optimised away.
#'
#' `eraseFromParent()` deletes an instruction, block, function or global, whose handles are then
#' stale. It refuses one that is still used: see [replaceAllUsesWith()]. A phi loses its entries for
#' an erased block.
#'
#' `splitBasicBlock()` moves `at` and all that follows it to a new block, and branches there.
#'
#' Use [verifyModule()] to see whether each value is still defined before it is used.
#'
#' @param inst An instruction or a block.
#' @param to Another of the same kind.
#' @param block A block. To place a block last, its function.
#' @param x An instruction, block, function or global variable.
#' @param delete `FALSE` is the same as `removeFromParent()`.
#' @param at An instruction of the block, or its position.
#' @param id A name for the new block.
#' @param phi A `PHINode`.
#' @param index A position among the phi's values, from 0.
#' @param ... Unused.
#' @return `splitBasicBlock()` gives the new block, and `eraseFromParent()` nothing. The others give
#'   their first argument, invisibly.
#' @examples
#' fun <- parseIR(I(c(
#'   "define i32 @f(i32 %x) {", "entry: %unused = mul i32 %x, 3",
#'   "%y = add i32 %x, 1", "ret i32 %y }"
#' )))$f
#' entry <- getEntryBlock(fun)
#' eraseFromParent(entry[["unused"]])
#'
#' y <- entry[["y"]]
#' again <- insertAfter(clone(y), y)
#' setOperand(again, 1, y)
#' replaceAllUsesWith(y, again)
#' splitBasicBlock(entry, again, "rest")
#' run(fun, 10L)
#' @eval rdCompatibility()
#' @name editing
NULL

#' @rdname editing
#' @export
insertBefore <- function(inst, to) {
  native(.Call(C_place_beside, inst, to, FALSE))
  invisible(inst)
}

#' @rdname editing
#' @export
insertAfter <- function(inst, to) {
  native(.Call(C_place_beside, inst, to, TRUE))
  invisible(inst)
}

#' @rdname editing
#' @export
moveBefore <- insertBefore

#' @rdname editing
#' @export
moveAfter <- insertAfter

#' @rdname editing
#' @export
insertAtEnd <- function(inst, block) {
  native(.Call(C_place_last, inst, block))
  invisible(inst)
}

#' @rdname editing
#' @export
removeFromParent <- function(inst, ...) {
  native(.Call(C_detach, inst))
  invisible(inst)
}

#' @rdname editing
#' @export
eraseFromParent <- function(x, delete = TRUE, ...) {
  if (checkFlag(delete)) invisible(native(.Call(C_erase, x))) else removeFromParent(x)
}

#' @rdname editing
#' @export
splitBasicBlock <- function(block, at, id = "") {
  if (is.numeric(at)) at <- native(.Call(C_block_instruction, block, at))
  if (!inherits(at, "Instruction") || !identical(getParent(at), block)) {
    abortArgument("at", "an instruction of `block`, or its position", at)
  }
  native(.Call(C_split_block, at, id))
}

#' @rdname editing
#' @export
setIncomingBlock <- function(phi, index, block) {
  native(.Call(C_set_incoming_block, phi, index, block))
  invisible(phi)
}

setMethod("clone", "Instruction", function(x, ...) native(.Call(C_clone_instruction, x)))

setAs("ConstantExpr", "Instruction", function(from) {
  native(.Call(C_expression_as_instruction, from))
})

#' Uses, and replacing them
#'
#' A `Use` is one operand slot of an instruction or constant. `getUser()` gives what has the slot,
#' `getOperandNo()` its position from 1, and [getValue()] what is in it now.
#'
#' `replaceAllUsesWith()` makes every user of `val` use `other`. If `other` itself is one of them it
#' is left alone, so you can build it from `val` first. A global is replaced by a global or a
#' constant, and a routine that is called by one of the same type. Numbers and other plain constants
#' are shared by all modules, and can only be replaced in one user at a time, which
#' `replaceUsesOfWith()` and `setOperand()` do.
#'
#' @param obj,val,from A `Value`.
#' @param other,to,value A `Value` of the same type, or an R scalar.
#' @param user,instruction An instruction.
#' @param index The operand's position; see [getOperand()].
#' @param u A `Use`.
#' @param ... Unused.
#' @return `getAllUses()` gives a list, the newest first. The replacements give their first
#'   argument, invisibly.
#' @examples
#' fun <- parseIR(I("define i32 @f(i32 %x) {\n %y = sub i32 100, %x\n ret i32 %y\n}"))$f
#' use <- getAllUses(fun$x)[[1]]
#' getOperandNo(use)
#' setOperand(getUser(use), 1, 50L)
#' replaceAllUsesWith(fun$x, 8L)
#' run(fun, 1L)
#' @eval rdCompatibility()
#' @export
replaceAllUsesWith <- function(val, other) {
  native(.Call(C_replace_uses, val, other))
  invisible(val)
}

#' @rdname replaceAllUsesWith
#' @export
replaceUsesOfWith <- function(user, to, from) {
  native(.Call(C_replace_operand, user, to, from))
  invisible(user)
}

#' @rdname replaceAllUsesWith
#' @export
setOperand <- function(instruction, index, value) {
  native(.Call(C_set_operand, instruction, index, value))
  invisible(instruction)
}

#' @rdname replaceAllUsesWith
#' @export
getAllUses <- function(obj) native(.Call(C_uses, obj))

#' @rdname replaceAllUsesWith
#' @export
getUser <- function(u, ...) native(.Call(C_use_user, u))

#' @rdname replaceAllUsesWith
#' @export
getOperandNo <- function(u) native(.Call(C_use_position, u))

setMethod("getValue", "Use", function(x, ...) getOperand(getUser(x), getOperandNo(x)))

setMethod("show", "Use", function(object) {
  writeLines(tryCatch(
    paste0("<Use: operand ", getOperandNo(object), " of ", trimws(valueText(getUser(object))), ">"),
    LLVMStaleHandleError = function(error) "<Use that no longer exists>"
  ))
})
