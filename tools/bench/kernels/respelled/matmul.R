dot <- function(u, v) sum(u * v)

# Rows times columns.
first <- function(a, b) {
  stopifnot(ncol(a) == nrow(b))
  out <- matrix(nrow = nrow(a), ncol = ncol(b))
  for (i in seq_len(nrow(a))) for (j in seq_len(ncol(b))) out[i, j] <- dot(a[i, ], b[, j])
  out
}

# Each column as a combination of the columns of `a`.
second <- function(a, b) {
  apply(b, 2, function(weights) {
    column <- numeric(nrow(a))
    for (k in seq_along(weights)) column <- column + weights[k] * a[, k]
    column
  })
}
