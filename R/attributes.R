parameterTests <- local({
  kinds <- c(
    hasByVal = "ByVal", hasInAlloca = "InAlloca", hasInReg = "InReg", hasNest = "Nest",
    hasNonNull = "NonNull", hasPreallocated = "Preallocated", hasReturned = "Returned",
    hasSExtAttr = "SExt", hasStructRet = "StructRet", hasZExtAttr = "ZExt", noAlias = "NoAlias",
    noCapture = "NoCapture"
  )
  defineAll(lapply(kinds, function(kind) function(arg) native(.Call(C_has_attribute, arg, kind))))
})

#' Attributes of routines and parameters
#'
#' Give an attribute by its name (`"NoUnwind"`), its IR keyword (`"nounwind"`) or as an element of
#' `LLVMAttributes`, which lists the kinds of the LLVM in use. `Alignment = 16` gives one with a
#' number, `ByVal = type` one with a type, `memory = I("argmem: read")` one with anything else in
#' its brackets, and `key = "value"` a string attribute. If one does not apply, none is added.
#' `ReadOnly`, `ReadNone`, `ArgMemOnly` and their kin on a routine, and
#' `NoCapture`, work on every LLVM version, however it spells them.
#'
#' `hasByVal(arg)`, `hasInAlloca()`, `hasInReg()`, `hasNest()`, `hasNonNull()`, `hasPreallocated()`,
#' `hasReturned()`, `hasSExtAttr()`, `hasStructRet()`, `hasZExtAttr()`, `noAlias()` and
#' `noCapture()` test a parameter for one attribute.
#'
#' @param func A `Function`.
#' @param arg An `Argument`.
#' @param x A `Function` or an `Argument`; for calls see [call-attributes].
#' @param index For a call, the position of an argument.
#' @param value Whether the struct is passed by value.
#' @param ...,.attrs,values Attributes. For `removeAttributes()`, kinds or keys.
#' @param simplify Whether to list only the attributes that are present.
#' @param context,force Unused.
#' @return `getFuncAttributes()` and `getParamAttributes()` give a logical vector named by IR
#'   keyword, and `getStringAttributes()` a character vector named by key.
#' @examples
#' fun <- Function("first", DoubleType, list(x = DoublePtrType))
#' setFuncAttributes(fun, "NoUnwind", "frame-pointer" = "all")
#' setParamAttributes(fun$x, list("ReadOnly", Alignment = 16))
#' getFuncAttributes(fun)
#' getStringAttributes(fun)
#' onlyReadsMemory(fun$x)
#' @eval rdFamily(c("LLVMAttributes", parameterTests))
#' @eval rdCompatibility()
#' @export
setFuncAttributes <- function(func, ..., .attrs = list(...)) {
  native(.Call(C_add_attributes, func, .attrs))
  invisible(func)
}

#' @rdname setFuncAttributes
#' @export
setParamAttributes <- function(arg, values, context = getGlobalContext(), force = FALSE) {
  native(.Call(C_add_attributes, arg, values))
  invisible(arg)
}

#' @rdname setFuncAttributes
#' @export
removeAttributes <- function(x, values) {
  native(.Call(C_remove_attributes, x, values))
  invisible(x)
}

#' @rdname setFuncAttributes
#' @export
getFuncAttributes <- function(func, simplify = TRUE) {
  native(.Call(C_attributes_of, func, !checkFlag(simplify)))
}

#' @rdname setFuncAttributes
#' @export
getParamAttributes <- function(arg, simplify = TRUE) getFuncAttributes(arg, simplify)

#' @rdname setFuncAttributes
#' @export
getStringAttributes <- function(x) native(.Call(C_string_attributes_of, x))

#' @rdname setFuncAttributes
#' @export
byVal <- function(x, ...) {
  if (...length() > 0L) isByValArgument(x, ...) else hasByValAttr(x)
}

#' @rdname setFuncAttributes
#' @export
hasByValAttr <- function(x, ...) llvmISA(x, "Argument") && hasByVal(x)

#' @rdname setFuncAttributes
#' @export
`byVal<-` <- function(x, index = NULL, ..., value) {
  if (is(x, "CallBase") && is.null(index)) {
    abortArgument("index", "the position of an argument", index)
  }
  switchAttribute(x, index, "ByVal", value)
}
