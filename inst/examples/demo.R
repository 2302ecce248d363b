# llvmr's three jobs. Give the path of a package's source to analyse that in place of the example.
library(llvmr)
package <- c(
  commandArgs(trailingOnly = TRUE), system.file("examples", "tally", package = "llvmr")
)[[1L]]

cli::cat_rule("Compile an R function")
longestCollatz <- function(limit) {
  longest <- 0
  for (start in seq_len(limit)) {
    n <- start
    steps <- 0
    while (n != 1) {
      n <- if (n %% 2 == 0) n / 2 else 3 * n + 1
      steps <- steps + 1
    }
    longest <- max(longest, steps)
  }
  longest
}
fast <- compileFunction(longestCollatz)
inR <- system.time(expected <- longestCollatz(1e5))[["elapsed"]]
compiled <- system.time(result <- fast(1e5))[["elapsed"]]
cat(sprintf("R: %g in %.2f s.\n", expected, inR))
cat(sprintf("Compiled: %g in %.3f s, compiling included.\n\n", result, compiled))

cli::cat_rule("Build, compile and call a routine")
fun <- Function("hypotenuse", DoubleType, list(a = DoubleType, b = DoubleType), Module("demo"))
ir <- IRBuilder(Block(fun, "entry"))
squares <- ir$binOp(FAdd, ir$binOp(FMul, fun$a, fun$a), ir$binOp(FMul, fun$b, fun$b), "squares")
ir$createReturn(ir$createCall(Function("sqrt", DoubleType, DoubleType, getModule(fun)), squares))
showModule(fun)
hypotenuse <- as(fun, "function")
cat("\nhypotenuse(3, 4) is", hypotenuse(3, 4), "\n\n")

cli::cat_rule(paste("Infer the signatures of the routines of", basename(package)))
print(analyzePackage(package))

cli::cat_rule("Check them for bugs")
print(checkPackage(package))
