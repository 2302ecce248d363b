# No cliffs: each way to spell a loop should be within 3 x of the best way to spell it.
# Usage: Rscript tools/bench/cliffs.R [--list] [--why] [regex ...]
# A regex selects cells by name, as "^tally/" or "names,list" do; a row's base spelling is always
# timed. --why prints each cell's code and what stayed with R.
library(llvmr)
source("tools/bench/timing.R")
options(llvmr.threads = 1L)
source("tools/bench/cliffs-cells.R")

asked <- commandLine(c("list", "why"))
allowed <- 3

cells <- cliffCells()
chosen <- grep(paste(asked$words, collapse = "|"), names(cells), value = TRUE)
if (length(chosen) == 0L) stop("no cell has such a name; --list shows them")
if (asked$list) {
  writeLines(chosen)
  quit()
}

# Nanoseconds for each element at best, after calls that take `warmUp` seconds in all.
elementTime <- function(instance, warmUp) {
  passes <- 2L
  spent <- 0
  repeat {
    seconds <- processSeconds(instance$run(passes))
    spent <- spent + seconds
    if (seconds < 0.01) passes <- 2L * passes else if (spent >= warmUp) break
  }
  1e9 * bestTimes(list(\() instance$run(passes)), 5L, processSeconds) / passes / dataLength
}

answerOf <- function(instance) {
  instance$reset()
  instance$run(7L)
}

explain <- function(name, compiled) {
  cat("\n#", name, "\n")
  code <- cellCode(cells[[name]]$row, cells[[name]]$spelling)
  for (part in names(code)) writeLines(deparse(call("<-", as.name(part), code[[part]]), 100L))
  described <- summary(compiled)
  described$variables <- described$loops <- NULL
  print(described)
}

measure <- function(name) {
  cell <- cells[[name]]
  plain <- instantiate(cell, compiler::cmpfun)
  compiled <- instantiate(cell, compileFunction)
  expected <- answerOf(plain)
  cold <- answerOf(compiled)
  ns <- elementTime(compiled, warmUp = 0.4)
  if (asked$why && name %in% chosen) explain(name, compiled$f)
  warm <- answerOf(compiled)
  data.frame(
    row = cell$rowName, identical = identical(cold, expected) && identical(warm, expected), ns = ns,
    speed = elementTime(plain, warmUp = 0) / ns, extraWork = extraWork(cell, expected),
    row.names = name
  )
}

reportCells <- function(title, results, columns) {
  cat("\n", title, "\n", sep = "")
  figures <- c("ns", "ofBest", "speed")
  results[figures] <- lapply(results[figures], sprintf, fmt = "%.2f")
  print(results[c("identical", figures, columns)])
}

options(width = 120L)
invisible(compileFunction(function(x) x)(1))
bases <- paste0(vapply(cells[chosen], `[[`, "", "rowName"), "/base")
results <- do.call(rbind, lapply(intersect(names(cells), c(bases, chosen)), measure))
results$ofBest <- results$ns / ave(results$ns, results$row, FUN = min)
results$verdict <- ifelse(results$ofBest > allowed, "CLIFF", "")
alike <- results[results$extraWork == "", ]
apart <- results[results$extraWork != "", ]
reportCells("Time for an element, against the row's best, and speed against R", alike, "verdict")
if (nrow(apart) > 0L) reportCells("Spellings that ask for more work", apart, "extraWork")

cat(sprintf("\nIdentical to R: %d of %d cells\n", sum(results$identical), nrow(results)))
cat(sprintf(
  "Within %g x of their row's best: %d of %d; geometric mean %.2f x, at worst %.1f x (%s)\n",
  allowed, sum(alike$ofBest <= allowed), nrow(alike), geometricMean(alike$ofBest),
  max(alike$ofBest), rownames(alike)[which.max(alike$ofBest)]
))
cat(sprintf(
  "Speed against R: geometric mean %.1f x, at worst %.2f x (%s)\n",
  geometricMean(results$speed), min(results$speed), rownames(results)[which.min(results$speed)]
))
quit(status = as.integer(!all(results$identical)))
