inputs <- list(
  x = sin(1:20), y = c(5L, NA, 7L, 8L, 9L, 1L, 2L), few = c(1.5, 2.5, 3.5), empty = numeric(),
  m = matrix(as.double(1:20), 4L), tall = matrix(1:60, 20L), cube = array(1:24 / 2, 2:4),
  cells = cbind(c(1, 4, 2), c(5, 1, 2)), n = 3L, zero = 0, minus = -2, out = c(-1L, -3L, -30L),
  mixed = c(2, 0, NA, 25, 1.9), mask = c(TRUE, NA, FALSE), gap = NA_real_, yes = TRUE, far = 21
)

# The vector after an assignment to part of it.
assigned <- function(assignment) {
  target <- assignment[[2L]][[2L]]
  call("{", assignment, target)
}

expectAssignments <- function(expect, ...) {
  calls <- lapply(eval(substitute(alist(...))), assigned)
  do.call(expect, c(list(inputs), calls))
}

test_that("subscripts whose form shows in the code are native at once", {
  expectNativeCalls(
    inputs, x[-(1:n)], x[-c(2, 1)], x[c(-1, -2)], x[-seq_len(n - 3L)], x[c(TRUE, FALSE)], x[mask],
    few[c(TRUE, NA, FALSE, TRUE)], x[logical()], x[], m[], x[0], x[0:n], x[c(1, NA)], x[NA],
    m[cells], cube[cbind(1:2, 2:3, 4)], x[cells], m[m > 7], m[-(1:2), ], m[mask, -(2:n)], m[0, n],
    cube[, , 2:n], cube[-1, 1:2, , drop = FALSE], cube[2, , n, drop = FALSE], cube[, 2, ],
    cube[1, 2, n, drop = FALSE], m[n, , drop = n > 5], m[2:2, ], m[, -c(1, 9)],
    tall[tall[, 1] > n, ], y[-c(0, 2)], cube[, c(TRUE, NA, TRUE), 1], (1:n)[c(0, 2, 7)]
  )
})

test_that("other subscripts are native once their guards have failed", {
  expectNativeInTheEnd(
    inputs, x[far], y[gap], x[zero], x[minus], x[out], x[mixed], x[-zero], x[-far], few[n:9],
    m[zero, n], m[n, zero], m[zero, ], m[minus, ], m[gap, ], m[out, 2], m[n:n, ], m[n:n, 2:n],
    m[n, , drop = yes], x[(n - 3L):n], empty[n], cube[, n:n, ], m[zero, zero], y[y > 5]
  )
})

test_that("where dimensions make no difference, it does not matter which are dropped", {
  windows <- function(m) {
    total <- 0
    for (i in 1:4) for (j in 1:5) total <- total + sum(m[1:i, 1:j]) + length(c(0, m[i:4, j:5]))
    total
  }
  expectNative(windows, inputs["m"])
  expectLikeR(function(m, sum) sum(m[1:2, nrow(m):4]), list(inputs$m, function(x) is.matrix(x) + 0))
})

test_that("assignments take every form of subscript", {
  expectAssignments(
    expectNativeInTheEnd, x[-(1:n)] <- 0, x[out] <- 1:18, x[c(TRUE, FALSE)] <- 1:2, y[y > 5] <- 0L,
    y[mask] <- 0.5, x[] <- few[-1], m[] <- 1:4, m[cells] <- few, m[, 1:2] <- 1:4, m[mask, ] <- 0,
    cube[, , 2:n] <- 1:2, x[far:(far + n)] <- 1, y[(n + 6L):n] <- 0.5, few[n:5] <- few,
    empty[1:n] <- few, x[mixed[1:3]] <- 7, x[seq_len(zero)] <- few, few[-2] <- 0,
    x[(n - 3L):n] <- few, m[zero, ] <- 1, cube[-1, , ] <- 0
  )
})

test_that("R has the subscripts for which it warns or fails", {
  expectOddCalls(
    inputs, x[c(-1, n)], x[c(-1, gap)], m[far, 1], m[c(mask, mask), ], m[c(0, far), ], x[[zero]],
    x[[far]], x[[gap]], x[[minus]], m[[zero, 1]], m[cells * 2], m[cells - 1], m[-cells], x[-0.5],
    x[c(1, Inf)], m[c(0, Inf), 1], m[cbind(cells, 1)], m[n, , drop = gap], x[-Inf], m[-Inf, 1]
  )
  expectAssignments(
    expectOddCalls, x[1:n] <- 1:2, x[mask] <- 1:14, x[1:n] <- empty, m[, 1] <- few,
    few[c(mask, TRUE)] <- 1, x[c(-1, n)] <- 0, x[[zero]] <- 1, x[[gap]] <- 1, m[[zero, 1]] <- 1,
    m[1:far] <- 0, x[mixed] <- 1, m[gap, 1] <- 0, m[mask, 1] <- 1:3, x[gap] <- 1, m[cells * 2] <- 0,
    y[mask & FALSE] <- 0.5
  )
})

test_that("negative subscripts that leave out only the ends select a span", {
  x <- seq_len(40L) / 3
  inputs <- list(x = x, m = matrix(x, 20L), n = 40, k = 3L)
  expectNativeCalls(
    inputs, x[-1], x[-n], x[-length(x)], x[-c(n, 1)], x[-c(1, 2, 2, n - 1, n)], x[-(1:k)],
    x[-(n:38)], x[-seq_len(n)], m[-c(1, nrow(m)), ]
  )
  expectNative(function(x, n) {
    x[-c(1, n)] <- x[-(1:2)] - x[-c(n - 1, n)]
    x
  }, list(x, 40))
  expectNativeInTheEnd(inputs, x[-k], x[-c(k, 1)], x[-(k:9)])
  ir <- expectNative(function(x, n) x[-c(1, n)] + x[-(1:2)], list(x, 40L))$ir$optimised
  expect_no_match(ir, "llvmr_positions")
  inside <- expectLikeR(function(x, ends) x[ends], list(x, c(-1, -40)), list(x, c(-1, -40)))
  expect_no_match(summary(inside)$ir$optimised, "llvmr_positions")
})

test_that("other negative subscripts are not taken for spans", {
  localQuickCode()
  x <- seq_len(20L) / 3
  odd <- list(
    c(1, 19), c(2, 20), c(1, 3), c(20, 21), c(1, 0), c(0, 0), c(1, NA), c(1, -2), c(0.5, 1),
    c(1.9, 20.5), c(1, 1e10), c(-1, -2), c(1, Inf)
  )
  for (ends in odd) {
    expectLikeR(function(x, ends) x[-ends], list(x, c(1, 20)), list(x, ends))
    expectLikeR(function(x, ends) x[ends], list(x, -c(1, 20)), list(x, -c(1, 20)), list(x, -ends))
  }
  for (ends in list(c(2L, 4L), c(0L, 3L), c(18L, 22L), c(-1L, 2L), c(-3L, -1L))) {
    expectLikeR(function(x, a, b) x[-(a:b)], list(x, 1L, 4L), list(x, ends[[1L]], ends[[2L]]))
  }
  expectLikeR(function(x, k) x[-seq_len(k)], list(x, 2L), list(x, 0L))
  expectLikeR(function(x, k) x[-seq(1L, 19L, by = k)], list(x, 1L), list(x, 2L))
  expectLikeR(function(x, k) x[-k], list(x, 20), list(x, 7), list(x, 21), list(numeric(), 1))
  expectLikeR(function(x) x[-c(1, length(x))], list(x), list(x[1:2]), list(x[1L]), list(x[0L]))
})

test_that("leaving out each element in turn fails no guard", {
  x <- seq_len(20L) / 3
  expectNative(function(x) sapply(seq_along(x), function(i) sum(x[-i])), list(x))
  expectNative(function(x) for (i in seq_along(x)) x[[i]] <- sum(x[-i]), list(x))
})

test_that("a range that is negated, or taken from a number, is not stored", {
  f <- function(x, k, n) {
    j <- seq_len(n)
    sum(x[k - j + 1], x[-j])
  }
  expect_no_match(expectNative(f, list(seq_len(40L) / 3, 30, 20L))$ir$built, "llvmr_positions")
  mirror <- expectNative(function(k, n) sum(k - seq_len(n)), list(30L, 20L))
  expect_no_match(mirror$ir$built, "map[", fixed = TRUE)
  expectOddCalls(
    list(n = 9L, k = 4, low = -.Machine$integer.max),
    -(0:n), 1 / -as.double(0:n), 1 / (k - 0:n), low - 0:n, -k * 1e9 - 0:n, k - seq_len(n - n),
    (k + 0.5) - 0:n, TRUE - 0:n
  )
})
