# The Rd aliases of every S4 class and method that no other help page claims.
local({
  namespace <- asNamespace("llvmr")
  methodsOf <- function(generic) {
    signatures <- names(methods::findMethods(generic, where = namespace))
    sprintf("%s,%s-method", generic, gsub("#", ",", signatures, fixed = TRUE))
  }
  aliases <- c(
    paste0(methods::getClasses(namespace), "-class"),
    unlist(lapply(methods::getGenerics(namespace)@.Data, methodsOf))
  )
  otherPages <- setdiff(list.files("man", "[.]Rd$", full.names = TRUE), "man/llvmr-classes.Rd")
  lines <- sprintf("\\alias{%s}", sort(aliases, method = "radix"))
  setdiff(lines, unlist(lapply(otherPages, readLines)))
})
