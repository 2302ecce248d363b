# Only gfortran prints the interfaces of Fortran routines.
skipWithoutGfortran <- function() {
  command <- tools::Rcmd(c("config", "FC"), stdout = TRUE)
  compiler <- strsplit(command, " ", fixed = TRUE)[[1L]][1L]
  testthat::skip_if_not(grepl("gfortran", compiler) && nzchar(Sys.which(compiler)), "No gfortran")
}
