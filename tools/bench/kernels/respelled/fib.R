# One expression, with Recall().
first <- function(n) if (n <= 1) n else Recall(n - 1) + Recall(n - 2)

# A local function on integers, after a check of the input.
second <- function(n) {
  stopifnot(is.numeric(n), length(n) == 1L, n >= 0)
  go <- function(k) {
    if (k == 0L) {
      0
    } else if (k == 1L) {
      1
    } else {
      previous <- go(k - 1L)
      previous + go(k - 2L)
    }
  }
  go(as.integer(n))
}
