#' What a routine's pointers point to
#'
#' LLVM's pointers do not say what they point to, but their uses do: a load or store of a double, or
#' a step over a struct. These functions follow a pointer through copies, stack slots and the
#' routines that it is passed to, and list each type that they meet.
#'
#' @param fun A `Function`.
#' @param .routines,.prevRetRoutines,verbose Unused.
#' @return `inferReturnPointerType()` gives a list of types, `NA` if nothing is known, or `NULL` if
#'   the result is not a pointer. `inferRoutinePointerTypes()` gives that as `returnType`, and as
#'   `parameters` a list with such an entry for each pointer and the type of each other parameter.
#'   Its attribute `isPointer` says which is which.
#' @examples
#' fun <- parseIR(I(c(
#'   "define ptr @second(ptr %x) {", "%p = getelementptr double, ptr %x, i64 1", "ret ptr %p", "}"
#' )))$second
#' inferRoutinePointerTypes(fun)
#' @eval rdCompatibility()
#' @export
inferRoutinePointerTypes <- function(fun) {
  list(parameters = inferPointerParamTypes(fun), returnType = inferReturnPointerType(fun))
}

#' @rdname inferRoutinePointerTypes
#' @export
inferReturnPointerType <- function(fun, .routines = NULL, .prevRetRoutines = NULL,
                                   verbose = FALSE) {
  if (isPointerType(getReturnType(checkClass(fun, "Function")))) {
    origins <- reachable(returnedValues(fun), pointerSources)
    made <- Filter(function(origin) !inherits(origin, c("Argument", "LoadInst")), origins)
    declared <- lapply(c(getFunctionReturnType(fun), lapply(made, getType)), knownPointee)
    typesOrNA(c(usedAs(origins), declared))
  }
}

inferPointerParamTypes <- function(fun, params = getParameters(fun)) {
  if (!is.list(params)) abortArgument("params", "a list of Arguments", params)
  params <- `names<-`(lapply(params, checkClass, "Argument", "params"), names(params))
  isPointer <- vapply(params, function(param) isPointerType(getType(param)), NA)
  types <- lapply(params, getType)
  types[isPointer] <- lapply(params[isPointer], function(param) typesOrNA(usedAs(list(param))))
  structure(types, isPointer = isPointer)
}

knownPointee <- function(type) tryCatch(getElementType(type, regular = TRUE), LLVMError = \(e) NULL)

typesOrNA <- function(types) {
  types <- Filter(Negate(is.null), types)
  if (length(types) == 0L) NA else unname(types[!duplicated(vapply(types, llvmDump, ""))])
}

# The values that `step` leads to from `start`, and those themselves, each once.
reachable <- function(start, step) {
  seen <- character()
  found <- list()
  while (length(start) > 0L) {
    addresses <- vapply(start, function(value) format(value@ref), "")
    start <- start[!duplicated(addresses) & !addresses %in% seen]
    seen <- c(seen, addresses)
    found <- c(found, start)
    start <- unlist(lapply(start, step))
  }
  found
}

returnedValues <- function(fun) {
  ends <- lapply(unname(getBlocks(fun)), getTerminator)
  unlist(lapply(Filter(function(end) inherits(end, "ReturnInst"), ends), getOperands))
}

# The routine that a call names, or NULL.
directCallee <- function(call) routineOrNull(call[[length(call)]])

# A step in bytes is how optimised IR reaches any field, and says nothing of the type.
isByteStep <- function(value) {
  inherits(value, "GetElementPtrInst") && sameType(getSourceElementType(value), Int8Type)
}

isPointerCopy <- function(value) {
  copies <- c("PHINode", "SelectInst", "BitCastInst", "AddrSpaceCastInst")
  inherits(value, copies) || isByteStep(value)
}

# Where a pointer was copied from.
pointerSources <- function(value) {
  if (isPointerCopy(value)) {
    Filter(function(operand) isPointerType(getType(operand)), value[])
  } else if (inherits(value, "LoadInst") && inherits(value[[1L]], "AllocaInst")) {
    stores <- Filter(function(user) isStoreInto(user, value[[1L]]), getAllUsers(value[[1L]]))
    lapply(stores, getOperand, 1L)
  } else if (inherits(value, "CallBase") && !is.null(directCallee(value))) {
    returnedValues(directCallee(value))
  }
}

isStoreInto <- function(user, pointer) inherits(user, "StoreInst") && identical(user[[2L]], pointer)

# Where a pointer is copied to.
pointerCopies <- function(pointer) {
  lapply(getAllUsers(pointer), function(user) {
    if (isPointerCopy(user)) {
      user
    } else if (inherits(user, "StoreInst") && inherits(user[[2L]], "AllocaInst")) {
      if (identical(user[[1L]], pointer)) {
        Filter(function(reader) inherits(reader, "LoadInst"), getAllUsers(user[[2L]]))
      }
    } else if (inherits(user, "CallBase") && !is.null(directCallee(user))) {
      # A call need not agree with its callee on the number of arguments.
      parameters <- utils::head(unname(directCallee(user)[]), length(user) - 1L)
      parameters[vapply(user[seq_along(parameters)], identical, NA, pointer)]
    }
  })
}

usedAs <- function(pointers) {
  implied <- function(user, pointer) {
    if (inherits(user, "LoadInst")) {
      getType(user)
    } else if (isStoreInto(user, pointer)) {
      getType(user[[1L]])
    } else if (inherits(user, "GetElementPtrInst") && !isByteStep(user)) {
      getSourceElementType(user)
    }
  }
  unlist(lapply(reachable(pointers, pointerCopies), function(pointer) {
    isDeclared <- inherits(pointer, "Argument") && getInstructionCount(getParent(pointer)) == 0L
    declared <- if (isDeclared) knownPointee(getType(pointer))
    c(declared, lapply(getAllUsers(pointer), implied, pointer))
  }))
}
