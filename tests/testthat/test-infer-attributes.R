test_that("attributes are padded, converted and removed as R does it, and real calls agree", {
  expectIdioms("attributes.c")
})

test_that("padded names are in range, and lengthgets() can hand the argument to a write", {
  path <- withr::local_tempfile(fileext = ".c", lines = c(
    "#include <Rinternals.h>",
    "SEXP last(void) { SEXP x = PROTECT(allocVector(VECSXP, 3));",
    "  setAttrib(x, R_NamesSymbol, mkString(\"a\")); UNPROTECT(1);",
    "  return STRING_ELT(getAttrib(x, R_NamesSymbol), 2); }",
    "SEXP same(SEXP x) { SEXP y = lengthgets(x, LENGTH(x)); REAL(y)[0] = 0; return y; }",
    "SEXP longer(SEXP x) { SEXP y = lengthgets(x, LENGTH(x) + 1); REAL(y)[0] = 0; return y; }"
  ))
  findings <- checkPackage(path)
  expect_identical(paste(findings$routine, findings$rule), "same modifies-argument")
})

attributePrelude <- c(
  "static SEXP numbers(SEXPTYPE type, int n, int a, int b) { SEXP x = allocVector(type, n);",
  "  for (int i = 0; i < n; i++)",
  "    if (type == INTSXP) INTEGER(x)[i] = i ? b : a; else REAL(x)[i] = i ? b : a;",
  "  return x; }",
  "static SEXP pair(int a, int b) {",
  "  SEXP x = allocVector(INTSXP, 2); INTEGER(x)[0] = a; INTEGER(x)[1] = b; return x; }",
  "static SEXP labels(int n, const char *first) { SEXP x = PROTECT(allocVector(STRSXP, n));",
  "  if (n > 0) SET_STRING_ELT(x, 0, mkChar(first)); UNPROTECT(1); return x; }",
  "static SEXP holding(int n, SEXP first) { SEXP x = allocVector(VECSXP, n);",
  "  if (n > 0) SET_VECTOR_ELT(x, 0, first); return x; }",
  "static void change(SEXP x) {",
  "  if (TYPEOF(x) == STRSXP && LENGTH(x) > 0) SET_STRING_ELT(x, 0, mkChar(\"z\"));",
  "  if (TYPEOF(x) == VECSXP && LENGTH(x) > 0) SET_VECTOR_ELT(x, 0, R_NilValue); }",
  "#define P(x) (++kept, PROTECT(x))"
)

# `@` is an object, `&` a value for an attribute, `%` the name of one and `#` a size.
attributeChoices <- list(
  `@` = c("a", "a", "b"),
  `&` = c("v", "w"),
  `%` = c(
    "R_NamesSymbol", "R_NamesSymbol", "R_DimSymbol", "R_DimNamesSymbol", "R_ClassSymbol",
    "R_TspSymbol", "R_RowNamesSymbol", "install(\"comment\")", "install(\"other\")"
  ),
  `#` = c("0", "1", "2", "2", "length(x)"),
  O = c(
    "labels(2, \"s\")", "holding(2, x)", "allocMatrix(STRSXP, 2, 1)", "list2(x, x)", "x",
    "duplicate(x)", "allocArray(STRSXP, P(ScalarInteger(2)))", "labels(length(x), \"s\")"
  )
)

attributeTemplates <- c(
  "& = P(labels(#, \"n\")); setAttrib(@, R_NamesSymbol, v);",
  "& = P(labels(#, \"\")); namesgets(@, w);",
  "setAttrib(@, R_NamesSymbol, P(ScalarInteger(5)));",
  "v = P(labels(#, \"k\")); classgets(@, v);",
  "v = P(labels(#, \"c\")); setAttrib(@, install(\"comment\"), v);",
  "dimgets(@, P(ScalarReal(2)));", "setAttrib(@, R_DimSymbol, P(pair(2, 1)));",
  "w = P(holding(#, P(pair(3, 4)))); setAttrib(@, R_DimNamesSymbol, w);",
  "w = P(holding(1, v)); dimnamesgets(@, w);",
  "v = P(numbers(INTSXP, 3, 1, 2)); INTEGER(v)[2] = 1; setAttrib(@, R_TspSymbol, v);",
  "v = P(pair(NA_INTEGER, -#)); setAttrib(@, R_RowNamesSymbol, v);",
  "v = P(numbers(INTSXP, #, 1, 2)); setAttrib(@, R_RowNamesSymbol, v);",
  "setAttrib(@, %, R_NilValue);", "setAttrib(@, %, y);", "setAttrib(@, %, P(getAttrib(@, %)));",
  "& = P(getAttrib(@, %));", "change(&);", "change(@);",
  "R_do_slot_assign(@, install(\"other\"), &);", "& = R_do_slot(@, install(\"other\"));",
  "copyMostAttrib(@, @);", "if (length(a) == length(b)) DUPLICATE_ATTRIB(a, b);",
  "if (length(a) == length(b)) SHALLOW_DUPLICATE_ATTRIB(b, a);",
  "@ = P(lengthgets(@, #));", "@ = P(coerceVector(@, STRSXP));", "@ = P(coerceVector(@, VECSXP));",
  "@ = P(asS4(@, TRUE, 0));", "@ = P(shallow_duplicate(@));"
)

attributeRoutine <- function(name) {
  fill <- function(text) {
    mark <- "[@&%#]|\\bO\\b"
    while (grepl(mark, text)) {
      text <- sub(mark, sample(attributeChoices[[regmatches(text, regexpr(mark, text))]], 1L), text)
    }
    text
  }
  results <- c("@", "&", "getAttrib(@, %)")
  statements <- c(
    "int kept = 0; SEXP a = P(O); SEXP b = P(O); SEXP v = P(labels(2, \"v\")), w = y;",
    sample(attributeTemplates, sample(4L, 1L), replace = TRUE),
    "SEXP all = P(allocVector(VECSXP, 4));",
    sprintf("SET_VECTOR_ELT(all, %d, %s);", 0:3, sample(results, 4L, TRUE, c(1, 1, 3)))
  )
  c(
    sprintf("SEXP %s(SEXP x, SEXP y) {", name), unname(vapply(statements, fill, "")),
    "UNPROTECT(kept); return all; }"
  )
}

# LLVMR_RANDOM_ROUTINES asks for more of them.
test_that("random operations on attributes give what was inferred", {
  withr::local_seed(as.integer(Sys.getenv("LLVMR_RANDOM_SEED", "1")))
  names <- paste0("f", seq_len(as.integer(Sys.getenv("LLVMR_RANDOM_ROUTINES", "120"))))
  sources <- lapply(names, attributeRoutine)
  calls <- list(
    list(c("p", "q"), NULL), list(list(p = 1, q = 2), c("r", "s")),
    list(array(1:2, 2L, list(c("p", "q"))), 2L), list(matrix(c("p", "q")), list(1:2)),
    list(structure(1.5, class = "old", other = 1L), character()), list(pairlist(p = 1, 2), "r")
  )
  module <- cModule(attributePrelude, unlist(sources))
  engine <- ExecutionEngine(module, CodeGenOpt_None)
  returned <- 0L
  for (i in seq_along(names)) {
    routine <- module[[names[[i]]]]
    type <- compReturnType(routine)
    claims <- alternatives(type)
    fits <- vapply(calls, function(args) {
      copies <- unserialize(serialize(args, NULL))
      # R refuses many of these operations.
      value <- tryCatch(
        suppressWarnings(.llvm(routine, .args = copies, .ee = engine)), error = function(e) NULL
      )
      returned <<- returned + !is.null(value)
      is.null(value) || fitsAny(value, claims, `names<-`(args, c("x", "y")))
    }, NA)
    expect_true(
      all(fits),
      label = paste(c(sources[[i]], format(type), deparse1(calls[!fits][1L])), collapse = "\n")
    )
  }
  expect_gt(returned, length(names))
})
