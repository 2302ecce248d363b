test_that("random programs do as R does", {
  localEager()
  localQuickCode()
  for (seed in seq_len(if (isLongRun()) 5000L else 130L)) {
    difference <- checkRandomProgram(seed)
    expect(length(difference) == 0L, difference)
  }
})

test_that("random programs do as R does after LLVM's optimiser", {
  localEager()
  for (seed in 10000L + seq_len(20L)) {
    difference <- checkRandomProgram(seed)
    expect(length(difference) == 0L, difference)
  }
})

test_that("random programs on all kinds of value do as R does", {
  localEager()
  localQuickCode()
  for (seed in seq_len(if (isLongRun()) 5000L else 60L)) {
    difference <- checkValueProgram(seed)
    expect(length(difference) == 0L, difference)
  }
})

test_that("odd syntax does as R does", {
  localEager()
  localQuickCode()
  for (seed in seq_len(if (isLongRun()) 20000L else 80L)) {
    difference <- checkOddSyntax(seed)
    expect(length(difference) == 0L, difference)
  }
})
