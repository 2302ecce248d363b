#' Global variables
#'
#' A module holds a global's initial value. Its current value belongs to an engine: see
#' [getGlobalValue()].
#'
#' @param id The global's name. If it is taken, a private or internal variable gets a fresh name,
#'   and any other is an error.
#' @param mod,module A `Module`.
#' @param type The type of what it stores: by default that of `val`, and for a string an i8 array.
#'   Without `val` an array is filled with zeros, and anything else is only declared.
#' @param val,value The initial value: a `Constant`, an R scalar, or a vector or list for an array
#'   or struct. With a pointer type, `NULL` is the null pointer.
#' @param constant Whether the value never changes.
#' @param linkage See [setLinkage()].
#' @param threadLocal Whether each thread has its own.
#' @param alignment The alignment in bytes, a power of two.
#' @param var A `GlobalVariable`; for `getGlobalVariable()` a name.
#' @param x A `GlobalVariable`.
#' @param allowInternal Whether to find globals that other modules cannot see.
#' @param private Whether to include names with a dot, which compilers generate.
#' @param ... Unused.
#' @return A `GlobalVariable`, or a named list of them. `getGlobalVariable()` and `getInitializer()`
#'   give `NULL` where there is none.
#' @examples
#' mod <- Module()
#' weights <- createGlobalVariable("weights", mod, val = c(0.25, 0.5, 0.25), constant = TRUE)
#' mod[["calls"]] <- 0L
#' names(getGlobalVariables(mod))
#' getValueType(weights)
#' getValue(getInitializer(weights))
#' @eval rdCompatibility()
#' @export
createGlobalVariable <- function(id, mod, type = NULL, val = NULL, constant = FALSE,
                                 linkage = ExternalLinkage, threadLocal = FALSE, alignment = NA) {
  isNullPointer <- !missing(val) && !is.null(type) && isPointerType(type)
  initial <- if (!is.null(val) || isNullPointer) list(val)
  flags <- c(checkFlag(constant), checkFlag(threadLocal))
  if (is.atomic(alignment) && isTRUE(is.na(alignment))) alignment <- NULL
  native(.Call(C_new_variable, id, mod, type, initial, flags, linkage, alignment))
}

#' @rdname createGlobalVariable
#' @export
createGlobalVar <- createGlobalVariable

#' @rdname createGlobalVariable
#' @export
getGlobalVariable <- function(module, var, allowInternal = TRUE) {
  global <- lookupGlobal(module, var)
  isHidden <- function() getLinkage(global) %in% linkages[c("InternalLinkage", "PrivateLinkage")]
  if (is(global, "GlobalVariable") && (checkFlag(allowInternal) || !isHidden())) global
}

#' @rdname createGlobalVariable
#' @export
getGlobalVariables <- function(module, private = FALSE) {
  variables <- native(.Call(C_module_variables, module))
  variables[checkFlag(private) | !grepl(".", names(variables), fixed = TRUE)]
}

#' @rdname createGlobalVariable
#' @export
getModuleGlobals <- getGlobalVariables

#' @rdname createGlobalVariable
#' @export
getInitializer <- function(x, ...) native(.Call(C_initial_value, x))

#' @rdname createGlobalVariable
#' @export
setInitializer <- function(var, value) {
  native(.Call(C_set_initial_value, var, value))
  invisible(var)
}

#' @rdname createGlobalVariable
#' @export
getValueType <- function(x) {
  native(if (is(x, "Function")) .Call(C_function_signature, x) else .Call(C_variable_type, x))
}

linkages <- `names<-`(0:10, paste0(c(
  "External", "AvailableExternally", "LinkOnceAny", "LinkOnceODR", "WeakAny", "WeakODR",
  "Appending", "Internal", "Private", "ExternalWeak", "Common"
), "Linkage"))
defineAll(linkages)

#' Linkage
#'
#' Linkage says who can refer to a routine or global: any module for `ExternalLinkage`, the
#' default, and only its own for `InternalLinkage` and `PrivateLinkage`. The others are
#' `AvailableExternallyLinkage`, `LinkOnceAnyLinkage`, `LinkOnceODRLinkage`, `WeakAnyLinkage`,
#' `WeakODRLinkage`, `AppendingLinkage`, `ExternalWeakLinkage` and `CommonLinkage`. R can call a
#' routine of any linkage.
#'
#' @param obj A `Function` or `GlobalVariable`.
#' @param val One of the constants, or its name.
#' @return `getLinkage()` gives the constant, named.
#' @examples
#' fun <- Function("helper", VoidType)
#' setLinkage(fun, InternalLinkage)
#' getLinkage(fun)
#' @eval rdFamily(names(linkages))
#' @eval rdCompatibility()
#' @export
setLinkage <- function(obj, val) {
  native(.Call(C_set_linkage, obj, val))
  invisible(obj)
}

#' @rdname setLinkage
#' @export
getLinkage <- function(obj) native(.Call(C_linkage, obj))
