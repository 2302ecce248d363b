# Inferred types as short lines of text.

#' @export
format.RType <- function(x, ...) {
  members <- membersOf(x)
  if (length(members) == 0L) {
    return("never returns")
  }
  text <- paste(memberLines(members), collapse = " | ")
  text <- sub("closure | special | builtin", "function", text, fixed = TRUE)
  notes <- parameterNotes(x)
  if (length(notes) == 0L) text else paste0(text, " {", paste(notes, collapse = "; "), "}")
}

#' @export
print.RType <- function(x, ...) {
  writeLines(c(format(x), sprintf("ANY: %s", unknownReasons(x))))
  invisible(x)
}

# Many sizes say little beside a possibility of any size, which then stands for them.
memberLines <- function(members) {
  lines <- vapply(members, formatMember, "")
  if (length(lines) > 3L) {
    unsized <- vapply(members, function(member) formatMember(withoutSize(member)), "")
    isCovered <- unsized %in% lines & table(unsized)[unsized] > 3L
    lines[isCovered] <- unsized[isCovered]
  }
  unique(lines)
}

withoutSize <- function(type) {
  if (!is.null(type[["length"]])) type[["length"]] <- NA
  if (!is.null(type[["dims"]])) type[["dims"]][] <- NA
  type
}

unknownReasons <- function(type) {
  unique(unlist(lapply(membersOf(type), `[[`, "reason")))
}

formatMember <- function(type) {
  if (inherits(type, "RNULL")) {
    return("NULL")
  }
  if (!is.null(type[["use"]])) {
    label <- typeLabels[[type[["type"]]]]
    return(
      switch(
        type[["use"]], required = label, conditional = paste0(label, "?"),
        coerced = paste0("as.", label)
      )
    )
  }
  class <- if (!inherits(type, "S4Instance")) type[["class"]]
  paste0(formatValue(type), if (!is.null(class)) paste0(" <", toString(plainText(class)), ">"))
}

formatValue <- function(type) {
  label <- if (isTRUE(type[["isArgument"]])) {
    plainText(type[["param"]])
  } else if (!is.null(type[["param"]])) {
    paste0("typeof(", plainText(type[["param"]]), ")")
  } else if (inherits(type, "ANY")) {
    "ANY"
  } else {
    typeLabels[[type[["type"]]]]
  }
  named <- c(type[["className"]], type[["tag"]], if (inherits(type, "RSymbol")) type[["value"]])
  if (length(named) > 0L) {
    if (is.na(named)) label else paste0(label, "<", plainText(named), ">")
  } else if (!is.null(type[["dims"]])) {
    paste0(
      label, if (length(type[["dims"]]) == 2L) " matrix" else " array", formatSizes(type[["dims"]])
    )
  } else if (inherits(type, "Constant")) {
    deparse1(type[["value"]])
  } else if (length(type[["els"]]) > 0L) {
    names <- c(
      plainText(type[["names"]]), character(length(type[["els"]]))
    )[seq_along(type[["els"]])]
    paste0(
      label, "(",
      toString(paste0(names, ifelse(nzchar(names), " = ", ""), vapply(type[["els"]], format, ""))),
      ")"
    )
  } else {
    paste0(label, formatLength(type), formatEach(type[["each"]]))
  }
}

formatLength <- function(type) {
  length <- type[["length"]]
  isOwn <- isTRUE(type[["isArgument"]]) &&
    identical(length, call("length", as.name(type[["param"]])))
  if (isKnownSize(length) && !isOwn) formatSizes(list(length))
}

# An element that the routine may leave unset is NULL, which goes without saying.
formatEach <- function(each) {
  members <- Filter(
    function(member) !inherits(member, "RNULL"), if (!is.null(each)) membersOf(each)
  )
  if (length(members) > 0L && !any(vapply(members, inherits, NA, "ANY"))) {
    paste0(" of (", format(each), ")")
  }
}

formatSizes <- function(sizes) {
  text <- vapply(
    sizes,
    function(size) if (isKnownSize(size)) deparse1(size, control = NULL, backtick = TRUE) else "?",
    ""
  )
  paste0("[", toString(text), "]")
}

# Names from the user's code, with control characters escaped.
plainText <- function(text) ifelse(is.na(text), "?", encodeString(as.character(text)))

parameterNotes <- function(type) {
  values <- type[["values"]]
  if (is.character(values)) values <- encodeString(values, quote = "\"")
  c(
    if (isTRUE(type[["scalar"]])) "scalar",
    if (isTRUE(type[["matrix"]])) "matrix",
    if (length(type[["sameLengthAs"]]) > 0L) {
      paste("as long as", toString(plainText(type[["sameLengthAs"]])))
    },
    if (length(type[["fields"]]) > 0L) toString(paste0("$", plainText(type[["fields"]]))),
    if (length(values) > 1L || (is.character(values) && length(values) > 0L)) toString(values),
    if (isTRUE(type[["writes"]])) "written"
  )
}
