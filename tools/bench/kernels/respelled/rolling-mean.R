rollApply <- function(x, width, f, ...) {
  ends <- seq(width, length(x))
  c(rep(NA, width - 1), sapply(ends, function(end) f(x[seq(end - width + 1, end)], ...)))
}

# A general rolling function that passes arguments on.
first <- function(x, width) rollApply(x, width, mean, na.rm = TRUE)

# Scalar loops.
second <- function(x, width) {
  smooth <- rep(NA, length(x))
  for (t in seq_along(x)) {
    if (t < width) next
    total <- 0
    count <- 0
    for (lag in 0:(width - 1)) {
      value <- x[t - lag]
      if (!is.na(value)) {
        total <- total + value
        count <- count + 1
      }
    }
    smooth[t] <- total / count
  }
  smooth
}
