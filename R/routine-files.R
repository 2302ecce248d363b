#' Index the routines in files of IR
#'
#' `mkRoutineFileTOC()` lists which file defines which routine, so that [compReturnType()] can
#' follow calls from one file into another. A module from [compileToIR()] is already linked, and
#' needs no such table.
#'
#' @param dir A folder.
#' @param files Files of IR, as text or bitcode.
#' @param byFile Whether to give a list by file.
#' @param names With `byFile = TRUE`, whether to give names or the `Function`s themselves.
#' @param pattern A regular expression for the names of the files in `dir`.
#' @return A data frame with the columns `routine` and `file`, or a list named by file.
#' @examples
#' dir <- tempfile()
#' dir.create(dir)
#' module <- compileToIR(system.file("examples", "convolve.c", package = "llvmr"))
#' writeBitcode(module, file.path(dir, "convolve.bc"))
#' mkRoutineFileTOC(dir)
#' @eval rdCompatibility()
#' @export
mkRoutineFileTOC <- function(dir, files = filesIn(dir, pattern), byFile = FALSE, names = TRUE,
                             pattern = "\\.(ir|ll|bc)$") {
  if (!is.character(files) || anyNA(files)) abortArgument("files", "paths of files", files)
  asNames <- checkFlag(names) || !checkFlag(byFile)
  routines <- lapply(files, getDefinedRoutines, names = asNames)
  if (checkFlag(byFile)) {
    return(`names<-`(routines, files))
  }
  data.frame(routine = as.character(unlist(routines)), file = rep(files, lengths(routines)))
}

# The latest module that was linked with its callees, since its routines are asked about in turn.
latestLink <- new.env()

# The copy of `fun` in a module that also has every file of `toc` that its own module needs.
withCallees <- function(fun, toc) {
  toc <- checkTOC(toc)
  module <- getModule(fun)
  files <- unique(toc$file)
  key <- list(module, .Call(C_module_revision, module), toc, file.mtime(files), file.size(files))
  if (!identical(latestLink$key, key)) {
    latestLink$module <- linkCallees(module, toc)
    latestLink$key <- key
  }
  copy <- routineOrNull(lookupGlobal(latestLink$module, getValueName(fun)))
  if (is.null(copy)) fun else copy
}

checkTOC <- function(toc) {
  if (is.list(toc) && !is.data.frame(toc) && all(vapply(toc, is.character, NA))) {
    toc <- list(routine = as.character(unlist(toc)), file = rep(names(toc), lengths(toc)))
  }
  if (!is.list(toc) || !is.character(toc[["routine"]]) || !is.character(toc[["file"]])) {
    abortArgument("toc", "a table from mkRoutineFileTOC()", toc)
  }
  list(routine = toc[["routine"]], file = toc[["file"]])
}

linkCallees <- function(module, toc) {
  bitcode <- list()
  defined <- character()
  pending <- list(module)
  opened <- character()
  while (length(pending) > 0L) {
    routines <- do.call(c, lapply(pending, getModuleFunctions))
    isDeclared <- native(.Call(C_is_declaration, routines))
    defined <- c(defined, unlist(lapply(pending, sharedRoutines)))
    bitcode <- c(bitcode, lapply(pending, writeBitcode))
    # A static routine of the same name may be in several files, so each candidate is looked at.
    wanted <- setdiff(names(routines)[isDeclared], defined)
    files <- setdiff(toc$file[toc$routine %in% wanted], opened)
    pending <- list()
    for (file in files) {
      candidate <- parseIR(file)
      offered <- sharedRoutines(candidate)
      if (any(offered %in% wanted)) {
        wanted <- setdiff(wanted, offered)
        opened <- c(opened, file)
        pending <- c(pending, candidate)
      }
    }
  }
  afterAllocating(native(.Call(C_link_bitcode, bitcode, getName(module))))
}

sharedRoutines <- function(module) {
  routines <- getDefinedRoutines(module = module, names = FALSE, dropInternal = FALSE)
  names(routines)[!vapply(routines, getLinkage, 0L) %in% c(InternalLinkage, PrivateLinkage)]
}
