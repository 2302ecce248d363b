# Quicksort in place, by a recursive helper.
kernel <- function(x) {
  sort_part <- function(lo, hi) {
    if (lo >= hi) return(invisible(NULL))
    pivot <- x[(lo + hi) %/% 2]
    i <- lo
    j <- hi
    while (i <= j) {
      while (x[i] < pivot) i <- i + 1
      while (x[j] > pivot) j <- j - 1
      if (i <= j) {
        x[c(i, j)] <<- x[c(j, i)]
        i <- i + 1
        j <- j - 1
      }
    }
    sort_part(lo, j)
    sort_part(i, hi)
  }
  sort_part(1, length(x))
  x
}

inputs <- function() {
  set.seed(201)
  list(x = runif(1e5))
}
