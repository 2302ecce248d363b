# Random nests of loops, for batches. Plain R, which runs each iteration in turn, is the oracle.

# Every loop that can run in batches does, until the end of the calling test.
localBatches <- function(threads = 5L, frame = parent.frame()) {
  withr::local_envvar(LLVMR_FORCE_BATCHES = "1", .local_envir = frame)
  withr::local_options(llvmr.threshold = 0, llvmr.threads = threads, .local_envir = frame)
}

oneOf <- function(...) {
  choices <- list(...)
  choices[[sample.int(length(choices), 1L)]]
}

# One of the calls in `...`, of which only that is evaluated.
anyOf <- function(...) ...elt(sample.int(...length(), 1L))

randomSubscript <- function(counters) {
  counter <- sample(counters, 1L)
  anyOf(
    counter, counter, counter, counter, counter, counter, paste(counter, "+ 1"),
    paste(counter, "- 1"), paste("n + 1 -", counter), "2", "n", sprintf("p[%s]", counter)
  )
}

randomElement <- function(counters, arrays) {
  array <- sample(arrays, 1L)
  subscripts <- if (length(counters) > 1L && runif(1L) < 0.6) {
    sample(counters, 2L)
  } else {
    replicate(2L, randomSubscript(counters))
  }
  if (array %in% c("x", "y", "h")) {
    return(sprintf("%s[%s]", array, anyOf(subscripts[[1L]], counters[[1L]])))
  }
  if (runif(1L) < 0.1) {
    return(sprintf("%s[(%s - 1) * (n + 1) + %s]", array, subscripts[[2L]], subscripts[[1L]]))
  }
  sprintf("%s[%s, %s]", array, subscripts[[1L]], subscripts[[2L]])
}

randomTerm <- function(counters, scalars, depth = 2L) {
  term <- function() randomTerm(counters, scalars, depth - 1L)
  if (depth == 0L) {
    return(anyOf(
      randomElement(counters, c("a", "x", "a", "b")), randomElement(counters, c("a", "x")),
      randomElement(counters, c("a", "b", "d", "y", "k")), sample(c(counters, scalars), 1L)
    ))
  }
  anyOf(
    term(), term(), term(), sprintf("%s + %s", term(), term()), sprintf("%s * %s", term(), term()),
    sprintf("(%s - %s) / 3", term(), term()), sprintf("sqrt(%s + 0.97)", term()),
    sprintf("min(%s, %s)", term(), term())
  )
}

randomStatement <- function(counters, scalars, isPlain) {
  term <- function() randomTerm(counters, scalars)
  target <- function() randomElement(counters, c("d", "d", "d", "y", "b"))
  test <- function() {
    anyOf(
      sprintf("%s > %s", term(), oneOf(0, 0.5, 0.95)),
      paste(sample(counters, 1L), oneOf("<", "==", ">="), sample(c(counters, "4"), 1L))
    )
  }
  accumulate <- function(element) sprintf("%1$s <- %1$s + %2$s", element, term())
  inner <- function() randomStatement(counters, scalars, isPlain)
  counter <- sample(counters, 1L)
  if (isPlain || runif(1L) < 0.4) {
    return(anyOf(
      paste(target(), "<-", term()), paste(target(), "<-", term()), accumulate(target()),
      accumulate(target()), sprintf("if (%s) %s", test(), inner()),
      sprintf("%s <- %s", randomElement(counters, "k"), oneOf(counter, "k[2, 1] * 1000L"))
    ))
  }
  anyOf(
    accumulate("total"), "count <- count + 1L", sprintf("big <- big + %s * 2000000L", counter),
    sprintf("most <- max(most, %s)", term()), sprintf("least <- min(least, %s)", counter),
    sprintf("{ u <- %s; if (u > most) { most <- u; where <- %s } }", term(), counter),
    sprintf("if (%s) %s", test(), inner()), sprintf("if (%s) %s else %s", test(), inner(), inner()),
    sprintf("if (%s) %s", test(), oneOf("next", "next", "break", "stop('no')", "fresh <- 1")),
    sprintf("{ v <- a[, %s] * 2; v[2] <- 0; %s <- %s(v) }", counter, target(), oneOf("sum", "max")),
    sprintf("{ w <- x; %s <- w[%s] }", target(), counter), sprintf("last <- %s", term()),
    sprintf("{ r <- ceiling(abs(%s)); h[r + 1] <- h[r + 1] + 1L }", randomElement(counters, "a")),
    sprintf("{ count <- count + 1L; z[count] <- %s }", term()),
    sprintf(oneOf("d[%1$s, ] <- a[, %1$s] + 1", "d[, %1$s] <- a[, %1$s] + 1"), counter),
    sprintf("l[[%s]] <- %s", counter, anyOf(term(), sprintf("a[%s, ]", counter))),
    sprintf("{ q <- %s; while (q < 5) q <- q + 1; %s <- q }", counter, target()),
    sprintf("if (total > %s) break", oneOf(3, 30)),
    sprintf("%s <- sum(sapply(1:n, function(e) e * %s))", target(), term())
  )
}

randomRange <- function(outer) {
  plain <- oneOf("1:n", "1:n", "2:n", "n:1", "n:2", "seq_len(n)", "seq(1, n, by = 2)", "1:3")
  if (length(outer) == 0L || runif(1L) < 0.7) return(plain)
  sprintf(oneOf("%s:n", "seq_len(%s - 1)", "1:%s", "n:%s"), sample(outer, 1L))
}

randomLoop <- function(outer, scalars, depth, isPlain) {
  counter <- c("i", "j", "m")[[length(outer) + 1L]]
  counters <- c(outer, counter)
  statements <- function(count) {
    vapply(seq_len(count), function(at) randomStatement(counters, scalars, isPlain), "")
  }
  sum <- paste0("s", counter)
  body <- if (depth == 1L) {
    statements(oneOf(1L, 1L, 2L))
  } else if (depth == 2L && runif(1L) < 0.4) {
    inner <- c("i", "j", "m")[[length(counters) + 1L]]
    c(
      paste(sum, "<-", anyOf("0", randomTerm(counters, scalars, 0L))),
      sprintf(
        "for (%s in %s) %3$s <- %3$s + %4$s",
        inner, randomRange(counters), sum, randomTerm(c(counters, inner), c(scalars, "1"))
      ),
      paste(randomElement(counters, c("d", "d", "y")), "<-", sum)
    )
  } else {
    loops <- replicate(oneOf(1L, 1L, 1L, 2L), randomLoop(counters, scalars, depth - 1L, isPlain))
    c(statements(oneOf(0L, 0L, 0L, 1L)), loops, statements(oneOf(0L, 0L, 0L, 1L)))
  }
  sprintf("for (%s in %s) {\n%s\n}", counter, randomRange(outer), paste(body, collapse = "\n"))
}

# It hands `peek` its frame, so that a condition's handler can see the variables.
randomNest <- function(seed) {
  set.seed(seed)
  isPlain <- runif(1L) < 0.5
  scalars <- if (isPlain) "0.5" else c("0.5", "2", "total", "count")
  nest <- randomLoop(character(), scalars, oneOf(1L, 2L, 2L, 3L, 3L), isPlain)
  code <- c(
    "function(peek, n, a, b, d, k, x, y, p) {", "peek(environment())",
    "list(n, a, b, d, k, x, y, p); l <- vector('list', n + 1); h <- integer(n + 1)",
    "total <- 0; count <- big <- 0L; most <- -Inf; least <- n; z <- numeric(n^3)", nest, "}"
  )
  eval(str2lang(paste(code, collapse = "\n")), globalenv())
}

nestInputs <- function(n) {
  square <- function(values) matrix(values, n + 1L, n + 1L)
  numbers <- function(count) round(runif(count, -1, 1), 3L)
  cells <- (n + 1L)^2
  inputs <- list(
    n = n, a = square(numbers(cells)), b = square(numbers(cells)), d = square(numbers(cells)),
    k = square(seq_len(cells) + 0L), x = numbers(n + 1L), y = numbers(n + 1L),
    p = sample(n, n + 1L, replace = TRUE)
  )
  if (runif(1L) < 0.2) inputs$a[sample(cells, 1L)] <- NA
  if (runif(1L) < 0.2) inputs$d <- inputs$a
  inputs
}

# The frame at the end, at an error and at the first warnings, with its variables in their order.
framesSeen <- function(f, inputs) {
  frame <- NULL
  seen <- list()
  look <- function(what) {
    stopifnot(is.environment(frame))
    variables <- Filter(Negate(is.function), as.list(frame))
    seen[[length(seen) + 1L]] <<- serialize(c(list(what), variables), NULL, version = 2L)
  }
  note <- function(condition) {
    if (length(seen) < 3L) look(conditionMessage(condition))
    tryInvokeRestart("muffleWarning")
  }
  peek <- function(it) frame <<- it
  outcome <- tryCatch(
    withCallingHandlers(do.call(f, c(peek, inputs)), warning = note, error = note),
    error = conditionMessage
  )
  look(outcome)
  lapply(seen, unserialize)
}

# Gives a description of the first difference from R, or nothing. `note` is shown the compiled nest.
checkRandomNest <- function(seed, note = identity) {
  localBatches(threads = seed %% 4L + 1L)
  f <- randomNest(seed)
  compiled <- compileFunction(f)
  n <- oneOf(5L, 17L, 18L, 23L)
  for (inputs in lapply(c(n, n, n, n + 2L), nestInputs)) {
    untouched <- unserialize(serialize(inputs, NULL))
    expected <- framesSeen(compiler::cmpfun(f), inputs)
    actual <- framesSeen(compiled, inputs)
    faults <- faultsOf(compiled)
    if (!identical(actual, expected) || !identical(inputs, untouched) || length(faults) > 0L) {
      lines <- c(paste("seed", seed), deparse(f), faults, all.equal(actual, expected))
      return(paste(lines, collapse = "\n"))
    }
  }
  note(compiled)
  character()
}

# R's frame at the end, and at each condition, is that of the compiled function. Each of `...` is a
# list of arguments, which are evaluated at the entry so that their types are known. Gives the
# loops.
expectSameFrames <- function(f, ...) {
  parameters <- lapply(names(formals(f)), as.name)
  body(f) <- bquote({
    peek(environment())
    list(..(parameters))
    .(body(f))
  }, splice = TRUE)
  formals(f) <- c(formals(function(peek) NULL), formals(f))
  compiled <- compileFunction(f)
  for (inputs in rep(list(...), each = 2L)) {
    expected <- framesSeen(compiler::cmpfun(f), inputs)
    testthat::expect_identical(framesSeen(compiled, inputs), expected, label = deparse1(body(f)))
  }
  testthat::expect_identical(faultsOf(compiled), character())
  invisible(summary(compiled)$loops)
}

# Also that its first loop has run on several threads, or in another order.
expectShared <- function(f, ...) {
  localBatches()
  loops <- expectSameFrames(f, ...)
  label <- paste(deparse1(body(f)), toString(loops$reason))
  testthat::expect_true(any(loops$parallel), label = label)
  invisible(loops)
}

# A race may go unseen, so this also requires that threads have not run the outermost loop.
expectUnshared <- function(f, ...) {
  localBatches()
  loops <- expectSameFrames(f, ...)
  outermost <- which.max(startsWith(loops$expression, "for"))
  testthat::expect_false(loops$parallel[[outermost]], label = deparse1(body(f)))
  invisible(loops)
}

expectReordered <- function(f, ..., reordered = TRUE) {
  for (threads in c(1L, 3L)) {
    localBatches(threads)
    loops <- expectSameFrames(f, ...)
    testthat::expect_identical(any(loops$reordered), reordered, label = deparse1(body(f)))
  }
}

# The loops of a function that is compiled at once, and has batches only where they may pay.
loopsOf <- function(f, ..., threads = 3L) {
  withr::local_options(llvmr.threshold = 0, llvmr.threads = threads)
  compiled <- compileFunction(f)
  for (call in 1:3) testthat::expect_identical(do.call(compiled, list(...)), f(...))
  summary(compiled)$loops
}
