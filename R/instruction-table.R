#' A data frame of instructions
#'
#' One row per instruction, in the order of [getInstructions()], so that the rows you pick also pick
#' the handles. `as.data.frame()` of a block, function or module gives the same.
#'
#' @param x A `BasicBlock`, a `Function` or a `Module`.
#' @param text Whether to include the column `text`, which takes most of the time.
#' @return A data frame with these columns:
#'
#'   * `routine`, `block` and `position`: where the instruction is. An unnamed block has its number
#'     in the IR text.
#'   * `opcode`, `class`, `name` and `type`: what it is. `name` is `NA` if it has none.
#'   * `operands` and `uses`: how many it has.
#'   * `callee`: the routine that it calls directly, or `NA`.
#'   * `line`: its line in the source, or `NA` without debug information.
#'   * `text`: its IR.
#' @examples
#' fun <- parseIR(I("define i32 @f(i32 %x) {\n %y = mul i32 %x, %x\n ret i32 %y\n}"))$f
#' table <- getInstructionTable(fun)
#' table
#' getInstructions(fun)[table$opcode == "mul"]
#' @export
getInstructionTable <- function(x, text = TRUE) {
  columns <- native(.Call(C_instruction_table, x, text))
  if (!text) columns$text <- NULL
  list2DF(columns)
}

instructionFrame <- function(x, ..., text = TRUE) getInstructionTable(x, text)

#' @export
as.data.frame.BasicBlock <- instructionFrame

#' @export
as.data.frame.Function <- instructionFrame

#' @export
as.data.frame.Module <- instructionFrame
