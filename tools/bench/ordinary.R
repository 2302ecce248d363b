# compileFunction() against plain R on code that has little or no native form: it must not lose.
# Usage: Rscript tools/bench/ordinary.R [case ...]
library(llvmr)
source("tools/bench/timing.R")
source("tools/bench/ordinary-cases.R")

chosen <- commandArgs(TRUE)
if (length(chosen) == 0L) chosen <- names(ordinaryCases)

measure <- function(makeCase) {
  case <- makeCase()
  drive <- compiler::cmpfun(case$drive)
  plain <- compiler::cmpfun(case$f)
  compiled <- compileFunction(case$f)
  best <- bestTimes(list(\() drive(plain), \() drive(compiled)), 15L)
  data.frame(
    identical = identical(drive(plain), drive(compiled)), rMs = 1000 * best[[1L]],
    speed = best[[1L]] / best[[2L]], extraUsPerCall = 1e6 * (best[[2L]] - best[[1L]]) / case$calls
  )
}

print(format(do.call(rbind, lapply(ordinaryCases[chosen], measure)), digits = 3L))

# Functions that are compiled and never called.
cold <- Filter(\(f) typeof(f) == "closure", mget(ls(asNamespace("stats")), asNamespace("stats")))
cold <- lapply(cold[seq(1L, length(cold), by = 8L)], function(f) {
  as.function(c(formals(f), list(body(f))), environment(f))
})
best <- bestTimes(list(\() lapply(cold, compiler::cmpfun), \() lapply(cold, compileFunction)), 3L)
report(
  sprintf("compileFunction() on %d functions of stats", length(cold)), best[[2L]] / best[[1L]],
  "x cmpfun()", "2"
)
