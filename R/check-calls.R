# Finding the calls into native code in a package's R code.

# `calls` has a list for each call, as describeNativeCall() gives it, and `deadCalls` the same for
# those that can never run. `skipped` has the files that do not parse.
readNativeCalls <- function(build) {
  folders <- if (build$package) file.path(build$root, c("R", "R/unix")) else character()
  paths <- list.files(folders, "\\.[RrSsq]$", full.names = TRUE)
  code <- lapply(paths, readTextLines)
  names(code) <- relativePath(paths, build$root)
  mentioned <- vapply(code, function(lines) any(grepl("\\.(Call|External|C) *\\(", lines)), NA)
  sites <- lapply(code[mentioned], function(lines) tryCatch(callSites(lines), error = identity))
  failed <- vapply(sites, inherits, NA, "error")
  problems <- vapply(sites[failed], conditionMessage, "")
  skipped <- skippedFiles(names(problems), "failed", problems)
  sites <- sites[!failed]

  scope <- c(nativeSymbols(build$root), list(
    package = build$name,
    variables = c(assignedNames(unlist(code)), unlist(lapply(sites, `[[`, "variables")))
  ))
  described <- function(isDead) {
    calls <- lapply(names(sites), function(file) {
      chosen <- sites[[file]]$isDead == isDead
      describe <- function(call, line) describeNativeCall(call, file, line, scope)
      Map(describe, sites[[file]]$calls[chosen], sites[[file]]$lines[chosen])
    })
    Filter(length, unlist(calls, recursive = FALSE))
  }
  list(calls = described(FALSE), deadCalls = described(TRUE), skipped = skipped)
}

callSites <- function(lines) {
  withr::local_options(keep.parse.data = TRUE)
  tokens <- utils::getParseData(suppressWarnings(parse(text = lines, keep.source = TRUE)))
  parentOf <- function(ids) tokens$parent[match(ids, tokens$id)]
  heads <- tokens$token == "SYMBOL_FUNCTION_CALL" & tokens$text %in% c(".Call", ".External", ".C")
  ids <- parentOf(tokens$parent[heads])
  # A pipe adds an argument.
  ids <- ids[!parentOf(ids) %in% tokens$parent[tokens$token %in% c("PIPE", "SPECIAL")]]
  sites <- tokens[match(ids, tokens$id), ]
  list(
    calls = lapply(ids, function(id) str2lang(utils::getParseText(sites, id))),
    lines = sites$line1,
    isDead = isDeadCode(ids, tokens),
    variables = c(
      tokens$text[tokens$token == "SYMBOL_FORMALS"],
      tokens$text[which(tokens$token == "IN") - 1L]
    )
  )
}

assignedNames <- function(lines) {
  target <- "[\\w.]++(?=[\"'`]?\\s*(<<?-|=[^=]))|(?<=assign\\([\"'])[\\w.]+"
  # Matching is several times faster on one ASCII string.
  code <- iconv(paste(lines, collapse = "\n"), "UTF-8", "ASCII", sub = "?")
  unique(regmatches(code, gregexpr(target, code, perl = TRUE))[[1L]])
}

# What useDynLib() defines: `symbols`, the routines that it lists, named by their R variable, and
# `fixes`, the prefix and suffix of the variables for registered routines.
nativeSymbols <- function(root) {
  directives <- tryCatch(
    suppressWarnings(str2expression(readTextLines(file.path(root, "NAMESPACE")))),
    error = function(problem) expression()
  )
  symbols <- character()
  fixes <- NULL
  for (directive in findCalls(as.list(directives), "useDynLib")) {
    arguments <- as.list(directive)[-(1:2)]
    labels <- allNames(arguments)
    affixes <- arguments[[".fixes"]]
    affixes <- c(as.character(if (is.call(affixes)) as.list(affixes)[-1L] else affixes), "", "")
    listed <- !labels %in% c(".fixes", ".registration")
    routines <- as.character(arguments[listed])
    variables <- ifelse(nzchar(labels[listed]), labels[listed], routines)
    symbols[c(variables, sprintf("%s%s%s", affixes[[1L]], variables, affixes[[2L]]))] <- routines
    if (".registration" %in% labels) fixes <- affixes[1:2]
  }
  list(symbols = symbols, fixes = fixes)
}

findCalls <- function(expressions, name) {
  unlist(lapply(Filter(is.call, expressions), function(call) {
    if (identical(call[[1L]], as.name(name))) list(call) else findCalls(as.list(call), name)
  }))
}

# NULL if the routine is chosen at run time or is another package's. `types` has the evident type
# of each argument or "", or is NULL if `...` may add more.
describeNativeCall <- function(call, file, line, scope) {
  arguments <- as.list(call)[-1L]
  package <- arguments[["PACKAGE"]]
  interface <- utils::tail(as.character(call[[1L]]), 1L)
  controls <- c("PACKAGE", if (interface == ".C") c("NAOK", "DUP", "ENCODING"))
  arguments <- arguments[!allNames(arguments) %in% controls]
  if (length(arguments) == 0L || (is.character(package) && package != scope$package)) {
    return(NULL)
  }
  routine <- routineName(arguments[[1L]], scope)
  if (is.null(routine)) {
    return(NULL)
  }
  arguments <- arguments[-1L]
  counted <- !any(vapply(arguments, identical, NA, quote(...)))
  list(
    interface = interface,
    routine = routine,
    types = if (counted) vapply(arguments, evidentType, ""),
    file = file,
    line = line
  )
}

routineName <- function(target, scope) {
  if (is.character(target)) {
    return(target)
  }
  name <- if (is.name(target)) as.character(target) else ""
  if (name %in% names(scope$symbols)) {
    return(scope$symbols[[name]])
  }
  fixes <- c(scope$fixes, "", "")
  if (!nzchar(name) || name %in% scope$variables || is.null(scope$fixes)) {
    NULL
  } else if (startsWith(name, fixes[[1L]]) && endsWith(name, fixes[[2L]])) {
    substr(name, nchar(fixes[[1L]]) + 1L, nchar(name) - nchar(fixes[[2L]]))
  } else {
    NULL
  }
}

# The SEXPTYPE of an expression's value where its text leaves no doubt, or else "".
evidentType <- function(expression) {
  if (!is.language(expression)) {
    return(switch(typeof(expression),
      "NULL" = "NILSXP", logical = "LGLSXP", integer = "INTSXP", double = "REALSXP",
      complex = "CPLXSXP", character = "STRSXP", ""
    ))
  }
  if (!is.call(expression) || !is.name(expression[[1L]])) {
    return("")
  }
  name <- as.character(expression[[1L]])
  if (name %in% c("(", "c", "-") && length(expression) > 1L) {
    types <- unique(vapply(as.list(expression)[-1L], evidentType, ""))
    kept <- length(types) == 1L && (name == "(" || types %in% c("INTSXP", "REALSXP"))
    return(if (kept) types else "")
  }
  if (name == ":" && length(expression) == 3L) {
    from <- expression[[2L]]
    return(if (is.numeric(from) && isTRUE(from == trunc(from))) "INTSXP" else "")
  }
  c(names(Filter(function(makers) name %in% makers, typeMakers)), "")[[1L]]
}

typeMakers <- list(
  LGLSXP = c("as.logical", "logical", "isTRUE", "isFALSE", "is.null", "&&", "||"),
  INTSXP = c("as.integer", "integer", "nchar", "length", "seq_len", "seq_along", "which"),
  REALSXP = c("as.double", "as.numeric", "double", "numeric"),
  CPLXSXP = c("as.complex", "complex"),
  STRSXP = c("as.character", "character", "paste", "paste0", "sprintf"),
  RAWSXP = c("as.raw", "raw", "charToRaw"),
  VECSXP = c("list", "lapply"),
  CLOSXP = "function"
)
