# An R function that calls a routine through a site (see src/call.c).
#
# Users save these functions, so their form is a format: a body that calls `C_call_site` with the
# site, which keeps an environment of `format`, `name`, `level` and `bitcode`. Handles in that
# environment are stale once it is restored.

#' @rdname run
#' @export
makeRFunction <- function(func, .ee = ExecutionEngine(getModule(func))) {
  given <- names(native(.Call(C_function_parameters, func)))
  state <- list2env(list(format = 1L, fun = func, engine = .ee), parent = emptyenv())
  state$level <- native(.Call(C_engine_level, .ee))
  recordSource(state)

  names <- ifelse(nzchar(given), given, paste0("var", seq_along(given)))
  isReserved <- grepl("^[.][.]([.]|[0-9]+)$", names) | names %in% c("C_call_site", siteOptions)
  names <- make.unique(paste0(ifelse(isReserved, "var", ""), names), "_")
  state$parameters <- names
  formals <- `names<-`(rep(as.list(formals(function(x) NULL)), length(names) + 1L), c(names, "..."))
  site <- .Call(C_new_site, state)
  body <- as.call(c(quote(.External), quote(C_call_site), site, lapply(names(formals), as.name)))
  as.function(c(formals, body), envir = topenv())
}

siteOptions <- c(".all", ".duplicate", ".ffi", ".asPointer")

# A module that is not valid yet is recorded at the first call.
recordSource <- function(state) {
  modules <- unique(c(getModule(state$fun), engineModules(state$engine)))
  revisions <- vapply(modules, function(module) .Call(C_module_revision, module), 0)
  if (!identical(revisions, state$revisions)) {
    state$revisions <- revisions
    state$name <- getName(state$fun)
    state$bitcode <- tryCatch(lapply(modules, sharedBitcode), ModuleVerificationError = \(e) NULL)
  }
}

# The functions of one module share one copy of its bitcode, which its external pointer caches.
sharedBitcode <- function(module) native(.Call(C_shared_bitcode, module))

compileSite <- function(state) {
  isStale <- is.expression(.Call(C_engine_modules, state$engine))
  if (isStale) {
    if (!identical(state$format, 1L) || is.null(state$bitcode)) {
      abortLLVM("LLVMStaleHandleError", "This function was saved without a valid module.")
    }
    modules <- lapply(state$bitcode, readBitcode, context = LLVMContext())
    state$engine <- ExecutionEngine(modules, state$level)
    state$fun <- lookupGlobal(modules[[1L]], state$name)
  } else {
    recordSource(state)
  }
  state$routine <- compileRoutine(state$fun, state$engine)
}

# A call with options.
runSite <- function(state, arguments) {
  isOption <- nzchar(names(arguments))
  unknown <- setdiff(names(arguments)[isOption], siteOptions)
  if (length(unknown) > 0L) abortArgument("...", paste("one of", toString(siteOptions)), unknown[[1L]])
  args <- arguments[!isOption]
  names(args) <- state$parameters[seq_along(args)]
  do.call(invoke, c(list(state$routine, args), arguments[isOption]), quote = TRUE)
}
