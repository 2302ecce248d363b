#' Find instructions and routines
#'
#' Searches of a routine or module that analyses of native code often need.
#'
#' @param fun,r A `Function`.
#' @param blocks A list of its blocks.
#' @param x For `findInstructions()` and `findTerminators()`, a `Function`, a block or a list of
#'   blocks. For `getRErrorMessages()`, a `Module`, `Function` or instruction.
#' @param test A function of an instruction, and of `...`, that gives `TRUE` or `FALSE`.
#' @param ... Further arguments for `test`.
#' @param m A `Module`.
#' @param demangledOnly Whether to leave out routines with mangled C++ names.
#' @return
#' * `getReturnInstructions()`, `getReturnValues()`: the `ret` instructions and their values, named
#'   by block. The value of `ret void` is `NULL`.
#' * `findInstructions()`, `findTerminators()`: a list of those that pass the test.
#' * `getRErrorMessages()`: the literal messages that are passed to `Rf_error()` or
#'   `Rf_errorcall()`; for a module, a list of them by routine.
#' * `isDotCall()`: whether the result and all parameters are `SEXP`s. Without debug information,
#'   any pointer counts as one unless it is declared as something else.
#' * `findDotCallRoutines()`: a named list of the defined routines for which that holds.
#' @examples
#' module <- compileToIR(system.file("examples", "convolve.c", package = "llvmr"))
#' routines <- findDotCallRoutines(module)
#' names(routines)
#' getReturnValues(routines[[1]])
#' length(findInstructions(routines[[1]], is, "CallInst"))
#' @eval rdCompatibility()
#' @export
findInstructions <- function(x, test, ...) keepPassing(instructionsIn(blockList(x)), test, ...)

#' @rdname findInstructions
#' @export
findTerminators <- function(x, test, ...) {
  unname(keepPassing(terminatorsOf(blockList(x)), test, ...))
}

#' @rdname findInstructions
#' @export
getReturnInstructions <- function(fun, blocks = getBlocks(fun)) {
  keepPassing(terminatorsOf(blockList(blocks, "blocks")), inherits, "ReturnInst")
}

#' @rdname findInstructions
#' @export
getReturnValues <- function(fun, blocks = getBlocks(fun)) {
  lapply(getReturnInstructions(fun, blocks), function(ret) if (length(ret) > 0L) ret[[1L]])
}

#' @rdname findInstructions
#' @export
getRErrorMessages <- function(x, ...) {
  if (inherits(x, "Module")) {
    return(lapply(definedRoutines(x), getRErrorMessages))
  }
  calls <- callsIn(x)
  positions <- c(Rf_error = 1L, Rf_errorcall = 2L)[calleeNames(calls)]
  as.character(unlist(Map(literalArgument, calls[!is.na(positions)], positions[!is.na(positions)])))
}

#' @rdname findInstructions
#' @export
isDotCall <- function(r) {
  if (!is(r, "Function")) abortArgument("r", "a Function", r)
  facts <- sourceFacts(r)
  if (!facts$isDotCall || !anyNA(facts$declared)) {
    return(facts$isDotCall)
  }
  pointsToData <- function(param) {
    pointee <- tryCatch(getElementType(getType(param)), LLVMError = function(unknown) NULL)
    !is.null(pointee) && !isStructType(pointee)
  }
  !any(vapply(r[], pointsToData, NA))
}

#' @rdname findInstructions
#' @export
findDotCallRoutines <- function(m, demangledOnly = TRUE) {
  if (!inherits(m, "Module")) abortArgument("m", "a Module", m)
  routines <- definedRoutines(m)
  if (checkFlag(demangledOnly)) routines <- routines[!grepl("^_Z", names(routines))]
  Filter(isDotCall, routines)
}

definedRoutines <- function(module) {
  getDefinedRoutines(module = module, names = FALSE, dropInternal = FALSE)
}

blockList <- function(x, argument = "x") {
  blocks <- if (is(x, "Function")) getBlocks(x) else if (is(x, "BasicBlock")) list(x) else x
  if (!is.list(blocks) || !all(vapply(blocks, inherits, NA, "BasicBlock"))) {
    abortArgument(argument, "a Function, a block or a list of blocks", x)
  }
  unclass(blocks)
}

instructionsIn <- function(blocks) {
  unname(as.list(do.call(c, lapply(unname(blocks), getBlockInstructions))))
}

terminatorsOf <- function(blocks) withoutNull(lapply(blocks, getTerminator))

keepPassing <- function(items, test, ...) {
  if (is.character(test) && length(test) == 1L && nzchar(test)) {
    test <- get0(test, globalenv(), "function")
  }
  if (!is.function(test)) abortArgument("test", "a function", test)
  items[vapply(items, function(item) isTRUE(test(item, ...)), NA)]
}

literalArgument <- function(call, position) {
  argument <- if (position < length(call)) call[[position]]
  # A message that is translated: _("text").
  if (is(argument, "CallBase") && calleeNames(list(argument)) %in% c("dgettext", "dcgettext")) {
    return(literalArgument(argument, 2L))
  }
  if (is(argument, "GlobalVariable") && !is.null(getInitializer(argument))) {
    Filter(is.character, list(getValue(argument)))
  }
}
