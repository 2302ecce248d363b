# An R function that calls a routine through a site (see src/call.c).
#
# Users save these functions, so their form is a format: a body that gives the site to
# `.callSite<n>` and `callSiteWith()`. The site keeps an environment of `format`, `name`, `level`,
# `parameters` and `bitcode`; the handles in it are stale once it is restored.

# The C entry for each number of arguments, as a bare address: the cheapest thing to .Call.
siteEntries <- function() {
  entries <- .Call(C_site_entries)
  `names<-`(entries, paste0(".callSite", seq_along(entries) - 1L))
}

#' @rdname run
#' @export
makeRFunction <- function(func, .ee = ExecutionEngine(getModule(func))) {
  given <- native(.Call(C_argument_names, func, .ee))
  state <- list2env(list(format = 1L, fun = func, engine = .ee), parent = emptyenv())
  state$level <- native(.Call(C_engine_level, .ee))
  recordSource(state)

  names <- replace(given, !nzchar(given), sprintf("var%d", which(!nzchar(given))))
  isReserved <- startsWith(names, ".") | names %in% c("missing", "list", "return", "callSiteWith")
  names <- make.unique(replace(names, isReserved, paste0("var", names[isReserved])), "_")
  state$parameters <- names
  formals <- `names<-`(rep(as.list(formals(function(x) NULL)), length(names) + 1L), c(names, "..."))
  site <- .Call(C_new_site, state)
  arguments <- lapply(names, as.name)
  body <- call("callSiteWith", site, as.call(c(quote(list), arguments, quote(...))))
  # The name tells the functions of two routines apart, in print and for all.equal().
  body <- call("{", state$name, call("return", body))
  entry <- paste0(".callSite", length(names))
  if (exists(entry, topenv(), inherits = FALSE)) {
    direct <- as.call(c(quote(.Call), as.name(entry), site, arguments))
    # R byte-compiles a closure this small only if its first branch has a loop. It does that at
    # the second call, so the first result does not wait for it.
    body <- call("if", quote(!missing(...)), call("repeat", body), direct)
  }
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

# A call with options, or with more arguments than any entry takes. Only options have names.
callSiteWith <- function(site, arguments) {
  state <- .Call(C_prepare_site, site)
  isOption <- seq_along(arguments) %in% which(nzchar(names(arguments)))
  unknown <- setdiff(names(arguments)[isOption], siteOptions)
  if (length(unknown) > 0L) {
    abortArgument("...", paste("one of", toString(siteOptions)), unknown[[1L]])
  }
  args <- arguments[!isOption]
  names(args) <- state$parameters[seq_along(args)]
  do.call(invoke, c(list(state$routine, args), arguments[isOption]), quote = TRUE)
}
