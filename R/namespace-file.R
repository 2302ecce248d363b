# What a package's NAMESPACE file says. It is read, and none of it is run.

# The directives, also those under an `if`, in a list that is named by their kind.
namespaceDirectives <- function(root) {
  waiting <- tryCatch(
    as.list(suppressWarnings(str2expression(readTextLines(file.path(root, "NAMESPACE"))))),
    error = function(problem) list()
  )
  directives <- list()
  while (length(waiting) > 0L) {
    calls <- Filter(is.call, waiting)
    names(calls) <- vapply(calls, function(call) as.character(call[[1L]])[[1L]], "")
    isGroup <- names(calls) %in% c("if", "{")
    directives <- c(directives, calls[!isGroup])
    waiting <- unlist(lapply(unname(calls[isGroup]), as.list), recursive = FALSE)
  }
  directives
}

# For each directive of this kind, its arguments as strings.
directiveArguments <- function(directives, kind) {
  lapply(unname(directives[names(directives) == kind]), function(call) as.character(call)[-1L])
}

# What useDynLib() defines: `symbols`, the routines that it lists, named by their R variable, and
# `fixes`, the prefix and suffix of the variables for registered routines.
nativeSymbols <- function(directives) {
  symbols <- character()
  fixes <- NULL
  for (directive in directives[names(directives) == "useDynLib"]) {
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

# `candidates` are the names that exportPattern() chooses from.
exportedNames <- function(directives, candidates) {
  matching <- function(pattern) {
    tryCatch(suppressWarnings(grep(pattern, candidates, value = TRUE)), error = function(e) NULL)
  }
  patterns <- unlist(directiveArguments(directives, "exportPattern"))
  unlist(c(directiveArguments(directives, "export"), lapply(patterns, matching)))
}

# The generic function of each S3 method, named by the method.
registeredMethods <- function(directives) {
  methods <- Filter(function(words) length(words) > 1L, directiveArguments(directives, "S3method"))
  generics <- sub(".*::", "", vapply(methods, `[[`, "", 1L))
  name <- function(words, generic) c(words, paste0(generic, ".", words[[2L]]))[[3L]]
  stats::setNames(generics, unlist(Map(name, methods, generics)))
}

# The imports that may hide a function of R's own.
importedNames <- function(directives) {
  imports <- directiveArguments(directives, "importFrom")
  isForeign <- function(words) !words[1L] %in% c("base", "stats", "utils", "methods")
  unlist(lapply(Filter(isForeign, imports), `[`, -1L))
}
