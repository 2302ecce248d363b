test_that("structs of every class are passed and returned as clang's own callers do it", {
  module <- sourceModule(unlist(lapply(names(abiStructs), abiSource)))
  engine <- ExecutionEngine(module, CodeGenOpt_None)
  for (name in names(abiStructs)) {
    value <- abiStructs[[name]][[2L]]
    numbers <- as.numeric(unlist(value))
    for (kind in names(abiPrefixes)) {
      id <- paste0(name, "_", kind)
      arguments <- c(abiPrefixes[[kind]], list(value, 3, 0.5))
      result <- .llvm(module[[id]], .args = arguments, .ee = engine)
      inC <- run(module[[paste0("call_", id)]], numbers, out = numbers, .all = TRUE, .ee = engine)
      expect_identical(as.numeric(unlist(result)), inC$out, info = id)
      expect_identical(result, stepped(value), info = id)
    }
  }
})

test_that("optimised source, restored bitcode and R functions pass structs too", {
  for (name in c("mixed", "large")) {
    value <- abiStructs[[name]][[2L]]
    module <- readBitcode(writeBitcode(sourceModule(abiSource(name), optimize = 2)))
    fun <- makeRFunction(module[[paste0(name, "_alone")]])
    expect_named(formals(fun), c("s", "n", "y", "..."))
    expect_identical(fun(value, 3, 0.5), stepped(value))
    expect_identical(fun(y = 0.5, n = 3, s = rev(value), .all = TRUE)$value, stepped(value))
    expect_identical(unserialize(serialize(fun, NULL))(unname(value), 3, 0.5), stepped(value))
  }
})

test_that("the parameters of code for arm64 are matched to its source", {
  source <- unlist(lapply(names(abiStructs), abiSource))
  module <- sourceModule(source, flags = "--target=aarch64-linux")
  for (name in names(abiStructs)) {
    fun <- makeRFunction(module[[paste0(name, "_alone")]])
    expect_named(formals(fun), c("s", "n", "y", "..."), info = name)
  }
})

test_that("a list is matched to the fields, or refused with the cause", {
  module <- sourceModule(unlist(lapply(c("threeInts", "nested", "bits", "large"), abiSource)))
  call <- function(name, value) run(module[[paste0(name, "_alone")]], value, 3, 0.5)
  for (value in list(list(c = 3, 1, 2), 1:3, c(b = 2, c = 3, a = 1), writeBin(1:3, raw()))) {
    expect_identical(call("threeInts", value), list(a = 2L, b = 3L, c = 4L))
  }
  refused <- function(code, text) {
    expect_error(code, text, fixed = TRUE, class = "LLVMArgumentError")
  }
  refused(call("threeInts", list(1, 2)), "`s` must be a list of 3 fields a, b, c")
  refused(call("threeInts", NULL), "3 fields")
  refused(call("threeInts", list(a = 1, b = 2, z = 3)), "a field `z`")
  refused(call("threeInts", list(a = 1, b = 2, a = 3)), "a second `a`")
  refused(call("nested", list(list(1, "2"), list(3))), "`s$a$y` must be a number")
  refused(call("bits", list(8, 0, TRUE, 0, 0)), "`s$a` must be a number from -8 to 7")
  refused(call("large", raw(3)), "at least 24 bytes")
  refused(call("large", new("externalptr")), "native address")
  refused(run(module$threeInts_alone, 1, 2, 3, 0.5), "takes 3 argument(s)")
  expect_identical(call("large", list(x = 1, y = 2, z = 3)), list(a = 2, b = 3L, c = 4))
})

test_that("a struct may hold pointers, strings, R objects and enums", {
  module <- sourceModule(
    "#include <Rinternals.h>", "#include <string.h>",
    "typedef struct { const double *x; int n; } span;",
    "span rest(span s) { return (span){s.x + 1, s.n - 1}; }",
    "double total(span s) { double t = 0; while (s.n--) t += s.x[s.n]; return t; }",
    "typedef struct node { const char *text; SEXP object; char tag[4]; enum { A, B } kind;",
    "  struct node *next; unsigned char *bytes; } node;",
    "node skip(node n) { n.text += strlen(n.tag); n.kind = B; return n; }",
    "double shift(span *s) { return s->x[--s->n]; }"
  )
  rest <- run(module$rest, list(x = 1:4, n = 4))
  invisible(gc())
  expect_identical(run(module$total, rest), 9)
  result <- run(module$skip, list("hello", quote(x), "ab", 0, NULL, as.raw(1)))
  expect_identical(
    result[1:4], list(text = "llo", object = quote(x), tag = c(97L, 98L, 0L, 0L), kind = 1L)
  )
  expect_type(result$bytes, "externalptr")
  expect_error(run(module$skip, list("", NULL, "abcd", 0, NULL, NULL)), "fewer than 4 bytes")
  after <- run(module$shift, s = list(n = 2, x = c(5, 6)), .all = TRUE)
  expect_identical(list(after$value, after$s$n), list(6, 1L))
})

test_that("a union takes one member and gives them all", {
  module <- sourceModule(
    "typedef union { int i; float f; const char *text; } any;",
    "any same(any u) { return u; }",
    "typedef struct { int tag; union { int i; double d; }; } tagged;",
    "double value(tagged t) { return t.tag ? t.d : t.i; }",
    "typedef struct {} none;", "int after(none a, int n, none b) { return n; }"
  )
  result <- run(module$same, list(f = 1))
  expect_identical(result[1:2], list(i = 0x3f800000L, f = 1))
  expect_type(result$text, "externalptr")
  expect_error(run(module$same, result), "one of the union's members i, f, text")
  expect_identical(run(module$value, list(tag = 0, list(i = 7))), 7)
  expect_identical(run(module$value, list(1, 2.5)), 2.5)
  expect_identical(run(module$after, list(), 4, NULL), 4L)
})

test_that("complex numbers of each width are R's", {
  types <- c(f = "float", d = "double", l = "long double")
  template <- gsub("T", "%1$s _Complex", paste(
    "T times_%2$s(T a, T b) { return a * b; }",
    "T over_%2$s(double a, double b, double c, double d, double e, double f, double g, T x, T y)",
    "{ return x / y + g; }",
    "void square_%2$s(T *z, int n) { while (n--) z[n] *= z[n]; }"
  ))
  module <- sourceModule(
    "#include <R_ext/Complex.h>", sprintf(template, types, names(types)),
    "Rcomplex swap(Rcomplex z) { double r = z.r; z.r = z.i; z.i = r; return z; }",
    "typedef struct { float _Complex z; int n; } counted;", "counted same(counted c) { return c; }"
  )
  for (type in names(types)) {
    times <- makeRFunction(module[[paste0("times_", type)]])
    expect_identical(times(a = 1 + 2i, b = 3 - 1i), (1 + 2i) * (3 - 1i))
    expect_identical(times(2L, 1i), 2i)
    expect_error(times("1", 1i), "`a` must be a complex number")
    over <- module[[paste0("over_", type)]]
    expect_identical(run(over, 1, 2, 3, 4, 5, 6, 7, 5 + 5i, 1 + 1i), 12 + 0i)
    square <- module[[paste0("square_", type)]]
    expect_identical(run(square, z = c(1i, 2 + 1i), 2, .all = TRUE)$z, c(-1, 3 + 4i))
    expect_identical(run(square, z = 1:3, 3, .all = TRUE)$z, c(1, 4, 9) + 0i)
  }
  expect_identical(run(module$swap, 1 + 2i), 2 + 1i)
  expect_identical(run(module$same, list(1 - 1i, 2)), list(z = 1 - 1i, n = 2L))
  skip_if_not(R.version$arch == "x86_64")
  expect_identical(run(module$times_d, 1, 2, 3, -1), list(5, 5))
  expect_identical(run(module$times_f, c(1, 2), c(3, -1)), 5 + 5i)
})

test_that("long double converts as C's casts do", {
  set.seed(1)
  edges <- c(0, 1, pi, 2^-1074, 3 * 2^-1074, 2^-1022, .Machine$double.xmax, Inf, NaN, NA)
  x <- c(edges, -edges, runif(300) * 2^sample(-1074:1023, 300), runif(100) * 2^-1022)
  y <- c(rep(c(0.5, 1.5), length(edges)), runif(400, 0, 2))
  for (type in c("long double", if (R.version$arch == "x86_64") "__float128")) {
    module <- sourceModule(gsub("T", type, c(
      "T times(T x, T y) { return x * y; }",
      "double inC(double x, double y) { return times(x, y); }",
      "void scale(T *x, const T *y, int n) { while (n--) x[n] *= y[n]; }"
    )))
    expected <- mapply(makeRFunction(module$inC), x, y)
    expect_true(identical(mapply(makeRFunction(module$times), x, y), expected, num.eq = FALSE))
    expect_identical(run(module$scale, x = x, y, length(x), .all = TRUE)$x, expected)
  }
})

test_that("vectors and 128-bit integers go by value", {
  module <- sourceModule(
    "typedef float two __attribute__((vector_size(8)));", "two twice(two x) { return x + x; }",
    "typedef double four __attribute__((vector_size(32)));",
    "four square(four x) { return x * x; }",
    "unsigned __int128 third(unsigned __int128 x, int n) { return x / n; }"
  )
  expect_identical(run(module$twice, c(1, 2.5)), c(2, 5))
  expect_identical(run(module$square, 1:4), c(1, 4, 9, 16))
  expect_identical(run(module$third, 3 * 2^126, 3), 2^126)
})

test_that("plain C++ classes go by value, and others are refused", {
  module <- sourceModule(
    "struct Base { int a; }; struct Empty {};",
    "struct Derived : Base, Empty { static int count; double b; int f(); };",
    "struct Owner { int *p; ~Owner() {} };",
    "template <class T> struct complex { _Complex double value; };",
    'extern "C" Derived next(Empty, Derived d) { d.a++; d.b++; return d; }',
    'extern "C" complex<double> negate(complex<double> z) { return {-z.value}; }',
    'extern "C" Owner own() { return {}; }',
    extension = ".cpp"
  )
  result <- run(module[["next"]], list(), list(list(1), 2))
  expect_identical(result, list(Base = list(a = 2L), b = 3))
  expect_identical(run(module$negate, 1 + 2i), -1 - 2i)
  expect_error(run(module$own), "C++ object", fixed = TRUE, class = "LLVMUnsupportedError")
})

test_that("without debug information the IR's signature holds, and `sret` may be left out", {
  module <- sourceModule(abiSource("large"), flags = "-g0")
  skip_if_not(R.version$arch == "x86_64")
  expect_identical(run(module$large_alone, list(1, 2, 3), 3, 0.5), list(2, 3L, 4))
  given <- run(module$large_alone, out = list(0, 0, 0), list(1, 2, 3), 3, 0.5, .all = TRUE)
  expect_identical(given$out, list(2, 3L, 4))
})

test_that("a routine that is only declared is found in the process", {
  cosine <- declareFunction(list(DoubleType, DoubleType), "cos", Module())
  expect_identical(c(run(cosine, 1), makeRFunction(cosine)(1)), rep(cos(1), 2))
  expect_identical(run(irModule("declare i32 @Rf_length(ptr)")$Rf_length, letters), 26L)
  createReturn(IRBuilder(Block(cosine, "entry")), 7)
  expect_identical(run(cosine, 1), 7)
  absent <- Function("llvmr_test_nowhere", VoidType, list())
  expect_error(run(absent), "only declared", class = "ExecutionEngineError")
})

test_that("a declared routine takes structs as the library that defines it does", {
  skip_if_not(R.version$arch == "x86_64")
  types <- list(
    odd = rep(list(Int8Type), 3), ints = list(Int32Type, Int32Type),
    longs = list(Int64Type, Int64Type), mixed = list(Int32Type, DoubleType),
    shared = list(FloatType, Int32Type), threeFloats = rep(list(FloatType), 3),
    doubles = list(DoubleType, DoubleType), large = list(Int64Type, Int32Type, DoubleType),
    arrays = list(arrayType(Int16Type, 3), arrayType(FloatType, 2))
  )
  source <- withr::local_tempfile(fileext = ".c", lines = unlist(lapply(names(types), abiSource)))
  library <- withr::local_tempfile(fileext = ".so")
  processx::run(llvmr:::clangPath(), c("-shared", "-fPIC", source, "-o", library))
  llvmLoadDLL(library)
  for (name in names(types)) {
    value <- abiStructs[[name]][[2L]]
    type <- structType(`names<-`(types[[name]], names(value)), name)
    for (kind in names(abiPrefixes)) {
      prefix <- abiPrefixes[[kind]]
      before <- lapply(prefix, \(x) if (is.integer(x)) Int32Type else DoubleType)
      fun <- Function(paste0(name, "_", kind), type, c(before, type, Int32Type, DoubleType))
      result <- .llvm(fun, .args = c(prefix, list(value, 3, 0.5)))
      expect_identical(result, stepped(value), info = getName(fun))
    }
  }
})
