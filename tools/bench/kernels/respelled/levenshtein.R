# Two rows of integers in place of the table.
first <- function(a, b) {
  previous <- 0:length(b)
  for (symbol in a) {
    current <- c(previous[1] + 1L, integer(length(b)))
    for (j in seq_along(b)) {
      costs <- c(previous[j + 1] + 1L, current[j] + 1L, previous[j] + (symbol != b[j]))
      current[j + 1] <- min(costs)
    }
    previous <- current
  }
  as.numeric(previous[length(previous)])
}

# On letters, which also label the table.
second <- function(a, b) {
  from <- c("", c("A", "C", "G", "T")[a])
  to <- c("", c("A", "C", "G", "T")[b])
  d <- matrix(NA_real_, length(from), length(to), dimnames = list(from, to))
  d[, 1] <- seq_along(from) - 1
  d[1, ] <- seq_along(to) - 1
  for (j in 2:ncol(d)) {
    for (i in 2:nrow(d)) {
      if (from[i] == to[j]) {
        d[i, j] <- d[i - 1, j - 1]
      } else {
        d[i, j] <- 1 + min(d[i - 1, j], d[i, j - 1], d[i - 1, j - 1])
      }
    }
  }
  d[[nrow(d), ncol(d)]]
}
