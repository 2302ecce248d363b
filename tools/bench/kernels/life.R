# Generations of the Game of Life on a grid with dead edges.
kernel <- function(grid, generations) {
  for (g in seq_len(generations)) {
    old <- grid
    for (i in 2:(nrow(old) - 1)) {
      for (j in 2:(ncol(old) - 1)) {
        alive <- sum(old[(i - 1):(i + 1), (j - 1):(j + 1)]) - old[i, j]
        grid[i, j] <- as.integer(alive == 3 || (old[i, j] == 1 && alive == 2))
      }
    }
  }
  grid
}

inputs <- function() {
  set.seed(205)
  list(grid = matrix(rbinom(1e4, 1, 0.3), 100), generations = 60)
}
