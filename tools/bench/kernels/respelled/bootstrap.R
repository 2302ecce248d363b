# With replicate(), and the statistic as an argument.
first <- function(x, times, statistic = mean) {
  replicate(times, statistic(x[sample.int(length(x), replace = TRUE)]))
}

# A loop that grows its result.
second <- function(x, times) {
  n <- length(x)
  means <- c()
  for (b in 1:times) {
    resample <- sample(x, size = n, replace = TRUE)
    means[b] <- sum(resample) / n
  }
  means
}
