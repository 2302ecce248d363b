findings <- checkPackage(examplePath("rules", "bad"))
notes <- findings[findings$severity == "note", ]

test_that("findings fail a job or a test from the given severity up", {
  expect_output(error <- expect_error(stopOnFindings(findings), class = "LLVMFindingsError"))
  expect_identical(nrow(error$findings), nrow(findings) - nrow(notes))
  expect_identical(stopOnFindings(notes), notes)
  expect_failure(expect_no_findings(findings), "protect-imbalance")
  expect_failure(expect_no_findings(notes, "note"), "modifies-argument")
  expect_success(expect_no_findings(notes))
  expect_error(stopOnFindings(findings, "fatal"), class = "LLVMArgumentError")
  expect_error(stopOnFindings(findings[1:2]), class = "LLVMArgumentError")
})

test_that("SARIF has each finding with its place and steps", {
  file <- withr::local_tempfile()
  writeSARIF(findings, file)
  log <- jsonlite::read_json(file)
  results <- log$runs[[1L]]$results
  expect_identical(log$version, "2.1.0")
  expect_identical(vapply(results, `[[`, "", "ruleId"), findings$rule)
  steps <- results[[match("protect-missing", findings$rule)]]$codeFlows[[1L]]$threadFlows[[1L]]
  lines <- lapply(steps$locations, function(step) step$location$physicalLocation$region$startLine)
  expect_identical(unlist(lines), 3:5)

  writeSARIF(findings[0L, ], file)
  expect_identical(jsonlite::read_json(file)$runs[[1L]]$results, list())
  expect_error(writeSARIF(findings, file.path(file, "a")), class = "LLVMFileError")
})

test_that("names stay text in SARIF", {
  odd <- findings[1L, ]
  odd$file <- "src/a b#%20\u00e9.c"
  odd$message <- "\"{0}\" [link](1)"
  file <- withr::local_tempfile()
  writeSARIF(odd, file)
  result <- jsonlite::read_json(file)$runs[[1L]]$results[[1L]]
  place <- result$locations[[1L]]$physicalLocation
  expect_identical(place$artifactLocation$uri, "src/a%20b%23%2520%C3%A9.c")
  expect_identical(result$message$text, "\"{{0}}\" \\[link\\](1)")
})

test_that("a subset of findings prints as those rows do", {
  findings <- checkPackage(examplePath("rules/bad"))
  rows <- findings$rule == "protect-missing"
  expect_identical(formatFindings(subset(findings, rows)), formatFindings(findings[rows, ]))
  expect_match(formatFindings(subset(findings, rows))[[1L]], "allocated here")
})

leakAtEachReturn <- function(comments = c("", "", "")) {
  file <- withr::local_tempfile(fileext = ".c", lines = c(
    "#include <Rinternals.h>", "SEXP leak(SEXP x) {", "  PROTECT(x);",
    paste(c("  if (isReal(x)) return x;", "  if (isString(x)) return x;", "  return x;"), comments),
    "}"
  ))
  checkPackage(file)
}

test_that("one cause is one finding, with its other places in print and in SARIF", {
  findings <- leakAtEachReturn()
  expect_identical(findings$line, 4L)
  expect_output(print(findings[1L, ]), "Also at .*:5 in leak\\(\\).*isString.*Also at .*:6 in leak")
  file <- withr::local_tempfile()
  writeSARIF(findings, file)
  related <- jsonlite::read_json(file)$runs[[1L]]$results[[1L]]$relatedLocations
  expect_identical(vapply(related, function(x) x$physicalLocation$region$startLine, 0L), 5:6)

  attr(findings, "others") <- NULL
  expect_match(formatFindings(findings)[[1L]], "returns here\\W*$")
})

test_that("a comment silences its own place, and no other place of the finding", {
  ignore <- "// llvmr-ignore"
  findings <- leakAtEachReturn(c(ignore, "", ignore))
  expect_identical(findings$line, 5L)
  expect_output(print(findings), "isString.*returns here\\W*1 error")
  expect_identical(nrow(leakAtEachReturn(rep(ignore, 3L))), 0L)
})

test_that("the instances of a template share a finding", {
  file <- withr::local_tempfile(fileext = ".cpp", lines = c(
    "#include <Rinternals.h>",
    "template <int type> SEXP make() { PROTECT(Rf_allocVector(type, 1)); return R_NilValue; }",
    "SEXP both() { make<INTSXP>(); return make<REALSXP>(); }"
  ))
  expect_identical(checkPackage(file)$line, 2L)
})

test_that("an object that a helper stores is not named after the helper's result", {
  path <- withr::local_tempfile(fileext = ".c", lines = c(
    "#include <Rinternals.h>",
    "static int total;",
    "static int *open(SEXP *handle) { *handle = ScalarReal(1); return &total; }",
    "SEXP f(SEXP env) {",
    "  SEXP handle;",
    "  int *counter = open(&handle);",
    "  defineVar(install(\"my.handle\"), handle, env);",
    "  return ScalarInteger(*counter);",
    "}"
  ))
  expect_match(checkPackage(path)$message, "^The object that open\\(\\) stores is not protected")
})

readSARIF <- function(findings) {
  writeSARIF(findings, file <- withr::local_tempfile())
  jsonlite::read_json(file)
}

test_that("SARIF has what GitHub requires", {
  log <- readSARIF(checkPackage(localPackage("src/a.c" = leakyCode, "src/b.c" = "broken")))
  expect_match(log[["$schema"]], "sarif-2.1.0")
  for (part in c("shortDescription", "fullDescription", "help")) {
    texts <- vapply(log$runs[[1L]]$tool$driver$rules, function(rule) rule[[part]]$text, "")
    expect_true(all(nchar(texts) %in% 1:1024))
  }
  results <- log$runs[[1L]]$results
  regions <- lapply(results, function(x) unlist(x$locations[[1L]]$physicalLocation$region))
  expect_identical(regions, list(
    c(startLine = 4L, startColumn = 3L, endLine = 4L, endColumn = 12L),
    c(startLine = 1L, startColumn = 1L, endLine = 1L, endColumn = 1L)
  ))
  expect_match(results[[1L]]$partialFingerprints$primaryLocationLineHash, "^[0-9a-f]{16}:1$")
})

test_that("SARIF's paths start at the root of the repository", {
  root <- localPackage(
    "src/a.c" = '#include "../inst/leak.h"', "inst/leak.h" = leakyCode, loose.c = leakyCode,
    folder = "r pkgs/sample"
  )
  top <- dirname(dirname(root))
  uris <- function(path = root) {
    parts <- unlist(readSARIF(checkPackage(path)[1L, ]))
    unique(unname(parts[endsWith(names(parts), "artifactLocation.uri")]))
  }
  withr::local_envvar(GITHUB_WORKSPACE = NA)
  expect_identical(uris(), "inst/leak.h")
  withr::with_envvar(c(GITHUB_WORKSPACE = top), {
    expect_identical(uris(), "r%20pkgs/sample/inst/leak.h")
  })
  dir.create(file.path(top, ".git"))
  expect_identical(uris(), "r%20pkgs/sample/inst/leak.h")
  expect_identical(uris(file.path(root, "loose.c")), "r%20pkgs/sample/loose.c")
  withr::with_dir(root, expect_identical(uris("loose.c"), "r%20pkgs/sample/loose.c"))
  writeLines("gitdir: elsewhere", file.path(dirname(root), ".git"))
  expect_identical(uris(), "sample/inst/leak.h")
  dir.create(file.path(root, ".git"))
  expect_identical(uris(), "inst/leak.h")
})
