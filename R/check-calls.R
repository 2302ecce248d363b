# Reading a package's R code. The Rust core follows it, and takes the elements of these lists by
# position.

# The `routine` and `interface` of each call that spells out its routine, even in dead code.
readNativeCalls <- function(build) {
  native(.Call(C_named_calls, readRCode(build)$parsed))
}

# `parsed` is for the Rust core, and `skipped` has the files that do not parse.
readRCode <- function(build) {
  folders <- if (build$package) file.path(build$root, c("R", "R/unix")) else character()
  paths <- list.files(folders, rFilePattern, full.names = TRUE)
  names <- relativePath(paths, build$root)
  attempt <- function(path, name) tryCatch(parsedFile(path, name), error = identity)
  files <- Map(attempt, paths, names)
  failed <- vapply(files, inherits, NA, "error")
  problems <- vapply(unname(files[failed]), conditionMessage, "")
  files <- files[!failed]
  list(
    parsed = list(files = files, namespace = namespaceOf(build, files), complete = !any(failed)),
    skipped = skippedFiles(names[failed], "failed", problems)
  )
}

parsedFile <- function(path, name) {
  withr::local_options(keep.parse.data = TRUE)
  code <- suppressWarnings(parse(text = c(readTextLines(path), ""), keep.source = TRUE))
  tokens <- utils::getParseData(code)
  isCode <- !tokens$token %in% c("COMMENT", "LINE_DIRECTIVE")
  c(name = name, lapply(tokens[c("id", "parent", "line1", "token", "text")], `[`, isCode))
}

namespaceOf <- function(build, files) {
  directives <- namespaceDirectives(build$root)
  dynLib <- nativeSymbols(directives)
  methods <- registeredMethods(directives)
  topLevelNames <- function(file) {
    statements <- file$id[file$parent == 0L]
    operands <- file$id[file$parent %in% statements]
    gsub("^[`'\"]|[`'\"]$", "", file$text[file$parent %in% operands & nzchar(file$text)])
  }
  list(
    package = build$name,
    variables = names(dynLib$symbols), routines = dynLib$symbols, fixes = dynLib$fixes,
    exports = exportedNames(directives, unique(unlist(lapply(files, topLevelNames), FALSE, FALSE))),
    methods = names(methods), generics = methods,
    imports = importedNames(directives)
  )
}
