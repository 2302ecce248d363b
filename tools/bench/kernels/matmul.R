# A matrix product by the textbook triple loop.
kernel <- function(a, b) {
  out <- matrix(0, nrow(a), ncol(b))
  for (i in seq_len(nrow(a))) {
    for (j in seq_len(ncol(b))) {
      total <- 0
      for (k in seq_len(ncol(a))) total <- total + a[i, k] * b[k, j]
      out[i, j] <- total
    }
  }
  out
}

inputs <- function() {
  set.seed(207)
  list(a = matrix(rnorm(4e4), 200), b = matrix(rnorm(4e4), 200))
}
