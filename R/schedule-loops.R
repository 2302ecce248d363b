#' Reorder and tile loops safely
#'
#' `scheduleLoops()` works out which iterations depend on each other, and gives
#' an order that keeps those dependences, for [createLoopNest()]. Every array
#' element is then read and written in its original order, so even
#' floating-point results stay the same.
#'
#' Without `schedule`, isl's scheduler fuses, splits and skews the loops until
#' as many as possible can be interchanged. They are then sorted so that the
#' innermost runs down columns and, where it can, carries no dependence. Only
#' loops that can be interchanged are tiled. In the rare case that isl finds no
#' order, the original one is kept.
#'
#' The maps are taken on trust. They must list everything that the statements
#' read and write, and arrays of different names must not overlap. A variable
#' that carries a value between iterations is an array of no subscripts,
#' `total[]`. Where a subscript is not known, leave it free: `S[i] -> A[k]` may
#' touch any element.
#'
#' @section Fitted tiles:
#' `tile = "auto"` chooses sizes from the caches and vector registers of this
#' machine and from how the accesses move, taking elements to be doubles. Loops
#' that reuse no memory are left whole.
#'
#' It also has `createLoopNest(noalias = TRUE)` keep blocks of sums in vector
#' registers, where a nest adds many terms to each of many elements, as products
#' and convolutions do. Operands that a block shares are copied into a panel on
#' the stack. These register tiles do not show in the printed loops, and each
#' statement is emitted some 40 times for them. Every sum keeps its order.
#'
#' @param original The iterations and their original order, as a map in the
#'   notation described under [createLoopNest()].
#' @param reads,writes Maps from iterations to the array elements that they
#'   read and write, or `NULL`. The first subscript varies fastest in memory, as
#'   in R.
#' @param schedule An order to check instead of finding one. It need not repeat
#'   the bounds. If it breaks a dependence, the error has an example in its
#'   message and in its fields `source` and `sink`.
#' @param tile The sizes of the tiles, from the outermost loop inwards as the
#'   result prints, recycled. `NULL` does not tile, and `"auto"` chooses.
#' @return An object of class `LoopSchedule`, which prints as loops. A range
#'   whose end is below its start is empty there, and `# parallel` marks a loop
#'   that carries no dependence. It is a plain list that can be saved, and its
#'   element `schedule` is the new map.
#' @seealso `vignette("loops", "llvmr")`
#' @examples
#' scheduleLoops(
#'   "[n] -> { S[i, j, k] -> [i, j, k] : 1 <= i, j, k <= n }",
#'   reads = "{ S[i, j, k] -> A[i, k]; S[i, j, k] -> B[k, j]; S[i, j, k] -> C[i, j] }",
#'   writes = "{ S[i, j, k] -> C[i, j] }",
#'   tile = 64
#' )
#'
#' # A running sum cannot be computed backwards.
#' try(scheduleLoops(
#'   "[n] -> { S[i] -> [i] : 2 <= i <= n }",
#'   reads = "{ S[i] -> x[i - 1]; S[i] -> x[i] }", writes = "{ S[i] -> x[i] }",
#'   schedule = "{ S[i] -> [-i] }"
#' ))
#' @export
scheduleLoops <- function(original, reads, writes, schedule = NULL, tile = NULL) {
  found <- native(.Call(C_schedule_loops, original, reads, writes, schedule, tile))
  problem <- list(version = 1L, original = original, reads = reads, writes = writes)
  structure(c(problem, found), class = "LoopSchedule")
}

#' @export
format.LoopSchedule <- function(x, ...) {
  if (length(x$loops) > 0L) x$loops else "# no iterations"
}

#' @export
print.LoopSchedule <- function(x, ...) {
  writeLines(format(x))
  invisible(x)
}
