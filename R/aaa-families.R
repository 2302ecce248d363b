# Families of like functions are made from tables. These serve their definitions and help pages.

# Defines each element of a named list in the package.
defineAll <- function(objects) {
  list2env(as.list(objects), topenv())
  invisible(names(objects))
}

# For `@eval`: exports the names, and makes them aliases of the help page.
rdFamily <- function(names) {
  c(
    paste("@aliases", paste(names, collapse = " ")),
    paste0(
      "@rawNamespace export(", ifelse(make.names(names) == names, names, dQuote(names, FALSE)), ")"
    )
  )
}
