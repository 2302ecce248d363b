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
  expectLikeR(function(p) p$al, list(list(alpha = 1)), list(list(al = 2)), list(NULL), list(c(al = 1)))
  expectLikeR(function(p, i) p[[i]], list(list(1, 2), 3), list(list(1, 2), -1), list(list(a = 1), "b"))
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
    if (depth == 0L) NULL else list(value = depth, left = build(depth - 1L), right = build(depth - 1L))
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
  expectLikeR(bump, list(identity), list(\(e) lockBinding("n", e)), list(lockEnvironment), list(active))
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
