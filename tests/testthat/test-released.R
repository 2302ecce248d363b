# Each folder under released/ has the exports of a released commit, and files stored with it.
# They are never regenerated.

keepsArguments <- function(name, arguments) {
  old <- strsplit(arguments, " ", fixed = TRUE)[[1L]]
  if (length(old) == 0L) {
    return(TRUE)
  }
  new <- names(formals(getExportedValue("llvmr", name)))
  positional <- seq_len(match("...", old, length(old)))
  all(old %in% new) && identical(new[positional], old[positional])
}

releases <- list.dirs(test_path("released"), recursive = FALSE)

test_that("the releases are there to be tried", {
  expect_true("766c354" %in% basename(releases))
})

for (release in releases) {
  stored <- function(file) readRDS(file.path(release, file))
  label <- function(promise) paste0(basename(release), ": ", promise)

  test_that(label("every export is there, with its arguments in their places"), {
    path <- file.path(release, "exports.tsv")
    exports <- utils::read.delim(path, quote = "", colClasses = "character")
    expect_identical(setdiff(exports$name, getNamespaceExports("llvmr")), character())
    kept <- mapply(keepsArguments, exports$name, exports$arguments)
    expect_identical(exports$name[!kept], character())
  })

  test_that(label("compiled functions still run"), {
    f <- stored("compiled-functions.rds")
    expect_identical(f$plain(c(1, 2, 3), 2), c(1, 5, 11))
    expect_identical(c(f$defaults(c(1, 3)), f$defaults(c(1, 3), scale = 8)), c(2, 0.5))
    expect_identical(f$dots(c(1, NA), 2, na.rm = TRUE), 3)
    expect_identical(c(f$lazy(1, stop("not needed")), f$lazy(-1, 5)), c(1, 5))
    expect_invisible(f$quiet(1))
    expect_identical(f$fastMath(c(3, 4)), 25)
    expect_s4_class(getModule(f$plain), "Module")
    expect_true(all(c("variables", "loops", "delegated") %in% names(summary(f$plain))))
  })

  test_that(label("results of analyses still print"), {
    expect_output(print(stored("analysis.rds")), "running_sum(x: numeric)", fixed = TRUE)
    expect_output(print(stored("findings.rds")), "protect-imbalance", fixed = TRUE)
  })

  test_that(label("modules and routines still run"), {
    module <- readBitcode(file.path(release, "module.bc"))
    expect_identical(.llvm(module$first, c(7, 8)), 7)
    expect_identical(.llvm(module$greeting), "hello")
    expect_identical(stored("routine.rds")(c(7, 8)), 7)
  })
}
