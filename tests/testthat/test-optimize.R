summing <- function() {
  irModule(
    "define internal i32 @one() { ret i32 1 }", "declare void @unused()",
    "define void @add(ptr %x, i64 %n) {",
    "entry: %slot = alloca i64 store i64 0, ptr %slot br label %loop",
    "loop: %i = load i64, ptr %slot %p = getelementptr i32, ptr %x, i64 %i %v = load i32, ptr %p",
    "  %k = call i32 @one() %w = add i32 %v, %k store i32 %w, ptr %p",
    "  %j = add nsw i64 %i, 1 store i64 %j, ptr %slot %more = icmp slt i64 %j, %n",
    "  br i1 %more, label %loop, label %done", "done: ret void }"
  )
}
opcodes <- function(fun) vapply(getInstructions(fun), \(x) names(getOpcode(x)), "")

test_that("by default slots become registers, and calls stay", {
  mod <- summing()
  slot <- getEntryBlock(mod$add)[["slot"]]
  Optimize(mod)
  expect_identical(c("alloca", "phi", "call") %in% opcodes(mod$add), c(FALSE, TRUE, TRUE))
  expect_error(getName(slot), class = "LLVMStaleHandleError")
  expect_output(show(slot), "no longer exists")
})

test_that("a level inlines and vectorises, and keeps every routine", {
  mod <- summing()
  one <- mod$one
  Optimize(mod, level = 3)
  expect_match(as(mod, "character"), "load <\\d+ x i32>")
  expect_identical(setdiff(c("one", "unused", "add"), names(mod)), character())
  expect_length(getAllUsers(one), 0)
  expect_identical(run(mod$add, x = 1:50, 50, .all = TRUE)$x, 2:51)
})

test_that("one routine can be optimised while another is unfinished", {
  mod <- summing()
  Block(Function("draft", VoidType, list(), mod))
  Optimize(mod$add, level = 2)
  expect_false("alloca" %in% opcodes(mod$add))
  expect_error(Optimize(mod), class = "ModuleVerificationError")
})

test_that("a pipeline is run as given, or refused", {
  mod <- summing()
  Optimize(mod, pipeline = "default<O2>")
  expect_identical(getDefinedRoutines(mod), "add")
  expect_error(Optimize(mod, pipeline = "nonsense"), "nonsense", class = "LLVMArgumentError")
})
