# The Rd section that links to every name of the compatibility set.
local({
  links <- sprintf("\\code{\\link{%s}}", readLines("tests/testthat/compatibility.txt"))
  c("\\section{All names}{", paste(links, collapse = ",\n"), "}")
})
