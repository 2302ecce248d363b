# The time of checking a package, against that of compiling it to IR.
#
# Usage: Rscript tools/bench/checks.R [PACKAGE ...]
# Without arguments, it measures generated packages of two sizes.

library(llvmr)

generatedPackage <- function(files) {
  root <- file.path(tempfile(), paste0("generated", files))
  dir.create(file.path(root, "src"), recursive = TRUE)
  writeLines("Package: generated", file.path(root, "DESCRIPTION"))
  example <- system.file("examples", "tally", "src", package = "llvmr")
  file.copy(file.path(example, "tally.h"), file.path(root, "src"))
  code <- readLines(file.path(example, "tally.c"))
  for (file in seq_len(files)) {
    copies <- lapply(1:10, function(copy) {
      gsub("\\b(require_double|running_sum|distances|describe|tally)\\(",
        sprintf("\\1_%d_%d(", file, copy), code
      )
    })
    writeLines(unlist(copies), file.path(root, "src", paste0("part", file, ".c")))
  }
  root
}

# The least of three runs, since other work on the machine only adds time.
seconds <- function(work) min(replicate(3L, system.time(work())[["elapsed"]]))

measure <- function(path) {
  compiling <- seconds(function() suppressWarnings(compileToIR(path)))
  checking <- seconds(function() checkPackage(path))
  data.frame(
    package = basename(path), compileToIR = compiling, checkPackage = checking,
    ratio = checking / compiling
  )
}

paths <- commandArgs(trailingOnly = TRUE)
if (length(paths) == 0L) paths <- c(generatedPackage(3L), generatedPackage(30L))
cat("Seconds. checkPackage() includes compiling; the target for the ratio is 2 or less.\n")
print(do.call(rbind, lapply(paths, measure)), digits = 2L, row.names = FALSE)
