# A module from lines of C or C++, with no header but those that they include.
sourceModule <- function(..., flags = character(), optimize = 0, extension = ".c") {
  file <- withr::local_tempfile(fileext = extension, lines = c(...))
  compileToIR(file, flags, optimize)
}

# A struct of each class of the System V and arm64 ABIs: its fields in C, and a value for them.
abiStructs <- list(
  tiny = list("signed char a;", list(a = -3L)),
  odd = list("signed char a, b, c;", list(a = 1L, b = -2L, c = 3L)),
  ints = list("int a, b;", list(a = -1L, b = 2L)),
  threeInts = list("int a, b, c;", list(a = 1L, b = -2L, c = 3L)),
  longs = list("long a, b;", list(a = 2^40, b = -5)),
  mixed = list("int a; double b;", list(a = 7L, b = 0.5)),
  reversed = list("double a; short b;", list(a = 0.25, b = -9L)),
  shared = list("float a; int b;", list(a = 1.5, b = 4L)),
  oneFloat = list("float a;", list(a = 1.5)),
  twoFloats = list("float a, b;", list(a = 1.5, b = -2.5)),
  threeFloats = list("float a, b, c;", list(a = 1.5, b = -2.5, c = 8)),
  doubles = list("double a, b;", list(a = 0.1, b = 0.2)),
  fourDoubles = list("double a, b, c, d;", list(a = 0.1, b = 0.2, c = 0.3, d = 0.4)),
  large = list("long a; int b; double c;", list(a = 1, b = 2L, c = 3.5)),
  extended = list("long double a;", list(a = 0.125)),
  withExtended = list("int a; long double b;", list(a = 1L, b = 0.125)),
  nested = list(
    "struct { float x, y; } a; struct { short z; } b;",
    list(a = list(x = 1, y = 2), b = list(z = 3L))
  ),
  arrays = list("short a[3]; float b[2];", list(a = 1:3, b = c(0.5, 1.5))),
  longArray = list("double a[9];", list(a = 1:9 / 4)),
  narrow = list(
    "_Bool a; char b; unsigned char c; unsigned d;", list(a = FALSE, b = 65L, c = 200L, d = 4e9)
  ),
  bits = list(
    "int a : 4; unsigned b : 11; _Bool c : 1; long d : 41; double e;",
    list(a = -7L, b = 2000L, c = FALSE, d = -2^39, e = 0.5)
  ),
  padded = list("long : 64; double a;", list(a = 2.5)),
  packed = list("signed char a; double b __attribute__((packed));", list(a = 1L, b = 2.5)),
  spaced = list("_Alignas(16) int a;", list(a = 5L)),
  aligned = list("_Alignas(64) double a; int b;", list(a = 0.5, b = 6L))
)

# How C names each number of a value, as in "a.x" or "b[1]".
fieldPaths <- function(value, path = "") {
  if (is.list(value)) {
    unlist(Map(fieldPaths, value, paste0(path, ".", names(value))), use.names = FALSE)
  } else if (length(value) > 1L) {
    sprintf("%s[%d]", path, seq_along(value) - 1L)
  } else {
    path
  }
}

# The numbers before a struct: none, or enough to leave it one register of each kind, or none.
abiPrefixes <- list(
  alone = list(), tight = c(as.list(1:5), as.list(1:7 / 2)),
  spilt = c(as.list(1:8), as.list(1:8 / 2))
)

# For each prefix, a function that changes a struct by all of its other arguments, and a caller in
# C that passes it `in` and puts the fields of the result in `out`.
abiSource <- function(name) {
  paths <- fieldPaths(abiStructs[[name]][[2L]])
  at <- seq_along(paths) - 1L
  functions <- Map(names(abiPrefixes), abiPrefixes, f = function(kind, prefix) {
    id <- paste0(name, "_", kind)
    before <- sprintf("p%d", seq_along(prefix))
    declared <- paste(ifelse(vapply(prefix, is.integer, NA), "int", "double"), before)
    checks <- c(paste(before, "==", prefix, recycle0 = TRUE), "n == 3", "y == 0.5")
    c(
      sprintf("%s %s(%s) {", name, id, toString(c(declared, paste(name, "s, int n, double y")))),
      sprintf("  int step = %s ? 1 : -1;", paste(checks, collapse = " && ")),
      sprintf("  s%s += step;", paths), "  return s; }",
      sprintf("void call_%s(const double *in, double *out) { %s s = {0};", id, name),
      sprintf("  s%s = in[%d];", paths, at),
      sprintf("  s = %s(%s);", id, toString(c(prefix, "s, 3, 0.5"))),
      sprintf("  out[%d] = s%s;", at, paths), "}"
    )
  })
  c(sprintf("typedef struct { %s } %s;", abiStructs[[name]][[1L]], name), unlist(functions))
}

# What the functions of abiSource() make of a value.
stepped <- function(value) {
  rapply(value, \(x) if (is.logical(x)) x | TRUE else x + 1L, how = "replace")
}
