total <- function(...) .Call("total", ...)
