library(testthat)
library(llvmr)

test_check("llvmr")
