# A list of records.
first <- function(pos, mass) {
  bodies <- lapply(seq_along(mass), function(i) {
    list(at = pos[i, ], mass = mass[i], acc = c(0, 0, 0))
  })
  for (i in seq_along(bodies)[-1]) {
    for (j in seq_len(i - 1)) {
      d <- bodies[[j]]$at - bodies[[i]]$at
      r2 <- sum(d * d) + 0.01
      pull <- d / (r2 * sqrt(r2))
      bodies[[i]]$acc <- bodies[[i]]$acc + bodies[[j]]$mass * pull
      bodies[[j]]$acc <- bodies[[j]]$acc - bodies[[i]]$mass * pull
    }
  }
  t(sapply(bodies, function(body) body$acc))
}

# A vector for each coordinate, and all later bodies at once.
second <- function(pos, mass) {
  n <- length(mass)
  colnames(pos) <- c("x", "y", "z")
  ax <- ay <- az <- numeric(n)
  for (i in seq_len(n - 1)) {
    later <- (i + 1):n
    dx <- pos[later, "x"] - pos[i, "x"]
    dy <- pos[later, "y"] - pos[i, "y"]
    dz <- pos[later, "z"] - pos[i, "z"]
    scale <- 1 / sqrt(dx^2 + dy^2 + dz^2 + 0.01)^3
    ax[i] <- ax[i] + sum(mass[later] * scale * dx)
    ay[i] <- ay[i] + sum(mass[later] * scale * dy)
    az[i] <- az[i] + sum(mass[later] * scale * dz)
    ax[later] <- ax[later] - mass[i] * scale * dx
    ay[later] <- ay[later] - mass[i] * scale * dy
    az[later] <- az[later] - mass[i] * scale * dz
  }
  matrix(c(ax, ay, az), ncol = 3)
}
