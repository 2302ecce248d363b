fit <- function() .Call("gives_list")

elements <- function(x) {
  r <- .Call("gives_list")
  r$coefficients
  r$coef
  r$coefs # error: call-mismatch
  r$iterations # error: call-mismatch
  r$ite # error: call-mismatch
  r[["coef"]] # error: call-mismatch
  r[["coef", exact = FALSE]]
  fit()$coefs # error: call-mismatch
  .Call("takes_double", r$iter) # error: call-mismatch
  r$added <- 1
  r$nested$part <- 1
  if (x) r[["sometimes"]] <- 1
  list(r$added, r$nested, r$sometimes)
  class(r) <- "fit"
  r$other # error: call-mismatch
  r[[x]] <- 1
  r$other
}

tests <- function() {
  r <- fit()
  if (!is.null(r$a)) print(r$a)
  b <- r$b
  if (length(b) > 0) print(b)
  isTRUE(r$c)
  r$d %||% 1
}

has <- function(list, name) name %in% names(list)
asked <- function() {
  r <- fit()
  if ("w" %in% names(r)) r$w
  r <- fit()
  if (utils::hasName(r, "w")) r$w
  r <- fit()
  if (exists("w", where = r)) r$w
  r <- fit()
  if (length(r) > 3) r$w
  r <- fit()
  if (has(r, "w")) r$w
  r <- fit()
  known <- names(r)
  if (any(known == "w")) r$w
  r <- fit()
  if (other::contains(r, "w")) r$w
}

renamed <- function(x) {
  r <- fit()
  c(r, list(more = 1))$more
  names(r) <- c("a", "b", "c")
  r$a
  r$iter # error: call-mismatch
  names(r)[1] <- x
  r$iter
}

arrays <- function(x) {
  r <- .C("total", as.double(x), n = length(x), sum = 0, PACKAGE = "sample")
  r$sum
  r$total # error: call-mismatch
  r$x # error: call-mismatch
  .C("total", as.double(x), length(x), 0)[["sum"]] # error: call-mismatch
  list(a = 1)$b
}

report <- function(r) r$residuals # warning: call-mismatch
reported <- function() report(fit())
