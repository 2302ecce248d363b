#' Intrinsics
#'
#' Intrinsics are LLVM's built-in functions. Many are overloaded, and need types to say which form
#' is meant; an error tells what kind of types. Ids differ between LLVM versions, so keep names.
#'
#' @param module A `Module`.
#' @param id,name A name such as `"sqrt"`, `"llvm.sqrt"`, `"sadd.sat"` or `"sadd_sat"`, an id, or a
#'   `Function` or call. `getIntrinsicID()` and `isIntrinsic()` take several.
#' @param types A list of the overload types.
#' @param prefix Text to put before the name.
#' @param useEnums Unused.
#' @return `getIntrinsic()` declares the intrinsic in the module, and gives that `Function`.
#'   `getIntrinsicID()` gives 0 for an unknown name.
#' @examples
#' mod <- Module()
#' count <- getIntrinsic(mod, "ctpop", list(Int32Type))
#' fun <- Function("bits", Int32Type, list(x = Int32Type), mod)
#' ir <- IRBuilder(fun)
#' ir$createReturn(ir$createCall(count, fun$x))
#' run(fun, 255L)
#' getIntrinsicName(getIntrinsicID("sqrt"))
#' @eval rdCompatibility()
#' @export
getIntrinsic <- function(module, id, types = list()) {
  native(.Call(C_declare_intrinsic, module, id, types))
}

#' @rdname getIntrinsic
#' @export
getIntrinsicID <- function(name, prefix = "", useEnums = TRUE) {
  if (nzchar(checkString(prefix)) && is.character(name)) name <- paste0(prefix, name)
  withClass(native(.Call(C_intrinsic_ids, name)), "IntrinsicID")
}

#' @rdname getIntrinsic
#' @export
getIntrinsicName <- function(id) native(.Call(C_intrinsic_name, id))

#' @rdname getIntrinsic
#' @export
isIntrinsic <- function(id) unname(native(.Call(C_intrinsic_ids, id))) != 0L

#' @rdname getIntrinsic
#' @export
isIntrinsicOverloaded <- function(id) length(native(.Call(C_intrinsic_overloads, id))) > 0L

setAs("character", "IntrinsicID", function(from) getIntrinsicID(from))

#' Read the names of C++ symbols
#'
#' @param str Names of symbols. One that is not mangled stays as it is.
#' @param status Whether to give a code for each instead: 0 if it was demangled, and otherwise -2.
#' @return A character vector, or with `status` an integer vector named by the readable names.
#' @examples
#' demangle(c("_ZN5stats4meanEPKdi", "main"))
#' @eval rdCompatibility()
#' @export
demangle <- function(str, status = FALSE) {
  if (!is.character(str)) abortArgument("str", "a character vector", str)
  readable <- str
  readable[!is.na(str)] <- native(.Call(C_demangle, str[!is.na(str)]))
  if (!checkFlag(status)) {
    return(readable)
  }
  `names<-`(-2L * (is.na(str) | readable == str), readable)
}
