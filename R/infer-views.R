#' Other views of inferred types
#'
#' These functions give parts of what [compReturnType()] and [compParamTypes()] find, in the forms
#' that scripts for NativeCodeAnalysis expect.
#'
#' @inheritParams compReturnType
#' @param irfun A routine that R calls with `.External`.
#' @param retVal A `SEXP` value of a routine, or its `ret` instruction.
#' @param ret,rv A list of such values; by default, all that `fun` returns.
#' @param users,module,stack Have no effect.
#' @return
#' * `inferParamType()`: the `testType()` of a guarded parameter; `c(INTSXP = "integer")` and the
#'   like for one that is read as a vector; an `RVectorType`, which may also be an `RScalarType`,
#'   for one that is converted; an `RExternalPtrType`; an `REnvironment`; or else `ANY`.
#' * `inferParamTypes()`, `inferExternalParamTypes()`: a list of those. For a routine whose
#'   parameters are not `SEXP`s, `inferParamTypes()` gives their LLVM types instead, with for each
#'   pointer a list of the types that it is used to point to.
#' * `testType()`: for each parameter, the `Rf_is` routines whose failed test leads to an error, or
#'   the types that a test of `TYPEOF()` lets through; `character()` if there is no such test.
#' * `findSEXPTypesFromSwitch()`: the case values of each `switch` on `TYPEOF(p)`; `integer()` if
#'   there is none.
#' * `inferLength()`: for each access to `p`, the `start` and `end` of the 0-based indices that it
#'   reads, as [sizes][alternatives].
#' * `getRReturnTypes()`: an `RVectorType`, `RScalarType`, `RMatrixType` or `NULLType`, or a list of
#'   them. Any other result is as from [compReturnType()].
#' * `getReturnClass()`: the class labels that are set on a value.
#' * `getReturnValueNames()`: for each returned value, the names that are set on it.
#' * `returnsArg()`: whether the routine can return one of its own arguments. The attribute `params`
#'   then names them.
#' @examples
#' module <- compileToIR(system.file("examples", "convolve.c", package = "llvmr"))
#' routine <- findDotCallRoutines(module)[[1]]
#' str(inferParamTypes(routine))
#' getRReturnTypes(routine)$type
#' returnsArg(routine)
#' @eval rdCompatibility()
#' @export
inferParamType <- function(p, users = NULL) parameterView(accountOf(p))

#' @rdname inferParamType
#' @export
inferParamTypes <- function(fun, params = getParameters(fun)) {
  if (!is(fun, "Function")) abortArgument("fun", "a Function", fun)
  if (!takesSEXP(fun)) {
    return(inferPointerParamTypes(fun, params))
  }
  lapply(namedAccounts(fun, params), parameterView)
}

#' @rdname inferParamType
#' @export
inferExternalParamTypes <- function(irfun, params = getParameters(irfun)) {
  if (!is(irfun, "Function")) abortArgument("irfun", "a Function", irfun)
  lapply(parameterAccounts(irfun, external = TRUE), parameterView)
}

#' @rdname inferParamType
#' @export
testType <- function(fun, params = getParameters(fun)) lapply(namedAccounts(fun, params), guardOf)

#' @rdname inferParamType
#' @export
findSEXPTypesFromSwitch <- function(p) {
  uses <- accountOf(p)$uses
  switches <- uses$cases[uses$kind == "switches"]
  if (length(switches) == 0L) integer() else switches
}

#' @rdname inferParamType
#' @export
inferLength <- function(p) {
  uses <- accountOf(p)$uses
  scope <- parameterScope(getParent(p))
  range <- function(row) {
    list(start = asSize(uses$start[[row]], scope), end = asSize(uses$end[[row]], scope))
  }
  lapply(which(uses$kind == "reads"), range)
}

#' @rdname inferParamType
#' @export
getRReturnTypes <- function(fun, ret = getReturnValues(fun), module = getModule(fun),
                            stack = character()) {
  type <- if (missing(ret)) compReturnType(fun) else typeOfAny(ret)
  if (!is.null(type)) resultView(type)
}

#' @rdname inferParamType
#' @export
getReturnClass <- function(retVal) labelsOf(typeOfAny(retVal, "retVal"), "class")

#' @rdname inferParamType
#' @export
getReturnValueNames <- function(fun, rv = getReturnValues(fun)) {
  if (missing(rv)) rv <- getReturnInstructions(fun)
  lapply(valueList(rv, "rv"), function(value) labelsOf(getCallType(value), "names"))
}

#' @rdname inferParamType
#' @export
returnsArg <- function(fun) {
  returned <- Filter(
    function(member) isTRUE(member[["isArgument"]]), membersOf(compReturnType(fun))
  )
  if (length(returned) == 0L) {
    FALSE
  } else {
    structure(TRUE, params = unique(vapply(returned, `[[`, "", "param")))
  }
}

# Without debug information, a pointer is known to be a SEXP by its declared type or by its uses.
takesSEXP <- function(fun) {
  facts <- sourceFacts(fun)
  isUsed <- function(account) any(account$uses$kind %in% c("needs", "coerces", "tests", "matrix"))
  any(facts$isSEXP & !is.na(facts$declared)) ||
    any(vapply(fun[], function(param) is(getType(param), "SEXPType"), NA)) ||
    any(vapply(parameterAccounts(fun), isUsed, NA))
}

accountOf <- function(p) namedAccounts(routineOf(p), list(p))[[1L]]

namedAccounts <- function(fun, params) {
  accounts <- `names<-`(parameterAccounts(fun), parameterScope(fun)$names)
  accounts[parameterPositions(params, fun)]
}

valueList <- function(values, argument) {
  if (is(values, "Value")) values <- list(values)
  if (!is.list(values) || !all(vapply(values, is, NA, "Value"))) {
    abortArgument(argument, "a Value or a list of them", values)
  }
  values
}

typeOfAny <- function(values, argument = "ret") {
  types <- lapply(valueList(values, argument), getCallType)
  unionOf(unique(as.list(do.call(c, lapply(unname(types), membersOf)))))
}

labelsOf <- function(type, field) {
  labels <- as.character(unlist(unique(lapply(membersOf(type), `[[`, field))))
  labels[!is.na(labels)]
}

guardOf <- function(account) {
  byCode <- c("TYPEOF", "R_NilValue")
  routines <- setdiff(account$guards, byCode)
  if (length(routines) > 0L || length(account$guards) == 0L) {
    routines
  } else {
    typeLabels[account$allowed]
  }
}

typeCodes <- c(
  LGLSXP = 10L, INTSXP = 13L, REALSXP = 14L, CPLXSXP = 15L, STRSXP = 16L, VECSXP = 19L, RAWSXP = 24L
)

parameterView <- function(account) {
  guard <- guardOf(account)
  types <- setdiff(account$types, c("NILSXP", "EXPRSXP", if ("INTSXP" %in% account$types) "LGLSXP"))
  conversion <- account$uses$routine[account$uses$kind == "coerces"]
  if (length(guard) > 0L) {
    guard
  } else if (length(types) == 0L) {
    structure(list(), class = "ANY")
  } else if ("coerced" %in% account$demands) {
    type <- account$types[account$demands == "coerced"][[1L]]
    isScalar <- all(startsWith(conversion, "Rf_as"))
    code <- `names<-`(typeCodes[type], if (isScalar) conversion[[1L]] else typeLabels[[type]])
    structure(
      list(type = code, length = if (isScalar) 1L else NA),
      class = c(if (isScalar) "RScalarType", "RVectorType")
    )
  } else if (identical(types, "EXTPTRSXP")) {
    structure(list(), class = "RExternalPtrType")
  } else if (identical(types, "ENVSXP")) {
    structure(list(), class = "REnvironment")
  } else {
    typeLabels[types]
  }
}

resultView <- function(type) {
  if (inherits(type, "RUnion")) {
    return(lapply(membersOf(type), resultView))
  }
  if (inherits(type, "RNULL")) {
    return(structure(list(), class = "NULLType"))
  }
  if (!inherits(type, c("RVector", "RMatrix")) || !is.character(type[["type"]])) {
    return(type)
  }
  label <- typeLabels[type[["type"]]]
  if (inherits(type, "RMatrix")) {
    structure(
      list(type = "Matrix", elType = label, dim = lapply(type$dims, sizeView)),
      class = "RMatrixType"
    )
  } else if (inherits(type, "RScalar")) {
    structure(list(type = unname(label), length = 1L), class = c("RScalarType", "RVectorType"))
  } else {
    elements <- if (!is.null(type[["els"]])) lapply(type[["els"]], resultView)
    fields <- list(
      type = label, length = sizeView(type[["length"]]), elTypes = elements, names = type[["names"]]
    )
    structure(withoutNull(fields), class = "RVectorType")
  }
}

sizeView <- function(size) {
  isLength <- is.call(size) && identical(size[[1L]], quote(length))
  if (isLength) structure(list(expr = size[[2L]]), class = "LengthOf") else size
}
