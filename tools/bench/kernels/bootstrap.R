# Bootstrap replicates of a mean.
kernel <- function(x, times) {
  vapply(seq_len(times), function(b) mean(sample(x, replace = TRUE)), numeric(1))
}

inputs <- function() {
  set.seed(204)
  list(x = rexp(200), times = 2000)
}
