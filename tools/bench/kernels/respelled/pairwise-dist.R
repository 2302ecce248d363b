euclidean <- function(u, v) sqrt(sum((u - v)^2))

# A list of rows, and the metric as an argument.
first <- function(x, metric = euclidean) {
  rows <- lapply(seq_len(nrow(x)), function(i) x[i, ])
  d <- matrix(0, length(rows), length(rows))
  for (i in seq_along(rows)) {
    for (j in seq_len(i - 1)) d[i, j] <- d[j, i] <- metric(rows[[i]], rows[[j]])
  }
  d
}

# One point against all later ones, then the other triangle.
second <- function(x) {
  n <- nrow(x)
  points <- t(x)
  d <- matrix(0, n, n)
  for (i in seq_len(n - 1)) {
    later <- seq(i + 1, n)
    d[later, i] <- sqrt(colSums((points[, later, drop = FALSE] - points[, i])^2))
  }
  d + t(d)
}
