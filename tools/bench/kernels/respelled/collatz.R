chainLength <- function(n) {
  steps <- 0
  repeat {
    if (n == 1) return(steps)
    if (n %% 2 == 1) n <- 3 * n + 1 else n <- n %/% 2
    steps <- steps + 1
  }
}

# A helper under sapply().
first <- function(limit) {
  steps <- sapply(seq_len(limit), chainLength)
  c(which.max(steps), max(steps))
}

stepsFrom <- function(n, taken = 0) {
  if (n == 1) taken else stepsFrom(if (n %% 2 == 0) n / 2 else 3 * n + 1, taken + 1)
}

# Recursion, with the record in a named vector.
second <- function(limit) {
  record <- c(start = 0, steps = 0)
  start <- 1
  while (start <= limit) {
    steps <- stepsFrom(start)
    if (steps > record["steps"]) record <- c(start = start, steps = steps)
    start <- start + 1
  }
  unname(record)
}
