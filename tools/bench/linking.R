# Linking against the number of files, each with debug information and types of its own.
library(llvmr)
source("tools/bench/timing.R")

# In C++ the files also share inline functions, and each has a constructor that runs at loading.
unitCode <- function(language) {
  ids <- 1:12
  c(
    "#include <Rinternals.h>",
    if (language == "cpp") {
      c("#include <vector>", "static std::vector<double> cache(3);")
    },
    "struct shared { int n; double *x; };",
    sprintf("struct sUNIT_%d { char name[UNIT + %d]; struct shared rest; };", ids, 10000L * ids),
    sprintf(
      "SEXP fUNIT_%d(struct sUNIT_%d *s) { if (s->rest.n) Rf_error(\"%d\"); return R_NilValue; }",
      ids, ids, ids
    )
  )
}

# The bitcode files of this many units. Each is the first with other numbers in its names and types.
unitFiles <- function(language, count) {
  folder <- tempfile()
  dir.create(folder)
  source <- file.path(folder, paste0("unit7777.", language))
  writeLines(gsub("UNIT", "7777", unitCode(language)), source)
  text <- as.character(showModule(compileToIR(source), TRUE))
  vapply(seq_len(count), function(unit) {
    own <- gsub("(?<=[sft\\[]|\\[\\d|\\[\\d\\d)7777", 1000L + unit, text, perl = TRUE)
    writeBitcode(parseIR(I(own), LLVMContext()), file.path(folder, paste0(unit, ".bc")))
  }, "")
}

# Freeing the module of one round is no part of the next.
afterCollecting <- function(code) {
  gc()
  processSeconds(code)
}

for (language in c("c", "cpp")) {
  files <- unitFiles(language, 1000L)
  linking <- function(count) function() llvmr:::linkBitcodeFiles(files[seq_len(count)], "all")
  times <- bestTimes(list(few = linking(100L), many = linking(1000L)), 7L, afterCollecting)
  report(
    sprintf("Linking .%s files (%.2f s for 1,000)", language, times[["many"]]),
    times[["many"]] / times[["few"]], "x for 10 x", "at most 12"
  )
}
