# While loops, as in C.
first <- function(n) {
  composite <- logical(n)
  composite[1] <- TRUE
  p <- 2
  while (p * p <= n) {
    if (!composite[p]) {
      multiple <- p * p
      while (multiple <= n) {
        composite[multiple] <- TRUE
        multiple <- multiple + p
      }
    }
    p <- p + 1
  }
  seq_len(n)[!composite]
}

multiplesOf <- function(p, limit) p * (p:(limit %/% p))

# Strikes numbers out of the list of candidates.
second <- function(n) {
  candidates <- 1:n
  candidates[1] <- 0L
  for (p in seq_len(floor(sqrt(n)))) {
    if (candidates[p] != 0) candidates[multiplesOf(p, n)] <- 0L
  }
  candidates[candidates > 0]
}
