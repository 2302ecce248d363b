test_that("globals, tables and caches are seen through, and real calls agree", {
  expectIdioms("globals.c")
})

test_that("the heap and the state behind external pointers are seen through", {
  expectIdioms("heap.c")

  module <- compileToIR(test_path("infer", "heap.c"))
  engine <- ExecutionEngine(module)
  run <- function(name, ...) .llvm(module[[name]], .args = list(...), .ee = engine)
  fits <- function(name, pointer) {
    fitsAny(run(name, pointer), alternatives(compReturnType(module[[name]])), list())
  }
  for (name in c("tally_totals", "tally_report", "tally_kept")) {
    expect_true(fits(name, run("new_tally")), label = name)
  }
  expect_true(fits("diary_add", run("new_diary")))
})

test_that("a write that goes a way round is not missed", {
  expectIdioms("aliases.c", run = getRversion() < "4.6")
})

test_that("R code may call back into the package, and change what a global holds", {
  module <- cModule(
    "static SEXP list;",
    "SEXP fill(void) { SET_VECTOR_ELT(list, 0, ScalarReal(1)); return R_NilValue; }",
    "SEXP run(SEXP call) {",
    "  SEXP own = list = PROTECT(allocVector(VECSXP, 1));",
    "  eval(call, R_GlobalEnv);",
    "  UNPROTECT(1);",
    "  return own;",
    "}"
  )
  expect_identical(format(compReturnType(module$run)), "list(ANY)")
})

test_that("C++ members, containers, closures and handlers are seen through", {
  expectIdioms("members.cpp")
})

test_that("what loading the library fills is never a null pointer", {
  lines <- c(
    "static SEXP empty, late;",
    "static SEXP keep(SEXP x) { R_PreserveObject(x); return x; }",
    "static void fill(void) { empty = keep(allocVector(VECSXP, 0)); }",
    "void R_init_p(void *dll) { fill(); if (dll) late = keep(ScalarReal(1)); }",
    "void R_unload_p(void *dll) { empty = NULL; }",
    "SEXP get_empty(void) { return empty; }",
    "SEXP get_late(void) { return late; }"
  )
  module <- cModule(lines)
  expect_identical(format(compReturnType(module$get_empty)), "list")
  expect_identical(format(compReturnType(module$get_late)), "NULL | numeric")
})

test_that("memory that other code can reach may hold anything", {
  resultOf <- function(...) format(compReturnType(cModule(...)$get))
  global <- c("static SEXP x;", "void R_init_p(void *dll) { x = ScalarReal(1); }")
  get <- "SEXP get(void) { return x; }"
  expect_identical(resultOf(global, get), "numeric")
  expect_identical(
    resultOf(global, get, "void elsewhere(SEXP *); void lend(void) { elsewhere(&x); }"), "ANY"
  )
  expect_identical(resultOf(global, get, "SEXP *address(void) { return &x; }"), "ANY")
  expect_match(
    resultOf(global, get, "void copy(SEXP y) { __builtin_memcpy(&x, &y, sizeof x); }"), "ANY"
  )
})

test_that("an external pointer is the package's own only if no other can have made it", {
  state <- "struct state { SEXP value; };"
  make <- c(
    "static inline SEXP make(void) {",
    "  struct state *state = __builtin_malloc(sizeof *state);",
    "  state->value = ScalarReal(1);",
    "  return R_MakeExternalPtr(state, R_NilValue, state->value);",
    "}"
  )
  resultOf <- function(folder) {
    package <- withr::local_tempdir()
    for (path in unique(c("src", folder))) dir.create(file.path(package, path), recursive = TRUE)
    writeLines("Package: p", file.path(package, "DESCRIPTION"))
    writeLines(c(state, make), file.path(package, folder, "p.h"))
    writeLines(con = file.path(package, "src", "p.c"), c(
      "#include <Rinternals.h>",
      sprintf('#include "../%s/p.h"', folder),
      "SEXP create(void) { return make(); }",
      "SEXP get(SEXP p) { return ((struct state *) R_ExternalPtrAddr(p))->value; }"
    ))
    format(compReturnType(compileToIR(package)$get))
  }
  expect_identical(resultOf("src"), "numeric")
  expect_identical(resultOf("inst/include"), "ANY")
})

# Routines that move objects between globals, a struct on the heap and each other.
randomStatement <- function() {
  place <- function() {
    sample(c("a", "b", "table[0]", "table[k & 1]", "box->p", "box->q", "*at", "fixed.p"), 1L)
  }
  value <- function() {
    type <- sample(c("LGLSXP", "INTSXP", "REALSXP", "STRSXP", "VECSXP", "RAWSXP"), 1L)
    sample(c(sprintf("make(%s)", type), place(), "R_NilValue", "maker()"), 1L, prob = 4:1)
  }
  switch(sample(8L, 1L, prob = c(6, 2, 2, 1, 1, 1, 1, 2)),
    sprintf("%s = %s;", place(), value()),
    sprintf("put(&%s, %s);", place(), value()),
    sprintf("if (!%1$s) %1$s = %2$s;", place(), value()),
    sprintf("at = &%s;", place()),
    sprintf("maker = %s;", sample(c("complex", "symbol"), 1L)),
    sample(c("*box = fixed;", "fixed = *box;", "box = calloc(1, sizeof *box);"), 1L),
    sprintf("memmove(&%s, &%s, sizeof(SEXP) * (k > 0));", place(), place()),
    sprintf("if (k & 2) %s = %s;", place(), value())
  )
}

test_that("random moves between globals and the heap never contradict a result's type", {
  withr::local_seed(as.integer(Sys.getenv("LLVMR_RANDOM_SEED", "1")))
  results <- c("a", "b", "table[k & 1]", "box->p", "box->q", "*at", "fixed.p", "maker()")
  typed <- 0L
  for (round in seq_len(as.integer(Sys.getenv("LLVMR_RANDOM_MODULES", "8")))) {
    bodies <- replicate(length(results), paste(replicate(2L, randomStatement()), collapse = " "))
    module <- cModule(
      optimize = round %% 3L, "#include <stdlib.h>", "#include <string.h>",
      "static struct box { SEXP p, q; } fixed, *box;",
      "static SEXP a, b, c, table[2], *at = &c;",
      "static SEXP make(SEXPTYPE t) { SEXP x = allocVector(t, 1); R_PreserveObject(x); return x; }",
      "static SEXP complex(void) { return make(CPLXSXP); }",
      "static SEXP symbol(void) { return R_NamesSymbol; }",
      "static SEXP (*maker)(void) = symbol;",
      "static void put(SEXP *place, SEXP x) { *place = x; }",
      sprintf(
        "SEXP f%d(SEXP n) { int k = asInteger(n); if (!box) box = calloc(1, sizeof *box); %s %s }",
        seq_along(results), bodies, sprintf("return %1$s ? %1$s : R_NilValue;", results)
      )
    )
    engine <- ExecutionEngine(module, CodeGenOpt_None)
    routines <- lapply(paste0("f", seq_along(results)), function(name) module[[name]])
    claims <- lapply(routines, function(routine) alternatives(compReturnType(routine)))
    fits <- function(i) {
      value <- .llvm(routines[[i]], .args = list(sample(0:3, 1L)), .ee = engine)
      fitsAny(value, claims[[i]], list())
    }
    calls <- sample(seq_along(results), 80L, replace = TRUE)
    expect_true(all(vapply(calls, fits, NA)), label = paste(bodies, collapse = "\n"))
    typed <- typed + sum(!grepl("ANY", lapply(claims, deparse1)))
  }
  expect_gt(typed, 30L)
})
