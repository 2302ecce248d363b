#' A module that looks up routines elsewhere
#'
#' `ModuleODSigs()` wraps a module so that `$` and `[[` go on to other modules, and then to IR
#' files, for a routine that the module lacks. A file is read only when the search reaches it.
#' [createCall()] declares such a routine in the module that calls it, so you need not spell out
#' its signature.
#'
#' @param mod A `Module`.
#' @param files,...,.modules Paths of IR files, and modules.
#' @param x A `ModuleODSigs`.
#' @return A `ModuleODSigs`, which serves wherever a `Module` does. `files()` gives the files that
#'   it has not read yet, and `modules()` the modules that it falls back on so far.
#' @examples
#' file <- tempfile(fileext = ".ll")
#' writeLines("declare double @hypot(double, double)", file)
#' mod <- ModuleODSigs(Module(), file)
#' mod$hypot
#' modules(mod)
#' @eval rdCompatibility()
#' @export
ModuleODSigs <- function(mod, files = character(), ..., .modules = list(...)) {
  sources <- c(list(), files, .modules)
  isFile <- vapply(sources, is.character, NA)
  state <- new.env(parent = emptyenv())
  state$modules <- lapply(sources[!isFile], checkClass, "Module", ".modules")
  state$files <- as.character(unlist(sources[isFile]))
  for (absent in state$files[!file.exists(state$files)]) readBytes(absent, "files")
  # new() would run the initialize() method of Rcpp's class "Module", once Rcpp is loaded.
  definition <- methods::getClass("ModuleODSigs")
  result <- definition@prototype
  attr(result, "class") <- definition@className
  result@ref <- getModule(checkClass(mod, "Module"))@ref
  result@state <- state
  result
}

#' @rdname ModuleODSigs
#' @export
files <- function(x, ...) descriptionOf(x, "ModuleODSigs")$files

#' @rdname ModuleODSigs
#' @export
modules <- function(x, ...) descriptionOf(x, "ModuleODSigs")$modules

fallbackRoutine <- function(x, name) {
  state <- x@state
  for (module in state$modules) {
    found <- routineOrNull(lookupGlobal(module, name))
    if (!is.null(found)) {
      return(found)
    }
  }
  for (file in state$files) {
    module <- parseIR(file, getContext(x))
    state$modules <- c(state$modules, list(module))
    state$files <- state$files[-1L]
    found <- routineOrNull(lookupGlobal(module, name))
    if (!is.null(found)) {
      return(found)
    }
  }
  NULL
}

setMethod("$", "ModuleODSigs", function(x, name) {
  own <- routineOrNull(lookupGlobal(x, name))
  if (is.null(own)) fallbackRoutine(x, name) else own
})

setMethod("[[", "ModuleODSigs", function(x, i, j, ...) {
  if (is.null(lookupGlobal(x, i))) fallbackRoutine(x, i) else getModule(x)[[i, ...]]
})
