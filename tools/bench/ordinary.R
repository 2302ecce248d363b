# compileFunction() against plain R on code that has little or no native form: it must not lose.
# Usage: Rscript tools/bench/ordinary.R [case ...]
library(llvmr)
source("tools/bench/timing.R")
options(llvmr.threads = 1L)
source("tools/bench/ordinary-cases.R")

chosen <- commandArgs(TRUE)
if (length(chosen) == 0L) chosen <- names(ordinaryCases)

measure <- function(makeCase) {
  case <- makeCase()
  drive <- compiler::cmpfun(case$drive)
  plain <- compiler::cmpfun(case$f)
  compiled <- compileFunction(case$f)
  # The best round may be one from before a loop turned native, which would hide slow native code.
  times <- roundTimes(list(\() drive(plain), \() drive(compiled)), 61L)
  data.frame(
    identical = identical(drive(plain), drive(compiled)), rMs = 1000 * median(times[1L, ]),
    speed = median(times[1L, ] / times[2L, ]),
    extraUsPerCall = 1e6 * median(times[2L, ] - times[1L, ]) / case$calls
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
