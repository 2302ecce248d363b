# Adds a shifted copy of the filter for each sample.
first <- function(signal, weights) {
  m <- length(weights)
  out <- rep(0, length(signal) + m - 1)
  for (i in seq_along(signal)) {
    span <- i:(i + m - 1)
    out[span] <- out[span] + signal[i] * weights
  }
  out
}

# Each output by the formula.
second <- function(signal, weights) {
  n <- length(signal)
  m <- length(weights)
  sapply(1:(n + m - 1), function(k) {
    j <- max(1, k - n + 1):min(k, m)
    sum(weights[j] * signal[k - j + 1])
  })
}
