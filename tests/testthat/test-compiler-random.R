test_that("random programs do as R does", {
  for (seed in seq_len(if (isLongRun()) 5000L else 25L)) {
    difference <- checkRandomProgram(seed)
    expect(length(difference) == 0L, difference)
  }
})

test_that("odd syntax is refused, or does as R does", {
  for (seed in seq_len(if (isLongRun()) 20000L else 150L)) {
    difference <- checkOddSyntax(seed)
    expect(length(difference) == 0L, difference)
  }
})
