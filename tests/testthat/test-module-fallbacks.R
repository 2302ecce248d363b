test_that("files are read only as far as needed", {
  paths <- c(
    withr::local_tempfile(fileext = ".ll", lines = "declare double @hypot(double, double)"),
    withr::local_tempfile(fileext = ".ll", lines = "declare double @cos(double)")
  )
  plain <- irModule("@g = global i32 1")
  mod <- ModuleODSigs(plain, paths, irModule("declare double @sin(double)"))
  expect_identical(getName(mod$sin), "sin")
  expect_identical(files(mod), paths)
  distance <- routine(DoubleType, list(), \(ir) ir$createCall(mod[["hypot"]], 3, 4), mod)
  expect_identical(.llvm(distance), 5)
  expect_identical(files(mod), paths[[2]])
  expect_identical(getModule(mod$hypot), plain)
  expect_identical(mod[["g", value = TRUE]], 1L)
  expect_null(mod$absent)
  expect_length(modules(mod), 3)
  expect_error(ModuleODSigs(plain, tempfile()), class = "LLVMFileError")
})

test_that("a module with fallbacks can be made beside Rcpp's class of the same name", {
  skipWithout("Rcpp")
  name <- callr::r(function() {
    loadNamespace("Rcpp")
    llvmr::getName(llvmr::ModuleODSigs(llvmr::Module("plain")))
  })
  expect_identical(name, "plain")
})
