routines <- function(context = getGlobalContext()) {
  parseIR(context = context, I(c(
    "%point = type {i32, i32}", "@offset = internal global %point {i32 1, i32 100}",
    "define internal i32 @helper(i32 %x) {",
    "  %y = load i32, ptr getelementptr (%point, ptr @offset, i32 0, i32 1)",
    "  %z = add i32 %x, %y", "ret i32 %z }",
    "define internal void @spare() { ret void }", "define i32 @shared(i32 %x) { ret i32 %x }",
    "define i32 @f(i32 %x) { %y = call i32 @helper(i32 %x)", "%z = call i32 @shared(i32 %y)",
    "ret i32 %z }"
  )))
}

test_that("a routine is declared or copied in its own module", {
  mod <- routines()
  expect_length(getBlocks(copyFunction(mod$f)), 0)
  expect_identical(names(mod$fclone), "x")
  copy <- clone(mod$f)
  expect_identical(getName(copy), "fclone.1")
  setArgument(getInstructions(copy)[[1]], 1, 5L)
  expect_identical(c(run(copy, 1L), run(mod$f, 1L)), c(105L, 101L))
  expect_error(
    copyFunction(mod$f, id = "shared", body = TRUE), "already", class = "LLVMArgumentError"
  )
})

test_that("a copy in another module brings what is internal, and declares the rest", {
  for (context in list(getGlobalContext(), LLVMContext())) {
    from <- routines(context)
    before <- as(from, "character")
    to <- Module()
    copy <- copyFunction(from$f, to, "helper", body = TRUE)
    expect_length(getModuleFunctions(to), 3)
    expect_length(getBlocks(to$shared), 0)
    expect_identical(as(from, "character"), before)
    engine <- ExecutionEngine(to)
    addModule(engine, from)
    expect_identical(run(copy, 1L, .ee = engine), 101L)
    expect_error(copyFunction(from$f, Module(), "shared", body = TRUE), class = "LLVMArgumentError")
  }
})

test_that("a copy of a routine with debug information verifies", {
  mod <- compileToIR(system.file("examples", "convolve.c", package = "llvmr"))
  fun <- getDefinedRoutines(mod, names = FALSE)[[1]]
  expect_identical(getInstructionCount(clone(fun)), getInstructionCount(fun))
  expect_true(verifyModule(mod))
  expect_true(verifyModule(getModule(copyFunction(fun, Module(), body = TRUE))))
})

test_that("modules are linked whole, or not at all", {
  user <- function(declaration) irModule(declaration, "define ptr @main() { ret ptr @f }")
  mod <- user("declare i32 @f(i32)")
  from <- routines()
  texts <- function() c(as(mod, "character"), as(from, "character"))
  before <- texts()
  expect_error(linkModules(mod, from, routines()), "both modules define", class = "LLVMError")
  expect_identical(texts(), before)
  expect_error(linkModules(user("declare i64 @f(i32)"), from), class = "LLVMTypeError")
  expect_error(linkModules(user("@f = external global i32"), from), class = "LLVMTypeError")
  linkModules(mod, list(from))
  expect_identical(run(mod$f, 1L), 101L)
  expect_identical(texts()[[2]], before[[2]])
})

test_that("a module can be cloned while its blocks are unfinished", {
  fun <- Function("open", Int32Type, list(x = Int32Type), Module())
  binOp(IRBuilder(fun), Add, fun$x, 1L)
  Block(fun, "empty")
  before <- showModule(getModule(fun), TRUE)
  expect_identical(showModule(clone(getModule(fun)), TRUE), before)
  expect_identical(showModule(getModule(fun), TRUE), before)
})
