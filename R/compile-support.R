# What compiled code has R do, where no single base function does it. The table in
# compile/src/table/entries.rs names each of these.

# The elements that `for` would visit, as a plain list.
loopItems <- function(sequence) {
  if (typeof(sequence) == "list") {
    return(sequence)
  }
  items <- list()
  for (item in sequence) items[length(items) + 1L] <- list(item)
  items
}

stopInCaller <- function(message) stop(simpleError(message, sys.call(-2L)))

stopNotFound <- function(name) {
  stopInCaller(gettextf("object '%s' not found", name, domain = "R"))
}

stopMissingArgument <- function(name) {
  stopInCaller(gettextf("argument \"%s\" is missing, with no default", name, domain = "R"))
}

# Has stopifnot() word its message for one condition of `call`, without evaluating that again.
stopCondition <- function(value, call, position) {
  call <- call[c(1L, position + 1L)]
  call[[1L]] <- stopifnot
  condition <- call[[2L]]
  scope <- new.env(parent = baseenv())
  if (is.call(condition) && is.name(condition[[1L]])) {
    assign(as.character(condition[[1L]]), function(...) value, scope)
  } else if (is.name(condition)) {
    assign(as.character(condition), value, scope)
  } else {
    call[2L] <- list(value)
  }
  stopInCaller(tryCatch(eval(call, scope), error = conditionMessage))
}

# A function that gives each of `values` in turn. With it, R's own sapply() and its kin put values
# that compiled code has computed in their shape.
replay <- function(values) {
  count <- 0L
  function(...) values[[count <<- count + 1L]]
}

finishSapply <- function(items, values, useNames, simplify = TRUE) {
  sapply(items, replay(values), simplify = simplify, USE.NAMES = useNames)
}

finishMap <- function(vectors, values, simplify, useNames) {
  options <- list(SIMPLIFY = simplify, USE.NAMES = useNames)
  do.call(mapply, c(list(replay(values)), vectors, options), quote = TRUE)
}

finishReduce <- function(items, values, init, right, accumulate) {
  options <- list(right = right, accumulate = accumulate)
  do.call(Reduce, c(list(replay(values), items), init, options), quote = TRUE)
}

finishVapply <- function(items, values, template, useNames) {
  vapply(items, replay(values), template, USE.NAMES = useNames)
}

checkVapplyValue <- function(value, template, position) {
  tryCatch(vapply(1L, function(item) value, template), error = function(error) {
    vapply(seq_len(position), function(item) if (item == position) value else template, template)
  })
  NULL
}

applySlices <- function(array, margin) {
  slices <- list()
  apply(array, margin, function(slice) {
    slices[[length(slices) + 1L]] <<- slice
    NULL
  })
  slices
}

finishApply <- function(array, margin, values) apply(array, margin, replay(values))

outerOperand <- function(own, other, position) {
  if (position == 2L) {
    rep(own, rep.int(length(other), length(own)))
  } else if (length(own) > 0L) {
    rep(own, times = length(other))
  } else {
    own
  }
}

# The arm that `switch()` takes, or 0. `...` has each arm's name, and whether it is empty.
switchPosition <- function(selector, ...) {
  arms <- matrix(list(...), 2L)
  positions <- stats::setNames(as.list(seq_len(ncol(arms))), unlist(arms[1L, ]))
  positions[unlist(arms[2L, ])] <- alist(. = ) # nolint: spaces_inside_linter.
  max(0L, eval(as.call(c(quote(switch), quote(selector), positions))))
}

# Tells runCompiled() that a `suppressWarnings()` starts or ends.
hush <- function(change) {
  signalCondition(structure(list(change = change), class = c("LLVMHush", "condition")))
}

stopChangingReference <- function(call) {
  reason <- "it changes an environment or other reference, which starting over could not undo"
  abortUnsupported(reason, call)
}
