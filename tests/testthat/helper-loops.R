# A new function, its parameters, and a builder in its first block.
openRoutine <- function(result, parameters = list(), name = "routine", module = Module("loops")) {
  fun <- Function(name, result, parameters, module)
  list(fun = fun, module = module, p = getParameters(fun), ir = IRBuilder(Block(fun, "entry")))
}

irText <- function(routine) paste(as(routine$fun, "character"), collapse = "\n")

# The iterations that `emit(ir, n, visit)` runs, in order, as "S 1 2". `visit(name)` is a statement.
visitOrder <- function(emit, n = 0L) {
  r <- openRoutine(Int64Type, list(log = Int32PtrType, n = Int32Type))
  count <- createLocalVariable(r$ir, Int64Type, "count")
  createStore(r$ir, 0, count)
  statements <- character()
  visit <- function(name) {
    statements <<- c(statements, name)
    number <- length(statements)
    function(ir, ...) {
      row <- createIndexExpr(ir, quote(count[1] + 1), list(count = count))
      createStore(ir, row, count)
      fields <- list(number, ...)
      for (at in seq_along(fields)) {
        ids <- list(log = arrayView(r$p$log, c(4, 2000), check = TRUE), at = at, row = row)
        field <- createTrunc(ir, createIndexExpr(ir, quote(x), list(x = fields[[at]])), Int32Type)
        createStore(ir, field, createIndexExpr(ir, quote(addressOf(log[at, row])), ids))
      }
    }
  }
  emit(r$ir, r$p$n, visit)
  createReturn(r$ir, createLoad(r$ir, count))
  lapply(n, function(n) {
    ran <- .llvm(r$fun, log = matrix(NA_integer_, 4L, 2000L), n = n, .all = TRUE)
    log <- matrix(ran$inputs$log, 4L)
    describe <- function(row) {
      paste(c(statements[log[1L, row]], stats::na.omit(log[-1L, row])), collapse = " ")
    }
    vapply(seq_len(ran$value), describe, "")
  })
}

# Text that isl reads as it is, and R after `islToR()`.
randomAffine <- function(names, range = -2:2) {
  factors <- sample(range, length(names), replace = TRUE)
  paste(
    c(sample(0:3, 1L), sprintf("%s %d * %s", ifelse(factors < 0, "-", "+"), abs(factors), names)),
    collapse = " "
  )
}

islToR <- function(text) {
  for (change in list(c(" mod ", " %% "), c(" = ", " == "), c(" or ", " | "), c(" and ", " & "))) {
    text <- gsub(change[[1L]], change[[2L]], text, fixed = TRUE)
  }
  str2lang(text)
}

# The order of the rows of `points`, given one expression for each coordinate of their time.
timesOf <- function(times, points) {
  coordinate <- function(text) rep_len(eval(islToR(text), points), nrow(points))
  matrix(unlist(lapply(times, coordinate)), nrow(points), length(times))
}

orderRows <- function(times) do.call(order, as.data.frame(times))

# An R function of i64 `a` and `b` that computes `expr`.
indexFunction <- function(expr, overflow = "assume") {
  r <- openRoutine(Int64Type, list(a = Int64Type, b = Int64Type))
  value <- createIndexExpr(r$ir, expr, list(a = r$p$a, b = r$p$b), overflow)
  createReturn(r$ir, createIntCast(r$ir, value, Int64Type, FALSE))
  as(r$fun, "function")
}

nestOrder <- function(schedule, n = 0L, statements = c("S", "T")) {
  visitOrder(function(ir, n, visit) {
    createLoopNest(ir, schedule, list(n = n), lapply(stats::setNames(nm = statements), visit))
  }, n)
}

randomConstraint <- function(names) {
  affine <- function() randomAffine(c(names, "n"))
  switch(sample(4L, 1L),
    sprintf("%s >= 0", affine()),
    sprintf("(%s) mod %d = 1", affine(), sample(2:3, 1L)),
    sprintf("(%s) mod 4 < 3", affine()),
    sprintf("(%s > 0 or %s = 1)", affine(), affine())
  )
}

randomTime <- function(names) {
  sprintf(sample(c("%s", "%s", "floor((%s) / 3)", "(%s) mod 2"), 1L), randomAffine(names))
}

productRoutine <- function(schedule, noalias) {
  r <- openRoutine(
    VoidType, list(A = DoublePtrType, B = DoublePtrType, C = DoublePtrType, n = Int32Type)
  )
  views <- lapply(list(A = r$p$A, B = r$p$B, C = r$p$C), arrayView, dim = list(r$p$n, r$p$n))
  update <- function(ir, i, j, k) {
    at <- function(expr) createIndexExpr(ir, expr, c(views, i = i, j = j, k = k))
    term <- binOp(ir, FMul, at(quote(A[i, k])), at(quote(B[k, j])))
    createStore(ir, binOp(ir, FAdd, at(quote(C[i, j])), term), at(quote(addressOf(C[i, j]))))
  }
  createLoopNest(r$ir, schedule, list(n = r$p$n), list(S = update), noalias)
  createReturn(r$ir)
  r
}

# Two statements over i and j, and maybe k, each of the form `X[., .] = f(Y[., .], Z[., .])`.
randomLoopProgram <- function(names, size) {
  reference <- function() {
    subscript <- function() paste(sample(names, 1L), "+", sample(1:3, 1L))
    list(array = sample(c("A", "B"), 1L), at = c(subscript(), subscript()))
  }
  shared <- sample(0:length(names), 1L)
  lapply(c(S = 1L, T = 2L), function(number) {
    list(
      names = names, size = size, times = append(names, number, shared),
      write = reference(), reads = list(reference(), reference())
    )
  })
}

programMaps <- function(program, range, bounds = "") {
  ranges <- lapply(program, range)
  statements <- rep(names(program), lengths(ranges))
  sprintf("{ %s[%s] -> %s%s }", statements, toString(program$S$names), unlist(ranges), bounds)
}

timeMaps <- function(program, ...) {
  programMaps(program, function(s) sprintf("[%s]", toString(s$times)), ...)
}
elementText <- function(reference) sprintf("%s[%s]", reference$array, toString(reference$at))

scheduleProgram <- function(program, ...) {
  scheduleLoops(
    timeMaps(program, sprintf(" : 0 <= %s < %d", toString(program$S$names), program$S$size)),
    programMaps(program, function(s) vapply(s$reads, elementText, "")),
    programMaps(program, function(s) elementText(s$write)),
    ...
  )
}

# One row for each iteration: its rank in the order, and the cells of c(A, B) that it uses.
enumerateProgram <- function(program) {
  points <- expand.grid(
    lapply(stats::setNames(nm = program$S$names), function(name) seq_len(program$S$size) - 1L)
  )
  cell <- function(reference) {
    drop((timesOf(reference$at, points) - 1) %*% c(1, 12)) + if (reference$array == "A") 1 else 145
  }
  times <- do.call(rbind, lapply(program, function(s) timesOf(s$times, points)))
  cells <- lapply(
    program,
    function(s) data.frame(write = cell(s$write), x = cell(s$reads[[1L]]), y = cell(s$reads[[2L]]))
  )
  key <- do.call(paste, as.data.frame(times))
  labels <- sprintf("%s[%s]", rep(names(program), each = nrow(points)), apply(points, 1L, toString))
  cbind(do.call(rbind, cells), rank = match(key, key[orderRows(times)]), label = labels)
}

# A routine over the square arrays A, B and C. A statement is given the builder, and `at()`, which
# emits an expression from text.
squareRoutine <- function(schedule, indices, statements, ..., element = DoubleType) {
  arrays <- lapply(c(A = "A", B = "B", C = "C"), function(name) pointerType(element))
  r <- openRoutine(VoidType, c(arrays, n = Int32Type))
  views <- lapply(r$p[names(arrays)], arrayView, dim = list(r$p$n, r$p$n))
  bind <- function(statement) {
    function(ir, ...) {
      ids <- c(views, n = r$p$n, stats::setNames(list(...), indices[seq_len(...length())]))
      statement(ir, function(text) createIndexExpr(ir, str2lang(text), ids))
    }
  }
  createLoopNest(r$ir, schedule, list(n = r$p$n), lapply(statements, bind), ...)
  createReturn(r$ir)
  r
}

# What the routine leaves in C.
runSquares <- function(r, a, b = a, c = a) {
  matrix(.llvm(r$fun, A = a, B = b, C = c, n = nrow(a), .all = TRUE)$inputs$C, nrow(a))
}

randomSquare <- function(n) matrix(stats::rnorm(n * n), n)

# The nest `total <- total + x * y` over `domain`, in the order of `indices`.
sumOfProducts <- function(domain, indices, total, x, y) {
  statement <- sprintf("S[%s]", toString(indices))
  list(
    schedule = function(...) {
      scheduleLoops(
        sprintf("[n] -> { %s -> [%s] : %s }", statement, toString(indices), domain),
        sprintf("{ %s -> %s }", statement, c(total, x, y)),
        sprintf("{ %s -> %s }", statement, total), ...
      )
    },
    routine = function(schedule, ...) {
      update <- function(ir, at) {
        sum <- binOp(ir, FAdd, at(total), binOp(ir, FMul, at(x), at(y)))
        createStore(ir, sum, at(sprintf("addressOf(%s)", total)))
      }
      squareRoutine(schedule, indices, list(S = update), ...)
    }
  )
}

matrixProduct <- function() {
  sumOfProducts("1 <= i, j, k <= n", c("i", "j", "k"), "C[i, j]", "A[i, k]", "B[k, j]")
}

# `c + a %*% b`, with each element's terms added in order.
productInR <- function(a, b, c) {
  for (k in seq_len(ncol(a))) c <- c + a[, k] * rep(b[k, ], each = nrow(a))
  c
}

moduleText <- function(r) paste(as(r$module, "character"), collapse = "\n")
