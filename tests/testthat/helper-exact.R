# Exact integers, as the oracle for index expressions: 80 bytes of two's complement, lowest first.

exactBytes <- 80L

carryBytes <- function(bytes) {
  repeat {
    carry <- bytes %/% 256
    if (all(carry == 0)) return(bytes)
    bytes <- bytes %% 256 + c(0, carry[-exactBytes])
  }
}

exact <- function(number) {
  shifted <- floor(abs(number) / 256^(seq_len(exactBytes) - 1L))
  carryBytes(sign(number) * (shifted - 256 * floor(shifted / 256)))
}

exactSign <- function(x) if (x[[exactBytes]] >= 128) -1 else as.numeric(any(x != 0))
exactMinus <- function(x, y) carryBytes(x - y)

exactTimes <- function(x, y) {
  product <- 0 * x
  for (at in which(y != 0)) {
    product <- product + c(numeric(at - 1L), x * y[[at]])[seq_len(exactBytes)]
  }
  carryBytes(product)
}

roughly <- function(x) {
  exactSign(x) * sum(carryBytes(exactSign(x) * x) * 256^(seq_len(exactBytes) - 1L))
}

# Improves a quotient until the remainder is smaller than the divisor and not of the other sign.
exactQuotient <- function(x, y) {
  quotient <- exact(0)
  repeat {
    rest <- exactMinus(x, exactTimes(quotient, y))
    isNegative <- exactSign(rest) == -exactSign(y)
    if (!isNegative && exactSign(exactMinus(rest, y)) == -exactSign(y)) return(quotient)
    step <- trunc(roughly(rest) / roughly(y))
    if (abs(step) < 2) step <- if (isNegative) -1 else 1
    quotient <- carryBytes(quotient + exact(step))
  }
}

fitsInt64 <- function(x) all(x[9:exactBytes] == if (x[[8L]] >= 128) 255 else 0)

# The value of `expr`, or the error that it must raise: "zero", or with `narrow` also "overflow".
evalExactly <- function(expr, values, narrow) {
  checked <- function(x) if (narrow && !fitsInt64(x)) stop("overflow") else x
  divide <- function(x, y) if (exactSign(y) == 0) stop("zero") else exactQuotient(x, y)
  isTrue <- function(x) exactSign(x) != 0
  ordered <- function(test) function(x, y) exact(test(exactSign(exactMinus(x, y)), 0))
  logic <- function(test) function(x, y) exact(test(isTrue(x), isTrue(y)))
  extreme <- function(side) {
    better <- function(x, y) if (exactSign(exactMinus(x, y)) == side) x else y
    function(...) Reduce(better, list(...))
  }
  operators <- c(
    list(
      "+" = function(x, y) checked(carryBytes(x + y)),
      "-" = function(x, y) checked(if (missing(y)) carryBytes(-x) else exactMinus(x, y)),
      "*" = function(x, y) checked(exactTimes(x, y)),
      "%/%" = function(x, y) checked(divide(x, y)),
      "%%" = function(x, y) exactMinus(x, exactTimes(divide(x, y), y)),
      "!" = function(x) exact(!isTrue(x)),
      "if" = function(test, yes, no) if (isTrue(test)) yes else no,
      min = extreme(-1), max = extreme(1)
    ),
    lapply(c("==" = `==`, "!=" = `!=`, "<" = `<`, "<=" = `<=`, ">" = `>`, ">=" = `>=`), ordered),
    lapply(c("&" = `&`, "|" = `|`, "&&" = `&&`, "||" = `||`), logic)
  )
  evaluate <- function(expr) {
    if (is.numeric(expr)) return(exact(expr))
    if (is.name(expr)) return(values[[as.character(expr)]])
    name <- as.character(expr[[1L]])
    isLazy <- name %in% c("if", "&&", "||")
    operand <- if (isLazy) function(part) call("evaluate", call("quote", part)) else evaluate
    do.call(operators[[name]], lapply(as.list(expr)[-1L], operand))
  }
  tryCatch(evaluate(expr), error = conditionMessage)
}

randomExact <- function(bits) {
  edge <- sample(c(0, 0, -2^(bits - 1), -2^(bits - 1), 2^(bits - 1), 2^(bits / 2)), 1L)
  nudges <- if (edge == -2^(bits - 1)) c(0, 0, 1) else if (edge == 2^(bits - 1)) -2:-1 else -3:2
  carryBytes(exact(edge) + exact(sample(nudges, 1L)))
}
