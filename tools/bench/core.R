# The cost of calling, building, walking and compiling. A unit is one call of an R closure that
# makes a .Call to a trivial C routine, timed in the same run.
library(llvmr)
source("tools/bench/timing.R")

trivialC <- c(
  "#include <Rinternals.h>",
  "SEXP twice(SEXP x) { return ScalarReal(2 * asReal(x)); }",
  "SEXP same(SEXP x) { return x; }"
)
same <- loadC(trivialC)$same$address
peer <- function(x) .Call(same, x)

twice <- function() {
  fun <- Function("twice", DoubleType, list(x = DoubleType), Module())
  ir <- IRBuilder(fun)
  ir$createReturn(ir$binOp(FMul, fun$x, 2))
  fun
}

# `work` does `count` operations.
reportUnits <- function(label, work, count, target) {
  calls <- 200000L
  best <- bestTimes(list(
    unit = function() for (i in seq_len(calls)) peer(1),
    work = work
  ), rounds = 15L)
  unit <- best[["unit"]] / calls
  units <- sprintf("units of %.0f ns", unit * 1e9)
  report(label, best[["work"]] / count / unit, units, paste("target", target))
}

fun <- twice()
fast <- as(fun, "function")
n <- 100000L
reportUnits("Call through as(f, \"function\")", function() for (i in seq_len(n)) fast(1), n, 1.5)
reportUnits("Call through .llvm(f, ...)", function() for (i in seq_len(n)) .llvm(fun, 1), n, 30)

n <- 20000L
building <- function(step) {
  function() {
    fun <- Function("long", DoubleType, list(x = DoubleType), Module())
    ir <- IRBuilder(fun)
    x <- fun$x
    step(ir, x)
    fun
  }
}
plain <- building(function(ir, x) for (i in seq_len(n)) x <- binOp(ir, FAdd, x, x))
dollar <- building(function(ir, x) for (i in seq_len(n)) x <- ir$binOp(FAdd, x, x))
reportUnits("Build an instruction: binOp(ir, ...)", plain, n, 15)
reportUnits("Build an instruction: ir$binOp(...)", dollar, n, 15)

long <- plain()
instructions <- getInstructions(long)
reportUnits("Get a handle: getInstructions()", function() getInstructions(long), n, 10)
reportUnits(
  "Get a handle: getOperand()", function() for (x in instructions) getOperand(x, 1L), n, 10
)
reportUnits("Get a handle: getParent()", function() for (x in instructions) getParent(x), n, 10)

best <- bestTimes(list(shlib = function() loadC(trivialC), jit = function() .llvm(twice(), 1)))
report(
  "New module to first result", best[["shlib"]] / best[["jit"]],
  sprintf("x faster (%.1f ms)", 1000 * best[["jit"]]), "target 30, against R CMD SHLIB"
)

kernelRatio <- function(twin) {
  kernel <- sourced(sub("[.]c$", ".R", twin))
  inputs <- unname(kernel$inputs())
  byClang <- loadC(readLines(twin), c(llvmr:::clangPath(), "-O3", "-march=native"))$kernel$address
  byJit <- as(compileToIR(twin)$kernel, "function")
  best <- bestTimes(list(
    clang = function() do.call(.Call, c(byClang, inputs)),
    jit = function() do.call(byJit, inputs)
  ), rounds = 21L)
  best[["jit"]] / best[["clang"]]
}
twins <- list.files("tools/bench/kernels", "[.]c$", full.names = TRUE)
ratios <- vapply(twins, kernelRatio, 0)
print(round(`names<-`(ratios, basename(twins)), 2L))
report(
  "C kernels through the JIT, geometric mean", exp(mean(log(ratios))), "x clang", "target 1.05"
)

inFreshR <- function(code) {
  callr::r(function(code) eval(code, globalenv()), list(substitute(code)), wd = getwd())
}
growth <- inFreshR({
  library(llvmr)
  source("tools/bench/timing.R")
  cycle <- function(i) {
    fun <- Function("f", DoubleType, list(x = DoubleType), Module())
    ir <- IRBuilder(fun)
    ir$createReturn(ir$binOp(FMul, fun$x, i))
    .llvm(fun, 1)
  }
  cycle(0)
  before <- residentMegabytes()
  for (i in 1:5000) cycle(i)
  residentMegabytes() - before
})
report("Memory growth over 5,000 build, run and drop cycles", growth, "MB", "target 50")

loading <- replicate(5L, inFreshR(system.time(library(llvmr))[["elapsed"]]))
report("library(llvmr)", min(loading), "s", "target 0.5")
