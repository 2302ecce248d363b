drawPrecision <- function(state, data, prior) {
  squares <- data$ss + data$n * (data$mean - state$mu)^2
  rgamma(1, prior$shape + data$n / 2, prior$rate + squares / 2)
}

drawMean <- function(state, data, prior) {
  precision <- prior$precision + data$n * state$tau
  rnorm(1, data$n * state$tau * data$mean / precision, 1 / sqrt(precision))
}

# Lists for the state, the data and the prior, and a function for each conditional.
first <- function(y, n_draws, thin) {
  prior <- list(shape = 2, rate = 1, precision = 0.01)
  data <- list(n = length(y), mean = mean(y), ss = sum((y - mean(y))^2))
  state <- list(mu = 0, tau = 1)
  draws <- matrix(NA_real_, n_draws, 2)
  for (sweep in seq_len(n_draws * thin)) {
    state$tau <- drawPrecision(state, data, prior)
    state$mu <- drawMean(state, data, prior)
    if (sweep %% thin == 0) draws[sweep / thin, ] <- c(state$mu, state$tau)
  }
  draws
}

# A closure that advances a named vector, under replicate().
second <- function(y, n_draws, thin) {
  n <- length(y)
  ybar <- mean(y)
  ss <- (n - 1) * var(y)
  theta <- c(mu = 0, tau = 1)
  advance <- function() {
    for (j in seq_len(thin)) {
      theta["tau"] <<- rgamma(1, 2 + n / 2, rate = 1 + (ss + n * (ybar - theta["mu"])^2) / 2)
      precision <- 0.01 + n * theta["tau"]
      theta["mu"] <<- rnorm(1, n * theta["tau"] * ybar / precision, 1 / sqrt(precision))
    }
    theta
  }
  unname(t(replicate(n_draws, advance())))
}
