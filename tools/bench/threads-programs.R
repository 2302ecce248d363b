# Programs whose iterations are independent, as people write them. Each is a function, and another
# that gives its arguments.

program <- function(f, inputs) list(f = f, inputs = inputs)

isPrime <- function(n) {
  if (n < 2) return(FALSE)
  divisor <- 2
  while (divisor * divisor <= n) {
    if (n %% divisor == 0) return(FALSE)
    divisor <- divisor + 1
  }
  TRUE
}

escapeTime <- function(re, im, cRe, cIm, most) {
  steps <- 0L
  while (steps < most && re * re + im * im <= 4) {
    newRe <- re * re - im * im + cRe
    im <- 2 * re * im + cIm
    re <- newRe
    steps <- steps + 1L
  }
  steps
}

programs <- list(
  "Julia set: nested for, uneven" = program(function(axis) {
    image <- matrix(0L, length(axis), length(axis))
    for (i in seq_along(axis)) {
      for (j in seq_along(axis)) image[i, j] <- escapeTime(axis[i], axis[j], -0.8, 0.156, 500L)
    }
    image
  }, function() list(axis = seq(-1.5, 1.5, length.out = 900L))),

  "Counting primes: for, uneven, integer sum" = program(function(limit) {
    count <- 0L
    for (n in 2:limit) if (isPrime(n)) count <- count + 1L
    count
  }, function() list(limit = 600000L)),

  "Quadrature: for, even, double sum" = program(function(n) {
    width <- 10 / n
    area <- 0
    for (i in seq_len(n)) {
      x <- (i - 0.5) * width
      area <- area + exp(-x / 3) * cos(x)^2 * log1p(x) * width
    }
    area
  }, function() list(n = 4e6)),

  "Potential energy: triangular, double sum" = program(function(x, y, z) {
    n <- length(x)
    energy <- 0
    for (i in 1:(n - 1)) {
      for (j in (i + 1):n) {
        r <- sqrt((x[i] - x[j])^2 + (y[i] - y[j])^2 + (z[i] - z[j])^2)
        energy <- energy + exp(-r) / r
      }
    }
    energy
  }, function() list(x = runif(5000L), y = runif(5000L), z = runif(5000L))),

  "Kernel density: sapply, scratch vectors" = program(function(grid, x, h) {
    sapply(grid, function(at) mean(dnorm((at - x) / h)) / h)
  }, function() list(grid = seq(-3, 3, length.out = 512L), x = rnorm(20000L), h = 0.2)),

  "Nearest neighbours: for, order()" = program(function(train, labels, test, k) {
    predicted <- numeric(nrow(test))
    for (i in seq_len(nrow(test))) {
      distance <- (train[, 1] - test[i, 1])^2 + (train[, 2] - test[i, 2])^2
      predicted[i] <- mean(labels[order(distance)[1:k]])
    }
    predicted
  }, function() {
    list(train = matrix(runif(8000L), ncol = 2L), labels = rnorm(4000L),
         test = matrix(runif(2000L), ncol = 2L), k = 15L)
  }),

  "Option prices: whole vectors" = program(function(spot, strike, years, rate, volatility) {
    d1 <- (log(spot / strike) + (rate + volatility^2 / 2) * years) / (volatility * sqrt(years))
    spot * pnorm(d1) - strike * exp(-rate * years) * pnorm(d1 - volatility * sqrt(years))
  }, function() {
    list(spot = runif(1.5e6, 80, 120), strike = runif(1.5e6, 80, 120), years = runif(1.5e6, 0.1, 2),
         rate = 0.03, volatility = 0.25)
  }),

  "Row summaries: apply" = program(function(m) {
    apply(m, 1, function(row) median(abs(row - median(row))))
  }, function() list(m = matrix(rnorm(6e6), 12000L))),

  "Series of a list: lapply, uneven" = program(function(series) {
    lapply(series, function(x) {
      x <- x - mean(x)
      n <- length(x)
      vapply(1:30, function(lag) sum(x[1:(n - lag)] * x[(lag + 1):n]) / n, 0)
    })
  }, function() list(series = lapply(sample(100:6000, 1000L), rnorm))),

  "Best fit on a grid: for, minimum" = program(function(rates, x, y) {
    best <- Inf
    for (rate in rates) {
      loss <- sum((y - exp(-rate * x))^2)
      if (loss < best) {
        best <- loss
        chosen <- rate
      }
    }
    c(chosen, best)
  }, function() {
    x <- runif(10000L, 0, 5)
    list(rates = seq(0.01, 3, length.out = 1500L), x = x, y = exp(-x) + rnorm(10000L, sd = 0.1))
  })
)
