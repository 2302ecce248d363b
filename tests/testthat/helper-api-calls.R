# Generates calls of R's API, and has api/probe.c watch them in another R.

sexpCodes <- c(
  NIL = 0, SYM = 1, LIST = 2, CLO = 3, ENV = 4, PROM = 5, LANG = 6, SPECIAL = 7, BUILTIN = 8,
  CHAR = 9, LGL = 10, INT = 13, REAL = 14, CPLX = 15, STR = 16, DOT = 17, VEC = 19, EXPR = 20,
  BCODE = 21, EXTPTR = 22, WEAKREF = 23, RAW = 24, S4 = 25
)

# The SEXPTYPEs of a set such as "INT|FUNCTION".
codesOf <- function(types) {
  atomic <- c("LGL", "INT", "REAL", "CPLX", "STR", "RAW")
  groups <- list(
    ANY = names(sexpCodes), ATOMIC = atomic, VECTOR = c(atomic, "VEC", "EXPR"),
    CONS = c("LIST", "LANG", "DOT"), FUNCTION = c("CLO", "SPECIAL", "BUILTIN")
  )
  words <- unlist(strsplit(types, "|", fixed = TRUE))
  unname(sexpCodes[c(setdiff(words, names(groups)), unlist(groups[words]))])
}

# The type of each object, and the R code that makes it.
apiObjects <- list(
  nil = c(NIL = "NULL"), logical = c(LGL = "c(TRUE, NA)"), integer = c(INT = "c(2L, 1L)"),
  one = c(INT = "3L"), double = c(REAL = "c(a = 1.5, b = 2)"), complex = c(CPLX = "c(1i, 2)"),
  character = c(STR = "c('a', 'b')"), string = c(STR = "'a'"), empty = c(STR = "character()"),
  raw = c(RAW = "as.raw(1:2)"), list = c(VEC = "list(a = 1, b = 'x')"),
  expression = c(EXPR = "expression(a, 1)"),
  matrix = c(REAL = "matrix(c(1, 2, 3, 4), 2, dimnames = list(c('a', 'b'), NULL))"),
  factor = c(INT = "structure(c(1L, 2L), levels = c('a', 'b'), class = 'factor')"),
  frame = c(VEC = "structure(list(a = 1), row.names = c(NA, -1L), class = 'data.frame')"),
  symbol = c(SYM = "quote(a)"), call = c(LANG = "quote(c(1, 2))"),
  pairlist = c(LIST = "pairlist(a = 1, b = 2)"), closure = c(CLO = "function(...) 1"),
  builtin = c(BUILTIN = "c"), s4 = c(S4 = "thing"), classed = c(REAL = "classed"),
  environment = c(ENV = paste(
    "local({ a <- c(1, 2); delayedAssign('later', c(3, 4)); delayedAssign('forced', c(5, 6));",
    "forced; makeActiveBinding('active', function() c(7, 8), environment()); environment() })"
  )),
  pointer = c(EXTPTR = "unserialize(serialize(methods::new('externalptr'), NULL))"),
  char = c(CHAR = "structure('a', class = 'char')"),
  weakref = c(WEAKREF = "structure(1, class = 'weakref')"),

  # Those below are for particular routines.
  newChar = "structure(intToUtf8(sample(97:122, 9)), class = 'char')",
  promise = "structure(list((function(...) get('...'))(c(1, 2))), class = 'promise')",
  dots = "(function(...) { ..1; environment() })(a = c(1, 2), b = c(3, 4))",
  cells = "pairlist(a = 1, 2, 3, 4, 5, 6, 7)", nested = "pairlist(pairlist(1, 2))",
  listMatrix = "structure(pairlist(1, 2), dim = 2:1)", keys = "pairlist(c(2, 1))",
  extents = "c(2, 1)", dimnames = "list(c(1L, 2L), c('c', 'd'))", sequence = "seq_len(9)",
  set = "structure(1, class = 'set')", token = "structure(1, class = 'token')",
  key = "'key'", connection = "stdout()",
  hashtab = "newTable()", table = "unclass(newTable())[[1]]",
  visitor = "function(...) c(1, 2)", className = "'Thing'",
  definition = "methods::getClass('Thing')", global = "globalenv()",
  package = "as.environment('package:utils')", packageName = "'package:utils'",
  namespace = "asNamespace('utils')", namespaceName = "'utils'",
  namesName = "quote(names)", dimName = "quote(dim)", rowNamesName = "quote(row.names)",
  dataName = "quote(.Data)", functionName = "quote(paste)", optionName = "quote(digits)",
  newName = "quote(unbound)", later = "quote(later)", forced = "quote(forced)",
  active = "quote(active)"
)

apiGroups <- local({
  typed <- Filter(function(code) !is.null(names(code)), apiObjects)
  types <- vapply(typed, function(code) sexpCodes[[names(code)]], 0)
  list(
    types = types, vector = names(types)[types %in% codesOf("VECTOR")],
    variable = c("symbol", "later", "forced", "active", "newName")
  )
})

# The usual choices for a C type. `@` is the position of the argument.
usualArguments <- c(
  int = "0|1|2", R_len_t = "0|1", R_xlen_t = "0", size_t = "1|2", long = "1", Rbyte = "1",
  Rboolean = "FALSE|TRUE", `_Bool` = "0|1", bool = "0|1", double = "numbers[@]",
  SEXPTYPE = "INTSXP|STRSXP|VECSXP", Rcomplex = "complex_one", cetype_t = "CE_UTF8",
  nchar_type = "Bytes|Chars", `const char *` = "\"a\"", `char *` = "memory[@].bytes",
  `void *` = "memory[@].bytes", `Rbyte *` = "(Rbyte *) memory[@].bytes",
  `int *` = "memory[@].ints", `double *` = "memory[@].doubles",
  `Rcomplex *` = "memory[@].complexes", `SEXP *` = "(SEXP *) memory[@].pointers",
  `char **` = "(void *) memory[@].pointers", `DllInfo *` = "NULL", DL_FUNC = "(DL_FUNC) action",
  R_altrep_class_t = "altrep_class", R_inpstream_t = "input", R_outpstream_t = "output",
  R_pstream_data_t = "NULL", R_pstream_format_t = "R_pstream_xdr_format", R_hashtab_type = "table"
)

# The result type, and the parameter types, of a C function type.
splitPrototype <- function(type) {
  type <- sub(" __attribute__.*", "", type)
  inside <- sub("^[^(]*\\((.*)\\)$", "\\1", type)
  params <- strsplit(inside, "\\([^()]*\\)(*SKIP)(*FAIL)|, ", perl = TRUE)[[1L]]
  list(result = trimws(sub("\\(.*", "", type)), params = params[!params %in% c("void", "...")])
}

# For each parameter, the names of R objects or the pieces of C to choose from.
argumentChoices <- function(name, params, facts, given) {
  given <- if (is.na(given)) character() else strsplit(given, ", ")[[1L]]
  needs <- factArguments(facts, "needs")
  lapply(seq_along(params), function(i) {
    text <- if (i <= length(given) && given[[i]] != "_") given[[i]]
    if (is.null(text) && params[[i]] == "SEXP") {
      types <- c(unlist(lapply(needs, function(need) if (need[[1L]] == i - 1L) need[[2L]])), "ANY")
      return(names(apiGroups$types)[apiGroups$types %in% codesOf(types[[1L]])])
    }
    usual <- usualArguments[c(params[[i]], sub("^const ", "", params[[i]]))]
    text <- c(text, usual[!is.na(usual)])
    if (length(text) == 0L) stop("No arguments for ", params[[i]], " of ", name, call. = FALSE)
    words <- strsplit(sub("@", i - 1L, text[[1L]], fixed = TRUE), "|", fixed = TRUE)[[1L]]
    unlist(lapply(words, function(word) c(apiGroups[[word]], word[!word %in% names(apiGroups)])))
  })
}

# A routine's calls: as `bodies` of C functions, and as `cases` that choose one and its objects.
routineCalls <- function(name, type, facts, given, isRoutine = TRUE) {
  prototype <- if (isRoutine) splitPrototype(type) else list(result = type, params = character())
  params <- prototype$params
  choices <- argumentChoices(name, params, facts, given)
  isObject <- params %in% c("SEXP", "R_hashtab_type")
  passing <- c("(R_hashtab_type) {a%d}", "a%d")[(params == "SEXP") + 1L]
  calls <- vapply(seq_len(max(1L, lengths(choices[!isObject]))), function(variant) {
    pieces <- vapply(choices, function(one) one[[(variant - 1L) %% length(one) + 1L]], "")
    pieces[isObject] <- sprintf(passing[isObject], which(isObject) - 1L)
    if (isRoutine) paste0(name, "(", toString(pieces), ")") else name
  }, "")
  isCount <- any(isObject) && prototype$result %in% c("int", "Rboolean", "R_len_t", "R_xlen_t")
  form <- switch(prototype$result,
    SEXP = "return %s;",
    R_hashtab_type = "return %s.cell;",
    if (isCount) "NUMBER(%s);" else "%s; return NULL;"
  )
  draws <- if ("double" %in% params) 12L else 1L
  sizes <- c(length(calls), lengths(choices[isObject]), draws)
  # Too many combinations are sampled, with every choice at least once.
  picks <- if (prod(sizes) <= 48L) {
    expand.grid(lapply(sizes, seq_len))
  } else {
    as.data.frame(lapply(sizes, function(size) sample(rep_len(seq_len(size), 48L))))
  }
  cases <- lapply(seq_len(nrow(picks)), function(row) {
    pick <- vapply(picks, `[[`, 0L, row)
    chosen <- as.character(Map(`[[`, choices[isObject], pick[-c(1L, length(pick))]))
    objects <- replace(rep("nil", 8L), which(isObject), chosen)
    numbers <- c(0.5, 2, 3, 1, if (pick[[length(pick)]] > 2L) c(0, -1, 7.5, 30))
    list(
      variant = pick[[1L]], objects = objects, numbers = sample(numbers, 28L, replace = TRUE),
      text = paste(calls[[pick[[1L]]]], if (any(isObject)) paste("with", toString(chosen)))
    )
  })
  list(
    name = name, facts = facts, bodies = sprintf(form, calls), cases = cases,
    takesObjects = any(isObject), isDescribed = form != "%s; return NULL;"
  )
}

# The sets of objects, as bits, that are kept in turn to see what else they keep.
resultBit <- 256L
keptSets <- function(facts) {
  holders <- c(factArguments(facts, "part"), factArguments(facts, "stores"))
  positions <- vapply(holders, function(fact) as.integer(fact[[1L]]), 0L)
  sets <- c(
    bitwShiftL(1L, positions), if (hasFact(facts, "holds")) resultBit,
    if (hasFact(facts, "fresh", "kept")) resultBit - 1L,
    if (hasFact(facts, "preserve")) 0L
  )
  `names<-`(unique(sets), unique(sets))
}

# The set of arguments that the row says something of, should they not be protected.
exposedSet <- function(facts) {
  only <- as.integer(unlist(factArguments(facts, "safe")))
  isSaid <- hasFact(facts, "safe", "reads-first") ||
    (hasFact(facts, "gc", "eval", "fresh") && !hasFact(facts, "rarely"))
  if (length(only) > 0L) bitwShiftL(1L, only) else if (isSaid) resultBit - 1L else 0L
}

# Adds to each routine that R exports: `observed` for each case, `harm`, and the inferred `types`.
watchCalls <- function(routines) {
  folder <- withr::local_tempdir()
  path <- function(name) file.path(folder, name)
  bodies <- lapply(routines, `[[`, "bodies")
  owners <- rep(vapply(routines, `[[`, "", "name"), lengths(bodies))
  wrappers <- paste0("call", seq_along(owners) - 1L)
  writeLines(con = path("calls.c"), c(
    "#include \"arguments.h\"",
    sprintf("#pragma weak %s", unique(owners)),
    sprintf("SEXP %s(OBJECTS) { %s }", wrappers, unlist(bodies)),
    "#ifndef INFERRING",
    "static const struct { SEXP (*make)(OBJECTS); const void *address; } calls[] = {",
    sprintf("{%s, &%s},", wrappers, owners), "};", "#endif"
  ))
  runClang(
    "-shared", "-fPIC", "-I", folder, apiPath("probe.c"), "-o", path("probe.so"),
    if (Sys.info()[["sysname"]] == "Darwin") c("-undefined", "dynamic_lookup")
  )
  codes <- lapply(apiObjects, str2lang)
  firsts <- cumsum(lengths(bodies)) - lengths(bodies)
  plan <- Map(function(routine, first) {
    cases <- lapply(routine$cases, function(case) {
      c(case, list(index = first + case$variant - 1L, codes = unname(codes[case$objects])))
    })
    facts <- routine$facts
    list(
      cases = cases, kept = keptSets(facts), keepsArguments = !hasFact(facts, "reads-first"),
      exposed = if (routine$takesObjects) exposedSet(facts) else 0L
    )
  }, routines, firsts)
  saveRDS(plan, path("plan.rds"))
  child <- processx::process$new(
    file.path(apiHome("bin"), "Rscript"),
    c("--vanilla", apiPath("probe.R"), path(c("probe.so", "plan.rds", "seen.rds"))),
    env = c("current", R_HOME = "", R_LIBS = "", R_TESTS = "", R_ENABLE_JIT = "0"),
    wd = folder, stderr = path("log")
  )
  withr::defer(child$kill())

  # Preprocessed apart, since the headers need not be those of the running R.
  runClang("-E", "-P", "-DINFERRING", path("calls.c"), "-o", path("inferred.c"))
  module <- compileToIR(path("inferred.c"))
  for (i in which(vapply(routines, `[[`, NA, "isDescribed"))) {
    own <- wrappers[firsts[[i]] + seq_along(bodies[[i]])]
    routines[[i]]$types <- lapply(own, function(name) compReturnType(module[[name]]))
  }

  child$wait()
  if (child$get_exit_status() != 0L) stop(paste(readLines(path("log")), collapse = "\n"))
  seen <- readRDS(path("seen.rds"))
  lapply(stats::setNames(nm = names(seen$observed)), function(label) {
    isExposed <- plan[[label]]$exposed != 0L
    harm <- if (isExposed) c(seen$harm[[label]], "crashes on a collected argument")
    c(routines[[label]], list(observed = seen$observed[[label]], harm = harm[1L]))
  })
}
