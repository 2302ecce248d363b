# The functional way.
first <- function(x) {
  if (length(x) <= 1) return(x)
  pivot <- x[1]
  rest <- x[-1]
  c(first(rest[rest < pivot]), pivot, first(rest[rest >= pivot]))
}

# A list as the stack of ranges, and Lomuto's partition.
second <- function(x) {
  stack <- list(c(1, length(x)))
  while (length(stack) > 0) {
    range <- stack[[length(stack)]]
    stack[[length(stack)]] <- NULL
    lo <- range[1]
    hi <- range[2]
    pivot <- x[hi]
    i <- lo
    for (j in lo:(hi - 1)) {
      if (x[j] < pivot) {
        held <- x[i]
        x[i] <- x[j]
        x[j] <- held
        i <- i + 1
      }
    }
    x[hi] <- x[i]
    x[i] <- pivot
    if (i - 1 > lo) stack[[length(stack) + 1]] <- c(lo, i - 1)
    if (i + 1 < hi) stack[[length(stack) + 1]] <- c(i + 1, hi)
  }
  x
}
