# The codes of getTypeID(), from 0. LLVM's own differ between its versions.
typeKinds <- c(
  "Half", "BFloat", "Float", "Double", "X86_FP80", "FP128", "PPC_FP128", "Void", "Label",
  "Metadata", "X86_MMX", "X86_AMX", "Token", "Integer", "Function", "Pointer", "Struct", "Array",
  "FixedVector", "ScalableVector", "TargetExt"
)

# A type's `@ref` stands for the type. Rust knows that; this is for R code that looks at a class.
fromRef <- function(x) if (typeof(x) == "externalptr") native(.Call(C_type_of, x)) else x

typeKind <- function(type) sub("^Vector", "FixedVector", native(.Call(C_type_kind, type)))

typeTests <- local({
  kinds <- c(
    "Array", "Double", "Float", "FP128", "Function", "Integer", "Label", "Metadata", "Pointer",
    "PPC_FP128", "Struct", "Vector", "Void", "X86_FP80"
  )
  tests <- lapply(kinds, function(kind) {
    matching <- if (kind == "Vector") c("FixedVector", "ScalableVector") else kind
    function(type) typeKind(type) %in% matching
  })
  defineAll(`names<-`(tests, paste0("is", kinds, "Type")))
})

#' Ask about types
#'
#' `getType()` gives the type of a value; that of a global or a `Function` is a pointer. The others
#' take a type, and most also take a value for its type. A type's `@ref` stands for the type.
#'
#' `isArrayType(type)`, `isDoubleType()`, `isFloatType()`, `isFP128Type()`, `isFunctionType()`,
#' `isIntegerType()`, `isLabelType()`, `isMetadataType()`, `isPointerType()`, `isPPC_FP128Type()`,
#' `isStructType()`, `isVectorType()`, `isVoidType()` and `isX86_FP80Type()` test a type's kind.
#'
#' @param obj A value; or a `Module`, with the name of one of its struct types as `id`.
#' @param a,b,type,ty,x Types. For `getTypes()`, a `Module`.
#' @param direct Whether to go one level in, or through all pointers and arrays.
#' @param regular Whether `REALSXPType` and its kin give their LLVM pointee, and not the type of the
#'   R vector's elements.
#' @param asIs Whether only `StringType` itself counts, and not any pointer to or array of i8.
#' @param addElements Whether to give each struct's field types in place of the struct.
#' @param addNames,removePrefix Whether to name the list, and to drop `struct.` from the names.
#' @param ... Passed to methods.
#' @return `sameType()` is `TRUE` for the same LLVM type with the same pointee, where both are
#'   known. `getTypeID()` gives a code named like `DoubleTyID`. `getElementTypes()` and
#'   `getFields()` give a list of a struct's field types.
#' @examples
#' sameType(getElementType(DoublePtrType), DoubleType)
#' sameType(DoublePtrType, Int32PtrType)
#' isIntegerType(getType(createIntegerConstant(1L)))
#' getNumElements(arrayType(Int8Type, 10))
#' @eval rdFamily(typeTests)
#' @eval rdCompatibility()
#' @name type-queries
NULL

#' @rdname type-queries
#' @export
sameType <- function(a, b) native(.Call(C_same_type, a, b))

#' @rdname type-queries
#' @export
getTypeID <- function(x, ...) {
  kind <- typeKind(x)
  `names<-`(match(kind, typeKinds) - 1L, paste0(kind, "TyID"))
}

#' @rdname type-queries
#' @export
isStringType <- function(ty, asIs = FALSE) {
  native(.Call(C_is_string_type, ty)) && (!checkFlag(asIs) || is(getType(ty), "StringType"))
}

#' @rdname type-queries
#' @export
getElementType <- function(type, direct = TRUE, ..., regular = FALSE) {
  element <- native(.Call(C_element_type, type))
  inR <- switch(class(fromRef(type))[[1L]],
    LGLSXPType = ,
    INTSXPType = Int32Type,
    REALSXPType = DoubleType,
    STRSXPType = CHARSXPType,
    VECSXPType = SEXPType
  )
  if (!is.null(inR) && !checkFlag(regular)) {
    return(inR)
  }
  goesOn <- !checkFlag(direct) && (isPointerType(element) || isArrayType(element))
  if (goesOn) getElementType(element, FALSE) else element
}

#' @rdname type-queries
#' @export
getScalarType <- function(x, ...) native(.Call(C_scalar_type, x))

#' @rdname type-queries
#' @export
getElementTypes <- function(x, ...) native(.Call(C_struct_fields, x))

#' @rdname type-queries
#' @export
getFields <- function(obj, ...) getElementTypes(obj)

#' @rdname type-queries
#' @export
getNumElements <- function(x, ...) native(.Call(C_type_length, x))

#' @rdname type-queries
#' @export
getIntegerBitWidth <- function(x, ...) native(.Call(C_type_bits, x))

#' @rdname type-queries
#' @export
getIntSize <- getIntegerBitWidth

#' @rdname type-queries
#' @export
getTypes <- function(x, addElements = FALSE, addNames = TRUE, removePrefix = TRUE, ...) {
  types <- native(.Call(C_module_structs, x))
  if (checkFlag(addNames)) {
    names <- vapply(types, getName, "")
    names(types) <- if (checkFlag(removePrefix)) sub("^struct[.]", "", names) else names
  }
  if (checkFlag(addElements)) lapply(types, getElementTypes) else types
}

setMethod("getType", "Module", function(obj, id, ...) {
  if (missing(id)) abortArgument("id", "the name of a struct type", NULL)
  c(getTypes(obj, removePrefix = FALSE), getTypes(obj))[[checkString(id)]]
})

setMethod("getType", "integer", function(obj, ...) Int32Type)

setMethod("getName", "Type", function(obj, ...) native(.Call(C_struct_name, obj)))
