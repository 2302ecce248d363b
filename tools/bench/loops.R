# Scheduled loop nests against plain C loops at `clang -O3 -march=native`, and against OpenBLAS on
# one thread. A time is the least CPU time of several runs, taken in turns with its peers.
# For a row with threads it is the least elapsed time.

library(llvmr)

here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))

loadPeers <- function() {
  library <- tempfile(fileext = .Platform$dynlib.ext)
  compile <- function(...) {
    flags <- c("-O3", "-march=native", "-shared", "-fPIC", paste0("-I", R.home("include")))
    arguments <- shQuote(c(flags, file.path(here, "loops.c"), "-o", library, ...))
    system2(llvmr:::clangPath(), arguments, stderr = FALSE) == 0L
  }
  stopifnot(compile("-DOPENBLAS", "-lopenblas") || compile())
  dyn.load(library)
}

# Compiles a nest over square arrays into a function that changes them in place.
# `statements` holds functions of the builder and of `at()`, which emits an expression from text.
compileNest <- function(schedule, arrays, indices, statements, noalias = TRUE, parallel = FALSE) {
  types <- c(
    lapply(stats::setNames(nm = arrays), function(name) DoublePtrType), n = Int32Type, m = Int32Type
  )
  fun <- Function("nest", VoidType, types, Module("nest"))
  p <- getParameters(fun)
  ir <- IRBuilder(Block(fun))
  views <- lapply(stats::setNames(nm = arrays), function(name) arrayView(p[[name]], list(p$n, p$n)))
  bind <- function(statement) {
    function(ir, ...) {
      ids <- c(views, stats::setNames(list(...), indices))
      statement(ir, function(text) createIndexExpr(ir, str2lang(text), ids))
    }
  }
  createLoopNest(ir, schedule, list(n = p$n, m = p$m), lapply(statements, bind), noalias, parallel)
  createReturn(ir)
  engine <- ExecutionEngine(as(fun, "Module"))
  function(..., m = 0L) .llvm(fun, ..., n = nrow(..1), m = m, .ee = engine, .duplicate = FALSE)
}

# Each contender changes a copy of `start`. The first is the peer that the rest are compared with.
race <- function(title, start, contenders, runs = 5L) {
  results <- list()
  seconds <- replicate(runs, vapply(names(contenders), function(name) {
    results[[name]] <<- start + 0
    times <- system.time(contenders[[name]](results[[name]]), gcFirst = FALSE)
    if (endsWith(name, "threads")) times[["elapsed"]] else sum(times[1:2])
  }, 0))
  seconds <- apply(seconds, 1L, min)
  agreement <- function(result) {
    if (identical(result, results[[1L]])) return("identical")
    stopifnot(all.equal(result, results[[1L]]))
    "equal but for rounding"
  }
  cat("\n", title, "\n", sep = "")
  cat(sprintf(
    "  %-28s %7.3f s %6.2f x as fast  %s\n",
    names(contenders), seconds, seconds[[1L]] / seconds, vapply(results, agreement, "")
  ), sep = "")
  invisible(seconds)
}

randomSquare <- function(n) matrix(stats::runif(n * n), n)

# The nest `C[i, j] <- C[i, j] + x * y` over `domain`, in the order of `indices`.
compileSum <- function(domain, indices, x, y, tile, ...) {
  statement <- sprintf("S[%s]", toString(indices))
  schedule <- scheduleLoops(
    sprintf("[n, m] -> { %s -> [%s] : %s }", statement, toString(indices), domain),
    reads = sprintf("{ %s -> %s }", statement, c(x, y, "C[i, j]")),
    writes = sprintf("{ %s -> C[i, j] }", statement), tile = tile
  )
  compileNest(schedule, c("A", "B", "C"), indices, list(S = function(ir, at) {
    # clang fuses the product and the sum in this way too.
    fused <- Function("llvm.fmuladd.f64", DoubleType, rep(list(DoubleType), 3L), getModule(ir))
    createStore(ir, createCall(ir, fused, at(x), at(y), at("C[i, j]")), at("addressOf(C[i, j])"))
  }), ...)
}

benchProduct <- function(peers, n = 1000L) {
  product <- function(tile, ...) {
    run <- compileSum("1 <= i, j, k <= n", c("i", "j", "k"), "A[i, k]", "B[k, j]", tile, ...)
    function(result) run(a, b, result)
  }
  a <- randomSquare(n)
  b <- randomSquare(n)
  contenders <- list(
    "C, i j k" = function(result) .Call(peers$product, a, b, result),
    "scheduled" = product(NULL),
    "tiles of 32" = product(32),
    "tiles of 64, no promise" = product(64, noalias = FALSE),
    "tiles of 64" = product(64),
    "tiles of 128, 64, 512" = product(c(128, 64, 512)),
    "auto" = product("auto"),
    "auto, threads" = product("auto", parallel = TRUE)
  )
  if (is.loaded("blas", peers[["name"]])) {
    contenders$OpenBLAS <- function(result) .Call(peers$blas, a, b, result)
  }
  seconds <- race(sprintf("Matrix product, %d x %d (target: 4 x C)", n, n), 0 * a, contenders)
  if (!is.null(contenders$OpenBLAS)) {
    ratio <- seconds[["auto"]] / seconds[["OpenBLAS"]]
    cat(sprintf("  auto takes %.2f x the time of OpenBLAS (target: 1.5)\n", ratio))
  }
}

benchTranspose <- function(peers, n = 4000L) {
  transposition <- function(tile, ...) {
    schedule <- scheduleLoops(
      "[n] -> { S[i, j] -> [i, j] : 1 <= i, j <= n }",
      reads = "{ S[i, j] -> A[i, j] }", writes = "{ S[i, j] -> B[j, i] }", tile = tile
    )
    run <- compileNest(schedule, c("A", "B"), c("i", "j"), list(S = function(ir, at) {
      createStore(ir, at("A[i, j]"), at("addressOf(B[j, i])"))
    }), ...)
    function(result) run(a, result)
  }
  a <- randomSquare(n)
  race(sprintf("Transposition, %d x %d", n, n), 0 * a, list(
    "C, i j" = function(result) .Call(peers$transpose, a, result),
    "tiles of 64" = transposition(64),
    "auto" = transposition("auto"),
    "auto, threads" = transposition("auto", parallel = TRUE)
  ))
}

benchStencil <- function(peers, n = 3000L, steps = 20L) {
  neighbours <- c("i, j", "i - 1, j", "i + 1, j", "i, j - 1", "i, j + 1")
  relax <- function(from, to) {
    function(ir, at) {
      cells <- lapply(sprintf("%s[%s]", from, neighbours), at)
      total <- Reduce(function(x, y) binOp(ir, FAdd, x, y), cells)
      createStore(ir, binOp(ir, FMul, 0.2, total), at(sprintf("addressOf(%s[i, j])", to)))
    }
  }
  stencil <- function(tile, ...) {
    schedule <- scheduleLoops(
      sprintf(
        "[n, m] -> { %s[t, i, j] -> [t, %d, j, i] : 1 <= t <= m and 1 < i, j < n }",
        c("S", "T"), 0:1
      ),
      reads = sprintf("{ S[t, i, j] -> A[%1$s]; T[t, i, j] -> B[%1$s] }", neighbours),
      writes = "{ S[t, i, j] -> B[i, j]; T[t, i, j] -> A[i, j] }", tile = tile
    )
    statements <- list(S = relax("A", "B"), T = relax("B", "A"))
    run <- compileNest(schedule, c("A", "B"), c("t", "i", "j"), statements, ...)
    function(result) run(result, spare, m = steps)
  }
  grid <- randomSquare(n)
  spare <- grid + 0
  race(sprintf("Five-point stencil, %d x %d, %d double steps", n, n, steps), grid, list(
    "C, t j i" = function(result) .Call(peers$stencil, steps, spare, result),
    "skewed tiles of 64, 16, 512" = stencil(c(64, 16, 512)),
    "auto" = stencil("auto"),
    "auto, threads" = stencil("auto", parallel = TRUE)
  ))
}

# Other sums, against their untiled schedules.
benchOtherSums <- function() {
  compare <- function(title, n, ..., m = 0L) {
    a <- randomSquare(n)
    b <- randomSquare(n)
    runs <- list(
      "scheduled" = compileSum(..., tile = NULL),
      "tiles of 64" = compileSum(..., tile = 64),
      "auto" = compileSum(..., tile = "auto"),
      "auto, threads" = compileSum(..., tile = "auto", parallel = TRUE)
    )
    contenders <- lapply(runs, function(run) function(result) run(a, b, result, m = m))
    race(sprintf("%s, %d x %d", title, n, n), 0 * a, contenders, runs = 3L)
  }
  ijk <- c("i", "j", "k")
  compare("t(A) %*% B", 1000L, "1 <= i, j, k <= n", ijk, "A[k, i]", "B[k, j]")
  compare(
    "Lower half of A %*% t(A)", 1000L, "1 <= j <= i <= n and 1 <= k <= n", ijk, "A[i, k]", "A[j, k]"
  )
  compare(
    "Product with a triangle", 1000L, "1 <= i, j <= n and 1 <= k <= j", ijk, "A[i, k]", "B[k, j]"
  )
  compare(
    "Convolution with 7 x 7", 2000L, "1 <= i, j <= n - m and 1 <= p, q <= m",
    c("i", "j", "p", "q"), "A[i + p, j + q]", "B[p, q]", m = 7L
  )
}

set.seed(1)
peers <- loadPeers()
benchProduct(peers)
benchTranspose(peers)
benchStencil(peers)
benchOtherSums()
