source(test_path("semantic-cases.R"), local = TRUE)

for (name in names(cases)) {
  test_that(gsub("_", " ", name), {
    expectLikeR(cases[[name]]$f, cases[[name]]$args)
  })
}
