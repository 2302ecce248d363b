localQuickCode()

long <- seq(0.5, 400, by = 0.5)

test_that("lists are made, read, grown and looped over", {
  expectNative(function(n) {
    out <- list()
    for (i in seq_len(n)) out[[length(out) + 1L]] <- list(id = i, half = i / 2)
    total <- 0
    for (item in out) total <- total + item$half * item[["id"]]
    list(out, total)
  }, list(30L))
  expectLikeR(
    function(p) p$al, list(list(alpha = 1)), list(list(al = 2)), list(NULL), list(c(al = 1))
  )
  expectLikeR(
    function(p, i) p[[i]], list(list(1, 2), 3), list(list(1, 2), -1), list(list(a = 1), "b")
  )
})

test_that("assigning NULL removes an element", {
  drop <- function(p, value) {
    for (i in 1:2) p$a <- value
    p
  }
  expectLikeR(drop, list(list(a = 1, b = 2), 5), list(list(a = 1, b = 2), NULL))
})

test_that("a nested target is changed in place", {
  fill <- function(s) {
    for (k in 1:2) for (i in 1:200) s$x[[k]][i] <- i / 2
    s
  }
  input <- list(x = list(numeric(1e5), numeric(1e5)))
  compiled <- compileFunction(fill)
  expectNative(fill, list(input))
  eagerly(compiled(input))
  expect_lt(cellsAtPeak(eagerly(compiled(input))), 1e6)
})

test_that("no alias sees a change made in place", {
  expectLikeR(function(x) {
    s <- list(v = x + 0, w = 1)
    for (i in 1:3) {
      taken <- s$v
      copy <- s
      s$v[i] <- -i
      copy$v[i + 1L] <- 0
    }
    list(s, taken, copy)
  }, list(long))
  expectLikeR(function(x) {
    v <- x + 0
    s <- list()
    for (i in 1:3) {
      s[[i]] <- v
      s[[i]][1L] <- -i
      v[2L] <- i
    }
    list(s, v)
  }, list(long))
  expectLikeR(function() {
    s <- list(1, 2)
    for (i in 1:3) s[[2L]] <- s
    s
  })
})

test_that("a field that is held as a variable is written back", {
  count <- function(s, stopAt) {
    snapshot <- s
    try(silent = TRUE, for (i in 1:50) {
      s$inner$n <- s$inner$n + 1
      s$x[i] <- if (i == stopAt) stop("enough") else -i
    })
    list(s, snapshot)
  }
  input <- list(x = long, inner = list(n = 0))
  expectLikeR(count, list(input, 0L), list(input, 20L))
})

test_that("a helper's copy of a list does not see its caller's changes", {
  expectLikeR(function(s) {
    peek <- function(old) {
      force(old)
      s$n <<- s$n + 1
      old$n
    }
    seen <- numeric(3L)
    for (i in 1:3) seen[i] <- peek(s)
    list(seen, s)
  }, list(list(n = 0)))
})

test_that("an element is taken out before a loop only if the loop leaves its list alone", {
  sumUp <- function(n) {
    p <- list(x = seq_len(n) / 2, k = 2)
    total <- 0
    for (i in seq_len(n)) total <- total + p$x[i] * p$k
    total
  }
  built <- expectNative(sumUp, list(20L))$ir$built
  inLoop <- sub("(?s).*for\\[source", "", built, perl = TRUE)
  expect_match(built, "llvmr_part")
  expect_no_match(inLoop, "llvmr_part")
  expectNative(function(n) {
    p <- list(k = 2)
    total <- 0
    for (i in seq_len(n)) {
      total <- total + p$k
      p <- list(k = total)
    }
    total
  }, list(5L))
})

test_that("trees are built and walked by recursion", {
  build <- function(depth) {
    if (depth > 0L) list(value = depth, left = build(depth - 1L), right = build(depth - 1L))
  }
  size <- function(node) if (is.null(node)) 0 else node$value + size(node$left) + size(node$right)
  expectNative(function(depth) size(build(depth)), list(5L))
})

test_that("a variable that starts as NULL stays native", {
  expectNative(function(x) {
    best <- NULL
    for (v in x) if (is.null(best) || v > best) best <- v
    best
  }, list(c(1.5, 7, 3, 2, 1, 0.5, 4)))
})

test_that("environments are objects with methods", {
  newStack <- function() {
    self <- new.env()
    self$items <- numeric()
    self$size <- 0
    self$push <- function(x) {
      self$size <- self$size + 1
      self$items[length(self$items) + 1L] <- x
      invisible(self)
    }
    structure(self, class = "Stack")
  }
  fill <- function(stack) {
    for (i in 1:20) stack$push(i / 2)
    stack$size
  }
  stack <- newStack()
  compiled <- compileFunction(fill)
  expect_identical(eagerly(c(compiled(stack), compiled(stack))), c(20, 40))
  expect_identical(stack$items, rep(1:20 / 2, 2L))
  expect_identical(nrow(summary(compiled)$delegated), 0L)
})

test_that("environments are hash tables", {
  tally <- function(words) {
    seen <- new.env()
    for (w in words) {
      seen[[w]] <- if (exists(w, envir = seen, inherits = FALSE)) get(w, envir = seen) + 1 else 1
      assign("last", w, envir = seen)
    }
    mget(sort(ls(seen)), seen)
  }
  expectLikeR(tally, list(c("a", "b", "a")), list(c("a", "", "b")), list(c("a", NA, "caf\u00e9")))
})

test_that("one variable reached in two ways has one value", {
  expectLikeR(function(key) {
    e <- new.env()
    e$n <- 0
    all <- list(e, e)
    for (i in 1:4) {
      e$n <- e$n + 1
      all[[i %% 2L + 1L]][[key]] <- all[[1L]]$n * 2
    }
    e$n
  }, list("n"), list("other"))
})

test_that("locked and active bindings are left to R", {
  bump <- function(prepare) {
    e <- new.env()
    e$n <- 0
    prepare(e)
    for (key in c("n", "m")) e[[key]] <- e$n + 1
    e$n
  }
  active <- function(e) makeActiveBinding("m", function(value) message("set"), e)
  expectLikeR(
    bump, list(identity), list(\(e) lockBinding("n", e)), list(lockEnvironment), list(active)
  )
})

test_that("an argument is read when R would read it, after a change to an environment", {
  later <- function(e, key, value) {
    e[[key]] <- 10
    value
  }
  expectLikeR(function(key) {
    e <- new.env()
    e[[key]] <- 1
    out <- numeric(2L)
    for (i in 1:2) out[i] <- later(e, key, e[[key]] + i)
    out
  }, list("k"))
})

test_that("rows of a data frame are selected natively, with R's row names", {
  d <- data.frame(
    n = 1:5, x = c(0.5, NA, 2, 3, 4), s = letters[1:5], f = factor(c("u", "v", "u", "w", "v")),
    day = as.Date("2020-01-01") + 0:4
  )
  expectNativeInTheEnd(
    list(d = d, named = `rownames<-`(d, LETTERS[1:5])),
    d[2, ], d[c(4, 1), ], d[d$n > 2, ], d[-1, , drop = FALSE], named[3, ], d[3, ]$x, d[d$n > 9, ]
  )
  expectOddCalls(
    list(d = d, one = d["x"], nested = data.frame(a = 1:2, m = I(diag(2))),
         noted = structure(d, note = "n"), timed = data.frame(a = 1:2, t = .POSIXct(1:2, "UTC"))),
    d[c(1, 1), ], d[7, ], d[0, ], d[d$x > 1, ], d[1:5, ], one[2, ], nested[1, ], noted[1, ],
    timed[2, ], d[2, , drop = TRUE], d[c(TRUE, FALSE), ]
  )
})

test_that("a whole column is replaced or added as R does it", {
  localQuickCode()
  f <- function(d, v) {
    d[["x"]] <- v
    d$y <- v
    d
  }
  d <- data.frame(x = 1:3, z = 3:1)
  expectNative(f, list(d, c(1.5, 2, 3)))
  expectLikeR(
    f, list(d, c(1.5, 2, 3)), list(d, 1), list(d, 1:2 / 2), list(d, c(a = 1, b = 2, c = 3)),
    list(d, factor(1:3)), list(d[0, ], numeric()), list(d, diag(3))
  )
})

test_that("a number that replaces a field leaves the copies of that field as they were", {
  localQuickCode()
  expectNative(function(bodies) {
    kept <- vector("list", 3)
    for (i in 1:3) {
      bodies[[2]]$at <- bodies[[2]]$at + i
      kept[[i]] <- if (i == 2) bodies[[2]] else list(bodies[[2]]$at)
      bodies[[2]]$at <- bodies[[2]]$at * 2
      bodies[[2]]$at <- bodies[[2]]$at + 1
    }
    list(kept, bodies)
  }, list(rep(list(list(at = c(1, 2), mass = 1)), 2)))
})

test_that("a small part of a long vector is not replaced by way of a copy", {
  localQuickCode()
  f <- function(n) {
    m <- matrix("", n, n)
    for (i in seq_len(n)) m[i, i] <- "x"
    m
  }
  expect_length(summary(expectLikeR(f, list(4)))$guards$count, 0L)
  expect_match(summary(expectLikeR(f, list(40)))$guards$expression, "m[i, i]", fixed = TRUE)
})

test_that("a run whose copies cost more than it saves is ended, and R goes on", {
  f <- function(n) {
    x <- numeric(1e5)
    for (i in seq_len(n)) try(x[i] <- i)
    x
  }
  guards <- summary(expectLikeR(f, list(2000)))$guards
  expect_identical(unique(guards$failure), "memory could not be had")
})

test_that("a part that becomes NULL in a nested assignment is removed", {
  localQuickCode()
  expectLikeR(function(x) {
    x$v[[1]] <- NULL
    x
  }, list(list(k = 1, v = NULL)))
  `emptied<-` <- function(x, value) if (value) NULL else x
  expectLikeR(function(x, really) {
    emptied(x$v) <- really
    x
  }, list(list(k = 1, v = 2), FALSE), list(list(k = 1, v = 2), TRUE))
})

test_that("the elements of a new list do not look shared to R", {
  localQuickCode()
  # R draws twice, and changes the first element drawn in place before it puts it at the second.
  expectLikeR(function(n) {
    runif(n)
    groups <- list(numeric(20), numeric(20))
    groups[[sample(2, 1)]][2] <- 7
    groups
  }, list(1), list(2), list(3), list(4))
})
