# All shortest paths, by Floyd and Warshall's method.
kernel <- function(d) {
  n <- nrow(d)
  for (k in 1:n) {
    for (i in 1:n) {
      for (j in 1:n) {
        if (d[i, k] + d[k, j] < d[i, j]) d[i, j] <- d[i, k] + d[k, j]
      }
    }
  }
  d
}

inputs <- function() {
  set.seed(206)
  list(d = matrix(rexp(200 * 200), 200))
}
