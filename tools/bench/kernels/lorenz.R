# The Lorenz system by the classical Runge-Kutta method.
slope <- function(y, p) {
  c(p$sigma * (y[2] - y[1]), y[1] * (p$rho - y[3]) - y[2], y[1] * y[2] - p$beta * y[3])
}

kernel <- function(y, p, h, steps) {
  out <- matrix(NA, steps, length(y))
  for (i in seq_len(steps)) {
    k1 <- slope(y, p)
    k2 <- slope(y + h / 2 * k1, p)
    k3 <- slope(y + h / 2 * k2, p)
    k4 <- slope(y + h * k3, p)
    y <- y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    out[i, ] <- y
  }
  out
}

inputs <- function() {
  list(y = c(1, 1, 1), p = list(sigma = 10, rho = 28, beta = 8 / 3), h = 5e-5, steps = 1e5)
}
