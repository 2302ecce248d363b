#' Contexts
#'
#' A context owns types and constants. Modules share the global one unless they are given another.
#' What a context holds is freed only with it, so give a context of their own to modules with many
#' types or much debug information. Types and plain constants serve in any context.
#'
#' @param new Whether to make a fresh context.
#' @param x A module, type, value or builder.
#' @param ... Unused.
#' @return An `LLVMContext`.
#' @examples
#' mod <- Module("apart", LLVMContext())
#' identical(getContext(mod), getGlobalContext())
#' @eval rdCompatibility()
#' @export
LLVMContext <- function() afterAllocating(native(.Call(C_new_context)))

#' @rdname LLVMContext
#' @export
getGlobalContext <- function(new = FALSE) {
  if (!missing(new) && checkFlag(new)) LLVMContext() else process$context
}

contextOr <- function(context) if (is.null(context)) process$context else context

#' Modules
#'
#' A module holds routines, global variables and metadata. `mod$f` is the routine `f`, and
#' `mod[["g"]]` a routine or a global. `mod[["g"]] <- 2.5` makes a global or resets its initial
#' value, and `mod$f <- fun` declares a routine like `fun`.
#'
#' @param id The module's name.
#' @param context An [LLVMContext()], by default the global one.
#' @param x,mod,module A `Module`. `showModule()` also takes anything that is in one.
#' @param asString Whether to return the IR as one string, in place of printing it.
#' @param error Whether invalid IR is an error, of class `ModuleVerificationError`.
#' @param file A `Module`, or the path of an IR file.
#' @param names Whether to give names, or a named list of `Function`s.
#' @param dropInternal Whether to leave out names with a dot, which compilers generate.
#' @param ... Unused.
#' @return `Module()` and `clone()`, an independent copy, give a `Module`. `verifyModule()` gives
#'   `TRUE`, or with `error = FALSE` the verifier's message. `getModuleFunctions()` gives a named
#'   list that includes declarations. `llvmVersion()` gives `c(major, minor)`.
#' @examples
#' mod <- Module("example")
#' one <- Function("one", Int32Type, list(), mod)
#' createReturn(IRBuilder(one), 1L)
#' verifyModule(mod)
#' showModule(mod)
#' getDefinedRoutines(clone(mod))
#' @eval rdCompatibility()
#' @export
Module <- function(id = "module", context = NULL) {
  afterAllocating(native(.Call(C_new_module, id, contextOr(context))))
}

#' @rdname Module
#' @export
showModule <- function(mod, asString = FALSE) {
  text <- withClass(native(.Call(C_module_text, getModule(mod))), "ModuleDisplay")
  if (checkFlag(asString)) {
    return(text)
  }
  show(text)
  invisible(text)
}

#' @rdname Module
#' @export
verifyModule <- function(module, error = TRUE) {
  verify <- function() is.null(native(.Call(C_verify_module, getModule(module))))
  if (checkFlag(error)) verify() else tryCatch(verify(), ModuleVerificationError = conditionMessage)
}

#' @rdname Module
#' @export
getModuleFunctions <- function(mod) native(.Call(C_module_functions, mod))

#' @rdname Module
#' @export
getDefinedRoutines <- function(file, module = if (is.character(file)) parseIR(file) else file,
                               names = TRUE, dropInternal = TRUE) {
  routines <- getModuleFunctions(module)
  isInternal <- checkFlag(dropInternal) & grepl(".", base::names(routines), fixed = TRUE)
  routines <- routines[!isInternal & !native(.Call(C_is_declaration, routines))]
  if (checkFlag(names)) as.character(base::names(routines)) else routines
}

#' @rdname Module
#' @export
llvmVersion <- function() `names<-`(.Call(C_llvm_version), c("major", "minor"))

lookupGlobal <- function(module, name) native(.Call(C_module_lookup, module, name))

routineOrNull <- function(global) if (is(global, "Function")) global

setMethod("getName", "Module", function(obj, ...) native(.Call(C_module_name, obj)))

setMethod("names", "Module", function(x) {
  as.character(c(names(getGlobalVariables(x, private = TRUE)), names(getModuleFunctions(x))))
})

setMethod("$", "Module", function(x, name) routineOrNull(lookupGlobal(x, name)))

setMethod("[[", "Module", function(x, i, j, ..., ee = NULL, value = !is.null(ee)) {
  global <- lookupGlobal(x, i)
  if (!checkFlag(value) || !is(global, "GlobalVariable")) {
    return(global)
  }
  getGlobalValue(global, if (is.null(ee)) ExecutionEngine(x) else ee)
})

setMethod("[", "Module", function(x, i, j, ..., drop = TRUE) {
  if (missing(i)) i <- names(x)
  if (!is.character(i)) abortArgument("i", "names", i)
  sapply(i, function(name) x[[name, ...]], simplify = FALSE)
})

setMethod("[[<-", "Module", function(x, i, j, ..., value) {
  existing <- lookupGlobal(x, i)
  if (is(value, "Function")) {
    native(.Call(C_declare_like, x, value, i))
  } else if (is(fromRef(value), "Type")) {
    createGlobalVariable(i, x, value)
  } else if (is.null(existing)) {
    createGlobalVariable(i, x, val = value)
  } else if (!identical(existing, value)) {
    setInitializer(existing, value)
  }
  x
})

setMethod("$<-", "Module", function(x, name, value) {
  # `names(mod$f) <- ...` assigns the routine back.
  if (!identical(lookupGlobal(x, name), value)) native(.Call(C_declare_like, x, value, name))
  x
})
