# The table of R's API, against the headers and the behaviour of R. LLVMR_API_R_HOME names the
# R.home() of another version to compare it with.

# The headers that api/headers.h leaves out, besides those that others include or that have only
# macros and types.
otherHeaders <- c(
  BLAS.h = "Fortran that knows nothing of R objects", Lapack.h = "the same", Linpack.h = "the same",
  GraphicsDevice.h = "only for graphics devices", GraphicsEngine.h = "the same",
  QuartzDevice.h = "the same", GetX11Image.h = "the same",
  RStartup.h = "only for programs that embed R", Rembedded.h = "the same",
  Rinterface.h = "the same",
  stats_package.h = "the stats package's own", stats_stubs.h = "the same"
)

test_that("the table has every routine, and every object, that R's headers declare", {
  skip_on_cran()
  declared <- declaredByR()
  declared <- declared[!basename(declared$header) %in% names(otherHeaders), ]
  # A package defines these, for R to call.
  isHook <- startsWith(declared$name, "user_")
  routines <- declared$name[declared$isRoutine & !isHook]
  expect_gt(length(routines), 500L)
  expect_identical(setdiff(routines, names(apiRows())), character())
  expect_identical(
    setdiff(declared$name[declared$type == "SEXP"], names(apiRows("="))), character()
  )
})

test_that("no header that declares routines is left out without a reason", {
  skip_on_cran()
  read <- basename(strsplit(runClang("-xc", "-M", apiPath("headers.h")), "[ \\\n]+")[[1L]])
  headers <- list.files(apiHome("include"), "\\.h$", recursive = TRUE, full.names = TRUE)
  unread <- headers[!basename(headers) %in% c(read, names(otherHeaders))]
  declares <- function(header) any(grepl("^\\w[^(#]*\\w\\(.*\\);", readLines(header)))
  expect_identical(basename(Filter(declares, unread)), character())
})

test_that("each row agrees with what R does", {
  skip_on_cran()
  withr::local_seed(1L)
  rows <- apiRows()
  uncalled <- utils::glob2rx(names(namedLines(readLines(apiPath("uncalled.txt")))))
  rows <- rows[!grepl(paste(uncalled, collapse = "|"), names(rows))]
  declared <- declaredByR()
  objects <- declared$name[declared$type == "SEXP"]
  # R may leave the current expression and source reference unset.
  objects <- setdiff(objects, c("R_Srcref", "R_CurrentExpression"))
  rows[intersect(names(apiRows("=")), objects)] <- "kept"

  routines <- watchCalls(declaredCalls(rows, declared))
  expect_gt(length(routines), 550L)
  unconfirmed <- namedLines(readLines(apiPath("unconfirmed.txt")))
  faults <- lapply(routines, function(routine) {
    excuses <- unconfirmed[names(unconfirmed) == routine$name]
    faults <- Filter(function(fault) !any(startsWith(fault, excuses)), rowFaults(routine))
    sprintf("%s %s", routine$name, as.character(faults))
  })
  expect(length(unlist(faults)) == 0L, paste(unlist(faults), collapse = "\n"))
})

test_that("each false claim is found out", {
  skip_on_cran()
  withr::local_seed(1L)
  claims <- rbind(
    c("Rf_ScalarReal", "", "allocates in"),
    c("CAR", "gc", "never allocates"),
    c("Rf_ScalarReal", "gc rarely", "always allocates"),
    c("Rf_ScalarReal", "gc kept", "gives a fresh result"),
    c("Rf_duplicate", "gc safe part(0)", "gives a fresh result"),
    c("Rf_install", "fresh", "never gives a fresh result"),
    c("Rf_asCharacterFactor", "fresh reads-first", "uses a collected argument"),
    c("R_MakeExternalPtr", "fresh safe", "collected"),
    c("Rf_allocArray", "fresh safe", "lets an argument be collected"),
    c("Rf_cons", "fresh", "never harms an argument"),
    c("Rf_asCharacterFactor", "fresh holds", "does not hold an argument"),
    c("Rf_copyVector", "gc rarely stores(0,1)", "does not hold an argument"),
    c("R_rsort", "", "writes argument 0"),
    c("Rf_isInteger", "->is(INT)", "answers otherwise"),
    c("Rf_isVectorList", "->is(VEC)", "answers otherwise"),
    c("Rf_duplicate", "->arg(0) fresh safe", "gives another result"),
    c("Rf_warning", "never", "returns"),
    c("Rf_error", "", "fails in every case")
  )
  rows <- `names<-`(claims[, 2L], paste0(seq_len(nrow(claims)), "@", claims[, 1L]))
  sized <- c("a@Rf_ScalarReal", "b@Rf_ScalarInteger", "c@Rf_allocVector")
  routines <- watchCalls(declaredCalls(replace(rows, sized, "fresh"), declaredByR()))
  for (i in seq_along(rows)) {
    faults <- rowFaults(routines[[names(rows)[[i]]]])
    expect_match(toString(faults), claims[i, 3L], label = toString(claims[i, ]))
  }

  # The inferred type of another routine, and that of a call with another length.
  real <- routines[["a@Rf_ScalarReal"]]
  expect_null(rowFaults(real))
  real$types <- routines[["b@Rf_ScalarInteger"]]$types
  expect_match(rowFaults(real), "gives another result")
  vector <- routines[["c@Rf_allocVector"]]
  vector$types[[5L]] <- vector$types[[4L]]
  expect_match(rowFaults(vector), "another result in Rf_allocVector(LISTSXP, 2)", fixed = TRUE)
})
