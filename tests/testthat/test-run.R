same <- function(type) routine(type, list(x = type), \(ir, x) x)

test_that("integers of any width keep their value", {
  for (bits in c(2, 7, 8, 16, 24, 32, 33, 64, 65, 128, 200)) {
    fun <- as(same(getIntegerType(bits)), "function")
    values <- c(0, 1, -1, 2^(bits - 2), -2^(bits - 2), if (bits != 32) -2^(bits - 1))
    expect_identical(vapply(values, fun, 0), values, info = bits)
    expect_error(fun(2^bits), "fits in", class = "LLVMArgumentError")
  }
})

test_that("scalars convert as documented", {
  expect_identical(run(same(Int32Type), -2.9), -2L)
  expect_identical(run(same(Int32Type), NA_real_), NA_integer_)
  expect_identical(run(same(DoubleType), NA), NA_real_)
  expect_identical(run(same(DoubleType), 3:9), 3)
  expect_identical(run(same(FloatType), 0.25), 0.25)
  expect_identical(run(same(Int1Type), 2), TRUE)
  expect_null(run(routine(VoidType, list(), identity)))
  for (bad in list(numeric(), NULL, "1", list(1), sum)) {
    expect_error(run(same(DoubleType), bad), "`x` must be a number", class = "LLVMArgumentError")
  }
  expect_error(run(same(Int1Type), NA), class = "LLVMArgumentError")
})

test_that("strings and R objects pass through", {
  expect_identical(run(same(StringType), "caf\u00e9 %s"), "caf\u00e9 %s")
  expect_identical(run(same(StringType), iconv("caf\u00e9", "UTF-8", "latin1")), "caf\u00e9")
  expect_identical(run(same(StringType), NULL), character())
  expect_type(run(same(StringType), "a", .asPointer = TRUE), "externalptr")
  for (object in list(expression(1), quote(x), quote(f(x)), globalenv(), NULL)) {
    expect_identical(run(same(SEXPType), object), object)
    expect_identical(as(same(SEXPType), "function")(object, .all = TRUE)$value, object)
  }
})

increment <- function(type) {
  routine(VoidType, list(x = pointerType(type)), function(ir, x) {
    second <- ir$createGEP(x, 1L)
    ir$createStore(
      ir$binOp(if (isIntegerType(type)) Add else FAdd, ir$createLoad(second), 1), second
    )
  })
}

test_that("a vector that is written is copied, unless the user says not to", {
  fun <- increment(DoubleType)
  x <- matrix(c(1, 2, 3, 4), 2)
  expect_identical(run(fun, x = x, .all = TRUE)$x, matrix(c(1, 3, 3, 4), 2))
  expect_identical(x[[2L]], 2)
  run(fun, x, .duplicate = FALSE)
  expect_identical(x[[2L]], 3)
  expect_error(run(fun, 1:2, .duplicate = FALSE), "in place", class = "LLVMArgumentError")
})

test_that("a vector that is only read is not copied", {
  address <- routine(
    Int64Type, list(DoublePtrType), \(ir, x) ir$createCast("PtrToInt", x, Int64Type)
  )
  setParamAttributes(address[[1]], "ReadOnly")
  x <- runif(10)
  expect_identical(run(address, x), run(address, x, .duplicate = FALSE))
  expect_false(run(address, x, .duplicate = TRUE) == run(address, x))
  first <- as(routine(DoubleType, list(DoublePtrType), createLoad), "function")
  big <- numeric(5e6)
  first(big)
  before <- gc(reset = TRUE)["Vcells", "max used"]
  first(big)
  expect_lt(gc()["Vcells", "max used"] - before, 2.5e6)
})

test_that("a vector of another type is converted, and never reinterpreted", {
  after <- function(type, x) run(increment(type), x, .all = TRUE)$inputs[[1L]]
  expect_identical(after(DoubleType, 1:2), c(1, 3))
  expect_identical(after(Int32Type, c(a = 1, b = 2)), c(a = 1L, b = 3L))
  expect_identical(after(FloatType, c(0.5, 1.5)), c(0.5, 2.5))
  expect_identical(after(Int64Type, c(0, 2^40)), c(0, 2^40 + 1))
  expect_identical(after(Int8Type, as.raw(1:2)), as.raw(c(1, 3)))
  expect_error(after(Int32Type, c(1, 2.5)), "whole numbers")
  expect_error(after(DoubleType, c("a", "b")), class = "LLVMArgumentError")
})

test_that("nothing is refused for a pointer that is always used", {
  first <- routine(DoubleType, list(DoublePtrType), createLoad)
  for (bad in list(NULL, numeric(), new("externalptr"), first, getModule(first)@ref)) {
    expect_error(run(first, bad), class = "LLVMArgumentError")
  }
})

test_that("structs go by value, by name or by position", {
  point <- structType(list(n = Int8Type, x = DoubleType), "tagged")
  fun <- routine(DoubleType, list(point), \(ir, p) ir$createLoad(ir$createGEP(p, c(0, 1))))
  expect_true(hasByVal(fun[[1]]))
  expect_identical(c(run(fun, list(1L, 2.5)), run(fun, list(x = 3.5, n = 1L))), c(2.5, 3.5))
  expect_error(run(fun, list(x = 1, m = 2)), "2 fields n, x")
  copy <- routine(point, list(pointerType(point)), createLoad)
  expect_identical(run(copy, list(n = 2, x = 4)), list(n = 2L, x = 4))
})

test_that("a pointer result keeps what it points into alive", {
  pointer <- run(
    routine(DoublePtrType, list(DoublePtrType), \(ir, x) ir$createGEP(x, 1L)), c(1, 2) + 0
  )
  invisible(replicate(2, gc()))
  expect_identical(run(routine(DoubleType, list(DoublePtrType), createLoad), pointer), 2)
})

test_that("an R error in the routine is an ordinary error", {
  fail <- routine(VoidType, list(StringType), function(ir, text) {
    ir$createCall(
      Function("Rf_error", VoidType, list(StringType), getModule(ir), TRUE), "got %s", text
    )
  })
  for (i in 1:3) expect_error(run(fail, "this"), "got this")
})

test_that("without an engine globals start fresh, and every change is seen", {
  mod <- Module()
  mod[["count"]] <- 10L
  tick <- routine(Int32Type, list(), module = mod, function(ir) {
    ir$createStore(ir$binOp(Add, ir$createLoad(mod[["count"]]), 1L), mod[["count"]])
    ir$createLoad(mod[["count"]])
  })
  expect_identical(c(run(tick), run(tick)), c(11L, 11L))
  mod[["count"]] <- 20L
  expect_identical(run(tick), 21L)
  ee <- ExecutionEngine(mod)
  expect_identical(
    c(run(tick, .ee = ee), run(tick, .ee = ee), mod[["count", ee = ee]]), c(21L, 22L, 22L)
  )
})

test_that("pointees of parsed IR come from its uses, and survive bitcode", {
  mod <- irModule(
    "declare i32 @Rf_length(ptr)", "declare ptr @Rf_ScalarInteger(i32)",
    "define ptr @size(ptr %x) { %n = call i32 @Rf_length(ptr %x)",
    "  %r = call ptr @Rf_ScalarInteger(i32 %n) ret ptr %r }",
    "define double @first(ptr %x) { %y = load double, ptr %x ret double %y }"
  )
  expect_identical(run(mod$size, c(1, 2, 3)), 3L)
  expect_identical(run(mod$first, 4:5), 4)
  for (type in list(SEXPType, StringType)) {
    expect_identical(run(readBitcode(writeBitcode(same(type)))$f, "text"), "text")
  }
})

test_that("R functions have the routine's parameters, of any number", {
  for (count in c(0, 1, 12, 13, 80)) {
    total <- routine(DoubleType, rep(list(DoubleType), count), function(ir, ...) {
      Reduce(\(x, y) ir$binOp(FAdd, x, y), list(...), 0)
    })
    fun <- as(total, "function")
    expect_named(formals(fun), c(sprintf("var%d", seq_len(count)), "..."))
    for (i in 1:3) expect_equal(do.call(fun, as.list(seq_len(count))), sum(seq_len(count)))
    expect_error(do.call(fun, as.list(0:count)), class = "LLVMArgumentError")
  }
})

test_that("an R function works after saving, and in forked children", {
  fun <- as(routine(DoubleType, list(x = DoublePtrType), createLoad), "function")
  expect_identical(unserialize(serialize(fun, NULL))(7:8), 7)
  expect_identical(parallel::mclapply(1:2, fun, mc.cores = 2L), list(1, 2))
  expect_identical(fun(3), 3)
  expect_identical(unserialize(serialize(fun, NULL))(x = 9, .all = TRUE)$x, 9)
})

test_that("a function saved in format 1 still runs", {
  expect_identical(readRDS(test_path("stored", "routine-1.rds"))(c(2, 3), 1L), 3)
})
