# What clients reach with `Rllvm:::`. None of it is exported.

guessType <- function(val) {
  isScalar <- length(val) < 2L
  if (is.integer(val)) {
    if (isScalar) llvmr::Int32Type else llvmr::Int32PtrType
  } else if (is.double(val)) {
    if (isScalar) llvmr::DoubleType else llvmr::DoublePtrType
  } else if (is.character(val) && length(val) > 0L) {
    if (isScalar) llvmr::StringType else arrayType(llvmr::StringType, length(val))
  } else {
    abortArgument("val", "integers, doubles or strings", val)
  }
}

# As in C, an empty string starts with NUL.
asciiCode <- function(x) {
  first <- substr(enc2utf8(as.character(x)), 1L, 1L)
  vapply(first, function(letter) c(utf8ToInt(letter), 0L)[[1L]], 0L, USE.NAMES = FALSE)
}

isNativeNull <- function(x) {
  # Where Rllvm gave a null handle, llvmr gives NULL.
  if (is.null(x)) {
    return(TRUE)
  }
  # These are held by R, and have no pointer even when they are alive.
  if (inherits(x, described)) {
    return(identical(x@state, emptyenv()))
  }
  pointer <- if (is(x, "RNativeReference")) x@ref else x
  if (typeof(pointer) != "externalptr") abortArgument("x", "a handle or an external pointer", x)
  # identical() would also compare the class that a pointer may have.
  deparse(pointer, control = NULL) == deparse(new("externalptr"), control = NULL)
}

FuncAttributes <- llvmr::LLVMAttributes
AttrKind <- llvmr::LLVMAttributes

PointerTyID <- getTypeID(llvmr::DoublePtrType)
FunctionTyID <- getTypeID(functionType(llvmr::VoidType, list()))

.llvmFFI <- llvmr::.llvm
