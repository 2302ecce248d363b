# The versions whose interface llvmr has.
aliasVersions <- c(Rllvm = "0.14-0", NativeCodeAnalysis = "0.1-0")

# The field of DESCRIPTION that tells an alias from the real package. Its value is the format.
aliasField <- "Config/llvmr/alias"

#' Stand in for Rllvm and NativeCodeAnalysis
#'
#' Installs two tiny packages, `Rllvm` 0.14-0 and `NativeCodeAnalysis` 0.1-0, that re-export llvmr's
#' functions, classes and methods. Scripts and packages that were written for the old ones then work
#' unchanged, with `library()`, `::`, `:::`, `Depends` or any `import` directive. It needs no
#' compiler. The aliases take their contents from llvmr as they load, so they follow its upgrades.
#'
#' Every function of llvmr can be reached through either alias, by `library()` or `::`. So that none
#' displaces another package's, `import()` brings only an alias's share: to `NativeCodeAnalysis` the
#' functions that it always had, and to `Rllvm` the rest, except [compileFunction()],
#' [compileEnvironment()] and [evalCompiled()]. `Rllvm` also has some internal names and quirks that
#' llvmr lacks, which `vignette("migration")` lists.
#'
#' Only an earlier alias is ever replaced. If `lib` holds a real installation of either package, or
#' comes before one in [.libPaths()], that is an error and nothing changes. A real one elsewhere in
#' `.libPaths()` gives a warning. [remove.packages()] removes the aliases.
#'
#' @param lib The library to install into, which is made if need be.
#' @return The folders of the two packages, named, invisibly. A message says what was installed.
#' @examples
#' \donttest{
#' lib <- tempfile("library")
#' installAliases(lib)
#' packageVersion("Rllvm", lib)
#' unlink(lib, recursive = TRUE)
#' }
#' @export
installAliases <- function(lib = .libPaths()[[1L]]) {
  if (!nzchar(checkString(lib))) abortArgument("lib", "the path of a folder", lib)
  packages <- names(aliasVersions)
  lib <- normalizeLibrary(lib)
  for (path in file.path(lib, packages)) refuseToReplace(path)
  refuseToHide(lib)
  if (!dir.exists(lib)) {
    asFileError(paste0("Cannot make the library '", lib, "'"), dir.create(lib, recursive = TRUE))
  }
  targets <- `names<-`(file.path(lib, packages), packages)
  verbs <- ifelse(dir.exists(targets), "Replaced", "Installed")

  workspace <- withr::local_tempdir("llvmr", tmpdir = tempdir(check = TRUE))
  moveIntoLibrary(buildAliases(workspace), lib)

  message(paste(collapse = "\n", c(
    sprintf("%s %s %s, an alias of llvmr, in '%s'.", verbs, packages, aliasVersions, lib),
    if (!lib %in% .libPaths()) "To use them, add that library to .libPaths() or R_LIBS."
  )))
  invisible(targets)
}

# The spelling that .libPaths() has for a folder, or will have once the folder is made.
normalizeLibrary <- function(path) {
  if (file.exists(path) || dirname(path) == path) {
    return(normalizePath(path, mustWork = FALSE))
  }
  file.path(sub("/$", "", normalizeLibrary(dirname(path))), basename(path))
}

isAlias <- function(path) {
  description <- file.path(path, "DESCRIPTION")
  unreadable <- function(condition) character()
  fields <- tryCatch(colnames(read.dcf(description)), warning = unreadable, error = unreadable)
  aliasField %in% fields
}

refuseToReplace <- function(path) {
  isLink <- !Sys.readlink(path) %in% c("", NA)
  if ((file.exists(path) || isLink) && !isAlias(path)) {
    abortLLVM("LLVMFileError", paste0(
      "'", path, "' is not an alias of llvmr, so nothing was installed. ",
      "Remove that installation of ", basename(path), ", or give another `lib`."
    ))
  }
}

refuseToHide <- function(lib) {
  # R skips a library of the user's that does not exist yet, and puts it first once it does.
  named <- unlist(strsplit(Sys.getenv(c("R_LIBS", "R_LIBS_USER")), .Platform$path.sep))
  named <- vapply(named[nzchar(named)], normalizeLibrary, "")
  libraries <- c(named[!dir.exists(named)], .libPaths())
  paths <- outer(libraries, names(aliasVersions), file.path)
  isReal <- file.exists(file.path(paths, "DESCRIPTION")) & !vapply(paths, isAlias, NA)
  hidden <- paths[isReal & row(paths) > match(lib, libraries, nomatch = length(libraries))]
  if (length(hidden) > 0L) {
    abortLLVM("LLVMFileError", paste0(
      "An alias in '", lib, "' would hide the real ", basename(hidden[[1L]]), " in '",
      dirname(hidden[[1L]]), "', so nothing was installed. Remove that installation first."
    ))
  }
  for (path in paths[isReal]) {
    warning(
      "A real ", basename(path), " is in '", dirname(path), "'. R loads it in place of the alias ",
      "unless '", lib, "' comes before it in .libPaths().",
      call. = FALSE
    )
  }
}

# Installs both under `workspace`, which also proves that they load. Gives their folders.
buildAliases <- function(workspace) {
  sources <- vapply(names(aliasVersions), writeAliasSource, "", workspace)
  library <- file.path(workspace, "library")
  dir.create(library)
  # This llvmr may have been loaded from outside .libPaths().
  libraries <- c(library, dirname(getNamespaceInfo(topenv(), "path")), .libPaths())
  # processx draws random numbers.
  outcome <- withr::with_preserve_seed(callr::rcmd(
    "INSTALL", c("--no-docs", "--no-byte-compile", "--no-staged-install", "-l", library, sources),
    libpath = libraries, stderr = "2>&1", user_profile = FALSE, wd = workspace
  ))
  if (outcome$status != 0L) {
    abortLLVM("LLVMBuildError", paste0("R could not install the aliases:\n", outcome$stdout))
  }
  file.path(library, names(aliasVersions))
}

writeAliasSource <- function(package, workspace) {
  root <- file.path(workspace, package)
  dir.create(file.path(root, "R"), recursive = TRUE)
  description <- c(
    Package = package,
    Version = aliasVersions[[package]],
    Title = "An Alias of 'llvmr'",
    Description = paste0("Stands in for '", package, "'. See llvmr::installAliases()."),
    Author = "llvmr developers",
    Maintainer = utils::maintainer("llvmr"),
    License = "MIT",
    # Its scripts call parseIR() and the like without attaching Rllvm themselves.
    Depends = if (package == "NativeCodeAnalysis") "Rllvm",
    Imports = "llvmr",
    `names<-`("1", aliasField)
  )
  write.dcf(t(description), file.path(root, "DESCRIPTION"))
  # The other exports are added as the alias loads.
  writeLines(c("import(llvmr)", 'exportPattern("^[.]__T__")'), file.path(root, "NAMESPACE"))
  file.copy(aliasSource("hooks.R"), file.path(root, "R"), copy.mode = FALSE)
  root
}

# All of the packages arrive whole, or the library is left as it was.
moveIntoLibrary <- function(packages, lib) {
  failure <- paste0("Cannot install into '", lib, "'")
  # A rename is one step only within a file system.
  staging <- tempfile(".llvmr", lib)
  on.exit(unlink(staging, recursive = TRUE, expand = FALSE))
  asFileError(failure, {
    dir.create(staging)
    stopifnot("the copy failed" = file.copy(packages, staging, recursive = TRUE))
  })
  targets <- file.path(lib, basename(packages))
  for (path in targets) refuseToReplace(path)
  earlier <- targets[file.exists(targets)]
  from <- c(earlier, file.path(staging, basename(packages)))
  to <- c(file.path(staging, sprintf("earlier-%s", basename(earlier))), targets)
  done <- integer()
  on.exit(if (length(done) < length(from)) file.rename(to[done], from[done]), TRUE, after = FALSE)
  for (step in seq_along(from)) {
    asFileError(failure, file.rename(from[[step]], to[[step]]))
    done <- c(step, done)
  }
}
