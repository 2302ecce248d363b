# Time against size: each job on a module of 100,000 instructions and on one of a million.
library(llvmr)
source("tools/bench/timing.R")

build <- function(size, perFunction = 1000L) {
  module <- Module("large", LLVMContext())
  for (number in seq_len(size / perFunction)) {
    fun <- Function(paste0("f", number), DoubleType, list(x = DoubleType), module)
    ir <- IRBuilder(fun)
    x <- fun$x
    for (i in seq_len(perFunction - 1L)) x <- binOp(ir, if (i %% 2L == 0L) FMul else FAdd, x, 0.5)
    createReturn(ir, x)
  }
  module
}

timesFor <- function(size) {
  c(
    build = cpuSeconds(module <- build(size)),
    walk = cpuSeconds(getInstructions(module)),
    print = cpuSeconds(text <- showModule(module, TRUE)),
    parse = cpuSeconds(parseIR(text, LLVMContext())),
    `write and read bitcode` = cpuSeconds(readBitcode(writeBitcode(module), LLVMContext())),
    optimise = cpuSeconds(Optimize(clone(module))),
    `compile and run` = cpuSeconds(run(module$f1, 1))
  )
}

small <- timesFor(1e5)
large <- timesFor(1e6)
for (job in names(small)) {
  report(
    sprintf("%s (%.2f s for a million)", job, large[[job]]), large[[job]] / small[[job]],
    "x for 10 x"
  )
}
