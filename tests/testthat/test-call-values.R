# The types that `call-mismatch` gives to the results of base functions, against the running R.

internalTypes <- c(
  `NULL` = "NILSXP", logical = "LGLSXP", integer = "INTSXP", double = "REALSXP",
  complex = "CPLXSXP", character = "STRSXP", list = "VECSXP", raw = "RAWSXP", environment = "ENVSXP"
)

# The types named for each expression, from a routine that takes none of them. NA if not known.
inferredTypes <- function(code) {
  root <- callingPackage(sprintf("function() .Call('takes_pointer', {%s})", code))
  findings <- callFindings(root)
  named <- sub(".*but is (.*)\\.$", "\\1", findings$message)
  stats::setNames(named[match(seq_along(code), findings$line)], code)
}

# NA where R refuses.
actualTypes <- function(code) {
  evaluate <- function(text) {
    value <- suppressWarnings(eval(str2expression(text), new.env()))
    internalTypes[[typeof(value)]]
  }
  vapply(code, function(text) tryCatch(evaluate(text), error = function(e) NA_character_), "")
}

fill <- function(templates, ...) {
  do.call(sprintf, unname(expand.grid(templates, ..., stringsAsFactors = FALSE)))
}

words <- function(...) unlist(strsplit(c(...), " "))
operands <- c("TRUE", "2L", "2.5", "2i", "'2'", "as.raw(2)", "list(2)")

test_that("these results have exactly the type that R gives them", {
  numbers <- c("TRUE", "2L", "2.5")
  ofOne <- words(
    "as.logical as.integer as.double as.numeric as.complex as.character as.raw invisible identity",
    "force suppressWarnings suppressMessages unclass rep rev sort sort.int unique t drop unname",
    "head tail na.omit matrix array as.matrix as.array as.vector c cbind rbind max min range sum",
    "abs cumsum cummax cummin sqrt exp expm1 log log2 log10 log1p sin cos tan asin acos atan sinh",
    "cosh tanh gamma lgamma factorial prod cumprod mean solve chol var sd list is.na anyNA",
    "is.finite is.infinite is.nan is.matrix is.array nzchar duplicated nchar seq_len seq_along",
    "which.max which.min NROW NCOL length lengths order nlevels anyDuplicated dnorm pnorm qnorm",
    "Re Im Mod paste paste0 format toupper tolower trimws deparse toString typeof class mode",
    "is.null is.numeric is.factor isTRUE any all `-` `+` `!` complete.cases upper.tri lower.tri"
  )
  ofTwo <- words("`+` `-` `*` `/` `^` `%%` `%/%` `%*%` `:` `==` `<` `&` `||` `%in%` c max match")
  code <- c(
    fill("%s(%s)", ofOne, numbers), fill("%s(%s, %s)", ofTwo, numbers, numbers),
    fill(c("c(%s, %s)", "x <- %s; x[2] <- %s; x"), operands, operands),
    fill("%s(2)", words("logical integer double numeric complex character raw runif rnorm rexp")),
    fill("%s(matrix(1L))", words("nrow ncol dim row col rowSums colSums rowMeans colMeans det")),
    fill(
      c("vector('%s', 2)", "as.vector(1, '%s')", "x <- 1L; storage.mode(x) <- '%s'; x"),
      words("logical integer double numeric complex character list")
    ),
    fill("%s('a')", words("basename dirname path.expand file.path charToRaw utf8ToInt enc2utf8")),
    fill("%s('a', 'a')", words("grepl startsWith endsWith strsplit pmatch charmatch is.element")),
    "matrix()", "matrix(nrow = 2, data = 1L)", "matrix(NA, 2, 2)", "vector()", "c()", "(1:3)[2]",
    "(1:3)[[2]]", "rep(times = 2, x = 1L)", "rep_len(1, 2L)", "sum(1L, na.rm = TRUE)", "diff(1:3)",
    "seq(1, 5)", "seq(5)", "seq(0, 1, by = 0.1)", "ifelse(TRUE, 1, 2)", "which(TRUE)", "floor(2.5)",
    "round(2.5, 1L)", "lapply(1, c)", "new.env()", "structure(1L, a = 2)", "setNames(1L, 'a')",
    "sample(5)", "sample(1:3, 2)", "sample(letters)", "as.single(1L)", "single(1)",
    "tabulate(1)", "findInterval(1, 1)", "sample.int(2)", "bitwAnd(1, 1)", "sprintf('%d', 1L)",
    "1e3L", "0x10L", "0x10", "NA", "NA_real_", "Inf", "T", "pi", ".Machine$integer.max", "1L + 2i",
    "vapply(1, c, 1)", "factor(1)", "data.frame()", "as.list(1)",
    "x <- 1L; dim(x) <- 1; x", "x <- matrix(1L); diag(x) <- 1; x", "x <- NULL; x$a <- 1; x"
  )
  actual <- stats::na.omit(actualTypes(code))
  expect_gt(length(actual), 550L)
  expect_identical(inferredTypes(names(actual)), c(actual))
})

test_that("where a result may have several types, R's is among them", {
  anything <- c(operands[-4L], "NULL", "factor('a')", "Sys.Date()", "data.frame(a = 1L)")
  vectors <- anything[1:5]
  ofOne <- words(
    "floor ceiling round trunc sign signif seq rev unique matrix as.matrix as.vector t c cbind",
    "max range sum abs cumsum unclass I sample"
  )
  code <- c(
    fill("%s(%s)", ofOne, anything),
    fill("%s(%s, %s)", words("pmax pmin cbind seq `*` `|` crossprod"), vectors, vectors),
    fill("ifelse(c(TRUE, FALSE), %s, %s)", operands[1:3], operands[1:3]),
    "seq(1, 5, by = 2)", "seq(1L, 5L, length.out = 3)", "x <- 1L; mode(x) <- 'numeric'; x",
    "x <- 1L; class(x) <- 'character'; x",
    "x <- structure(1L, levels = 'a', class = 'factor'); x[1] <- 'a'; x"
  )
  actual <- stats::na.omit(actualTypes(code))
  inferred <- inferredTypes(names(actual))
  fits <- is.na(inferred) | mapply(grepl, actual, inferred)
  expect_identical(paste(names(actual), actual, inferred)[!fits], character())
})
