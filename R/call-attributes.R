# Below, an `index` is NULL for the whole call, 0 for its result, and otherwise an argument's.

holdsAt <- function(x, index, kind) native(.Call(C_holds_at, list(x, index), kind))

bytesAt <- function(x, index, kind) native(.Call(C_bytes_at, list(x, index), kind))

switchAttribute <- function(x, index, kind, val) {
  if (checkFlag(val)) addAttribute(x, index, kind) else removeAttribute(x, index, kind)
}

argumentIndex <- function(index) {
  if (!is.numeric(index) || !isTRUE(index >= 1)) {
    abortArgument("index", "the position of an argument, from 1", index)
  }
  index
}

# Here `index` may go on past the arguments, to the operands of the bundles.
operandHolds <- function(x, index, kind) {
  native(.Call(C_data_operand_holds, x, argumentIndex(index), kind))
}

callProperties <- local({
  kinds <- c(
    doesNotAccessMemory = "ReadNone", onlyReadsMemory = "ReadOnly", doesNotReadMemory = "WriteOnly",
    onlyAccessesArgMemory = "ArgMemOnly", doesNotReturn = "NoReturn", doesNotThrow = "NoUnwind",
    cannotDuplicate = "NoDuplicate", isConvergent = "Convergent", isNoInline = "NoInline",
    canReturnTwice = "ReturnsTwice", doesNoCfCheck = "NoCfCheck"
  )
  getters <- lapply(kinds, function(kind) function(x) holdsAt(x, NULL, kind))
  getters[1:3] <- lapply(kinds[1:3], function(kind) {
    function(x, index = NULL, ...) {
      holds <- if (is.null(index)) holdsAt else operandHolds
      # The callee works on a copy of a `byval` argument.
      holds(x, index, kind) || holds(x, index, "ReadNone") ||
        (kind == "ReadOnly" && !is.null(index) && holds(x, index, "ByVal"))
    }
  })
  setters <- lapply(kinds, function(kind) {
    function(x, val = TRUE) switchAttribute(x, NULL, kind, val)
  })
  names(setters) <- sub("^(.)", "set\\U\\1", sub("isConv", "conv", names(kinds)), perl = TRUE)
  defineAll(c(getters, setters))
})

argumentProperties <- local({
  test <- function(kinds) {
    function(call, index) any(vapply(kinds, operandHolds, NA, x = call, index = index))
  }
  defineAll(lapply(FUN = test, list(
    doesNotCapture = c("NoCapture", "ByVal"), isByValArgument = "ByVal",
    isInAllocaArgument = "InAlloca"
  )))
})

placedAccessors <- defineAll(list(
  addFnAttr = function(call, val) addAttribute(call, NULL, val),
  addRetAttr = function(call, val) addAttribute(call, 0L, val),
  addParamAttr = function(call, index, val) addAttribute(call, argumentIndex(index), val),
  removeFnAttr = function(call, val) removeAttribute(call, NULL, val),
  removeRetAttr = function(call, val) removeAttribute(call, 0L, val),
  removeParamAttr = function(call, index, val) removeAttribute(call, argumentIndex(index), val),
  hasFnAttr = function(call, kind) holdsAt(call, NULL, kind),
  hasRetAttr = function(call, kind) holdsAt(call, 0L, kind),
  paramHasAttr = function(call, index, kind) holdsAt(call, argumentIndex(index), kind),
  getRetAlign = function(call) bytesAt(call, 0L, "Alignment"),
  getParamAlign = function(call, index) bytesAt(call, argumentIndex(index), "Alignment"),
  getRetDereferenceableBytes = function(call) bytesAt(call, 0L, "Dereferenceable"),
  getParamDereferenceableBytes = function(call, index) {
    bytesAt(call, argumentIndex(index), "Dereferenceable")
  },
  getRetDereferenceableOrNullBytes = function(call) bytesAt(call, 0L, "DereferenceableOrNull"),
  getParamDereferenceableOrNullBytes = function(call, index) {
    bytesAt(call, argumentIndex(index), "DereferenceableOrNull")
  },
  dataOperandHasImpliedAttr = function(call, index, kind) operandHolds(call, index, kind),
  hasReadingOperandBundles = function(call) native(.Call(C_bundles_read, call)),
  hasClobberingOperandBundles = function(call) native(.Call(C_bundles_write, call))
))

#' Attributes of a call, its result and its arguments
#'
#' What a call does not say itself is taken from the routine that it calls, as far as its operand
#' bundles allow. Adding and removing change only the call. All but the tests of bundles take a
#' `Function` too, and answer alike on every LLVM version. For how to give attributes, see
#' [setFuncAttributes()], and for all of them at once, [getAttributeList()].
#'
#' | Of the call | Of its result | Of argument `index` |
#' |---|---|---|
#' | `hasFnAttr(call, kind)` | `hasRetAttr(call, kind)` | `paramHasAttr(call, index, kind)` |
#' | `addFnAttr(call, val)` | `addRetAttr(call, val)` | `addParamAttr(call, index, val)` |
#' | `removeFnAttr(call, val)` | `removeRetAttr(call, val)` | `removeParamAttr(call, index, val)` |
#' | | `getRetAlign(call)` | `getParamAlign(call, index)` |
#' | | `getRetDereferenceableBytes(call)` | `getParamDereferenceableBytes(call, index)` |
#' | | `getRetDereferenceableOrNullBytes()` | `getParamDereferenceableOrNullBytes()` |
#' | | | `doesNotCapture(call, index)`, `isByValArgument()`, `isInAllocaArgument()` |
#'
#' Each of these properties has a test, as in `doesNotThrow(x)`, and a setter, as in
#' `setDoesNotThrow(x, val = TRUE)`. The first three tests also take an `Argument`, or a call and
#' the `index` of an argument.
#'
#' | Test | Setter | Meaning |
#' |---|---|---|
#' | `doesNotAccessMemory` | `setDoesNotAccessMemory` | Neither reads nor writes memory |
#' | `onlyReadsMemory` | `setOnlyReadsMemory` | Writes no memory |
#' | `doesNotReadMemory` | `setDoesNotReadMemory` | Reads no memory |
#' | `onlyAccessesArgMemory` | `setOnlyAccessesArgMemory` | Touches only its arguments' memory |
#' | `doesNotReturn` | `setDoesNotReturn` | `noreturn` |
#' | `doesNotThrow` | `setDoesNotThrow` | `nounwind` |
#' | `cannotDuplicate` | `setCannotDuplicate` | `noduplicate` |
#' | `isConvergent` | `setConvergent` | `convergent` |
#' | `isNoInline` | `setIsNoInline` | `noinline` |
#' | `canReturnTwice` | `setCanReturnTwice` | `returns_twice`, as `setjmp` does |
#' | `doesNoCfCheck` | `setDoesNoCfCheck` | `nocf_check` |
#'
#' @section Operand bundles:
#' Most bundles let a call read and write any memory, whatever its callee promises; a `deopt` bundle
#' only reads. `hasReadingOperandBundles(call)` and `hasClobberingOperandBundles(call)` tell which.
#'
#' The pointers in a `deopt` bundle are `ReadOnly` and `NoCapture`; no other bundle implies an
#' attribute. `dataOperandHasImpliedAttr(call, index, kind)` is `paramHasAttr()` with an `index`
#' that may go on past the arguments, to the operands of the bundles. So may that of
#' `doesNotCapture()`, `onlyReadsMemory()`, `doesNotReadMemory()` and `doesNotAccessMemory()`.
#'
#' @param x,call A call, invoke or `callbr`.
#' @param idx,index `NULL` for the call, 0 for its result, or the position of an argument.
#' @param val Attributes.
#' @param callee Whether to include those of the callee.
#' @param paramNum The position of an argument, from 1. Its pointee must be known.
#' @return `getAttributes()` gives a logical vector named by IR keyword. Alignments and numbers of
#'   bytes are 0 where none is known.
#' @examples
#' mod <- parseIR(I(c(
#'   "declare i64 @strlen(ptr nocapture) nounwind memory(argmem: read)",
#'   "define i64 @f(ptr %s) { %n = call i64 @strlen(ptr %s)", "ret i64 %n }"
#' )))
#' call <- getInstructions(mod$f)[[1]]
#' getAttributes(call)
#' c(onlyReadsMemory(call), doesNotAccessMemory(call), doesNotCapture(call, 1))
#' addParamAttr(call, 1, list("NonNull", Alignment = 8))
#' getParamAlign(call, 1)
#' @eval rdFamily(c(callProperties, argumentProperties, placedAccessors))
#' @eval rdCompatibility()
#' @name call-attributes
NULL

#' @rdname call-attributes
#' @export
getAttributes <- function(x, index = NULL, callee = TRUE) {
  native(.Call(C_attributes_at, list(x, index), callee))
}

#' @rdname call-attributes
#' @export
addAttribute <- function(x, idx, val) {
  native(.Call(C_add_attributes_at, list(x, idx), val))
  invisible(x)
}

#' @rdname call-attributes
#' @export
removeAttribute <- function(x, idx, val) {
  native(.Call(C_remove_attributes_at, list(x, idx), val))
  invisible(x)
}

#' @rdname call-attributes
#' @export
isNoBuiltin <- function(call) holdsAt(call, NULL, "NoBuiltin") && !holdsAt(call, NULL, "Builtin")

#' @rdname call-attributes
#' @export
doesNotAlias <- function(call, index = 0L) holdsAt(call, index, "NoAlias")

#' @rdname call-attributes
#' @export
isReturnNonNull <- function(call) {
  caller <- functionOf(call)
  nullIsValid <- function() {
    grepl("addrspace", as(getReturnType(call), "character"), fixed = TRUE) ||
      (!is.null(caller) && hasFnAttr(caller, "NullPointerIsValid"))
  }
  hasRetAttr(call, "NonNull") || (getRetDereferenceableBytes(call) > 0 && !nullIsValid())
}

#' @rdname call-attributes
#' @export
setArgByVal <- function(call, paramNum) addParamAttr(call, paramNum, "ByVal")
