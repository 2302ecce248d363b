# All capacities at once.
first <- function(weights, values, capacity) {
  best <- rep(0, capacity + 1)
  for (i in seq_along(weights)) {
    taken <- c(rep(-Inf, weights[i]), head(best, -weights[i]) + values[i])
    best <- pmax(best, taken)
  }
  tail(best, 1)
}

# The items in a data frame.
second <- function(weights, values, capacity) {
  items <- data.frame(weight = weights, value = values)
  best <- numeric(capacity + 1)
  for (i in seq_len(nrow(items))) {
    room <- capacity
    while (room >= items$weight[i]) {
      candidate <- best[room - items$weight[i] + 1] + items$value[i]
      if (candidate > best[room + 1]) best[room + 1] <- candidate
      room <- room - 1
    }
  }
  best[length(best)]
}
