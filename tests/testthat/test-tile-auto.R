# Sizes on both sides of a vector, a register tile, a panel and a cache tile.
sizes <- c(1L, 5L, 8L, 13L, 32L, 47L, 131L, 263L)

test_that("a product in fitted tiles has the bits of plain R, at every size", {
  product <- matrixProduct()
  schedule <- unserialize(serialize(product$schedule(tile = "auto"), NULL))
  expect_match(format(schedule)[[1L]], "j_tile")
  routines <- list(
    product$routine(schedule, noalias = TRUE),
    product$routine(schedule, noalias = FALSE),
    product$routine(schedule, noalias = TRUE, parallel = TRUE),
    product$routine(product$schedule("{ S[i, j, k] -> [k, -j, i] }", "auto"), noalias = TRUE)
  )
  withr::local_options(llvmr.threads = 3)
  set.seed(1)
  for (n in sizes) {
    a <- randomSquare(n)
    b <- randomSquare(n)
    expected <- productInR(a, b, a)
    for (r in routines) expect_identical(runSquares(r, a, b), expected)
  }
})

test_that("other sums in fitted tiles have the bits of their original order", {
  ijk <- c("i", "j", "k")
  square <- "1 <= i, j, k <= n"
  nests <- list(
    lower = list("1 <= j <= i <= n and 1 <= k <= n", ijk, "C[i, j]", "A[i, k]", "A[j, k]"),
    upper = list("1 <= i < j <= n and 1 <= k <= n", ijk, "C[i, j]", "A[k, i]", "B[k, j]"),
    band = list(paste(square, "and j - 9 <= i <= 2j + 30"), ijk, "C[i, j]", "A[i, k]", "B[k, j]"),
    halved = list(paste(square, "and j <= 2i"), ijk, "C[i, j]", "A[i, k]", "B[k, j]"),
    transposed = list(square, ijk, "C[j, i]", "A[k, i]", "B[j, k]"),
    triangular = list(paste(square, "and k <= j"), ijk, "C[i, j]", "A[i, k]", "B[k, j]"),
    pyramid = list(paste(square, "and j <= k <= i"), ijk, "C[i, j]", "A[i, k]", "B[k, j]"),
    inPlace = list(paste(square, "and k < i and k < j"), ijk, "C[i, j]", "C[i, k]", "B[k, j]"),
    convolution = list(
      "1 <= i, j <= n - 3 and 1 <= p, q <= 3", c("i", "j", "p", "q"),
      "C[i, j]", "A[i + p, j + q]", "B[p, q]"
    ),
    filter = list("0 < i < n - 4 and 0 < k < 6", c("i", "k"), "C[i, 1]", "A[i + k, 1]", "B[k, 1]"),
    vector = list("1 <= i, k <= n", c("i", "k"), "C[i, 1]", "A[i, k]", "B[k, 1]")
  )
  withr::local_options(llvmr.threads = 3)
  set.seed(2)
  for (name in names(nests)) {
    nest <- do.call(sumOfProducts, nests[[name]])
    schedule <- nest$schedule(tile = "auto")
    plain <- nest$routine(schedule$original)
    fitted <- nest$routine(schedule, noalias = TRUE, parallel = TRUE)
    for (n in sizes) {
      a <- randomSquare(n)
      b <- randomSquare(n) / n
      expect_identical(runSquares(fitted, a, b), runSquares(plain, a, b), label = paste(name, n))
    }
  }
})

test_that("the sums stay in vector registers, and shared operands are packed", {
  product <- matrixProduct()
  r <- product$routine(product$schedule(tile = "auto"), noalias = TRUE)
  expect_match(irText(r), "%panel = alloca")
  Optimize(r$module, level = 3)
  expect_gte(lengths(gregexpr("phi <[0-9]+ x double>", irText(r))), 12L)
  expect_false(grepl("memcheck", irText(r)))
})

test_that("register tiles take integers, branches, and a statement that sets the sums to zero", {
  schedule <- scheduleLoops(
    c("[n] -> { Z[i, j] -> [i, j, 0] : 1 <= i, j <= n }", matrixProduct()$schedule()$original),
    "{ S[i, j, k] -> A[i, k]; S[i, j, k] -> B[k, j]; S[i, j, k] -> C[i, j] }",
    "{ S[i, j, k] -> C[i, j]; Z[i, j] -> C[i, j] }", tile = "auto"
  )
  set.seed(3)
  a <- matrix(sample(-9:9, 45^2, replace = TRUE), 45L)
  terms <- list("A[i, k]" = a, "(if (A[i, k] > 0) A[i, k] else 0)" = pmax(a, 0L))
  for (term in names(terms)) {
    assign <- function(value) {
      function(ir, at) {
        createStore(ir, createIntCast(ir, at(value), Int32Type), at("addressOf(C[i, j])"))
      }
    }
    statements <- list(Z = assign("0"), S = assign(sprintf("C[i, j] + %s * B[k, j]", term)))
    r <- squareRoutine(schedule, c("i", "j", "k"), statements, noalias = TRUE, element = Int32Type)
    expect_identical(runSquares(r, a), productInR(terms[[term]], a, 0L * a))
  }
})

test_that("only loops that reuse memory are tiled", {
  tiles <- function(read) {
    schedule <- scheduleLoops(
      "[n] -> { S[i, j] -> [i, j] : 1 <= i, j <= n }", sprintf("{ S[i, j] -> %s }", read),
      "{ S[i, j] -> C[i, j] }", tile = "auto"
    )
    sum(grepl("_tile in", format(schedule)))
  }
  expect_identical(c(tiles("A[i, j]"), tiles("A[j, i]"), tiles("A[i, 1]")), c(0L, 2L, 2L))
  expect_error(matrixProduct()$schedule(tile = "best"), "\"auto\"", class = "LLVMArgumentError")
  expect_error(matrixProduct()$schedule(tile = c("auto", 4)), "alone", class = "LLVMArgumentError")
})
