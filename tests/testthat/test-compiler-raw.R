rawInputs <- list(
  b = as.raw(200L), v = as.raw(c(0:5, 127:129, 253:255)), key = charToRaw("key"), k = 3L,
  m = matrix(as.raw(1:6 * 40L), 2L), whole = matrix(-2:9, 3L)
)

test_that("operations on bytes are native", {
  expectNativeCalls(
    rawInputs,
    raw(k), raw(), as.raw(k), as.raw(255.9), as.raw(whole + 2L), as.raw(m), as.integer(b),
    as.integer(m), as.numeric(v), as.logical(v), length(v), nrow(m), xor(b, b), xor(v, !v), v & b,
    m | b, !v, !m, v == b, v < rev(v), b >= 200, k != m,
    rawShift(v, k), rawShift(m, -2), c(b, v, key),
    rev(v), rep(key, 2), v[k], v[[12L]], v[2:9], v[-3], v[c(9, 1)], v[v > 4], m[2L, ], m[1L, 3L],
    bitwNot(k), bitwNot(whole), bitwNot(3.7), bitwAnd(whole, 5L), rawToChar(rev(charToRaw("abc")))
  )
  expectNativeInTheEnd(rawInputs, v[-k], v[-(1:k)])
})

test_that("odd operations on bytes give what R gives", {
  expectOddCalls(
    c(rawInputs, list(none = raw(), named = c(a = as.raw(1L)), most = .Machine$integer.max)),
    as.raw(k + 253L), as.raw(-k), as.raw(k + NA_real_), b + b, b == TRUE, b & k, b == "c8", b == 1i,
    rawShift(b, 9), rawShift(k, 1), v[13L], v[[13L]], v[c(1L, NA)], none & b, !none, !named,
    xor(v, key), v < key,
    xor(v, v[1:5]), c(b, k), sum(v), raw(-k), bitwNot(most), bitwNot(NA_integer_), bitwNot(TRUE),
    if (b) 1, is.na(v), seq_len(b), whole[b], switch(b, 1), vapply(v, function(it) it, b)
  )
})

test_that("loops over bytes are native", {
  expectNative(function(v, key) {
    masked <- v
    seen <- raw()
    total <- 0L
    for (byte in v) {
      total <- bitwXor(total, as.integer(byte))
      seen[length(seen) + 2L] <- byte
    }
    for (i in seq_along(v)) masked[i] <- xor(v[i], key[(i - 1L) %% length(key) + 1L])
    masked[1:3] <- key
    list(v, masked, seen, total, byte)
  }, rawInputs[c("v", "key")])
})

test_that("a loop over bytes is a region of its own", {
  compiled <- expectLikeR(function(v) {
    total <- nchar(format(sys.nframe() > 0L))
    on.exit(NULL)
    for (byte in v) total <- total + as.integer(byte)
    total
  }, list(rep(rawInputs$v, 50L)), list(rawInputs$m), list(rawInputs$b))
  expect_true(hasRunNatively(compiled))
})

test_that("only bytes are assigned among bytes", {
  localQuickCode()
  expectLikeR(function(x, value) {
    for (i in 1:2) x[i] <- value
    x
  }, list(rawInputs$v, 1L), list(1:3, rawInputs$b), list(NULL, rawInputs$b), list(raw(1L), raw()))
})
