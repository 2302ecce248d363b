#' Analyse or check many packages
#'
#' These run [analyzePackage()] or [checkPackage()] on each of many packages, wherever
#' [future::plan()] says: by default one after the other, with `plan(multisession)` on the local
#' cores, and with `plan(cluster, workers = hosts)` on other machines. The workers need llvmr, and
#' must see the packages at the same paths.
#'
#' Each package gets an R process of its own, so one that fails, hangs or crashes is recorded and
#' the others go on. If a worker itself dies, the plan is started anew.
#'
#' Each package's `configure` and `Makevars` are run, with the same trust as installing it.
#'
#' @param paths Source folders or `.tar.gz` files of packages.
#' @param cache A folder where each result is stored as soon as it is known. A later run with the
#'   same folder skips the packages whose files, headers and `LinkingTo` packages have not changed
#'   since, and so resumes a run that was cut short. The default lasts for the R session. Compiled
#'   files are kept in the [build cache][clearBuildCache] as well.
#' @param timeout The seconds that one package may take.
#' @param retry Whether to run the packages again whose stored status is not `"ok"`.
#' @return A data frame with a row for each path: `path`, `status` (`"ok"`, `"error"`, `"timeout"`
#'   or `"crash"`), `message` (what went wrong) and the list column `result`.
#' @examples
#' \donttest{
#' runs <- checkPackages(system.file("examples", "tally", package = "llvmr"))
#' runs$status
#' runs$result[[1]]
#' }
#' @export
checkPackages <- function(paths, cache = file.path(tempdir(), "llvmr-results"), timeout = 900,
                          retry = FALSE) {
  runOnPackages("checkPackage", paths, cache, timeout, retry)
}

#' @rdname checkPackages
#' @export
analyzePackages <- function(paths, cache = file.path(tempdir(), "llvmr-results"), timeout = 900,
                            retry = FALSE) {
  runOnPackages("analyzePackage", paths, cache, timeout, retry)
}

runOnPackages <- function(job, paths, cache, timeout, retry) {
  checkRunArguments(paths, cache, timeout, retry)
  sources <- normalizePath(paths, mustWork = FALSE)
  files <- file.path(cache, vapply(sources, resultFileName, "", job, cache))
  outcomes <- lapply(files, readOutcome)
  isDone <- function(outcome) !is.null(outcome) && (!retry || outcome$status == "ok")
  done <- vapply(outcomes, isDone, NA)

  showProgress <- localProgress("Packages", length(paths))
  showProgress(sum(done))
  todo <- which(!done)
  outcomes[todo] <- list(NULL)
  runFutures(job, sources[todo], timeout, function(i, outcome) {
    # A worker may have other system headers, so the checksum is taken here.
    if (!is.null(outcome$surroundings)) outcome$checksum <- surroundingsSum(outcome$surroundings)
    writeBytes(serialize(outcome, NULL), files[[todo[[i]]]], "cache")
    outcomes[[todo[[i]]]] <<- outcome
    showProgress(sum(lengths(outcomes) > 0L))
  })

  runs <- data.frame(
    path = unname(paths),
    status = vapply(outcomes, `[[`, "", "status"),
    message = vapply(outcomes, `[[`, "", "message")
  )
  runs$result <- stats::setNames(lapply(outcomes, `[[`, "result"), basename(sources))
  structure(runs, class = c("PackageRuns", "data.frame"))
}

#' @export
print.PackageRuns <- function(x, ...) {
  shown <- as.data.frame(x)
  shown$result <- vapply(shown$result, function(result) {
    if (is.null(result)) "" else sprintf("<%d rows>", nrow(result))
  }, "")
  print(shown, right = FALSE, ...)
  invisible(x)
}

checkRunArguments <- function(paths, cache, timeout, retry) {
  if (!is.character(paths) || anyNA(paths)) abortArgument("paths", "strings, not NA", paths)
  for (path in paths) checkString(path, "paths")
  if (!is.numeric(timeout) || !isTRUE(timeout > 0)) {
    abortArgument("timeout", "a positive number of seconds", timeout)
  }
  checkFlag(retry)
  if (!nzchar(checkString(cache))) abortArgument("cache", "the path of a folder", cache)
  if (!dir.exists(cache) && !dir.create(cache, showWarnings = FALSE, recursive = TRUE)) {
    abortLLVM("LLVMFileError", paste0("Could not create the folder '", cache, "'."))
  }
}

# The name changes with all that a build copies, with the user's Makevars, and with the versions of
# llvmr and R.
resultFileName <- function(source, job, cache) {
  entries <- file.path(source, packageEntries(source))
  inside <- list.files(entries, all.files = TRUE, recursive = TRUE, full.names = TRUE)
  files <- c(source, entries, inside, tools::makevars_user())
  isResult <- startsWith(files, file.path(normalizePath(cache), "")) & endsWith(files, ".rds")
  files <- files[utils::file_test("-f", files) & !isResult]
  files <- files[order(pathText(files), method = "radix")]
  summary <- withr::local_tempfile()
  versions <- c(getNamespaceVersion("llvmr"), R.version.string)
  writeLines(c(versions, source, files, tools::md5sum(files)), summary, useBytes = TRUE)
  paste0(job, "-", tools::md5sum(summary), ".rds")
}

outcomeFormat <- 1L

newOutcome <- function(status, message = "", result = NULL) {
  list(format = outcomeFormat, status = status, message = message, result = result)
}

# NULL unless it is readable, and nothing outside the package has changed since.
readOutcome <- function(file) {
  outcome <- tryCatch(suppressWarnings(readRDS(file)), error = function(problem) NULL)
  if (!is.list(outcome) || !identical(outcome$format, outcomeFormat)) {
    return(NULL)
  }
  if (!is.null(outcome$checksum)) {
    return(if (identical(surroundingsSum(outcome$surroundings), outcome$checksum)) outcome)
  }
  # Earlier releases stored the checksums of the headers alone.
  sums <- tools::md5sum(as.character(names(outcome$headers)))
  if (identical(unname(sums), as.character(outcome$headers))) outcome
}

# Calls `record(i, outcome)` for each source, as soon as its outcome is known.
runFutures <- function(job, sources, timeout, record) {
  # A sequential future attaches its package, whose `run()` would then mask llvmr's.
  isAttached <- function() "package:future" %in% search()
  if (!isAttached()) withr::defer(if (isAttached()) detach("package:future"))
  localTextEnvironment()
  waiting <- seq_along(sources)
  running <- list()
  broken <- FALSE
  lost <- function(problem) {
    broken <<- TRUE
    newOutcome("crash", paste("The worker was lost:", conditionMessage(problem)))
  }
  while (length(waiting) + length(running) > 0L) {
    # Starting the plan anew stops all its workers, so the others finish first.
    if (broken && length(running) == 0L) {
      strategies <- future::plan("list")
      future::plan(future::sequential)
      future::plan(strategies)
      broken <- FALSE
    }
    if (!broken && length(waiting) > 0L && length(running) < future::nbrOfWorkers()) {
      arguments <- list(job, charToRaw(sources[[waiting[[1L]]]]), timeout, cacheOptions())
      running[[as.character(waiting[[1L]])]] <- tryCatch(
        future::futureCall(runInProcess, arguments, seed = NULL),
        FutureError = lost
      )
      waiting <- waiting[-1L]
    } else {
      Sys.sleep(0.02)
    }
    for (i in names(running)) {
      outcome <- tryCatch(finishedOutcome(running[[i]]), FutureError = lost)
      if (!is.null(outcome)) {
        running[[i]] <- NULL
        record(as.integer(i), outcome)
      }
    }
  }
}

# NULL while the future runs. One that could not be launched is its own outcome.
finishedOutcome <- function(launched) {
  if (!inherits(launched, "Future")) {
    return(launched)
  }
  if (future::resolved(launched)) future::value(launched)
}

# Runs on a worker. `source` is the bytes of a path, which mean the same in any locale.
runInProcess <- function(job, source, timeout, cacheOptions) {
  scratch <- normalizePath(withr::local_tempdir())
  # The process is known by random letters, which must differ between forked workers.
  process <- withr::with_seed(Sys.getpid(), callr::r_bg(
    runJob, list(job, source, c(cacheOptions, llvmr.jobs = buildJobs())),
    stdout = nullfile(), stderr = nullfile(), user_profile = FALSE, package = TRUE,
    env = c(callr::rcmd_safe_env(), TMPDIR = scratch)
  ))
  withr::defer(process$kill_tree())
  process$wait(if (timeout < 1e6) timeout * 1000 else -1)
  if (process$is_alive()) {
    return(newOutcome("timeout", paste("Stopped after", timeout, "seconds.")))
  }
  if (process$get_exit_status() != 0L) {
    return(newOutcome("crash", paste0("R ended with status ", process$get_exit_status(), ".")))
  }
  process$get_result()
}

# Runs in the package's own process.
runJob <- function(job, source, options) {
  options(options)
  surroundings <- NULL
  noteSurroundings <- function(build) {
    parts <- list(linkingTo = build$linkingTo, inputs = outsideInputs(build$getInputs()))
    # Format 2 does not convert the paths on their way to a process with another locale.
    surroundings <<- serialize(parts, NULL, version = 2L)
  }
  outcome <- tryCatch(
    withCallingHandlers(
      newOutcome("ok", result = getExportedValue("llvmr", job)(rawToChar(source))),
      llvmrBuild = noteSurroundings
    ),
    error = function(problem) newOutcome("error", conditionMessage(problem))
  )
  c(outcome, list(surroundings = surroundings))
}

# The inputs of all the units as one, without what is in this process's temporary folder.
outsideInputs <- function(inputs) {
  localBytes()
  scratch <- asBytes(normalizePath(tempdir()))
  allOf <- function(part) unique(as.character(unlist(lapply(inputs, `[[`, part))))
  outside <- function(paths) paths[!startsWith(paths, ".") & !startsWith(paths, scratch)]
  list(
    files = outside(allOf("files")), folders = outside(allOf("folders")), names = allOf("names"),
    trees = outside(allOf("trees"))
  )
}

# A checksum of what a build takes from outside its package.
surroundingsSum <- function(surroundings) {
  surroundings <- unserialize(surroundings)
  state <- observeInputs(list(surroundings$inputs), root = "")[[1L]]
  variables <- c(
    paste0("PKG_", c("CPP", "C", "CXX", "F"), "FLAGS"), "CPATH", "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH", "LLVMR_CLANG"
  )
  linking <- linkingFlags(surroundings$linkingTo)
  checksum(list(state$sums, state$found, asBytes(c(linking, Sys.getenv(variables)))))
}
