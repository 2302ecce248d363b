# The CPU time of inferring the types of a package's routines, against compiling it to IR.
#
# Usage: Rscript tools/bench/analysis.R [PACKAGE ...]
# Without arguments, it measures generated packages of two sizes.

library(llvmr)
source("tools/bench/timing.R")

inferAll <- function(module) {
  for (routine in findDotCallRoutines(module)) {
    compReturnType(routine)
    compParamTypes(routine)
  }
}

# Each round has a new module, since a module keeps its analysis.
measure <- function(path, rounds = 2L) {
  times <- replicate(rounds, c(
    compiling = cpuSeconds(module <- suppressWarnings(compileToIR(path))),
    inferring = cpuSeconds(inferAll(module))
  ))
  best <- apply(times, 1L, min)
  report(
    paste("Infer", basename(path)), best[["inferring"]] / best[["compiling"]], "x compileToIR()",
    "under 1"
  )
  best[["inferring"]]
}

paths <- commandArgs(trailingOnly = TRUE)
if (length(paths) > 0L) {
  for (path in paths) measure(path)
} else {
  small <- measure(generatedPackage(3L))
  report(
    "Infer ten times the code", measure(generatedPackage(30L)) / small, "x the time", "about 10"
  )
}
hits <- as.data.frame(.Call(llvmr:::C_limit_hits))
print(hits[hits$hits > 0, ], row.names = FALSE)
report("Memory in use afterwards", residentMegabytes(), "MB", "under 1000")
