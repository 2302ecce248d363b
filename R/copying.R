#' Copy functions, and link modules
#'
#' `copyFunction()` declares a routine like `fun` and, with `body = TRUE`, copies its code too.
#' `clone(fun)` does that in the routine's own module. A copy in another module brings copies of
#' the internal routines and variables that it needs, and declares the others, so give both modules
#' to the engine. A routine whose labels are kept in a static table, for a computed goto, can be
#' copied only to another module.
#'
#' A copy keeps its debug information: lines, variables and source types, under the name that the
#' routine has in its source. In another module it adds a compile unit that describes only what was
#' copied, and those flags of the debug format, such as the DWARF version, that the module lacks.
#'
#' `linkModules()` adds copies of whole modules to `module`. It fails, and changes nothing, if two
#' define the same name or disagree on a routine's type.
#'
#' The modules may be of different contexts. Where a definition from another module takes the place
#' of a declaration, handles to the declaration are stale: look the name up again.
#'
#' @param fun A `Function`.
#' @param module The `Module` that is added to.
#' @param id The name of the copy. In the same module it is by default that of `fun` and `"clone"`.
#' @param body Whether to copy the code.
#' @param moduleLevelChanges,changeSEXPTypes Unused.
#' @param ... Modules, or lists of them. They stay as they are.
#' @return `copyFunction()` gives the new `Function`, and `linkModules()` `module`, invisibly.
#' @examples
#' helpers <- parseIR(I("define i32 @twice(i32 %x) { %y = shl i32 %x, 1\n ret i32 %y }"))
#' mod <- parseIR(I(c(
#'   "declare i32 @twice(i32)", "define i32 @f() { %y = call i32 @twice(i32 21)", "ret i32 %y }"
#' )))
#' linkModules(mod, helpers)
#' run(mod$f)
#'
#' run(copyFunction(helpers$twice, Module(), body = TRUE), 4L)
#' @export
copyFunction <- function(fun, module = getModule(fun), id = nameOfCopy(fun, module), body = FALSE,
                         moduleLevelChanges = body, changeSEXPTypes = TRUE) {
  if (checkFlag(body)) {
    return(native(.Call(C_copy_function, module, fun, id)))
  }
  native(.Call(C_declare_like, module, fun, id))
}

nameOfCopy <- function(fun, module) {
  if (!identical(getModule(fun), module)) {
    return(getName(fun))
  }
  name <- paste0(getName(fun), "clone")
  if (is.null(module[[name]])) name else utils::tail(make.unique(c(names(module), name)), 1L)
}

#' @rdname copyFunction
#' @export
linkModules <- function(module, ...) {
  native(.Call(C_link_modules, module, unlist(list(...))))
  invisible(module)
}

setMethod("clone", "Function", function(x, ...) copyFunction(x, ..., body = TRUE))
