#' Data layouts
#'
#' A data layout says how a target stores each type. A new module has the empty layout, which stands
#' for LLVM's defaults and not the host's: there an `i64` is aligned to 4 bytes. For the sizes that
#' running code sees, use `getDataLayoutString()`.
#'
#' @param from A `Module` or a `TargetMachine`.
#' @param asRef Whether a module gives a `DataLayout`, in place of a string.
#' @param obj A [TargetMachine][createTargetMachine], by default the host's.
#' @param x For `setDataLayout()` a `Module`; for `isLittleEndian()` a layout or a
#'   [debug type][debug-info].
#' @param dataLayout,value A `DataLayout` or a layout string.
#' @param type A `Type`.
#' @param ty A named list of field types, or a struct type.
#' @param varNames The names of the fields.
#' @param ... Unused.
#' @return Sizes and alignments are in bytes; `getStackAlignment()` gives 0 if none is named.
#'   `offsets()` and `structOffsets()` give the position of each field from 0, for [createGEP()].
#' @examples
#' mod <- Module()
#' setDataLayout(mod, getDataLayoutString())
#' layout <- getDataLayout(mod, asRef = TRUE)
#' fields <- list(tag = Int8Type, value = DoubleType)
#' getTypeAllocSize(layout, structType(fields))
#' getPointerSize(layout)
#' offsets(fields)[["value"]]
#' @eval rdCompatibility()
#' @export
getDataLayout <- function(from, asRef = inherits(from, "TargetMachine"), ...) {
  isMachine <- inherits(from, "TargetMachine")
  text <- if (isMachine) getDataLayoutString(from) else native(.Call(C_module_layout, from))
  if (checkFlag(asRef)) newDescription("DataLayout", text = text) else text
}

#' @rdname getDataLayout
#' @export
getDataLayoutString <- function(obj = createTargetMachine(), ...) {
  native(.Call(C_machine_layout, machineFields(checkClass(obj, "TargetMachine"))))
}

#' @rdname getDataLayout
#' @export
setDataLayout <- function(x, value, ...) {
  native(.Call(C_set_module_layout, x, layoutText(value, "value")))
  invisible(x)
}

#' @rdname getDataLayout
#' @export
getTypeAllocSize <- function(dataLayout, type) {
  measureLayout(dataLayout, checkClass(fromRef(type), "Type", "type"))[[3L]]
}

#' @rdname getDataLayout
#' @export
getABITypeAlignment <- function(dataLayout, type) {
  measureLayout(dataLayout, checkClass(fromRef(type), "Type", "type"))[[4L]]
}

#' @rdname getDataLayout
#' @export
getPointerSize <- function(dataLayout) measureLayout(dataLayout)[[2L]]

#' @rdname getDataLayout
#' @export
getPointerTypeSize <- function(dataLayout, type) {
  if (!isPointerType(type)) abortArgument("type", "a pointer type", type)
  getTypeAllocSize(dataLayout, type)
}

#' @rdname getDataLayout
#' @export
getStackAlignment <- function(dataLayout) {
  measureLayout(dataLayout)
  parts <- strsplit(layoutText(dataLayout), "-", fixed = TRUE)[[1L]]
  bits <- c("0", substring(parts[startsWith(parts, "S")], 2L))
  as.numeric(bits[[length(bits)]]) / 8
}

#' @rdname getDataLayout
#' @export
isLittleEndian <- function(x, ...) {
  if (inherits(x, "Metadata")) {
    return(debugField(x, "isLittleEndian", "DIType"))
  }
  measureLayout(layoutText(x, "x"))[[1L]] == 1
}

#' @rdname getDataLayout
#' @export
offsets <- function(ty, varNames = names(ty)) {
  ty <- fromRef(ty)
  fields <- if (inherits(ty, "StructType")) getElementTypes(ty) else ty
  if (!is.list(fields)) abortArgument("ty", "a list of types or a struct type", ty)
  if (!is.null(varNames) && (!is.character(varNames) || length(varNames) != length(fields))) {
    abortArgument("varNames", "one name for each field", varNames)
  }
  structure(seq_along(fields) - 1L, names = varNames, class = "StructOffsets")
}

#' @rdname getDataLayout
#' @export
structOffsets <- offsets

layoutText <- function(layout, argument = "dataLayout") {
  if (is.character(layout)) {
    return(checkString(layout, argument))
  }
  descriptionOf(layout, "DataLayout", argument)$text
}

# Whether it is little-endian, the size of a pointer, and the type's size and alignment.
measureLayout <- function(layout, type = NULL) {
  native(.Call(C_measure_layout, layoutText(layout), type))
}

setAs("DataLayout", "character", function(from) layoutText(from))
