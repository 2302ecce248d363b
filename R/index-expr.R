#' Index arithmetic written as R
#'
#' `createIndexExpr()` emits the IR for an R call such as
#' `quote(min(n - 1, 32 * t + 31))`. `arrayView()` describes an array, so that
#' such a call can say `A[i, j]`. If an expression is refused, nothing is added
#' to the function.
#'
#' @section Operators:
#' | Operator | Meaning |
#' |---|---|
#' | `+`, `-`, `*`, `min()`, `max()` | Arithmetic; `min` and `max` take any number of operands |
#' | `%/%`, `%%` | Division that rounds down, and its remainder, as in R |
#' | `==`, `!=`, `<`, `<=`, `>`, `>=` | An i1. Integers are signed and pointers unsigned |
#' | `&`, `\|`, `!` | An i1. Any integer but 0 is true |
#' | `&&`, `\|\|`, `if (a) b else c` | Evaluate only what is needed |
#' | `A[i, j]` | Loads an element of any type. A plain pointer takes one subscript, from 1 |
#' | `addressOf(A[i, j])` | A pointer to the element, for [createStore()] |
#'
#' Operands are sign-extended to the widest type among them, and at least to
#' i64. An i1 counts as 0 or 1. R's `NA` has no meaning here: read from an
#' integer vector, it is -2^31.
#'
#' `&&`, `||`, `if` and run-time checks add blocks. They need the builder to be
#' at the end of an unfinished block, and they leave it in a new one.
#'
#' An expression may have 100,000 terms, nested 1,000 deep.
#'
#' @param builder An [IRBuilder].
#' @param expr A call, name or number, as `quote()` gives.
#' @param ids A named list that binds the names in `expr` to integer Values of
#'   any width, pointers, array views or whole R numbers.
#' @param overflow What happens when a result does not fit its type.
#'   * `"assume"` promises that it always fits, and that no divisor is 0. This
#'     gives the fastest code. If the promise is broken, the result is undefined.
#'   * `"check"` raises an R error when the code runs.
#'   * `"widen"` computes in a type that holds every possible result, up to
#'     i1024.
#'
#'   With the last two, division by zero is an R error when the code runs.
#' @param pointer A pointer to the first element.
#' @param dim The dimensions: a vector of numbers, or a list of numbers and
#'   integer Values.
#' @param order `"column"` if the first subscript varies fastest, as in R, or
#'   `"row"` if the last does, as in C.
#' @param origin The subscript of the first element in each dimension.
#' @param check Should a subscript out of bounds raise an R error when the code
#'   runs?
#' @param type The type of the elements, if it is not what `pointer` is known
#'   to point to.
#' @return `createIndexExpr()` returns a `Value`, and `arrayView()` an object of
#'   class `ArrayView`.
#' @seealso [createLoopNest()] for the loops around such expressions.
#' @examples
#' fun <- Function(
#'   "below", DoubleType,
#'   list(x = DoublePtrType, n = Int32Type, i = Int32Type, j = Int32Type),
#'   Module("index")
#' )
#' p <- getParameters(fun)
#' ir <- IRBuilder(Block(fun))
#' x <- arrayView(p$x, list(p$n, p$n), check = TRUE)
#' ids <- list(x = x, n = p$n, i = p$i, j = p$j)
#' createReturn(ir, createIndexExpr(ir, quote(x[i %% n + 1, j]), ids))
#'
#' below <- as(fun, "function")
#' m <- matrix(as.double(1:9), 3)
#' below(m, 3L, 3L, 2L)
#' try(below(m, 3L, 1L, 4L))
#' @export
createIndexExpr <- function(builder, expr, ids = list(), overflow = c("assume", "check", "widen")) {
  if (is.expression(expr) && length(expr) == 1L) expr <- expr[[1L]]
  if (missing(overflow)) overflow <- "assume"
  native(.Call(C_build_index_expr, builder, expr, ids, overflow))
}

#' @rdname createIndexExpr
#' @export
arrayView <- function(pointer, dim, order = c("column", "row"), origin = 1, check = FALSE,
                      type = NULL) {
  if (missing(order)) order <- "column"
  view <- list(
    pointer = pointer, dim = dim, order = order, origin = origin, check = check, type = type
  )
  view$type <- native(.Call(C_view_element, view))
  structure(view, class = "ArrayView")
}

#' @export
print.ArrayView <- function(x, ...) {
  label <- function(part) {
    if (!isS4(part)) return(format(part, scientific = FALSE))
    name <- getName(part)
    if (isTRUE(nzchar(name, keepNA = TRUE))) name else "?"
  }
  sizes <- vapply(if (isS4(x$dim)) list(x$dim) else x$dim, label, "")
  cat(
    "<ArrayView> ", label(x$pointer), "[", toString(sizes), "] of ", typeLabel(x$type),
    ", ", x$order, "-major from ", x$origin, if (x$check) ", bounds checked", "\n",
    sep = ""
  )
  invisible(x)
}
