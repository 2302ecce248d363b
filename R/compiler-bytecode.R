# Byte code with offers to native code in it. This is the one file that knows the insides of R's
# `compiler` package. It runs a private instance of that package's functions, with a few replaced.
#
# Offers go into the instructions and not the source, so that substitute(), body() and the calls of
# conditions show the user's own code. src/compiler-offers.c has the routines that they call.

# A loop of up to this many names would feel the count of its iterations, so it gets a second copy.
largestCopiedLoop <- 30L

rehomed <- function(f, home) .Call(C_remake_closure, f, NULL, home)

newPrivateCompiler <- function() {
  public <- environment(compiler::cmpfun)
  private <- new.env(parent = public)
  own <- function(name) {
    value <- public[[name]]
    isOwn <- is.function(value) && identical(environment(value), public)
    if (isOwn) rehomed(value, private) else value
  }
  lapply(ls(public), function(name) delayedAssign(name, own(name), assign.env = private))
  for (table in c("getInlineHandler", "getSetterInlineHandler", "getGetterInlineHandler")) {
    private[[table]] <- rehomingHandlers(public[[table]], private)
  }
  private$original <- sapply(
    c(
      "genCode", "make.functionContext", "cmpCallSymFun", "cmpCallExprFun", "tryInline",
      "getInlineInfo", "mayCallBrowser"
    ),
    own
  )
  opcodes <- mget(ls(public, pattern = "[.]OP$"), public)
  private$opcodes <- list2env(stats::setNames(opcodes, sub("[.]OP$", "", names(opcodes))))
  private$original$getInlineHandler <- private$getInlineHandler
  # These serve only the compiler's notes, and would force the promises of a live frame.
  private$findLocVar <- private$findVar <- function(var, cntxt) TRUE
  private$notifyLocalFun <- function(...) NULL
  list2env(c(compilerShortcuts(private), compilerReplacements(private, own)), private)
}

rehomingHandlers <- function(getHandler, private) {
  force(getHandler)
  function(name, package = "base") {
    handler <- getHandler(name, package)
    if (!is.null(handler)) rehomed(handler, private)
  }
}

# These give the same answers sooner.
compilerShortcuts <- function(private) {
  original <- private$original
  list(
    # The search for a name is a fifth of the compiler's time, and ends the same way each time.
    getInlineInfo = function(name, cntxt, guardOK = FALSE) {
      for (locals in .subset2(.subset2(cntxt, "env"), "extra")) {
        if (any(locals == name)) return(original$getInlineInfo(name, cntxt, guardOK))
      }
      known <- private$job$inlining[[1L + guardOK]]
      if (is.null(known[[name]])) {
        known[[name]] <- list(original$getInlineInfo(name, cntxt, guardOK))
      }
      known[[name]][[1L]]
    },
    mayCallBrowser = function(e, cntxt) {
      "browser" %in% all.names(e) && original$mayCallBrowser(e, cntxt)
    }
  )
}

compilerReplacements <- function(private, own) {
  original <- private$original
  finish <- own("codeBufCode")
  list(
    getInlineHandler = function(name, package = "base") {
      handler <- original$getInlineHandler(name, package)
      if (is.null(handler) || !name %in% c("for", "while", "repeat")) {
        return(handler)
      }
      function(e, cb, cntxt) emitLoop(e, cb, cntxt) || handler(e, cb, cntxt)
    },
    make.functionContext = function(cntxt, forms, body) {
      inner <- original$make.functionContext(cntxt, forms, body)
      inner$isBody <- TRUE
      inner$definition <- if ("Recall" %in% all.names(body)) call("function", forms, body)
      withOwnVariables(inner, body)
    },
    genCode = function(e, cntxt, gen = NULL, loc = NULL) {
      callbacks <- cntxt$handedOn
      cntxt$handedOn <- NULL
      if (is.name(e) && as.character(e) %in% callbacks$variables && mayBeHelper(e, cntxt)) {
        gen <- function(cb, cntxt) emitCallback(e, callbacks, cb, cntxt)
      }
      if (is.null(cntxt$isBody)) {
        return(original$genCode(e, cntxt, gen, loc))
      }
      cntxt$isBody <- NULL
      original$genCode(e, allowingOffers(cntxt, e), function(cb, cntxt) emitBody(e, cb, cntxt), loc)
    },
    cmpCallSymFun = function(fun, args, call, cb, cntxt) {
      if (!mayBeHelper(fun, cntxt)) {
        cntxt$handedOn <- callbacksIn(call)
        emit <- function() original$cmpCallSymFun(fun, args, call, cb, cntxt)
        return(if (isCallRegion(call, cntxt)) emitOffered(call, cb, cntxt, emit) else emit())
      }
      emitTwinLookup(fun, cb)
      emitCall(args, call, cb, cntxt)
    },
    cmpCallExprFun = function(fun, args, call, cb, cntxt) {
      if (inherits(fun, "llvmrEmitter")) {
        fun(cb, cntxt)
      } else if (isMethodOfObject(fun)) {
        emitExchange(fun, ".twin", callSiteFlag(private$job$unit), cb, cntxt)
        put(cb, "CHECKFUN")
        emitCall(args, call, cb, cntxt)
      } else {
        cntxt$handedOn <- callbacksIn(call)
        original$cmpCallExprFun(fun, args, call, cb, cntxt)
      }
    },
    # Native code has seen that a rewritten call is base's. A guard would fall back on its text.
    tryInline = function(e, cb, cntxt) {
      if (is.null(attr(e, "llvmrOriginal"))) {
        return(original$tryInline(e, cb, cntxt))
      }
      handler <- private$getInlineHandler(as.character(e[[1L]]))
      !is.null(handler) && handler(e, cb, cntxt)
    },
    codeBufCode = function(cb, cntxt) {
      if (private$job$isTemplate) finishTemplate(cb, cntxt) else finish(cb, cntxt)
    },
    finish = finish
  )
}

rCompiler <- function() {
  if (is.null(process$compiler)) process$compiler <- newPrivateCompiler()
  process$compiler
}

# Evaluates `code` with the private compiler set to make regions for `unit`. A piece or a template
# is compiled from code that has its regions already.
withUnit <- function(unit, code, isPiece = FALSE, isTemplate = FALSE) {
  private <- rCompiler()
  outer <- private$job
  on.exit(private$job <- outer)
  inlining <- list(unguarded = new.env(), guarded = new.env())
  private$job <- list(unit = unit, isPiece = isPiece, isTemplate = isTemplate, inlining = inlining)
  code
}

compilerOptions <- list(optimize = 2L, suppressAll = TRUE)

byteCompileClosure <- function(f, unit) withUnit(unit, rCompiler()$cmpfun(f, compilerOptions))

byteCompileScript <- function(code, envir, unit, srcref) {
  private <- rCompiler()
  withUnit(unit, {
    cntxt <- frameContext(envir, character())
    cntxt$env <- private$addCenvVars(cntxt$env, private$findLocals(code, cntxt))
    cntxt$needRETURNJMP <- cntxt$isScript <- TRUE
    loc <- list(expr = code, srcref = srcref)
    if (private$mayCallBrowser(code, cntxt)) {
      code
    } else {
      private$genCode(code, allowingOffers(cntxt, code), loc = loc)
    }
  })
}

frameContext <- function(frame, locals) {
  private <- rCompiler()
  variables <- private$addCenvVars(private$makeCenv(frame), locals)
  cntxt <- private$make.toplevelContext(variables, compilerOptions)
  cntxt$mayOffer <- TRUE
  cntxt
}

helperContext <- function(helper) {
  private <- rCompiler()
  outer <- frameContext(environment(helper), character())
  inner <- private$original$make.functionContext(outer, formals(helper), body(helper))
  allowingOffers(inner, body(helper))
}

# Notes the variables that a function's body assigns, if an apply call might call one.
withOwnVariables <- function(cntxt, body) {
  if (any(applyingNames %in% all.names(body))) {
    cntxt$ownVariables <- rCompiler()$findLocals(body, cntxt)
  }
  cntxt
}

localsOf <- function(cntxt) as.character(unlist(.subset2(.subset2(cntxt, "env"), "extra")))

# Native code takes the operators to be base's, and a tail call could not get out from beneath it.
allowingOffers <- function(cntxt, code) {
  hidesOperator <- any(rCompiler()$languageFuns %in% setdiff(localsOf(cntxt), "local"))
  cntxt$mayOffer <- !hidesOperator && !any(c("Tailcall", "Exec") %in% all.names(code))
  cntxt
}

# The names whose meaning byte code for `f` would take for granted.
inlinedNames <- function(f) {
  names <- unique(all.names(body(f)))
  inNamespace <- isNamespace(topenv(environment(f), NULL))
  intersect(names, if (inNamespace) names(baseenv()) else rCompiler()$languageFuns)
}

# ---- Instructions

put <- function(cb, instruction, ...) {
  cb$putcode(process$compiler$opcodes[[instruction]], ...)
}

putEach <- function(cb, ...) for (instruction in c(...)) put(cb, instruction)

putConstant <- function(cb, value) put(cb, "LDCONST", cb$putconst(value))

putBranchUnless <- function(cb, label, call = NULL) put(cb, "BRIFNOT", cb$putconst(call), label)

# Jumps unless the value on top of the stack, which stays there, passes `test`.
putTest <- function(cb, test, otherwise) {
  putEach(cb, "DUP", test)
  putBranchUnless(cb, otherwise)
}

# A namespace is saved by its name, so saved byte code loads llvmr and finds the routine again.
putRoutine <- function(cb, name) {
  putConstant(cb, topenv())
  put(cb, "DOLLAR", cb$putconst(NULL), cb$putconst(as.name(name)))
}

# The routine and its arguments are on the stack.
putDotCall <- function(cb, count) put(cb, "DOTCALL", cb$putconst(call(".Call")), count)

# Calls a routine with the value on top of the stack, which stays there.
putCallWithTop <- function(cb, name) {
  putRoutine(cb, name)
  put(cb, "DUP2ND")
  putDotCall(cb, 1L)
}

putExternal <- function(cb, name, argument = NULL) {
  put(cb, "GETBUILTIN", cb$putconst(quote(.External2)))
  putRoutine(cb, name)
  put(cb, "PUSHARG")
  if (!is.null(argument)) put(cb, "PUSHCONSTARG", cb$putconst(argument))
  put(cb, "CALLBUILTIN", cb$putconst(call(".External2")))
}

putReturnOfResult <- function(cb, cntxt) {
  putExternal(cb, ".takeResult")
  put(cb, if (cntxt$needRETURNJMP) "RETURNJMP" else "RETURN")
}

emitValue <- function(code, cb, cntxt) {
  rCompiler()$cmp(code, cb, rCompiler()$make.nonTailCallContext(cntxt))
}

emitConstant <- function(value, cb, cntxt) {
  putConstant(cb, value)
  if (cntxt$tailcall) put(cb, "RETURN")
}

emitCall <- function(args, call, cb, cntxt) {
  rCompiler()$cmpCallArgs(args, cb, cntxt)
  put(cb, "CALL", cb$putconst(call))
  if (cntxt$tailcall) put(cb, "RETURN")
}

# ---- Offers

flagFor <- function(code, kind, cb, cntxt, hasPlainCopy = FALSE, isOffered = TRUE) {
  job <- rCompiler()$job
  definition <- if (kind == "body") cntxt$definition
  known <- if (job$isPiece) findRegion(job$unit, code, kind, definition)
  if (!is.null(known)) {
    return(known$flag)
  }
  addRegion(job$unit, list(
    code = code, kind = kind, locals = localsOf(cntxt), srcref = cb$savecurloc()$srcref,
    outer = cntxt$outerRegion, hasPlainCopy = hasPlainCopy, isOffered = isOffered,
    definition = definition
  ))$flag
}

emitBody <- function(e, cb, cntxt) {
  isOffered <- cntxt$mayOffer && !any(c("UseMethod", "standardGeneric") %in% all.names(e))
  flag <- flagFor(e, "body", cb, cntxt, isOffered = isOffered)
  cb$putconst(flag)
  if (isOffered) {
    labels <- newLabels(cb, "plain")
    putOfferOfWhole(cb, flag, labels$plain)
    putReturnOfResult(cb, cntxt)
    cb$putlabel(labels$plain)
  }
  rCompiler()$cmp(e, cb, cntxt, setloc = FALSE)
}

# Jumps to `plain` unless the region has been run, and its result is there to take.
putOfferOfWhole <- function(cb, flag, plain) {
  putConstant(cb, flag)
  putBranchUnless(cb, plain)
  putRoutine(cb, ".offerBody")
  putExternal(cb, ".currentFrame")
  putConstant(cb, flag)
  putDotCall(cb, 2L)
  put(cb, "ISSYMBOL")
  putBranchUnless(cb, plain)
}

isCallRegion <- function(call, cntxt) {
  isTRUE(cntxt$mayOffer) && is.null(cntxt$outerRegion) && isApplyCall(call) &&
    (isTRUE(cntxt$isScript) || callsAnyOf(call, cntxt$handedOn, cntxt$ownVariables)) &&
    !mayLeave(call)
}

emitOffered <- function(call, cb, cntxt, emitPlain) {
  labels <- newLabels(cb, "plain", "end")
  putOfferOfWhole(cb, flagFor(call, "call", cb, cntxt), labels$plain)
  putExternal(cb, ".takeResult")
  if (cntxt$tailcall) put(cb, "RETURN") else put(cb, "GOTO", labels$end)
  cb$putlabel(labels$plain)
  emitPlain()
  cb$putlabel(labels$end)
}

newLabels <- function(cb, ...) sapply(c(...), function(name) cb$makelabel(), simplify = FALSE)

# Gives FALSE for a loop that needs a context of its own, since an argument may leave it.
emitLoop <- function(e, cb, cntxt) {
  kind <- as.character(e[[1L]])
  isWellFormed <- length(e) == c("for" = 4L, "while" = 3L, "repeat" = 2L)[[kind]] &&
    (kind != "for" || is.name(e[[2L]]))
  repeated <- if (isWellFormed) as.list(e)[if (kind == "for") 4L else -1L]
  isPlain <- function(code) rCompiler()$checkSkipLoopCntxt(code, cntxt)
  if (!isWellFormed || !isTRUE(cntxt$mayOffer) || !all(vapply(repeated, isPlain, NA))) {
    return(FALSE)
  }
  if (kind == "for") {
    emitValue(e[[3L]], cb, cntxt)
    emitFor(originalOf(e), cb, cntxt)
  } else {
    emitWhile(e, cb, cntxt)
  }
  emitLoopValue(cb, cntxt)
  TRUE
}

emitLoopValue <- function(cb, cntxt) {
  putEach(cb, "LDNULL", if (cntxt$tailcall) c("INVISIBLE", "RETURN"))
}

loopContext <- function(cntxt, flag, nextLabel, breakLabel) {
  inner <- rCompiler()$make.loopContext(cntxt, nextLabel, breakLabel)
  inner$outerRegion <- attr(flag, "region")
  inner
}

# With a cursor on top of the stack. Goes on with a chunk above it, or jumps to `over` without one.
putOffer <- function(cb, cntxt, over) {
  labels <- newLabels(cb, "goesOn", "chunk")
  putCallWithTop(cb, ".offerLoop")
  putTest(cb, "ISNULL", labels$goesOn)
  put(cb, "POP")
  put(cb, "GOTO", over)
  cb$putlabel(labels$goesOn)
  putTest(cb, "ISSYMBOL", labels$chunk)
  putReturnOfResult(cb, cntxt)
  cb$putlabel(labels$chunk)
}

# With a cursor, or NULL, on top of the stack, when byte code has left the loop by itself.
putLeave <- function(cb, over) {
  hasCursor <- cb$makelabel()
  putTest(cb, "ISNULL", hasCursor)
  put(cb, "GOTO", over)
  cb$putlabel(hasCursor)
  putCallWithTop(cb, ".leaveLoop")
  put(cb, "POP")
  put(cb, "GOTO", over)
}

# Takes the sequence off the stack. Under each chunk lie the whole sequence and a cursor or NULL.
emitFor <- function(e, cb, cntxt) {
  flag <- flagFor(e, "loop", cb, cntxt)
  labels <- newLabels(cb, "asleep", "whole", "offer", "chunk", "body", "step", "left", "over")
  putConstant(cb, flag)
  putBranchUnless(cb, labels$asleep)
  putRoutine(cb, ".giveSequence")
  put(cb, "DUP2ND")
  putExternal(cb, ".beginLoop", flag)
  putConstant(cb, e[[2L]])
  putDotCall(cb, 3L)
  putTest(cb, "ISNULL", labels$offer)
  put(cb, "GOTO", labels$whole)
  cb$putlabel(labels$offer)
  putOffer(cb, cntxt, labels$over)
  put(cb, "GOTO", labels$chunk)
  cb$putlabel(labels$left)
  putEach(cb, "ENDFOR", "POP")
  putLeave(cb, labels$over)

  cb$putlabel(labels$asleep)
  put(cb, "LDNULL")
  cb$putlabel(labels$whole)
  put(cb, "DUP2ND")
  cb$putlabel(labels$chunk)
  put(cb, "STARTFOR", cb$putconst(e), cb$putconst(e[[2L]]), labels$step)
  cb$putlabel(labels$body)
  rCompiler()$cmp(e[[4L]], cb, loopContext(cntxt, flag, labels$step, labels$left))
  put(cb, "POP")
  cb$putlabel(labels$step)
  put(cb, "STEPFOR", labels$body)
  putEach(cb, "ENDFOR", "POP")
  putTest(cb, "ISNULL", labels$offer)
  cb$putlabel(labels$over)
  putEach(cb, "POP", "POP")
}

# One iteration of a `while` or a `repeat`, or what `e` has left of one.
emitIteration <- function(e, cb, inner) {
  if (length(e) == 3L) {
    rCompiler()$cmp(e[[2L]], cb, inner)
    putBranchUnless(cb, inner$loop$end, e)
  }
  rCompiler()$cmp(e[[length(e)]], cb, inner)
  put(cb, "POP")
}

# The stack holds a cursor or NULL, and the count of iterations until the next offer.
emitWhile <- function(e, cb, cntxt) {
  names <- all.names(e)[-1L]
  isCopied <- length(names) <= largestCopiedLoop &&
    !any(c("for", "while", "repeat", "function") %in% names)
  flag <- flagFor(e, "loop", cb, cntxt, isCopied)
  labels <- newLabels(cb, "asleep", "offer", "top", "step", "left", "over", "end")
  putConstant(cb, flag)
  putBranchUnless(cb, labels$asleep)
  putExternal(cb, ".beginLoop", flag)
  putTest(cb, "ISNULL", labels$offer)
  put(cb, "POP")
  put(cb, "GOTO", labels$asleep)
  cb$putlabel(labels$offer)
  putOffer(cb, cntxt, labels$over)
  putTest(cb, "ISLOGICAL", labels$top)
  putEach(cb, "POP", "POP")

  cb$putlabel(labels$asleep)
  if (isCopied) {
    emitIteration(e, cb, loopContext(cntxt, flag, labels$asleep, labels$end))
    put(cb, "GOTO", labels$asleep)
  } else {
    put(cb, "LDNULL")
    putConstant(cb, Inf)
  }
  cb$putlabel(labels$top)
  emitIteration(e, cb, loopContext(cntxt, flag, labels$step, labels$left))
  cb$putlabel(labels$step)
  putConstant(cb, 1)
  put(cb, "SUB", cb$putconst(NULL))
  put(cb, "DUP")
  putConstant(cb, 0)
  put(cb, "EQ", cb$putconst(NULL))
  putBranchUnless(cb, labels$top)
  put(cb, "POP")
  put(cb, "GOTO", labels$offer)
  cb$putlabel(labels$left)
  put(cb, "POP")
  putLeave(cb, labels$over)
  cb$putlabel(labels$over)
  put(cb, "POP")
  cb$putlabel(labels$end)
}

mayBeHelper <- function(name, cntxt) {
  found <- rCompiler()$findCenvVar(name, cntxt$env)
  homes <- c(globalenv(), rCompiler()$job$unit$top)
  is.null(found) || found$ftype == "local" || any(vapply(homes, identical, NA, found$frame))
}

# Leaves on the stack what GETFUN does: the function, and room for its arguments.
emitTwinLookup <- function(name, cb) {
  flag <- callSiteFlag(rCompiler()$job$unit)
  labels <- newLabels(cb, "plain", "found")
  putConstant(cb, flag)
  putBranchUnless(cb, labels$plain)
  putRoutine(cb, ".twin")
  put(cb, "GETFUN", cb$putconst(name))
  putEach(cb, "POP", "POP")
  putConstant(cb, flag)
  putDotCall(cb, 2L)
  put(cb, "CHECKFUN")
  put(cb, "GOTO", labels$found)
  cb$putlabel(labels$plain)
  put(cb, "GETFUN", cb$putconst(name))
  cb$putlabel(labels$found)
}

# As in `object$method` or `object$part$method`.
isMethodOfObject <- function(fun) {
  is.call(fun) && length(fun) == 3L && identical(fun[[1L]], quote(`$`)) &&
    (is.name(fun[[2L]]) || isMethodOfObject(fun[[2L]]))
}

# Leaves the value of `code`, or what `routine` gives for it, `flag` and what `putMore` leaves.
emitExchange <- function(code, routine, flag, cb, cntxt, putMore = NULL) {
  labels <- newLabels(cb, "plain", "found")
  # An error in reading a variable is that of the call around it.
  putValue <- function() {
    rCompiler()$cmp(code, cb, rCompiler()$make.nonTailCallContext(cntxt), setloc = is.call(code))
  }
  putConstant(cb, flag)
  putBranchUnless(cb, labels$plain)
  putRoutine(cb, routine)
  putValue()
  putConstant(cb, flag)
  if (!is.null(putMore)) putMore()
  putDotCall(cb, 2L + !is.null(putMore))
  put(cb, "GOTO", labels$found)
  cb$putlabel(labels$plain)
  putValue()
  cb$putlabel(labels$found)
}

# The code of the promise for a function that is handed to one of the `callbackTakers`.
emitCallback <- function(variable, callbacks, cb, cntxt) {
  flag <- callSiteFlag(rCompiler()$job$unit)
  attributes(flag) <- c(attributes(flag), callbacks[c("taker", "home")])
  emitExchange(variable, ".callback", flag, cb, cntxt, function() putExternal(cb, ".currentFrame"))
  put(cb, "RETURN")
}

# ---- Code that R evaluates for native code

# `emit` takes a code buffer and a context. `code` is what conditions and substitute() show.
generate <- function(code, srcref, cntxt, emit) {
  rCompiler()$original$genCode(code, cntxt, emit, list(expr = code, srcref = srcref))
}

# Gives TRUE if what `emit` builds jumps to the label `yes` or falls through, and FALSE for `no`.
emitTruth <- function(cb, emit) {
  labels <- newLabels(cb, "yes", "no")
  emit(labels)
  cb$putlabel(labels$yes)
  putEach(cb, "LDTRUE", "RETURN")
  cb$putlabel(labels$no)
  putEach(cb, "LDFALSE", "RETURN")
}

emitPiece <- function(code, kind, cb, cntxt) {
  cntxt$needRETURNJMP <- kind != "result"
  if (kind == "condition") {
    emitTruth(cb, function(labels) {
      emitValue(code[[2L]], cb, cntxt)
      putBranchUnless(cb, labels$no, code)
    })
  } else if (kind == "statement") {
    emitValue(code, cb, cntxt)
    putEach(cb, "POP", "LDNULL", "RETURN")
  } else {
    rCompiler()$cmp(code, cb, cntxt)
  }
}

# The rest of an iteration of `e`, a rewritten loop.
emitRestOfIteration <- function(e, cb, cntxt, nextLabel, breakLabel) {
  inner <- rCompiler()$make.loopContext(cntxt, nextLabel, breakLabel)
  isFor <- identical(e[[1L]], quote(`for`))
  emitIteration(if (isFor) call("repeat", e[[4L]]) else e, cb, inner)
}

# Gives whether the region's own loop goes on.
emitResumedRegion <- function(e, cb, cntxt) {
  cntxt$needRETURNJMP <- TRUE
  emitTruth(cb, function(labels) emitRestOfIteration(e, cb, cntxt, labels$yes, labels$no))
}

# An inner loop: the rest of an iteration if one `hasBegun`, and then the iterations after it.
# `rest` and `hasRest` stand for what is left of a `for` loop's sequence.
emitResumedLoop <- function(e, hasBegun, rest, hasRest, cb, cntxt) {
  labels <- newLabels(cb, "again", "over")
  if (hasBegun) emitRestOfIteration(e, cb, cntxt, labels$again, labels$over)
  cb$putlabel(labels$again)
  if (identical(e[[1L]], quote(`for`))) {
    putConstant(cb, hasRest)
    putBranchUnless(cb, labels$over)
    putConstant(cb, rest)
    emitFor(originalOf(e), cb, cntxt)
  } else {
    emitWhile(originalOf(e), cb, cntxt)
  }
  cb$putlabel(labels$over)
  emitLoopValue(cb, cntxt)
}

emitResumedCall <- function(e, callee, cb, cntxt) {
  putConstant(cb, callee)
  put(cb, "CHECKFUN")
  emitCall(e[-1L], e, cb, cntxt)
}

# Forces the parameters in `forced`, assigns the named `values`, and goes on with `code`.
emitResumedHelper <- function(code, forced, values, cb, cntxt) {
  for (name in forced) {
    put(cb, "GETVAR", cb$putconst(as.name(name)))
    put(cb, "POP")
  }
  for (name in names(values)) {
    putConstant(cb, values[[name]])
    put(cb, "SETVAR", cb$putconst(as.name(name)))
    put(cb, "POP")
  }
  emitInPlace(code, cb, cntxt)
}

emitInPlace <- function(code, cb, cntxt) rCompiler()$cmp(code, cb, cntxt)

# A template is byte code yet to be made, some of whose constants are holes or templates in turn.
finishTemplate <- function(cb, cntxt) {
  cb$patchlabels(cntxt)
  cb$commitlocs()
  constants <- lapply(cb$const(), asWritten)
  open <- which(vapply(constants, inherits, NA, c("llvmrHole", "llvmrTemplate")))
  template <- list(code = cb$code(), constants = constants, open = open)
  class(template) <- "llvmrTemplate"
  if (length(open) > 0L) template else fillTemplate(template, list())
}

fillTemplate <- function(template, values) {
  if (!inherits(template, "llvmrTemplate")) {
    return(template)
  }
  constants <- template$constants
  fill <- function(open) {
    if (inherits(open, "llvmrHole")) values[[open$name]] else fillTemplate(open, values)
  }
  constants[template$open] <- lapply(constants[template$open], fill)
  nothing <- function(...) NULL
  buffer <- list(
    patchlabels = nothing, commitlocs = nothing, code = function() template$code,
    const = function() constants
  )
  rCompiler()$finish(buffer, NULL)
}
