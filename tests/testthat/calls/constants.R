bump <- function(n) .Call("writes", n)
byDefault <- function(n = 0L) .Call("writes", n) # error: call-mismatch

constants <- function(x) {
  .Call("writes", 0L) # error: call-mismatch
  n <- -1L
  .Call("writes", n) # error: call-mismatch
  .Call("writes", as.integer(n)) # error: call-mismatch
  bump(0L) # error: call-mismatch
  bump(integer(1))
  .Call("writes", as.integer(0))
  n[1] <- 1L
  .Call("writes", n)
  .Call("writes_copy", 0L)
  .Call("writes_converted", 0L)
  .Call("writes_converted", 0) # error: call-mismatch
  .External("external_writes", 0L, integer(1))
  .External("external_writes", 0L, 0L) # error: call-mismatch
  .C("total", 1, 1L, 0)
}

withDummy <- function(wanted) .Call("writes", if (wanted) integer(1) else 0L)
withoutOutput <- function() withDummy(FALSE)
