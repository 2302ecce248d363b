#' The cache of compiled files
#'
#' [checkPackage()], [analyzePackage()] and [compileToIR()] keep what they make of a package's files
#' in the folder `tools::R_user_dir("llvmr", "cache")`. `clearBuildCache()` empties it.
#'
#' The result is always that of a run with no cache. A package's `configure` and make files run each
#' time. A file is compiled again if its content, a header, its flags or the compiler have changed,
#' or if an `#include` would now find another file. If nothing has changed, the findings or
#' signatures are read back too.
#'
#' Several processes can share the cache. What is damaged is built again, and a folder that cannot
#' be written to only costs time.
#'
#' | Setting | Effect |
#' |---|---|
#' | `options(llvmr.cache = FALSE)` | The cache is neither read nor written |
#' | `options(llvmr.cache.size = 1000)` | Its megabytes; the least recently used goes first |
#' | The environment variable `R_USER_CACHE_DIR` | Moves it; see [tools::R_user_dir()] |
#'
#' Under `R CMD check` the cache is in the session's temporary folder, unless that variable is set.
#'
#' @return The number of bytes that were freed, invisibly.
#' @examples
#' withr::with_envvar(c(R_USER_CACHE_DIR = tempfile()), {
#'   findings <- checkPackage(system.file("examples", "tally", package = "llvmr"))
#'   print(clearBuildCache())
#' })
#' @export
clearBuildCache <- function() {
  entries <- cacheEntries(cacheFolder())
  if (unlink(entries$path, recursive = TRUE, expand = FALSE) != 0L) {
    abortLLVM("LLVMFileError", paste0("Could not empty the folder '", cacheFolder(), "'."))
  }
  invisible(sum(entries$size))
}

cacheFolder <- function() {
  # A package's examples and tests may not write to the user's folders.
  isInCheck <- nzchar(Sys.getenv("_R_CHECK_PACKAGE_NAME_")) && Sys.getenv("R_USER_CACHE_DIR") == ""
  home <- if (isInCheck) file.path(tempdir(), "llvmr") else tools::R_user_dir("llvmr", "cache")
  asBytes(paste0(path.expand(home), "/builds"))
}

cacheOptions <- function() {
  size <- getOption("llvmr.cache.size", 1000)
  if (!is.numeric(size) || !isTRUE(size >= 0)) {
    abortArgument("llvmr.cache.size", "a number of megabytes", size)
  }
  isOn <- checkFlag(getOption("llvmr.cache", TRUE), "llvmr.cache")
  list(llvmr.cache = isOn, llvmr.cache.size = size)
}

isCacheOn <- function() cacheOptions()$llvmr.cache

cacheEntries <- function(folder) {
  paths <- list.files(folder, all.files = TRUE, full.names = TRUE, no.. = TRUE)
  info <- file.info(paths, extra_cols = FALSE)
  # Another process may have removed some.
  stats::na.omit(data.frame(path = paths, size = info$size, used = info$mtime))
}

cachePath <- function(name) sprintf("%s/%s", cacheFolder(), name)

checksum <- function(value) cli::hash_obj_md5(value)

# NA for what is not a readable file.
fileSums <- function(paths) {
  sums <- rep(NA_character_, length(paths))
  isFile <- utils::file_test("-f", paths)
  sums[isFile] <- suppressWarnings(tools::md5sum(paths[isFile]))
  sums
}

# Trouble with the cache is never the caller's: it gives NULL.
quietly <- function(code) tryCatch(suppressWarnings(code), error = function(problem) NULL)

# `write(path)` fills a draft, which takes its place in one step. So no reader sees half an entry.
putEntry <- function(name, write) {
  dir.create(cacheFolder(), showWarnings = FALSE, recursive = TRUE)
  draft <- tempfile("draft-", cacheFolder())
  on.exit(unlink(draft, expand = FALSE))
  quietly({
    write(draft)
    if (dir.exists(cachePath(name))) unlink(cachePath(name), recursive = TRUE, expand = FALSE)
    file.rename(draft, cachePath(name))
  })
}

markUsed <- function(names) quietly(Sys.setFileTime(cachePath(names), Sys.time()))

# A file is stored under the checksum of its content.
storeFile <- function(path, sum) putEntry(sum, function(draft) file.copy(path, draft))

# Whether each file came back whole.
fetchFiles <- function(sums, paths) {
  markUsed(sums)
  for (i in seq_along(sums)) quietly(file.copy(cachePath(sums[[i]]), paths[[i]]))
  (fileSums(paths) == sums) %in% TRUE
}

# A value is stored after a checksum, since unserialize() can crash on damaged bytes.
storeValue <- function(key, value) {
  bytes <- serialize(value, NULL, xdr = FALSE, version = 2L)
  putEntry(key, function(draft) writeBin(c(charToRaw(checksum(list(key, bytes))), bytes), draft))
}

# NULL if it is absent or damaged.
fetchValue <- function(key) {
  quietly(local({
    connection <- file(cachePath(key), "rb", raw = TRUE)
    on.exit(close(connection))
    sum <- readBin(connection, "raw", 32L)
    bytes <- readBin(connection, "raw", file.size(cachePath(key)))
    markUsed(key)
    if (identical(sum, charToRaw(checksum(list(key, bytes))))) unserialize(bytes)
  }))
}

trimCache <- function() {
  entries <- cacheEntries(cacheFolder())
  entries <- entries[order(entries$used, decreasing = TRUE), ]
  limit <- cacheOptions()$llvmr.cache.size * 1e6
  # A process that was killed may have left a draft.
  isAbandoned <- startsWith(basename(entries$path), "draft-") & entries$used < Sys.time() - 3600
  isUnfit <- isAbandoned | entries$size > limit
  unlink(entries$path[isUnfit | cumsum(entries$size * !isUnfit) > limit], expand = FALSE)
}
