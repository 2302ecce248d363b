# The time of checking a package, against that of compiling it to IR.
#
# Usage: Rscript tools/bench/checks.R [PACKAGE ...]
# Without arguments, it measures generated packages of two sizes.

library(llvmr)
source("tools/bench/timing.R")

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
