# With apply().
first <- function(x, centers) {
  byColumn <- t(centers)
  nearest <- apply(x, 1, function(point) {
    d2 <- colSums((byColumn - point)^2)
    c(which.min(d2), min(d2))
  })
  cluster <- as.integer(nearest[1, ])
  size <- tabulate(cluster, nrow(centers))
  for (j in which(size > 0)) centers[j, ] <- apply(x[cluster == j, , drop = FALSE], 2, mean)
  list(cluster = cluster, centers = centers, size = size, withinss = sum(nearest[2, ]))
}

squaredDistance <- function(x, i, centers, j) {
  total <- 0
  for (column in seq_len(ncol(x))) total <- total + (x[i, column] - centers[j, column])^2
  total
}

# Scalar loops that fill in the result.
second <- function(x, centers) {
  k <- nrow(centers)
  fit <- list(cluster = integer(nrow(x)), centers = centers, size = integer(k), withinss = 0)
  sums <- matrix(0, k, ncol(x))
  for (i in seq_len(nrow(x))) {
    least <- Inf
    for (j in seq_len(k)) {
      d2 <- squaredDistance(x, i, centers, j)
      if (d2 < least) {
        least <- d2
        nearest <- j
      }
    }
    fit$cluster[i] <- nearest
    fit$size[nearest] <- fit$size[nearest] + 1L
    fit$withinss <- fit$withinss + least
    sums[nearest, ] <- sums[nearest, ] + x[i, ]
  }
  used <- fit$size > 0
  fit$centers[used, ] <- sums[used, ] / fit$size[used]
  fit
}
