chosen <- function(fast, k) {
  if (is.null(k)) k <- 10
  .Call("takes_integer", k) # warning: call-mismatch
  j <- if (fast) 1L else 1
  if (k > 1) print(k)
  .Call("takes_integer", j) # warning: call-mismatch
  .Call("takes_integer", switch(fast, a = 1L, b = 2, stop("no"))) # warning: call-mismatch
  .Call("converts", j)
}

# A later condition may go with the first.
correlated <- function(fast) {
  k <- if (fast) 1L else 1
  if (fast) .Call("takes_integer", k) else .Call("takes_double", k)
  if (!fast) k <- as.integer(k)
  .Call("takes_integer", k)
  k <- if (fast) 1L else 1
  stopifnot(is.integer(k))
  .Call("takes_integer", k)
  k <- if (fast) 1L else 1
  if (!fast) return(NULL)
  .Call("takes_integer", k)
}
