instructionTests <- local({
  ofInstruction <- function(name) function(x, ...) native(.Call(C_instruction_satisfies, x, name))
  defineAll(sapply(FUN = ofInstruction, c(
    "isTerminator", "isExceptionalTerminator", "isUnaryOp", "isBinaryOp", "isIntDivRem", "isShift",
    "isLogicalShift", "isArithmeticShift", "isBitwiseLogicOp", "isCast", "isFuncletPad",
    "isLifetimeStartOrEnd", "isAssociative", "isCommutative", "isIdempotent", "isNilpotent",
    "hasNoSignedWrap", "hasNoUnsignedWrap", "isExact", "isFast", "hasAllowReassoc", "hasNoNaNs",
    "hasNoInfs", "hasNoSignedZeros", "hasAllowReciprocal", "hasAllowContract", "hasApproxFunc",
    "mayReadFromMemory", "mayWriteToMemory", "mayReadOrWriteMemory", "mayThrow",
    "mayHaveSideEffects", "isSafeToRemove", "isVolatile", "isAtomic", "hasAtomicLoad",
    "hasAtomicStore", "isFenceLike", "isSimple", "isUnordered"
  )))
})

#' Kinds, flags and effects of instructions
#'
#' Each of these tests takes any instruction, as in `isTerminator(x)`, and is `FALSE` for one to
#' which it does not apply.
#'
#' * Kind: `isTerminator`, `isExceptionalTerminator`, `isUnaryOp`, `isBinaryOp`, `isIntDivRem`,
#'   `isShift`, `isLogicalShift`, `isArithmeticShift`, `isBitwiseLogicOp`, `isCast`, `isFuncletPad`,
#'   `isLifetimeStartOrEnd`.
#' * Algebra: `isAssociative`, `isCommutative`, `isIdempotent` (x op x is x), `isNilpotent` (x op x
#'   is 0).
#' * Integer flags: `hasNoSignedWrap`, `hasNoUnsignedWrap`, `isExact`.
#' * Fast-math flags: `hasAllowReassoc`, `hasNoNaNs`, `hasNoInfs`, `hasNoSignedZeros`,
#'   `hasAllowReciprocal`, `hasAllowContract`, `hasApproxFunc`, and `isFast` for all of them.
#' * Effects: `mayReadFromMemory`, `mayWriteToMemory`, `mayReadOrWriteMemory`, `mayThrow`,
#'   `mayHaveSideEffects`, `isSafeToRemove` (if unused).
#' * Memory access: `isVolatile`, `isAtomic`, `hasAtomicLoad`, `hasAtomicStore`, `isFenceLike`,
#'   `isSimple` (a load or store that is neither atomic nor volatile), `isUnordered`.
#'
#' `llvmISA()` and `isa()` know LLVM's classes that cut across R's: `Operator`, `FPMathOperator`,
#' `OverflowingBinaryOperator`, `PossiblyExactOperator`, `GEPOperator`, `BitCastOperator`,
#' `PtrToIntOperator` and `AddrSpaceCastOperator`.
#'
#' **`isa()` masks [base::isa()]**, and base R's calls keep their answers: it takes `x` and `what`
#' too, and passes on every question but that of a `Value` and an LLVM class.
#'
#' @param x An instruction. `isEHPad()` also takes a block, and `isInBounds()` any value.
#'   For `isa()`, any object.
#' @param obj,val A `Value`.
#' @param type,classname,what The name of a class; see [llvmr-classes].
#' @param value The new setting.
#' @param flags Any of `"reassoc"`, `"nnan"`, `"ninf"`, `"nsz"`, `"arcp"`, `"contract"` and `"afn"`,
#'   or `"fast"` for all. They replace those that the instruction has.
#' @param noChecks,... Unused.
#' @return The tests give `TRUE` or `FALSE`.
#' @examples
#' fun <- parseIR(I(c(
#'   "define double @f(ptr %p, double %x) {", "%y = load volatile double, ptr %p",
#'   "%z = fadd nnan double %x, %y", "ret double %z }"
#' )))$f
#' instructions <- getInstructions(fun)
#' sapply(instructions, mayHaveSideEffects)
#' sapply(instructions, isa, "FPMathOperator")
#' setFastMathFlags(instructions[[2]], "fast")
#' isAssociative(instructions[[2]])
#' @eval rdFamily(instructionTests)
#' @eval rdCompatibility()
#' @name instruction-tests
NULL

operatorClasses <- paste0(c(
  "", "FPMath", "OverflowingBinary", "PossiblyExact", "GEP", "BitCast", "PtrToInt", "AddrSpaceCast"
), "Operator")

llvmClasses <- c(operatorClasses, unlist(subclasses, use.names = FALSE))

#' @rdname instruction-tests
#' @export
llvmISA <- function(obj, type, noChecks = FALSE) {
  if (checkString(type) %in% operatorClasses) {
    return(native(.Call(C_value_satisfies, obj, type)))
  }
  class <- getClassName(obj)
  if (!type %in% llvmClasses) {
    abortArgument("type", "the name of an LLVM class", type)
  }
  extends(getClass(class, where = topenv()), type)
}

#' @rdname instruction-tests
#' @export
isa <- function(obj, classname = class(obj), x, what) {
  # With base R's names. After a named `x`, a class given by position has landed in `obj`.
  if (!missing(x)) {
    if (!missing(obj)) classname <- obj
    obj <- x
  }
  if (!missing(what)) classname <- what
  force(classname)
  # Another package's class may be called Value too.
  isValue <- isS4(obj) && is(obj, "Value") && .hasSlot(obj, "ref")
  if (isValue && is.character(classname) && checkString(classname) %in% llvmClasses) {
    return(llvmISA(obj, classname))
  }
  refuse <- function(problem) abortLLVM("LLVMArgumentError", conditionMessage(problem))
  withCallingHandlers(base::isa(obj, classname), error = refuse)
}

#' @rdname instruction-tests
#' @export
isEHPad <- function(x, ...) {
  if (inherits(x, "BasicBlock")) {
    first <- getFirstNonPHI(x)
    return(!is.null(first) && isEHPad(first))
  }
  native(.Call(C_instruction_satisfies, x, "isEHPad"))
}

#' @rdname instruction-tests
#' @export
isSwiftError <- function(val) native(.Call(C_value_satisfies, val, "isSwiftError"))

#' @rdname instruction-tests
#' @export
isInBounds <- function(x, ...) native(.Call(C_value_satisfies, x, "isInBounds"))

#' @rdname instruction-tests
#' @export
`isInBounds<-` <- function(x, ..., value) {
  native(.Call(C_set_in_bounds, x, value))
  x
}

#' @rdname instruction-tests
#' @export
`isVolatile<-` <- function(x, ..., value) {
  native(.Call(C_set_volatile, x, value))
  x
}

#' @rdname instruction-tests
#' @export
setFastMathFlags <- function(x, flags) {
  native(.Call(C_set_fast_math_flags, x, flags))
  invisible(x)
}

#' Types, alignment and ordering of memory
#'
#' @param x,var For `getAllocatedType()` an `alloca`, for `getSourceElementType()` a `getelementptr`
#'   and for the unnamed address a global. Otherwise a load, store or atomic operation; the
#'   alignment is also that of an `alloca` or a global.
#' @param align A number of bytes that is a power of two.
#' @param val `"None"`, `"Local"` or `"Global"`, or their numbers, 0 to 2: where the global's
#'   address does not matter, so that it may be merged with an equal one.
#' @param ... Unused.
#' @return `getAlignment()` gives bytes, or 0 for a global that leaves it to the target.
#'   `getOrdering()` gives a named number, such as `c(NotAtomic = 0)`. `getSyncScopeID()` gives 0
#'   for a single thread and 1 for the whole system.
#' @examples
#' ir <- IRBuilder(Function("f", VoidType))
#' buffer <- ir$createLocalVariable(arrayType(DoubleType, 4), "buffer")
#' setAlignment(buffer, 32)
#' getAlignment(buffer)
#' getAllocatedType(buffer)
#' getOrdering(ir$createLoad(ir$createGEP(buffer, c(0L, 1L))))
#' @eval rdCompatibility()
#' @export
getAlignment <- function(x, ...) native(.Call(C_alignment, x))

#' @rdname getAlignment
#' @export
setAlignment <- function(var, align, ...) {
  native(.Call(C_set_alignment, var, align))
  invisible(var)
}

#' @rdname getAlignment
#' @export
getAllocatedType <- function(x) native(.Call(C_allocated_type, x))

#' @rdname getAlignment
#' @export
getSourceElementType <- function(x) native(.Call(C_source_element_type, x))

#' @rdname getAlignment
#' @export
getOrdering <- function(x, ...) native(.Call(C_ordering, x))

#' @rdname getAlignment
#' @export
getSyncScopeID <- function(x, ...) native(.Call(C_sync_scope, x))

#' @rdname getAlignment
#' @export
getUnnamedAddr <- function(x, val) native(.Call(C_unnamed_address, x))

#' @rdname getAlignment
#' @export
setUnnamedAddr <- function(x, val) {
  native(.Call(C_set_unnamed_address, x, checkCode(val, c(None = 0L, Local = 1L, Global = 2L))))
  invisible(x)
}

# These aggregates have elements, but no operands.
local(for (class in c("Value", "ConstantAggregateZero", "UndefValue")) {
  setMethod("[[", class, where = topenv(), function(x, i, j, ...) {
    native(.Call(C_aggregate_element, x, i))
  })
})
