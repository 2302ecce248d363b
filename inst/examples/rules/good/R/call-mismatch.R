zeroFirst <- function(x) .Call("zero_first", as.double(x))
countFromZero <- function(n) zeroFirst(seq_len(n))
