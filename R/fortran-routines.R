# The interfaces of a package's Fortran routines, as its compiler sees them.

# The routines that the Fortran files define, named by linker symbol. Each has `file`, `line` (or
# NA), and `params`: C types such as "double *", named by parameter, without the hidden lengths of
# strings. A procedure or a derived type is "void *".
# `isStorage` marks those that are only handed on.
fortranRoutines <- function(build) {
  routines <- Filter(function(view) view$defined, fortranViews(build))
  names(routines) <- vapply(routines, `[[`, "", "symbol")
  lapply(routines[!duplicated(names(routines))], function(view) {
    params <- stats::setNames(sub("[]", " *", view$params, fixed = TRUE), view$names)
    isStorage <- endsWith(view$params, "[]")
    list(file = view$file, line = view$line, params = params, isStorage = isStorage)
  })
}

lastFortran <- new.env(parent = emptyenv())

# Every definition of an external routine, call of one in another file, and COMMON block, as
# newFortranView() describes them.
fortranViews <- function(build) {
  units <- build$units[!is.na(build$units$fortranDump), ]
  paths <- vapply(units$source, sourcePath, "", build$root, USE.NAMES = FALSE)
  key <- list(units$source, unname(tools::md5sum(c(character(), paths, units$fortranDump))))
  read <- function() {
    views <- Map(readFortranDump, units$fortranDump, units$source, build$root)
    c(list(), unlist(unname(views), recursive = FALSE))
  }
  if (!identical(lastFortran$key, key)) {
    isCached <- !is.null(build$key) && nrow(units) > 0L
    lastFortran$views <- if (isCached) cachedValue(key, read) else read()
    lastFortran$key <- key
  }
  lastFortran$views
}

# Types are in C's words, and "" where they are not known. "int[]" is an "int *" that may be mere
# storage: an argument that is part of an array, or a parameter that is only handed on. `lengths`
# counts the hidden parameters of a definition, which a call has among its `params`. `converted` is
# the type that a call converts the result to. A view with `commonBytes` is of a COMMON block.
newFortranView <- function(symbol, place, defined, result, params, lengths = 0L, converted = "",
                           commonBytes = 0L) {
  list(
    symbol = symbol, file = place$file, line = place$line, defined = defined, result = result,
    params = params, names = allNames(params), lengths = lengths, converted = converted,
    commonBytes = commonBytes
  )
}

# `build$skipped`, in which each Fortran file says how much of it is checked.
withFortranNotes <- function(build) {
  skipped <- build$skipped
  known <- skipped$file %in% build$units$source[!is.na(build$units$fortranDump)]
  notes <- ifelse(
    known,
    "Fortran is not compiled to IR: only its interfaces were checked.",
    paste(
      "Fortran is not compiled to IR, and its interfaces were not checked:",
      "that needs R's Fortran compiler to be gfortran, and to accept the file."
    )
  )
  isFortran <- skipped$reason == "fortran"
  skipped$message[isFortran] <- notes[isFortran]
  skipped
}

# The interfaces of the Fortran routines, and the names that the Fortran files define and use.
# The Rust core takes the elements by position.
fortranInterfaces <- function(build) {
  routines <- fortranRoutines(build)
  describe <- function(symbol, routine) {
    line <- if (!is.na(routine$line)) routine$line
    # A parameter that is only handed on may be REAL just because nothing declares it.
    types <- replace(routine$params, routine$isStorage & routine$params == "float *", "float[]")
    list(symbol, routine$file, line, names(types), types)
  }
  files <- build$units$source[isFortran(build$units$source)]
  lines <- as.character(unlist(lapply(files, fortranCode, build$root)))
  heading <- "\\b(subroutine|function|entry)\\s+\\K\\w+"
  others <- gsub(heading, "", lines, perl = TRUE)
  list(
    routines = Map(describe, names(routines), routines),
    defined = regmatches(lines, regexpr(heading, lines, perl = TRUE)),
    mentioned = unique(unlist(strsplit(others, "\\W+", perl = TRUE)))
  )
}
