# Random routines that build and change R values, called for real against their inferred types.
# LLVMR_RANDOM_ROUTINES asks for more of them.

randomPrelude <- c(
  "static SEXP kept, *slot;",
  "#define KEEP(x) keep(pool, x)",
  "static SEXP keep(SEXP pool, SEXP x) { SETCDR(pool, CONS(x, CDR(pool))); return x; }",
  "static SEXP make(SEXPTYPE type, int n) { SEXP x = allocVector(type, n);",
  "  if (type == INTSXP) for (int i = 0; i < n; i++) INTEGER(x)[i] = 1;",
  "  if (type == REALSXP) for (int i = 0; i < n; i++) REAL(x)[i] = 2; return x; }",
  "static void put(SEXP list, int i, SEXP x) {",
  "  if (TYPEOF(list) == VECSXP && i < LENGTH(list)) SET_VECTOR_ELT(list, i, x); }",
  "static void label(SEXP x, const char *name) {",
  "  if (!isVector(x) || isArray(x) || LENGTH(x) == 0) return;",
  "  SEXP names = PROTECT(allocVector(STRSXP, LENGTH(x))); SET_STRING_ELT(names, 0, mkChar(name));",
  "  setAttrib(x, R_NamesSymbol, names); UNPROTECT(1); }",
  "static void swap(SEXP *a, SEXP *b) { SEXP t = *a; *a = *b; *b = t; }",
  "static SEXP dig(SEXP x, int n) {",
  "  if (n > 0 && TYPEOF(x) == VECSXP && LENGTH(x) > 0) return dig(VECTOR_ELT(x, 0), n - 1);",
  "  if (n == 0) put(x, 1, R_NilValue); return x; }",
  "static int wide(SEXP x) { return isReal(x) ? 3 : isString(x) ? 2 : 1; }"
)

# `@` is a SEXP variable, `#` an int variable, `$` a size, `~` a type and `?` a condition.
randomTemplates <- c(
  "@ = KEEP(make(~, $));", "@ = KEEP(make(VECSXP, 2));", "@ = KEEP(allocMatrix(STRSXP, $, $));",
  "@ = @;",
  "@ = ? ? @ : @;", "@ = R_NilValue;", "# = $;", "# = ? ? $ : $;", "swap(&v1, &@);",
  "@ = KEEP(duplicate(@));",
  "@ = KEEP(shallow_duplicate(@));", "t = @; if (isVector(t)) @ = KEEP(lengthgets(t, $));",
  "t = @; if (isNumeric(t)) @ = KEEP(coerceVector(t, ~));",
  "t = @; if (isVector(t)) @ = KEEP(make(TYPEOF(t), $));",
  "put(@, $, KEEP(make(~, $)));", "put(@, 0, KEEP(duplicate(@)));",
  "t = KEEP(make(VECSXP, 2)); put(t, $, @); @ = t;",
  "t = @; if (TYPEOF(t) == VECSXP && LENGTH(t) > 0) @ = VECTOR_ELT(t, 0);", "label(@, \"a\");",
  "label(@, \"b\");",
  "t = @; if (isVector(t)) setAttrib(t, R_ClassSymbol, ? ? mkString(\"k\") : R_NilValue);",
  "t = @; if (isVector(t)) setAttrib(t, R_DimSymbol, R_NilValue);", "kept = @;", "@ = kept;",
  "slot = &@;", "*slot = @;",
  "t = @; if (TYPEOF(t) == INTSXP && LENGTH(t) > 0 && !OBJECT(t)) INTEGER(t)[0] = $;",
  "@ = dig(@, $);",
  "t = @; if (TYPEOF(t) == INTSXP && LENGTH(t) > 0) # = INTEGER(t)[0] & 3;",
  "t = @; if (TYPEOF(t) == INTSXP && LENGTH(t) && *INTEGER(t) + 0u < 9) # = asInteger(t);",
  "t = getAttrib(@, R_NamesSymbol); if (length(t) > 0) SET_STRING_ELT(t, 0, mkChar(\"c\"));",
  "if (?) { R_ReleaseObject(pool); return @; }"
)

randomChoices <- list(
  `@` = c("v0", "v1", "v2"), `#` = c("m", "n"), `~` = c("INTSXP", "REALSXP", "STRSXP", "VECSXP"),
  `$` = c("0", "1", "2", "m", "n", "length(@)", "(length(@) + 1) / 2", "wide(@)"),
  `?` = c(
    "isReal(@)", "TYPEOF(@) == VECSXP", "@ == R_NilValue", "m < n", "n == 2", "length(@) > 1",
    "@ == @"
  )
)

fillTemplate <- function(template) {
  # A `?` between spaces that follows a condition is C's own.
  text <- gsub("? ?", "? \001", template, fixed = TRUE)
  while (grepl("[@#$~?]", text)) {
    mark <- regmatches(text, regexpr("[@#$~?]", text))
    text <- sub(mark, sample(randomChoices[[mark]], 1L), text, fixed = TRUE)
  }
  gsub("\001", "?", text, fixed = TRUE)
}

randomStatements <- function(count, depth = 2L) {
  unlist(lapply(seq_len(count), function(i) {
    inner <- function() randomStatements(sample(3L, 1L), depth - 1L)
    switch(if (depth > 0L) sample(8L, 1L) else 8L,
      c(fillTemplate("if (?) {"), inner(), "} else {", inner(), "}"),
      c(fillTemplate("for (int i = 0; i < $ && i < 3; i++) {"), inner(), "}")
    ) |> c(fillTemplate(sample(randomTemplates, 1L)))
  }))
}

randomRoutine <- function(name) {
  c(
    sprintf("SEXP %s(SEXP x, SEXP y) {", name),
    "SEXP pool = CONS(R_NilValue, R_NilValue); R_PreserveObject(pool);",
    "SEXP v0 = x, v1 = y, v2 = allocVector(VECSXP, 2), t; int m = 1, n = length(y);",
    "KEEP(v2); kept = R_NilValue; slot = &t;",
    randomStatements(sample(2:6, 1L)),
    fillTemplate("R_ReleaseObject(pool); return @; }")
  )
}

test_that("random routines return what was inferred", {
  withr::local_seed(as.integer(Sys.getenv("LLVMR_RANDOM_SEED", "1")))
  names <- paste0("f", seq_len(as.integer(Sys.getenv("LLVMR_RANDOM_ROUTINES", "60"))))
  sources <- lapply(names, randomRoutine)
  values <- list(NULL, 2:4, c(a = 1.5), letters[1:2], list(3L, list("a", 2)), diag(2))
  calls <- lapply(1:12, function(i) sample(values, 2L, replace = TRUE))
  runnable <- cModule(randomPrelude, unlist(sources))
  engine <- ExecutionEngine(runnable, CodeGenOpt_None)
  # The pool only keeps values from the collector, so it is hidden from the analysis.
  withoutPool <- sub("keep(pool, x)", "(x)", randomPrelude, fixed = TRUE)
  for (level in c(0L, 2L)) {
    analysed <- cModule(withoutPool, unlist(sources), optimize = level)
    for (i in seq_along(names)) {
      routine <- runnable[[names[[i]]]]
      type <- compReturnType(analysed[[names[[i]]]])
      call <- function(...) .llvm(routine, .args = list(...), .ee = engine)
      fits <- vapply(calls, returnsItsType, NA, routine = routine, type = type, call = call)
      expect_true(
        all(fits),
        label = paste(
          c(sources[[i]], level, format(type), deparse1(calls[!fits][1L])), collapse = "\n"
        )
      )
    }
  }
})
