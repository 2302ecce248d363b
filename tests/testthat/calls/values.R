assigned <- function(k, x) {
  k <- as.double(k)
  .Call("takes_integer", k) # error: call-mismatch
  as.integer(k) -> k
  .Call("takes_integer", k)
  storage.mode(x) <- "integer"; dim(x) <- NULL
  .Call("takes_double", x) # error: call-mismatch
  mode(x) <- "double"
  .Call("takes_double", x)
  counts <- integer(3)
  counts[1] <- 2L
  .Call("takes_integer", counts)
  counts[2] <- 2
  .Call("takes_integer", counts) # error: call-mismatch
  .Call("takes_double", nrow(x)) # error: call-mismatch
  .Call("takes_integer", length(x) - 1) # error: call-mismatch
  .Call("takes_integer", length(x) - 1L)
  options <- list(size = 1)
  .Call("takes_integer", options$size) # error: call-mismatch
}

branches <- function(x, flag) {
  k <- 1
  if (flag) k <- 1L
  .Call("takes_integer", k) # warning: call-mismatch
  k <- if (flag) 1 else x / 2
  .Call("takes_integer", k) # error: call-mismatch
  debug <- FALSE
  if (debug) .Call("takes_integer", 1)
  switch("b", a = .Call("takes_integer", 1), b = , c = k <- 1L, k <- 1)
  .Call("takes_double", k) # error: call-mismatch
  w <- NULL
  if (flag) w <- 1L
  .Call("takes_optional", w) # error: call-mismatch
}

loops <- function(x) {
  k <- 1L
  for (i in seq_along(x)) {
    if (i > 1) .Call("takes_double", k)
    k <- k / 2
    .Call("takes_double", i) # error: call-mismatch
  }
  repeat {
    k <- 1L
    if (x) break
    k <- 1
  }
  .Call("takes_double", k) # error: call-mismatch
}

guards <- function(a, b, c, d, e) {
  if (!is.double(a)) stop("no")
  .Call("takes_integer", a) # error: call-mismatch
  stopifnot(length(b) == 1, is.integer(b) && b > 0)
  .Call("takes_double", b) # error: call-mismatch
  if (is.integer(c)) .Call("takes_integer", c) else .Call("takes_double", c)
  switch(typeof(d),
    integer = .Call("takes_double", d), # error: call-mismatch
    double = .Call("takes_double", d)
  )
  needInteger(e)
  .Call("takes_double", e) # error: call-mismatch
}
needInteger <- function(x) if (typeof(x) != "integer") fail()
fail <- function() stop("no")

defaults <- function(x, k = 10) .Call("takes_integer", k) # error: call-mismatch
aside <- function(k = 10, on = FALSE) if (on) .Call("takes_integer", k) # error: call-mismatch
lazy <- function(x, k = n) {
  n <- nrow(x)
  .Call("takes_double", k) # error: call-mismatch
}
replaced <- function(k = 10) {
  if (missing(k)) k <- 10L
  .Call("takes_integer", k)
}
absent <- function(w = NULL) .Call("takes_double", w) # error: call-mismatch
placeholders <- function(w = NULL, v = NA, weighted = FALSE) {
  if (length(w)) .Call("takes_double", w)
  if (!is.na(v)) .Call("takes_double", v)
  if (weighted) .Call("takes_double", w)
}
alwaysGiven <- function(k = 10) .Call("takes_integer", k)
giver <- function() alwaysGiven(1L)
setMethod("diag", "thing", function(x = 1) .Call("takes_integer", x))

size <- 10
changing <- 10
change <- function() changing <<- 10L
half <- function(n) n / 2
same <- function(x) x
outside <- function(n) {
  .Call("takes_integer", size) # error: call-mismatch
  .Call("takes_integer", changing)
  .Call("takes_integer", half(n)) # error: call-mismatch
  .Call("takes_integer", same(1L))
  .Call("takes_integer", same(1)) # error: call-mismatch
}

pipes <- function(x) {
  x |> as.integer() |> .Call("takes_double", x = _) # error: call-mismatch
  x %>% as.double() %>% .Call("takes_double", .)
  "takes_double" |> .Call(1)
  "takes_double" %T>% .Call(1)
}

closures <- function(x, k, j) {
  k <- as.double(k)
  j <- 1
  lapply(x, function(each) .Call("takes_integer", k)) # error: call-mismatch
  later <- \() .Call("takes_integer", j)
  j <- 1L
  later()
}

external <- function(x) {
  .External("external", 1, 1L)
  .External("external", 1, 1) # error: call-mismatch
  .External("external", 1) # error: call-mismatch
  .C("total", 1, length(x) - 1, 0) # error: call-mismatch
  .Call("takes_double", .Call("takes_integer", x)) # error: call-mismatch
}
