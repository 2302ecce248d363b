escapeTime <- function(point, limit) {
  z <- 0i
  for (iteration in seq_len(limit)) {
    z <- z^2 + point
    if (Re(z)^2 + Im(z)^2 > 4) break
  }
  iteration
}

# Complex numbers.
first <- function(xs, ys, max_iter) {
  plane <- outer(xs, ys, function(x, y) complex(real = x, imaginary = y))
  matrix(vapply(plane, escapeTime, numeric(1), limit = max_iter), nrow = length(xs))
}

# Nested sapply(), with the squares kept.
second <- function(xs, ys, max_iter) {
  sapply(ys, function(y) {
    sapply(xs, function(x) {
      z <- c(0, 0)
      count <- 0
      repeat {
        squares <- z^2
        if (count == max_iter || squares[1] + squares[2] > 4) break
        z <- c(squares[1] - squares[2] + x, 2 * z[1] * z[2] + y)
        count <- count + 1
      }
      count
    })
  })
}
