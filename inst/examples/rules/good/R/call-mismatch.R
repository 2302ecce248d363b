zeroFirst <- function(x) .Call("zero_first", as.double(x))
