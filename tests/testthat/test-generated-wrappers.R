linkingTo <- function(library) c("Package: sample", "Version: 1.0", paste("LinkingTo:", library))

placesOf <- function(findings) {
  paste0(findings$file, ":", findings$line, " ", findings$rule, " ", findings$routine)
}

test_that("findings and types of Rcpp code are in the author's terms", {
  skip_on_cran()
  skipWithout("Rcpp")
  root <- localPackage(
    DESCRIPTION = linkingTo("Rcpp"),
    NAMESPACE = "useDynLib(sample, .registration = TRUE)",
    "R/use.R" = "short <- function() .Call(`_sample_zeros`)",
    "src/plain.cpp" = c(
      "#include <Rcpp.h>",
      "// [[Rcpp::export(name = 'clear.both')]]",
      "void clear(Rcpp::NumericVector x, Rcpp::NumericVector y) {",
      "  x[0] = 0; y[0] = 0;",
      "}",
      "// [[Rcpp::export]]",
      "Rcpp::NumericVector zeros(Rcpp::NumericVector like) {",
      "  like[0] = 0; // llvmr-ignore: modifies-argument",
      "  return Rcpp::NumericVector(like.size());",
      "}",
      "// [[Rcpp::export(rng = false)]]",
      "SEXP run(Rcpp::Function f) { return f(); }"
    ),
    "src/shared.cpp" = c(
      "#include <Rcpp.h>",
      "// [[Rcpp::interfaces(r, cpp)]]",
      "// [[Rcpp::export]]",
      "int bump(Rcpp::IntegerVector counts) {",
      "  return ++counts[0];",
      "}"
    )
  )
  callr::r(function(root) Rcpp::compileAttributes(root), list(root))

  findings <- checkPackage(root)
  findings <- findings[findings$rule == "modifies-argument" | findings$severity != "note", ]
  expect_identical(placesOf(findings), c(
    "R/use.R:1 call-mismatch zeros", rep("src/plain.cpp:4 modifies-argument clear", 2L),
    "src/shared.cpp:5 modifies-argument bump"
  ))
  expect_identical(
    sub(".*argument (.*), which.*", "\\1", findings$message[-1L]),
    c("`x` of clear()", "`y` of clear()", "`counts` of bump()")
  )
  expect_output(print(findings[1L, ]), "7 \\| Rcpp::NumericVector zeros.*defined here .src/plain")

  signatures <- analyzePackage(root)
  signatures <- signatures[!grepl("RcppExport", signatures$name), ]
  expect_identical(paste0(signatures$name, " ", signatures$file, ":", signatures$line), c(
    "_sample_clear src/plain.cpp:3", "_sample_zeros src/plain.cpp:7",
    "_sample_run src/plain.cpp:12", "_sample_bump src/shared.cpp:4"
  ))
  expect_identical(lapply(signatures$params, names), list(c("x", "y"), "like", "f", "counts"))
  expect_match(format(signatures$result[[2L]]), "numeric[length(like)]", fixed = TRUE)
  expect_output(print(signatures[3L, ]), "ANY: .*\\(src/plain.cpp:12\\)")
})

test_that("so are those of cpp11 code, but not of a routine that is written by hand", {
  skip_on_cran()
  skip_if_not_installed("cpp11")
  root <- localPackage(
    DESCRIPTION = linkingTo("cpp11"),
    "src/code.cpp" = c(
      "#include <cpp11.hpp>",
      "[[cpp11::register]] void clear(SEXP values) {",
      "  REAL(values)[0] = 0;",
      "}",
      "extern \"C\" SEXP _own_clear(SEXP xSEXP) { clear(xSEXP); return R_NilValue; }"
    ),
    # As cpp11::cpp_register() writes it, which needs many more packages.
    "src/cpp11.cpp" = c(
      "#include \"cpp11/declarations.hpp\"",
      "void clear(SEXP values);",
      "extern \"C\" SEXP _sample_clear(SEXP values) {",
      "  BEGIN_CPP11",
      "    clear(cpp11::as_cpp<cpp11::decay_t<SEXP>>(values));",
      "    return R_NilValue;",
      "  END_CPP11",
      "}"
    )
  )
  expect_identical(placesOf(checkPackage(root)), c(
    "src/code.cpp:3 modifies-argument clear", "src/code.cpp:5 modifies-argument _own_clear"
  ))
  signatures <- analyzePackage(root)
  expect_identical(
    paste(signatures$symbol, signatures$file, signatures$line, lapply(signatures$params, names)),
    c("_own_clear src/code.cpp 5 xSEXP", "_sample_clear src/code.cpp 2 values")
  )
})

test_that("an error or a draw in Rcpp code is reported where the author wrote it", {
  skip_on_cran()
  skipWithout("Rcpp")
  root <- localPackage(
    DESCRIPTION = linkingTo("Rcpp"),
    NAMESPACE = "useDynLib(sample, .registration = TRUE)",
    "src/a.cpp" = c(
      "#include <Rcpp.h>",
      "// [[Rcpp::export]]",
      "double jumps(double x) {",
      "  if (x < 0) Rf_error(\"negative\"); // warning: leak-on-error",
      "  if (x > 9) Rcpp::stop(\"large\");",
      "  return R::runif(0, x);",
      "}",
      "// [[Rcpp::export(rng = false)]]",
      "double draws() {",
      "  return R::runif(0, 1); // warning: rng-state",
      "}"
    )
  )
  callr::r(function(root) Rcpp::compileAttributes(root), list(root))
  expectMarkedFindings(root, file.path(root, "src", "a.cpp"))
})
