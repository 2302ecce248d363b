# Timing for the benchmarks. Rivals take turns, and each keeps its best round, so that a busy
# machine harms them alike.

# A round must not gain from the one before.
options(llvmr.cache = FALSE)

cpuSeconds <- function(code) sum(system.time(code, gcFirst = FALSE)[c(1L, 2L, 4L, 5L)])

wallSeconds <- function(code) {
  start <- bench::hires_time()
  force(code)
  bench::hires_time() - start
}

# The CPU time of this process, to well under a millisecond.
processSeconds <- function(code) as.numeric(bench::system_time(code)[["process"]])

geometricMean <- function(x) exp(mean(log(x)))

# The script's arguments: whether each of `flags` is given as --flag, and the other `words`.
commandLine <- function(flags) {
  arguments <- commandArgs(TRUE)
  isFlag <- startsWith(arguments, "--")
  known <- paste0("--", flags)
  if (!all(arguments[isFlag] %in% known)) stop("the flags are ", toString(known), call. = FALSE)
  c(as.list(setNames(known %in% arguments, flags)), list(words = arguments[!isFlag]))
}

# What a file defines, in an environment. The arguments are the parts of its path.
sourced <- function(...) {
  scope <- new.env(parent = globalenv())
  sys.source(file.path(...), scope)
  scope
}

# The times of a list of functions: a row for each, and a column for each round.
roundTimes <- function(rivals, rounds, clock = wallSeconds) {
  times <- replicate(rounds, vapply(rivals, function(rival) clock(rival()), 0))
  matrix(times, length(rivals), dimnames = list(names(rivals)))
}

# The best time of each function in a named list.
bestTimes <- function(rivals, rounds = 7L, clock = wallSeconds) {
  apply(roundTimes(rivals, rounds, clock), 1L, min)
}

# Compiles C as a package would be, or with `compiler` in place of R's; gives the loaded library.
loadC <- function(source, compiler = NULL) {
  folder <- tempfile()
  dir.create(folder)
  file <- file.path(folder, paste0(basename(folder), ".c"))
  writeLines(source, file)
  library <- sub("[.]c$", .Platform$dynlib.ext, file)
  command <- if (is.null(compiler)) {
    c(file.path(R.home("bin"), "R"), "CMD", "SHLIB", file)
  } else {
    c(compiler, "-shared", "-fPIC", paste0("-I", R.home("include")), file, "-o", library)
  }
  processx::run(command[[1L]], command[-1L])
  dyn.load(library)
}

residentMegabytes <- function() {
  status <- readLines("/proc/self/status")
  as.numeric(gsub("\\D", "", grep("^VmRSS", status, value = TRUE))) / 1024
}

report <- function(work, figure, unit, target = "") {
  cat(sprintf("%-58s %9.3g %-22s %s\n", work, figure, unit, target))
}

# A package with this many files, each of ten copies of the example's routines.
generatedPackage <- function(files) {
  root <- file.path(tempfile(), paste0("generated", files))
  dir.create(file.path(root, "src"), recursive = TRUE)
  writeLines("Package: generated", file.path(root, "DESCRIPTION"))
  example <- system.file("examples", "tally", "src", package = "llvmr")
  file.copy(file.path(example, "tally.h"), file.path(root, "src"))
  code <- readLines(file.path(example, "tally.c"))
  for (file in seq_len(files)) {
    copies <- lapply(1:10, function(copy) {
      gsub("\\b(require_double|running_sum|distances|describe|tally)\\(",
        sprintf("\\1_%d_%d(", file, copy), code
      )
    })
    writeLines(unlist(copies), file.path(root, "src", paste0("part", file, ".c")))
  }
  root
}
