product <- list(
  original = "[n] -> { S[i, j, k] -> [i, j, k] : 1 <= i, j, k <= n }",
  reads = "{ S[i, j, k] -> A[i, k]; S[i, j, k] -> B[k, j]; S[i, j, k] -> C[i, j] }",
  writes = "{ S[i, j, k] -> C[i, j] }"
)

test_that("a schedule is accepted just when brute force finds no broken dependence", {
  set.seed(5)
  verdicts <- vapply(1:60, function(trial) {
    program <- randomLoopProgram(c("i", "j"), 3L)
    changed <- lapply(program, function(s) {
      s$times[[sample(3L, 1L)]] <- randomAffine(s$names, c(0, 1, 1, -1))
      if (trial %% 2L) s$times <- c(program$S$times[[1L]], s$times)
      s
    })
    if (trial %% 3L == 0L) {
      changed <- Map(
        function(s, old) replace(s, "times", list(c(old$times[1:2], s$times))), changed, program
      )
    }
    old <- enumerateProgram(program)
    touches <- Reduce(`|`, lapply(old[c("write", "x", "y")], outer, old$write, "=="))
    rank <- enumerateProgram(changed)$rank
    broken <- (touches | t(touches)) & outer(old$rank, old$rank, "<") & outer(rank, rank, ">=")
    dimnames(broken) <- list(old$label, old$label)

    outcome <- tryCatch(
      scheduleProgram(program, schedule = timeMaps(changed)), LLVMArgumentError = identity
    )
    if (any(broken)) {
      expect_true(broken[outcome$source, outcome$sink])
    } else {
      expect_s3_class(outcome, "LoopSchedule")
    }
    any(broken)
  }, NA)
  expect_gt(min(sum(verdicts), sum(!verdicts)), 5L)
})

test_that("found schedules compute what the original order does", {
  set.seed(6)
  for (trial in 1:18) {
    names <- c("i", "j", if (trial %% 2L == 0L) "k")
    program <- randomLoopProgram(names, if (length(names) == 2L) 9L else 5L)
    steps <- enumerateProgram(program)
    expected <- start <- sample(1000L, 288L)
    for (at in order(steps$rank)) {
      value <- 3L * expected[[steps$x[[at]]]] + expected[[steps$y[[at]]]] + 1L
      expected[[steps$write[[at]]]] <- value %% 1024L
    }

    r <- openRoutine(VoidType, list(A = Int32PtrType, B = Int32PtrType))
    views <- lapply(list(A = r$p$A, B = r$p$B), arrayView, dim = c(12, 12))
    statements <- lapply(program, function(s) {
      function(ir, ...) {
        at <- function(text) {
          createIndexExpr(ir, str2lang(text), c(views, stats::setNames(list(...), s$names)))
        }
        value <- at(
          sprintf(
            "(3 * %s + %s + 1) %%%% 1024", elementText(s$reads[[1L]]), elementText(s$reads[[2L]])
          )
        )
        createStore(
          ir, createTrunc(ir, value, Int32Type), at(sprintf("addressOf(%s)", elementText(s$write)))
        )
      }
    })
    schedule <- scheduleProgram(program, tile = list(c(4, 3), NULL, "auto")[[trial %% 3L + 1L]])
    createLoopNest(r$ir, schedule, list(), statements, noalias = TRUE, parallel = trial > 9L)
    createReturn(r$ir)
    ran <- .llvm(r$fun, A = start[1:144], B = start[145:288], .all = TRUE)$inputs
    expect_identical(c(ran$A, ran$B), expected)
  }
})

test_that("there is an order even where isl's scheduler finds none", {
  schedule <- scheduleLoops(
    sprintf("{ %s[i, j, k] -> [i, j, %d, k] : 0 <= i, j, k < 5 }", c("S", "T"), 1:2),
    reads = "{ S[i, j, k] -> B[k + 1, j + 3]; S[i, j, k] -> B[i + 2, i + 1] }",
    writes = "{ S[i, j, k] -> B[i + 3, k + 2]; T[i, j, k] -> B[k + 2, k + 2] }", tile = 2
  )
  expect_length(unique(nestOrder(schedule)[[1L]]), 250L)
})

test_that("a product runs down columns, in tiles, and prints so", {
  expect_identical(format(do.call(scheduleLoops, c(product, list(tile = c(16, 32, 64))))), c(
    "for (j_tile in seq(1, n, by = 16)) {  # parallel",
    "  for (k_tile in seq(1, n, by = 32)) {",
    "    for (i_tile in seq(1, n, by = 64)) {  # parallel",
    "      for (j in j_tile:min(n, j_tile + 15)) {  # parallel",
    "        for (k in k_tile:min(n, k_tile + 31)) {",
    "          for (i in i_tile:min(n, i_tile + 63)) {  # parallel",
    "            S(i, j, k)",
    paste0(strrep("  ", 5:0), "}")
  ))
})

test_that("every form of the product gives the same bits, at every size", {
  tiled <- unserialize(serialize(do.call(scheduleLoops, c(product, tile = 6)), NULL))
  given <- do.call(scheduleLoops, c(product, schedule = "{ S[i, j, k] -> [k, -j, i] }", tile = 5))
  routines <- list(
    productRoutine(product$original, FALSE), productRoutine(tiled, FALSE),
    productRoutine(tiled, TRUE), productRoutine(given, TRUE)
  )
  set.seed(1)
  for (n in c(1:7, 23L)) {
    a <- matrix(stats::rnorm(n * n), n)
    b <- matrix(stats::rnorm(n * n), n)
    results <- lapply(
      routines, function(r) .llvm(r$fun, A = a, B = b, C = 0 * a, n = n, .all = TRUE)$inputs$C
    )
    expect_equal(c(results[[1L]]), c(a %*% b))
    expect_identical(unique(results), results[1L])
  }
})

test_that("LLVM is told about overlap and parallel loops only on a promise", {
  schedule <- do.call(scheduleLoops, product)
  hints <- c("!alias.scope", "!noalias", "llvm.loop.parallel_accesses")
  hasHints <- function(r) {
    vapply(hints, grepl, NA, paste(as(r$module, "character"), collapse = ""), fixed = TRUE)
  }
  expect_false(any(hasHints(productRoutine(schedule, FALSE))))
  promised <- productRoutine(schedule, TRUE)
  expect_true(all(hasHints(promised)))
  Optimize(promised$module, level = 3)
  expect_match(irText(promised), "fmul <[0-9]+ x double>")
  expect_false(grepl("memcheck", irText(promised)))
})

test_that("maps that disagree are named", {
  refused <- function(message, original = "[n] -> { S[i, j] -> [i, j] : 1 <= i, j <= n }",
                      reads = "{ S[i, j] -> A[i - 1, j + 1] }", writes = "{ S[i, j] -> A[i, j] }",
                      ...) {
    expect_error(scheduleLoops(original, reads, writes, ...), message, class = "LLVMArgumentError")
  }
  refused(
    "from `S` to `S`: S\\[.+\\] must run before S\\[.+\\] when n = ",
    schedule = "{ S[i, j] -> [j, i] }"
  )
  refused("Tiling the schedule breaks", schedule = "{ S[i, j] -> [i, j] }", tile = 4)
  refused("gives no time to S\\[1, 1\\]", schedule = "{ S[i, j] -> [i, j] : i + j > 2 }")
  refused("`reads` names `R`", reads = "{ R[i, j] -> A[i, j] }")
  refused("wrong number of indices for the statement `S`", reads = "{ S[i] -> A[i, i] }")
  refused("wrong number of subscripts for the array `A`", reads = "{ S[i, j] -> A[i] }")
  refused("`writes` must name each array", writes = "{ S[i, j] -> [i, j] }")
  refused("same time", original = "{ S[i, j] -> [i + j] : 1 <= i, j <= 9 }")
  refused("unbounded", original = "{ S[i, j] -> [i, j] }")
  refused("`tile`", tile = 0)
})

test_that("a problem whose operations are slow stops at the limit on time", {
  skip_if_not(Sys.getenv("LLVMR_LONG_TESTS") == "true")
  time <- system.time(expect_error(
    scheduleLoops(
      "[n] -> { S[i, j, k] -> [i, j, k] : 0 <= i, j, k <= n }",
      reads = "{ S[i, j, k] -> A[(13i + 7j) mod 17, floor((j + 5k) / 9)] }",
      writes = "{ S[i, j, k] -> A[(i + 3k) mod 19, floor((j + 7i) / 4)] }"
    ),
    class = "LLVMLimitError"
  ))
  expect_lt(time[["user.self"]], 15)
})
