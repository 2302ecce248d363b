# Keeping what an analysis makes of a build.

# What `analyse` gives for a build from compileSources(), once that is linked. It is not called if
# the cache has the result of this `job` for the same build. Its warnings are given each time.
analyseOnce <- function(build, job, analyse) {
  if (is.null(build$key)) {
    return(analyse(linkBuild(build)))
  }
  outcome <- cachedValue(list(job, build$key), function() {
    warnings <- character()
    result <- withCallingHandlers(analyse(linkBuild(build)), warning = function(problem) {
      warnings <<- c(warnings, conditionMessage(problem))
      invokeRestart("muffleWarning")
    })
    list(result = result, warnings = warnings)
  })
  for (text in outcome$warnings) warning(text, call. = FALSE)
  outcome$result
}

# What `compute()` gives, or gave for the same `inputs` in this installation and language.
cachedValue <- function(inputs, compute) {
  key <- checksum(list(inputs, process$installation, Sys.getlocale(), Sys.getenv("LANGUAGE")))
  value <- fetchValue(key)
  if (is.null(value)) {
    value <- compute()
    storeValue(key, value)
    trimCache()
  }
  value
}

# Tells one installation of llvmr from another of the same version.
installationStamp <- function(folder) {
  files <- list.files(paste0(folder, c("/R", "/libs")), full.names = TRUE, recursive = TRUE)
  info <- file.info(files, extra_cols = FALSE)
  c(info$size, floor(as.numeric(info$mtime)))
}

# A checksum of all that an analysis can read. `build` is as from makeWithOffers().
buildKey <- function(build, recordsKey) {
  localBytes()
  records <- c(build$reused, build$fresh)
  failed <- build$units$folder[is.na(build$units$output)]
  # The checksums of the sources count as well as the output, since findings quote their lines.
  units <- vapply(records, function(record) checksum(record[c("path", "sums", "output")]), "")
  messages <- c(build$skipped$message, vapply(failed, unitMessages, "", USE.NAMES = FALSE))
  checksum(list(
    recordsKey, sort(units), build$skipped$file, sort(portableText(asBytes(messages), build)),
    build$sums[isReadByAnalyses(names(build$sums))],
    # `configure` may write these.
    folderSums(actualPaths("./R", build$root)), fileSums(actualPaths("./NAMESPACE", build$root))
  ))
}

# Any file of the package may be, but for llvmr's own. Some CI services want caches in the checkout.
isReadByAnalyses <- function(files) !grepl("^\\.llvmr-|\\.sarif$|/R/llvmr/builds/", files)
