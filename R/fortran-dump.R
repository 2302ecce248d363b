# Reads what gfortran prints for -fdump-tree-original-lineno and -fdump-fortran-global: each routine
# in a language much like C, and then the external names. -fc-prototypes-external would be C
# itself, but it crashes at ENTRY and at alternate returns, and gfortran 12's has no calls and
# fails at a subroutine that is passed as an argument.

# A list of views, as from newFortranView(), of the Fortran file `source`.
readFortranDump <- function(path, source, root) {
  lines <- gsub('"(\\\\.|[^"\\\\])*+"', '""', readTextLines(path), perl = TRUE)
  symbols <- externalSymbols(lines)
  locate <- dumpLocator(lines, source, root)
  lines <- gsub(dumpLocation, "", lines, perl = TRUE)
  lines <- gsub("\\(kind=(\\d+)\\)| restrict", "\\1", lines, perl = TRUE)

  code <- fortranCode(source, root)
  showsCommons <- hasPlainCommons(code)

  heads <- capturesOf("^(?!__attribute__)(\\w.*?) ([\\w$.]+) \\((.*)\\)$", lines)
  routines <- heads$groups[, 2L]
  ends <- c(heads$at[-1L] - 1L, length(lines))
  views <- lapply(seq_along(routines), function(index) {
    start <- heads$at[[index]]
    name <- routines[[index]]
    params <- dumpParameters(heads$groups[index, 3L])
    body <- lines[start:ends[[index]]]
    definition <- if (name %in% names(symbols)) {
      isLength <- startsWith(names(params), "_") & params == "integer8"
      types <- dumpCType(params, isStorage = !names(params) %in% dereferencedNames(body))
      list(newFortranView(
        symbols[[name]], locate(start + 1L, name),
        defined = TRUE, result = dumpCType(heads$groups[index, 1L]),
        params = stats::setNames(types, names(params))[!isLength],
        lengths = sum(isLength)
      ))
    }
    callees <- symbols[!names(symbols) %in% c(routines, names(params))]
    locateInBody <- function(at, name) locate(start + at - 1L, name)
    commons <- if (showsCommons) dumpCommons(body, commonLocator(code, source))
    c(definition, dumpCalls(body, params, callees, locateInBody), commons)
  })
  unique(unlist(views, recursive = FALSE))
}

# The lines that match, `at`, and a matrix of their `groups`.
capturesOf <- function(pattern, lines) {
  found <- regexpr(pattern, lines, perl = TRUE)
  at <- which(found > 0L)
  list(at = at, groups = capturedText(lines[at], found, at))
}

capturedText <- function(text, found, rows = seq_along(found)) {
  starts <- attr(found, "capture.start")[rows, , drop = FALSE]
  ends <- starts + attr(found, "capture.length")[rows, , drop = FALSE] - 1L
  matrix(substr(rep_len(text, length(starts)), starts, ends), ncol = ncol(starts))
}

# Linker symbols, named as the routines are in Fortran. Of a module's routines, only those with
# bind(C) are among them.
externalSymbols <- function(lines) {
  entry <- "^name=([\\w$]+)(?:, sym_name=([\\w$]+))?(?:.*binding_label=([\\w$]+))?"
  groups <- capturesOf(entry, lines)$groups
  groups <- groups[order(!nzchar(groups[, 3L])), , drop = FALSE]
  isBound <- nzchar(groups[, 3L])
  symbols <- stats::setNames(
    ifelse(isBound, groups[, 3L], paste0(groups[, 1L], "_")),
    ifelse(isBound & nzchar(groups[, 2L]), groups[, 2L], groups[, 1L])
  )
  symbols[!duplicated(names(symbols))]
}

dumpLocation <- "\\[([^][]+):(\\d+):\\d+(?: discrim \\d+)?\\] "

# A function that gives the `file` and `line` of the statement at a line of the dump.
dumpLocator <- function(lines, source, root) {
  marks <- capturesOf(dumpLocation, lines)
  files <- marks$groups[, 1L]
  isIncluded <- basename(files) != basename(source)
  isNear <- isIncluded & !startsWith(files, "/")
  files[isNear] <- file.path(dirname(source), files[isNear])
  files[!isIncluded] <- source
  code <- sapply(unique(files), fortranCode, root, simplify = FALSE)
  function(at, name) {
    mark <- findInterval(at - 1L, marks$at) + 1L
    if (mark > length(files)) {
      return(list(file = source, line = NA_integer_))
    }
    # The dump may give the last line of a statement that is continued.
    last <- as.integer(marks$groups[mark, 2L])
    above <- last:max(1L, last - mostContinuations)
    named <- grepl(paste0("\\b\\Q", name, "\\E\\b"), code[[files[[mark]]]][above], perl = TRUE)
    list(file = files[[mark]], line = c(above[named], last)[[1L]])
  }
}

# In the Fortran standard.
mostContinuations <- 255L

# The lines of a Fortran file in lower case, without comments.
fortranCode <- function(file, root) {
  path <- sourcePath(file, root)
  lines <- if (utils::file_test("-f", path)) sub("!.*", "", tolower(readTextLines(path)))
  if (grepl("\\.f$", file, ignore.case = TRUE)) lines[grepl("^[c*]", lines)] <- ""
  as.character(lines)
}

# Splits at the commas that are in no brackets.
splitDumpList <- function(text) {
  nested <- "([(\\[{](?:[^][(){}]++|(?1))*[])}])(*SKIP)(*FAIL)|, "
  strsplit(text, nested, perl = TRUE)[[1L]]
}

# The dump's types, named by parameter.
dumpParameters <- function(text) {
  params <- splitDumpList(text)
  stats::setNames(sub(" [^ ]+$", "", params), sub(".* ", "", params))
}

dereferencedNames <- function(lines) {
  text <- paste(lines, collapse = "\n")
  regmatches(text, gregexpr("(?<=\\*)[\\w$]+", text, perl = TRUE))[[1L]]
}

fortranScalars <- c(
  void = "void", real4 = "float", real8 = "double", complex4 = "float _Complex",
  complex8 = "Rcomplex", character1 = "char", integer1 = "signed char", integer2 = "short",
  integer4 = "int", integer8 = "long long", logical1 = "_Bool", logical2 = "short",
  logical4 = "int", logical8 = "long long"
)

# "real8[0:] *" and "real8 &" are "double *".
dumpCType <- function(types, isStorage = FALSE) {
  scalars <- unname(fortranScalars[sub("(\\[.*\\])?( [*&])?$", "", types)])
  isPointer <- grepl("[*&]", types)
  isArray <- isStorage & isPointer & !scalars %in% c(NA, "char")
  scalars[is.na(scalars)] <- ifelse(isPointer, "void", "")[is.na(scalars)]
  paste0(scalars, ifelse(isArray, "[]", ifelse(isPointer, " *", "")))
}

# The calls of `callees` in the `lines` of one routine.
dumpCalls <- function(lines, params, callees, locate) {
  heads <- gregexpr("(?<![\\w$.>])[a-z][\\w$]*+(?= \\()", lines, perl = TRUE)
  sites <- data.frame(
    at = rep(seq_along(lines), lengths(heads)), start = unlist(heads),
    length = unlist(lapply(heads, attr, "match.length"))
  )
  sites$name <- substring(lines[sites$at], sites$start, sites$start + sites$length - 1L)
  sites <- sites[sites$name %in% names(callees), ]
  variables <- if (nrow(sites) > 0L) dumpVariables(lines, params)
  describe <- function(at, start, name) {
    before <- trimws(substring(lines[[at]], 1L, start - 1L))
    rest <- substring(lines[[at]], start + nchar(name) + 1L)
    call <- capturesOf("^(\\(((?:[^()]++|(?1))*)\\))(;$)?", rest)$groups
    if (nrow(call) == 0L) {
      return(NULL)
    }
    isLast <- nzchar(call[, 3L])
    target <- if (isLast && endsWith(before, " =")) variables[sub(" =$", "", before)] else NA
    conversion <- regmatches(before, regexpr("(?<=\\()real\\d(?=\\)$)", before, perl = TRUE))
    types <- dumpArgumentTypes(splitDumpList(call[, 2L]), variables)
    newFortranView(
      callees[[name]], locate(at, name),
      defined = FALSE, result = if (isLast && before == "") "void" else dumpCType(target),
      params = dumpCType(types, isStorage = grepl("]", types, fixed = TRUE)),
      converted = dumpCType(c(conversion, NA)[[1L]])
    )
  }
  Filter(length, unname(Map(describe, sites$at, sites$start, sites$name)))
}

# The dump's types, named by variable. A name that two blocks use differently is left out.
dumpVariables <- function(lines, params) {
  declaration <- paste0(
    "^ +(?:static )?((?:real|integer|logical|complex|character)\\d+(?:\\[.*?\\])?(?: [*&])*) ",
    "([\\w$.]+)(\\[.*?\\])?(?: = .*| \\[value-expr.*)?;$"
  )
  groups <- capturesOf(declaration, lines)$groups
  types <- c(params, stats::setNames(paste0(groups[, 1L], groups[, 3L]), groups[, 2L]))
  types <- types[!duplicated(paste(names(types), types))]
  types[!names(types) %in% names(types)[duplicated(names(types))]]
}

# The dump's type of each argument, or NA.
dumpArgumentTypes <- function(arguments, variables) {
  types <- unname(variables[arguments])
  types[startsWith(arguments, "&")] <- "void *"
  types[startsWith(arguments, '&""')] <- "character1 *"

  cast <- capturesOf("^\\((\\w+(?:\\[[^]]*\\])? \\*)\\) ", arguments)
  types[cast$at] <- cast$groups[, 1L]

  # &x, &x[i] or &(*x)[i]
  address <- capturesOf("^&(?:\\(\\*)?([\\w$.]+)\\)?(\\[(?:[^][]++|(?2))*\\])*$", arguments)
  held <- variables[address$groups[, 1L]]
  isKnown <- !is.na(held) & (!grepl("[*&]$", held) | nzchar(address$groups[, 2L]))
  types[address$at[isKnown]] <- paste(sub(" [*&]$", "", held[isKnown]), "*")
  types
}
