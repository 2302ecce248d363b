# A library with the aliases, made once for all the tests.
aliasLibrary <- local({
  lib <- NULL
  function() {
    if (is.null(lib)) lib <<- dirname(suppressMessages(installAliases(tempfile("aliases")))[[1L]])
    lib
  }
})

# The value of `code` in a new R process that can load the aliases. A warning there is an error.
# `code` calls attachPackage("name") for library(name): R CMD check would look for the packages
# that these tests make in DESCRIPTION.
withAliases <- function(code, ..., libraries = character()) {
  callr::r(
    function(code, values) {
      options(warn = 2)
      values$attachPackage <- function(name, ...) library(name, character.only = TRUE, ...)
      eval(code, list2env(values, globalenv()))
    },
    list(substitute(code), list(...)),
    libpath = c(libraries, aliasLibrary(), .libPaths()), user_profile = FALSE, timeout = 120
  )
}

# Installs a package of this code and these lines of DESCRIPTION and NAMESPACE. Gives R's output.
installClient <- function(name, lib, code, description, namespace) {
  root <- file.path(withr::local_tempdir(), name)
  dir.create(file.path(root, "R"), recursive = TRUE)
  writeLines(code, file.path(root, "R", "client.R"))
  description <- c(paste("Package:", name), "Version: 1.0", description)
  writeLines(description, file.path(root, "DESCRIPTION"))
  writeLines(namespace, file.path(root, "NAMESPACE"))
  callr::rcmd(
    "INSTALL", c("--no-docs", "--no-byte-compile", "--no-test-load", "-l", lib, root),
    libpath = c(lib, aliasLibrary(), .libPaths()), stderr = "2>&1", fail_on_status = TRUE
  )$stdout
}

# What looks like an installation of `package` that is not an alias. Gives its DESCRIPTION.
plantRealPackage <- function(package, lib) {
  dir.create(file.path(lib, package))
  description <- file.path(lib, package, "DESCRIPTION")
  writeLines(c(paste("Package:", package), "Version: 0.14-0"), description)
  description
}
