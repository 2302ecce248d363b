# The function that users call. It gathers the arguments, without evaluating more than it must.

# The stored form, format 1, is this wrapper: `.site` holds list(format, f, fastMath), and is also
# what the wrapper passes for a missing argument.
wrapperBody <- function(f, forcing) {
  defaults <- as.list(formals(f))
  forced <- names(defaults)[forcing$always]
  mentioned <- namesIn(c(defaults, list(body(f))))
  asks <- "missing" %in% mentioned
  passing <- function(name) {
    if (!name %in% mentioned) {
      return(quote(.site))
    }
    symbol <- as.name(name)
    hasDefault <- !identical(defaults[[name]], quote(expr = )) # nolint: spaces_inside_linter.
    if (!asks && (if (hasDefault) !is.language(defaults[[name]]) else name %in% forced)) {
      return(symbol)
    }
    # `missing()` is also true of an argument that the caller's own default gives a value.
    absent <- if (hasDefault && is.name(defaults[[name]])) {
      bquote(is.null(match.call()[[.(name)]]))
    } else {
      quotedDefault <- as.call(c(quote(quote), unname(defaults[name])))
      call("identical", call("substitute", symbol), quotedDefault)
    }
    passedOn <- bquote(passedOn(environment(), .(name), .(asks), .(hasDefault)))
    bquote(if (!missing(.(symbol))) .(symbol) else if (.(absent)) .site else .(passedOn))
  }
  arguments <- lapply(names(defaults), passing)
  body <- bquote(.Call(C_call_compiled, .site, list(..(arguments))), splice = TRUE)
  # Arguments are evaluated in the order that `f` would.
  if (!identical(forcing$always, seq_along(forced))) {
    body <- as.call(c(quote(`{`), arguments[forcing$always], body))
  }
  draws <- drawsRandom(f)
  prompt <- if (draws) forced[seq_len(forcing$early)] else forced
  late <- setdiff(intersect(names(defaults), mentioned), c(prompt, "..."))
  if ("..." %in% names(defaults)) {
    body <- bquote(callVariant(environment(), lateArguments(environment(), .(late), .(draws))))
  } else if (length(late) > 0L) {
    isCall <- lapply(late, function(name) bquote(is.call(substitute(.(as.name(name))))))
    anyCall <- Reduce(function(one, other) call("||", one, other), isCall)
    found <- bquote(length(.late <- lateArguments(environment(), .(late), .(draws))) > 0L)
    body <- bquote(if (.(anyCall) && .(found)) callVariant(environment(), .late) else .(body))
  }
  withBase(if (endsInvisibly(body(f))) call("invisible", body) else body, names(defaults))
}

# Looking for a function would evaluate an argument of the same name.
withBase <- function(code, hidden) {
  if (!is.call(code) || identical(code[[1L]], quote(quote))) {
    return(code)
  }
  parts <- lapply(as.list(code), function(part) if (is.call(part)) withBase(part, hidden) else part)
  head <- deparse1(code[[1L]])
  if (head %in% hidden && exists(head, baseenv())) {
    parts[[1L]] <- call("::", quote(base), code[[1L]])
  }
  as.call(parts)
}

# Every part of some code, level by level: recursion would run out of stack on deep code.
partsOf <- function(code, within = as.list) {
  levels <- list()
  while (length(code) > 0L) {
    levels[[length(levels) + 1L]] <- code
    nested <- code[vapply(code, is.call, NA) | vapply(code, is.list, NA)]
    code <- unlist(lapply(nested, within), recursive = FALSE, use.names = FALSE)
  }
  unlist(levels, recursive = FALSE, use.names = FALSE)
}

# Unlike all.names(), this sees the defaults of inner functions, and names given as text.
namesIn <- function(code) {
  parts <- partsOf(code)
  unique(as.character(parts[vapply(parts, is.name, NA) | vapply(parts, is.character, NA)]))
}

randomFunctions <- function() {
  listing <- native(.Call(C_compilable_functions))
  listing$name[listing$group == "Random numbers"]
}

functionsThatNeverDraw <- function() {
  listing <- native(.Call(C_compilable_functions))
  listing$name[!listing$group %in% c("Random numbers", "Applying functions")]
}

drawsRandom <- function(f) {
  random <- randomFunctions()
  functions <- list(f)
  done <- 0L
  while (done < length(functions)) {
    f <- functions[[done <- done + 1L]]
    used <- c(all.names(body(f)), unlist(lapply(formals(f), all.names)))
    if (any(used %in% random)) {
      return(TRUE)
    }
    called <- lapply(setdiff(used, c(all.vars(body(f)), "")), get0, environment(f), "function")
    own <- Filter(function(g) is.function(g) && !isRsOwn(g), called)
    for (helper in lapply(own, sourceOf)) {
      if (!any(vapply(functions, identical, NA, helper))) functions <- c(functions, helper)
    }
  }
  FALSE
}

# Those of the `candidates` whose evaluation would be seen, so that it has to wait its turn.
lateArguments <- function(frame, candidates, draws) {
  seen <- c("stop", "warning", "message", "print", "cat", "<<-")
  quiet <- if (draws) functionsThatNeverDraw()
  mayDraw <- function(code) !all(setdiff(all.names(code), all.vars(code)) %in% quiet)
  code <- lapply(candidates, function(name) eval(call("substitute", as.name(name)), frame))
  isSeen <- function(code) {
    is.call(code) && !identical(code[[1L]], quote(`function`)) &&
      (any(all.names(code) %in% seen) || draws && mayDraw(code))
  }
  given <- vapply(candidates, function(name) !eval(call("missing", as.name(name)), frame), NA)
  candidates[given & vapply(code, isSeen, NA)]
}

# Makes the call through a second compiled function, which passes on just the arguments that were
# given: one for each that `...` has, and for each `late` one a call that asks for it.
callVariant <- function(frame, late) {
  scope <- parent.env(frame)
  state <- stateOf(scope$.site)
  defaults <- as.list(formals(state$f))
  isGiven <- function(name) {
    written <- list(eval(call("substitute", as.name(name)), frame))
    !eval(call("missing", as.name(name)), frame) ||
      !identical(written, unname(defaults[name])) && !is.null(callersDefault(frame, name))
  }
  given <- Filter(isGiven, setdiff(names(defaults), "..."))
  dots <- if ("..." %in% names(formals(state$f))) eval(quote(substitute(list(...))), frame)
  dots <- as.list(dots)[-1L]
  dots[] <- lapply(sprintf("..%d", seq_along(dots)), as.name)
  prompt <- c(sapply(setdiff(given, late), as.name, simplify = FALSE), dots)
  key <- deparse1(list(names(prompt), length(prompt), late))
  variant <- scope$.variants[[key]]
  if (is.null(variant)) {
    params <- sprintf("value%d", seq_along(prompt))
    asked <- sapply(late, function(name) call(".late", quote(caller), name), simplify = FALSE)
    body <- as.call(c(quote(f), stats::setNames(lapply(params, as.name), names(prompt)), asked))
    home <- list2env(list(f = state$f, .late = forceLate), parent = environment(state$f))
    formals <- sapply(c(params, "caller"), function(param) NULL, simplify = FALSE)
    variant <- compileFunction(as.function(c(formals, body), home), state$fastMath)
    scope$.variants <- c(scope$.variants, stats::setNames(list(variant), key))
  }
  scope$.latest <- variant
  eval(as.call(c(variant, unname(prompt), frame)), frame)
}

# A call that starts over finds the argument evaluated, and so skips the numbers that it drew.
forceLate <- function(frame, name) {
  value <- get(name, frame)
  key <- paste(".seed", name)
  if (is.null(frame[[key]])) {
    frame[[key]] <- globalenv()$.Random.seed
  } else {
    assign(".Random.seed", frame[[key]], globalenv())
  }
  value
}

# The value, in a list, of an argument that is missing in the caller too; NULL if it has no default
# there.
callersDefault <- function(frame, name) {
  message <- sub("%s", ".*", gettext('argument "%s" is missing, with no default', domain = "R"))
  tryCatch(list(get(name, frame)), error = function(error) {
    if (!grepl(message, conditionMessage(error))) stop(error)
  })
}

# R takes such an argument for missing, but never uses the function's own default for it.
passedOn <- function(frame, name, asks, hasDefault) {
  value <- callersDefault(frame, name)
  if (is.null(value) && !hasDefault) {
    return(parent.env(frame)$.site)
  }
  if (asks || is.null(value)) {
    abortUnsupported("it is missing in the caller too", call("missing", as.name(name)))
  }
  value[[1L]]
}

# Whether every way out of a function's body gives an invisible value.
endsInvisibly <- function(body) {
  headOf <- function(code) {
    if (is.call(code) && is.name(code[[1L]])) as.character(code[[1L]]) else ""
  }
  results <- function(code) {
    arguments <- as.list(code)[-1L]
    switch(headOf(code),
      "{" = ,
      return = if (length(arguments) > 0L) arguments[length(arguments)] else list(NULL),
      "if" = arguments[-1L]
    )
  }
  quiet <- c(
    "{", "if", "return", "invisible", "<-", "<<-", "=", "for", "while", "repeat", "print", "cat",
    "message", "warning", "stop", "stopifnot"
  )
  areQuiet <- function(exits) all(vapply(partsOf(exits, results), headOf, "") %in% quiet)
  ownParts <- function(code) if (headOf(code) != "function") as.list(code)
  returns <- function(parts) parts[vapply(parts, headOf, "") == "return"]
  areQuiet(list(body)) && areQuiet(returns(partsOf(list(body), ownParts)))
}
