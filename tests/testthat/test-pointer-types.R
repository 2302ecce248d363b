test_that("pointees follow from uses, at any level of optimisation", {
  file <- withr::local_tempfile(fileext = ".c", lines = c(
    "#include <stdlib.h>",
    "__attribute__((noinline)) void put(void *p) { *(float *)p = 1; }",
    "int f(void *a, void *b, void *c, int n) { put(b); return n ? ((int *)a)[n] : f(a, b, c, 1); }",
    "void *make(void) { double *x = malloc(8); *x = 1; return x; }",
    "char *walk(short *s) { while (*s) s++; return (char *)s; }",
    "void *blank(void) { return malloc(8); }"
  ))
  labels <- function(types) if (is.list(types)) sapply(types, as, "character") else types
  for (level in 0:2) {
    mod <- compileToIR(file, optimize = level)
    stripDebugInfo(mod)
    found <- inferRoutinePointerTypes(mod$f)
    expect_identical(lapply(found$parameters[1:3], labels), list(a = "i32", b = "float", c = NA))
    expect_true(sameType(found$parameters$n, Int32Type))
    expect_identical(unname(attr(found$parameters, "isPointer")), c(TRUE, TRUE, TRUE, FALSE))
    expect_null(found$returnType)
    expect_identical(labels(inferReturnPointerType(mod$make)), "double")
    expect_identical(labels(inferRoutinePointerTypes(mod$walk)$parameters$s), "i16")
    expect_identical(inferReturnPointerType(mod$blank), NA)
  }
})

test_that("a pointer that is loaded from memory has the pointee that the module gives it", {
  file <- withr::local_tempfile(fileext = ".c", lines = c(
    "typedef struct Item { ID id; double weight; struct Item *next; float *sizes; } Item;",
    "static float sizes[] = {4, 8};",
    "static Item last = {2, 7.5, 0, sizes}, first = {1, 2.5, &last, sizes};",
    "static double numbers[] = {10, 20};",
    "static int twice(int x) { return 2 * x; }",
    "Item *current = &first, *unread = &last, *table[] = {&first, &last}, *unset;",
    "double *cursor = numbers;",
    "int (*action)(int) = twice;",
    "void *mixed, *text;",
    "int length(const char *s) { return s[0] != 0; }",
    "void *getText(void) { length(text); return text; }",
    "double use(int i) {",
    "  return current->weight + current->next->weight + current->sizes[i] + table[i]->id +",
    "    cursor[1] + unset->id + unset->weight + *(int *)mixed + *(double *)mixed;",
    "}"
  ))
  # The result of a new routine that follows `path` from a global: numbers are indices to load at.
  follow <- function(name, result, ...) {
    fun <- Function(paste0("follow", length(getModuleFunctions(mod))), result, module = mod)
    ir <- IRBuilder(fun)
    value <- if (name == "table") mod[[name]] else ir$createLoad(mod[[name]])
    on.exit(eraseFromParent(fun))
    for (index in list(...)) value <- ir$createLoad(ir$createGEP(value, index))
    ir$createReturn(if (name == "action") ir$createCall(value, 21L) else value)
    run(fun)
  }
  for (level in c(0, 2)) {
    mod <- compileToIR(file, "-DID=long", optimize = level)
    stripDebugInfo(mod)
    expect_identical(follow("current", DoubleType, 0:1), 2.5)
    expect_identical(follow("unread", DoubleType, 0:1), 7.5)
    expect_identical(follow("table", DoubleType, 0:1, 0:1), 7.5)
    expect_identical(follow("cursor", DoubleType, 1L), 20)
    expect_identical(follow("action", Int32Type), 42L)
    expect_error(follow("mixed", DoubleType, 0L), "give `type`", class = "LLVMTypeError")
  }
  # Optimised code reaches fields by their offsets, so its first field is all that is seen of it.
  expect_error(follow("unset", Int32Type, 1L), "give `type`", class = "LLVMTypeError")

  # Now the struct has padding, which the types of the initial values spell out.
  mod <- compileToIR(file, "-DID=int")
  expect_identical(follow("unread", DoubleType, 0:1), 7.5)
  expect_identical(follow("current", DoubleType, c(0L, 2L), 0:1), 7.5)
  expect_identical(follow("current", FloatType, c(0L, 3L), 1L), 8)
  ir <- IRBuilder(getTerminator(getEntryBlock(mod$length)))
  expect_match(getName(getElementType(getType(ir$createLoad(mod[["unset"]])))), "Item")
  expect_false(is(getReturnType(mod$getText), "StringType"))
})
