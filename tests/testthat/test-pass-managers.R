gcd <- function() {
  irModule(
    "define i32 @f(i32 %a, i32 %b) {", "entry: %slot = alloca i32", "store i32 %a, ptr %slot",
    "br label %test", "test: %y = phi i32 [%b, %entry], [%r, %step]", "%x = load i32, ptr %slot",
    "switch i32 %y, label %step [i32 0, label %done i32 1, label %one]",
    "step: %r = srem i32 %x, %y", "%idle = add i32 %a, %b", "store i32 %y, ptr %slot",
    "br label %test", "one: ret i32 1", "done: ret i32 %x", "}"
  )
}

test_that("every pass runs on a module and a function, and keeps the meaning", {
  constructors <- grep("^create.*Pass$", getNamespaceExports("llvmr"), value = TRUE)
  expect_length(constructors, 19)
  for (name in constructors) {
    mod <- gcd()
    mgr <- addPass(passManager(mod), match.fun(name)())
    expect_true(run(mgr, mod$f) && run(mgr, mod), label = name)
    expect_identical(c(.llvm(mod$f, 84L, 36L), .llvm(mod$f, 9L, 4L)), c(12L, 1L), label = name)
  }
})

test_that("passes do their work, in order", {
  mod <- gcd()
  before <- getInstructionCount(mod)
  run(passManager(mod), mod)
  expect_identical(getInstructionCount(mod), before)
  mgr <- passManager(mod)
  addPass(mgr, createLICMPass())
  run(mgr)
  expect_false("idle" %in% names(getBlocks(mod$f)$step))
  addPass(mgr, "mem2reg")
  Optimize(mod, mgr = mgr)
  expect_false(grepl("alloca", as(mod, "character")))
  expect_true(runLoopPass(mod))

  tidied <- list(gcd(), gcd())
  Optimize(tidied[[1]])
  Optimize(tidied[[2]]$f, passManager = getPassManager(tidied[[2]]))
  expect_identical(as(tidied[[1]], "character"), as(tidied[[2]], "character"))
})

test_that("instcombine by name takes code that one round does not finish", {
  source <- withr::local_tempfile(fileext = ".c", lines = c(
    "int f(int n, int *p) {",
    "  int a = n / 4, b = 3 * n / 4; int d = n * (p[b] - p[a]); int e = p[0]; return d + e;",
    "}"
  ))
  for (pass in c("instcombine", "function(aggressive-instcombine,instcombine<max-iterations=1>)")) {
    mod <- compileToIR(source)
    run(addPass(passManager(), pass), mod)
    expect_identical(.llvm(mod$f, 4L, 1:4), 9L)
  }
})

test_that("bad passes and unfinished code are refused", {
  expect_error(addPass(passManager(), "no-such-pass"), "no-such-pass", class = "LLVMArgumentError")
  expect_error(addPass(passManager(), NULL), class = "LLVMArgumentError")
  unfinished <- Function("f", VoidType)
  Block(unfinished)
  expect_error(run(getPassManager(), unfinished), class = "ModuleVerificationError")
  computed <- irModule("define void @f(ptr %p) {", "indirectbr ptr %p, [label %a]", "a: ret void }")
  mgr <- addPass(passManager(), createStructurizeCFGPass())
  expect_error(run(mgr, computed), class = "LLVMUnsupportedError")
})
