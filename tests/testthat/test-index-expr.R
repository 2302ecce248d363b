randomExpr <- function(depth) {
  if (depth == 0L || stats::runif(1L) < 0.1) {
    leaves <- list(
      quote(a), quote(b), quote(c), quote(d), 1, -1, 3, -7, 8, 2^40, -2^63, 2^63 - 1024
    )
    return(sample(leaves, 1L, prob = rep(c(5, 1), c(4L, 8L)))[[1L]])
  }
  binary <- c(
    rep(c("+", "-", "*", "%/%", "%%"), 4L), "==", "!=", "<", "<=", ">", ">=", "&", "|", "&&", "||"
  )
  arities <- c(
    stats::setNames(rep(2L, length(binary)), binary), "-" = 1L, "!" = 1L, "if" = 3L, min = 3L,
    max = 2L
  )
  chosen <- sample(arities, 1L)
  as.call(c(as.name(names(chosen)), lapply(seq_len(chosen), function(at) randomExpr(depth - 1L))))
}

test_that("random expressions agree with exact arithmetic, at the limits too", {
  set.seed(5)
  widths <- c(a = 64, b = 64, c = 32, d = 8)
  exprs <- c(expression(a %/% b, a %% b, a %/% -1, -a), replicate(60L, randomExpr(3L)))
  for (overflow in c("assume", "check", "widen")) {
    module <- Module("random")
    funs <- lapply(seq_along(exprs), function(at) {
      r <- openRoutine(
        VoidType, list(x = Int32PtrType, out = Int32PtrType), paste0("f", at), module
      )
      ids <- lapply(stats::setNames(1:4, names(widths)), function(k) {
        createLoad(r$ir, createGEP(r$ir, r$p$x, 2L * (k - 1L)), type = getIntegerType(widths[[k]]))
      })
      value <- createIndexExpr(r$ir, call("max", exprs[[at]]), ids, overflow)
      createStore(r$ir, createIntCast(r$ir, value, getIntegerType(8L * exactBytes), TRUE),
                  createBitCast(r$ir, r$p$out, pointerType(getIntegerType(8L * exactBytes))))
      createReturn(r$ir)
      r$fun
    })
    engine <- ExecutionEngine(module)
    for (at in seq_along(exprs)) {
      inputs <- replicate(if (at <= 4L) 60L else 6L, lapply(widths, randomExact), simplify = FALSE)
      expected <- lapply(inputs, evalExactly, expr = exprs[[at]], narrow = overflow != "widen")
      isDefined <- overflow != "assume" | !vapply(expected, is.character, NA)
      actual <- lapply(inputs[isDefined], function(values) {
        x <- readBin(as.raw(unlist(lapply(values, `[`, 1:8))), "integer", 8L)
        tryCatch({
          ran <- .llvm(funs[[at]], x = x, out = integer(exactBytes / 4L), .ee = engine, .all = TRUE)
          as.numeric(writeBin(ran$inputs$out, raw()))
        }, error = function(e) sub(".*(overflow|zero).*", "\\1", conditionMessage(e)))
      })
      expect_identical(actual, expected[isDefined], label = paste(overflow, deparse1(exprs[[at]])))
    }
  }
})

test_that("division rounds down as in R, by constants and by variables", {
  grid <- expand.grid(a = as.double(-9:9), b = c(-4, -3, -1, 1, 3, 4))
  for (expr in expression(a %/% b, a %% b, a %/% 4, a %% 4, a %/% 3, a %% 3, a %/% -4, a %% -3)) {
    expect_identical(mapply(indexFunction(expr), grid$a, grid$b), eval(expr, grid))
  }
  expect_identical(indexFunction(quote(a %% b))(-2^63, -1), 0)
})

test_that("types follow the operands and the policy for overflow", {
  r <- openRoutine(VoidType, list(n = Int32Type, m = Int64Type))
  ids <- list(n = r$p$n, m = r$p$m, wide = createSExt(r$ir, r$p$m, getIntegerType(128L)))
  width <- function(expr, ...) getIntegerBitWidth(getType(createIndexExpr(r$ir, expr, ids, ...)))
  widths <- vapply(expression(n, 1, n + 1L, n < m, (n < m) + TRUE, min(n, wide), !n), width, 0)
  expect_equal(widths, c(64, 64, 64, 1, 64, 128, 1))
  expect_match(irText(r), "add nsw i64")
  widths <- vapply(expression(n * n, m + 1, m * m * m, m %/% 2, m %/% n), width, 0, "widen")
  expect_equal(widths, c(64, 128, 192, 64, 128))
})

test_that("&&, || and if evaluate only what they need", {
  expect_identical(indexFunction(quote(b != 0 && a %/% b > 1), "check")(5, 0), 0)
  expect_identical(indexFunction(quote(b == 0 || a %/% b > 1), "check")(5, 0), 1)
  expect_identical(indexFunction(quote(if (b) a %/% b else -1), "check")(5, 0), -1)
  expect_error(indexFunction(quote(b != 0 & a %/% b > 1), "check")(5, 0), "division by zero")
})

test_that("views index as R does, or as C does, and can check bounds", {
  x <- array(as.double(1:24), c(2L, 3L, 4L))
  reader <- function(...) {
    r <- openRoutine(
      DoubleType,
      list(x = DoublePtrType, n = Int32Type, i = Int32Type, j = Int32Type, k = Int64Type)
    )
    ids <- list(x = arrayView(r$p$x, list(2, r$p$n, 4L), ...), i = r$p$i, j = r$p$j, k = r$p$k)
    createReturn(r$ir, createIndexExpr(r$ir, quote(x[i, j, k]), ids))
    fun <- as(r$fun, "function")
    function(i, j, k) fun(x, 3L, i, j, k)
  }
  at <- expand.grid(i = 1:2, j = 1:3, k = 1:4)
  expect_identical(mapply(reader(), at$i, at$j, at$k), c(x))
  expect_identical(
    mapply(reader("row", origin = 0, check = TRUE), at$i - 1L, at$j - 1L, at$k - 1L),
    c(aperm(array(x, 4:2)))
  )
  checked <- reader(check = TRUE)
  expect_identical(checked(2L, 3L, 4), 24)
  expect_error(checked(0L, 1L, 1), "subscript 1 of `x` is out of bounds")
  expect_error(checked(1L, 4L, 1), "subscript 2 of `x`")
  expect_error(checked(1L, 1L, -2^63), "subscript 3 of `x`")
})

test_that("pointers are subscripted from 1, and compare without sign", {
  r <- openRoutine(DoubleType, list(x = DoublePtrType, index = Int32PtrType))
  high <- createCast(r$ir, "IntToPtr", createIndexExpr(r$ir, -8), DoublePtrType)
  expr <- bquote(if (x < .(high) & addressOf(x[1]) == x) x[index[2]] else x[1])
  createReturn(r$ir, createIndexExpr(r$ir, expr, list(x = r$p$x, index = r$p$index)))
  expect_identical(.llvm(r$fun, c(10, 20, 30), c(1L, 3L)), 30)
  expect_output(
    print(arrayView(r$p$x, c(2, 1e6))), "x[2, 1000000] of double, column-major from 1", fixed = TRUE
  )
})

test_that("a bad expression is named, and leaves the function as it was", {
  r <- openRoutine(VoidType, list(x = DoublePtrType, n = Int32Type))
  ids <- list(
    x = r$p$x, n = r$p$n, A = arrayView(r$p$x, c(2, 2)), half = 0.5,
    other = openRoutine(VoidType, list(Int32Type))$p[[1L]]
  )
  before <- irText(r)
  refused <- function(expr, class, message, ...) {
    expect_error(createIndexExpr(r$ir, expr, ids, ...), message, class = class, fixed = TRUE)
    expect_identical(irText(r), before)
  }
  refused(quote(n * n > 1 && nowhere), "LLVMArgumentError", "`nowhere` is not bound", "check")
  refused(quote(A[n + 1]), "LLVMArgumentError", "subscripts for `A`: it takes 2, not 1")
  refused(quote(A[, 1]), "LLVMArgumentError", "empty subscript")
  refused(quote(n + half), "LLVMArgumentError", "`half`")
  refused(quote(n + NA), "LLVMArgumentError", "NA")
  refused(quote(n + 1e19), "LLVMArgumentError", "64 bits")
  refused(quote(n %/% 0), "LLVMArgumentError", "divides by zero")
  refused(quote(addressOf(n)), "LLVMArgumentError", "an element")
  refused("n + 1", "LLVMArgumentError", "quote()")
  refused(quote(n), "LLVMArgumentError", "`overflow`", "wrap")
  refused(quote(A[1, n] + 1), "LLVMTypeError", "`A[1, n]` must be an integer")
  refused(quote(x < n), "LLVMTypeError", "a pointer")
  refused(quote(n[1]), "LLVMTypeError", "an array view or a pointer")
  refused(quote(if (n) x else n), "LLVMTypeError", "`n` must be of type")
  refused(quote(n + other), "LLVMOwnerError", "`other`")
  refused(quote(n / 2), "LLVMUnsupportedError", "%/%")
  refused(quote(sqrt(n)), "LLVMUnsupportedError", "`sqrt`")
  refused(quote(min(n, na.rm = TRUE)), "LLVMUnsupportedError", "named arguments")
  refused(quote(if (n) 1), "LLVMUnsupportedError", "else")

  nested <- function(times, grow) Reduce(function(expr, at) grow(expr), seq_len(times), quote(n))
  refused(nested(1001L, function(e) call("-", e)), "LLVMLimitError", "1000 calls")
  refused(nested(60L, function(e) call("+", e, e)), "LLVMLimitError", "100000 terms")
  refused(nested(40L, function(e) call("*", e, quote(n))), "LLVMLimitError", "1024 bits", "widen")
  expect_s4_class(createIndexExpr(r$ir, nested(1000L, function(e) call("+", e, 1)), ids), "Value")
})

test_that("branches are refused where a block cannot end", {
  r <- openRoutine(VoidType, list(n = Int32Type))
  setInsertPoint(r$ir, createReturn(r$ir))
  expect_error(
    createIndexExpr(r$ir, quote(n + 1 && n), list(n = r$p$n)), "end of a block",
    class = "LLVMArgumentError"
  )
  createIndexExpr(r$ir, quote(min(n, 3) %/% n), list(n = r$p$n))
  expect_true(verifyModule(r$module))
})

test_that("fuzzed expressions give valid IR or a classed error", {
  set.seed(8)
  leaves <- list(
    quote(n), quote(x), quote(A), quote(flag), quote(unbound), 2, 0, -1L, TRUE, 0.5, NA, NULL, "%s",
    1:2, sum
  )
  heads <- c(
    "+", "-", "*", "%/%", "%%", "min", "<", "==", "&", "&&", "||", "!", "if", "[", "[", "addressOf",
    "(", "f"
  )
  fuzz <- function(depth) {
    if (depth == 0L || stats::runif(1L) < 0.3) {
      return(sample(leaves, 1L, prob = c(60, 8, 8, 8, 1, 9, 2, 5, 3, rep(0.3, 6L)))[[1L]])
    }
    count <- sample(0:3, 1L, prob = c(1, 8, 40, 8))
    as.call(
      c(list(as.name(sample(heads, 1L))), lapply(seq_len(count), function(at) fuzz(depth - 1L)))
    )
  }
  r <- openRoutine(VoidType, list(x = Int32PtrType, n = Int16Type, flag = Int1Type))
  ids <- list(
    x = r$p$x, n = r$p$n, flag = r$p$flag, A = arrayView(r$p$x, list(r$p$n), check = TRUE)
  )
  outcomes <- vapply(1:1500, function(at) {
    tryCatch({
      createIndexExpr(r$ir, fuzz(3L), ids, sample(c("assume", "check", "widen"), 1L))
      "built"
    }, LLVMError = function(e) class(e)[[1L]])
  }, "")
  expect_setequal(
    outcomes, c("built", "LLVMArgumentError", "LLVMTypeError", "LLVMUnsupportedError")
  )
  createReturn(r$ir)
  expect_true(verifyModule(r$module))
})
