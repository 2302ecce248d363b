sexpKinds <- c("SEXP", "LGL", "INT", "REAL", "STR", "VEC", "CHAR")
sexpClasses <- c("SEXPType", paste0(sexpKinds[-1L], "SXPType"))

typeConstants <- function() {
  named <- function(name) native(.Call(C_named_type, name, process$context))
  integers <- c(Int1Type = 1L, Int8Type = 8L, Int16Type = 16L, Int32Type = 32L, Int64Type = 64L)
  simple <- c(VoidType = "void", LabelType = "label", FloatType = "float", DoubleType = "double")
  scalars <- c(lapply(simple, named), lapply(integers, getIntegerType))
  pointers <- lapply(scalars[c("Int32Type", "FloatType", "DoubleType")], pointerType)
  names(pointers) <- sub("Type", "PtrType", names(pointers), fixed = TRUE)
  c(
    lapply(c(scalars, pointers), withClass, "Type"),
    sapply(c("StringType", sexpClasses), named, simplify = FALSE)
  )
}

#' Types
#'
#' The common types are ready made:
#'
#' * `VoidType`, `LabelType`, `FloatType`, `DoubleType`, `Int1Type` (conditions and R's logicals),
#'   `Int8Type`, `Int16Type`, `Int32Type` (R's integers) and `Int64Type`.
#' * `Int32PtrType`, `FloatPtrType` and `DoublePtrType`.
#' * `StringType`, a pointer to i8 that is passed and returned as an R string.
#' * `SEXPType`, an R object. `LGLSXPType`, `INTSXPType`, `REALSXPType`, `STRSXPType`, `VECSXPType`
#'   and `CHARSXPType` are the same type under a class that says what you expect; it is not checked.
#'
#' LLVM's pointers are opaque, but llvmr remembers the pointee of those that you make, and keeps it
#' in the IR of routines and globals. In parsed IR it recovers the pointee from allocas, globals,
#' attributes, debug information and the pointer's uses. A pointer that is loaded from a variable or
#' a field is judged by what the module stores there, and by how it uses what it loads from there.
#' So [createLoad()] and [createGEP()] seldom need `type`, and [run()] can check a vector against a
#' pointer parameter.
#'
#' A type may be nested 250 deep and take 2^47 bytes.
#'
#' @param size The number of bits, up to 2^23.
#' @param ctxt,context An [LLVMContext()].
#' @param elType The pointee or element type. A pointer to `VoidType` points to i8.
#' @param addrspace The address space.
#' @param num The number of elements, or of lanes (up to 65,536).
#' @param elTypes A list of the field types. Its names name the fields.
#' @param name The struct's name. Without one, structs with the same fields are the same type.
#' @param isPacked Whether the fields have no padding between them.
#' @param withNames Whether to keep the field names, which `names()` gives.
#' @param returnType,argTypes,varArgs The result type, a list of the parameter types, and whether
#'   more arguments may follow.
#' @param type One of `"SEXP"`, `"LGL"`, `"INT"`, `"REAL"`, `"STR"`, `"VEC"` and `"CHAR"`.
#' @param rawPointer,useClass Unused.
#' @return A `Type`.
#' @examples
#' point <- structType(list(x = DoubleType, y = DoubleType), "point")
#' names(point)
#' pointerType(arrayType(point, 3))
#' functionType(DoubleType, list(DoublePtrType, getIntegerType(64)))
#' @eval rdFamily(names(typeConstants()))
#' @eval rdCompatibility()
#' @name types
NULL

#' @rdname types
#' @export
getIntegerType <- function(size, ctxt = getGlobalContext()) {
  native(.Call(C_integer_type, size, ctxt))
}

#' @rdname types
#' @export
pointerType <- function(elType, rawPointer = FALSE, addrspace = 0L) {
  native(.Call(C_pointer_type, elType, addrspace))
}

#' @rdname types
#' @export
arrayType <- function(elType, num) native(.Call(C_array_type, elType, num))

#' @rdname types
#' @export
vectorType <- function(elType, num) native(.Call(C_vector_type, elType, num))

#' @rdname types
#' @export
structType <- function(elTypes, name = NA, context = NULL, isPacked = NA, rawPointer = FALSE,
                       withNames = TRUE) {
  fields <- if (checkFlag(withNames) && is.list(elTypes)) names(elTypes)
  packed <- !identical(isPacked, NA) && checkFlag(isPacked)
  native(.Call(C_struct_type, elTypes, fields, name, packed, contextOr(context)))
}

#' @rdname types
#' @export
functionType <- function(returnType, argTypes, varArgs = FALSE) {
  native(.Call(C_function_type, returnType, argTypes, varArgs))
}

#' @rdname types
#' @export
getSEXPType <- function(type = "SEXP", useClass = FALSE) {
  kind <- match(sub("SXP$", "", checkString(type)), sexpKinds)
  if (is.na(kind)) abortArgument("type", paste("one of", toString(sexpKinds)), type)
  native(.Call(C_named_type, sexpClasses[[kind]], process$context))
}
