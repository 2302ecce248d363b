# The start below a limit with the longest Collatz sequence.
kernel <- function(limit) {
  best <- 0
  longest <- 0
  for (start in 1:limit) {
    n <- start
    steps <- 0
    while (n != 1) {
      n <- if (n %% 2 == 0) n / 2 else 3 * n + 1
      steps <- steps + 1
    }
    if (steps > longest) {
      longest <- steps
      best <- start
    }
  }
  c(best, longest)
}

inputs <- function() list(limit = 30000)
