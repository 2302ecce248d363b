# The accessor of each field that is read as it is. The fields are in ir/shim/debug_nodes.cpp.
debugTypeFlags <- paste0("is", c(
  "AppleBlockExtension", "Artificial", "BigEndian", "BitField", "ForwardDecl", "LValueReference",
  "ObjcClassComplete", "ObjectPointer", "Private", "Protected", "Public", "RValueReference",
  "StaticMember", "TypePassByReference", "TypePassByValue", "Vector", "Virtual"
))

debugAccessors <- local({
  accessor <- function(field, class, convert = identity) {
    force(field)
    force(class)
    force(convert)
    function(x, ...) convert(debugField(x, field, class))
  }
  ofUnit <- function(field, convert = identity) accessor(field, "DICompileUnit", convert)
  defineAll(c(
    sapply(debugTypeFlags, accessor, "DIType", simplify = FALSE),
    getBaseType = accessor("baseType", "DIDerivedType or DICompositeType"),
    getSizeInBits = accessor("size", "DIType"),
    getOffsetInBits = accessor("offset", "DIType"),
    getTag = accessor("tag", "DINode"),
    getProducer = ofUnit("producer"),
    getSDK = ofUnit("sdk"),
    getSourceLanguage = ofUnit("language", as.integer),
    getRuntimeVersion = ofUnit("runtimeVersion", as.integer),
    getEmissionKind = ofUnit("emissionKind", function(code) {
      namedCode(code, c("NoDebug", "FullDebug", "LineTablesOnly", "DebugDirectivesOnly"))
    }),
    isOptimized = ofUnit("isOptimized"),
    isDebugDirectivesOnly = ofUnit("isDebugDirectivesOnly")
  ))
})

#' Debug information
#'
#' IR compiled with debug information describes its source in [metadata][getMetadata] nodes, whose
#' classes extend `MDNode`: `DICompileUnit`, `DISubprogram`, `DIGlobalVariableExpression`,
#' `DIBasicType`, `DIDerivedType` (a pointer, typedef, qualifier or member), `DICompositeType` (a
#' struct, union, enum or array), `DILocation` and others. `getMetadata(x, "dbg")` gives the node
#' of an instruction or function, and `lapplyDebugInfo()` visits those of a module.
#'
#' | Node | Accessors |
#' |---|---|
#' | Any | [getName()], `getLine()`, `getColumn()`, `getFilename()`, `getDirectory()` |
#' | Any | `getScope()`; `getTag()`, except for a location |
#' | Variable, subprogram | [getType()] |
#' | Type | `getBaseType()`, `getElements()`, `getSizeInBits()`, `getOffsetInBits()` |
#' | Type | `isAppleBlockExtension()`, `isArtificial()`, `isBigEndian()`, `isBitField()` |
#' | Type | `isForwardDecl()`, [isLittleEndian()], `isLValueReference()`, `isRValueReference()` |
#' | Type | `isObjcClassComplete()`, `isObjectPointer()`, `isPrivate()`, `isProtected()` |
#' | Type | `isPublic()`, `isStaticMember()`, `isTypePassByReference()`, `isTypePassByValue()` |
#' | Type | `isVector()`, `isVirtual()` |
#' | Enumerator | [getValue()], `isUnsigned()` |
#' | Compile unit | `getProducer()`, `getSourceLanguage()`, `getEmissionKind()`, `isOptimized()` |
#' | Compile unit | `getNameTableKind()`, `getRuntimeVersion()`, `getSDK()` |
#' | Compile unit | `isDebugDirectivesOnly()` |
#'
#' @param mod,module A `Module`.
#' @param fun A function of one node.
#' @param setClass Unused: a node always has its own class.
#' @param x,obj A node. The line, column, file and scope may also be asked of an instruction,
#'   function or global variable. `stripDebugInfo()` takes a `Module` or a `Function`.
#' @param ... Passed to `fun`; otherwise unused.
#' @return `lapplyDebugInfo()` applies `fun` to the compile units, subprograms, globals, types and
#'   scopes, and simplifies as [sapply()] does. `lapplyDebugInfoTypes()` does so for the types, and
#'   names the result by them. `getDebugCounts()` counts each group. `stripDebugInfo()` says whether
#'   it removed anything.
#'
#'   A name, line, column or file that a node lacks is `NA`, and the type void is `NULL`.
#'   `getElements()` looks through typedefs and pointers, and gives members (by name), enumerators,
#'   the ranges of an array, or the result and parameter types of a signature.
#' @examples
#' file <- tempfile(fileext = ".c")
#' writeLines("struct Point { double x, y; }; double up(struct Point *p) { return p->y; }", file)
#' mod <- compileToIR(file)
#' getDebugCounts(mod)
#' sapply(getInstructions(mod$up), getColumn)
#'
#' point <- lapplyDebugInfoTypes(mod, identity)$Point
#' sapply(getElements(point), getOffsetInBits)
#' getName(getBaseType(getElements(point)$y))
#' stripDebugInfo(mod)
#' @eval rdFamily(debugAccessors)
#' @eval rdCompatibility()
#' @name debug-info
NULL

#' @rdname debug-info
#' @export
lapplyDebugInfo <- function(mod, fun, setClass = TRUE, ...) {
  sapply(do.call(c, unname(debugNodes(mod))), checkFunction(fun), ...)
}

#' @rdname debug-info
#' @export
lapplyDebugInfoTypes <- function(mod, fun, setClass = TRUE, ...) {
  sapply(namedByNode(debugNodes(mod)$type), checkFunction(fun), ...)
}

#' @rdname debug-info
#' @export
getDebugCounts <- function(mod) {
  lengths(debugNodes(mod))[c("compile_unit", "global_variable", "subprogram", "type", "scope")]
}

#' @rdname debug-info
#' @export
stripDebugInfo <- function(x, ...) native(.Call(C_strip_debug_info, x))

#' @rdname debug-info
#' @export
getSDKVersion <- function(module) native(.Call(C_sdk_version, module))

#' @rdname debug-info
#' @export
getLine <- function(x, ...) as.integer(optionalField(x, "line", NA))

#' @rdname debug-info
#' @export
getColumn <- function(x, ...) as.integer(optionalField(x, "column", NA))

#' @rdname debug-info
#' @export
getScope <- function(x, ...) optionalField(x, "scope", NULL)

#' @rdname debug-info
#' @export
getFilename <- function(x, ...) fileField(x, "filename")

#' @rdname debug-info
#' @export
getDirectory <- function(x, ...) fileField(x, "directory")

#' @rdname debug-info
#' @export
getNameTableKind <- function(x, ...) {
  code <- optionalField(x, "nameTableKind", NA_integer_)
  if (is.na(code)) code else namedCode(code, c("Default", "GNU", "None", "Apple"))
}

#' @rdname debug-info
#' @export
isUnsigned <- function(obj, ...) debugField(obj, "isUnsigned", "DIEnumerator", "obj")

#' @rdname debug-info
#' @export
getElements <- function(x, ...) {
  checkClass(x, "DINode")
  # The bound stops a cycle of typedefs, which only made-up IR has.
  for (step in seq_len(1000L)) {
    if (!inherits(x, "DIDerivedType")) break
    x <- optionalField(x, "baseType", NULL)
  }
  listed <- if (!is.null(x)) optionalField(x, "elements", NULL)
  elements <- if (inherits(listed, "MDNode")) metadataOperands(listed) else list()
  records <- paste0("DW_TAG_", c("structure", "class", "union"), "_type")
  if (length(elements) > 0L && optionalField(x, "tag", "") %in% records) {
    elements <- namedByNode(elements)
  }
  elements
}

debugNodes <- function(mod) native(.Call(C_debug_nodes, mod))

checkFunction <- function(fun) {
  if (is.character(fun) && isTRUE(nzchar(fun, keepNA = TRUE))) {
    fun <- get0(fun, parent.frame(2L), mode = "function", ifnotfound = fun)
  }
  if (!is.function(fun)) abortArgument("fun", "a function", fun)
  fun
}

namedCode <- function(code, names) `names<-`(as.integer(code), names[code + 1L])

namedByNode <- function(nodes) {
  nameOf <- function(node) if (is.null(node)) "" else optionalField(node, "name", "")
  `names<-`(nodes, vapply(nodes, nameOf, ""))
}

# A list of the field's value, or an empty one. A value answers through its debug node, a global's
# expression through its variable, and a location for its file through its scope.
readField <- function(x, field) {
  if (inherits(x, c("Instruction", "GlobalObject"))) {
    x <- getMetadata(x, "dbg")
    if (is.null(x)) {
      return(list())
    }
  }
  if (inherits(x, "DIGlobalVariableExpression")) x <- as(x, "DIGlobalVariable")
  if (inherits(x, "DILocation") && field == "file") x <- getScope(x)
  native(.Call(C_debug_field, x, field))
}

optionalField <- function(x, field, otherwise) c(readField(x, field), list(otherwise))[[1L]]

debugField <- function(x, field, class, argument = "x") {
  found <- if (inherits(x, "Metadata")) readField(x, field)
  if (length(found) == 0L) abortArgument(argument, paste("a", class), x)
  found[[1L]]
}

fileField <- function(x, field) {
  file <- optionalField(x, "file", NULL)
  if (is.null(file)) NA_character_ else optionalField(file, field, NA_character_)
}

setMethod("getName", "Metadata", function(obj, ...) {
  name <- optionalField(obj, "name", "")
  if (nzchar(name)) name else NA_character_
})

setMethod("getType", "Metadata", function(obj, ...) {
  debugField(obj, "type", "DIVariable or DISubprogram", "obj")
})

setMethod("getValue", "DIEnumerator", function(x, ...) {
  value <- debugField(x, "value", "DIEnumerator")
  if (abs(value) <= .Machine$integer.max) as.integer(value) else value
})

setAs("DIGlobalVariableExpression", "DIGlobalVariable", function(from) {
  native(.Call(C_debug_field, from, "variable"))[[1L]]
})

#' Describe types for a debugger
#'
#' A `DIBuilder` makes [debug types][debug-info] for a module. Each is complete as soon as it is
#' made, and becomes part of the module once [setMetadata()] refers to it.
#'
#' @param module A `Module`.
#' @param builder A `DIBuilder`.
#' @param name The type's name.
#' @param size,align In bits.
#' @param dwarf_type DWARF's number for the encoding: 2 boolean, 4 float, 5 signed, 6 signed char,
#'   7 unsigned, 8 unsigned char.
#' @param baseType A `DIType`, or `NULL` for void.
#' @return A `DIBuilder`, a `DIBasicType` or a `DIDerivedType`. `finalizeDIBuilder()` has nothing
#'   left to do, and gives `TRUE` invisibly.
#' @examples
#' builder <- DIBuilder(Module())
#' double <- newDebugBasicType(builder, "double", 64, 64, 4)
#' newDebugPointerType(builder, double, "doubles")
#' @eval rdCompatibility()
#' @export
DIBuilder <- function(module) withClass(getModule(checkClass(module, "Module")), "DIBuilder")

#' @rdname DIBuilder
#' @export
newDebugBasicType <- function(builder, name, size, align, dwarf_type) {
  checkClass(builder, "DIBuilder")
  native(.Call(C_debug_basic_type, builder, name, size, align, dwarf_type))
}

#' @rdname DIBuilder
#' @export
newDebugPointerType <- function(builder, baseType, name = "") {
  native(.Call(C_debug_pointer_type, checkClass(builder, "DIBuilder"), baseType, name))
}

#' @rdname DIBuilder
#' @export
finalizeDIBuilder <- function(builder) {
  getModule(checkClass(builder, "DIBuilder"))
  invisible(TRUE)
}
