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

test_that("a copy in another module keeps the debug information of what it brings", {
  folder <- withr::local_tempdir()
  writeLines(con = file.path(folder, "a.c"), c(
    "static int calls, spareCount;", "static double half(double x) { return x / 2; }",
    "int spare(void) { return spareCount++; }",
    "const char *pick(const char *text, double *x) {", "  double local = half(*x);", "  calls++;",
    "  return text + (int)local + calls - 1;", "}", "unsigned big(void) { return 4000000000u; }"
  ))
  writeLines("int elsewhere(int n) { return n; }", file.path(folder, "b.c"))
  lines <- function(fun) getInstructionTable(fun)$line
  for (level in c(0, 2)) {
    from <- compileToIR(list.files(folder, full.names = TRUE), optimize = level)
    before <- as(from, "character")
    for (context in list(getContext(from), LLVMContext())) {
      to <- Module("to", context)
      copy <- copyFunction(from$pick, to, "choose", body = TRUE)
      expect_true(verifyModule(to))
      expect_identical(lines(copy), lines(from$pick))
      text <- as(to, "character")
      for (kept in c('Variable(name: "local"', 'Variable(name: "calls"', "#dbg_", "Dwarf V")) {
        expect_match(text, kept, fixed = TRUE)
      }
      expect_no_match(text, "spare|elsewhere|b\\.c|wchar_size")
      expect_identical(run(copy, "abcdef", 4), "cdef")
      expect_identical(run(copyFunction(from$big, to, body = TRUE)), 4e9)
      expect_true(verifyModule(parseIR(I(as(to, "character")))))
      expect_match(getAssemblyCode(to), ".debug_info", fixed = TRUE)
    }
    expect_identical(as(from, "character"), before)
  }
})

test_that("a copy's debug information gives way to the flags and calls of its new module", {
  withDebugInfo <- function(code, ...) {
    irModule(
      code, "!llvm.dbg.cu = !{!0}", '!1 = !DIFile(filename: "f.c", directory: ".")',
      "!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)",
      '!2 = distinct !DISubprogram(name: "f", file: !1, unit: !0, spFlags: DISPFlagDefinition,',
      "  type: !DISubroutineType(types: !{}))", "!3 = !DILocation(line: 7, scope: !2)", ...
    )
  }
  flags <- function(behaviour, dwarf) {
    c(
      "!llvm.module.flags = !{!4, !5}",
      sprintf('!4 = !{i32 %d, !"Debug Info Version", i32 3}', behaviour),
      sprintf('!5 = !{i32 %d, !"Dwarf Version", i32 %d}', behaviour, dwarf)
    )
  }
  for (own in list(flags(2L, 5L), NULL)) {
    from <- withDebugInfo("define i32 @g() !dbg !2 { ret i32 1, !dbg !3 }", own)
    to <- withDebugInfo(
      "declare i32 @g() define i32 @f() !dbg !2 { %r = call i32 @g() ret i32 %r }", flags(1L, 4L)
    )
    expect_identical(getInstructionTable(copyFunction(from$g, to, body = TRUE))$line, 7L)
    expect_match(as(to, "character"), '!"Dwarf Version", i32 4', fixed = TRUE)
    expect_identical(run(to$f), 1L)
  }
  plain <- getModule(copyFunction(routines()$f, Module(), body = TRUE))
  expect_no_match(as(plain, "character"), "!", fixed = TRUE)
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

test_that("a table of labels goes with its routine, or the copy is refused", {
  from <- sourceModule(
    "int jump(int i) { static void *to[] = {&&a, &&b}; goto *to[i]; a: return 1; b: return 2; }",
    "int local(int i) { void *volatile to = i ? &&b : &&a; goto *to; a: return 3; b: return 4; }",
    "int caller(void) { return jump(1) + 5; }",
    "int one(void) { return 1; }"
  )
  before <- as(from, "character")
  expect_error(clone(from$jump), "another module", class = "LLVMUnsupportedError")
  expect_identical(run(copyFunction(from$one, Module(), body = TRUE)), 1L)
  to <- Module()
  expect_identical(run(copyFunction(from$jump, to, body = TRUE), 1), 2L)
  expect_identical(run(copyFunction(from$caller, to, body = TRUE)), 7L)
  expect_identical(as(from, "character"), before)
  expect_identical(run(clone(from$local), 1), 4L)

  for (linkage in c("internal", "")) {
    shared <- irModule(c(
      sprintf("@table = %s global ptr blockaddress(@jump, %%end)", linkage),
      "define void @jump() { %to = load ptr, ptr @table",
      "indirectbr ptr %to, [label %end]", "end: ret void }",
      "define ptr @peek() { %to = load ptr, ptr @table ret ptr %to }"
    ))
    parted <- if (linkage == "internal") shared$peek else shared$jump
    expect_error(copyFunction(parted, Module(), body = TRUE), "holds its labels")
    expect_true(verifyModule(shared))
  }
})

test_that("a module's copy has labels of its own, which outlive the original", {
  original <- irModule(
    "@table = internal global [1 x ptr] [ptr blockaddress(@jump, %two)]",
    "define ptr @early() { ret ptr blockaddress(@jump, %one) }",
    "define i32 @jump(i1 %direct) { %given = call ptr @early() %kept = load ptr, ptr @table",
    "%to = select i1 %direct, ptr %given, ptr %kept indirectbr ptr %to, [label %one, label %two]",
    "one: ret i32 1", "two: ret i32 2 }"
  )
  copy <- clone(original)
  expect_identical(run(original$jump, FALSE), 2L)
  rm(original)
  gc()
  expect_no_match(as(copy, "character"), "inttoptr")
  expect_identical(c(run(copy$jump, TRUE), run(copy$jump, FALSE)), 1:2)
})
