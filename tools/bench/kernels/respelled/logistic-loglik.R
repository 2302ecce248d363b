inverseLogit <- function(eta) 1 / (1 + exp(-eta))

# An observation at a time, from a data frame.
first <- function(beta, x1, x2, y) {
  d <- data.frame(x1, x2, y)
  total <- 0
  for (i in seq_len(nrow(d))) {
    p <- inverseLogit(beta[1] + beta[2] * d$x1[i] + beta[3] * d$x2[i])
    total <- total + if (d$y[i] == 1) log(p) else log(1 - p)
  }
  total
}

# Named coefficients, and the likelihood in its usual closed form.
second <- function(beta, x1, x2, y) {
  names(beta) <- c("intercept", "x1", "x2")
  eta <- beta["intercept"] + beta["x1"] * x1 + beta["x2"] * x2
  sum(y * eta - log(1 + exp(eta)))
}
