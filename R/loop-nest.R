#' Loops and loop nests
#'
#' `createLoop()` emits one counted loop. `createLoopNest()` emits whatever
#' loops and guards it takes to visit a set of iterations in a given order.
#' Both need the builder to be at the end of an unfinished block, and leave it
#' after the loops.
#'
#' @section Maps:
#' A schedule is a map in the notation of isl, the integer set library:
#'
#' ```
#' [n] -> { S[i, j] -> [j, i] : 1 <= j <= i <= n }
#' ```
#'
#' `[n]` declares the parameters, which `ids` binds. The statement `S` runs once
#' for each `i` and `j` that meet the constraints after the colon. `[j, i]` is
#' its time. Times are ordered as words in a dictionary, so `j` is the outer
#' loop here. Shorter times are padded with zeros, and ties run in any order.
#'
#' Separate several statements with `;`, or give a vector of maps. Times and
#' constraints are sums of variables times constants, and may use `floor(i / 4)`,
#' `i mod 4`, `min()`, `max()`, `and`, `or`, `not` and `exists`. Loops count in
#' i64, and their bounds are assumed not to overflow.
#'
#' A map may have 65,536 characters, 64 levels of brackets and 64 elements in a
#' tuple. isl stops with an `LLVMLimitError` after 500,000 operations on reading
#' a map, and after 20 million, or 10 seconds of processor time, on a problem.
#'
#' @section Statements:
#' A statement is an R function that emits IR. It is given the builder and then
#' an i64 Value for each index. It runs once for each place where the statement
#' appears in the loops, which may be many or none. It may add blocks and loops
#' of its own: the nest goes on from wherever it leaves the builder. To carry a
#' value between iterations, use [createLocalVariable()] before the loops. A
#' variable that a statement makes lasts for one turn, as in C, and takes no
#' more stack at the next.
#'
#' If a statement raises an error, the nest is removed from the function, and
#' the builder is put back where it was.
#'
#' @section Threads:
#' With `parallel = TRUE`, each loop that the schedule prints with `# parallel`,
#' and that lies in no other such loop, shares its turns among threads. A run of
#' the loop that is too short to gain stays on R's thread, and so does a loop
#' within one that has the threads already. The results do not depend on the
#' number of threads, provided that `reads` and `writes` were complete, that the
#' arrays do not overlap, and that no fast-math flag lets LLVM round as it likes.
#'
#' `options(llvmr.threads = n)` sets the most threads, up to 256, and is read
#' each time that a loop runs. The default is the cores that the process may use,
#' but no more than `OMP_THREAD_LIMIT`, 2 under `R CMD check`, and 1 in a forked
#' child such as those of [parallel::mclapply()].
#'
#' Each thread has its own copy of the variables that a statement makes, on a
#' stack of 16 MB. Variables from before the nest are shared. The nest is refused
#' with an `LLVMUnsupportedError` if a statement in such a loop:
#'
#' - may return, or branch out of the loops;
#' - writes to the same place at every turn, or calls a function that writes to a
#'   global variable;
#' - may reach R, whose API has one thread. That includes checks of bounds or of
#'   overflow, and Rmath's functions, which may warn.
#'
#' A statement may call intrinsics, C's maths library, `malloc()` and `memcpy()`
#' and their kin, finished functions of the module that keep to these rules, and
#' declared functions that you have given the attribute `ReadNone` or
#' `ArgMemOnly`.
#'
#' The loop is moved to an internal function of the module. The module refers
#' weakly to `llvmr_share_loop`, so linked away from llvmr it runs on one thread.
#'
#' @param builder An [IRBuilder].
#' @param schedule A map, or the result of [scheduleLoops()].
#' @param ids A named list that binds the parameters to integer Values or whole
#'   R numbers.
#' @param statements A named list with a function for each statement.
#' @param noalias `TRUE` promises that the statements never reach one element
#'   through two different pointers, unless they only read it. With a schedule
#'   from [scheduleLoops()], it also promises that `reads` and `writes` were
#'   complete. LLVM is then told which loops carry no dependence, and outer
#'   loops are unrolled into the innermost where that saves loads and stores.
#'   The promise helps for pointers that were computed before the nest.
#' @param parallel `TRUE` runs parallel loops on several threads. It needs a
#'   schedule from [scheduleLoops()].
#' @param from,to The first value and the limit, as integer Values or whole R
#'   numbers. Unlike `from:to`, a loop that starts past its limit does not run.
#' @param body A function of the builder and the counter.
#' @param by The step: a whole R number other than 0.
#' @return The builder, invisibly.
#' @seealso [createIndexExpr()], and `vignette("loops", "llvmr")`.
#' @examples
#' fun <- Function("mirror", VoidType, list(x = DoublePtrType, n = Int32Type), Module("loops"))
#' p <- getParameters(fun)
#' ir <- IRBuilder(Block(fun))
#' x <- arrayView(p$x, list(p$n, p$n))
#'
#' createLoop(ir, 1, p$n, function(ir, i) {
#'   createStore(ir, 0, createIndexExpr(ir, quote(addressOf(x[i, i])), list(x = x, i = i)))
#' })
#' createLoopNest(
#'   ir, "[n] -> { copy[i, j] -> [j, i] : 1 <= j < i <= n }", list(n = p$n),
#'   list(copy = function(ir, i, j) {
#'     at <- function(expr) createIndexExpr(ir, expr, list(x = x, i = i, j = j))
#'     createStore(ir, at(quote(x[i, j])), at(quote(addressOf(x[j, i]))))
#'   })
#' )
#' createReturn(ir)
#'
#' .llvm(fun, x = matrix(as.double(1:9), 3), n = 3L, .all = TRUE)$inputs$x
#' @export
createLoopNest <- function(builder, schedule, ids = list(), statements, noalias = FALSE,
                           parallel = FALSE) {
  if (!is.list(statements) || length(statements) != sum(nzchar(unique(names(statements))))) {
    abortArgument("statements", "a list of functions with distinct names", statements)
  }
  nest <- native(.Call(C_begin_loop_nest, builder, schedule, ids, noalias, parallel))
  fillNest(builder, nest, statements, noalias)
}

#' @rdname createLoopNest
#' @export
createLoop <- function(builder, from, to, body, by = 1) {
  counter <- if (is.function(body)) setdiff(names(formals(body))[-1L], "...")
  nest <- native(.Call(C_begin_loop, builder, from, to, by, c(counter, "i")[[1L]]))
  fillNest(builder, nest, list(body = body), noalias = FALSE)
}

# The native code has left a gap for each statement, and has returned: an error in a statement
# jumps over no Rust frame.
fillNest <- function(builder, nest, statements, noalias) {
  finished <- FALSE
  # These fail only if a statement erased the blocks, and then its own error must stand.
  on.exit(if (!finished) {
    .Call(C_abandon_nest, nest$before, nest$entry)
    .Call(C_move_builder, builder, nest$before)
  })

  for (gap in nest$gaps) checkStatement(statements[[gap$statement]], gap)
  for (gap in nest$gaps) {
    setInsertPoint(builder, gap$block)
    callStatement(statements[[gap$statement]], builder, gap$indices)
    native(.Call(C_close_gap, builder, gap$after))
  }
  native(.Call(C_finish_nest, builder, nest, noalias))
  finished <- TRUE
  invisible(builder)
}

# Passes the arguments by reference to their variables, which keeps tracebacks readable.
callStatement <- function(statement, builder, indices) {
  arguments <- lapply(seq_along(indices), function(at) bquote(indices[[.(at)]]))
  eval(as.call(c(quote(statement), quote(builder), arguments)))
}

checkStatement <- function(statement, gap) {
  count <- length(gap$indices)
  parameters <- if (is.function(statement)) names(formals(statement))
  if (length(parameters) > count || "..." %in% parameters) return(invisible())
  problem <- if (is.null(statement)) "is missing: it must be" else "must be"
  abortLLVM(
    "LLVMArgumentError",
    sprintf(
      "The statement `%s` %s a function of the builder and %d %s.",
      gap$statement, problem, count, ngettext(count, "index", "indices")
    ),
    statement = gap$statement
  )
}
