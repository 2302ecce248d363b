localEager()
localQuickCode()

v <- c(3, 1, 4, 1.5, 9)
m <- matrix(c(2, 7, 1, 8, 2.5, 8), 2L)

test_that("loops behave as R's do", {
  expectLikeR(function(n) {
    found <- NULL
    for (i in 1:n) {
      if (i %% 2 == 0) next
      if (i > 6) break
      found <- c(found, i)
      i <- 100
    }
    list(found, i)
  }, list(10), list(0L), list(-1), list(NA), list(2.5), list(integer()))
  expectLikeR(function(x) {
    item <- 1
    for (item in x) NULL
    item
  }, list(v), list(numeric()), list(NULL), list(list(1, "a")), list(m), list(factor(c("b", "a"))))
  expectLikeR(function(b, x) {
    for (turn in 1:2) for (b in x) NULL
    b
  }, list(1, numeric()))
})

test_that("loops without a count, and over fractions and strings", {
  expectLikeR(function(x) repeat if ((x <- x / 2) < 1) return(x), list(100), list(NaN))
  expectLikeR(function(x) while (x) x <- x - 1, list(3), list(NA), list(1:2), list(NULL), list("a"))
  expectLikeR(function() {
    total <- 0
    for (h in seq(0, 1, by = 0.1)) for (k in 0.5:3) total <- total + h * k
    for (s in c("a", "bc")) total <- total + nchar(s)
    total
  })
})

test_that("`if`, `&&` and `switch` give values", {
  expectLikeR(function(x) if (x > 0) 1L, list(1), list(-1), list(v), list(numeric()))
  expectLikeR(function(x) if (x > 0) "up" else if (x < 0) -1 else NULL, list(1), list(-1), list(0))
  expectLikeR(function(x, y) c(x && y, x || y), list(1, 0L), list(NA, 0), list(TRUE, "a"))
  expectLikeR(function(x) !is.null(x) && x > 0, list(NULL), list(2), list(numeric()), list(v))
  expectLikeR(
    function(how, x) switch(how, sum = , total = sum(x), top = max(x), stop("unknown: ", how)),
    list("sum", v), list("top", 1:3), list("other", v), list(3, v), list(9, v), list(NULL, v),
    list(NA_character_, v), list(NA, v), list(c("a", "b"), v)
  )
  expectLikeR(function(k) switch(k, 10, 20L), list(2), list(1.9), list(3L), list(0), list(NA_real_))
  expectLikeR(function(how) switch(how, a = 1), list("a"), list("b"))
  expectLikeR(
    function(x) ifelse(x > 0, sqrt(x), 0L), list(v), list(-v), list(c(-1, NA, 4)), list(m)
  )
})

test_that("a variable may change its type", {
  expectLikeR(function(n) {
    x <- TRUE
    for (i in seq_len(n)) {
      x <- switch(i, x + 1L, x / 2, c(x, x), matrix(x, 2, 2), list(x), "s", NULL)
    }
    x
  }, list(0), list(1), list(2), list(3), list(4), list(5), list(6), list(7))
  setSecond <- function(x, value) {
    x[2] <- value
    x
  }
  expectLikeR(setSecond, list(c(TRUE, NA), 2L), list(1:3, "a"), list(NULL, 1))
  expectLikeR(setSecond, list(v, list(1)), list(v, NULL), list(v, v))
  expectLikeR(function(n) {
    a <- 1
    for (i in 1:n) a <- a * 3 + 1
    c(a, a %% 7, a %/% 7, a[n])
  }, list(10), list(33), list(40), list(700))
  expectLikeR(function(set) {
    if (set) v <- 1
    if (set) unknown <- 2
    v + unknown
  }, list(TRUE), list(FALSE))
})

test_that("every kind of index is read and assigned", {
  indices <- list(
    2, 0, -2, 7, -7, NA, NA_integer_, 2.9, -0.5, Inf, TRUE, c(2, 2, 0), c(-1, -3), c(-1, 2), NULL,
    c(TRUE, FALSE), v > 2, c(v > 2, TRUE), c(1, NA), integer(), "b", cbind(1:2, 2:3), factor("z")
  )
  each <- function(f, x) do.call(expectLikeR, c(f, lapply(indices, function(i) list(x, i))))
  each(function(x, i) x[i], v)
  each(function(x, i) x[[i]], c(a = 1L, b = 2L))
  each(function(x, i) x[, i], m)
  each(function(x, i) `{`(x[i] <- 0L, x), v)
  each(function(x, i) `{`(x[i, ] <- 1:3, x), m)
  expectLikeR(function(a) {
    a[2, 1, 2] <- a[1, 2, 1] + 0.5
    a[, , 1] <- 0
    list(a, a[2, , ], dim(a))
  }, list(array(1:12, c(2, 3, 2))))
  expectLikeR(function(x) `{`(x[] <- 1L, x), list(m), list(v), list(numeric()))
  expectLikeR(function(x) `{`(x[x > 2][1] <- 0, x[-length(x)] <- x[-1], x), list(v))
})

test_that("names and dimensions are kept, set and dropped", {
  named <- matrix(1:4, 2L, dimnames = list(c("a", "b"), c("c", "d")))
  expectLikeR(function(x) list(x[1, ], x[1, 1], t(x), -x, rowSums(x), x %*% x), list(named))
  expectLikeR(function(x) {
    x["c"] <- x[["a"]] + x["b"]
    names(x)[1] <- "first"
    list(x, x[2] * 2, rev(x), cumsum(x), which.max(x), sort(x), c(x, z = 1), sum(x), x > 1)
  }, list(c(a = 2, b = 1)))
  expectLikeR(function(x) {
    dim(x) <- c(2, 3)
    colnames(x) <- c("p", "q", "r")
    diag(x) <- 0
    attr(x, "unit") <- "m"
    storage.mode(x) <- "integer"
    x
  }, list(1:6 / 2), list(v))
  expectLikeR(function(x) list(cbind(x, x), data.frame(x, twice = 2 * x)), list(v))
  expectLikeR(function(x, i) c(x, 1)[i], list(2, 1), list(2, 3))
  expectLikeR(function(x, y) x + y, list(m, t(m)), list(m, 1:2), list(m, 1:12), list(matrix(1), v))
})

test_that("labels are kept where they can show", {
  named <- c(a = 1, b = -2)
  expectLikeR(function(x, table) {
    out <- numeric(nrow(table))
    for (i in seq_len(nrow(table))) if (x[1] > 0) out[i] <- sum((table[i, ] - x)^2) + table[i, 2]
    out
  }, list(named, cbind(p = 1:3, q = 4:6)))
  shown <- c(
    function(x) x[1] + 1, function(x) ifelse(x[1] > 0, 1, 2), function(x) sapply(x, function(e) 1),
    function(x) which.max(x), function(x) pmin(x[1], 0), function(x) names(x), function(x) print(x),
    function(x) list(sort(x)), function(x) (function(y) -y)(x), function(x) which(x > 0)
  )
  for (f in shown) expectLikeR(f, list(named))
})

test_that("the elements of lists are read and set", {
  expectLikeR(function(parts) {
    steps <- list(sum, function(x) x[1] * 2)
    total <- 0
    for (i in seq_along(parts)) total <- total + steps[[i]](parts[[i]])
    total
  }, list(list(v, m)))
  expectLikeR(function(parts, i) {
    parts[[1]] <- 0
    before <- parts
    parts[[i]] <- parts
    list(before, parts, parts[[i]])
  }, list(list(1, 2), 2), list(list(1, 2), 3), list(list(1, 2), -1), list(letters, NA))
})

test_that("lists are taken, changed and returned", {
  expectLikeR(function(p) {
    p$total <- p$total + sum(p$x)
    p$x[2] <- p[["total"]]
    p$inner$deep$k <- 1L
    p$gone <- NULL
    list(p, p$tot, p$absent, length(p), names(p))
  }, list(list(total = 0, x = v, gone = 1)), list(list(x = 1:2)), list(NULL), list(v))
  expectLikeR(function(n) {
    out <- list()
    for (i in seq_len(n)) out[[length(out) + 1]] <- list(i = i, seq = seq_len(i))
    copy <- out
    for (i in seq_along(out)) out[[i]]$seq[1] <- 0
    list(out, copy, out[-1])
  }, list(3), list(0))
  expectLikeR(function(parts) {
    total <- 0L
    for (part in parts) total <- total + sum(part)
    total + parts[[2]][1]
  }, list(list(1:2, 3L)), list(list(v, TRUE, m)), list(list(1)), list(data.frame(a = 1:2, b = 3:4)))
})

test_that("values are copied on change", {
  expectLikeR(function(x) {
    kept <- list(x, x)
    x[1] <- 0
    y <- z <- x
    y[2] <- -1
    kept[[2]][3] <- 7
    history <- list()
    for (i in 1:3) {
      z[i] <- i
      history[[i]] <- z
    }
    list(x, y, kept, history)
  }, list(v), list(1:2000 / 2), list(1:5))
  expectLikeR(function(x) x + `{`(x[1] <- 100, x), list(v))
  expectLikeR(function() {
    out <- NULL
    for (i in 1:2) {
      fresh <- c(1, 2)
      fresh[i] <- 0
      out <- rbind(out, fresh)
    }
    out
  })
})

test_that("arguments are matched, defaulted and evaluated late", {
  expectLikeR(
    function(x, scale = max(x), shift = scale / 2) (x - shift) / scale,
    list(v), list(v, sh = 1), list(scale = 2, v), list()
  )
  expectLikeR(function(x, y) if (missing(y)) x else x + y, list(1), list(1, 2))
  expectLikeR(function(x, w = NULL) {
    if (is.null(w)) w <- rep(1, length(x))
    sum(w * x)
  }, list(v))
  expectLikeR(function(x = y, y = x) x, list(y = 1))
  expectLikeR(function(x) {
    first <- function(a, b) a
    swapped <- function(a, b) b - a
    twice <- function(a) a + a
    c(first(x, stop("unused")), first(x), swapped(runif(1), runif(1)), twice(rnorm(1)))
  }, list(1))
  expectLikeR(function(x) {
    late <- function(value) `{`(x <<- 10, value)
    late(x + 1)
  }, list(1))
  expectLikeR(function(n) {
    either <- function(test, yes, no) if (test) yes else no
    c(either(n > 0, 1, n + 1L), either(n > 0, 1, undefinedVariable), either(n > 0, 1, n + "a"))
  }, list(.Machine$integer.max), list(0L))
  expectLikeR(function(x = runif(1)) (function(a) runif(1) - a)(x))
  expectLikeR(function(n) {
    walk <- function(k, at) if (k == 0) at else walk(k - 1, at + k * rnorm(1))
    last <- function(k, item) if (k > n) 0 else item + last(k + 1, v[[k + 1]])
    c(walk(n, 0), last(1, v[[1]]))
  }, list(5))
  expectLikeR(
    function(x, how = c("mean", "median")) {
      switch(match.arg(how), mean = mean(x), median = median(x))
    },
    list(v), list(v, "med"), list(v, "other")
  )
})

test_that("the compiled function's own arguments are evaluated when R would", {
  f <- function(use, x) {
    u <- runif(1)
    if (use) u - x else u
  }
  compiled <- compileFunction(f)
  calls <- alist(
    g(FALSE, stop("unused")), g(TRUE, stop("used")), g(TRUE, rnorm(1)), g(TRUE, print(1))
  )
  for (call in calls) {
    through <- function(g) observe(function() eval(call), list())
    expect_identical(through(compiled), through(f))
  }
})

test_that("closures see and set the variables around them", {
  expectLikeR(function(n) {
    makeCounter <- function(step) {
      count <- 0
      function() count <<- count + step
    }
    one <- makeCounter(1)
    half <- makeCounter(0.5)
    for (i in seq_len(n)) one()
    c(one(), half())
  }, list(3))
  expectLikeR(function(x) {
    newStack <- function() {
      items <- numeric()
      list(
        push = function(item) items[length(items) + 1] <<- item,
        pop = function() `{`(top <- items[length(items)], items <<- items[-length(items)], top)
      )
    }
    stack <- newStack()
    for (item in x) stack$push(item)
    c(stack$pop(), stack$pop())
  }, list(v), list(1L))
  expectLikeR(function(f, x) f(x) + 1, list(sqrt, v), list(function(x) -x, v), list(sum, v))
  expectLikeR(function(x) `{`(c <- 2, t <- 3, sum <- 4, c(c, t, sum(x, sum))), list(v))
  expectLikeR(function(x) {
    `%+%` <- function(a, b) a * 10 + b
    `second<-` <- function(x, value) `{`(x[2] <- value, x)
    second(x) <- 1 %+% 2
    x |> (\(y) y * 2)()
  }, list(v))
  expectLikeR(function(n) {
    even <- function(k) if (k == 0) TRUE else odd(k - 1)
    odd <- function(k) if (k == 0) FALSE else even(k - 1)
    even(n)
  }, list(10), list(7L), list(NA))
  expectLikeR(function(n) if (n <= 1) 1L else n * Recall(n - 1L), list(5L), list(14L))
})

test_that("a function may be chosen while it runs", {
  expectLikeR(function(a, b) {
    asked <- 0
    value <- (if ((asked <- asked + 1) > 0 && a > b) abs else function(e) e + asked)(a)
    c(value, asked)
  }, list(-1, -2), list(-1, 2), list(NA, 2))
  expectLikeR(function(x, up) {
    step <- if (up) function(y) y + 1 else function(y) y - 1
    extreme <- if (up) max else min
    extreme(step(x))
  }, list(v, TRUE), list(v, FALSE))
  expectLikeR(function(x, link) {
    g <- switch(link, log = exp, logit = function(e) 1 / (1 + exp(-e)), stop("no such link"))
    sapply(x, g)
  }, list(v, "log"), list(v, "logit"), list(v, "other"))
  expectLikeR(function(f, x) match.fun(f)(x), list(sqrt, v))
})

test_that("functions are applied", {
  expectLikeR(
    function(x) sapply(x, function(e) if (e > 2) e else 0L),
    list(v), list(1:2), list(numeric()), list(c(a = 1, b = 3)), list(list(1, 3L)), list(NULL)
  )
  expectLikeR(
    function(n) list(sapply(1:n, seq_len), sapply(1:n, function(i) c(lo = i, hi = 2))), list(3)
  )
  expectLikeR(function(x) sapply(x, function(e) e * 2, simplify = FALSE), list(v))
  expectLikeR(function(x) vapply(x, function(e) e + 1L, integer(1)), list(1:3), list(v), list(NULL))
  expectLikeR(function(x) vapply(x, function(e, p) c(e, e^p), numeric(2), p = 2), list(v))
  expectLikeR(function(x) vapply(x, function(e) e, c(value = 0)), list(v), list(c(a = 1)))
  expectLikeR(function(x) list(apply(x, 1, max), apply(x, 2, range), apply(x, 1:2, sqrt)), list(m))
  expectLikeR(
    function(x) list(outer(x, x), outer(x, 1:2, "+"), outer(x, x, function(a, b) a^b)), list(v)
  )
  expectLikeR(function(x) {
    list(
      Reduce(`+`, x), Reduce(function(a, b) a * 2 + b, x, accumulate = TRUE),
      Reduce(function(a, b) a - b, x, 1, right = TRUE), Filter(function(e) e > 2, x)
    )
  }, list(v), list(numeric()), list(list(1, 2L)))
  expectLikeR(
    function(x, y) list(mapply(function(a, b) a * b, x, y), Map(function(a, b) c(a, b), x, y)),
    list(v, 5:1), list(c(a = 1, b = 2), 1), list(v, 1:2), list(numeric(), numeric())
  )
  expectLikeR(function(n) do.call(rbind, lapply(1:n, function(i) c(i, i^2))), list(3))
  expectLikeR(function(n) replicate(n, mean(runif(3))), list(4), list(0))
})

test_that("`...` is passed on", {
  expectLikeR(function(x) {
    total <- function(...) sum(..., na.rm = TRUE)
    applied <- function(f, at, ...) f(at, ...)
    c(total(x, 1), total(), applied(function(a, power = 1) a^power, 2, power = 3))
  }, list(c(v, NA)))
  expectLikeR(
    function(f, x = 2, ...) f(x, ...),
    list(sum), list(sum, c(1, NA), 3L, na.rm = TRUE), list(function(x, by) x * by, by = v)
  )
  expectLikeR(function(...) list(...), list(), list(1, b = "a", NULL))
  expectLikeR(function(x) sapply(x, function(e, by) runif(1) + by[e], by = runif(2)), list(2:1))
  expectLikeR(function(x) vapply(x, function(e, by) e + by, 0, by = sqrt(-1)), list(v), list(NULL))
  expectLikeR(function(x) sapply(x, function(e) stop("at ", e)), list(v), list(numeric()))
})

test_that("conditions and output are R's", {
  expectLikeR(function(x) {
    stopifnot(is.numeric(x), length(x) > 1, "must be positive" = x > 0)
    if (x[1] > 2) warning("large: ", x[1], call. = FALSE)
    message("length ", length(x))
    for (i in 1:2) cat(sprintf("%d: %.2f\n", i, x[i]))
    print(x)
    x[[6]]
  }, list(v), list(-v), list(1), list("a"), list(c(1, NA)), list(1:6))
  expectLikeR(function(n) {
    for (i in 1:n) {
      cat(i, runif(1), "\n")
      big <- 1073741824L * i
    }
    big
  }, list(3))
  expectLikeR(function(x) suppressWarnings(sqrt(x)) + sqrt(x), list(v), list(-v))
  expectLikeR(function(x) undefinedVariable + x, list(1))
})

test_that("redefined base functions, changed globals and changed helpers are seen", {
  # In a namespace, byte code takes base functions as fixed.
  scope <- new.env(parent = globalenv())
  evalq({
    rate <- 2
    helper <- function(x) x * rate
    f <- function(x) sum(helper(x)) + pi
  }, scope)
  compiled <- compileFunction(scope$f)
  changes <- alist(
    NULL, rate <- 1:5, helper <- function(x) x - rate, sum <- function(x) x[1], pi <- 3L,
    rm(sum), sum <- 1, sum <- base::prod, rm(rate)
  )
  for (change in changes) {
    eval(change, scope)
    expect_identical(observe(compiled, list(v)), observe(scope$f, list(v)))
  }
  expectLikeR(function(x) `{`(T <- 0, c(T, F, sum(x, na.rm = T))), list(c(1, NA))) # nolint
  expectLikeR(function(x) {
    ifelse <- (function() function(a, b, c) 0)()
    ifelse(x > 2, 1, 2)
  }, list(v))
})

test_that("`<<-` changes a global, once", {
  calls <- 0
  compiled <- compileFunction(function(n) {
    calls <<- calls + 1
    if (n + 1L < 0) stop("negative")
    n
  })
  compiled(1L)
  expect_error(compiled(-5L), "negative")
  expect_error(suppressWarnings(compiled(.Machine$integer.max)))
  expect_identical(calls, 3)
})

test_that("an environment is changed once", {
  tally <- list2env(list(count = 0))
  compiled <- compileFunction(function(tally) for (i in 1:3) tally$count <- tally$count + 1)
  compiled(tally)
  expect_identical(tally$count, 3)
})

test_that("classed arguments go to their methods", {
  expectLikeR(
    function(x) list(x[2], x + 1, length(x), max(x), rev(x)),
    list(as.Date("2020-01-01") + 0:2), list(factor(c("a", "b"))), list(ts(v)),
    list(table(c(1, 1, 2))), list(data.frame(a = 1:2, b = 3:4)),
    list(1i * v), list(letters), list(I(v))
  )
  Ops.money <- function(e1, e2) 42 # nolint: object_name_linter.
  length.money <- function(x) 1L # nolint: object_name_linter.
  mean.money <- function(x, ...) -1 # nolint: object_name_linter.
  `[<-.money` <- function(x, i, value) "assigned"
  expectLikeR(
    function(x) list(x + 1, length(x), mean(x), seq_along(x), `{`(x[1] <- 0, x)),
    list(structure(v, class = "money")), list(v)
  )
  area <- function(shape) UseMethod("area")
  area.money <- function(shape) 7 # nolint: object_name_linter.
  expectLikeR(function(x) area(x), list(structure(v, class = "money")), list(1))
  expectLikeR(area, list(structure(v, class = "money")), list(1))
})

test_that("random numbers come from R's stream", {
  expectLikeR(function(n) {
    first <- runif(n)
    set.seed(1)
    list(first, rnorm(n), sample(n), rnbinom(1, 3, 0.5), rexp(1))
  }, list(3), list(0), list(c(5, 6)))
  kinds <- RNGkind()
  on.exit(RNGkind(kinds[[1L]], kinds[[2L]], kinds[[3L]]))
  suppressWarnings(RNGkind("L'Ecuyer-CMRG", "Inversion", "Rounding"))
  expectLikeR(function(n) c(rnorm(3), sample(10, 2), n + 1L), list(1L), list(.Machine$integer.max))
})

test_that("`...` among the alternatives of switch() stands for all that it has", {
  expectLikeR(function(k, ...) switch(k, ..., 7), list(2, 4, 5), list(1))
  expectLikeR(function(k, ...) switch(k, a = 1, ...), list("b", b = 2, 3), list("c"))
})

test_that("an `if` with too many parts is R's to judge", {
  expectLikeR(function(x) `if`(x, 1, 2, 3), list(TRUE), list(FALSE))
})

test_that("a result is as visible as R's", {
  expectLikeR(function(p) invisible(p)$a, list(list(a = 1)))
  expectLikeR(function(p) {
    y <- 1
    p[["a"]]
  }, list(list(a = 1)))
  functions <- c(
    function(x) invisible(x), function(x) x <- 1, function(x) (x <- 1),
    function(x) if (x > 0) invisible(x) else y <- x, function(x) return(invisible(x))
  )
  for (f in functions) for (x in c(1, -1)) {
    expect_identical(withVisible(compileFunction(f)(x)), withVisible(f(x)))
  }
})
