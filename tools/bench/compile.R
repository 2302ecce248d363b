# compileFunction() against C twins at `clang -O3 -march=native -ffp-contract=off`.
# Usage: Rscript tools/bench/compile.R [kernel ...]
library(llvmr)
source("tools/bench/timing.R")

folder <- "tools/bench/kernels"
kernels <- commandArgs(TRUE)
if (length(kernels) == 0L) kernels <- sub("[.]c$", "", list.files(folder, "[.]c$"))

makevars <- tempfile()
writeLines(
  c(paste0("CC=", llvmr:::clangPath()), "CFLAGS=-O3 -march=native -ffp-contract=off"), makevars
)
Sys.setenv(R_MAKEVARS_USER = makevars)

buildTwin <- function(source) {
  copy <- tempfile(fileext = ".c")
  file.copy(source, copy)
  command <- file.path(R.home("bin"), "R")
  system2(command, c("CMD", "SHLIB", copy), stdout = FALSE)
  getNativeSymbolInfo("kernel", dyn.load(sub("[.]c$", .Platform$dynlib.ext, copy)))
}

seeded <- function(f, arguments) {
  set.seed(1L)
  do.call(f, arguments)
}

# The most megabytes of vectors that a call has at once, garbage included.
peakMemory <- function(f, arguments) {
  before <- gc(reset = TRUE)["Vcells", "used"]
  seeded(f, arguments)
  (gc()["Vcells", "max used"] - before) * 8 / 2^20
}

measure <- function(name) {
  scope <- new.env()
  sys.source(file.path(folder, paste0(name, ".R")), scope)
  arguments <- scope$inputs()
  twin <- buildTwin(file.path(folder, paste0(name, ".c")))
  inC <- function(...) .Call(twin, ...)
  first <- wallSeconds(answer <- seeded(exact <- compileFunction(scope$kernel), arguments))
  relaxed <- compileFunction(scope$kernel, fastMath = TRUE)
  plain <- compiler::cmpfun(scope$kernel)
  inR <- wallSeconds(expected <- seeded(plain, arguments))
  best <- bestTimes(lapply(c(inC, exact, relaxed), function(f) \() seeded(f, arguments)), 25L)
  # The first call is partly byte code, so a later one is checked too.
  stopifnot(isTRUE(all.equal(seeded(relaxed, arguments), expected)))
  data.frame(
    identical = identical(answer, expected) && identical(seeded(exact, arguments), expected),
    cMs = 1000 * best[[1L]], r = inR / best[[1L]],
    exact = best[[2L]] / best[[1L]], fastMath = best[[3L]] / best[[1L]], firstOfR = first / inR,
    mb = peakMemory(exact, arguments), rMb = peakMemory(plain, arguments), row.names = name
  )
}

callOverhead <- function() {
  source <- tempfile(fileext = ".c")
  writeLines(
    c("#include <Rinternals.h>", "SEXP kernel(SEXP x) { return ScalarReal(asReal(x) + 1); }"),
    source
  )
  routine <- buildTwin(source)
  inC <- compiler::cmpfun(function(x) .Call(routine, x))
  loop <- compiler::cmpfun(function(f) for (i in seq_len(2e5)) f(0.5))
  compiled <- compileFunction(function(x) x + 1)
  best <- bestTimes(list(\() loop(inC), \() loop(compiled)), 25L)
  best[[2L]] / best[[1L]]
}

invisible(compileFunction(function(x) x)(1))
results <- do.call(rbind, lapply(kernels, measure))
options(width = 120L)
print(format(results, digits = 3L))
geometricMean <- function(x) exp(mean(log(x)))
cat(sprintf(
  "\nAgainst C, geometric mean: %.2f x; with fastMath %.2f x; plain R %.0f x\n",
  geometricMean(results$exact), geometricMean(results$fastMath), geometricMean(results$r)
))
cat(sprintf(
  "First call, compiling included: %.2f x R's time; at worst %.2f x\n",
  geometricMean(results$firstOfR), max(results$firstOfR)
))
cat(sprintf("A trivial call: %.2f x a closure around .Call\n", callOverhead()))
