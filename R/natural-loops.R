loopAccessors <- local({
  one <- function(question) {
    force(question)
    function(loop) askLoop(loop, question)[[1L]]
  }
  several <- function(question) {
    force(question)
    function(loop) askLoop(loop, question)
  }
  ofBlock <- function(question) {
    force(question)
    function(loop, block) askLoop(loop, question, checkClass(block, "BasicBlock"))[[1L]]
  }
  flags <- c("isGuarded", "isRotatedForm", "isLoopSimplifyForm", "isAnnotatedParallel")
  defineAll(c(
    lapply(c(`names<-`(flags, flags), latch = "latch", preHeader = "preHeader"), one),
    getGuardBranch = one("guard"),
    getLatches = several("latches"),
    getExitBlocks = several("exitBlocks"),
    getExitingBlocks = several("exitingBlocks"),
    getLatchExitBlocks = several("nonLatchExitBlocks"),
    isLatch = ofBlock("isLatch"),
    isExiting = ofBlock("isExiting")
  ))
})

#' The loops of a function
#'
#' `getLoops()` finds the natural loops of a function: those that are entered through one block,
#' the header. A latch is a block that branches back to the header.
#'
#' | About | Functions of a `Loop` |
#' |---|---|
#' | Nesting | `depth()`, [getParent()], `subLoops()`, `contains()` |
#' | Its blocks | `getHeader()`, [getBlocks()], `getLoopBlocks()`, `numBlocks()` |
#' | The way in | `preHeader()`, [getPredecessor()], `isGuarded()`, `getGuardBranch()` |
#' | The way back | `latch()`, `getLatches()`, `isLatch(loop, block)`, `getIncomingAndBackEdge()` |
#' | The ways out | `getExitingBlocks()`, `isExiting(loop, block)`, `getExitEdges()` |
#' | Where they lead | `getExitBlocks()`; `getLatchExitBlocks()` for all but the latch's |
#' | Its form | `isLoopSimplifyForm()`, `isRotatedForm()`, `isAnnotatedParallel()` |
#' | Its counter | `getInductionVariable()`, `getBounds()`, `isCanonical()` |
#' | Its values | `isAuxInductionVariable()`, `isLoopInvariant()`, `hasLoopInvariantOperands()` |
#'
#' Counters are found only in loops of the form that
#' `Optimize(fun, pipeline = "mem2reg,loop-simplify,loop-rotate")` gives.
#'
#' Every answer is for the function as it is now, which must be valid IR. A `Loop` follows its
#' header through edits, and is stale once that block is erased or heads no loop.
#'
#' @param fun A `Function` with a body.
#' @param x For `getLoops()` and `getLoopInfo()` a function or any analysis of one; else a `Loop`.
#'   `getLoopBlocks()` and `numBlocks()` also take the result of `getIncomingAndBackEdge()`.
#' @param toplevel Whether to give the outermost loops only.
#' @param loop A `Loop`. `getLoopDepth()` also takes a `LoopInfo`, with a `block`.
#' @param loopInfo A `LoopInfo`.
#' @param block A `BasicBlock`.
#' @param y For `contains()` a block, instruction or loop. Otherwise like `se`, and optional.
#' @param se The result of `loopAnalysis()`, or its `scalarEvolution`. Without it
#'   `getInductionVariable()` finds only a counter that starts at 0 and steps by 1.
#' @param phi A `PHINode`.
#' @param val A value; for `hasLoopInvariantOperands()` an instruction.
#' @param all,... Unused.
#' @return `getLoops()` gives a list of loops, outer before inner. `loopAnalysis()` gives a list of
#'   `dominatorTree`, `loopInfo` and `scalarEvolution`. The outermost loop has depth 1, and a block
#'   outside all loops 0. `getBounds()` gives a list of `direction`, `predicate`, `initialValue`,
#'   `finalValue`, `stepValue` and `stepInstruction`. What a loop lacks is `NULL`.
#' @examples
#' fun <- parseIR(I(c(
#'   "define void @f(i32 %n) {", "entry: br label %body",
#'   "body: %i = phi i32 [0, %entry], [%next, %body]", "%next = add nsw i32 %i, 1",
#'   "%more = icmp slt i32 %next, %n", "br i1 %more, label %body, label %done",
#'   "done: ret void", "}"
#' )))$f
#' loop <- getLoops(fun)[[1]]
#' loop
#' getName(preHeader(loop))
#' getInductionVariable(loop)
#' getBounds(loop)$finalValue
#' @eval rdFamily(loopAccessors)
#' @eval rdCompatibility()
#' @export
getLoops <- function(x, toplevel = FALSE, ...) {
  loops <- lapply(native(.Call(C_loop_headers, analysed(x))), asLoop)
  if (checkFlag(toplevel)) Filter(function(loop) depth(loop) == 1L, loops) else loops
}

#' @rdname getLoops
#' @export
getLoopInfo <- function(x, ...) analysisOf(x, "LoopInfo")

#' @rdname getLoops
#' @export
loopAnalysis <- function(fun) {
  classes <- c(
    dominatorTree = "DominatorTree", loopInfo = "LoopInfo", scalarEvolution = "ScalarEvolution"
  )
  structure(lapply(classes, analysisOf, fun = fun), class = c("LoopAnalysisElements", "list"))
}

#' @rdname getLoops
#' @export
getLoopFor <- function(loopInfo, block) asLoop(native(.Call(C_loop_for, analysed(loopInfo), block)))

#' @rdname getLoops
#' @export
depth <- function(loop) as.integer(askLoop(loop, "depth")[[1L]])

#' @rdname getLoops
#' @export
getLoopDepth <- function(loop, block = NULL, ...) {
  if (!inherits(loop, "Loop")) loop <- getLoopFor(loop, block)
  if (is.null(loop)) 0L else depth(loop)
}

#' @rdname getLoops
#' @export
subLoops <- function(loop) lapply(askLoop(loop, "subLoops"), asLoop)

#' @rdname getLoops
#' @export
contains <- function(x, y, ...) {
  askLoop(x, "contains", checkClass(y, c("BasicBlock", "Instruction", "Loop")), "x")[[1L]]
}

#' @rdname getLoops
#' @export
getHeader <- function(x, ...) askLoop(x, "blocks", argument = "x")[[1L]]

#' @rdname getLoops
#' @export
getLoopBlocks <- function(x, all = FALSE, ...) {
  if (inherits(x, "LoopIncomingAndBackEdge")) x <- loopOfEdges(x)
  askLoop(x, "blocks", argument = "x")
}

# The back edge may leave from a loop within the one that it closes.
loopOfEdges <- function(edges) {
  latch <- checkClass(edges$backedge, "BasicBlock", "x$backedge")
  loop <- getLoopFor(functionOf(latch), latch)
  while (!is.null(loop) && !identical(getIncomingAndBackEdge(loop), edges)) loop <- getParent(loop)
  if (is.null(loop)) abortLLVM("LLVMStaleHandleError", "`x` no longer holds the edges of a loop.")
  loop
}

#' @rdname getLoops
#' @export
numBlocks <- function(x, ...) length(getLoopBlocks(x))

#' @rdname getLoops
#' @export
getExitEdges <- function(loop) {
  ends <- askLoop(loop, "exitEdges")
  lapply(seq_len(length(ends) / 2L), function(edge) ends[2L * edge - 1:0])
}

#' @rdname getLoops
#' @export
getIncomingAndBackEdge <- function(loop) {
  blocks <- askLoop(loop, "headerEdges")
  if (length(blocks) > 0L) {
    names(blocks) <- c("incoming", "backedge")
    structure(blocks, class = c("LoopIncomingAndBackEdge", "list"))
  }
}

#' @rdname getLoops
#' @export
isLoopInvariant <- function(loop, val) {
  askLoop(loop, "isInvariant", checkClass(val, "Value"))[[1L]]
}

#' @rdname getLoops
#' @export
hasLoopInvariantOperands <- function(loop, val) {
  askLoop(loop, "hasInvariantOperands", checkClass(val, "Instruction"))[[1L]]
}

#' @rdname getLoops
#' @export
getInductionVariable <- function(loop, se = NULL, ...) {
  checkEvolution(se)
  askLoop(loop, if (is.null(se)) "canonicalVariable" else "inductionVariable")[[1L]]
}

#' @rdname getLoops
#' @export
isAuxInductionVariable <- function(loop, phi, se = NULL) {
  checkEvolution(se)
  askLoop(loop, "isAuxiliary", phi)[[1L]]
}

#' @rdname getLoops
#' @export
isCanonical <- function(x, y = NULL, ...) {
  checkEvolution(y)
  askLoop(x, "isCanonical", argument = "x")[[1L]]
}

#' @rdname getLoops
#' @export
getBounds <- function(x, y = NULL, ...) {
  checkEvolution(y)
  found <- askLoop(x, "bounds", argument = "x")
  if (length(found) > 0L) {
    list(
      direction = namedCode(found[[1L]], c("Increasing", "Decreasing", "Unknown")),
      predicate = ICmpInst.Predicate[match(found[[2L]], ICmpInst.Predicate)],
      initialValue = found[[3L]], finalValue = found[[4L]], stepValue = found[[5L]],
      stepInstruction = found[[6L]]
    )
  }
}

# A loop is its header's handle under another class. The questions are in ir/shim/flow.cpp.
asLoop <- function(header) if (!is.null(header)) withClass(header, "Loop")

askLoop <- function(loop, question, value = NULL, argument = "loop") {
  native(.Call(C_ask_loop, checkClass(loop, "Loop", argument), question, value))
}

checkEvolution <- function(se) {
  if (!is.null(se) && !inherits(se, "LoopAnalysisElements")) {
    checkClass(se, "ScalarEvolution", deparse(substitute(se)))
  }
}

setMethod("getBlocks", "Loop", function(x, ...) getLoopBlocks(x))
setMethod("getParent", "Loop", function(x, ...) asLoop(askLoop(x, "parent")[[1L]]))
setMethod("getPredecessor", "Loop", function(x, ...) askLoop(x, "predecessor")[[1L]])

setAs("Function", "LoopAnalysisElements", function(from) loopAnalysis(from))
setAs("Function", "LoopInfo", function(from) getLoopInfo(from))
setAs("DominatorTree", "LoopInfo", function(from) getLoopInfo(from))
setAs("LoopAnalysisElements", "DominatorTree", function(from) from$dominatorTree)
setAs("LoopAnalysisElements", "LoopInfo", function(from) from$loopInfo)
setAs("LoopAnalysisElements", "ScalarEvolution", function(from) from$scalarEvolution)
