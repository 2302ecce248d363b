# Whole programs, as users write them.

set.seed(1L)
numbers <- rnorm(40L)
square <- matrix(rnorm(25L), 5L)
definite <- crossprod(square) + diag(5L)
graph <- matrix(rbinom(64L, 1L, 0.3) * sample(9L, 64L, replace = TRUE), 8L)

test_that("insertion sort and quicksort", {
  expectLikeR(function(x) {
    for (i in 2:length(x)) {
      key <- x[i]
      j <- i - 1
      while (j > 0 && x[j] > key) {
        x[j + 1] <- x[j]
        j <- j - 1
      }
      x[j + 1] <- key
    }
    x
  }, list(numbers), list(5:1), list(1))
  quicksort <- function(x) {
    if (length(x) <= 1) {
      return(x)
    }
    pivot <- x[sample.int(length(x), 1)]
    c(quicksort(x[x < pivot]), x[x == pivot], quicksort(x[x > pivot]))
  }
  expectLikeR(quicksort, list(numbers))
})

test_that("merge sort and heapsort", {
  mergeSort <- function(x) {
    n <- length(x)
    if (n < 2) {
      return(x)
    }
    left <- mergeSort(x[1:(n %/% 2)])
    right <- mergeSort(x[-(1:(n %/% 2))])
    i <- j <- 1
    for (k in seq_len(n)) {
      if (j > length(right) || (i <= length(left) && left[i] <= right[j])) {
        x[k] <- left[i]
        i <- i + 1
      } else {
        x[k] <- right[j]
        j <- j + 1
      }
    }
    x
  }
  expectLikeR(mergeSort, list(numbers))
  expectLikeR(function(x) {
    sift <- function(root, end) {
      while ((child <- 2 * root) <= end) {
        if (child < end && x[child] < x[child + 1]) child <- child + 1
        if (x[root] >= x[child]) break
        x[c(root, child)] <<- x[c(child, root)]
        root <- child
      }
    }
    for (start in floor(length(x) / 2):1) sift(start, length(x))
    for (end in length(x):2) {
      x[c(1, end)] <- x[c(end, 1)]
      sift(1, end - 1)
    }
    x
  }, list(numbers))
})

test_that("dynamic programming", {
  expectLikeR(function(weights, values, capacity) {
    best <- matrix(0, length(weights) + 1, capacity + 1)
    for (i in seq_along(weights)) {
      for (room in 0:capacity) {
        best[i + 1, room + 1] <- if (weights[i] > room) {
          best[i, room + 1]
        } else {
          max(best[i, room + 1], best[i, room + 1 - weights[i]] + values[i])
        }
      }
    }
    best[nrow(best), ncol(best)]
  }, list(c(3, 4, 2, 6), c(4.5, 5, 3, 9), 9))
  expectLikeR(function(a, b) {
    a <- strsplit(a, "")[[1]]
    b <- strsplit(b, "")[[1]]
    common <- matrix(0L, length(a) + 1L, length(b) + 1L)
    for (i in seq_along(a)) {
      for (j in seq_along(b)) {
        longer <- max(common[i, j + 1], common[i + 1, j])
        common[i + 1, j + 1] <- ifelse(a[i] == b[j], common[i, j] + 1L, longer)
      }
    }
    common
  }, list("nematode", "empty"))
  expectLikeR(function(n) {
    memo <- rep(NA, n)
    fib <- function(k) {
      if (is.na(memo[k])) memo[k] <<- if (k <= 2) 1 else fib(k - 1) + fib(k - 2)
      memo[k]
    }
    fib(n)
  }, list(90))
})

test_that("graphs and backtracking", {
  expectLikeR(function(weights, source = 1) {
    distance <- rep(Inf, nrow(weights))
    done <- logical(nrow(weights))
    distance[source] <- 0
    while (!all(done)) {
      u <- which.min(ifelse(done, NA, distance))
      done[u] <- TRUE
      for (v in which(weights[u, ] > 0 & !done)) {
        distance[v] <- min(distance[v], distance[u] + weights[u, v])
      }
    }
    distance
  }, list(graph))
  expectLikeR(function(neighbours) {
    level <- rep(NA_integer_, length(neighbours))
    level[1] <- 0L
    queue <- 1L
    while (length(queue)) {
      for (v in neighbours[[queue[1]]]) {
        if (!is.na(level[v])) next
        level[v] <- level[queue[1]] + 1L
        queue <- c(queue, v)
      }
      queue <- queue[-1]
    }
    level
  }, list(lapply(1:8, function(u) which(graph[u, ] > 0))))
  expectLikeR(function(edges, n) {
    parent <- seq_len(n)
    find <- function(i) if (parent[i] == i) i else (parent[i] <<- find(parent[i]))
    for (k in seq_len(nrow(edges))) parent[find(edges[k, 1])] <- find(edges[k, 2])
    vapply(seq_len(n), find, integer(1))
  }, list(which(graph > 6, arr.ind = TRUE), 8))
  expectLikeR(function(n) {
    place <- function(columns) {
      row <- length(columns) + 1
      if (row > n) {
        return(1L)
      }
      count <- 0L
      for (column in setdiff(1:n, columns)) {
        safe <- !any(abs(columns - column) == row - seq_along(columns))
        if (safe) count <- count + place(c(columns, column))
      }
      count
    }
    place(c())
  }, list(5))
})

test_that("simulation and resampling", {
  expectLikeR(function(y, draws = 50, step = 0.3) {
    logPosterior <- function(p) {
      if (p[2] <= 0) -Inf else sum(dnorm(y, p[1], p[2], log = TRUE)) + dexp(p[2], log = TRUE)
    }
    chain <- matrix(NA, draws, 2, dimnames = list(NULL, c("mean", "sd")))
    current <- c(0, 1)
    accepted <- 0
    for (i in 1:draws) {
      proposal <- current + rnorm(2, sd = step)
      if (log(runif(1)) < logPosterior(proposal) - logPosterior(current)) {
        current <- proposal
        accepted <- accepted + 1
      }
      chain[i, ] <- current
    }
    list(chain = chain, rate = accepted / draws)
  }, list(numbers))
  expectLikeR(function(x, statistic, times) {
    estimates <- numeric(times)
    for (b in seq_len(times)) estimates[b] <- statistic(sample(x, replace = TRUE))
    c(se = sd(estimates), quantile(estimates, c(0.025, 0.975)))
  }, list(numbers, mean, 20), list(numbers, function(x) max(x) - median(x), 20))
  expectLikeR(function(state, rates) {
    time <- 0
    times <- c()
    while (state["I"] > 0) {
      hazards <- rates * c(state["S"] * state["I"], state["I"])
      times <- c(times, time <- time + rexp(1, sum(hazards)))
      state <- state + if (sample(2, 1, prob = hazards) == 1) c(-1, 1, 0) else c(0, -1, 1)
    }
    list(times, state)
  }, list(c(S = 20, I = 3, R = 0), c(0.1, 0.5)))
  expectLikeR(function(n, beta) {
    spins <- matrix(sample(c(-1L, 1L), n * n, TRUE), n)
    for (step in 1:200) {
      i <- sample.int(n, 1)
      j <- sample.int(n, 1)
      around <- spins[i %% n + 1, j] + spins[(i - 2) %% n + 1, j] +
        sum(spins[i, c(j %% n + 1, (j - 2) %% n + 1)])
      if (runif(1) < exp(-2 * beta * spins[i, j] * around)) spins[i, j] <- -spins[i, j]
    }
    spins
  }, list(6L, 0.4))
  expectLikeR(function(board, steps) {
    n <- nrow(board)
    before <- c(n, 1:(n - 1))
    after <- c(2:n, 1)
    for (step in seq_len(steps)) {
      rows <- board + board[before, ] + board[after, ]
      around <- rows + rows[, before] + rows[, after] - board
      board <- around == 3 | (board & around == 2)
    }
    board
  }, list(sign(graph), 4))
})

test_that("differential equations", {
  lorenz <- function(t, y, p) {
    c(p$sigma * (y[2] - y[1]), y[1] * (p$rho - y[3]) - y[2], y[1] * y[2] - y[3])
  }
  expectLikeR(function(f, y, times, p) {
    path <- matrix(0, length(times), length(y))
    for (i in seq_along(times)[-1]) {
      h <- times[i] - times[i - 1]
      k1 <- f(times[i - 1], y, p)
      k2 <- f(times[i - 1] + h / 2, y + h / 2 * k1, p)
      k3 <- f(times[i - 1] + h / 2, y + h / 2 * k2, p)
      path[i, ] <- y <- y + h / 6 * (k1 + 2 * k2 + 2 * k3 + f(times[i], y + h * k3, p))
    }
    path
  }, list(lorenz, c(1, 1, 1), seq(0, 1, 0.02), list(sigma = 10, rho = 28)))
  expectLikeR(function(bodies, dt) {
    n <- length(bodies$mass)
    for (step in 1:5) {
      for (i in 1:(n - 1)) {
        for (j in (i + 1):n) {
          gap <- bodies$at[i, ] - bodies$at[j, ]
          pull <- dt * gap / sum(gap^2)^1.5
          bodies$speed[i, ] <- bodies$speed[i, ] - pull * bodies$mass[j]
          bodies$speed[j, ] <- bodies$speed[j, ] + pull * bodies$mass[i]
        }
      }
      bodies$at <- bodies$at + dt * bodies$speed
    }
    bodies
  }, list(list(mass = 1:5, at = square[, 1:3], speed = matrix(0, 5L, 3L)), 0.01))
})

test_that("linear algebra and fitting", {
  expectLikeR(function(a) {
    lower <- matrix(0, nrow(a), ncol(a))
    for (j in seq_len(ncol(a))) {
      for (i in j:nrow(a)) {
        rest <- a[i, j] - sum(lower[i, seq_len(j - 1)] * lower[j, seq_len(j - 1)])
        if (i == j && rest <= 0) stop("not positive definite at ", j)
        lower[i, j] <- if (i == j) sqrt(rest) else rest / lower[j, j]
      }
    }
    lower
  }, list(definite), list(square))
  expectLikeR(function(a, b) {
    a <- cbind(a, b)
    for (k in seq_along(b)) {
      pivot <- k - 1 + which.max(abs(a[k:nrow(a), k]))
      a[c(k, pivot), ] <- a[c(pivot, k), ]
      a[k, ] <- a[k, ] / a[k, k]
      a[-k, ] <- a[-k, ] - outer(a[-k, k], a[k, ])
    }
    a[, ncol(a)]
  }, list(square, 1:5))
  expectLikeR(function(x, y, tolerance = 1e-8) {
    beta <- rep(0, ncol(x))
    for (iteration in 1:25) {
      p <- drop(1 / (1 + exp(-x %*% beta)))
      step <- solve(t(x) %*% (x * p * (1 - p)), crossprod(x, y - p))
      beta <- beta + step
      if (max(abs(step)) < tolerance) break
    }
    if (iteration == 25) warning("did not converge")
    list(beta = beta, iterations = iteration)
  }, list(cbind(1, numbers), rep(0:1, 20L)), list(cbind(1, numbers), numbers > 0))
  expectLikeR(function(x, means) {
    shares <- rep(1 / length(means), length(means))
    for (round in 1:5) {
      weights <- sapply(seq_along(means), function(k) shares[k] * dnorm(x, means[k]))
      weights <- weights / rowSums(weights)
      shares <- colMeans(weights)
      means <- colSums(weights * x) / colSums(weights)
    }
    round(c(shares, means), 6)
  }, list(numbers, c(-1, 1)))
  simpson <- function(f, a, b, tolerance = 1e-6, whole = rule(a, b)) {
    rule <- function(a, b) (b - a) / 6 * (f(a) + 4 * f((a + b) / 2) + f(b))
    middle <- (a + b) / 2
    halves <- c(rule(a, middle), rule(middle, b))
    if (abs(sum(halves) - whole) < 15 * tolerance) {
      return(sum(halves))
    }
    simpson(f, a, middle, tolerance / 2, halves[1]) +
      simpson(f, middle, b, tolerance / 2, halves[2])
  }
  expectLikeR(simpson, list(sin, 0, pi), list(function(x) exp(-x^2), 0L, 3L))
})

test_that("whole numbers", {
  expectLikeR(function(limit) {
    steps <- function(n) {
      count <- 0L
      while (n != 1) {
        n <- if (n %% 2 == 0) n / 2 else 3 * n + 1
        count <- count + 1L
      }
      count
    }
    which.max(sapply(1:limit, steps))
  }, list(100))
  expectLikeR(function(seed, n) {
    out <- numeric(n)
    for (i in 1:n) out[i] <- (seed <- (1103515245 * seed + 12345) %% 2^31) / 2^31
    out
  }, list(42, 20))
  expectLikeR(function(n) {
    digits <- 1
    for (k in 2:n) {
      carry <- 0
      for (i in seq_along(digits)) {
        carry <- carry + digits[i] * k
        digits[i] <- carry %% 10
        carry <- carry %/% 10
      }
      while (carry > 0) {
        digits <- append(digits, carry %% 10)
        carry <- carry %/% 10
      }
    }
    paste(rev(digits), collapse = "")
  }, list(25L))
})
