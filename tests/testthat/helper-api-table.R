# The table of R's API, and what R's headers declare.

apiPath <- function(...) normalizePath(testthat::test_path("api", ...))

# The R to compare with: the running one, or that whose R.home() is in LLVMR_API_R_HOME.
apiHome <- function(folder) {
  home <- Sys.getenv("LLVMR_API_R_HOME")
  if (nzchar(home)) file.path(home, folder) else R.home(folder)
}

# Lines of the form `NAME ... : TEXT`, as TEXT named by each NAME.
namedLines <- function(lines, separator = ":") {
  pattern <- paste0("^([^#].*?) ", separator, "(?: (.*))?$")
  lines <- grep(pattern, lines, value = TRUE, perl = TRUE)
  names <- strsplit(sub(pattern, "\\1", lines, perl = TRUE), " ")
  `names<-`(rep(sub(pattern, "\\2", lines, perl = TRUE), lengths(names)), unlist(names))
}

apiRows <- function(separator = ":") {
  namedLines(strsplit(.Call(llvmr:::C_api_table), "\n")[[1L]], separator)
}

# For each fact `head(...)` of a row, its arguments.
factArguments <- function(facts, head) {
  words <- strsplit(facts, " ")[[1L]]
  found <- words[startsWith(words, paste0(head, "("))]
  strsplit(substr(found, nchar(head) + 2L, nchar(found) - 1L), ",")
}

hasFact <- function(facts, ...) any(c(...) %in% strsplit(facts, " ")[[1L]])

runClang <- function(...) {
  arguments <- c("-w", "-I", apiHome("include"), "-I", apiPath(), ...)
  processx::run(llvmr:::clangPath(), arguments)$stdout
}

# A data frame of the routines and variables in R's headers: name, header, type, isRoutine.
declaredByR <- function() {
  dump <- runClang(
    "-xc", "-fsyntax-only", "-fno-color-diagnostics", "-Xclang", "-ast-dump", apiPath("headers.h")
  )
  lines <- strsplit(dump, "\n")[[1L]]
  # clang names a file only where it is not the last one named.
  naming <- grep("\\.h:\\d", lines)
  files <- sub("^.*[< ](/[^<>]*?\\.h):\\d.*$", "\\1", lines[naming], perl = TRUE)
  pattern <- "^[|`]-(Function|Var)Decl.*? (\\w+) '([^']*)'.*$"
  rows <- grep(pattern, lines, perl = TRUE)
  rows <- rows[rows >= naming[[1L]] & !grepl(" implicit ", lines[rows])]
  part <- function(number) sub(pattern, number, lines[rows], perl = TRUE)
  declared <- data.frame(
    name = part("\\2"), header = files[findInterval(rows, naming)], type = part("\\3"),
    isRoutine = part("\\1") == "Function"
  )
  declared <- declared[startsWith(declared$header, apiHome("include")), ]
  declared[!duplicated(declared$name), ]
}
