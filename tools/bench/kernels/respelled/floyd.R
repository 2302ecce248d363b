# A whole matrix at a time.
first <- function(d) {
  for (k in seq_len(nrow(d))) d <- pmin(d, outer(d[, k], d[k, ], "+"))
  d
}

# A row at a time, between named places.
second <- function(d) {
  places <- paste0("v", seq_len(nrow(d)))
  dimnames(d) <- list(from = places, to = places)
  for (via in seq_along(places)) {
    for (from in seq_along(places)) {
      detour <- d[from, via] + d[via, ]
      shorter <- detour < d[from, ]
      d[from, shorter] <- detour[shorter]
    }
  }
  unname(d)
}
