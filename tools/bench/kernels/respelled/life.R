# Sums shifted copies of the grid.
first <- function(grid, generations) {
  r <- 2:(nrow(grid) - 1)
  k <- 2:(ncol(grid) - 1)
  for (g in 1:generations) {
    around <- grid[r - 1, k - 1] + grid[r - 1, k] + grid[r - 1, k + 1] + grid[r, k - 1] +
      grid[r, k + 1] + grid[r + 1, k - 1] + grid[r + 1, k] + grid[r + 1, k + 1]
    grid[r, k] <- ifelse(around == 3 | (grid[r, k] == 1 & around == 2), 1L, 0L)
  }
  grid
}

countNeighbours <- function(grid, i, j) {
  count <- 0
  for (di in -1:1) {
    for (dj in -1:1) {
      if (di == 0 && dj == 0) next
      count <- count + grid[i + di, j + dj]
    }
  }
  count
}

nextGeneration <- function(grid) {
  updated <- grid
  for (j in seq(2, ncol(grid) - 1)) {
    for (i in seq(2, nrow(grid) - 1)) {
      count <- countNeighbours(grid, i, j)
      lives <- if (grid[i, j] == 1) count %in% c(2, 3) else count == 3
      updated[i, j] <- if (lives) 1L else 0L
    }
  }
  updated
}

# Small functions, and recursion over the generations.
second <- function(grid, generations) {
  if (generations == 0) grid else second(nextGeneration(grid), generations - 1)
}
