# What compiled R gains from threads and from a better order of its loops.
# Usage: Rscript tools/bench/threads.R [--gain] [--loss] [--product] [PATH ...]
# A path is a file like threads-programs.R, or a folder of files like those in kernels. Either takes
# the place of the usual ones.
library(llvmr)
source("tools/bench/timing.R")

asked <- commandLine(c("gain", "loss", "product"))
asksAll <- !asked$gain && !asked$loss && !asked$product
given <- function(paths, usual) if (length(paths) > 0L) paths else usual
folders <- given(Filter(dir.exists, asked$words), "tools/bench/kernels")
files <- given(Filter(Negate(dir.exists), asked$words), "tools/bench/threads-programs.R")

onThreads <- function(count, f, arguments) {
  function() {
    withr::local_options(llvmr.threads = count)
    set.seed(1L)
    do.call(f, arguments)
  }
}

# Calls it until its code has had the time to earn its last tier.
warmedUp <- function(run) {
  spent <- calls <- 0
  while (spent < 1.5 || calls < 3) {
    spent <- spent + wallSeconds(answer <- run())
    calls <- calls + 1
  }
  answer
}

# The time of a call while another process makes the same one. Each times its own second call, since
# the first copies the pages that it writes to.
besideAnother <- function(run) {
  timeOne <- function(...) {
    run()
    time <- wallSeconds(run())
    run()
    time
  }
  mean(unlist(parallel::mclapply(1:2, timeOne, mc.cores = 2L)))
}

measureGain <- function(program) {
  set.seed(1L)
  arguments <- program$inputs()
  compiled <- compileFunction(program$f)
  one <- onThreads(1L, compiled, arguments)
  two <- onThreads(2L, compiled, arguments)
  expected <- onThreads(1L, compiler::cmpfun(program$f), arguments)()
  stopifnot(identical(warmedUp(two), expected), identical(one(), expected))
  rounds <- replicate(5L, c(wallSeconds(one()), wallSeconds(two()), besideAnother(one)))
  best <- apply(rounds, 1L, min)
  gains <- best[[1L]] / c(threads = best[[2L]], processes = best[[3L]] / 2)
  c(oneThreadMs = 1000 * best[[1L]], gains, share = gains[["threads"]] / gains[["processes"]])
}

measureLoss <- function(file) {
  scope <- sourced(file)
  arguments <- scope$inputs()
  rivals <- lapply(c(one = 1L, two = 2L), onThreads, compileFunction(scope$kernel), arguments)
  stopifnot(identical(warmedUp(rivals$two), rivals$one()))
  # A kernel with a large result may pay for fresh pages at every second call, so each rival has an
  # odd turn and an even one.
  times <- bestTimes(c(rivals, rev(rivals)), 13L)
  best <- tapply(times, names(times), min)
  c(oneThreadMs = 1000 * best[["one"]], ofOneThread = best[["two"]] / best[["one"]])
}

productInC <- "
#include <Rinternals.h>
SEXP product(SEXP left, SEXP right) {
    long n = nrows(left);
    SEXP result = allocMatrix(REALSXP, n, n);
    const double *a = REAL(left), *b = REAL(right);
    double *c = REAL(result);
    for (long i = 0; i < n; i++)
        for (long j = 0; j < n; j++) {
            double total = 0;
            for (long k = 0; k < n; k++)
                total += a[i + k * n] * b[k + j * n];
            c[i + j * n] = total;
        }
    return result;
}"

inPlace <- function(a, b) {
  n <- nrow(a)
  out <- matrix(0, n, n)
  for (i in 1:n) for (j in 1:n) for (k in 1:n) out[i, j] <- out[i, j] + a[i, k] * b[k, j]
  out
}

measureProduct <- function(n = 1000L) {
  twin <- loadC(productInC, c(llvmr:::clangPath(), "-O3", "-march=native", "-ffp-contract=off"))
  factors <- replicate(2L, matrix(rnorm(n * n), n), simplify = FALSE)
  withTotal <- sourced("tools/bench/kernels/matmul.R")$kernel
  spellings <- list("with a total" = withTotal, "in place" = inPlace)
  inC <- function() .Call(twin$product, factors[[1L]], factors[[2L]])
  rivals <- lapply(spellings, function(f) onThreads(1L, compileFunction(f), factors))
  for (rival in rivals) stopifnot(identical(warmedUp(rival), inC()))
  best <- bestTimes(c(inC, rivals), 5L)
  for (name in names(rivals)) {
    work <- sprintf("A product of order %d, %s, one thread", n, name)
    report(work, best[[1L]] / best[[name]], "x as fast as C", "target: 8")
  }
}

options(width = 120L)
if (asksAll || asked$gain) {
  programs <- do.call(c, lapply(files, function(file) sourced(file)$programs))
  gains <- t(vapply(programs, measureGain, numeric(4L)))
  print(round(gains, 2L))
  share <- geometricMean(gains[, "share"])
  report("Two threads, geometric mean", share, "of two processes", "target: 0.85")
}
if (asksAll || asked$loss) {
  kernels <- list.files(folders, "[.]R$", full.names = TRUE)
  losses <- t(vapply(setNames(kernels, basename(kernels)), measureLoss, numeric(2L)))
  print(round(losses, 2L))
  worst <- max(losses[, "ofOneThread"])
  report("Threads allowed, at worst", worst, "x one thread's time", "target: 1.05")
}
if (asksAll || asked$product) measureProduct()
