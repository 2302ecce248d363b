derivatives <- function(t, state, parameters) {
  dx <- parameters["sigma"] * (state["y"] - state["x"])
  dy <- state["x"] * (parameters["rho"] - state["z"]) - state["y"]
  dz <- state["x"] * state["y"] - parameters["beta"] * state["z"]
  list(c(dx, dy, dz))
}

rungeKutta <- function(state, times, func, parameters) {
  out <- matrix(0, length(times) - 1, length(state), dimnames = list(NULL, names(state)))
  for (i in seq_len(nrow(out))) {
    t <- times[i]
    h <- times[i + 1] - t
    k1 <- func(t, state, parameters)[[1]]
    k2 <- func(t + h / 2, state + h / 2 * k1, parameters)[[1]]
    k3 <- func(t + h / 2, state + h / 2 * k2, parameters)[[1]]
    k4 <- func(t + h, state + h * k3, parameters)[[1]]
    state <- state + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    out[i, ] <- state
  }
  out
}

# Named vectors and a general solver, in the manner of the deSolve package.
first <- function(y, p, h, steps) {
  unname(rungeKutta(c(x = y[1], y = y[2], z = y[3]), h * 0:steps, derivatives, unlist(p)))
}

lorenzSystem <- function(sigma, rho, beta) {
  function(v) c(sigma * (v[2] - v[1]), v[1] * (rho - v[3]) - v[2], v[1] * v[2] - beta * v[3])
}

# A closure from a factory, and a list of the states.
second <- function(y, p, h, steps) {
  f <- do.call(lorenzSystem, p)
  states <- vector("list", steps)
  for (i in seq_along(states)) {
    k1 <- h * f(y)
    k2 <- h * f(y + k1 / 2)
    k3 <- h * f(y + k2 / 2)
    k4 <- h * f(y + k3)
    y <- y + (k1 + 2 * k2 + 2 * k3 + k4) / 6
    states[[i]] <- y
  }
  do.call(rbind, states)
}
