cells <- function(reads = "{ S[i, j] -> A[i, j] }") {
  scheduleLoops("[n] -> { S[i, j] -> [j, i] : 1 <= i, j <= n }", reads, "{ S[i, j] -> C[i, j] }")
}

# A routine that sets each cell of C to `value(ir, at)`, in parallel.
cellRoutine <- function(value, schedule = cells()) {
  set <- function(ir, at) createStore(ir, value(ir, at), at("addressOf(C[i, j])"))
  squareRoutine(schedule, c("i", "j"), list(S = set), parallel = TRUE)
}

declare <- function(ir, name, result = DoubleType, parameters = list(DoubleType)) {
  Function(name, result, parameters, getModule(ir))
}

# Adds up A[i, 1:j] in a variable of its own.
runningSum <- function(ir, at) {
  total <- createLocalVariable(ir, DoubleType, "total")
  createStore(ir, 0, total)
  createLoop(ir, 1, at("j"), function(ir, k) {
    # This one is moved to the function's entry as soon as the inner loop is finished.
    term <- createLocalVariable(ir, DoubleType, "term")
    ids <- list(row = at("addressOf(A[i, 1])"), k = k, n = at("n"))
    createStore(ir, createIndexExpr(ir, quote(row[(k - 1) * n + 1]), ids), term, volatile = TRUE)
    sum <- binOp(ir, FAdd, createLoad(ir, total), createLoad(ir, term, TRUE))
    createStore(ir, sum, total, volatile = TRUE)
  })
  createLoad(ir, total)
}

runningSumsInR <- function(a) {
  for (j in seq_len(ncol(a))[-1L]) a[, j] <- a[, j - 1L] + a[, j]
  a
}

test_that("a product has the bits of plain R on any number of threads", {
  product <- matrixProduct()
  set.seed(1)
  a <- randomSquare(150L)
  b <- randomSquare(150L)
  expected <- productInR(a, b, a)
  for (tile in list(NULL, c(7, 16, 64))) {
    for (noalias in c(FALSE, TRUE)) {
      r <- product$routine(product$schedule(tile = tile), noalias = noalias, parallel = TRUE)
      for (threads in c(7, 1, 2, 16)) {
        withr::local_options(llvmr.threads = threads)
        expect_identical(runSquares(r, a, b), expected)
      }
      expect_identical(runSquares(r, matrix(2), matrix(3)), matrix(8))
    }
  }
})

test_that("each thread has its own copy of a statement's variables", {
  r <- cellRoutine(runningSum, cells("{ S[i, j] -> A[i, k] }"))
  expect_false(grepl("alloca", irText(r)))
  withr::local_options(llvmr.threads = 5)
  a <- randomSquare(200L)
  expect_identical(runSquares(r, a), runningSumsInR(a))
})

test_that("a statement can read outer variables, and call the maths library and its module", {
  r <- openRoutine(VoidType, list(A = DoublePtrType, C = DoublePtrType, n = Int32Type))
  twice <- openRoutine(DoubleType, list(x = DoubleType), "twice", r$module)
  createReturn(twice$ir, binOp(twice$ir, FMul, twice$p$x, 2))
  shift <- createLocalVariable(r$ir, DoubleType)
  createStore(r$ir, 0.5, shift)
  views <- lapply(r$p[c("A", "C")], arrayView, dim = list(r$p$n, r$p$n))
  set <- function(ir, i, j) {
    at <- function(expr) createIndexExpr(ir, expr, c(views, i = i, j = j))
    x <- createCall(ir, twice$fun, binOp(ir, FAdd, at(quote(A[i, j])), createLoad(ir, shift)))
    createStore(ir, createCall(ir, declare(ir, "tanh"), x), at(quote(addressOf(C[i, j]))))
  }
  # The second nest finds the names of the first taken.
  for (nest in 1:2) createLoopNest(r$ir, cells(), list(n = r$p$n), list(S = set), parallel = TRUE)
  createReturn(r$ir)
  withr::local_options(llvmr.threads = 4)
  a <- randomSquare(150L)
  result <- .llvm(r$fun, A = a, C = a, n = 150L, .all = TRUE)$inputs$C
  expect_identical(c(result), c(tanh(2 * (a + 0.5))))
})

test_that("a parallel nest within a parallel nest gives the same result", {
  r <- openRoutine(VoidType, list(x = DoublePtrType, n = Int32Type))
  x <- arrayView(r$p$x, list(r$p$n, r$p$n))
  line <- scheduleLoops("[n] -> { S[i] -> [i] : 1 <= i <= n }", NULL, "{ S[i] -> X[i] }")
  each <- function(ir, body) {
    createLoopNest(ir, line, list(n = r$p$n), list(S = body), parallel = TRUE)
  }
  each(r$ir, function(ir, j) {
    each(ir, function(ir, i) {
      cell <- createIndexExpr(ir, quote(addressOf(x[i, j])), list(x = x, i = i, j = j))
      createStore(ir, createCall(ir, declare(ir, "sin"), createLoad(ir, cell)), cell)
    })
  })
  createReturn(r$ir)
  withr::local_options(llvmr.threads = 4)
  a <- randomSquare(1100L)
  expect_identical(c(.llvm(r$fun, x = a, n = 1100L, .all = TRUE)$inputs$x), c(sin(a)))
})

test_that("a parallel loop within a sequential one keeps the dependences between their turns", {
  schedule <- scheduleLoops(
    "[n] -> { S[i, j] -> [j, i] : 2 <= i, j <= n }",
    "{ S[i, j] -> C[i - 1, j - 1]; S[i, j] -> A[i, 1] }", "{ S[i, j] -> C[i, j] }",
    schedule = "{ S[i, j] -> [j, i] }"
  )
  set <- function(ir, at) {
    createStore(ir, binOp(ir, FAdd, at("C[i - 1, j - 1]"), at("A[i, 1]")), at("addressOf(C[i, j])"))
  }
  expected <- a <- randomSquare(100L)
  for (j in 2:100) expected[-1L, j] <- expected[-100L, j - 1L] + a[-1L, 1L]
  # Were the outer loop jammed, the inner would no longer be parallel.
  for (parallel in c(FALSE, TRUE)) {
    r <- squareRoutine(schedule, c("i", "j"), list(S = set), noalias = TRUE, parallel = parallel)
    expect_identical(runSquares(r, a), expected)
  }
})

test_that("the module verifies, optimises, and runs after it is written and read", {
  r <- cellRoutine(runningSum, cells("{ S[i, j] -> A[i, k] }"))
  expect_true(verifyModule(r$module))
  file <- withr::local_tempfile(fileext = ".bc")
  writeBitcode(r$module, file)
  a <- randomSquare(100L)
  expect_identical(runSquares(list(fun = readBitcode(file)$routine), a), runningSumsInR(a))

  Optimize(r$module, level = 3)
  expect_identical(runSquares(r, a), runningSumsInR(a))
  expect_match(moduleText(r), "declare extern_weak void @llvmr_share_loop")
  # So R need not copy the array that is only read.
  expect_match(moduleText(r), "@routine\\(ptr [^,]*readonly")
})

test_that("what cannot run on other threads is refused, and the function is left as it was", {
  r <- openRoutine(VoidType, list(C = DoublePtrType, n = Int32Type, f = pointerType(Int8Type)))
  total <- createLocalVariable(r$ir, DoubleType, "total")
  away <- Block(r$fun, "away")
  createReturn(IRBuilder(away))
  random <- declare(r$ir, "unif_rand", parameters = list())
  drawing <- openRoutine(DoubleType, name = "drawing", module = r$module)
  createReturn(drawing$ir, createCall(drawing$ir, random))
  counting <- openRoutine(VoidType, name = "counting", module = r$module)
  createStore(counting$ir, 1, createGlobalVariable("count", r$module, val = 0))
  createReturn(counting$ir)
  before <- irText(r)
  defined <- function() lengths(gregexpr("\ndefine ", moduleText(r)))
  refused <- function(pattern, statement, schedule = cells(), class = "LLVMUnsupportedError") {
    expect_error(
      createLoopNest(r$ir, schedule, list(n = r$p$n), list(S = statement), parallel = TRUE),
      pattern, class = class
    )
    expect_identical(irText(r), before)
    expect_identical(defined(), 3L)
  }
  refused("`S` .* it calls `unif_rand`", function(ir, ...) createCall(ir, random))
  refused("`drawing`, which calls `unif_rand`", function(ir, ...) createCall(ir, drawing$fun))
  refused("global variable `count`", function(ir, ...) createCall(ir, counting$fun))
  refused("not finished", function(ir, ...) createCall(ir, r$fun, r$p$C, r$p$n, r$p$f))
  refused("calls a pointer", function(ir, ...) {
    createCall(ir, r$p$f, .type = getFunctionType(random))
  })
  refused("may leave", function(ir, ...) createReturn(ir))
  refused("may leave", function(ir, ...) createBranch(ir, away))
  refused("every turn writes .* `total`", function(ir, ...) createStore(ir, 1, total))
  refused("may raise an R error", function(ir, i, j) {
    createIndexExpr(ir, quote(x[i]), list(x = arrayView(r$p$C, list(r$p$n), check = TRUE), i = i))
  })
  refused("scheduleLoops", function(ir, ...) NULL, cells()$original, "LLVMArgumentError")
  expect_error(createLoopNest(r$ir, cells(), parallel = NA, statements = list()), "`parallel`")
  createReturn(r$ir)
  expect_true(verifyModule(r$module))
})

test_that("a nest without a parallel loop runs as it is, whatever it calls", {
  schedule <- scheduleLoops("[n] -> { S[i] -> [i] : 1 <= i <= n }", NULL, "{ S[i] -> count[] }")
  order <- visitOrder(function(ir, n, visit) {
    createLoopNest(ir, schedule, list(n = n), list(S = visit("S")), parallel = TRUE)
  }, 3L)
  expect_identical(order[[1L]], paste("S", 1:3))
})
