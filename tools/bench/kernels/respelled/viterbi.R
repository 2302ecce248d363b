# A matrix of candidates at each time, with apply().
first <- function(obs, init, trans, emit) {
  logTrans <- log(trans)
  logEmit <- log(emit)
  delta <- log(init) + logEmit[, obs[1]]
  back <- vector("list", length(obs))
  for (t in seq_along(obs)[-1]) {
    candidates <- delta + logTrans
    back[[t]] <- apply(candidates, 2, which.max)
    delta <- candidates[cbind(back[[t]], seq_along(delta))] + logEmit[, obs[t]]
  }
  path <- rep(which.max(delta), length(obs))
  for (t in rev(seq_along(obs)[-1])) path[t - 1] <- back[[t]][path[t]]
  path
}

# Scalar loops over a model with labelled states.
second <- function(obs, init, trans, emit) {
  states <- paste0("s", seq_along(init))
  dimnames(trans) <- list(states, states)
  rownames(emit) <- states
  model <- list(init = log(init), trans = log(trans), emit = log(emit))
  n <- length(obs)
  score <- array(-Inf, c(length(states), n), list(states, NULL))
  back <- array(0L, dim(score))
  score[, 1] <- model$init + model$emit[, obs[1]]
  for (t in 2:n) {
    for (to in seq_along(states)) {
      best <- -Inf
      for (from in seq_along(states)) {
        candidate <- score[from, t - 1] + model$trans[from, to]
        if (candidate > best) {
          best <- candidate
          back[to, t] <- from
        }
      }
      score[to, t] <- best + model$emit[to, obs[t]]
    }
  }
  path <- integer(n)
  path[n] <- which.max(score[, n])
  for (t in n:2) path[t - 1] <- back[path[t], t]
  path
}
