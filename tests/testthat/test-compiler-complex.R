complexInputs <- list(
  z = 1.25 - 0.3i, w = -0.7 + 2.1i, x = 2.5, k = 5L,
  v = complex(real = sin(1:12), imaginary = cos(1:12 * 3)), u = c(1i, -2, 0.1 + 3i),
  d = 1:12 / 7, m = matrix(complex(real = 1:6 / 3, imaginary = 6:1), 2L)
)

test_that("complex arithmetic is native, and exact", {
  expectNativeCalls(
    complexInputs,
    z + w, z - w, z * w, z / w, w / z, -z, +z, z + x, k - z, x * z, z / k, 1 / z, 2i * pi, z + TRUE,
    z^2, z^3L, z^k, z^0, z^1, z^-2, z^40, v^(0:11), z == w, z != z, z == x,
    v * v + z, v / rev(v), u * u[1L], v - d, d * z, m * 2i, m + m, m * c(1i, 2), v == v[[2L]]
  )
})

test_that("functions of complex numbers are native", {
  expectNativeCalls(
    complexInputs,
    Re(z), Im(v), Mod(z), abs(v), Arg(v), Conj(m), Mod(m), exp(z), exp(v), sqrt(w), sqrt(v), sum(v),
    length(v), dim(m), is.na(v), rep(u, 3L), rep(z, k), c(z, v, 1, d, NULL), rev(v), complex(k),
    complex(real = x, imaginary = k), complex(real = d, imaginary = x), complex(imaginary = d),
    as.complex(d), as.complex(m), is.numeric(z), Mod(-x),
    v[k], v[[2L]], v[2:4], v[-1L], v[c(3, 1)], v[d > 1], m[2L, 3L], m[, 2L], m[, 2:3], z[1L]
  )
})

test_that("odd complex numbers give what R gives", {
  localQuickCode()
  parts <- c(0, -0, 1, -3.5, Inf, NA, NaN, 1e300, 1e-310)
  odd <- complex(real = rep(parts, each = length(parts)), imaginary = parts)
  for (call in alist(
    z * w, z / w, z - w, z + Re(w), z^2, z^-1, z^Re(w), z == w, Mod(z), Arg(z), exp(z), sqrt(z),
    sum(c(z, w)), as.complex(Re(z)), is.na(z)
  )) {
    expectLikeR(eval(bquote(function(all, others) {
      out <- vector("list", length(all))
      for (i in seq_along(all)) {
        z <- all[[i]]
        w <- others[[i]]
        out[[i]] <- .(call)
      }
      out
    })), list(odd, odd[(seq_along(odd) * 7L) %% length(odd) + 1L]))
  }
})

test_that("each condition of complex arithmetic is guarded", {
  expectOddCalls(
    c(complexInputs, list(
      none = complex(), named = c(a = 1i), infinite = complex(real = Inf, imaginary = Inf),
      huge = 1e308 + 1e308i, zero = complex(real = -0, imaginary = -0), half = 0.5, minus = -3
    )),
    infinite * 1i * (1 + 0i), z / huge, z / zero, zero^2, zero^k, zero^0, z^half, z^minus, z^w,
    v / u, none + z, sum(none), v + v[1:5], named * 2, z < w, z %% 2,
    v[20L], v[0L], v[[20L]], v[NA],
    complex(real = numeric(), imaginary = 1), complex(real = NA, imaginary = k), complex(-1),
    z$a, c(a = z), m + v, if (z) 1, as.numeric(z),
    sapply(u, function(it) it * 2), ifelse(d > 1, v, 0)
  )
})

test_that("a modulus is compared exactly, though mostly by an estimate", {
  v <- complex(real = sin(1:200), imaginary = cos(1:200 * 3))
  v <- c(v, v * 1e-160, v * 1e200, 0)
  described <- expectNative(function(v, sizes) {
    same <- below <- 0L
    for (i in seq_along(v)) {
      same <- same + (Mod(v[i]) == sizes[i])
      below <- below + (Mod(v[i]) < 1e205) + (abs(v[i]) <= 1L)
    }
    c(same, below)
  }, list(v, Mod(v)))
  expect_match(described$ir$optimised, "llvm.sqrt", fixed = TRUE, all = FALSE)
})

test_that("loops over complex numbers are native", {
  expectNative(function(points, limit) {
    counts <- integer()
    last <- complex()
    for (point in points) {
      z <- 0i
      n <- 0L
      while (n < limit && abs(z) <= 2) {
        z <- z * z + point
        n <- n + 1L
      }
      counts[length(counts) + 1L] <- n
      last[length(last) + 1L] <- z
    }
    list(counts, last)
  }, list(complexInputs$v / 2, 30L))
  transform <- function(x) {
    n <- length(x)
    if (n == 1L) return(x)
    even <- transform(x[seq(1L, n, by = 2L)])
    odd <- transform(x[seq(2L, n, by = 2L)]) * exp(-2i * pi * (seq_len(n / 2) - 1) / n)
    c(even + odd, even - odd)
  }
  expectLikeR(function(x) transform(x), list(complexInputs$v[1:8]), list(1:8 / 3))
})

test_that("assigning complex elements changes only the variable", {
  localQuickCode()
  expectNative(function(v, m, z) {
    before <- v
    for (i in 1:3) v[i] <- v[i + 1L] * z
    v[[4L]] <- 2
    v[5:8] <- c(1.5, 2)
    v[12:1] <- v
    m[2L, ] <- v[1:3]
    list(before, v, m)
  }, complexInputs[c("v", "m", "z")])
  assign <- function(x, i, value) {
    for (pass in 1:2) x[i] <- value
    x
  }
  v <- complexInputs$v
  expectLikeR(
    assign, list(v, 15L, 1i), list(v, 1:3, c(1, NA, 2)), list(v, 1:3, 1:2), list(1:3, 2L, 1i),
    list(1i, 2L, 2i), list(v, 0L, 1i), list(v, 1L, "a"), list(v, 1L, as.raw(1L))
  )
})

test_that("a variable may start as a plain number and become complex", {
  expectLikeR(function(v) {
    total <- 0
    grown <- NULL
    for (z in v) {
      total <- total + z
      grown <- c(grown, total)
    }
    list(total, grown)
  }, list(complexInputs$v), list(1i), list(complexInputs$m), list(1:3))
})

test_that("an iteration that overflows stays native, with R's infinities and NaNs", {
  parts <- c(0.5, -2, 1e200, Inf, -Inf, NaN, 0)
  z <- complex(real = rep(parts, each = 7), imaginary = parts)
  expectNativeInTheEnd(list(z = z, w = rev(z)), z * w, z^2, z + w, z - w, abs(z))
})
