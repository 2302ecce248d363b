contentsOf <- function(lib) list.files(lib, all.files = TRUE, no.. = TRUE)

test_that("the aliases install without build tools, anywhere, and again", {
  skip_on_cran()
  folder <- if (l10n_info()$`UTF-8`) "my biblioth\u00e8que" else "my library"
  lib <- file.path(normalizePath(withr::local_tempdir()), "new", folder)
  tools <- withr::local_tempdir()
  file.symlink(Sys.which("false"), file.path(tools, c("make", "cc", "gcc", "g++", "clang")))
  withr::local_path(tools)
  withr::local_envvar(MAKE = file.path(tools, "make"))
  withr::local_seed(1)
  seed <- .Random.seed

  expect_message(
    paths <- expect_invisible(installAliases(paste0(lib, "/"))),
    "Installed Rllvm 0.14-0.*Installed NativeCodeAnalysis 0.1-0.*add that library"
  )
  packages <- c("Rllvm", "NativeCodeAnalysis")
  expect_identical(paths, setNames(file.path(lib, packages), packages))
  expect_identical(.Random.seed, seed)

  file.create(file.path(lib, "Rllvm", "leftover"))
  withr::local_libpaths(lib, "prefix")
  expect_message(installAliases(), "Replaced Rllvm.*Replaced NativeCodeAnalysis[^\n]*\n$")
  expect_false(file.exists(file.path(lib, "Rllvm", "leftover")))
  expect_setequal(contentsOf(lib), packages)
  expect_identical(withAliases(getNamespaceInfo("Rllvm", "path"), libraries = lib), paths[[1L]])
})

test_that("a real installation is never replaced", {
  for (package in c("Rllvm", "NativeCodeAnalysis")) {
    lib <- withr::local_tempdir()
    description <- plantRealPackage(package, lib)
    before <- readLines(description)
    expect_error(installAliases(lib), paste0(package, "' is not an alias"), class = "LLVMFileError")
    expect_identical(contentsOf(lib), package)
    expect_identical(readLines(description), before)
  }
  lib <- withr::local_tempdir()
  file.symlink(file.path(lib, "unmounted"), file.path(lib, "Rllvm"))
  expect_error(installAliases(lib), "is not an alias", class = "LLVMFileError")
})

test_that("a real installation is never hidden", {
  real <- withr::local_tempdir()
  plantRealPackage("NativeCodeAnalysis", real)
  before <- withr::local_tempdir()
  after <- withr::local_tempdir()
  withr::local_libpaths(c(before, real, after), "prefix")
  expect_error(installAliases(), "would hide the real NativeCodeAnalysis", class = "LLVMFileError")
  expect_length(contentsOf(before), 0L)

  personal <- file.path(before, "not", "made")
  withr::local_envvar(R_LIBS_USER = personal)
  expect_error(installAliases(paste0(personal, "/")), "would hide", class = "LLVMFileError")
  expect_length(contentsOf(before), 0L)

  for (lib in c(after, withr::local_tempdir())) {
    complaint <- tryCatch(installAliases(lib), warning = conditionMessage)
    expect_match(complaint, "A real NativeCodeAnalysis is in")
  }
})

test_that("a library that cannot be used is an error", {
  for (lib in list("", NA_character_, c("a", "b"), 1, NULL)) {
    expect_error(installAliases(lib), class = "LLVMArgumentError")
  }
  file <- withr::local_tempfile(lines = "kept")
  expect_error(installAliases(file), "Cannot make the library", class = "LLVMFileError")
  expect_identical(readLines(file), "kept")
})

test_that("installed aliases follow an upgrade of llvmr", {
  skip_on_cran()
  lib <- withr::local_tempdir()
  file.copy(getNamespaceInfo("llvmr", "path"), lib, recursive = TRUE)
  file <- file.path(lib, "llvmr", "Meta", "nsInfo.rds")
  directives <- readRDS(file)
  directives$exports <- c(setdiff(directives$exports, "getHostCPUName"), "checkFlag")
  saveRDS(directives, file)
  quirks <- file.path(lib, "llvmr", "aliases", "Rllvm-exports.R")
  cat("newQuirk <- function() 7\n", file = quirks, append = TRUE)
  found <- withAliases(libraries = lib, {
    attachPackage("Rllvm")
    list(checkFlag(1), newQuirk(), exists("getHostCPUName"))
  })
  expect_identical(found, list(TRUE, 7, FALSE))
})
