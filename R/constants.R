#' Constants
#'
#' Builder functions take R scalars for constants, so these are needed only for a type or a context
#' of your choice. A number must fit its type: an integer type takes whole numbers in its signed or
#' its unsigned range.
#'
#' @param val An R scalar. `createIntegerConstant()` also takes a string of digits, for numbers
#'   that a double cannot hold. `createConstant()` also takes a vector or list for an array, a SIMD
#'   vector or a struct, and makes a string a private global of the builder's module.
#' @param context An [LLVMContext()].
#' @param type The constant's type. By default a logical is i1, an integer i32 and a double double.
#' @param bitwidth The width, if `type` is not given.
#' @param radix The base of a string of digits.
#' @param builder,ir An [IRBuilder()].
#' @param id The name of a string's global.
#' @param cons A global variable, or another constant pointer.
#' @param index Indices from 0, as in [createGEP()].
#' @param inBounds Whether the address is promised to lie within the object.
#' @param block A `BasicBlock`, whose address [createIndirectBr()] can jump to.
#' @param ctx,... Unused.
#' @return A `Constant`. That of `createStringConstant()` is an array of bytes with a final NUL.
#' @examples
#' createIntegerConstant(2^40, type = Int64Type)
#' createIntegerConstant("ff", bitwidth = 8, radix = 16)
#' createDoubleConstant(0.5, type = FloatType)
#' getNULLPointer(DoublePtrType)
#' @eval rdCompatibility()
#' @name constants
NULL

#' @rdname constants
#' @export
createConstant <- function(builder = NULL, val, type = NULL, context = getGlobalContext(),
                           id = character()) {
  if (is.null(builder) || is.null(getInsertBlock(builder))) {
    return(native(.Call(C_constant, val, type, context)))
  }
  native(.Call(C_build_constant, builder, val, type, id))
}

#' @rdname constants
#' @export
makeConstant <- createConstant

#' @rdname constants
#' @export
createIntegerConstant <- function(val, context = getGlobalContext(), type = NULL, bitwidth = 32L,
                                  radix = 10L, ...) {
  if (is.null(type)) {
    type <- if (missing(bitwidth)) Int32Type else getIntegerType(bitwidth)
  } else if (!isIntegerType(getScalarType(type))) {
    abortArgument("type", "an integer type", type)
  }
  if (is.character(val)) {
    return(native(.Call(C_parsed_integer, val, radix, type, context)))
  }
  native(.Call(C_constant, val, type, context))
}

#' @rdname constants
#' @export
createDoubleConstant <- function(val, context = getGlobalContext(), type = DoubleType) {
  native(.Call(C_constant, if (identical(val, NA)) NA_real_ else val, type, context))
}

#' @rdname constants
#' @export
createFloatingPointConstant <- createDoubleConstant

#' @rdname constants
#' @export
createLogicalConstant <- function(val, context = getGlobalContext()) {
  native(.Call(C_constant, checkFlag(val), NULL, context))
}

#' @rdname constants
#' @export
createStringConstant <- function(val, context = getGlobalContext(), type = NULL) {
  native(.Call(C_constant, checkString(val), type, context))
}

#' @rdname constants
#' @export
getTrue <- function(ir) createConstant(ir, TRUE)

#' @rdname constants
#' @export
getFalse <- function(ir) createConstant(ir, FALSE)

#' @rdname constants
#' @export
constantAggregateZero <- function(type) native(.Call(C_zero_constant, type))

#' @rdname constants
#' @export
getNULLPointer <- function(type) {
  if (!isPointerType(type)) abortArgument("type", "a pointer type", type)
  native(.Call(C_zero_constant, type))
}

#' @rdname constants
#' @export
getPoison <- function(type) native(.Call(C_poison_constant, type))

#' @rdname constants
#' @export
getGetElementPtr <- function(cons, index = c(0L, 0L), inBounds = FALSE, ctx = NULL, type = NULL) {
  native(.Call(C_constant_gep, cons, index, inBounds, type))
}

#' @rdname constants
#' @export
getBlockAddress <- function(block) native(.Call(C_block_address, block))

#' The R value of a constant
#'
#' `getValue()` gives an integer (a double if it is too large) or a double for a number, a string
#' for a C string, a vector for an array of numbers, a list for another aggregate, and `NULL` for
#' null or `zeroinitializer`. For a global it gives the initial value, and for a constant address
#' that of its base. For the value that a global has now, see [getGlobalValue()].
#'
#' On an instruction it follows casts, loads and stores back to the constant stored, gives a list
#' of both arms of a select, and gives `NA` where the value is not known, as for a call.
#'
#' @param x A `Constant`; for `getValue()` also an instruction or metadata.
#' @param val Any R object.
#' @param length A number of characters.
#' @param ... Unused.
#' @return `getAsCString()` gives the string in an i8 array. `isBasicType()` says whether `val` is a
#'   plain logical, numeric or character vector. `string()` gives blanks, for use as a buffer.
#' @examples
#' getValue(createIntegerConstant(7L))
#' getAsCString(createStringConstant("text"))
#' isZeroValue(createDoubleConstant(0))
#' @eval rdCompatibility()
#' @name getValue
NULL

#' @rdname getValue
#' @export
getAsCString <- function(x, ...) native(.Call(C_constant_text, x))

#' @rdname getValue
#' @export
isZeroValue <- function(x, ...) native(.Call(C_is_zero_constant, x))

#' @rdname getValue
#' @export
isBasicType <- function(val) {
  !is.object(val) && typeof(val) %in% c("logical", "integer", "double", "character")
}

#' @rdname getValue
#' @export
string <- function(length) {
  if (!is.numeric(length) || !isTRUE(length >= 0 & length < 2^31)) {
    abortArgument("length", "a number from 0 to 2^31 - 1", length)
  }
  strrep(" ", length)
}

followValue <- function(x, seen = list()) {
  if (is(x, "Constant")) {
    return(getValue(x))
  }
  if (length(seen) > 20L || any(vapply(seen, identical, NA, x))) {
    return(NA)
  }
  isStoreTo <- function(user) is(user, "StoreInst") && identical(user[[2L]], x)
  sources <- if (is(x, "AllocaInst")) {
    Filter(isStoreTo, getAllUsers(x))
  } else if (is(x, "SelectInst")) {
    x[2:3]
  } else if (is(x, "CastInst") || is(x, "LoadInst") || is(x, "StoreInst")) {
    x[1L]
  }
  values <- lapply(sources, followValue, c(seen, x))
  switch(min(length(values), 2L) + 1L, NA, values[[1L]], values)
}

setMethod("getValue", "Instruction", function(x, ...) followValue(x))
