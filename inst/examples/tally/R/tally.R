runningSum <- function(x) .Call(C_running_sum, as.double(x))

distances <- function(x, y) .Call(C_distances, as.double(x), as.double(y))

describe <- function(x) .Call(C_describe, as.double(x))

tally <- function(codes, bins) .Call(C_tally, codes, bins)
