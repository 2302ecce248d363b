# Turns `cargo metadata` on standard input into inst/COPYRIGHTS.
crates <- jsonlite::fromJSON(readLines("stdin"), simplifyVector = FALSE)$packages
crates <- Filter(function(crate) !is.null(crate$source), crates)

describe <- function(crate) {
  authors <- trimws(sub("<.*>", "", unlist(crate$authors)))
  if (length(authors) == 0L) authors <- paste("The", crate$name, "developers")
  sprintf("%s %s\n  %s\n  %s\n", crate$name, crate$version, toString(authors), crate$license)
}

writeLines(c(
  "llvmr is copyright of the llvmr developers, under the MIT licence. It is built with the Rust",
  "crates below, whose sources and licence texts are in src/rust/vendor.tar.xz of the tarball.",
  "",
  vapply(crates, describe, "")
))
