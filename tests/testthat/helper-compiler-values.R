# Random programs on the themes of helper-compiler-themes.R, and their comparison with R.

# The forms of the themes count twice, so that they outweigh the common ones.
mergedGrammar <- function(themes) {
  gather <- function(part, weight) {
    c(commonGrammar[[part]], rep(unlist(lapply(unname(themes), `[[`, part), FALSE), weight))
  }
  byKind <- function(kinds) lapply(split(unname(kinds), names(kinds)), unlist, recursive = FALSE)
  list(
    variables = gather("variables", 1L), leaves = byKind(gather("leaves", 1L)),
    forms = byKind(gather("forms", 2L))
  )
}

# The code with `<<-` for each assignment to one of `variables`, or to a part of one.
assigningGlobally <- function(code, variables) {
  if (!is.call(code)) {
    return(code)
  }
  if (identical(code[[1L]], quote(`<-`)) && all.vars(code[[2L]])[[1L]] %in% variables) {
    code[[1L]] <- quote(`<<-`)
  }
  inPart <- function(part) if (missing(part)) part else assigningGlobally(part, variables)
  as.call(lapply(as.list(code), inPart))
}

valueOutline <- list(
  loop = alist(
    for (i in one(1:5, seq_len(5), c(1, 2, 3, 4, 5))) BODY, for (i in 1:5) BODY,
    `{`(i <- one(0L, 0), while ((i <- i + 1L) <= 5) BODY)
  ),
  counter = quote(k <- i %% 3L + 1L),
  keep = formals(function(keep = keepFrame()) NULL)
)

# A function, and for each of two calls the code that makes its arguments and its globals.
randomValueProgram <- function(themes) {
  grammar <- mergedGrammar(themes)
  steps <- replicate(sample(2:5, 1L), expandForm(quote(STEP), 3, grammar), simplify = FALSE)
  body <- as.call(c(quote(`{`), valueOutline$counter, steps))
  loop <- expandForm(pickOne(valueOutline$loop), 0, grammar)
  loop <- do.call(substitute, list(loop, list(BODY = body)))
  used <- intersect(names(grammar$variables), all.names(body))
  home <- sample(c("local", "argument", "global"), length(used), replace = TRUE, c(5, 4, 1))
  define <- function(place) {
    lapply(used[home == place], function(name) {
      call("<-", as.name(name), expandForm(grammar$variables[[name]], 0, grammar))
    })
  }
  symbols <- sapply(used, as.name, simplify = FALSE)
  if (runif(1L) < 0.7) loop <- assigningGlobally(loop, used[home == "global"])
  # A frame that is kept shows the variables after an error, but may make the compiler cautious.
  keep <- if (runif(1L) < 0.4) quote(keep)
  passed <- symbols[home == "argument"]
  parameters <- c(lapply(passed, function(name) substitute()), valueOutline$keep)
  body <- as.call(c(quote(`{`), keep, define("local"), loop, as.call(c(quote(list), symbols))))
  list(
    f = call("function", as.pairlist(parameters), body),
    call = as.call(c(quote(f), unname(passed))), globals = used[home == "global"],
    inputs = replicate(2L, list(define("argument"), define("global")), simplify = FALSE)
  )
}

# Plain data for identical(), with all that it would pass over or compare by address: encodings,
# the contents and locks of environments, and which of them are the same one.
snapshot <- function(value, world) {
  met <- list(world, globalenv(), baseenv(), emptyenv())
  ofBinding <- function(name, place) {
    held <- tryCatch(suppressWarnings(get(name, place)), error = conditionMessage)
    list(visit(held), bindingIsLocked(name, place), bindingIsActive(name, place))
  }
  ofEnvironment <- function(place) {
    known <- Position(function(other) identical(other, place), met)
    if (!is.na(known) || isNamespace(place)) {
      return(known)
    }
    met[[length(met) + 1L]] <<- place
    names <- setdiff(ls(place, all.names = TRUE, sorted = FALSE), c("keep", "..."))
    bindings <- sapply(names, ofBinding, place, simplify = FALSE)
    list(bindings, environmentIsLocked(place), visit(parent.env(place)))
  }
  # R does not say whether `NA` or `NaN` comes of arithmetic on both.
  blur <- function(x) replace(x, is.na(x), NA)
  visit <- function(x) {
    bare <- if (is.atomic(x) || is.list(x)) `attributes<-`(x, NULL)
    contents <- switch(typeof(x),
      environment = ofEnvironment(x),
      closure = return(list(deparse(x), visit(environment(x)))),
      list = lapply(bare, visit),
      character = list(bare, Encoding(bare)),
      double = , complex = blur(bare),
      logical = , integer = , raw = bare,
      return(x)
    )
    attributes <- attributes(x)
    if (is.data.frame(x)) attributes$row.names <- .row_names_info(x, 0L)
    if (is.null(attributes)) contents else list(contents, attributes = lapply(attributes, visit))
  }
  visit(value)
}

# All that can be seen of a call.
observeValues <- function(f, program, inputs) {
  world <- environment(f)
  rm(list = names(world), envir = world)
  eval(themeWorld, world)
  frame <- NULL
  world$keepFrame <- function() frame <<- parent.frame()
  caller <- new.env(parent = world)
  set.seed(1L)
  for (definition in inputs[[1L]]) eval(definition, caller)
  for (definition in inputs[[2L]]) eval(definition, world)
  events <- list()
  # A call from do.call() may hold a closure, whose environment is another in each run.
  describe <- function(condition) {
    list(conditionMessage(condition), deparse(conditionCall(condition)))
  }
  note <- function(condition) {
    events[[length(events) + 1L]] <<- c(describe(condition), world$count)
    tryInvokeRestart(if (inherits(condition, "warning")) "muffleWarning" else "muffleMessage")
  }
  error <- NULL
  calling <- list2env(list(f = f), parent = caller)
  result <- tryCatch(
    withCallingHandlers(eval(program$call, calling), warning = note, message = note),
    error = function(condition) `{`(error <<- describe(condition), NULL)
  )
  globals <- mget(c("count", program$globals), world, ifnotfound = list(NULL))
  seen <- list(result = result, frame = frame, arguments = as.list(caller), globals = globals)
  parts <- setNames(snapshot(seen, world)[[1L]], names(seen))
  c(parts, list(error = error, events = events, nextDraw = runif(1L)))
}

# Describes how the program of this seed differs from R's byte code, if it does.
checkValueProgram <- function(seed, around = identity) {
  set.seed(seed)
  themes <- sample(valueThemes, pickOne(c(1L, 1L, 2L)))
  world <- new.env(parent = globalenv())
  eval(themeWorld, world)
  program <- randomValueProgram(themes)
  f <- eval(program$f, world)
  plain <- compiler::cmpfun(f, list(suppressAll = TRUE))
  expected <- lapply(program$inputs, observeValues, f = plain, program = program)
  compiled <- compileFunction(f)
  for (trial in c(1L, 1L, 2L)) {
    actual <- around(observeValues(compiled, program, program$inputs[[trial]]))
    differs <- !mapply(identical, actual, expected[[trial]], MoreArgs = list(num.eq = FALSE))
    if (any(differs) || length(faultsOf(compiled)) > 0L) {
      return(paste(collapse = "\n", c(
        paste("seed", seed, "on", toString(names(themes))), deparse(program$f, 200L),
        vapply(unlist(program$inputs[[trial]]), deparse1, ""), faultsOf(compiled),
        paste("gave", deparse1(actual[differs])),
        paste("not ", deparse1(expected[[trial]][differs]))
      )))
    }
  }
  character()
}
