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
