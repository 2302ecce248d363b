//! Functions that take a function, written in the R that compiles. Each has a native loop for
//! plain vectors; otherwise it collects the values in a list and has R put them in shape.
//!
//! Tests of types such as `.isScalar()` are settled while compiling, so only one path is left.

pub const LAPPLY: &str = "function(X, FUN, ...) {
    items <- if (.isNumbers(X)) X else .asList(X)
    out <- vector('list', length(items))
    for (k in seq_along(items)) {
        value <- FUN(items[[k]], ...)
        if (!is.null(value)) out[[k]] <- value
    }
    if (!.isNumbers(X)) names(out) <- names(items)
    out
}";

pub const SAPPLY: &str = "function(X, FUN, ..., simplify, USE.NAMES = TRUE) {
  if (!missing(simplify)) return(.sapply(X, lapply(X, FUN, ...), USE.NAMES, simplify))
    if (!.isNumbers(X)) return(.sapply(X, lapply(X, FUN, ...), USE.NAMES))
    if (!.expect(length(X) > 0L)) return(list())
    for (k in seq_along(X)) {
        value <- FUN(X[[k]], ...)
        if (.isScalar(value)) {
            if (k == 1L) out <- rep(value, length(X))
            out[k] <- value
        } else {
            if (k == 1L) out <- vector('list', length(X))
            if (!is.null(value)) out[[k]] <- value
        }
    }
    if (.isNumbers(out)) out else .sapply(X, out, USE.NAMES)
}";

pub const VAPPLY: &str = "function(X, FUN, FUN.VALUE, ..., USE.NAMES = TRUE) {
    if (.isNumbers(X)) if (.isNumbers(FUN.VALUE))
    if (.expect(length(FUN.VALUE) == 1L && !is.matrix(FUN.VALUE))) {
        out <- rep(FUN.VALUE, length(X))
        for (k in seq_along(X)) {
            value <- FUN(X[[k]], ...)
            if (!.isScalar(value)) .checkValue(value, FUN.VALUE, k)
            else if (!is.double(FUN.VALUE))
                if (is.double(value) || is.logical(FUN.VALUE) && !is.logical(value))
                    .checkValue(value, FUN.VALUE, k)
            out[k] <- value
        }
        return(out)
    }
    count <- 0L
    values <- lapply(X, function(item) {
        value <- FUN(item, ...)
        .checkValue(value, FUN.VALUE, count <<- count + 1L)
        value
    })
    .vapply(X, values, FUN.VALUE, USE.NAMES)
}";

pub const APPLY: &str = "function(X, MARGIN, FUN, ...) {
    if (.isNumbers(X)) if (.isScalar(MARGIN))
        if (.expect(is.matrix(X) && length(X) > 0L && (MARGIN == 1 || MARGIN == 2))) {
            count <- if (MARGIN == 1) nrow(X) else ncol(X)
            for (k in seq_len(count)) {
                value <- FUN(if (MARGIN == 1) X[k, ] else X[, k], ...)
                if (.isScalar(value)) {
                    if (k == 1L) out <- rep(value, count)
                    out[k] <- value
                } else {
                    if (k == 1L) out <- vector('list', count)
                    if (!is.null(value)) out[[k]] <- value
                }
            }
            return(if (.isNumbers(out)) out else .apply(X, MARGIN, out))
        }
    .apply(X, MARGIN, lapply(.slices(X, MARGIN), FUN, ...))
}";

pub const OUTER: &str = "function(X, Y, FUN, ...) {
    if (missing(FUN)) return(.product(X, Y))
    .outer(X, Y, FUN(.outerOperand(X, Y, 1L), .outerOperand(Y, X, 2L), ...))
}";

pub const REDUCE: &str = "function(f, x, init, right = FALSE, accumulate = FALSE) {
  items <- if (.isNumbers(x)) x else .asList(x)
  count <- length(items)
  skipped <- if (missing(init)) 1L else 0L
  if (missing(right)) if (missing(accumulate)) {
    if (!.expect(count >= skipped)) return(NULL)
    value <- if (missing(init)) items[[1L]] else init
    for (k in seq_len(count - skipped)) value <- f(value, items[[k + skipped]])
    return(value)
  }
  values <- vector('list', max(count - skipped, 0L))
  if (count > 0L) value <- if (missing(init)) items[[if (right) count else 1L]] else init
  for (k in seq_along(values)) {
    at <- k + skipped
    value <- if (right) f(items[[count + 1L - at]], value) else f(value, items[[at]])
    if (!is.null(value)) values[[k]] <- value
  }
  .reduce(x, values, if (missing(init)) list() else list(init), right, accumulate)
}";

#[rustfmt::skip]
macro_rules! mapping {
    ($function:literal, $simplify:literal) => { concat!(
"function(", $function, ", A, B, C, SIMPLIFY = ", $simplify, ", USE.NAMES = TRUE) {
  step <- ", $function, "
  vectors <- if (missing(B)) list(A) else if (missing(C)) list(A, B) else list(A, B, C)
  sizes <- lengths(vectors)
  item <- function(vector, k) vector[[(k - 1L) %% length(vector) + 1L]]
  out <- vector('list', if (min(sizes) > 0L) max(sizes) else 0L)
  for (k in seq_along(out)) {
    value <- if (missing(B)) step(A[[k]])
      else if (missing(C)) step(item(A, k), item(B, k))
      else step(item(A, k), item(B, k), item(C, k))
    if (!is.null(value)) out[[k]] <- value
  }
  .finishMap(vectors, out, SIMPLIFY, USE.NAMES)
}"
    ) };
}

pub const MAPPLY: &str = mapping!("FUN", "TRUE");
pub const MAP: &str = mapping!("f", "FALSE");
