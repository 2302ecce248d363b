# compileFunction() against C twins at `clang -O3 -march=native -ffp-contract=off`.
# Each kernel is also written in two other ways, `first` and `second` in kernels/respelled. Those
# were written before their speed was known, and are never changed for it.
# Usage: Rscript tools/bench/compile.R [--kernels | --respellings] [--quick] [kernel ...]
library(llvmr)
source("tools/bench/timing.R")

# The twins have one thread. threads.R measures what more of them gain.
options(llvmr.threads = 1L)
folder <- "tools/bench/kernels"
asked <- commandLine(c("kernels", "respellings", "quick"))
rounds <- if (asked$quick) 3L else 25L
# A spelling that stays with R takes seconds a call, so it gets fewer rounds.
secondsForRounds <- if (asked$quick) 0.5 else 4
if (asked$kernels && asked$respellings) stop("give one of --kernels and --respellings")
kernels <- asked$words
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

measure <- function(f, inC, arguments, label) {
  first <- wallSeconds(answer <- seeded(exact <- compileFunction(f), arguments))
  relaxed <- compileFunction(f, fastMath = TRUE)
  relaxedAnswer <- seeded(relaxed, arguments)
  plain <- compiler::cmpfun(f)
  inR <- wallSeconds(expected <- seeded(plain, arguments))
  # The first call is partly byte code, so a later one is checked too.
  warm <- wallSeconds(warmAnswer <- seeded(exact, arguments))
  affordable <- max(1L, min(rounds, secondsForRounds %/% warm))
  best <- bestTimes(list(
    \() seeded(inC, arguments), \() seeded(exact, arguments),
    \() relaxedAnswer <<- seeded(relaxed, arguments)
  ), affordable)
  best[[1L]] <- min(best[[1L]], bestTimes(list(\() seeded(inC, arguments)), 3L))
  stopifnot(isTRUE(all.equal(relaxedAnswer, expected)))
  figures <- data.frame(
    identical = identical(answer, expected) && identical(warmAnswer, expected),
    cMs = 1000 * best[[1L]], r = inR / best[[1L]],
    exact = best[[2L]] / best[[1L]], fastMath = best[[3L]] / best[[1L]], firstOfR = first / inR,
    row.names = label
  )
  if (!asked$quick) {
    figures$mb <- peakMemory(exact, arguments)
    figures$rMb <- peakMemory(plain, arguments)
  }
  list(figures = figures, expected = expected)
}

measureKernel <- function(name) {
  file <- paste0(name, ".R")
  scope <- sourced(folder, file)
  arguments <- scope$inputs()
  twin <- buildTwin(file.path(folder, paste0(name, ".c")))
  inC <- function(...) .Call(twin, ...)
  kernel <- if (!asked$respellings) measure(scope$kernel, inC, arguments, name)
  if (asked$kernels) {
    return(list(kernel = kernel$figures))
  }
  expected <- if (is.null(kernel)) seeded(scope$kernel, arguments) else kernel$expected
  respellings <- lapply(c("first", "second"), function(way) {
    label <- paste(name, way)
    measured <- measure(sourced(folder, "respelled", file)[[way]], inC, arguments, label)
    if (!isTRUE(all.equal(measured$expected, expected))) stop(label, " differs from its kernel")
    measured$figures
  })
  list(kernel = kernel$figures, respellings = do.call(rbind, respellings))
}

reportGroup <- function(title, results) {
  worst <- function(column) {
    sprintf("%.2f x (%s)", max(results[[column]]), rownames(results)[which.max(results[[column]])])
  }
  print(format(results, digits = 3L, scientific = FALSE))
  cat(sprintf(
    "\n%s against C, geometric mean: %.2f x; with fastMath %.2f x; plain R %.0f x\n", title,
    geometricMean(results$exact), geometricMean(results$fastMath), geometricMean(results$r)
  ))
  cat(sprintf("At worst: %s; with fastMath %s\n", worst("exact"), worst("fastMath")))
  cat(sprintf(
    "First call, compiling included: %.2f x R's time; at worst %s\n\n",
    geometricMean(results$firstOfR), worst("firstOfR")
  ))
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
results <- lapply(kernels, measureKernel)
gathered <- function(group) do.call(rbind, lapply(results, `[[`, group))
options(width = 120L)
if (!asked$respellings) reportGroup("Kernels", gathered("kernel"))
if (!asked$kernels) reportGroup("Respellings", gathered("respellings"))
cat(sprintf("A trivial call: %.2f x a closure around .Call\n", callOverhead()))
