# The time of checking a package again, against that of a run with an empty cache.
#
# Usage: Rscript tools/bench/incremental.R [--cpu] [PACKAGE ...]
# Without packages, it measures a generated one of 40 files. --cpu measures CPU time, for a busy
# machine.

library(llvmr)
source("tools/bench/timing.R")
options(llvmr.cache = TRUE)
Sys.setenv(R_USER_CACHE_DIR = tempfile())

given <- commandLine("cpu")
clock <- if (given$cpu) cpuSeconds else wallSeconds
paths <- if (length(given$words) > 0L) given$words else generatedPackage(40L)

copyOf <- function(path) {
  folder <- tempfile()
  dir.create(folder)
  file.copy(path, folder, recursive = TRUE, copy.date = TRUE)
  file.path(folder, basename(path))
}

# Adds a variable to the source of middle size.
editOneFile <- function(root) {
  sources <- list.files(file.path(root, "src"), "\\.(c|cc|cpp)$", full.names = TRUE)
  source <- sources[order(file.size(sources))][[(length(sources) + 1L) %/% 2L]]
  cat("\nint ", basename(tempfile("added")), ";\n", sep = "", file = source, append = TRUE)
}

measure <- function(name, root) {
  analyse <- function() suppressMessages(suppressWarnings(match.fun(name)(root)))
  seconds <- bestTimes(rounds = 2L, clock = clock, list(
    clean = function() {
      clearBuildCache()
      analyse()
    },
    unchanged = analyse,
    edited = function() {
      editOneFile(root)
      analyse()
    }
  ))
  work <- function(state) sprintf("%s(), %s: %s", name, state, basename(root))
  report(work("empty cache"), seconds[["clean"]], "s")
  report(work("one file edited"), seconds[["edited"]] / seconds[["clean"]], "x that", "0.33")
  report(work("no edit"), seconds[["unchanged"]], "s", "1")
}

for (root in vapply(paths, copyOf, "")) {
  for (name in c("checkPackage", "analyzePackage")) measure(name, root)
}
