nest <- function() {
  irModule(
    "define void @f(i32 %n, i1 %stop) {",
    "entry: %any = icmp sgt i32 %n, 0", "br i1 %any, label %before, label %done",
    "before: br label %outer",
    "outer: %i = phi i32 [0, %before], [%i1, %tail]", "%k = phi i32 [5, %before], [%k1, %tail]",
    "%fixed = mul i32 %n, 2", "br label %inner",
    "inner: %j = phi i32 [9, %outer], [%j1, %inner]", "%j1 = add nsw i32 %j, -2",
    "%again = icmp sgt i32 %j1, %i", "br i1 %again, label %inner, label %tail",
    "tail: %i1 = add nsw i32 %i, 1", "%k1 = add i32 %k, 3", "%more = icmp slt i32 %i1, %n",
    "br i1 %more, label %outer, label %after",
    "after: br label %done", "done: ret void", "}"
  )$f
}

test_that("dominance agrees with its definition on random graphs", {
  withr::local_seed(1)
  for (trial in 1:10) {
    to <- matrix(sample(2:7, 12, TRUE), 6)
    fun <- irModule(
      "define void @f(i1 %c) {",
      sprintf("b%d: br i1 %%c, label %%b%d, label %%b%d", 1:6, to[, 1], to[, 2]),
      "b7: ret void", "}"
    )$f
    reaches <- function(from, target, avoided) {
      seen <- setdiff(from, avoided)
      for (step in 1:7) seen <- union(seen, setdiff(to[seen[seen < 7], ], avoided))
      target %in% seen
    }
    b <- getBlocks(fun)
    pairs <- expand.grid(x = 1:7, y = 1:7)
    ask <- function(f) mapply(f, pairs$x, pairs$y)
    expect_identical(ask(\(x, y) dominates(b[[x]], b[[y]])), ask(\(x, y) !reaches(1, y, x)))
    if (all(vapply(1:7, reaches, NA, 7, 0))) {
      expect_identical(ask(\(x, y) postDominates(b[[x]], b[[y]])), ask(\(x, y) !reaches(y, 7, x)))
    }
  }
})

test_that("instructions and trees are taken too", {
  fun <- nest()
  b <- getBlocks(fun)
  expect_true(dominates(DominatorTree(fun), b$tail[[1]], b$tail[[2]]))
  expect_false(dominates(b$tail[[2]], b$tail[[1]]))
  expect_true(dominates(b$outer, b$tail[[1]]))
  expect_true(dominates(PostDominatorTree(fun), b$tail[[2]], b$tail[[1]]))
  expect_error(dominates(b$entry, getEntryBlock(nest())), class = "LLVMOwnerError")
  expect_error(dominates(b$entry, fun$n), class = "LLVMArgumentError")
})

test_that("a nest has its shape", {
  fun <- nest()
  b <- getBlocks(fun)
  loops <- getLoops(fun)
  outer <- loops[[1]]
  inner <- loops[[2]]
  expect_identical(sapply(loops, depth), 1:2)
  expect_identical(getLoops(loopAnalysis(fun), toplevel = TRUE), list(outer))
  expect_identical(subLoops(outer), list(inner))
  expect_identical(getParent(inner), outer)
  expect_null(getParent(outer))
  expect_identical(getLoopFor(as(fun, "LoopInfo"), b$inner), inner)
  expect_identical(getLoopDepth(getLoopInfo(DominatorTree(fun)), b$done), 0L)
  expect_identical(getBlocks(outer), list(b$outer, b$inner, b$tail))
  expect_identical(c(preHeader(outer), latch(outer)), c(b$before, b$tail))
  expect_identical(getHeader(outer), b$outer)
  expect_identical(getExitEdges(outer), list(list(b$tail, b$after)))
  expect_identical(getLatchExitBlocks(outer), list())
  expect_identical(getIncomingAndBackEdge(outer)$backedge, b$tail)
  expect_identical(getGuardBranch(outer), getTerminator(b$entry))
  expect_true(contains(outer, inner) && !contains(inner, outer) && contains(outer, b$tail[[1]]))
  expect_false(isLatch(inner, b$tail) || isExiting(inner, b$tail))
  expect_true(isLoopInvariant(inner, b$outer[["i"]]) && !isLoopInvariant(outer, b$outer[["i"]]))
  expect_true(hasLoopInvariantOperands(outer, b$outer[["fixed"]]))
  expect_output(show(inner), "depth 2: inner")
})

test_that("counters and bounds are found", {
  fun <- nest()
  b <- getBlocks(fun)
  analysis <- loopAnalysis(fun)
  se <- as(analysis, "ScalarEvolution")
  loops <- getLoops(analysis)
  expect_identical(lapply(loops, getInductionVariable), list(b$outer[["i"]], NULL))
  expect_identical(getInductionVariable(loops[[2]], se), b$inner[["j"]])
  expect_identical(sapply(loops, isCanonical, se), c(TRUE, FALSE))
  expect_true(isAuxInductionVariable(loops[[1]], b$outer[["k"]], se))
  bounds <- getBounds(loops[[2]], analysis)
  expect_identical(c(bounds$direction, bounds$predicate), c(Decreasing = 1L, ICMP_SGT = ICMP_SGT))
  expect_identical(c(getValue(bounds$initialValue), getValue(bounds$stepValue)), c(9L, -2L))
  expect_identical(bounds$finalValue, b$outer[["i"]])
})

test_that("answers follow changes to the function", {
  fun <- nest()
  info <- getLoopInfo(fun)
  loop <- getLoops(info)[[1]]
  extra <- Block(fun, "extra")
  expect_error(depth(loop), class = "ModuleVerificationError")
  createBr(IRBuilder(extra), getBlocks(fun)$done)
  expect_identical(depth(loop), 1L)
  Optimize(fun, level = 2)
  expect_length(getLoops(info), 0)
  expect_error(depth(loop), class = "LLVMStaleHandleError")
  expect_error(getLoops(Function("declared", VoidType)), class = "LLVMArgumentError")
})

test_that("a loop's two edges stand for the loop", {
  fun <- irModule(
    "define void @f(i1 %c, i32 %n) {", "entry: br label %outer", "outer: br label %inner",
    "inner: br label %both", "both: switch i32 %n, label %done [i32 0, label %inner",
    "  i32 1, label %outer]", "done: ret void }"
  )$f
  edges <- lapply(getLoops(fun), getIncomingAndBackEdge)
  blockNames <- function(x) sort(vapply(getLoopBlocks(x), getName, ""))
  expect_identical(lapply(edges, blockNames), list(c("both", "inner", "outer"), c("both", "inner")))
  expect_identical(numBlocks(edges[[1]]), 3L)
  bb <- getBlocks(fun)
  replaceUsesOfWith(getTerminator(bb$both), from = bb$outer, to = bb$done)
  expect_error(getLoopBlocks(edges[[1]]), class = "LLVMStaleHandleError")
})
