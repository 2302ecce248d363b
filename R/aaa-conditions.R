#' Errors
#'
#' Every error that llvmr raises has the class `LLVMError` and one of the classes below. After
#' such an error your modules and data are as they were.
#'
#' | Class | Cause |
#' |---|---|
#' | `LLVMArgumentError` | An argument of the wrong class, length or range |
#' | `LLVMTypeError` | A value whose LLVM type does not suit the operation |
#' | `LLVMOwnerError` | Objects of different functions, modules or contexts were mixed |
#' | `LLVMStaleHandleError` | The object was erased, optimised away, or restored by [readRDS()] |
#' | `ParseIRError` | Bad IR text or bitcode; see [parseIR()] |
#' | `ModuleVerificationError` | The module is not valid IR; see [verifyModule()] |
#' | `ExecutionEngineError` | Code threw, or could not be linked: `symbol` names what is missing |
#' | `LLVMFileError` | A file could not be read or written |
#' | `LLVMBuildError` | C or C++ did not compile; see [compileToIR()] |
#' | `LLVMFindingsError` | A package's native code has bugs; see [stopOnFindings()] |
#' | `LLVMUnsupportedError` | Valid input that llvmr cannot handle |
#' | `LLVMLimitError` | Input past a limit of size, nesting or effort |
#' | `LLVMFatalError` | LLVM gave up, as on bad inline assembly |
#' | `LLVMInternalError` | A fault in llvmr: please report it |
#'
#' An error about one argument has the fields `argument`, `expected` and `given`.
#'
#' @examples
#' error <- tryCatch(getIntegerType(0), LLVMError = identity)
#' class(error)
#' error$expected
#' @name LLVMError
NULL

# The call by which the user entered llvmr.
userCall <- function() {
  parents <- sys.parents()
  frame <- sys.nframe()
  isOurs <- function(frame) identical(topenv(environment(sys.function(frame))), topenv())
  # C calls these, so their parent frame says nothing.
  fromC <- c("compileSite", "abortThrown")
  repeat {
    if (parents[[frame]] %in% seq_len(frame - 1L) && isOurs(parents[[frame]])) {
      frame <- parents[[frame]]
    } else if (frame > 1L && deparse(sys.call(frame)[[1L]], nlines = 1L) %in% fromC) {
      frame <- frame - 1L
    } else {
      return(sys.call(frame))
    }
  }
}

# `...` are the condition's fields.
abortLLVM <- function(class, message, ...) {
  stop(errorCondition(message, ..., class = c(class, "LLVMError"), call = userCall()))
}

abortArgument <- function(argument, expected, value) {
  isShort <- is.atomic(value) && length(value) <= 1L && !is.object(value)
  given <- if (isShort) {
    strtrim(deparse(unname(value))[[1L]], 40L)
  } else {
    paste("an object of class", class(value)[[1L]])
  }
  abortLLVM(
    "LLVMArgumentError", paste0("`", argument, "` must be ", expected, ", not ", given, "."),
    argument = argument, expected = expected, given = given
  )
}

# Wraps every .Call into Rust, which returns a failure as an expression vector.
native <- function(result) {
  if (is.expression(result)) raiseNative(result) else result
}

raiseNative <- function(failure) {
  fields <- as.list(failure)
  fields$call <- userCall()
  stop(structure(fields[-1L], class = c(fields$class, "LLVMError", "error", "condition")))
}

checkFlag <- function(value, argument = deparse(substitute(value))) {
  if (!(is.logical(value) || is.numeric(value)) || length(value) != 1L || is.na(value)) {
    abortArgument(argument, "TRUE or FALSE", value)
  }
  value != 0
}

checkString <- function(value, argument = deparse(substitute(value))) {
  if (!is.character(value) || length(value) != 1L || is.na(value)) {
    abortArgument(argument, "one string", value)
  }
  if (!validEnc(value)) abortArgument(argument, "valid text in its encoding", value)
  value
}

# One of the named integers in `codes`, given by its name or its number.
checkCode <- function(value, codes, argument = deparse(substitute(value))) {
  known <- if (is.character(value)) names(codes) else codes
  if (!(is.character(value) || is.numeric(value)) || !isTRUE(value %in% known)) {
    abortArgument(argument, paste("one of", toString(dQuote(names(codes), FALSE))), value)
  }
  codes[[match(value, known)]]
}
