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
