# What is not followed is no finding.
ncol <- function(x) other::width(x)
masked <- function(x, nrow) {
  .Call("takes_double", ncol(x))
  .Call("takes_double", nrow(x))
  length <- 3
  .Call("takes_double", length(x)) # error: call-mismatch
}

reassigned <- function(x) {
  k <- 1
  assign("k", 1L)
  .Call("takes_integer", k)
  k <- 1
  eval(x)
  .Call("takes_integer", k)
  k <- 1
  with(x, .Call("takes_integer", k))
  setInCaller()
  .Call("takes_integer", k)
  k <- 1
  try(k <- as.integer(x))
  .Call("takes_integer", k)
  quote(.Call("takes_integer", 1))
  y ~ .Call("takes_integer", 1)
}
setInCaller <- function() assign("k", 1L, envir = parent.frame())

fromInside <- function() {
  k <- 1
  (function() k <<- 1L)()
  .Call("takes_integer", k)
}

exposed <- function() {
  k <- 1
  here <- environment()
  here$k <- 1L
  .Call("takes_integer", k)
}

Ops.thing <- function(e1, e2) 1L
generic <- function(x) UseMethod("generic")
dispatched <- function(x) {
  .Call("takes_integer", x - 1)
  .Call("takes_integer", generic(1))
}

isDouble <- function(x) .Call("is_double", x)
byClass <- function(x) if (inherits(x, "integer")) .Call("takes_integer", x)
byRoutine <- function(x) if (isDouble(x)) .Call("takes_double", x)
byOther <- function(x) if (other::isDouble(x)) .Call("takes_double", x)
byStoredTest <- function(x) {
  fits <- isDouble(x)
  if (fits) .Call("takes_double", x)
}
byStoredName <- function(x) {
  type <- typeof(x)
  if (type == "double") .Call("takes_double", x)
}
tested <- function() {
  byClass(1)
  byRoutine(1L)
  byRoutine(function() 1)
  byOther(1L)
  byStoredTest(1L)
  byStoredName(1L)
  .Call("checks", 1L)
  .Call("takes_pointer", .Call("writes", integer(1)))
}

byStoredAnswer <- function(x) {
  ok <- other::test(x)
  if (ok) .Call("takes_double", x)
}
answered <- function() byStoredAnswer(1L)

inTable <- function(d, code) eval(substitute(code), d)
amongColumns <- function(d) {
  n <- 1L
  d[, .Call("takes_double", n), by = "g"]
  dplyr::mutate(d, z = .Call("takes_double", n))
  d |> summarise(z = .Call("takes_double", n))
  inTable(d, .Call("takes_double", n))
  d[, .Call("takes_double", 1L)] # error: call-mismatch
  d[.Call("takes_double", n)] # error: call-mismatch
  d[n <- 1, 2]
  .Call("takes_double", n)
}
