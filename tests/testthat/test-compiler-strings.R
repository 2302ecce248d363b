test_that("the common functions on strings need no help from R", {
  expectShortcuts(
    list(s = "hello world", u = "h\u00e9llo", v = c("a", "b"), n = 1e5, k = 3L),
    paste(s, n, k, TRUE), paste0(v, u, collapse = "-"), sprintf("%s:%03d", s, k), as.character(n),
    substr(s, k, k), substring(u, 1:2, 3), `substr<-`(s, 1, 1, "J"), nchar(u), nzchar(v),
    strsplit(s, ""), strsplit(s, " ", fixed = TRUE), utf8ToInt(u), intToUtf8(k + 64), toupper(s),
    chartr("lo", "01", s), startsWith(s, "he"), strtoi("ff", 16L), as.integer("12")
  )
})

test_that("strings are written as R writes them", {
  values <- c(oddStrings(), oddNumbers(), list(list(1, "a")))
  expectForAll(
    list(x = values),
    paste(x), paste0(x, collapse = ""), paste("a", x, 1:2, sep = "\u00e9", collapse = "+"),
    paste("a", "b", sep = x), paste(1:2, collapse = x), as.character(x), sprintf("%s%%", x),
    sprintf("%d|%5d|%05d", x, x, x), sprintf(x), sprintf("%s %d", x, 1:2), intToUtf8(x),
    intToUtf8(x, multiple = TRUE)
  )
  expectForAll(
    list(x = list(127, 128, 2047, 2048, 55296, 65535, 65536, 1114111, 1114112)), intToUtf8(x)
  )
})

test_that("whole doubles follow the options", {
  wholes <- as.list(c(outer(c(1, -3, 12, 123456789), 10^(0:15))))
  for (scipen in c(0L, 2L, -2L)) {
    withr::local_options(scipen = scipen, OutDec = ",")
    expectForAll(list(x = wholes), c(paste0(x), as.character(x), sprintf("%s", x), c(x, "a")))
  }
  expectLikeR(function() {
    old <- options(scipen = 0L)
    on.exit(options(old))
    written <- character(2L)
    for (i in 1:2) {
      written[i] <- paste(1e5)
      options(scipen = 10L)
    }
    written
  })
})

test_that("strings are read as R reads them", {
  expectForAll(
    list(x = c(oddStrings(), list(123L, 1e5, NA, NULL))),
    nchar(x), nzchar(x), strsplit(x, ""), strsplit(x, ","), strsplit(x, "."),
    strsplit(x, ".", fixed = TRUE), strsplit("a b", x), utf8ToInt(x), toupper(x), tolower(x),
    chartr("aab", "xyz", x), chartr("a-c", "x-z", x), chartr(x, "XY", "a12"), startsWith(x, "h"),
    endsWith(x, "a"), endsWith("h\u00e9", x), strtoi(x), strtoi(x, base = 16L), as.integer(x),
    as.numeric(x), substring(x, 2), substring(x, 1:3, 2:4), `substr<-`("abcd", 2, 3, x)
  )
  bounds <- list(-1, 0, 1L, 2.9, 7, 100, NA, 1:2, integer(), 3e9)
  expectForAll(
    list(x = list("abcdefgh", "h\u00e9llo \u20ac!", c(a = "xy", b = NA)), i = bounds, j = bounds),
    substr(x, i, j), substring(x, i, j)
  )
  expectForAll(list(i = bounds, j = bounds), `substr<-`("abcdefgh", i, j, "XYZ"))
})

test_that("strings are compared as R compares them", {
  expectForAll(
    list(x = oddStrings(), y = c(oddStrings(), list(NULL, 12))),
    x == y, x != y, match(x, y), match(x, y, nomatch = 0L), x %in% y, identical(x, y)
  )
  expectForAll(list(x = oddNumbers(), y = oddNumbers()), identical(x, y))
  expectForAll(list(x = oddStrings()), is.na(x))
})

test_that("new strings survive collections", {
  localQuickCode()
  f <- function(s) {
    for (i in 1:2) {
      pieces <- strsplit(c(a = s, b = "x,yz"), ",")
      words <- toupper(paste0(unlist(pieces, use.names = FALSE), i))
      named <- stats::setNames(nchar(words), sprintf("%s-%d", words, i))
      stacked <- rbind(named, named)[, 2:3]
    }
    list(pieces, c(rev(named), last = 1L), stacked, c(list(1), words, 2.5), c(words, 10:11))
  }
  compiled <- expectLikeR(f, list("ab,cd"))
  withr::local_options(llvmr.threshold = 1)
  gctorture(TRUE)
  actual <- compiled("ef,gh")
  gctorture(FALSE)
  expect_identical(actual, f("ef,gh"))
})
