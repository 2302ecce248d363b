zeroFirst <- function(x) .Call("zero_first", x)
countFromZero <- function(n) zeroFirst(seq_len(n))
