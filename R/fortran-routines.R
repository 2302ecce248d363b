# The interfaces of a package's Fortran routines, from the C prototypes that its compiler prints.

# The routines that the Fortran files define, named by linker symbol. Each has `file`, `line` (or
# NA), and `params`: C types such as "double *", named by parameter, without the hidden lengths of
# strings. A routine whose interface the compiler could not print is left out.
fortranRoutines <- function(build) {
  routines <- Filter(function(prototype) prototype$defined, fortranPrototypes(build))
  names(routines) <- vapply(routines, `[[`, "", "symbol")
  lapply(routines[!duplicated(names(routines))], `[`, c("file", "line", "params"))
}

lastFortran <- new.env(parent = emptyenv())

# As above, with the routines that are only declared, and also `symbol`, `defined`, `result` and
# `lengths`, the number of hidden parameters.
fortranPrototypes <- function(build) {
  units <- build$units[!is.na(build$units$prototypes), ]
  paths <- vapply(units$source, sourcePath, "", build$root, USE.NAMES = FALSE)
  key <- list(units$source, unname(tools::md5sum(c(character(), paths, units$prototypes))))
  if (!identical(lastFortran$key, key)) {
    prototypes <- Map(readPrototypes, units$prototypes, units$source, paths)
    lastFortran$prototypes <- c(list(), unlist(unname(prototypes), recursive = FALSE))
    lastFortran$key <- key
  }
  lastFortran$prototypes
}

# The header is often no valid C: a parameter may be called `int`, and a prototype breaks off at
# an argument that C has no type for. So the whole prototypes are picked out of it.
readPrototypes <- function(header, file, path) {
  text <- paste(readTextLines(header), collapse = "\n")
  text <- gsub("/\\* Cannot convert.*?\\*/", "\n", text, perl = TRUE)
  text <- gsub("(?s)/\\*.*?\\*/", "", text, perl = TRUE)
  text <- gsub("\\w+ \\(\\*(\\w+)\\) *\\(\\)", "void *\\1", text, perl = TRUE)
  lines <- strsplit(text, "\n", fixed = TRUE)[[1L]]
  parts <- regmatches(lines, regexec("^([\\w *]+?) *([\\w$]+) \\(([^()]*)\\);", lines, perl = TRUE))
  statements <- fortranStatements(path)
  prototypes <- lapply(Filter(length, parts), function(part) {
    params <- prototypeParameters(part[[4L]])
    lengths <- params == "size_t" & names(params) %in% paste0(names(params), "_len")
    lengths <- rev(cumprod(rev(lengths)) == 1)
    origin <- fortranOrigin(part[[3L]], statements)
    list(
      symbol = part[[3L]], file = file, line = origin$line,
      # Newer compilers also print what a call implies, and make up the names.
      defined = origin$defined && !any(startsWith(names(params), "_formal_")),
      result = plainCType(part[[2L]]), params = params[!lengths], lengths = sum(lengths)
    )
  })
  prototypes[!duplicated(vapply(prototypes, `[[`, "", "symbol"))]
}

prototypeParameters <- function(text) {
  params <- setdiff(trimws(strsplit(text, ",", fixed = TRUE)[[1L]]), c("", "void"))
  name <- regexpr("[\\w$]+$", params, perl = TRUE)
  stats::setNames(plainCType(substring(params, 1L, name - 1L)), substring(params, name))
}

# Without `const`, and with the names that R's headers have for gfortran's own.
plainCType <- function(types) {
  spellings <- c(
    "^const " = "", "int_(least|fast)32_t" = "int", "int_(least|fast)64_t" = "int64_t",
    "int_least16_t" = "short", "int_(least|fast)8_t" = "signed char",
    "__GFORTRAN_DOUBLE_COMPLEX" = "Rcomplex", "__GFORTRAN_FLOAT_COMPLEX" = "float _Complex"
  )
  for (pattern in names(spellings)) types <- sub(pattern, spellings[[pattern]], types)
  trimws(types)
}

# The lines of a Fortran file in lower case and without comments, and for each the name of the
# routine that starts there and whether that is in an interface block. They only say where things
# are: the compiler's output has no lines.
fortranStatements <- function(path) {
  lines <- sub("!.*", "", tolower(readTextLines(path)))
  if (grepl("\\.f$", path, ignore.case = TRUE)) lines[grepl("^[c*]", lines)] <- ""
  start <- "^(?!\\s*end)[^'\"]*?\\b(subroutine|function|entry)\\s+([\\w$]+).*"
  starts <- grepl(start, lines, perl = TRUE)
  opens <- grepl("^\\s*(abstract\\s+)?interface\\b[^=]*$", lines)
  closes <- grepl("^\\s*end\\s*interface\\b", lines)
  routines <- character(length(lines))
  routines[starts] <- sub(start, "\\2", lines[starts], perl = TRUE)
  list(lines = lines, routines = routines, inInterface = cumsum(opens) > cumsum(closes))
}

fortranOrigin <- function(symbol, statements) {
  name <- tolower(symbol)
  starts <- which(statements$routines %in% c(name, sub("_$", "", name)))
  if (length(starts) == 0L) {
    # bind(c, name = ) gives a routine any name.
    label <- paste0("name\\s*=\\s*['\"]\\Q", name, "\\E['\"]")
    starts <- grep(label, statements$lines, perl = TRUE)
  }
  bodies <- starts[!statements$inInterface[starts]]
  list(
    line = c(bodies, starts, NA_integer_)[[1L]],
    # What the file does not name is in an included file, or bound to C in a module that it uses.
    defined = length(bodies) > 0L || (length(starts) == 0L && endsWith(symbol, "_"))
  )
}
