# Cell by cell, as in Fortran.
first <- function(u, alpha, steps) {
  step <- 0
  while (step < steps) {
    old <- u
    for (j in 2:(ncol(u) - 1)) {
      for (i in 2:(nrow(u) - 1)) {
        around <- old[i - 1, j] + old[i + 1, j] + old[i, j - 1] + old[i, j + 1]
        u[i, j] <- old[i, j] + alpha * (around - 4 * old[i, j])
      }
    }
    step <- step + 1
  }
  u
}

laplacian <- function(u) {
  n <- nrow(u)
  m <- ncol(u)
  u[-c(n - 1, n), -c(1, m)] + u[-(1:2), -c(1, m)] +
    u[-c(1, n), -c(m - 1, m)] + u[-c(1, n), -(1:2)] - 4 * u[-c(1, n), -c(1, m)]
}

# Negative subscripts, and Reduce() over the steps.
second <- function(u, alpha, steps) {
  rows <- -c(1, nrow(u))
  columns <- -c(1, ncol(u))
  advance <- function(grid, step) {
    grid[rows, columns] <- grid[rows, columns] + alpha * laplacian(grid)
    grid
  }
  Reduce(advance, seq_len(steps), u)
}
