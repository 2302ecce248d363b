test_that("random spaces are visited in the order that enumeration gives", {
  set.seed(5)
  sizes <- c(-4L, 0L, 3L, 6L)
  for (trial in 1:30) {
    indices <- list(S = c("i", "j"), T = if (trial %% 2L) "i" else c("i", "j"))
    parts <- Map(function(name, names, number) {
      bounds <- c(
        sprintf("%1$s >= -3 and %1$s <= n", names),
        replicate(sample(0:2, 1L), randomConstraint(names))
      )
      times <- c(replicate(trial %% 3L, randomTime(names)), number, sample(c(names, "0")[1:2]))
      list(name = name, names = names, bounds = paste(bounds, collapse = " and "), times = times)
    }, names(indices), indices, 1:2)
    schedule <- vapply(parts, function(part) {
      sprintf(
        "[n] -> { %s[%s] -> [%s] : %s }", part$name, toString(part$names), toString(part$times),
        part$bounds
      )
    }, "")
    expected <- lapply(sizes, function(n) {
      rows <- lapply(parts, function(part) {
        points <- cbind(
          expand.grid(lapply(stats::setNames(nm = part$names), function(name) -3:6)), n = n
        )
        points <- points[eval(islToR(part$bounds), points), ]
        labels <- do.call(paste, c(list(part$name), points[part$names], recycle0 = TRUE))
        list(labels = labels, times = timesOf(part$times, points))
      })
      c(rows$S$labels, rows$T$labels)[orderRows(rbind(rows$S$times, rows$T$times))]
    })
    expect_identical(nestOrder(schedule, sizes), expected, label = paste(schedule, collapse = " "))
  }
})

test_that("empty spaces, statements without indices and short times work", {
  expect_identical(nestOrder("{ S[i] -> [i] : 1 <= i <= 0 }"), list(character()))
  expect_identical(
    nestOrder("[n] -> { S[] -> [0]; T[i] -> [0, i] : i != 0 and -n <= i <= n }", 0:1),
    list("S", c("T -1", "S", "T 1"))
  )
  expect_identical(
    nestOrder("[n] -> { S[c0] -> [3c0] : n <= c0 <= n + 1 }", -1L), list(c("S -1", "S 0"))
  )
})

test_that("a parameter may have the name of one of isl's counters", {
  ran <- visitOrder(function(ir, n, visit) {
    createLoopNest(
      ir, "[c0] -> { S[i, j] -> [i + j, j] : 0 <= i, j < c0 }", list(c0 = n), list(S = visit("S"))
    )
  }, 2L)
  expect_identical(ran, list(c("S 0 0", "S 1 0", "S 0 1", "S 1 1")))
})

test_that("createLoop() counts up or down, or not at all, and nests", {
  counted <- function(from, by, n) {
    visitOrder(function(ir, n, visit) createLoop(ir, from, n, visit("S"), by), n)
  }
  expect_identical(counted(1, 1, c(0L, 1L, 3L)), list(character(), "S 1", paste("S", 1:3)))
  expect_identical(
    counted(4, -3, c(5L, -2L, -1L)), list(character(), paste("S", c(4, 1, -2)), paste("S", c(4, 1)))
  )
  nested <- visitOrder(function(ir, n, visit) {
    createLoop(
      ir, 1, n, function(ir, i) createLoop(ir, i, 1, function(ir, j) visit("S")(ir, i, j), by = -1)
    )
  }, 2L)
  expect_identical(nested, list(c("S 1 1", "S 2 2", "S 2 1")))
})

test_that("a statement can branch, and leave the loops", {
  r <- openRoutine(Int64Type, list(x = Int32PtrType, n = Int32Type))
  createLoop(r$ir, 1, r$p$n, function(ir, i) {
    found <- Block(r$fun, "found")
    onward <- Block(r$fun, "onward")
    createCondBr(
      ir, createIndexExpr(ir, quote(i > 1 && x[i] < 0), list(x = r$p$x, i = i)), found, onward
    )
    setInsertPoint(ir, found)
    createReturn(ir, i)
    setInsertPoint(ir, onward)
  })
  createReturn(r$ir, 0)
  expect_identical(c(.llvm(r$fun, c(-1L, 2L, -3L), 3L), .llvm(r$fun, 1:3, 3L)), c(3, 0))
})

test_that("an error in a statement removes the nest and leaves all else usable", {
  r <- openRoutine(Int32Type, list(n = Int32Type))
  before <- irText(r)
  leaked <- NULL
  failing <- function(ir, i, j) {
    leaked <<- createIndexExpr(ir, quote(i > 0 && j > 0), list(i = i, j = j))
    Block(r$fun, "unfinished")
    createLoop(ir, i, j, function(ir, k) stop("the user's own %s"))
  }
  schedule <- "[n] -> { S[i, j] -> [i, j] : 0 <= i <= j < n }"
  expect_error(
    createLoopNest(r$ir, schedule, list(n = r$p$n), list(S = failing)), "the user's own %s",
    fixed = TRUE
  )
  expect_identical(irText(r), before)
  expect_error(getName(leaked), class = "LLVMStaleHandleError")
  createReturn(r$ir, r$p$n)
  expect_identical(.llvm(r$fun, 7L), 7L)
})

test_that("a bad nest is named, and leaves the function as it was", {
  r <- openRoutine(VoidType, list(x = DoublePtrType))
  before <- irText(r)
  refused <- function(schedule, message, class = "LLVMArgumentError", ids = list(n = 3),
                      statements = list(S = function(ir, i) NULL)) {
    expect_error(
      createLoopNest(r$ir, schedule, ids, statements), message, class = class, fixed = TRUE
    )
    expect_identical(irText(r), before)
  }
  good <- "[n] -> { S[i] -> [i] : 0 <= i < n }"
  refused(good, "`n` is not bound", ids = list())
  refused(good, "`n` must be an integer", "LLVMTypeError", ids = list(n = r$p$x))
  refused(good, "`S` is missing", statements = list(Step = function(ir, i) NULL))
  refused(good, "the builder and 1 index", statements = list(S = function(ir) NULL))
  refused(good, "distinct names", statements = list(function(ir, i) NULL))
  refused(paste(good, good), "follows the closing brace")
  refused("{ S[i] -> [i] : 0 <= i < n }", "`n` is not declared")
  refused("{ S[i] -> [i * i] : 0 <= i < 9 }", "multiplied")
  refused("{ S[i] : 0 <= i < 9 }", "no `->`")
  refused("%s", "must start with")
  refused("{ S[i] -> [i] : 0 <= i < 2^9999999999 }", "`^`")
  refused("{ [i] -> [i] : 0 <= i < 9 }", "name each statement")
  refused("{ S[i] -> [i] : i >= 0 }", "`S` in `schedule` are unbounded")
  refused("{ S[i] -> [j] : 0 <= i < 9 }", "more than one time")
  refused("{ S[i] -> [i] : 0 <= i < 9; S[] -> [0] }", "wrong number of indices")
  refused("{ S[i] -> [i] : 0 <= i < 9999999999999999999 }", "64 bits", "LLVMLimitError")
  refused(paste0("{ S[i] -> [", strrep("(", 5000L), "i"), "nested", "LLVMLimitError")
  refused(paste0("{", strrep(" ", 1e5), "}"), "longer", "LLVMLimitError")
  names <- paste0("p", 1:30)
  choices <- paste(sprintf("(%1$s < 0 or %1$s > i)", names), collapse = " and ")
  refused(
    sprintf("[%s] -> { S[i] -> [i] : %s }", toString(names), choices), "operations",
    "LLVMLimitError"
  )
})

test_that("wrong arguments in every position give a classed error", {
  r <- openRoutine(VoidType, list(x = DoublePtrType, n = Int32Type))
  map <- "[n] -> { S[i] -> [i] : 0 <= i < n }"
  body <- function(ir, i) NULL
  calls <- list(
    createIndexExpr = list(r$ir, quote(n), list(n = r$p$n), "check"),
    arrayView = list(r$p$x, 3, "row", 0, TRUE, DoubleType),
    createLoopNest = list(r$ir, map, list(n = r$p$n), list(S = body), TRUE),
    createLoop = list(r$ir, 1, r$p$n, body, 2),
    scheduleLoops = list(map, "{ S[i] -> A[i] }", "{ S[i] -> B[i] }", map, 4)
  )
  restored <- unserialize(serialize(r$p$n, NULL))
  wrong <- list(
    NA, NA_character_, NaN, 1e300, "%s", list(list()), sum, globalenv(), r$module, restored, 1i
  )
  for (name in names(calls)) {
    do.call(name, calls[[name]], quote = TRUE)
    for (at in seq_along(calls[[name]])) {
      isFlag <- is.logical(calls[[name]][[at]])
      for (value in wrong[!isFlag | !vapply(wrong, identical, NA, 1e300)]) {
        arguments <- replace(calls[[name]], at, list(value))
        expect_error(
          do.call(name, arguments, quote = TRUE), class = "LLVMError",
          label = paste(name, at, class(value))
        )
      }
    }
  }
  createReturn(r$ir)
  expect_true(verifyModule(r$module))
})

test_that("a variable that a statement makes takes no more stack at each turn", {
  # Gives how many addresses the variable had.
  addresses <- function(loops, size) {
    with(openRoutine(VoidType, list(out = DoublePtrType, n = Int32Type)), {
      loops(ir, p$n, function(ir, i, ...) {
        bb <- Block(fun, c("inside", "onward"))
        createBr(ir, bb$inside)
        setInsertBlock(ir, bb$inside)
        variable <- createLocalArrayVariable(ir, DoubleType, "scratch", size(p$n))
        createStore(ir, variable, createGEP(ir, p$out, i, type = pointerType(DoubleType)))
        createBr(ir, bb$onward)
        setInsertBlock(ir, bb$onward)
      })
      createReturn(ir)
      out <- .llvm(fun, out = numeric(6), n = 5L, .all = TRUE)$inputs$out
      length(unique(out[-1]))
    })
  }
  shapes <- list(
    function(ir, n, body) createLoop(ir, 1, n, body),
    function(ir, n, body) {
      createLoop(ir, 1, n, function(ir, i) createLoop(ir, 1, n, function(ir, j) body(ir, i)))
    },
    function(ir, n, body) {
      createLoopNest(ir, "[n] -> { S[i, j] -> [i, j] : 1 <= j <= i <= n }", c(n = n), c(S = body))
    }
  )
  for (loops in shapes) {
    expect_identical(addresses(loops, function(n) NULL), 1L)
    expect_identical(addresses(loops, function(n) 3L), 1L)
    expect_identical(addresses(loops, identity), 1L)
  }
})

test_that("an array of an outer loop's turn outlives the inner loops", {
  with(openRoutine(Int64Type, list(n = Int32Type)), {
    total <- createLocalVariable(ir, Int64Type)
    createStore(ir, 0, total)
    createLoop(ir, 1, p$n, function(ir, i) {
      outer <- createLocalArrayVariable(ir, Int64Type, size = p$n)
      createStore(ir, i, outer, volatile = TRUE)
      createLoop(ir, 1, p$n, function(ir, j) {
        createStore(ir, -1, createLocalArrayVariable(ir, Int64Type, size = p$n), volatile = TRUE)
      })
      createStore(ir, binOp(ir, Add, createLoad(ir, total), createLoad(ir, outer, TRUE)), total)
    })
    createReturn(ir, createLoad(ir, total))
    expect_equal(run(fun, 2000L), sum(1:2000))
  })
})

test_that("a counter that a failing statement has removed can still be printed", {
  r <- openRoutine(VoidType)
  counter <- NULL
  expect_error(
    createLoop(r$ir, 1, 3, function(ir, i) {
      removeFromParent(counter <<- i)
      stop("no more")
    }),
    "no more"
  )
  createReturn(r$ir)
  expect_match(as(counter, "character"), "phi")
  expect_true(verifyModule(r$module))
})
