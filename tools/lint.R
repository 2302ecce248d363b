# lintr on all R code. The package and the helpers are loaded so that it knows their functions.
library(testthat)
library(llvmr)
invisible(source_test_helpers("tests/testthat", globalenv()))
source("tools/bench/timing.R")
source("tools/bench/cliffs-cells.R")

lints <- c(lintr::lint_package(), lintr::lint_dir("tools", relative_path = FALSE))
for (lint in lints) print(lint)
quit(status = as.integer(length(lints) > 0L))
