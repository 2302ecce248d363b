apiDirect <- function(x) .Call("takes_double", x) # warning: call-mismatch
apiReshaped <- function(x) .Call("takes_double", as.matrix(x)) # warning: call-mismatch
apiArray <- function(x) .C("total", x, length(x), 0) # warning: call-mismatch
apiExternal <- function(x) .External("external", x, 1L) # warning: call-mismatch
apiOptional <- function(x = NULL) .Call("takes_optional", x) # warning: call-mismatch
apiDefault <- function(k = 10) .Call("takes_integer", k) # error: call-mismatch
apiLengthOnly <- function(x) {
  if (is.null(x) || length(x) != 1L || x < 0) stop("no")
  .Call("takes_double", x) # warning: call-mismatch
}
internal <- function(x) .Call("takes_double", x)
apiWrapped <- function(x) internal(x) # warning: call-mismatch

apiConverted <- function(x) .Call("takes_double", as.double(x))
apiConvertedInC <- function(x) .Call("converts", x)
apiCheckedInC <- function(x) .Call("checks", x)
apiStored <- function(x) {
  if (!is.double(x)) storage.mode(x) <- "double"
  internal(x)
}
apiAsserted <- function(x) {
  stopifnot(is.double(x))
  internal(x)
}
apiByClass <- function(x) {
  if (!inherits(x, "thing")) stop("no")
  internal(x)
}
needDouble <- function(value) if (!is.double(value)) stop("no")
apiByHelper <- function(x) {
  needDouble(x)
  internal(x)
}
apiByOther <- function(x) {
  other::assertDouble(x)
  internal(x)
}
apiAllAtOnce <- function(x, y) {
  stopifnot(vapply(list(x, y), is.double, NA))
  internal(x)
}
apiInLoop <- function(x, y) {
  for (value in list(x, y)) stopifnot(is.double(value))
  internal(x)
}
apiByName <- function(x) {
  for (name in "x") stopifnot(is.double(get(name)))
  internal(x)
}
apiNumeric <- function(x) {
  stopifnot(is.numeric(x))
  internal(x) # note: call-mismatch
}
apiHalfConverted <- function(x) {
  if (!is.numeric(x)) x <- as.numeric(x)
  internal(x) # note: call-mismatch
}
apiNumericConverted <- function(x) {
  stopifnot(is.numeric(x))
  if (is.integer(x)) x <- as.double(x)
  internal(x)
}
apiDead <- function(x) if (FALSE) internal(x)
