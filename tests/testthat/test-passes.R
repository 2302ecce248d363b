# Each pass, on the least code that shows its own work.

# The pass must make the IR of `body` match `gains`, or stop matching `loses`.
expectPass <- function(pass, body, gains = NULL, loses = NULL, declarations = NULL) {
  module <- irModule(
    sprintf('target triple = "%s"', getDefaultTargetTriple()),
    sprintf('target datalayout = "%s"', getDataLayoutString()), declarations,
    "define i32 @f(i32 %x, i1 %c, i1 %d, ptr %p) {", "entry:", body, "}"
  )
  matches <- function() grepl(c(gains, loses), as(module, "character"))
  before <- matches()
  run(addPass(passManager(), pass), module)
  expect_identical(c(before, matches()), c(is.null(gains), is.null(loses)), label = c(gains, loses))
}

countedLoop <- function(work = NULL, result = "0") {
  c(
    "br label %loop", "loop: %i = phi i32 [0, %entry], [%next, %loop]", work,
    "%next = add nsw i32 %i, 1", "%more = icmp slt i32 %next, 10",
    "br i1 %more, label %loop, label %done", paste("done: ret i32", result)
  )
}

test_that("passes remove what is dead", {
  expectPass(createDeadCodeEliminationPass(), "%idle = add i32 %x, 1 ret i32 %x", loses = "%idle")
  cycle <- c("%sum = phi i32 [0, %entry], [%total, %loop]", "%total = add i32 %sum, %x")
  expectPass(createAggressiveDCEPass(), countedLoop(cycle), loses = "%total")
  expectPass(
    createDeadStoreEliminationPass(), "store i32 1, ptr %p store i32 2, ptr %p ret i32 0",
    loses = "store i32 1"
  )
  expectPass(createLoopDeletionPass(), countedLoop(), loses = "loop:")
})

test_that("passes move values between memory and registers", {
  expectPass(
    createSROAPass(), gains = "ret i32 %x",
    "%s = alloca {i32, i32} store i32 %x, ptr %s %y = load i32, ptr %s ret i32 %y"
  )
  expectPass(createDemoteRegisterToMemoryPass(), countedLoop(), loses = "phi")
  stores <- sprintf("%%a%1$d = getelementptr i8, ptr %%p, i64 %1$d store i8 0, ptr %%a%1$d", 0:7)
  expectPass(createMemCpyOptPass(), c(stores, "ret i32 0"), gains = "llvm.memset")
})

test_that("passes reshape control flow", {
  diamond <- c("br i1 %c, label %a, label %b", "a: br label %join", "b: br label %join")
  expectPass(
    createCFGSimplificationPass(), c(diamond, "join: %y = phi i32 [1, %a], [%x, %b] ret i32 %y"),
    gains = "select"
  )
  expectPass(createJumpThreadingPass(), loses = "%known", c(
    diamond, "join: %known = phi i1 [true, %a], [false, %b] br i1 %known, label %yes, label %no",
    "yes: ret i32 1", "no: ret i32 2"
  ))
  expectPass(createFlattenCFGPass(), gains = "(and|or) i1", c(
    "%low = icmp sgt i32 %x, 0 br i1 %low, label %second, label %done",
    "second: %high = icmp slt i32 %x, 9 br i1 %high, label %both, label %done",
    "both: store i32 1, ptr %p br label %done", "done: ret i32 0"
  ))
  expectPass(createStructurizeCFGPass(), gains = "Flow", c(
    "br i1 %c, label %a, label %b", "a: store i32 1, ptr %p br label %done",
    "b: store i32 2, ptr %p br label %done", "done: ret i32 0"
  ))
  expectPass(createTailCallEliminationPass(), loses = "call", c(
    "br i1 %c, label %again, label %done",
    "again: %y = call i32 @f(i32 %x, i1 %d, i1 false, ptr %p) ret i32 %y", "done: ret i32 %x"
  ))
})

test_that("passes move and rewrite arithmetic", {
  expectPass(
    createReassociatePass(), "%a = add i32 %x, 1 %b = add i32 %a, 2 ret i32 %b",
    gains = "add i32 %x, 3"
  )
  expectPass(createCorrelatedValuePropagationPass(), gains = "udiv", c(
    "%positive = icmp sgt i32 %x, 0 br i1 %positive, label %a, label %b",
    "a: %y = sdiv i32 %x, 3 ret i32 %y", "b: ret i32 0"
  ))
  expectPass(createSinkingPass(), gains = "a:[^\n]*\n *%y = mul", c(
    "%y = mul i32 %x, %x br i1 %c, label %a, label %b", "a: ret i32 %y", "b: ret i32 0"
  ))
  skip_if_not(R.version$arch %in% c("x86_64", "aarch64"))
  expectPass(
    createPartiallyInlineLibCallsPass(), gains = "call.sqrt",
    "%r = load double, ptr %p %s = call double @sqrt(double %r) store double %s, ptr %p ret i32 0",
    declarations = "declare double @sqrt(double)"
  )
})

test_that("passes work on loops", {
  square <- "%y = mul i32 %x, %x store volatile i32 %y, ptr %p"
  expectPass(createLICMPass(), countedLoop(square), gains = "entry:\n *%y = mul")
  expectPass(createIndVarSimplifyPass(), countedLoop(result = "%next"), gains = "ret i32 10")
  multiple <- "%y = mul i32 %i, %x store volatile i32 %y, ptr %p"
  expectPass(createLoopStrengthReducePass(), countedLoop(multiple), loses = "mul")
})
