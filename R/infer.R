#' Infer what a native routine takes and returns
#'
#' These functions work out, without running it, which R values a `.Call` routine returns and which
#' it can take. They follow its branches, loops and helpers, and what the module keeps in globals,
#' on the heap and in function pointers. What cannot be known is `ANY`, with the reason.
#' A module is analysed once, and again only after it changes. For a whole package, use
#' [analyzePackage()].
#'
#' Each possible type of a parameter has a field `use`:
#'
#' | `use` | Prints as | Meaning |
#' |---|---|---|
#' | `"required"` | `numeric` | Any other type fails, or is misread, on every path that returns |
#' | `"conditional"` | `numeric?` | It is needed on some paths |
#' | `"coerced"` | `as.numeric` | The argument is converted, as by `asReal()` |
#'
#' The type of a parameter has these further fields:
#'
#' | Field | Meaning |
#' |---|---|
#' | `scalar`, `matrix` | Whether only its first element is read, and whether its dimensions are |
#' | `fields` | The names by which its elements are looked up |
#' | `values` | The strings or integers that it is compared with |
#' | `sameLengthAs` | The parameters whose length it must have |
#' | `writes` | Whether the routine writes to it; `NA` if it goes to code that is not followed |
#' | `uses` | Its single uses, named by instruction, each with a `type`, `routine` and `line` |
#'
#' The results rest on these assumptions:
#'
#' * No two arguments are the same object, and sizes do not overflow.
#' * The module is all the code that can change its global variables. An external pointer whose
#'   address it reads is one that it made, unless it makes none or does so in `inst/include`.
#' * Code outside the module changes neither the type nor the length of an object. Given the address
#'   of a field and no callback, it leaves the fields before that one alone.
#' * A finalizer does not change an object that is in use, and a vector keeps its type once it is in
#'   a global or a struct on the heap.
#' * A format string neither prints an address to be read back nor has `%n`, and `SETCDR()` and its
#'   kin are used on pairlists only.
#' * An instance of an S4 class is not also a vector, an interrupt is not resumed, and no symbol is
#'   coerced to anything but a string.
#'
#' @param fun A `Function`, as from [compileToIR()].
#' @param unique Has no effect: each possibility is given once.
#' @param toc A table from [mkRoutineFileTOC()]. Routines that `fun`'s module only declares are
#'   followed into these files, at any depth.
#' @param blocks Only the returns in these blocks count.
#' @param params Parameters of `fun`.
#' @param p A parameter: an `Argument`.
#' @param x A `SEXP` value of a routine, or its `ret` instruction.
#' @param users,var,.done,... Have no effect.
#' @return `compReturnType()`, `compParamType()` and `getCallType()` give a [type][alternatives].
#'   That of `getCallType()` includes what the routine does to the value before it returns.
#'   `compParamTypes()` gives a list of types, named by parameter. A routine with no body gives a
#'   warning, and `NULL` from `compReturnType()`.
#' @seealso [alternatives()] for the classes of types; [inferParamType()] for other views of them.
#' @examples
#' module <- compileToIR(system.file("examples", "convolve.c", package = "llvmr"))
#' routine <- findDotCallRoutines(module)[[1]]
#' compReturnType(routine)
#' compParamTypes(routine)
#' @export
compReturnType <- function(fun, unique = TRUE, toc = NULL, blocks = getBlocks(fun)) {
  facts <- sourceFacts(fun)
  checkFlag(unique)
  linked <- if (is.null(toc)) fun else withCallees(fun, toc)
  if (!is.null(toc)) facts <- sourceFacts(linked)
  if (!facts$defined) {
    warnNoBody(getName(fun))
    return(NULL)
  }
  chosen <- if (!missing(blocks)) sameBlocks(blocks, fun, linked)
  resultType(linked, facts, parameterScope(if (sourceFacts(fun)$defined) fun else linked), chosen)
}

#' @rdname compReturnType
#' @export
compParamTypes <- function(fun, params = getParameters(fun), ...) {
  facts <- sourceFacts(fun)
  if (!facts$defined) warnNoBody(getName(fun))
  types <- parameterTypes(fun, facts, parameterScope(fun))
  if (missing(params)) types else types[parameterPositions(params, fun)]
}

#' @rdname compReturnType
#' @export
compParamType <- function(p, users = NULL, ...) compParamTypes(routineOf(p), list(p))[[1L]]

#' @rdname compReturnType
#' @export
getCallType <- function(x, var = NULL, .done = list(), ...) {
  if (!is(x, "Value")) abortArgument("x", "a Value", x)
  if (is(x, "ReturnInst")) {
    return(compReturnType(getParent(getParent(x)), blocks = list(getParent(x))))
  }
  unionOf(
    unique(do.call(c, lapply(valueSources(x), function(source) membersOf(sourceType(source)))))
  )
}

sourceFacts <- function(fun) afterAllocating(native(.Call(C_source_facts, fun)))

warnNoBody <- function(names) {
  warning("There is no body to analyse for ", toString(paste0("`", names, "`")), ".", call. = FALSE)
}

resultType <- function(fun, facts, scope, blocks = NULL) {
  if (!facts$returnsSEXP) {
    return(anyType("the routine does not return a SEXP", facts$file, facts$line))
  }
  asType(native(.Call(C_infer_result, fun, blocks, NULL)), scope)
}

parameterAccounts <- function(fun, external = FALSE, withText = FALSE) {
  native(.Call(C_infer_parameters, fun, external, withText))
}

parameterTypes <- function(fun, facts, scope) {
  accounts <- parameterAccounts(fun, withText = !is.null(scope$arguments))
  `names<-`(lapply(accounts, parameterType, scope, facts), scope$names)
}

routineOf <- function(p, argument = "p") {
  if (!is(p, "Argument")) abortArgument(argument, "a parameter of a routine", p)
  getParent(p)
}

positionsAmong <- function(handles, all) {
  vapply(
    handles, function(handle) Position(function(one) identical(one, handle), all), 0L,
    USE.NAMES = FALSE
  )
}

parameterPositions <- function(params, fun) {
  if (is(params, "Argument")) params <- list(params)
  positions <- if (is.list(params)) positionsAmong(params, fun[]) else NA
  if (anyNA(positions)) abortArgument("params", "parameters of `fun`", params)
  positions
}

# The blocks of `copy` that stand where `blocks` do in `fun`.
sameBlocks <- function(blocks, fun, copy) {
  if (is(blocks, "BasicBlock")) blocks <- list(blocks)
  positions <- if (is.list(blocks)) positionsAmong(blocks, getBlocks(fun)) else NA
  if (anyNA(positions)) abortArgument("blocks", "blocks of `fun`", blocks)
  unclass(getBlocks(copy))[positions]
}

# The calls, parameters and globals that a value is a copy of.
valueSources <- function(value) {
  seen <- list(value)
  sources <- list()
  at <- 0L
  while (at < length(seen)) {
    at <- at + 1L
    inputs <- copiedValues(seen[[at]])
    if (is.null(inputs)) sources <- c(sources, seen[at])
    seen <- c(seen, unique(inputs[is.na(positionsAmong(inputs, seen))]))
  }
  if (length(sources) == 0L) list(value) else sources
}

copiedValues <- function(value) {
  if (is(value, "PHINode")) {
    value[]
  } else if (is(value, "SelectInst")) {
    value[2:3]
  } else if (is(value, "LoadInst") || is(value, "StoreInst") || is(value, "CastInst")) {
    value[1L]
  } else if (is(value, "AllocaInst")) {
    users <- getAllUsers(value)
    stores <- Filter(function(user) is(user, "StoreInst") && identical(user[[2L]], value), users)
    loads <- Filter(function(user) is(user, "LoadInst") || is(user, "IntrinsicInst"), users)
    if (length(stores) + length(loads) == length(users)) stores
  }
}

sourceType <- function(value) {
  if (is(value, "CallBase")) {
    fun <- getParent(getParent(value))
    asType(native(.Call(C_infer_result, fun, NULL, value)), parameterScope(fun))
  } else if (is(value, "Argument")) {
    fun <- getParent(value)
    shape <- list(
      types = names(typeLabels), typeOf = parameterPositions(value, fun), isArgument = TRUE
    )
    shapeType(shape, parameterScope(fun))
  } else if (!is(value, "GlobalVariable")) {
    anyType("it was kept in memory that is not followed")
  } else if (identical(getName(value), "R_NilValue")) {
    shapeType(list(types = "NILSXP"))
  } else {
    anyType("it comes from a global variable", name = getName(value), class = "RGlobalVariable")
  }
}
