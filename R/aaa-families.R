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

# For `@eval`: labels a help page. R leaves a page with this keyword out of the help index, which
# then shows the native interface, and the rest under ?"Rllvm-compatibility".
rdCompatibility <- function() {
  c(
    "@keywords internal", "@concept Rllvm compatibility",
    "@note This page is part of [Rllvm compatibility][Rllvm-compatibility]."
  )
}
