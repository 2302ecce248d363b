numbers <- function(...) array(sin(seq_len(prod(...))^2) * 3, c(...))
small <- list(
  a = numbers(3, 3), s = crossprod(numbers(5, 3)), w = numbers(3, 5), v = c(numbers(3)),
  k = matrix(c(2L, 1L, 0L, 1L, 3L, 1L, 0L, 1L, 4L), 3L), one = matrix(2.5), row = numbers(1, 4),
  column = numbers(4, 1), n = 3L, cube = numbers(2, 1, 3), u = c(2L, NA, 0L)
)
large <- list(
  a = numbers(20, 20), s = crossprod(numbers(30, 20)), w = numbers(20, 33), v = c(numbers(20))
)

test_that("products and factorisations are native, and have R's last bit", {
  for (inputs in list(small, large)) {
    expectNativeCalls(
      inputs, a %*% w, v %*% a, a %*% v, v %*% v, crossprod(w), crossprod(a, w), crossprod(v),
      crossprod(v, w), crossprod(w, v), crossprod(v, v), tcrossprod(w), tcrossprod(v),
      tcrossprod(a, s), tcrossprod(v, v), tcrossprod(v, a), t(w), t(v) %*% w, solve(a), solve(a, v),
      solve(a, w), solve(s, tol = 1e-9), det(a), det(s), det(-a), chol(s), chol2inv(chol(s)),
      backsolve(a, v), forwardsolve(a, w), backsolve(chol(s), w, transpose = TRUE), v %o% v
    )
  }
  expectNativeCalls(
    small, solve(k), det(k), chol(k), k %*% 1:3, solve(one), solve(4, 2), chol(4), det(one),
    det(k * 0), solve(k, 1:3), 2 %*% v, t(k), forwardsolve(k, 3:1, 3, upper.tri = TRUE)
  )
})

test_that("a vector is turned to suit the other factor", {
  expectNativeInTheEnd(
    small, v %*% row, column %*% v, crossprod(row, v), tcrossprod(v, column), tcrossprod(column, v),
    crossprod(2, v), drop(one), drop(row), drop(a)
  )
})

test_that("arrays are made and reshaped natively", {
  expectNativeCalls(
    small, diag(n), diag(v), diag(w), diag(k), diag(2, n), diag(u), diag(v, 4, 5), diag(nrow = n),
    diag(TRUE, 2), diag(0), drop(a %*% v), drop(v), as.vector(w), as.matrix(v), as.matrix(w),
    as.matrix(1:n), NROW(v), NCOL(v), NROW(w), NCOL(cube), array(0, c(n, 2, 2)), array(v, c(2, n)),
    array(dim = c(1, 2)), array(u, 7), cbind(1, a), cbind(k, 1:3, NULL), rbind(a, k, c(v)),
    rbind(1:4, c(0, 1), TRUE), cbind(v, u, deparse.level = 0), rbind(k, rev(u)), cbind(rev(u), 0.5),
    outer(1:n, 1:2), outer(w, v), outer(v, k, "+"), outer(1:n, v, ">"), outer(k, 1:2, "-"),
    outer(v, 0:3, "^"), rep(v, 5), rep(1:n, length.out = 8), c(u, v, 1:n, TRUE)
  )
})

test_that("a vector is recycled down the columns of a matrix with no failed guard", {
  for (inputs in list(small, large)) expectNativeCalls(inputs, v * w, w - v, w / c(w), a > v)
  expectOddCalls(small, w[, 0] * v, w * 1:5, w * 1:2, w * c(w, w), w[0, ] + v[0], t(w) + v)
})

test_that("R has the cases in which it warns, fails or gives names", {
  expectOddCalls(list(one = matrix(2), v = c(1.5, 2.5, -3)), tcrossprod(one, v), tcrossprod(v, one))
  odd <- c(small, list(
    flat = matrix(c(1, 2, 2, 4), 2L), close = matrix(c(1, 1, 1, 1 + 2^-52), 2L),
    hilbert = 1 / outer(1:9, 0:8, "+"), gap = matrix(c(1, NA, 2, 4), 2L), none = matrix(0, 0L, 0L),
    huge = matrix(c(1, Inf, 2, 4), 2L), empty = numeric()
  ))
  expectOddCalls(
    odd, solve(flat), solve(close), solve(hilbert), solve(hilbert, tol = 1e-7), solve(gap),
    solve(none), solve(w), solve(a, 1:2), chol(a), chol(gap), chol(none), chol2inv(a * 0), det(gap),
    det(none), det(w), det(huge), backsolve(a * 0, v), backsolve(a, v, 2), backsolve(w, v),
    crossprod(gap), crossprod(none), crossprod(v, row), tcrossprod(w, v), w %*% w, gap %*% huge,
    v %*% empty, diag(-n), diag(empty), diag(v[seq_len(n - 2L)]), diag(a, 2), diag(none),
    cbind(v, 1), cbind(a, 1:2), cbind(a, c(empty)), rbind(a, w), rbind(none, NULL), drop(cube),
    array(empty, c(n, 2)), array(0, c(n, -1)), outer(empty, v), outer(u, u), outer(-v, 0 * v),
    v %*% 2
  )
})

test_that("a product follows options(matprod) as it changes", {
  withr::local_options(matprod = "default")
  expectLikeR(function(a) {
    total <- 0
    for (method in 1:4) {
      options(matprod = c("default", "internal")[[2L - method %% 2L]])
      total <- c(total, a %*% a, crossprod(a))
    }
    total
  }, large["a"])
})

test_that("a method for the generic that solve() calls is obeyed", {
  assign("as.matrix.numeric", function(x, ...) matrix(8), globalenv())
  withr::defer(rm("as.matrix.numeric", envir = globalenv()))
  expectOddCalls(list(x = 2), solve(x), as.matrix(x))
})
