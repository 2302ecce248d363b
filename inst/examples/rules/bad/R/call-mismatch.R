zeroFirst <- function(x) .Call("zero_first", as.integer(x))
