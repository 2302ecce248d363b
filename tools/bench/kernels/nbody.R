# Gravitational accelerations between all pairs of bodies.
kernel <- function(pos, mass) {
  n <- nrow(pos)
  acc <- matrix(0, n, 3)
  for (i in 1:(n - 1)) {
    for (j in (i + 1):n) {
      d <- pos[j, ] - pos[i, ]
      pull <- d / sqrt(sum(d^2) + 0.01)^3
      acc[i, ] <- acc[i, ] + mass[j] * pull
      acc[j, ] <- acc[j, ] - mass[i] * pull
    }
  }
  acc
}

inputs <- function() {
  set.seed(203)
  list(pos = matrix(rnorm(3 * 700), ncol = 3), mass = runif(700))
}
