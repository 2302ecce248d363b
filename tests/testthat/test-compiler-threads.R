set.seed(14L)
x <- runif(300L)
m <- matrix(runif(23L * 29L), 23L)

test_that("loops, apply calls and vector expressions run on several threads", {
  expectShared(function(x) for (i in seq_along(x)) x[i] <- sin(x[i]), list(x))
  expectShared(function(x) for (i in 300:1) x[i] <- sin(x[i]), list(x))
  expectShared(function(x, by) for (i in seq(1L, 300L, by)) x[i] <- i, list(x, 7L), list(x, 3L))
  expectShared(function(x) {
    i <- 1L
    while (i <= length(x)) {
      x[i] <- exp(x[i])
      i <- i + 1L
    }
  }, list(x))
  expectShared(function(x) y <- sapply(x, function(it) pnorm(it) * 2), list(x))
  expectShared(function(x) y <- vapply(x, function(it) c(it, -it), c(0, 0)), list(x))
  expectShared(function(m) y <- apply(m, 1, function(row) median(row) + max(sort(row))), list(m))
  expectShared(function(x) y <- exp(x) * dnorm(x), list(x))
  expectShared(function(m) m[, -1] <- cos(m[, -1]), list(m))
  expectShared(function(z) y <- sapply(z, function(it) Mod(sqrt(it + 1i))), list(x))
})

test_that("a body may hold inner loops, scratch vectors and recursive helpers", {
  depth <- function(n) if (n < 1) 0 else 1 + depth(n - 1)
  expectShared(function(x) for (i in seq_along(x)) x[i] <- depth(i), list(x))
  expectShared(function(m, y) {
    for (i in seq_len(nrow(m))) {
      row <- m[i, ]
      row[2] <- 0
      same <- y
      while (sum(row) > 1) row <- row / 2
      if (i == 7) seventh <- row * 2
      m[i, ] <- row + same[i]
    }
    same[1] <- 5
  }, list(m, x))
})

test_that("elements of lists are read and assigned", {
  series <- lapply(1:40, function(n) runif(n + 1L))
  expectShared(function(l) y <- lapply(l, function(it) it - mean(it)), list(series))
  expectShared(function(l, out) {
    for (i in seq_along(l)) {
      last <- l[[i]]
      out[[i %/% 2 + 1]] <- c(first = last[1], last = i)
    }
    last[1] <- 0
  }, list(series, vector("list", 30L)), list(replace(series, 20L, list("a")), vector("list", 18L)))
})

test_that("a vector that is put in many elements of a list is not copied", {
  localBatches()
  megabytesOf <- function(f, ...) {
    compiled <- compileFunction(f)
    expected <- f(...)
    for (call in 1:2) expect_identical(compiled(...), expected)
    before <- gc()["Vcells", "used"]
    result <- compiled(...)
    expect_true(any(summary(compiled)$loops$parallel))
    (gc()["Vcells", "used"] - before) * 8 / 2^20
  }
  long <- runif(2^15)
  chosen <- function(x, long) lapply(x, function(it) if (sin(it) > 2) long * 2 else long)
  expect_lt(megabytesOf(chosen, x, long), 5)
  passedOn <- function(l) lapply(l, function(it) if (sin(it[1]) > 2) it * 2 else it)
  expect_lt(megabytesOf(passedOn, rep(list(long), 300L)), 5)
  expectShared(function(x, out) {
    own <- x * 2
    for (round in 1:3) {
      for (i in 1:50) out[[i + 50 * round]] <- own
      own[round] <- 0
    }
  }, list(x, vector("list", 200L)))
})

test_that("totals are R's, whether they are split or kept in order", {
  values <- c(1e16, x, -1e16, x)
  expectShared(function(x) total <- sum(sin(x) + x), list(values))
  expectShared(function(x, total) for (it in x) total <- total + it, list(values, 0.5))
  expectShared(function(x, count, most, least) {
    for (i in seq_along(x)) {
      if (x[i] < 0.3) next
      count <- count + 2L
      most <- max(most, x[i])
      least <- min(least, 200L - i)
    }
  }, list(x, 0L, 0.5, 0L), list(c(x, -x), 5L, 2, -1000L), list(x, 2147483400L, NaN, 0L))
  expectShared(function(x, most) for (it in x) most <- max(most, it), list(c(-x, -0, 0, -x), -0.5))
  expectShared(function(x) {
    best <- -Inf
    for (i in seq_along(x)) {
      value <- round(x[i], 1)
      if (value > best) {
        best <- value
        where <- i
      }
    }
  }, list(x))
  expectShared(function(m, total) {
    for (i in seq_len(nrow(m))) for (j in seq_len(i)) if (m[i, j] > 0.2) total <- total + m[j, i]
  }, list(m, 0.1))
})

test_that("an integer sum overflows where R's does, even if it comes back into range", {
  swings <- c(rep(1e8L, 30L), rep(-1e8L, 30L))
  addUp <- function(x, total) for (it in x) total <- total + it
  expectShared(addUp, list(1:300, 0L), list(swings, 0L))
  expectShared(addUp, list(1:60, 0L), list(rep(3e6L, 900L), 0L))
})

test_that("what reads a total in the loop sees the true one", {
  expectShared(function(x, count) {
    for (i in seq_along(x)) {
      if (x[i] > 0.5) count <- count + 1L
      x[i] <- count
    }
  }, list(x, 0L))
  expectShared(function(x, kept, count) {
    for (it in x) {
      if (sin(it) > 0.5) {
        count <- count + 1L
        kept[count] <- it
      }
    }
  }, list(x, numeric(300L), 0L), list(x, numeric(20L), 0L))
  expectShared(function(x, total, count) {
    for (it in x) {
      total <- total + sin(it)
      if (total > 30) count <- count + 1L
    }
  }, list(x, 0.5, 0L))
  expectUnshared(function(x, l, count) {
    for (i in seq_along(x)) {
      if (x[i] > 0.5) count <- count + 1L
      l[[i]] <- count
    }
  }, list(x, vector("list", 300L), 0L))
})

test_that("the first warning or error comes in the loop's order, with the state before it", {
  f <- function(x, y) {
    for (i in seq_along(x)) {
      before <- x[i]
      y[i] <- sqrt(x[i])
      if (x[i] > 1) stop("too large at ", i)
    }
  }
  expectShared(
    f, list(x, x), list(replace(x, c(90L, 250L), -1), x), list(replace(x, c(290L, 40L), 2), x),
    list(replace(x, 100L, NA), x), list(x, x[1:200])
  )
  expectShared(function(m, out) {
    for (i in seq_len(nrow(m))) for (j in seq_len(ncol(m))) out[i, j] <- out[i, j] + log(m[i, j])
  }, list(m, m), list(replace(m, 400L, -1), m), list(m, m[1:20, ]))
  histogram <- function(x, counts) {
    for (it in x) {
      bin <- ceiling(sqrt(it) * 20)
      counts[bin] <- counts[bin] + 1L
    }
  }
  expectShared(
    histogram, list(x, integer(20L)), list(replace(x, 170L, -1), integer(20L)),
    list(x, rep(2147483640L, 20L))
  )
})

test_that("break and return end the loop where R does", {
  expectShared(function(x) {
    for (i in seq_along(x)) {
      if (i > 200 && x[i] > 0.9) break
      x[i] <- 0
    }
  }, list(x))
  expectShared(function(x, total) {
    for (i in seq_along(x)) {
      x[i] <- sqrt(x[i])
      total <- total + x[i]
      if (total > 100) return(i)
    }
  }, list(x, 0.5))
})

test_that("iterations that R would never begin cannot hold the loop up", {
  # It breaks at 4243, in the same batch as the first that would never end.
  f <- function(n, total) {
    for (i in seq_len(n)) {
      steps <- 0
      while (steps < 50 || i > 4243) steps <- (steps + 1) %% 1000
      total <- total + sqrt(steps)
      if (total > 30000) break
    }
    i
  }
  expect_true(any(loopsOf(f, 1e6, 0.5)$parallel))
})

test_that("variables are defined in R's order", {
  f <- function(x) {
    for (i in seq_along(x)) {
      if (i == 9) ninth <- x[i]
      if (i == 250) late <- 1
      if (i == 5) fifth <- x[i]
    }
  }
  expectShared(f, list(x))
})

test_that("iterations that use the same element keep their order", {
  localBatches()
  expectSameFrames(function(x) for (i in 2:300) x[i] <- x[i - 1] + x[i], list(x))
  expectSameFrames(function(x) for (i in 299:1) x[i] <- x[i + 1] + x[i], list(x))
  expectSameFrames(function(x) for (i in 1:299) x[i] <- x[i + 1] + x[i], list(x))
  expectSameFrames(
    function(x, gap) for (i in 1:200) x[i + gap] <- x[i] + 1,
    list(x, 100L), list(x, 1L)
  )
  expectSameFrames(
    function(x, by) for (i in 1:17) x[1 + i * by] <- x[1 + i * by] + i,
    list(x, 2L), list(x, 0L)
  )
})

test_that("so do iterations that may use any element", {
  localBatches()
  expectSameFrames(function(x) for (i in 1:300) x[i] <- sum(x), list(x))
  expectSameFrames(function(x) for (i in 1:300) x[i] <- median(x) + 1, list(x))
  expectSameFrames(
    function(x, y) for (i in 1:300) x[i] <- (if (i %% 2 == 0) x else y)[301 - i],
    list(x, x + 1)
  )
  expectSameFrames(function(x) {
    first <- function(n) if (n == 0) x[1] + x[150] else first(n - 1)
    for (i in 1:300) x[i] <- first(2) + 1
  }, list(x))
  # With rows that are longer than their stride, the rows overlap.
  expectSameFrames(function(x, stride, width) {
    for (i in 1:12) for (j in 1:width) x[(i - 1) * stride + j] <- x[(i - 1) * stride + j] * 2 + i
  }, list(x, 20L, 20L), list(x, 18L, 25L), list(x, 0L, 20L))
})

test_that("a vector that is indexed by rows and columns is proved like a matrix", {
  f <- function(x, n) {
    for (i in 1:n) for (j in 1:n) x[(i - 1) * n + j] <- sin(x[(i - 1) * n + j])
    x
  }
  expect_true(loopsOf(f, runif(9e4), 300L)$parallel[[1L]])
  expect_true(loopsOf(f, runif(9e4), 300)$parallel[[1L]])
})

test_that("threads give way when what was proved rests on something that turns out false", {
  expectUnshared(function(x, stride, width) {
    for (i in 1:12) for (j in 1:width) x[(i - 1) * stride + j] <- sin(x[(i - 1) * stride + j])
  }, list(x, 18L, 25L))
  expectUnshared(function(x, by) for (i in 1:90) x[1 + i * by] <- x[1 + i * by] + i, list(x, 0L))
  expectUnshared(function(x) for (i in 1:300) x[i] <- median(x) + 1, list(x))
  expectUnshared(function(x) {
    first <- function(n) if (n == 0) x[1] + x[150] else first(n - 1)
    for (i in 1:300) x[i] <- first(2) + 1
  }, list(x))
})

test_that("a vector that is left from the iteration before keeps the loop in order", {
  expectUnshared(function(m, y, previous) {
    for (i in seq_len(nrow(m))) {
      y[i] <- sum(sin(previous))
      previous <- m[i, ] * 2
    }
  }, list(m, x, x))
  expectUnshared(function(l) for (i in 2:300) l[[i]] <- l[[i - 1]] + 1, list(as.list(x)))
})

test_that("a variable that is assigned its own vector keeps it", {
  localBatches()
  expectSameFrames(function(x, y) {
    z <- x * 2
    for (i in seq_along(x)) {
      y[i] <- sin(i)
      z <- z
    }
  }, list(x, x))
  expectSameFrames(function(x, y, z) {
    for (i in seq_along(x)) {
      z <- as.numeric(z)
      z[1] <- i
      y[i] <- median(z)
    }
  }, list(x, x, x))
})

test_that("a vector that another variable has is not changed with it", {
  expectShared(function(x) {
    y <- x
    for (i in seq_along(x)) if (x[i] > 0.5) y[i] <- x[301 - i]
  }, list(x))
})

test_that("summary() names what keeps a loop on one thread", {
  long <- runif(2e5)
  reasonFor <- function(f, ...) loopsOf(f, ...)$reason[[1L]]
  expect_identical(
    reasonFor(function(x, level) for (it in x) level <- sin(level + it), long, 0.5),
    "each iteration needs `level` from the one before"
  )
  expect_identical(
    reasonFor(function(path) for (i in 2:length(path)) path[i] <- sin(path[i - 1]), long),
    "an iteration may use an element of `path` that another assigns"
  )
  expect_match(reasonFor(function(x) for (i in seq_along(x)) x[i] <- rnorm(1), long), "draws")
  expect_match(reasonFor(function(x) for (i in 1:2e5) x[i] <- choose(i, 2), long), "`choose`")
  expect_match(reasonFor(function(x) while (x < 1e6) x <- x * 1.01, 1.5), "not known")
  expect_match(reasonFor(function(x) for (i in seq_along(x)) x[i] <- 0, long), "too little")
  expect_match(reasonFor(function(x) for (i in seq_along(x)) x[i] <- sin(x[i]), x), "too brief")
  named <- rep(list(c(a = 1, b = 2)), 2e4)
  expect_match(reasonFor(function(l) sapply(l, function(it) sum(sin(it))), named), "only R's")
})

test_that("draws keep R's stream around a shared loop", {
  localBatches()
  f <- function(x) {
    for (round in 1:3) {
      noise <- rnorm(length(x))
      for (i in seq_along(x)) x[i] <- sin(x[i] + noise[i])
    }
    x
  }
  expect_true(any(summary(expectLikeR(f, list(x)))$loops$parallel))
})

test_that("a function of Rmath that may warn at a tiny argument does so on R's thread", {
  localBatches()
  tiny <- replace(x, c(50L, 250L), c(5e-324, 1e-320))
  expectLikeR(function(x) pbeta(x, 0.01, 1000, lower.tail = FALSE) + pt(x, 30), list(x), list(tiny))
  expectUnshared(function(x) y <- sapply(x, function(it) pbeta(it, 2, 3)), list(x * 1e-200))
})

sumOfWaves <- function(n, m) {
  total <- 0
  for (i in seq_len(n)) for (j in seq_len(m)) total <- total + sin(i + j)
  total
}

test_that("the option takes effect at the next call", {
  withr::local_options(llvmr.threshold = 0, llvmr.threads = 1L)
  f <- compileFunction(sumOfWaves)
  alone <- replicate(2L, f(500L, 500L))
  expect_false(any(summary(f)$loops$parallel))
  withr::local_options(llvmr.threads = 7L)
  expect_identical(replicate(2L, f(500L, 500L)), alone)
  expect_true(any(summary(f)$loops$parallel))
})

test_that("a bad number of threads is an error that names the option", {
  for (threads in list(0, 1.5, NA, Inf, "2", 2:3)) {
    withr::local_options(llvmr.threads = threads)
    expect_error(compileFunction(sumOfWaves), "llvmr.threads", class = "LLVMArgumentError")
  }
})

test_that("a loop around native loops, and a long apply call, come to be shared unasked", {
  withr::local_options(llvmr.threads = 2L)
  isShared <- function(f) {
    for (call in 1:200) {
      f(1000L, 2000L)
      loops <- if (call %% 5L == 0L) summary(f)$loops
      if (any(loops$parallel & grepl("seq_len\\(n\\)", loops$expression))) return(TRUE)
    }
    FALSE
  }
  expect_true(isShared(compileFunction(sumOfWaves)))
  eachWave <- function(n, m) sapply(seq_len(n), function(i) sum(sin(i * 1:m)))
  expect_true(isShared(compileFunction(eachWave)))

  f <- compileFunction(function(n) sapply(seq_len(n), function(i) sqrt(i) + sin(i)))
  expect_length(f(2e7), 2e7)
  expect_true(any(summary(f)$loops$parallel))
})

test_that("with fastMath the result is the same for any number of threads", {
  localEager()
  long <- runif(3e5)
  functions <- list(
    function(x) sum(exp(x) * log(x)),
    function(x) exp(x) * sin(x) + x,
    function(x) {
      total <- 0
      for (i in 1:700) for (j in 1:(100 + i)) total <- total + exp(x[i] * x[j])
      total
    }
  )
  for (f in functions) {
    compiled <- compileFunction(f, fastMath = TRUE)
    onThreads <- function(count) withr::with_options(list(llvmr.threads = count), compiled(long))
    onThreads(1L)
    results <- lapply(c(1L, 2L, 3L, 8L, 1L), onThreads)
    expect_length(unique(results), 1L)
    expect_equal(results[[1L]], f(long))
    expect_true(any(summary(compiled)$loops$parallel))
  }
})

# Its rows from `stuck` on never end. It leaves `state`, of which each test has its own.
state <- NULL
fillRows <- function(out, stuck) {
  on.exit(state <<- list(i = i, out = out))
  for (i in seq_len(nrow(out))) {
    steps <- 0
    while (steps < 1000 || i >= stuck) steps <- (steps + 1) %% 2000
    out[i, 1] <- steps
    out[i, 2] <- i
  }
}

test_that("a time limit ends a shared loop, and leaves whole iterations in order", {
  withr::local_options(llvmr.threshold = 0, llvmr.threads = 4L)
  state <- NULL
  environment(fillRows) <- environment()
  f <- compileFunction(fillRows)
  f(matrix(0, 3000L, 2L), 1e9)
  f(matrix(0, 3000L, 2L), 1e9)
  expect_true(any(summary(f)$loops$parallel))
  withr::defer(setTimeLimit())
  expect_error({
    setTimeLimit(elapsed = 0.5, transient = TRUE)
    f(matrix(0, 3000L, 2L), 2000)
  }, "time limit")
  setTimeLimit()
  done <- sum(state$out[, 2] > 0)
  expect_identical(state$out[, 2], c(seq_len(done), numeric(3000L - done)))
  expect_true(done < 2000L && (state$i - done) %in% 0:1)
  f(matrix(0, 3000L, 2L), 1e9)
  expect_identical(state$out[, 2], as.double(1:3000))
})

test_that("the handler of a time limit finds the threads stopped, and the variables up to date", {
  withr::local_options(llvmr.threshold = 0, llvmr.threads = 4L)
  f <- compileFunction(function(peek, out, stuck) {
    peek(environment())
    for (i in seq_along(out)) {
      steps <- 0
      while (steps < 1000 || i >= stuck) steps <- (steps + 1) %% 2000
      out[i] <- steps
    }
  })
  frame <- seen <- NULL
  peek <- function(it) frame <<- it
  for (call in 1:2) f(peek, numeric(3000L), 1e9)
  expect_true(any(summary(f)$loops$parallel))
  look <- function(condition) seen <<- list(i = frame$i, done = sum(frame$out > 0))
  withr::defer(setTimeLimit())
  expect_error(withCallingHandlers(error = look, {
    setTimeLimit(elapsed = 0.5, transient = TRUE)
    f(peek, numeric(3000L), 2000)
  }), "time limit")
  setTimeLimit()
  expect_identical(seen, list(i = frame$i, done = sum(frame$out > 0)))
  expect_true(seen$done > 0L && (seen$i - seen$done) %in% 0:1)
})

test_that("Ctrl-C ends a shared loop, and a forked child runs it too", {
  skip_on_os("windows")
  withr::local_options(llvmr.threshold = 0, llvmr.threads = 4L)
  state <- NULL
  environment(fillRows) <- environment()
  f <- compileFunction(fillRows)
  for (call in 1:2) f(matrix(0, 3000L, 2L), 1e9)
  totals <- parallel::mclapply(1:2, function(child) {
    f(matrix(0, 3000L, 2L), 1e9)
    sum(state$out[, 2])
  }, mc.cores = 2L)
  expect_identical(totals, rep(list(sum(1:3000 + 0)), 2L))

  system(sprintf("(sleep 0.5; kill -INT %d)", Sys.getpid()), wait = FALSE)
  outcome <- tryCatch(f(matrix(0, 3000L, 2L), 2000), interrupt = function(it) "interrupted")
  expect_identical(outcome, "interrupted")
  done <- sum(state$out[, 2] > 0)
  expect_identical(state$out[, 2], c(seq_len(done), numeric(3000L - done)))
})

test_that("random nests, with loops in both directions, leave the frames that R does", {
  counts <- c(parallel = 0, reordered = 0)
  note <- function(it) counts <<- counts + vapply(summary(it)$loops[names(counts)], any, NA)
  for (seed in seq_len(if (isLongRun()) 1000L else 30L)) {
    expect_identical(checkRandomNest(seed, note), character())
  }
  expect_true(all(counts > 1))
})
