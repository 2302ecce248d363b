# Building a copy of a package with R's own rules, with compiler.sh in place of the compilers.

buildPackage <- function(path, flags, workspace) {
  root <- copyPackage(path, workspace)
  description <- readDescription(root, path)
  resetBuild(root)
  env <- c(
    R_PACKAGE_NAME = description[["Package"]],
    R_PACKAGE_DIR = file.path(workspace, "installed"),
    CLINK_CPPFLAGS = linkingFlags(description[["LinkingTo"]]),
    R_PKG_CXX_STD = requiredStandard(description[["SystemRequirements"]]),
    R_DEFAULT_PACKAGES = "NULL",
    R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep)
  )
  skipped <- rbind(
    runConfigure(root, workspace, env),
    runMake(root, c(paste0("-fdebug-prefix-map=", root, "=."), flags), workspace, env)
  )
  list(name = description[["Package"]], root = root, skipped = rbind(skippedFiles(), skipped))
}

copyPackage <- function(path, workspace) {
  copy <- file.path(workspace, "package")
  dir.create(copy)
  if (dir.exists(path)) {
    readDescription(path, path)
    # Hidden folders and reverse dependencies are often large, and no build reads them.
    entries <- setdiff(list.files(path), c("revdep", "renv"))
    suppressWarnings(file.copy(file.path(path, entries), copy, recursive = TRUE, copy.date = TRUE))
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
  files <- list.files(root, recursive = TRUE, full.names = TRUE, include.dirs = TRUE)
  Sys.chmod(files, file.mode(files) | "200", use_umask = FALSE)
  files <- files[!dir.exists(files)]
  unlink(files[grepl("\\.(o|so|dll)$", files)], expand = FALSE)
  for (script in files[grepl("/(configure|Make(vars|file)(\\.in)?)$", files)]) {
    lines <- readLines(script, warn = FALSE)
    written <- file.mtime(script)
    writeLines(sub("^\xef\xbb\xbf", "", lines, useBytes = TRUE), script, useBytes = TRUE)
    Sys.setFileTime(script, written)
  }
}

# A package that is not installed adds nothing: clang then names the header that is missing.
linkingFlags <- function(field) {
  packages <- trimws(sub("\\(.*", "", strsplit(field, ",", fixed = TRUE)[[1L]]))
  folders <- file.path(find.package(packages[nzchar(packages)], quiet = TRUE), "include")
  paste(sprintf("-I%s", shQuote(folders)), collapse = " ")
}

requiredStandard <- function(field) {
  standard <- regmatches(field, regexpr("(?<=C\\+\\+)[12][0-9]", field, perl = TRUE))
  c(standard, "")[[1L]]
}

runConfigure <- function(root, workspace, env) {
  script <- file.path(root, "configure")
  if (!file.exists(script)) {
    return(NULL)
  }
  Sys.chmod(script, "755")
  env <- env[names(env) != "R_DEFAULT_PACKAGES"]
  failure <- runBuildStep("sh", c("-c", "exec ./configure"), workspace, env, wd = root)
  if (!is.null(failure)) skippedFiles("configure", "failed", failure)
}

runMake <- function(root, flags, workspace, env) {
  folder <- file.path(root, "src")
  sources <- list.files(folder, "\\.([cfm]|cc|cpp|f90|f95|mm)$")
  makevars <- writeMakevars(workspace)
  if (file.exists(file.path(folder, "Makefile"))) {
    makefiles <- c(paste0(R.home("etc"), Sys.getenv("R_ARCH"), "/Makeconf"), "Makefile", makevars)
    arguments <- c("make", rbind("-f", makefiles))
  } else if (length(sources) > 0L || file.exists(file.path(folder, "Makevars"))) {
    arguments <- c("SHLIB", "-o", paste0(env[["R_PACKAGE_NAME"]], .Platform$dynlib.ext), sources)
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

# The user's own Makevars, which may say where headers are, and then our compilers.
writeMakevars <- function(workspace) {
  # Make files split words at spaces, which the path of a library may have.
  script <- file.path(workspace, "compiler.sh")
  file.copy(compilerScript(), script)
  cxx <- paste0("CXX", c("", 11, 14, 17, 20, 23, 26))
  makevars <- file.path(workspace, "Makevars")
  writeLines(useBytes = TRUE, con = makevars, c(
    unlist(lapply(tools::makevars_user(), readLines, warn = FALSE)),
    sprintf("%s := sh %s gcc", c("CC", "OBJC", "FC", "F77"), script),
    sprintf("%s := sh %s g++ $(filter -std=%%,$(%s))", cxx, script, cxx),
    sprintf("%sFLAGS := $(filter -I%% -D%% -std=%%,$(%sFLAGS))", c("C", cxx), c("C", cxx))
  ))
  makevars
}
