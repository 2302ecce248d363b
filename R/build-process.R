# Running the programs of a build. inst/scripts/compiler.sh says what they leave behind.

# A temporary folder that lasts until the function with frame `scope` returns.
localWorkspace <- function(scope) {
  workspace <- tempfile("llvmr", tempdir(check = TRUE))
  dir.create(file.path(workspace, "units"), recursive = TRUE)
  dir.create(file.path(workspace, "offers"))
  file.create(file.path(workspace, "answers"))
  withr::defer(unlink(workspace, recursive = TRUE, force = TRUE, expand = FALSE), scope)
  normalizePath(workspace)
}

compilerScript <- function() {
  system.file("scripts", "compiler.sh", package = "llvmr", mustWork = TRUE)
}

# Unsets the environment variables that are not valid text until the function with frame `scope`
# returns. Sys.getenv() fails on them, and parallelly and future call it.
localTextEnvironment <- function(scope = parent.frame()) {
  variables <- withr::with_locale(c(LC_CTYPE = "C"), Sys.getenv())
  invalid <- names(variables)[!validEnc(variables)]
  if (length(invalid) == 0L) {
    return(invisible())
  }
  for (name in invalid) withr::local_envvar(stats::setNames(NA, name), .local_envir = scope)
}

buildJobs <- function() {
  localTextEnvironment()
  jobs <- getOption("llvmr.jobs", parallelly::availableCores())
  if (!is.numeric(jobs) || length(jobs) != 1L || !isTRUE(jobs >= 1 && jobs <= 1024)) {
    abortArgument("llvmr.jobs", "a number from 1 to 1024", jobs)
  }
  as.integer(jobs)
}

# Runs a program that starts compiler.sh once for each source file.
runCompilers <- function(command, arguments, flags, workspace, env = character(), ...) {
  env <- c(
    env,
    LLVMR_CLANG = clangPath(),
    LLVMR_FLAGS = paste(shQuote(flags), collapse = " "),
    LLVMR_UNITS = file.path(workspace, "units"),
    LLVMR_OFFERS = file.path(workspace, "offers"),
    LLVMR_ANSWERS = file.path(workspace, "answers")
  )
  runBuildStep(command, arguments, workspace, env, ...)
}

# Shows progress, and stops the program and its children on an interrupt. Returns the end of the
# program's output if it failed, or else NULL.
runBuildStep <- function(command, arguments, workspace, env, ...) {
  log <- tempfile("log", workspace)
  # R CMD check sets R_TESTS to a file that an R in another folder cannot find.
  env <- c(env, R_TESTS = "", R_HOME = R.home())
  # processx draws random numbers. Its `env` would need Sys.getenv(), which fails on a variable
  # that is not valid text.
  process <- withr::with_envvar(env, withr::with_preserve_seed(
    processx::process$new(command, arguments, stdout = log, stderr = "2>&1", ...)
  ))
  on.exit(process$kill())
  showProgress <- localProgress("Files compiled")
  while (process$is_alive()) {
    showProgress(length(list.files(file.path(workspace, "units"))))
    process$wait(200)
  }
  if (process$get_exit_status() != 0L) {
    paste(utils::tail(readTextLines(log), 10L), collapse = "\n")
  }
}

# The units that compiler.sh left, a row for each: folder, command, path (of the source) and output
# (the path of its unit.bc or unit.dump, or NA).
compiledUnits <- function(workspace) {
  folders <- asBytes(list.files(file.path(workspace, "units"), full.names = TRUE))
  readAll <- function(name) unname(vapply(sprintf("%s/%s", folders, name), readString, ""))
  paths <- readAll("source")
  outputs <- sprintf("%s/%s", folders, ifelse(isFortran(paths), "unit.dump", "unit.bc"))
  data.frame(
    folder = folders, command = readAll("command"), path = paths,
    output = replace(outputs, !file.exists(outputs), NA)
  )
}

readString <- function(path) rawToChar(readBin(path, "raw", file.size(path)))

isFortran <- function(paths) grepl("\\.[fF](9[05])?$", paths, useBytes = TRUE)

# The `units` of buildIR(), and its `skipped` among them.
describeUnits <- function(units, root) {
  units$source <- relativePath(normalizePath(units$path, mustWork = FALSE), root)
  units <- units[order(units$source, pathText(units$command), method = "radix"), ]
  fortran <- isFortran(units$source)
  failed <- is.na(units$output) & !fortran
  list(
    units = data.frame(
      source = units$source,
      bitcode = replace(units$output, fortran, NA),
      fortranDump = replace(units$output, !fortran, NA)
    ),
    skipped = rbind(
      skippedFiles(units$source[failed], "failed", vapply(units$folder[failed], unitMessages, "")),
      skippedFiles(units$source[fortran], "fortran", "Fortran is not compiled to IR.")
    )
  )
}

endOfSearchList <- "End of search list."

unitMessages <- function(folder) {
  lines <- readTextLines(paste0(folder, "/log"))
  paste(lines[seq_along(lines) > match(endOfSearchList, lines, 0L)], collapse = "\n")
}

skippedFiles <- function(file = character(), reason = character(), message = character()) {
  n <- length(file)
  data.frame(file = as.character(file), reason = rep_len(reason, n), message = rep_len(message, n))
}

# As text. A path may be NA.
relativePath <- function(paths, root) {
  paths <- pathText(paths)
  prefix <- paste0(pathText(root), "/")
  inside <- which(startsWith(paths, prefix))
  paths[inside] <- substring(paths[inside], nchar(prefix) + 1L)
  paths
}

# Paths in UTF-8, as clang records them. R cannot convert an accent from the C locale, so bytes that
# are UTF-8 already are taken as they are.
pathText <- function(paths) {
  isUTF8 <- Encoding(paths) == "unknown" & validUTF8(paths)
  paths[isUTF8] <- iconv(paths[isUTF8], "UTF-8", "UTF-8")
  enc2utf8(paths)
}

# The path by which R can open a file that relativePath() names, in any locale.
sourcePath <- function(file, root) {
  path <- if (startsWith(file, "/")) file else paste0(pathText(root), "/", file)
  bytes <- rawToChar(charToRaw(path))
  if (file.exists(bytes) || is.na(iconv(path, "UTF-8", ""))) bytes else path
}

# Lines as UTF-8, without a byte order mark or carriage returns. Other bytes read as "<e9>".
readTextLines <- function(path) {
  lines <- readLines(path, warn = FALSE, skipNul = TRUE)
  sub("^\ufeff", "", iconv(lines, "UTF-8", "UTF-8", sub = "byte"))
}
