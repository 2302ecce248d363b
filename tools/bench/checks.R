# The time of checking a package, against that of compiling it to IR.
#
# Usage: Rscript tools/bench/checks.R [PACKAGE ...]
# Without arguments, it measures generated packages of two sizes.

library(llvmr)
source("tools/bench/timing.R")

paths <- commandArgs(trailingOnly = TRUE)
if (length(paths) == 0L) paths <- c(generatedPackage(3L), generatedPackage(30L))
for (path in paths) {
  seconds <- bestTimes(rounds = 3L, list(
    compile = function() suppressWarnings(compileToIR(path)),
    check = function() checkPackage(path)
  ))
  work <- paste("checkPackage(), compiling included:", basename(path))
  report(work, seconds[["check"]] / seconds[["compile"]], "x compileToIR()", "2")
}
