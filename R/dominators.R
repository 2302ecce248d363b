#' Dominators
#'
#' `x` dominates `y` if every path from the function's entry to `y` passes `x`, and post-dominates
#' it if every path from `y` to an exit does. A block dominates itself; an instruction dominates
#' neither itself nor its own block.
#'
#' A tree always answers for the function as it is now, which must be valid IR. The work is shared
#' between questions until the module changes, so asking without a tree is as fast.
#'
#' @param fun A `Function` with a body.
#' @param x,y Blocks or instructions of one function; or a tree, and then `y` and `z` are those.
#'   Given a `PostDominatorTree`, `dominates()` asks about post-dominance.
#' @param z See `x`.
#' @param ... Unused.
#' @return A tree, or `TRUE` or `FALSE`.
#' @seealso [getLoops()]
#' @examples
#' fun <- parseIR(I(c(
#'   "define void @f(i1 %c) {", "entry: br i1 %c, label %then, label %done",
#'   "then: br label %done", "done: ret void", "}"
#' )))$f
#' b <- getBlocks(fun)
#' dominates(b$entry, b$done)
#' dominates(DominatorTree(fun), b$then, b$done)
#' postDominates(b$done, b$then)
#' @eval rdCompatibility()
#' @export
DominatorTree <- function(fun, ...) analysisOf(fun, "DominatorTree")

#' @rdname DominatorTree
#' @export
PostDominatorTree <- function(fun, ...) analysisOf(fun, "PostDominatorTree")

#' @rdname DominatorTree
#' @export
dominates <- function(x, y, z, ...) {
  if (missing(z)) {
    return(native(.Call(C_dominates, NULL, x, y, FALSE)))
  }
  checkClass(x, c("DominatorTree", "PostDominatorTree"))
  native(.Call(C_dominates, x, y, z, inherits(x, "PostDominatorTree")))
}

#' @rdname DominatorTree
#' @export
postDominates <- function(x, y, z, ...) {
  if (missing(z)) {
    return(native(.Call(C_dominates, NULL, x, y, TRUE)))
  }
  dominates(checkClass(x, "PostDominatorTree"), y, z)
}

# An analysis is its function's handle under another class, so any one of them stands for the rest.
analysisOf <- function(fun, class) withClass(native(.Call(C_analysable, analysed(fun))), class)

analysed <- function(x) if (is.list(x) && inherits(x, "LoopAnalysisElements")) x$loopInfo else x

setAs("Function", "DominatorTree", function(from) DominatorTree(from))
