# Building a copy of a package with R's own rules, with compiler.sh in place of the compilers.

# The first half of a build, up to `configure`. `sums` has the checksums of the files as they came,
# if `summed`.
configurePackage <- function(path, workspace, summed) {
  root <- copyPackage(path, workspace)
  description <- readDescription(root, path)
  resetBuild(root)
  sums <- if (summed) folderSums(root)
  requirements <- strsplit(description[["SystemRequirements"]], ",", fixed = TRUE)[[1L]]
  env <- c(
    R_PACKAGE_NAME = description[["Package"]],
    R_INSTALL_PKG = description[["Package"]],
    R_LIBRARY_DIR = workspace,
    R_PACKAGE_DIR = file.path(workspace, "installed"),
    CLINK_CPPFLAGS = linkingFlags(description[["LinkingTo"]]),
    R_PKG_CXX_STD = requiredCxxStandard(requirements),
    R_DEFAULT_PACKAGES = "NULL",
    # R CMD check sets this, and make would then run twice.
    `_R_SHLIB_BUILD_OBJECTS_SYMBOL_TABLES_` = "FALSE",
    R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep)
  )
  cStandard <- requiredCStandard(requirements)
  list(
    name = description[["Package"]], root = root, workspace = workspace, env = env, sums = sums,
    linkingTo = description[["LinkingTo"]], cStandard = cStandard,
    skipped = rbind(skippedFiles(), runConfigure(root, cStandard, workspace, env))
  )
}

# The second half.
makePackage <- function(copy, flags) {
  # With no temporary path in it, bitcode is good for another copy too.
  flags <- c(paste0("-ffile-prefix-map=", copy$root, "=."), flags)
  failure <- runMake(copy$root, copy$cStandard, flags, copy$workspace, copy$env)
  copy$skipped <- rbind(copy$skipped, failure)
  copy
}

# These are often large, and no build reads them.
unbuiltFolders <- c(
  ".git", ".hg", ".svn", ".jj", ".Rproj.user", ".RData", ".venv", ".pixi", "renv", "revdep"
)

# What of a package's folder a build may read.
packageEntries <- function(path) {
  setdiff(list.files(path, all.files = TRUE, no.. = TRUE), unbuiltFolders)
}

copyPackage <- function(path, workspace) {
  copy <- file.path(workspace, "package")
  dir.create(copy)
  if (dir.exists(path)) {
    readDescription(path, path)
    entries <- file.path(path, packageEntries(path))
    suppressWarnings(file.copy(entries, copy, recursive = TRUE, copy.date = TRUE))
    return(copy)
  }
  refuse <- function(problem) {
    abortLLVM("LLVMFileError", paste0("Could not unpack '", path, "': ", conditionMessage(problem)))
  }
  tryCatch(suppressWarnings(utils::untar(path, exdir = copy, tar = "internal")), error = refuse)
  folders <- list.dirs(copy, recursive = FALSE)
  if (length(folders) == 1L) folders else copy
}

readDescription <- function(root, path) {
  fields <- c("Package", "LinkingTo", "SystemRequirements")
  description <- tryCatch(
    suppressWarnings({
      text <- textConnection(readTextLines(file.path(root, "DESCRIPTION")))
      on.exit(close(text))
      read.dcf(text, fields)[1L, ]
    }),
    error = function(problem) NA
  )
  if (is.na(description[[1L]])) {
    abortLLVM("LLVMFileError", paste0(
      "'", path, "' is not an R package: it has no DESCRIPTION file with a Package field."
    ))
  }
  description[is.na(description)] <- ""
  description
}

# Removes the objects of an earlier build, which make would take as up to date, and mends line
# endings as R CMD build does.
resetBuild <- function(root) {
  files <- dir(root, all.files = TRUE, recursive = TRUE, full.names = TRUE, include.dirs = TRUE)
  Sys.chmod(files, file.mode(files) | "200", use_umask = FALSE)
  files <- files[!dir.exists(files)]
  unlink(files[grepl("\\.(o|so|dll)$", files)], expand = FALSE)
  for (script in files[grepl("/(configure|Make(vars|file)(\\.in)?)$", files)]) {
    lines <- readLines(script, warn = FALSE)
    written <- file.mtime(script)
    # The bytes are spelled for the pattern: in a string, they would not load in every locale.
    lines <- sub("^\\xef\\xbb\\xbf", "", lines, perl = TRUE, useBytes = TRUE)
    writeLines(lines, script, useBytes = TRUE)
    Sys.setFileTime(script, written)
  }
}

# A package that is not installed adds nothing: clang then names the header that is missing.
linkingFlags <- function(field) {
  packages <- trimws(sub("\\(.*", "", strsplit(field, ",", fixed = TRUE)[[1L]]))
  folders <- file.path(find.package(packages[nzchar(packages)], quiet = TRUE), "include")
  paste(sprintf("-I%s", shQuote(folders)), collapse = " ")
}

# The newest C++ standard that this R knows and finds in SystemRequirements, or "".
requiredCxxStandard <- function(requirements) {
  version <- getRversion()
  standards <- c(if (version >= "4.5.0") 26, if (version >= "4.3.0") 23, 20, 17, 14, 11, 98)
  pattern <- if (version >= "4.5.0") "(^| )C[+][+]%d([ ;]|$)" else "(?i)^\\s*C[+][+]%d\\s*$"
  isAsked <- function(standard) any(grepl(sprintf(pattern, standard), requirements, perl = TRUE))
  c(Find(isAsked, standards), "")[[1L]]
}

# The C standard of a USE_C entry, in R's order of precedence, or NULL.
requiredCStandard <- function(requirements) {
  isAsked <- function(standard) any(grepl(paste0("USE_C", standard), requirements, fixed = TRUE))
  if (getRversion() >= "4.3.0") Find(isAsked, c(99, 90, 23, 17))
}

# The make variables that stand for CC and CFLAGS under a C standard.
cVariables <- function(cStandard) {
  c(CC = paste0("CC", cStandard), CFLAGS = paste0("C", cStandard, "FLAGS"))
}

runConfigure <- function(root, cStandard, workspace, env) {
  script <- file.path(root, "configure")
  if (!file.exists(script)) {
    return(NULL)
  }
  Sys.chmod(script, "755")
  env <- c(env[names(env) != "R_DEFAULT_PACKAGES"], configureVariables(cStandard))
  failure <- runBuildStep("sh", c("-c", "exec ./configure"), workspace, env, wd = root)
  if (!is.null(failure)) skippedFiles("configure", "failed", failure)
}

# From 4.3, R tells configure its compilers and their flags, unless the environment does.
configureVariables <- function(cStandard) {
  if (getRversion() < "4.3.0") {
    return(NULL)
  }
  others <- c("CXX", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "FC", "FCFLAGS")
  variables <- c(cVariables(cStandard), stats::setNames(others, others))
  ask <- function(variable) {
    lines <- suppressWarnings(tools::Rcmd(c("config", variable), stdout = TRUE, stderr = FALSE))
    if (is.null(attr(lines, "status"))) paste(lines, collapse = " ") else ""
  }
  # An outer make would have the inner one print which folder it enters.
  values <- withr::with_envvar(
    c(MAKEFLAGS = NA, MAKELEVEL = NA, R_TESTS = ""),
    vapply(variables[!nzchar(Sys.getenv(names(variables)))], ask, "")
  )
  values[nzchar(values)]
}

runMake <- function(root, cStandard, flags, workspace, env) {
  folder <- file.path(root, "src")
  sources <- list.files(folder, "\\.([cfmM]|cc|cpp|f90|f95|mm)$", all.files = TRUE)
  makevars <- writeMakevars(workspace)
  if (file.exists(file.path(folder, "Makefile"))) {
    makeconf <- paste0(R.home("etc"), Sys.getenv("R_ARCH"), "/Makeconf")
    makefiles <- c(makeconf, tools::makevars_site(), "Makefile", makevars)
    variables <- if (!is.null(cStandard)) cVariables(cStandard)
    overrides <- sprintf("%s=$(%s)", names(variables), variables)
    arguments <- c("make", rbind("-f", makefiles), overrides)
  } else if (length(sources) > 0L || file.exists(file.path(folder, "Makevars"))) {
    target <- paste0(env[["R_PACKAGE_NAME"]], .Platform$dynlib.ext)
    arguments <- c("SHLIB", sprintf("--use-C%d", cStandard), "-o", target, sources)
  } else {
    return(NULL)
  }
  env <- c(env, R_MAKEVARS_USER = makevars, MAKEFLAGS = paste0("-k -s -j", buildJobs()))
  failure <- runCompilers(
    file.path(R.home("bin"), "R"), c("CMD", arguments), flags, workspace, env,
    wd = folder
  )
  if (!is.null(failure)) skippedFiles("src", "failed", failure)
}

# The user's own Makevars, and then compiler.sh in front of each compiler.
writeMakevars <- function(workspace) {
  # Make files split words at spaces, which the path of a library may have.
  script <- file.path(workspace, "compiler.sh")
  file.copy(compilerScript(), script)
  cCompilers <- c(paste0("CC", c("", 17, 23, 90, 99)), "OBJC", "FC", "F77")
  cxxCompilers <- c(paste0("CXX", c("", 11, 14, 17, 20, 23, 26)), "OBJCXX")
  compilers <- c(cCompilers, cxxCompilers)
  drivers <- ifelse(compilers %in% cCompilers, "gcc", "g++")
  makevars <- file.path(workspace, "Makevars")
  writeLines(useBytes = TRUE, con = makevars, c(
    unlist(lapply(tools::makevars_user(), readLines, warn = FALSE)),
    # All are read before any is changed, since one may be defined by another.
    sprintf("LLVMR_%s := $(%s)", compilers, compilers),
    sprintf("%s := sh %s %s $(LLVMR_%s) --", compilers, script, drivers, compilers)
  ))
  makevars
}
