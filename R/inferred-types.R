#' Inferred types
#'
#' [compReturnType()] and [compParamTypes()] describe R values by S3 lists, which print as one
#' short line such as `numeric[length(x)]`. `alternatives()` gives the same in a plain form that
#' is easier to compute on.
#'
#' Every type has the class `RType`, and one or more of these:
#'
#' | Class | Fields |
#' |---|---|
#' | `RVector` | `type`, `length`, and `value` if it is constant |
#' | `RVector`, if a list | Also `els` by position and `elNames`; or `each`, for any element |
#' | `RScalar` | An `RVector` of length one; also of class `Constant` if it has a `value` |
#' | `RMatrix`, `RArray` | `type`, `dims` |
#' | `RNULL` | |
#' | `RExternalPtr` | `tag`, and `allocated`: whether its address is straight from `malloc()` |
#' | `S4Instance` | `className`, `slots` |
#' | `REnvironment`, `RFunction`, `RCall`, `RSymbol`, `RPairlist`, `RInternal` | `type` |
#' | `SameRTypeAs` | `param` and `as`: the name and `Argument` of that parameter; `isArgument` |
#' | `RUnion` | Its members, which are its unnamed elements. With none, the routine never returns |
#' | `ANY` | `reason`, `file`, `line` |
#' | `Unknown`, `RGlobalVariable` | Kinds of `ANY`: `name`, of the bodiless routine or variable |
#'
#' `isArgument` says that a value is the argument itself, and not only of its type.
#'
#' Any type can have `names`, `class` and other `attributes`. In `names` and `class`, `NA` is an
#' entry that is not known.
#'
#' A size is a number, `NA` if it is not known, or an R call over `length(p)`, `nrow(p)`,
#' `ncol(p)` and `p[[i]]`, where `p` is a parameter or an element of one, and `i` may be a name.
#' As in C, `p[[i]]` is without its fraction, and a vector without dimensions has one column.
#'
#' @param type An inferred type.
#' @return A list with one list per possibility. A field that is absent claims nothing.
#'
#' | Field | Meaning |
#' |---|---|
#' | `type` | `"REALSXP"`, `"VECSXP"`, `"NILSXP"` and so on, or `"ANY"` |
#' | `typeOf` | The name of the parameter whose type it has |
#' | `length`, `dim` | A size, and a list of sizes |
#' | `names`, `class` | Character vectors |
#' | `elements` | For a list: the alternatives of each element |
#' | `use` | For a parameter: `"required"`, `"conditional"` or `"coerced"` |
#' @examples
#' module <- compileToIR(system.file("examples", "convolve.c", package = "llvmr"))
#' type <- compReturnType(findDotCallRoutines(module)[[1]])
#' type
#' str(alternatives(type))
#' @aliases RType
#' @export
alternatives <- function(type) {
  if (!inherits(type, "RType")) abortArgument("type", "an inferred type", type)
  lapply(membersOf(type), plainType)
}

membersOf <- function(type) {
  if (!inherits(type, "RUnion")) {
    return(list(type))
  }
  members <- unclass(type)
  unname(if (is.null(names(members))) members else members[!nzchar(names(members))])
}

plainType <- function(type) {
  length <- type[["length"]]
  withoutNull(list(
    type = if (inherits(type, "RNULL")) {
      "NILSXP"
    } else if (is.character(type[["type"]])) {
      type[["type"]]
    } else {
      "ANY"
    },
    typeOf = type[["param"]],
    length = if (inherits(type, "RNULL")) 0 else if (isKnownSize(length)) length,
    dim = unname(type[["dims"]]),
    names = type[["names"]],
    class = type[["class"]],
    elements = if (length(type[["els"]]) > 0L) lapply(type[["els"]], alternatives),
    use = type[["use"]]
  ))
}

withoutNull <- function(fields) fields[!vapply(fields, is.null, NA)]

isKnownSize <- function(size) !is.null(size) && !identical(size, NA)

# What R calls each internal type, and the class of its description.
typeLabels <- c(
  NILSXP = "NULL", SYMSXP = "symbol", LISTSXP = "pairlist", CLOSXP = "closure",
  ENVSXP = "environment", PROMSXP = "promise", LANGSXP = "call", SPECIALSXP = "special",
  BUILTINSXP = "builtin", CHARSXP = "char", LGLSXP = "logical", INTSXP = "integer",
  REALSXP = "numeric", CPLXSXP = "complex", STRSXP = "character", DOTSXP = "...", VECSXP = "list",
  EXPRSXP = "expression", BCODESXP = "bytecode", EXTPTRSXP = "externalptr", WEAKREFSXP = "weakref",
  RAWSXP = "raw", S4SXP = "S4"
)
atomicTypes <- c("LGLSXP", "INTSXP", "REALSXP", "CPLXSXP", "STRSXP", "RAWSXP")
listTypes <- c("VECSXP", "EXPRSXP")
otherClasses <- c(
  NILSXP = "RNULL", SYMSXP = "RSymbol", LISTSXP = "RPairlist", DOTSXP = "RPairlist",
  CLOSXP = "RFunction", SPECIALSXP = "RFunction", BUILTINSXP = "RFunction", LANGSXP = "RCall",
  ENVSXP = "REnvironment", EXTPTRSXP = "RExternalPtr", S4SXP = "S4Instance"
)

newType <- function(fields, class) `class<-`(withoutNull(fields), c(class, "RType"))

unionOf <- function(members) {
  if (length(members) == 1L) members[[1L]] else newType(members, "RUnion")
}

anyType <- function(reason, file = NULL, line = NULL, name = NULL, class = NULL) {
  if (!is.null(line) && !is.na(line)) reason <- paste0(reason, " (", file, ":", line, ")")
  newType(list(reason = reason, file = file, line = line, name = name), c(class, "ANY"))
}

# How results speak of a routine's parameters. Without `handles`, they can be saved.
parameterScope <- function(fun, handles = TRUE, names = base::names(fun)) {
  checkClass(fun, "Function")
  names[!nzchar(names)] <- paste0("var", which(!nzchar(names)))
  symbols <- `names<-`(lapply(names, as.name), sprintf("p%d", seq_along(names)))
  list(names = names, symbols = symbols, arguments = if (handles) fun[])
}

# The analysis writes sizes as R code in which the parameters are p1, p2 and so on.
asSize <- function(code, scope) {
  if (is.null(code) || is.na(code)) {
    return(NA)
  }
  size <- str2lang(code)
  if (is.numeric(size) && size <= .Machine$integer.max) {
    as.integer(size)
  } else {
    do.call(substitute, list(size, scope$symbols))
  }
}

# One type from the possibilities that the analysis found.
asType <- function(shapes, scope) unionOf(lapply(shapes, shapeType, scope))

shapeType <- function(shape, scope) {
  if (identical(shape$types, "NILSXP")) {
    return(newType(list("NULL"), "RNULL"))
  }
  class <- shapeClass(shape)
  attributes <- if (length(shape$attributes) > 0L) lapply(shape$attributes, asType, scope)
  isInstance <- identical(class, "S4Instance")
  fields <- c(
    typeFields(shape, scope),
    sizeFields(shape, scope, class),
    list(
      names = shape$names, class = shape$class, attributes = if (!isInstance) attributes,
      value = if (identical(shape$types, "LGLSXP") && !is.null(shape$value)) {
        as.logical(shape$value)
      } else {
        unlist(shape$value)
      }
    ),
    if (isInstance) {
      list(className = c(shape$class, NA_character_)[[1L]], slots = as.list(attributes))
    },
    if (!is.null(shape$allocated)) {
      list(tag = c(shape$tag, NA_character_)[[1L]], allocated = shape$allocated)
    }
  )
  `attr<-`(newType(fields, class), "RClassLabels", shape$class)
}

shapeClass <- function(shape) {
  if (!is.null(shape$why)) {
    return(c(shape$why$class, "ANY"))
  }
  types <- shape$types
  class <- if (!is.null(shape$dim)) {
    if (length(shape$dim) == 2L) "RMatrix" else "RArray"
  } else if (identical(shape$length, "1") && all(types %in% atomicTypes)) {
    c(if (!is.null(shape$value)) "Constant", "RScalar", "RVector")
  } else if (all(types %in% c(atomicTypes, listTypes)) ||
    (length(types) > 1L && !shape$isArgument)) {
    "RVector"
  } else if (length(types) == 1L) {
    if (types %in% names(otherClasses)) otherClasses[[types]] else "RInternal"
  }
  c(class, if (!is.null(shape$typeOf)) "SameRTypeAs")
}

typeFields <- function(shape, scope) {
  if (!is.null(shape$why)) {
    return(unclass(do.call(anyType, shape$why)))
  }
  if (is.null(shape$typeOf)) {
    return(list(type = shape$types))
  }
  twin <- list(param = scope$names[[shape$typeOf]], as = scope$arguments[[shape$typeOf]])
  type <- if (length(shape$types) == 1L) {
    shape$types
  } else {
    structure(list(of = newType(twin, "SameRTypeAs")), class = "TypeOf")
  }
  c(list(type = type), twin, list(isArgument = shape$isArgument))
}

sizeFields <- function(shape, scope, class) {
  dims <- if (!is.null(shape$dim)) lapply(shape$dim, asSize, scope)
  if (length(dims) == 2L) names(dims) <- c("nrow", "ncol")
  isSized <- !is.null(shape$length) || "RVector" %in% class
  isList <- all(shape$types %in% listTypes)
  list(
    length = if (isSized) asSize(shape$length, scope),
    dims = dims,
    els = if (isList) lapply(shape$elements, asType, scope),
    elNames = if (isList) if (is.null(shape$names)) character() else list(shape$names),
    each = if (length(shape$each) > 0L) asType(shape$each, scope)
  )
}

# The type of a parameter, with all else that is known of it.
parameterType <- function(account, scope, place) {
  length <- asSize(account$length, scope)
  member <- function(type, use) {
    shape <- list(types = type, isArgument = FALSE)
    class <- shapeClass(shape)
    if (account$scalar && type %in% atomicTypes) class <- c("RScalar", class)
    isVector <- "RVector" %in% class
    newType(list(type = type, use = use, length = if (isVector) length), class)
  }
  type <- if (length(account$types) == 0L) {
    anyType("no use of it depends on its type", place$file, place$line)
  } else {
    unionOf(unname(Map(member, account$types, account$demands)))
  }
  details <- list(
    scalar = account$scalar, matrix = account$matrix, fields = account$fields,
    values = if (length(account$strings) > 0L) account$strings else account$integers,
    sameLengthAs = scope$names[account$sameLengthAs], writes = account$writes,
    uses = singleUses(account$uses)
  )
  `class<-`(c(unclass(type), details), class(type))
}

# One item for each call that uses a parameter, with the most telling thing that the call does.
singleUses <- function(uses) {
  rows <- order(
    uses$position, match(uses$kind, c("needs", "coerces", "matrix")), lengths(uses$types),
    na.last = TRUE
  )
  rows <- rows[!is.na(uses$position[rows]) & !duplicated(uses$position[rows])]
  describe <- function(row) {
    types <- uses$types[[row]]
    type <- switch(uses$kind[[row]],
      needs = if (length(types) > 3L) {
        c("SEXP", "Vector")
      } else {
        c(setdiff(types, "LGLSXP"), types)[[1L]]
      },
      coerces = c(types, if (startsWith(uses$routine[[row]], "Rf_as")) "Scalar"),
      matrix = "RMatrix",
      "???"
    )
    list(type = type, routine = uses$routine[[row]], line = uses$line[[row]])
  }
  `names<-`(lapply(rows, describe), if (!anyNA(uses$text[rows])) uses$text[rows])
}
