#' Infer the signatures of a package's native routines
#'
#' `analyzePackage()` compiles a package's C and C++ and works out what each routine that R can
#' call takes and returns. It builds the package as [compileToIR()] does, so **it runs the
#' package's `configure` and make files**, on a copy.
#'
#' The routines are those in the registration tables, and those that the R code or `NAMESPACE`
#' names. If nothing is registered, every exported routine of `SEXP`s counts too. The parameters of
#' a `.C` routine come from its declaration, those of a `.Fortran` routine from R's Fortran
#' compiler, if that is gfortran, and those of a `.External` routine from what it takes off its
#' pairlist.
#'
#' For a routine that Rcpp or cpp11 generated, `file`, `line` and the names of parameters are those
#' of the function that you exported.
#'
#' A file that does not compile, or a Fortran file, is reported and left out; what depends on it is
#' `ANY`. A routine with no body gives a warning.
#'
#' @param path A package's source folder or `.tar.gz` file, or C and C++ files.
#' @inheritParams compileToIR
#' @return A data frame of class `NativeSignatures`, with a row per routine:
#'
#' | Column | Meaning |
#' |---|---|
#' | `name`, `symbol` | The name by which R calls it, and its name in C |
#' | `interface` | `".Call"`, `".External"`, `".C"` or `".Fortran"` |
#' | `file`, `line` | Where it is defined |
#' | `params` | A list of [types][alternatives], as from [compParamTypes()] |
#' | `result` | A type, as from [compReturnType()] |
#'
#' It prints as signatures, and `format()` gives them as strings. The attribute `skipped` is a data
#' frame of the files that were left out, with the columns `file`, `reason` and `message`. The
#' result can be saved with [saveRDS()].
#' @seealso [compReturnType()] for how to read a signature, [analyzePackages()] for many packages.
#' @examples
#' signatures <- analyzePackage(system.file("examples", "tally", package = "llvmr"))
#' signatures
#' signatures$result[[1]]
#' @export
analyzePackage <- function(path = ".", flags = character()) {
  build <- compileSources(checkSources(path, "path"), clangFlags(flags, 0), environment())
  analyseOnce(build, "signatures", nativeSignatures)
}

nativeSignatures <- function(build) {
  table <- callableRoutines(build)
  fortran <- fortranRoutines(build)
  inFortran <- table$symbol %in% names(fortran) & table$interface %in% c(".C", ".Fortran")
  signatures <- vector("list", nrow(table))
  signatures[inFortran] <- lapply(fortran[table$symbol[inFortran]], fortranSignature)
  signatures[!inFortran] <- moduleSignatures(build$module, table[!inFortran, ])
  table$file <- relativePath(vapply(signatures, `[[`, "", "file"), build$root)
  table$line <- vapply(signatures, `[[`, 0L, "line")
  table$params <- lapply(signatures, `[[`, "params")
  table$result <- lapply(signatures, `[[`, "result")
  hasBody <- vapply(signatures, `[[`, NA, "defined")
  if (!all(hasBody)) warnNoBody(unique(table$name[!hasBody]))
  failed <- build$skipped$file[build$skipped$reason == "failed"]
  if (length(failed) > 0L) {
    warning("These files did not compile, and are left out: ", toString(failed), ".", call. = FALSE)
  }
  structure(table, skipped = build$skipped, class = c("NativeSignatures", "data.frame"))
}

# So many are analysed on all cores between two updates of the progress bar.
routinesAtOnce <- 64L

# For each row of `table`: `params`, `result`, `file`, `line`, and whether it is `defined`.
moduleSignatures <- function(module, table) {
  routines <- lapply(table$symbol, function(symbol) module[[symbol]])
  signatures <- vector("list", nrow(table))
  showProgress <- localProgress("Routines analysed", nrow(table))
  for (row in seq_along(signatures)) {
    showProgress(row - 1L)
    if (row %% routinesAtOnce == 1L) {
      native(.Call(C_prepare_routines, utils::head(routines[row:nrow(table)], routinesAtOnce)))
    }
    facts <- sourceFacts(routines[[row]])
    types <- routineSignature(routines[[row]], facts, table$interface[[row]])
    signatures[[row]] <- c(types, facts[c("file", "line", "defined")])
  }
  signatures
}

fortranSignature <- function(routine) {
  # .Fortran() passes the characters of one string, where .C() passes an array of strings.
  params <- lapply(sub("^char \\*$", "char **", routine$params), pointerParameter, routine)
  list(
    params = `names<-`(params, names(routine$params)),
    result = newType(list(type = "VECSXP", length = length(params)), "RVector"),
    file = routine$file, line = routine$line, defined = TRUE
  )
}

callableRoutines <- function(build) {
  rows <- function(names, interface) {
    data.frame(name = names, symbol = names, interface = rep_len(interface, length(names)))
  }
  registered <- as.data.frame(native(.Call(C_registered_routines, build$module)))
  calls <- readNativeCalls(build)
  called <- rows(calls$routine, calls$interface)
  shared <- sharedRoutines(build$module)
  listed <- if (nrow(registered) == 0L) {
    shared
  } else if (build$package) {
    nativeSymbols(namespaceDirectives(build$root))$symbols
  }
  dotCalls <- intersect(listed, names(findDotCallRoutines(build$module)))
  toFortran <- called$interface == ".Fortran"
  called$symbol[toFortran] <- paste0(tolower(called$name[toFortran]), "_")
  isKnown <- called$symbol %in% c(shared, names(fortranRoutines(build)))
  others <- rbind(called[isKnown, ], rows(as.character(dotCalls), ".Call"))
  others <- others[!duplicated(others$symbol) & !others$name %in% registered$name, ]
  others <- others[others$interface != ".Fortran" | !others$symbol %in% registered$symbol, ]
  `rownames<-`(rbind(unique(registered), others), NULL)
}

routineSignature <- function(fun, facts, interface) {
  scope <- parameterScope(fun, handles = FALSE, names = facts$names)
  if (interface %in% c(".C", ".Fortran")) {
    params <- `names<-`(lapply(facts$declared, pointerParameter, facts), scope$names)
    result <- newType(
      list(type = "VECSXP", length = if (facts$defined) length(params) else NA), "RVector"
    )
    return(list(params = params, result = result))
  }
  params <- if (interface == ".External") {
    externalTypes(fun, facts, scope)
  } else {
    parameterTypes(fun, facts, scope)
  }
  list(params = params, result = resultType(fun, facts, scope))
}

externalTypes <- function(fun, facts, scope) {
  types <- lapply(parameterAccounts(fun, external = TRUE), parameterType, scope, facts)
  `names<-`(types, sprintf("..%d", seq_along(types)))
}

# What `.C()` passes as each kind of pointer.
pointerTypes <- list(
  `double *` = "REALSXP", `float *` = "REALSXP", `int *` = c("LGLSXP", "INTSXP"),
  `Sint *` = c("LGLSXP", "INTSXP"), `Rcomplex *` = "CPLXSXP", `char **` = "STRSXP",
  `unsigned char *` = "RAWSXP", `Rbyte *` = "RAWSXP", `SEXP *` = "VECSXP"
)

pointerParameter <- function(declared, facts) {
  types <- pointerTypes[match(sub("^const ", "", declared), names(pointerTypes))][[1L]]
  if (is.null(types)) {
    reason <- if (is.na(declared)) {
      "its C type is not known"
    } else {
      paste0("R has no type for `", declared, "`")
    }
    return(anyType(reason, facts$file, facts$line))
  }
  unionOf(lapply(types, function(type) newType(list(type = type, use = "required"), "RVector")))
}

isWhole <- function(signatures) {
  all(c("name", "interface", "params", "result") %in% names(signatures))
}

parameterLines <- function(params) {
  sprintf("%s: %s", plainText(names(params)), vapply(params, format, "", USE.NAMES = FALSE))
}

#' @export
format.NativeSignatures <- function(x, ...) {
  if (!isWhole(x)) {
    return(NextMethod())
  }
  params <- vapply(x$params, function(params) paste(parameterLines(params), collapse = ", "), "")
  sprintf("%s(%s) -> %s", plainText(x$name), params, vapply(x$result, format, ""))
}

#' @export
print.NativeSignatures <- function(x, ...) {
  if (!isWhole(x)) {
    return(NextMethod())
  }
  short <- format(x)
  for (row in seq_len(nrow(x))) {
    place <- if (!is.null(x$line) && !is.na(x$line[[row]])) {
      paste0(x$file[[row]], ":", x$line[[row]])
    }
    writeLines(c(
      paste(c("#", x$interface[[row]], place), collapse = " "),
      if (nchar(short[[row]], "width") <= getOption("width")) {
        short[[row]]
      } else {
        longSignature(x[row, ])
      },
      sprintf("  ANY: %s", unknownReasons(x$result[[row]])),
      ""
    ))
  }
  skipped <- attr(x, "skipped")
  why <- ifelse(skipped$reason == "fortran", "Fortran", "it does not compile")
  writeLines(c(
    if (nrow(x) == 0L) "No native routines that R can call.",
    sprintf("Not analysed: %s (%s)", skipped$file, why)
  ))
  invisible(x)
}

longSignature <- function(row) {
  members <- memberLines(membersOf(row$result[[1L]]))
  result <- if (length(members) > 1L) {
    paste(members, collapse = "\n   | ")
  } else {
    format(row$result[[1L]])
  }
  c(
    paste0(plainText(row$name), "("),
    sprintf("  %s", parameterLines(row$params[[1L]])),
    paste(") ->", result)
  )
}
