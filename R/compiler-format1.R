# Functions saved in format 1 are wrappers around the user's function, which is kept in their
# `.site` as list(format, f, fastMath). They call C_call_compiled, and the three functions at the
# end of this file, by name. All of those now hand the call to the user's function, compiled afresh.

format1Site <- function(f) {
  isOld <- inherits(f, "CompiledFunction") && is.null(unitOf(f))
  site <- if (isOld) get0(".site", environment(f), inherits = FALSE)
  if (typeof(site) == "externalptr") site
}

fromFormat1 <- function(site) {
  state <- .Call(C_local_state, site, TRUE)
  if (is.null(state$compiled)) {
    saved <- .Call(C_site_state, site)
    if (!identical(saved$format, 1L)) {
      abortLLVM("LLVMStaleHandleError", "this function was saved by a later version of llvmr.")
    }
    state$compiled <- compileFunction(saved$f, saved$fastMath)
  }
  state$compiled
}

# The function itself, or the one that stands for it if it is in format 1.
inCurrentFormat <- function(f) {
  site <- format1Site(f)
  if (is.null(site)) f else fromFormat1(site)
}

# `arguments` has a value for each parameter, or the site where none was given.
callFormat1 <- function(site, arguments) {
  f <- fromFormat1(site)
  names(arguments) <- names(formals(f))
  arguments <- arguments[!vapply(arguments, identical, NA, site)]
  symbols <- sapply(names(arguments), as.name, simplify = FALSE)
  name <- utils::tail(make.unique(c(names(arguments), "f")), 1L)
  eval(as.call(c(as.name(name), symbols)), c(arguments, stats::setNames(list(f), name)), emptyenv())
}

# Every argument can be passed on unevaluated, so the wrapper is told to do that.
lateArguments <- function(frame, candidates, draws) c(candidates, "...")

callVariant <- function(frame, late) {
  f <- fromFormat1(parent.env(frame)$.site)
  defaults <- as.list(formals(f))
  # missing() is also true of an argument that is passed on from a default of the caller's.
  isGiven <- function(name) {
    written <- list(eval(as.call(list(substitute, as.name(name))), frame))
    !eval(as.call(list(missing, as.name(name))), frame) ||
      !identical(written, unname(defaults[name]))
  }
  given <- sapply(Filter(isGiven, setdiff(names(defaults), "...")), as.name, simplify = FALSE)
  name <- utils::tail(make.unique(c(names(defaults), "f")), 1L)
  assign(name, f, frame)
  eval(as.call(c(as.name(name), given, if ("..." %in% names(defaults)) quote(...))), frame)
}

# The value of an argument that is missing in the caller too, or the site if it has none there.
passedOn <- function(frame, name, asks, hasDefault) {
  message <- sub("%s", ".*", gettext('argument "%s" is missing, with no default', domain = "R"))
  tryCatch(get(name, frame), error = function(error) {
    if (grepl(message, conditionMessage(error))) parent.env(frame)$.site else stop(error)
  })
}
