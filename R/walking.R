#' Walk the IR
#'
#' A module holds functions, a function blocks, a block instructions, and an instruction has
#' operands. `getParent()` goes one step up, and `getModule()` all the way. Lists are snapshots, so
#' you can edit the IR while you loop over one. See also [llvmr-classes] for `[[` and `names()`.
#'
#' Operands count from 1, in this order:
#'
#' | Instruction | Operands |
#' |---|---|
#' | `call` | The arguments, then the callee |
#' | `br` | The target; or the condition, the false target, the true target |
#' | `switch` | The value, the default, then each case's value and target |
#' | `store` | The value, the address |
#' | `select` | The condition, the true value, the false value |
#' | `phi` | The values; see [blocks()] for their blocks |
#' | `getelementptr` | The base, the indices |
#'
#' @param obj,x,val,value,instruction A value. `getName()` and `setName()` also take a module, and
#'   `getInstructions()` and `getInstructionCount()` take a block, a function or a module.
#' @param fun A `Function`.
#' @param block A `BasicBlock`.
#' @param name The new name. LLVM adds a number to one that is taken.
#' @param index The operand's position.
#' @param collapse Whether a function gives one list, or a list per block.
#' @param dropEmpty Whether a module leaves out its declarations.
#' @param debug,cast,class,uses Unused. LLVM keeps debug records apart from instructions.
#' @param ... Passed to methods.
#' @return `getName()` gives `NA` for an unnamed value. `getAllUsers()` gives one entry per use, the
#'   oldest first; numbers and other plain constants are shared by all modules, and have none.
#'   `getOpcode()` gives a number named by the IR mnemonic. `llvmDump()` gives IR text.
#' @examples
#' fun <- parseIR(I("define i32 @f(i32 %x) {\nentry:\n %y = mul i32 %x, %x\n ret i32 %y\n}"))$f
#' names(getBlocks(fun))
#' sapply(getInstructions(fun), function(instruction) names(getOpcode(instruction)))
#' getAllUsers(fun$x)
#' getOperand(getTerminator(getEntryBlock(fun)), 1)
#' @eval rdCompatibility()
#' @name walking
NULL

valueNames <- function(values) native(.Call(C_value_names, values))

#' @rdname walking
#' @export
setName <- function(obj, name, ...) {
  isModule <- inherits(obj, "Module")
  native(if (isModule) .Call(C_set_module_name, obj, name) else .Call(C_set_value_name, obj, name))
  invisible(obj)
}

#' @rdname walking
#' @export
getValueName <- function(val) {
  name <- valueNames(list(val))
  if (is.na(name)) name <- ""
  `names<-`(name, name)
}

#' @rdname walking
#' @export
getClassName <- function(value) native(.Call(C_value_class, value))

#' @rdname walking
#' @export
getEntryBlock <- function(fun) native(.Call(C_entry_block, fun))

#' @rdname walking
#' @export
getBlockInstructions <- function(block, cast = FALSE) native(.Call(C_instructions, block))

#' @rdname walking
#' @export
getInstructions <- function(x, debug = TRUE, ..., collapse = TRUE, dropEmpty = TRUE) {
  if (inherits(x, "Module")) {
    routines <- lapply(getModuleFunctions(x), getInstructions, collapse = collapse)
    return(routines[!checkFlag(dropEmpty) | lengths(routines) > 0L])
  }
  if (class(x)[[1L]] != "Function") {
    return(getBlockInstructions(x))
  }
  perBlock <- lapply(native(.Call(C_function_blocks, x)), getBlockInstructions)
  if (checkFlag(collapse)) as.list(unlist(perBlock, recursive = FALSE)) else perBlock
}

#' @rdname walking
#' @export
getInstructionCount <- function(x, ...) {
  if (inherits(x, "Module")) {
    return(sum(vapply(getModuleFunctions(x), getInstructionCount, 0L)))
  }
  native(.Call(C_instruction_count, x))
}

#' @rdname walking
#' @export
getOperand <- function(instruction, index, class = character()) {
  native(.Call(C_operand, instruction, index))
}

#' @rdname walking
#' @export
getAllUsers <- function(obj, uses = NULL) native(.Call(C_users, obj))

#' @rdname walking
#' @export
getNumUses <- function(val) length(getAllUsers(val))

#' @rdname walking
#' @export
getOpcode <- function(x, ...) native(.Call(C_opcode, x))

#' @rdname walking
#' @export
llvmDump <- function(x, ...) {
  if (is(fromRef(x), "Type")) {
    return(native(.Call(C_type_text, x)))
  }
  structure(if (inherits(x, "Module")) as(x, "character") else valueText(x), class = "LLVMDump")
}

valueText <- function(x) native(.Call(C_value_text, x))

# `items[i]`, but a position past the end is an error.
pick <- function(items, i) {
  isValid <- (is.numeric(i) || is.logical(i)) && !anyNA(i) && length(i) <= 2^24 &&
    (all(i >= 0 & i <= length(items)) || all(i <= 0 & is.finite(i)))
  if (!isValid || (is.logical(i) && length(i) > length(items))) {
    abortArgument("i", paste("positions up to", length(items)), i)
  }
  items[i]
}

instructionsNamed <- function(block, wanted) {
  instructions <- getBlockInstructions(block)
  if (!inherits(wanted, "AsIs")) wanted <- sub("^%", "", wanted)
  positions <- match(wanted, valueNames(instructions), incomparables = NA)
  instructions[positions[!is.na(positions)]]
}

setMethod("length", "User", function(x) native(.Call(C_operand_count, x)))

setMethod("[[", "User", function(x, i, j, ...) native(.Call(C_operand, x, i)))

setMethod("[", "User", function(x, i, j, ..., drop = TRUE) {
  operands <- native(.Call(C_operands, x))
  if (missing(i)) operands else pick(operands, i)
})

setMethod("[", "ConstantAggregateZero", function(x, i, j, ..., drop = TRUE) NULL)

#' @export
as.list.User <- function(x, ...) native(.Call(C_operands, x))

#' @export
as.list.BasicBlock <- function(x, ...) getBlockInstructions(x)

setMethod("length", "BasicBlock", function(x) native(.Call(C_instruction_count, x)))

setMethod("names", "BasicBlock", function(x) valueNames(getBlockInstructions(x)))

setMethod("[[", "BasicBlock", function(x, i, j, ...) {
  if (!is.character(i)) {
    return(native(.Call(C_block_instruction, x, i)))
  }
  found <- instructionsNamed(x, checkString(i))
  if (length(found) > 0L) found[[1L]]
})

setMethod("[", "BasicBlock", function(x, i, j, ..., drop = TRUE) {
  if (missing(i)) {
    return(getBlockInstructions(x))
  }
  if (!is.character(i)) {
    return(pick(getBlockInstructions(x), i))
  }
  found <- instructionsNamed(x, i)
  if (length(found) > 0L) found
})
