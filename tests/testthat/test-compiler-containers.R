test_that("the common functions on strings and lists as vectors need no help from R", {
  expectShortcuts(
    list(
      v = c("a", "b", "c"), l = list(1, 2, 3), named = c(a = 2, b = 1), key = c("b", "a"),
      m = matrix(letters[1:4], 2L), rows = list(1:2, 3:4)
    ),
    v[2:3], v[-1], l[c(TRUE, FALSE)], named[key], m[2, 1], m[[1, 2]], v == "b", match(key, v),
    "c" %in% v, rev(v), rep(v, 2), c(l, list(4)), append(v, "z", 1), head(v, 2), tail(l, 1),
    names(named), `names<-`(v, v), unlist(l), lengths(l), identical(v, key), simplify2array(rows),
    sort(named), which.max(named), do.call(rbind, rows), do.call(paste, l), cbind(m, key)[1L]
  )
})

test_that("elements are selected and replaced as R does it", {
  vectors <- list(
    "a", c("a", NA, "c"), c(a = "x", b = "y", a = "z"), character(), list(1, "b", NULL),
    list(a = 1, b = 2:3), c(b = 2, a = 1, c = 2), matrix(letters[1:4], 2L), NULL,
    stats::setNames(1:3, c("\u00e9", NA, "")), structure(list(1, 2), note = "kept")
  )
  keys <- c(oddStrings()[c(1:2, 5L, 12:14, 19:20)], list(c("b", "a")))
  indices <- c(oddNumbers(), keys, list(matrix(1:2, 1L)))
  indices <- Filter(function(index) !is.numeric(index) || !any(index > 100, na.rm = TRUE), indices)
  expectForAll(
    list(x = vectors, i = indices),
    x[i], {
      x[i] <- "new"
      x
    }, {
      x[i] <- list(7, 8)
      x
    }, {
      x[i] <- NULL
      x
    }, {
      x[[i]] <- NULL
      x
    },
    head(x, i), tail(x, i), rep(x, i), rep(x, each = i, times = 2), rep(x, length.out = i),
    append(x, "z", i), setNames(x, i)
  )
  expectForAll(list(x = c(vectors, oddContainers())), {
    x$a <- NULL
    x
  })
})

test_that("parts of matrices keep the names that R keeps", {
  indices <- list(1, 2L, 2:1, -1, "a", c("a", "b"), TRUE, c(FALSE, TRUE), 0, NA, 4)
  matrices <- c(Filter(is.matrix, oddContainers()), list(matrix(letters[1:4], 2L), 1:4))
  expectForAll(list(x = matrices, i = indices, j = indices), x[i, j], x[i, j, drop = FALSE])
  expectForAll(list(x = matrices, i = indices[-4L], j = indices[-4L]), x[[i, j]])
  expectForAll(list(x = matrices, i = indices), x[i, ], x[, i])
})

test_that("one vector is rearranged as R does it", {
  expectForAll(
    list(x = c(oddStrings(), oddNumbers(), oddContainers(), list(c(a = NA, b = 3, c = 3)))),
    rev(x), names(x), unlist(x), unlist(x, use.names = FALSE), simplify2array(x), lengths(x),
    sort(x), sort(x, decreasing = TRUE), which(x), which.min(x), which.max(x), c(first = x, 1),
    c(x, use.names = FALSE), c(x, rec = TRUE), do.call(c, x), do.call(rbind, x), do.call(cbind, x),
    do.call(paste, x), do.call(max, x)
  )
})

test_that("vectors are joined as R joins them", {
  values <- c(oddStrings()[c(1L, 13:15, 24:25)], oddNumbers()[c(1:2, 6L, 13L, 18:19, 23:27)],
              oddContainers()[c(1L, 4L, 16:23)])
  expectForAll(
    list(x = values, y = values),
    c(x, y), append(x, y), append(x, y, 1), rbind(x, y), cbind(x, y), rbind((x), last = y, NULL)
  )
})

test_that("a matrix grows from NULL", {
  localQuickCode()
  expectLikeR(function(n) {
    path <- NULL
    state <- c(s = 1, i = 2)
    for (step in seq_len(n)) {
      state <- state + 1
      path <- rbind(path, state)
    }
    list(path, path[n, "i"], path[, 1L])
  }, list(3L), list(300L))
})

test_that("a method of head() for strings is called", {
  localQuickCode()
  f <- function(x) head(x, 1L)
  registerS3method("head", "character", function(x, ...) "mine", envir = asNamespace("utils"))
  withr::defer(rm("head.character", envir = asNamespace("utils")$.__S3MethodsTable__.))
  expectLikeR(f, list(c("a", "b")))
})

test_that("several elements are replaced in place, and in no other variable", {
  localQuickCode()
  f <- function(words, items) {
    before <- list(words, items)
    for (i in 1:3) {
      earlier <- words
      words[i:(i + 1L)] <- c("p", words[i])
      words[words == "d"] <- "q"
      items[c(1L, i + 1L)] <- list(i, items)
    }
    list(before, earlier, words, items)
  }
  expectNative(f, list(letters[1:4], list(1L, 2L, 3L, 4L)))
  expectLikeR(f, list(rep(letters, 20L), as.list(1:300)), list(letters[1:2], list(1L)))
  expectLikeR(function(words) {
    for (i in 1:3) {
      words[1L] <- paste0(words[1L], i)
      words[3:1] <- words
    }
    words
  }, list(c("a", "b", "c")))
  expectLikeR(function(words, index, value) {
    words[index] <- value
    words
  }, list(letters, 1:3, c("x", "y")))
  fill <- compileFunction(function(words) {
    for (i in 1:100) words[i:(i + 1L)] <- "x"
    words
  })
  long <- character(1e4)
  eagerly(fill(long))
  expect_lt(cellsAtPeak(eagerly(fill(long))), 1e5)
})

test_that("running totals keep names, but not those of a matrix", {
  named <- c(a = 2, b = 1, c = 3)
  expectShortcuts(list(x = named, y = c(a = 1L)), cumsum(x), cummax(x), cumprod(y))
  expectOddCalls(list(m = rbind(named, named), x = c(a = 1, b = NA)), cumsum(m), cummin(x))
})
