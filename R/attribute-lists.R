#' All the attributes of a call or routine
#'
#' `getAttributeList()` gives every attribute that a call or `Function` has itself, with its value.
#' `setAttributeList()` puts such a list in place of all that it has, or on an error changes
#' nothing. Use them to copy attributes, or to change and restore them. A call's list leaves out its
#' callee's.
#'
#' The list has three elements: `fn` for the call or routine as a whole, `ret` for its result, and
#' `params`, a list with an element for each argument. Each place is a list named by IR keyword:
#'
#' | In IR text | In the list |
#' |---|---|
#' | `nounwind` | `nounwind = TRUE` |
#' | `align 8`, `dereferenceable(16)` | `align = 8`, `dereferenceable = 16` |
#' | `byval(double)` | `byval = DoubleType` |
#' | `memory(argmem: read)` | `memory = I("argmem: read")` |
#' | `range(i8 0, 9)`, and any other with brackets | `range = I("i8 0, 9")` |
#' | `"key"="value"` | `key = "value"` |
#'
#' To set a place, any form that [setFuncAttributes()] takes will do. A place that is left out
#' loses its attributes. Keep those that say how an argument is passed, such as `byval` and
#' `signext`: a call and its callee must agree on them.
#'
#' @param x A call, invoke, `callbr` or `Function`.
#' @param value A list of `fn`, `ret` and `params`.
#' @return `getAttributeList()` gives the list, and `setAttributeList()` `x`, invisibly.
#' @seealso [call-attributes], for what holds at a call.
#' @examples
#' mod <- parseIR(I(c(
#'   "declare ptr @get(ptr)", "define void @f(ptr %p) {",
#'   "  %a = call nonnull ptr @get(ptr align 8 %p) memory(argmem: read)",
#'   "  %b = call ptr @get(ptr %a) cold", "ret void }"
#' )))
#' calls <- getInstructions(mod$f)
#' attributes <- getAttributeList(calls[[1]])
#' str(attributes)
#' attributes$params[[1]]$align <- 16
#' setAttributeList(calls[[2]], attributes)
#' calls[[2]]
#' @eval rdCompatibility()
#' @export
getAttributeList <- function(x) native(.Call(C_attribute_list, x))

#' @rdname getAttributeList
#' @export
setAttributeList <- function(x, value) {
  native(.Call(C_set_attribute_list, x, value))
  invisible(x)
}
