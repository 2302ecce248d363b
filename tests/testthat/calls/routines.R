notAnObject <- function() .Call("total", 1, 1L, 0) # error: call-mismatch
named <- function() .Call(.NAME = "takes_double", 1)
namedLate <- function() 1 |> .Call(.NAME = "takes_double") # error: call-mismatch
