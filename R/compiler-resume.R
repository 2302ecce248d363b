# The byte code that R runs for native code: a piece of a region in place, or the rest of an
# iteration or a body after a guard has failed.
#
# A checkpoint is a list of steps, each about one part of the user's code. The code is rewritten by
# them: a part that is done gives way to its value, and a loop or a helper that is under way is
# entered in the middle. That is compiled once, as a template with holes for the values.

# What src/compiler-run.c tells of a slot.
slotStates <- c(hasValue = 1L, isAssigned = 2L, isForced = 4L)

hasState <- function(states, name) bitwAnd(states, slotStates[[name]]) != 0L

partAt <- function(code, path) if (length(path) == 0L) code else Reduce(`[[`, path, code)

# The source reference of the innermost statement on the way to a part.
srcrefAt <- function(code, path, srcref) {
  for (position in path) {
    references <- attr(code, "srcref")
    if (is.list(references) && length(references) >= position) srcref <- references[[position]]
    code <- code[[position]]
  }
  srcref
}

compilePiece <- function(session, frame, path, kind) {
  region <- session$region
  code <- partAt(region$code, path)
  emit <- function(cb, cntxt) emitPiece(code, kind, cb, cntxt)
  srcref <- srcrefAt(region$code, path, region$srcref)
  withUnit(region$unit, isPiece = TRUE, {
    cntxt <- frameContext(frame, region$locals)
    if (region$kind == "body") cntxt <- withOwnVariables(cntxt, region$code)
    generate(code, srcref, cntxt, emit)
  })
}

# Called from C. The byte code of a region that is a call, without its offer.
plainCallCode <- function(session, frame) {
  if (is.null(session$plain)) session$plain <- compilePiece(session, frame, integer(), "result")
  session$plain
}

# Called from C.
pieceCode <- function(session, frame, version, index) {
  piece <- native(.Call(C_region_piece, session$owner, version, index))
  compilePiece(session, frame, piece$path, piece$kind)
}

# ---- Rewriting

originalOf <- function(code) {
  original <- if (is.call(code)) attr(code, "llvmrOriginal")
  if (is.null(original)) code else original[[1L]]
}

# A constant of byte code, with the user's own code in place of what was rewritten. The compiler
# also makes calls of its own around rewritten arguments.
asWritten <- function(constant) {
  if (!is.call(constant) || !is.null(attr(constant, "llvmrOriginal"))) {
    return(originalOf(constant))
  }
  isRewritten <- function(part) is.call(part) && !is.null(attr(part, "llvmrOriginal"))
  for (at in which(vapply(constant, isRewritten, NA))) {
    constant[at] <- list(originalOf(constant[[at]]))
  }
  constant
}

standingFor <- function(new, code) {
  attr(new, "llvmrOriginal") <- list(originalOf(code))
  new
}

# An expression that the compiler hands to `emit`, and that otherwise shows as `code`.
emitting <- function(code, emit) {
  standingFor(as.call(list(structure(emit, class = "llvmrEmitter"))), code)
}

withParts <- function(code, positions, parts) {
  changed <- code
  changed[positions] <- parts
  attr(changed, "srcref") <- attr(code, "srcref")
  standingFor(changed, code)
}

rewriteAt <- function(code, path, rewrite) {
  if (length(path) == 0L) {
    return(rewrite(code))
  }
  withParts(code, path[[1L]], list(rewriteAt(code[[path[[1L]]]], path[-1L], rewrite)))
}

hole <- function(...) structure(list(name = paste(...)), class = "llvmrHole")

givingValue <- function(code, value) {
  force(value)
  emitting(code, function(cb, cntxt) emitConstant(value, cb, cntxt))
}

# `number` is the step's place in its frame; `callee` is the frame that it has called, if any.
applyStep <- function(code, step, number, isLast, callee) {
  force(number)
  force(isLast)
  detail <- step$detail
  switch(step$kind,
    evaluated = givingValue(code, hole("value", number)),
    finished = givingValue(code, NULL),
    advanced = withParts(code, seq_len(detail) + 1L, vector("list", detail)),
    tested = withParts(code, 2L, list(detail)),
    switched = emitting(code, function(cb, cntxt) emitInPlace(code[[detail]], cb, cntxt)),
    iterating = emitting(code, function(cb, cntxt) {
      emitResumedLoop(code, !isLast, hole("rest", number), hole("hasRest", number), cb, cntxt)
    }),
    calling = {
      parameters <- vapply(detail$parameters, as.character, "")
      for (at in which(parameters %in% callee$passed)) {
        given <- function(argument) givingValue(argument, hole("argument", parameters[[at]]))
        code <- rewriteAt(code, detail$positions[[at]], given)
      }
      if (!is.null(detail$method)) {
        shown <- originalOf(code)
        shown[[1L]] <- detail$method
        code <- standingFor(code, shown)
      }
      emitting(code, function(cb, cntxt) emitResumedCall(code, hole("callee"), cb, cntxt))
    }
  )
}

# Inner steps come later, and go first, while the paths to them still hold.
rewrite <- function(code, steps, callee, from = 1L) {
  for (number in rev(seq_along(steps)[seq_along(steps) >= from])) {
    step <- steps[[number]]
    isLast <- number == length(steps)
    code <- rewriteAt(code, step$path, function(part) applyStep(part, step, number, isLast, callee))
  }
  code
}

# ---- Frames

# The steps of one native function, each with the values and the states of its slots.
stepsWithValues <- function(session, version, left) {
  key <- paste(version, left[[1L]])
  steps <- session$steps[[key]]
  if (is.null(steps)) {
    steps <- native(.Call(C_checkpoint_steps, session$owner, version, left[[1L]]))
    session$steps[[key]] <- steps
  }
  taken <- 0L
  lapply(seq_along(steps), function(at) {
    own <- taken + seq_len(steps[[at]]$slots)
    taken <<- taken + length(own)
    c(steps[[at]], list(key = paste(key, at), values = left[[2L]][own], states = left[[3L]][own]))
  })
}

# What is left of a loop's sequence. A range of integers stays one.
restOfSequence <- function(sequence, done) {
  count <- length(sequence)
  if (done >= count) {
    return(NULL)
  }
  first <- sequence[[done + 1L]]
  last <- sequence[[count]]
  isRange <- is.integer(sequence) && count - done > 1000L &&
    identical(abs(last - as.double(first)), count - done - 1) &&
    (!is.unsorted(sequence, strictly = TRUE) || identical(sequence, sequence[[1L]]:last))
  if (isTRUE(isRange)) first:last else sequence[(done + 1L):count]
}

valuesOfSteps <- function(steps) {
  values <- list()
  for (number in seq_along(steps)) {
    step <- steps[[number]]
    if (step$kind == "evaluated") {
      values[paste("value", number)] <- step$values
    } else if (step$kind == "iterating" && any(step$states != 0L)) {
      rest <- restOfSequence(step$values[[1L]], step$values[[2L]] + (number < length(steps)))
      values[paste(c("rest", "hasRest"), number)] <- list(rest, !is.null(rest))
    }
  }
  values
}

# A helper's variables: the promises to force, those whose values are known, and those to assign.
helperFrame <- function(entered) {
  names <- vapply(entered$detail, as.character, "")
  assigned <- hasState(entered$states, "isAssigned")
  forced <- hasState(entered$states, "isForced") & !assigned
  list(
    values = stats::setNames(entered$values, names), assigned = names[assigned],
    forced = names[forced],
    passed = names[forced & hasState(entered$states, "hasValue")]
  )
}

compileHelperFrame <- function(helper, frame, steps, callee) {
  code <- rewrite(body(helper), steps, callee, from = 2L)
  values <- sapply(frame$assigned, function(name) hole("variable", name), simplify = FALSE)
  emit <- function(cb, cntxt) emitResumedHelper(code, frame$forced, values, cb, cntxt)
  generate(body(helper), attr(helper, "srcref"), helperContext(helper), emit)
}

compileRegionFrame <- function(region, frame, steps, callee) {
  isLoop <- region$kind == "loop"
  code <- rewrite(region$code, steps, callee, from = 1L + isLoop)
  emitRest <- if (isLoop) emitResumedRegion else emitInPlace
  emit <- function(cb, cntxt) emitRest(code, cb, cntxt)
  generate(region$code, region$srcref, frameContext(frame, region$locals), emit)
}

# `compile` is evaluated only if there is no template yet for such frames.
frameCode <- function(session, steps, own, callee, compile) {
  place <- steps[[length(steps)]]$key
  key <- paste(c(place, own$assigned, "|", own$forced, "|", callee$passed), collapse = " ")
  template <- session$templates[[key]]
  if (is.null(template)) {
    template <- withUnit(session$region$unit, compile, isPiece = TRUE, isTemplate = TRUE)
    session$templates[[key]] <- template
  }
  prefixed <- function(values, prefix) {
    stats::setNames(as.list(values), sprintf("%s %s", prefix, names(values)))
  }
  fillTemplate(template, c(
    valuesOfSteps(steps), prefixed(own$values, "variable"), prefixed(callee$values, "argument"),
    list(callee = callee$closure)
  ))
}

# Called from C. `run` is list(version, what each native function left with, the helpers).
resumptionCode <- function(session, frame, run) {
  steps <- lapply(run[[2L]], stepsWithValues, session = session, version = run[[1L]])
  steps <- unlist(steps, recursive = FALSE)
  frames <- unname(split(steps, cumsum(vapply(steps, function(step) step$kind == "entered", NA))))
  callee <- NULL
  for (depth in rev(seq_along(frames)[-1L])) {
    own <- frames[[depth]]
    callers <- frames[[depth - 1L]]
    calling <- callers[[length(callers)]]
    helper <- if (calling$slots > 0L) calling$values[[1L]] else run[[3L]][[calling$detail$helper]]
    variables <- helperFrame(own[[1L]])
    code <- frameCode(
      session, own, variables, callee, compileHelperFrame(helper, variables, own, callee)
    )
    callee <- c(variables, closure = .Call(C_remake_closure, helper, code, environment(helper)))
  }
  own <- frames[[1L]]
  frameCode(session, own, NULL, callee, compileRegionFrame(session$region, frame, own, callee))
}
