# What the compiler asks of the R session. Each look-up is recorded, for src/compile-call.c to
# repeat before every call.

# An environment with the native compiler's `pointer`, and the inputs of a call: the arguments,
# then the globals.
newCompiler <- function(state, arguments, signature = character()) {
  compiler <- list2env(list(
    f = state$f, signature = signature, globals = list(), homes = list(), functions = list(),
    inputFunctions = lapply(arguments, function(value) if (is.function(value)) value),
    answers = NULL
  ))
  digits <- if (capabilities("long.double")) .Machine$longdouble.digits else 53L
  compiler$pointer <- askCompiler(
    compiler,
    .Call(
      C_new_compiler, state$f, signature, answerer(compiler), state$fastMath, digits,
      is.integer(seq(1L, 9, by = 2L)), dnormIsPlain()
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

# Some builds of R fuse the formula's steps, and so round otherwise.
dnormIsPlain <- function() {
  z <- seq_len(100L) / 7
  identical(stats::dnorm(z, log = TRUE), stats::dnorm(0, log = TRUE) - 0.5 * z * z)
}

answerer <- function(compiler) {
  force(compiler)
  function(question, about, name) {
    about <- about[[1L]]
    answer <- switch(question,
      "function" = findFunction(compiler, about, name),
      global = findGlobal(compiler, about, name),
      input = identifyFunction(compiler$inputFunctions[[as.integer(name)]]),
      exported = findExported(strsplit(name, " ", fixed = TRUE)[[1L]]),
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

findFunction <- function(compiler, scope, name) {
  found <- get0(name, scope, mode = "function")
  if (!is.null(found)) {
    compiler$functions <- c(compiler$functions, list(list(as.name(name), scope, found)))
  }
  identifyFunction(found, name)
}

findExported <- function(parts) {
  found <- tryCatch(getExportedValue(parts[[1L]], parts[[2L]]), error = function(error) NULL)
  if (is.function(found)) identifyFunction(found, parts[[2L]])
}

isRsOwn <- function(f) {
  home <- environment(f)
  is.primitive(f) || isNamespace(home) && getNamespaceName(home) %in% c("base", "stats", "utils")
}

# The name of one of R's own functions, or else the function.
identifyFunction <- function(f, name = NULL) {
  if (is.null(f)) {
    return(NULL)
  }
  if (!isRsOwn(f)) {
    return(if (identical(f, forceLate)) ".late" else sourceOf(f))
  }
  home <- if (is.primitive(f)) .BaseNamespaceEnv else environment(f)
  for (candidate in c(name, native(.Call(C_compilable_functions))$name, ls(home))) {
    if (identical(home[[candidate]], f)) {
      return(candidate)
    }
  }
  "unknown"
}

# The place of a variable among the inputs, counted from 0, and its type.
findGlobal <- function(compiler, scope, name) {
  home <- scope
  while (!identical(home, emptyenv()) && !exists(name, home, inherits = FALSE)) {
    home <- parent.env(home)
  }
  value <- if (!identical(home, emptyenv())) home[[name]]
  absent <- identical(home, emptyenv()) || missing(value)
  description <- if (absent) "u" else .Call(C_description, value)
  input <- length(compiler$signature)
  same <- Position(function(known) identical(known, list(home, name)), compiler$homes)
  first <- if (is.na(same)) input else compiler$globals[[same]][[3L]]
  compiler$globals <- c(compiler$globals, list(list(as.name(name), scope, first)))
  compiler$homes <- c(compiler$homes, list(list(home, name)))
  compiler$signature <- c(compiler$signature, description)
  compiler$inputFunctions <- c(compiler$inputFunctions, list(if (description == "f") value))
  list(first, description)
}
