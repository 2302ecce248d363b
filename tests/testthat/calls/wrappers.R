wrapper <- function(x, count, ...) .Call("takes_integer", count)
outerWrapper <- function(n) wrapper(NULL, n)
converting <- function(n) wrapper(NULL, as.integer(n))
either <- function(x) if (is.integer(x)) .Call("takes_integer", x) else .Call("takes_double", x)
byFlag <- function(x, whole) if (whole) .Call("takes_integer", x) else .Call("takes_double", x)
forwarding <- function(...) .Call("takes_integer", ...)
calling <- function(routine, x) .Call(routine, x)
alwaysWrong <- function(n) .Call("takes_integer", n / 2) # error: call-mismatch
recursive <- function(n) if (n > 0) recursive(n - 1L) else .Call("takes_integer", n)

callers <- function(x) {
  wrapper(1, 1L)
  wrapper(1L, 1) # error: call-mismatch
  wrapper(count = 1L, 1)
  wrapper(cou = 1, 1L) # error: call-mismatch
  sample::wrapper(1L, 1) # error: call-mismatch
  outerWrapper(length(x) - 1) # error: call-mismatch
  1 |> outerWrapper() # error: call-mismatch
  converting(1)
  either(1)
  either(1L)
  either("a") # error: call-mismatch
  byFlag(1L, TRUE)
  byFlag(1L, FALSE) # error: call-mismatch
  byFlag(1L, x)
  forwarding(1L)
  forwarding(1) # error: call-mismatch
  forwarding(1L, 2L) # error: call-mismatch
  calling(by_symbol, 1)
  calling(by_symbol, 1L) # error: call-mismatch
  calling("absent", 1) # error: call-mismatch
  alwaysWrong(1)
  lapply(1:3, outerWrapper)
  sapply(x, wrapper, count = 1) # error: call-mismatch
  vapply(c(1, 2), "outerWrapper", 1L) # error: call-mismatch
  do.call(wrapper, list(count = 1)) # error: call-mismatch
  recursive(x / 2) # error: call-mismatch
  wrapper(1L, 1) # llvmr-ignore: call-mismatch
  if (FALSE) wrapper(1L, 1)
}

passingOn <- function(...) wrapper(..., 1)
