# Showing how far long work has come.

# Gives a function to call with the count so far. A terminal gets a progress bar, which lasts until
# the function with frame `scope` returns. A log gets a plain line now and then.
localProgress <- function(label, total = NA, scope = parent.frame()) {
  outOf <- if (is.na(total)) "" else paste(" of", total)
  if (cli::is_dynamic_tty()) {
    format <- paste0("{cli::pb_spin} ", label, ": {cli::pb_current}", outOf)
    bar <- cli::cli_progress_bar(format = format, .envir = scope)
    return(function(count) cli::cli_progress_update(set = count, id = bar, .envir = scope))
  }
  shown <- Sys.time()
  function(count) {
    if (difftime(Sys.time(), shown, units = "secs") >= secondsBetweenLogLines) {
      shown <<- Sys.time()
      message(label, ": ", count, outOf)
    }
  }
}

secondsBetweenLogLines <- 15
