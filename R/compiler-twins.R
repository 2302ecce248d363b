# Twins: copies of the user's closures with offers in them. src/compiler-twins.c exchanges them.

# A function with fewer names than this takes less time than it does to enter native code.
fewestNamesToGain <- 12L

# Functions that do nothing with these arguments but call them, so that a twin may stand in.
callbackTakers <- list(
  base = list(
    apply = "FUN", lapply = "FUN", sapply = "FUN", vapply = "FUN", mapply = "FUN", tapply = "FUN",
    eapply = "FUN", outer = "FUN", sweep = "FUN", do.call = "what",
    Map = "f", Reduce = "f", Filter = "f", Find = "f", Position = "f"
  ),
  stats = list(
    optim = c("fn", "gr"), optimHess = c("fn", "gr"), optimize = "f", optimise = "f", nlm = "f",
    nlminb = c("objective", "gradient", "hessian"), uniroot = "f", integrate = "f"
  )
)

takerPackages <- rep(names(callbackTakers), lengths(callbackTakers))
names(takerPackages) <- unlist(lapply(callbackTakers, names))

# Code with one of these may spend any time in a single call.
repeatingNames <- c(
  "for", "while", "repeat", "replicate", "function", "Recall",
  setdiff(names(takerPackages), c("do.call", "outer", "sweep"))
)

# NULL, or the taker that `call` names, its namespace, and the variables that it is to call.
callbacksIn <- function(call) {
  callee <- call[[1L]]
  if (is.call(callee) && length(callee) == 3L && identical(callee[[1L]], quote(`::`))) {
    callee <- callee[[3L]]
  }
  name <- if (is.name(callee)) as.character(callee) else ""
  package <- takerPackages[name]
  if (is.na(package)) {
    return(NULL)
  }
  home <- asNamespace(package)
  passed <- vapply(call, function(it) if (is.name(it)) as.character(it) else "", "")
  # What `...` holds would move the positions of the arguments after it.
  isPlaced <- cumsum(passed == "...") == 0L | nzchar(methods::allNames(call))
  numbered <- as.call(replace(as.list(call), -1L, seq_along(call)[-1L])[isPlaced])
  matched <- tryCatch(as.list(match.call(home[[name]], numbered)), error = function(error) list())
  called <- passed[unlist(matched[callbackTakers[[package]][[name]]])]
  # One that is passed twice may be kept as data.
  called <- setdiff(called, c("", passed[duplicated(passed)]))
  list(taker = callee, home = home, variables = called[!startsWith(called, "..")])
}

isOwnClosure <- function(f, top) {
  home <- if (typeof(f) == "closure") topenv(environment(f), NULL)
  identical(home, top) || identical(home, globalenv())
}

# Whether `f` repeats something or recurses, or calls a function of the user's that does.
mayRunLong <- function(f, top) {
  seen <- list()
  search <- function(f, callers) {
    code <- body(f)
    isIn <- function(bodies) any(vapply(bodies, identical, NA, code))
    names <- unique(all.names(code))
    if (isIn(callers) || any(repeatingNames %in% names)) {
      return(TRUE)
    }
    if (isIn(seen)) {
      return(FALSE)
    }
    seen <<- c(seen, list(code))
    peek <- function(name) .Call(C_peek_function, as.name(name), environment(f), TRUE)
    callees <- lapply(names, peek)
    gains <- function(callee) isOwnClosure(callee, top) && search(callee, c(callers, list(code)))
    !is.null(Find(gains, callees))
  }
  search(f, list())
}

twinsOf <- function(unit) .Call(C_local_state, unit$state, TRUE)$twins

# NULL if R's compiler fails on `f`.
makeTwin <- function(f, unit) {
  twin <- compiledClosure(f, unit)
  if (!is.null(unitOf(twin))) {
    attributes(twin) <- NULL
    list(rehomed(twin, emptyenv()), lapply(inlinedNames(f), as.name))
  }
}

# What is known of the closures that have the code of `f`.
twinRecord <- function(f, root) {
  key <- list(formals(f), body(f), topenv(environment(f), NULL))
  known <- Find(function(twin) isSameCode(twin$key, key), twinsOf(root))
  if (is.null(known)) {
    runsLong <- mayRunLong(f, root$top)
    known <- list2env(parent = emptyenv(), list(
      key = key, unit = newUnit(root$fastMath, environment(f), root), runsLong = runsLong,
      isWaiting = runsLong || length(all.names(body(f))) >= fewestNamesToGain
    ))
    state <- .Call(C_local_state, root$state, TRUE)
    state$twins <- c(state$twins, known)
  }
  known
}

# Called from C. Gives list(twin, the symbols that it takes to be base's); or FALSE if only many
# calls would pay for R's compiler, and `isHot` does not say that they come; or else NULL.
twinOf <- function(f, flag, isHot) {
  unit <- attr(flag, "unit")
  root <- if (is.null(unit$root)) unit else unit$root
  isCandidate <- identical(root$format, compiledFormat) && isOwnClosure(f, root$top)
  if (!isCandidate || !is.null(unitOf(f)) || isdebugged(f) || mayKeepCallback(f, flag)) {
    return(NULL)
  }
  known <- twinRecord(f, root)
  if (known$isWaiting && (known$runsLong || isHot)) {
    known$found <- makeTwin(f, known$unit)
    known$isWaiting <- FALSE
  }
  if (known$isWaiting) FALSE else known$found
}

# do.call() and mapply() put the closure itself in its call.
mayKeepCallback <- function(f, flag) {
  looksAtItself <- c("match.call", "sys.call", "sys.calls", "sys.function")
  !is.null(attr(flag, "taker")) && any(looksAtItself %in% all.names(body(f)))
}
