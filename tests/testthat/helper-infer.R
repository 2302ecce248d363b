# Whether an R value is one of the alternatives of an inferred type, in a call with these arguments.
fitsAny <- function(value, alternatives, args) {
  any(vapply(alternatives, fitsAlternative, NA, value, args))
}

fitsAlternative <- function(alternative, value, args) {
  elements <- alternative[["elements"]]
  fitsElement <- function(i) i <= length(value) && fitsAny(value[[i]], elements[[i]], args)
  twin <- alternative[["typeOf"]]
  all(
    alternative[["type"]] %in% c("ANY", sexpType(value)),
    is.null(twin) || typeof(args[[twin]]) == typeof(value),
    fitsSizes(c(alternative[["length"]]), length(unclass(value)), args),
    fitsSizes(alternative[["dim"]], dim(value), args),
    fitsLabels(alternative[["names"]], names(value)[seq_along(alternative[["names"]])]),
    fitsLabels(alternative[["class"]], oldClass(value))
  ) && all(vapply(seq_along(elements), fitsElement, NA))
}

sexpType <- function(value) {
  types <- c(
    `NULL` = "NILSXP", symbol = "SYMSXP", pairlist = "LISTSXP", closure = "CLOSXP",
    builtin = "BUILTINSXP",
    environment = "ENVSXP", language = "LANGSXP", logical = "LGLSXP", integer = "INTSXP",
    double = "REALSXP",
    complex = "CPLXSXP", character = "STRSXP", list = "VECSXP", externalptr = "EXTPTRSXP",
    raw = "RAWSXP",
    S4 = "S4SXP"
  )
  types[[typeof(value)]]
}

fitsSizes <- function(claims, sizes, args) {
  element <- function(x, i) {
    if (is.character(i)) {
      x[[i]]
    } else if (i > length(x)) {
      NA
    } else if (is.list(x) || is.expression(x)) {
      x[[i]]
    } else if (is.character(x)) {
      NA
    } else {
      trunc(x[[i]])
    }
  }
  scope <- c(args, list(nrow = NROW, ncol = NCOL, `[[` = element))
  claimed <- vapply(claims, function(claim) as.numeric(eval(claim, scope)), 0)
  is.null(claims) || (length(claimed) == length(sizes) && all(claimed == sizes, na.rm = TRUE))
}

fitsLabels <- function(claims, labels) {
  is.null(claims) ||
    (length(claims) == length(labels) && identical(claims[!is.na(claims)], labels[!is.na(claims)]))
}

# Calls a routine through the JIT, and says whether the result is of the type.
returnsItsType <- function(routine, args, type = compReturnType(routine),
                           call = as(routine, "function")) {
  names(args) <- names(routine)
  # The routine may change its arguments in place.
  value <- do.call(call, unname(unserialize(serialize(args, NULL))), quote = TRUE)
  fitsAny(value, alternatives(type), args)
}

# The comments above each routine of a fixture: `// returns: TYPE`, `// PARAMETER: TYPE`, and any
# number of `// call: ARGUMENTS`.
readIdioms <- function(path) {
  lines <- readLines(path)
  marked <- grep("^// \\w+:", lines)
  heads <- grep("^(extern \"C\" )?SEXP \\w+\\(", lines)
  owners <- heads[findInterval(marked, heads) + 1L]
  marks <- `names<-`(
    sub("^// \\w+: ?", "", lines[marked]), sub("^// (\\w+):.*", "\\1", lines[marked])
  )
  split(marks, sub("^.*?SEXP (\\w+)\\(.*", "\\1", lines[owners], perl = TRUE))
}

# Types are compared as text at -O0; the calls must fit them at every level.
expectIdioms <- function(file, levels = 0:2, flags = character(), run = TRUE) {
  path <- testthat::test_path("infer", file)
  idioms <- readIdioms(path)
  for (level in levels) {
    module <- compileToIR(path, flags, optimize = level)
    engine <- if (run) ExecutionEngine(module, CodeGenOpt_None)
    for (name in names(idioms)) {
      routine <- module[[name]]
      marks <- idioms[[name]]
      isCall <- names(marks) == "call"
      if (level == 0L) {
        types <- c(list(returns = compReturnType(routine)), compParamTypes(routine))
        testthat::expect_identical(
          vapply(types[names(marks)[!isCall]], format, ""), marks[!isCall], label = name
        )
      }
      for (arguments in marks[isCall & run]) {
        args <- eval(str2lang(paste0("list(", arguments, ")")), globalenv())
        fits <- returnsItsType(
          routine, args, call = function(...) .llvm(routine, .args = list(...), .ee = engine)
        )
        testthat::expect_true(fits, label = sprintf("%s(%s) at -O%d", name, arguments, level))
      }
    }
  }
}

# A module from lines of C that may use R's API.
cModule <- function(..., optimize = 0) {
  path <- withr::local_tempfile(fileext = ".c", lines = c("#include <Rinternals.h>", ...))
  compileToIR(path, optimize = optimize)
}
