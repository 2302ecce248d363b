# What the compiler asks of the R session. Each look-up is recorded, for src/compile-call.c to
# repeat before every call.

# An environment with the native compiler's `pointer`, and the inputs of a call: the arguments,
# then the globals.
newCompiler <- function(state, arguments, signature = character()) {
  compiler <- list2env(list(
    f = state$f, signature = signature, globals = list(), homes = list(), functions = list(),
    inputFunctions = lapply(arguments, function(value) if (is.function(value)) value),
    unbound = list(), answers = NULL
  ))
  digits <- if (capabilities("long.double")) .Machine$longdouble.digits else 53L
  compiler$pointer <- askCompiler(
    compiler,
    .Call(
      C_new_compiler, state$f, signature, answerer(compiler), state$fastMath, digits,
      arithmeticHabits()
    )
  )
  .Call(C_hint_shapes, compiler$pointer, as.vector(vapply(arguments, shapeOf, integer(3L))))
  compiler
}

# The length, rows and columns of plain numbers; 0 where there is none to give.
shapeOf <- function(value) {
  if (!is.atomic(value) || is.object(value) || length(value) > .Machine$integer.max) {
    return(integer(3L))
  }
  c(length(value), if (is.matrix(value)) unname(dim(value)) else integer(2L))
}

# Where versions and builds of R compute differently, which ways this one takes. The numbers are
# many enough that each way gives other last digits for some.
arithmeticHabits <- function() {
  z <- seq_len(100L) / 11
  tiny <- z * 1e-9
  logDensity <- function(x) stats::dnorm(x, log = TRUE)
  names(which(c(
    seqKeepsIntegers = is.integer(seq(1L, 9, by = 2L)),
    # Some C compilers fuse the last multiplication and addition.
    dnormIsPlain = identical(logDensity(z), logDensity(0) - 0.5 * z * z),
    multipliesSmallPowers = identical(z^3, z * z * z),
    hasSeriesNearZero = identical(exp(tiny), 1 + tiny)
  )))
}

answerer <- function(compiler) {
  force(compiler)
  function(question, about, name) {
    about <- about[[1L]]
    answer <- switch(question,
      "function" = findFunction(compiler, about, name),
      global = findGlobal(compiler, about, name),
      input = identifyFunction(compiler, compiler$inputFunctions[[as.integer(name)]]),
      exported = findExported(compiler, strsplit(name, " ", fixed = TRUE)[[1L]]),
      closure = list(formals(about), body(about), environment(about), attr(about, "srcref")[1L]),
      parse = str2lang(name),
      blame = compiler$blamed <- about
    )
    compiler$answers <- list(answer, compiler$answers)
    answer
  }
}

# Like native(), but an error about some code shows it.
askCompiler <- function(compiler, result) {
  if (is.expression(result) && !is.null(result$line)) {
    abortUnsupported(result$message, compiler$blamed, result$line, result$class)
  }
  native(result)
}

# An answer that stops the compiler at the expression that needs it.
refusal <- function(...) list(paste0(...))

# The environment that holds `name`, or the empty one.
homeOf <- function(name, scope) {
  while (!identical(scope, emptyenv()) && !exists(name, scope, inherits = FALSE)) {
    scope <- parent.env(scope)
  }
  scope
}

# Compiled code reads each name once in a call, but R would run an active binding at every use.
refuseActive <- function(name, home) {
  if (!identical(home, emptyenv()) && bindingIsActive(name, home)) {
    refusal("`", name, "` is an active binding; pass its value as an argument")
  }
}

findFunction <- function(compiler, scope, name) {
  refused <- refuseActive(name, homeOf(name, scope))
  if (!is.null(refused)) {
    return(refused)
  }
  found <- get0(name, scope, mode = "function")
  if (!is.null(found)) {
    compiler$functions <- c(compiler$functions, list(list(as.name(name), scope, found)))
  }
  identifyFunction(compiler, found, name, scope)
}

findExported <- function(compiler, parts) {
  found <- tryCatch(getExportedValue(parts[[1L]], parts[[2L]]), error = function(error) NULL)
  if (is.function(found)) identifyFunction(compiler, found, parts[[2L]])
}

isRsOwn <- function(f) {
  home <- environment(f)
  is.primitive(f) || isNamespace(home) && getNamespaceName(home) %in% c("base", "stats", "utils")
}

# The name of one of R's own functions, or else the function.
identifyFunction <- function(compiler, f, name = NULL, scope = environment(compiler$f)) {
  if (!is.function(f)) {
    return(f)
  }
  if (!isRsOwn(f)) {
    return(if (identical(f, forceLate)) ".late" else sourceOf(f))
  }
  home <- if (is.primitive(f)) .BaseNamespaceEnv else environment(f)
  for (candidate in c(name, native(.Call(C_compilable_functions))$name, ls(home))) {
    if (identical(home[[candidate]], f)) {
      refused <- refuseMethods(compiler, f, candidate, scope)
      return(if (is.null(refused)) candidate else refused)
    }
  }
  "unknown"
}

# What UseMethod() tries for plain numbers.
implicitClasses <- c("matrix", "array", "logical", "integer", "double", "numeric", "default")

# Native code does what R's own methods do, so there must be no other, now or at a later call.
refuseMethods <- function(compiler, f, name, scope) {
  if (!"UseMethod" %in% all.names(body(f))) {
    return(NULL)
  }
  registry <- environment(f)[[".__S3MethodsTable__."]]
  frames <- c(registry, openFrames(scope))
  for (method in paste(name, implicitClasses, sep = ".")) {
    found <- c(get0(method, scope, mode = "function"), registry[[method]])
    if (!all(vapply(found, isRsOwn, NA))) {
      return(refusal("`", name, "()` has a method for plain numbers, `", method, "()`"))
    }
    without <- Filter(function(frame) !exists(method, frame, inherits = FALSE), frames)
    watched <- lapply(without, function(frame) list(as.name(method), frame))
    compiler$unbound <- unique(c(compiler$unbound, watched))
  }
  NULL
}

# The environments from `scope` up to the global one that can gain a name.
openFrames <- function(scope) {
  frames <- list()
  while (!identical(scope, emptyenv())) {
    if (!environmentIsLocked(scope)) frames <- c(frames, scope)
    scope <- if (identical(scope, globalenv())) emptyenv() else parent.env(scope)
  }
  frames
}

# The place of a variable among the inputs, counted from 0, and its type.
findGlobal <- function(compiler, scope, name) {
  home <- homeOf(name, scope)
  refused <- refuseActive(name, home)
  if (!is.null(refused)) home <- scope <- emptyenv()
  value <- if (!identical(home, emptyenv())) home[[name]]
  absent <- identical(home, emptyenv()) || missing(value)
  description <- if (absent) "u" else .Call(C_description, value)
  input <- length(compiler$signature)
  same <- Position(function(known) identical(known, list(home, name)), compiler$homes)
  first <- if (is.na(same)) input else compiler$globals[[same]][[3L]]
  compiler$globals <- c(compiler$globals, list(list(as.name(name), scope, first)))
  compiler$homes <- c(compiler$homes, list(list(home, name)))
  compiler$signature <- c(compiler$signature, description)
  meaning <- if (description == "f") value else refused
  compiler$inputFunctions <- c(compiler$inputFunctions, list(meaning))
  list(first, description)
}
