# The 0/1 knapsack problem by dynamic programming.
kernel <- function(weights, values, capacity) {
  best <- numeric(capacity + 1)
  for (i in seq_along(weights)) {
    for (w in capacity:weights[i]) {
      best[w + 1] <- max(best[w + 1], best[w + 1 - weights[i]] + values[i])
    }
  }
  best[capacity + 1]
}

inputs <- function() {
  set.seed(202)
  list(weights = sample(10:100, 400, replace = TRUE), values = runif(400), capacity = 8000)
}
