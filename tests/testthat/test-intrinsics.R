test_that("intrinsics are found by any of their names", {
  id <- getIntrinsicID("sadd.sat")
  expect_s4_class(id, "IntrinsicID")
  expect_identical(getIntrinsicName(id), "llvm.sadd.sat")
  for (name in c("llvm.sadd.sat", "sadd_sat", "llvm.sadd.sat.i32")) {
    expect_identical(as(name, "IntrinsicID"), id)
  }
  expect_identical(getIntrinsicID("sat", prefix = "sadd."), id)
  expect_true(getIntrinsicID("sqrt_of_nothing") == 0)
  expect_identical(isIntrinsic(c("sqrt", "printf")), c(TRUE, FALSE))
  expect_identical(sapply(c("sqrt", "trap"), isIntrinsicOverloaded), c(sqrt = TRUE, trap = FALSE))
  for (bad in list(0, 1e9, "printf", NA, NULL)) {
    expect_error(getIntrinsicName(bad), class = "LLVMArgumentError")
  }
})

test_that("an intrinsic is declared for suitable types only", {
  mod <- Module()
  root <- getIntrinsic(mod, "sqrt", list(DoubleType))
  expect_identical(getIntrinsic(mod, getIntrinsicID("sqrt"), DoubleType), root)
  expect_true(doesNotAccessMemory(root))
  expect_identical(
    run(routine(DoubleType, list(DoubleType), function(ir, x) ir$createCall(root, x), mod), 9), 3
  )
  for (types in list(list(), list(Int32Type), list(DoubleType, DoubleType))) {
    expect_error(getIntrinsic(mod, "sqrt", types), "floating-point", class = "LLVMTypeError")
  }
  expect_identical(
    getName(getIntrinsic(mod, "memcpy", list(StringType, StringType, Int64Type))),
    "llvm.memcpy.p0.p0.i64"
  )
})

test_that("any intrinsic with any types is declared or refused", {
  withr::local_seed(2)
  types <- list(
    Int1Type, Int32Type, DoubleType, StringType, vectorType(Int32Type, 4), vectorType(FloatType, 3)
  )
  mod <- Module("m", LLVMContext())
  outcomes <- replicate(3000, tryCatch(
    class(
      getIntrinsic(
        mod, sample(c(sample(450, 1), sample(10000, 1)), 1), sample(types, sample(0:2, 1), TRUE)
      )
    ),
    LLVMError = function(error) class(error)[[1]]
  ))
  expect_setequal(outcomes, c("Function", "LLVMTypeError"))
  expect_true(verifyModule(mod))
})

test_that("C++ names are demangled, and others left", {
  names <- c("_ZN5stats4meanEPKdi", "main", "i", NA, "_Z")
  expect_identical(demangle(names), c("stats::mean(double const*, int)", names[-1]))
  expect_identical(unname(demangle(names, status = TRUE)), c(0L, -2L, -2L, -2L, -2L))
  expect_type(demangle(paste0("_Z1f", strrep("P", 16000), "i")), "character")
  expect_error(demangle(paste0("_Z1f", strrep("P", 1e6), "i")), class = "LLVMLimitError")
})
