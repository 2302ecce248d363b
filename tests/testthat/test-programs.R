# Scripts written for Rllvm, as they were written. Each checks its own results.
for (program in list.files(test_path("programs"), full.names = TRUE)) {
  test_that(paste("the Rllvm program", basename(program), "runs unchanged"), {
    expect_silent(sys.source(program, new.env(parent = globalenv())))
  })
}

# A case has set-up, a "# mistake" and perhaps a "# check" of what the mistake gave.
for (case in list.files(test_path("misuse"), full.names = TRUE)) {
  test_that(paste("the mistake", basename(case), "is a classed error or harmless"), {
    lines <- readLines(case)
    part <- cumsum(lines %in% c("# mistake", "# check"))
    scope <- new.env(parent = globalenv())
    runPart <- function(number) eval(parse(text = lines[part == number]), scope)
    runPart(0L)
    failure <- tryCatch(is.null(list(runPart(1L))), error = identity)
    if (inherits(failure, "error") || lines[[1L]] == "# expect: error") {
      expect_s3_class(failure, "LLVMError")
    } else {
      expect_silent(runPart(2L))
    }
  })
}
