counter <- function() {
  irModule(
    "@count = internal global i32 0",
    "define internal i32 @bump() { %a = load i32, ptr @count %b = add i32 %a, 1",
    "  store i32 %b, ptr @count ret i32 %b }",
    "define i32 @tick() { %r = call i32 @bump() ret i32 %r }"
  )
}

test_that("a local routine can be called late, on the same globals", {
  mod <- counter()
  ee <- ExecutionEngine(mod)
  results <- c(run(mod$tick, .ee = ee), run(mod$bump, .ee = ee), run(mod$tick, .ee = ee))
  expect_identical(c(results, getGlobalValue("count", ee)), c(1L, 2L, 3L, 3L))
})

test_that("engines compile a copy and keep their own state, at every level", {
  mod <- counter()
  before <- as(mod, "character")
  for (level in 0:3) expect_identical(ExecutionEngine(mod, level, TRUE)("tick"), 1L)
  expect_identical(as(mod, "character"), before)
})

test_that("globals of every shape are read", {
  mod <- irModule(
    "@wide = global i64 1099511627776", '@text = global [3 x i8] c"hi\\00"',
    '@a = private constant [2 x i8] c"a\\00"', "@pair = global {i32, double} {i32 1, double 2.0}",
    "@flags = global [2 x i1] [i1 true, i1 false]"
  )
  mod[["words"]] <- list("x", "y")
  ee <- ExecutionEngine(mod)
  expect_identical(
    lapply(getGlobalVariables(mod), getGlobalValue, ee),
    list(
      wide = 2^40, text = "hi", a = "a", pair = list(1L, 2), flags = c(TRUE, FALSE),
      words = c("x", "y")
    )
  )
  expect_identical(getGlobalValueAtAddress(ee, jitLookup(ee, "wide")), mod[["wide"]])
})

test_that("a missing symbol stops only the routines that reach it, and can be supplied", {
  mod <- irModule(
    "declare double @llvmr_test_absent(double)", "define i32 @fine() { ret i32 1 }",
    "define double @needy() { %r = call double @llvmr_test_absent(double 0.0) ret double %r }"
  )
  expect_identical(run(mod$fine), 1L)
  ee <- ExecutionEngine(mod)
  error <- expect_error(run(mod$needy, .ee = ee), class = "ExecutionEngineError")
  expect_identical(error$symbol, "llvmr_test_absent")
  expect_true(hasError(ee))
  expect_error(run(mod$needy), class = "ExecutionEngineError")
  llvmAddSymbol(llvmr_test_absent = "cos")
  expect_identical(c(run(mod$needy, .ee = ee), run(mod$needy)), c(1, 1))
  expect_error(llvmAddSymbol("llvmr_test_unknown"), class = "ExecutionEngineError")
})

test_that("static constructors run before the first call, by priority", {
  mod <- irModule(
    "@n = global i32 1",
    "define internal void @add() { %a = load i32, ptr @n %b = add i32 %a, 1",
    "  store i32 %b, ptr @n ret void }",
    "define internal void @mul() { %a = load i32, ptr @n %b = mul i32 %a, 5",
    "  store i32 %b, ptr @n ret void }",
    "@llvm.global_ctors = appending global [2 x {i32, ptr, ptr}] [",
    "  {i32, ptr, ptr} {i32 2, ptr @mul, ptr null}, {i32, ptr, ptr} {i32 1, ptr @add, ptr null}]",
    "define i32 @get() { %a = load i32, ptr @n ret i32 %a }"
  )
  expect_identical(c(run(mod$get), run(mod$get), mod[["n", value = TRUE]]), rep(10L, 3))
})

test_that("an address serves .Call for as long as it is held", {
  fun <- routine(SEXPType, list(SEXPType), \(ir, x) x)
  address <- getPointerToFunction(fun, ExecutionEngine(getModule(fun)))@ref
  rm(fun)
  invisible(replicate(2, gc()))
  expect_identical(.Call(address, letters), letters)
})

test_that("an engine refuses what is not its own", {
  mod <- counter()
  ee <- ExecutionEngine(mod)
  expect_error(run(counter()$tick, .ee = ee), class = "LLVMOwnerError")
  run(mod$tick, .ee = ee)
  expect_error(run(routine(VoidType, list(), identity, mod), .ee = ee), "after the engine compiled")
  foreign <- irModule('target triple = "nvptx64-nvidia-cuda"', "define void @f() { ret void }")
  expect_error(run(foreign$f), "cannot run on", class = "ExecutionEngineError")
})

test_that("a fatal error in LLVM is an R error, and the JIT goes on working", {
  unselectable <- irModule(
    "declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()",
    "define i32 @f() { %r = call i32 @llvm.nvvm.read.ptx.sreg.tid.x() ret i32 %r }"
  )
  for (i in 1:2) expect_error(run(unselectable$f), class = "LLVMFatalError")
  expect_identical(run(counter()$tick), 1L)
})

test_that("compiled C is callable, with SEXP and double * told apart", {
  source <- withr::local_tempfile(fileext = ".c", lines = c(
    "#include <Rinternals.h>", "SEXP same(SEXP x) { return x; }",
    "static _Thread_local int calls;",
    "void fill(double *x, int *n, char **s) {",
    "  for (int i = 0; i < *n; i++) x[i] = s[0][i] + calls++; }"
  ))
  mod <- compileToIR(source)
  expect_identical(as(mod$same, "function")(c(1, 2)), c(1, 2))
  expect_identical(run(mod$fill, x = numeric(2), 2, "AB", .all = TRUE)$x, c(65, 67))
})
