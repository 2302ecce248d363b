# Random programs and inputs. A grammar gives, for each kind of code, the forms that it may take.
# In a form, the name of a kind stands for more code of that kind, and one() for any of its
# arguments. Lengths and assigned indices come only from small numbers, so no program needs much
# memory or time.

programLeaves <- list(
  SCALAR = alist(a, b, a, b, i, n, t, t, one(0, 1, 2, -1, 0.5, 3, 0L, 1L, 2L, -3L, TRUE), ODD),
  ODD = alist(1, 2L, 7, 0.1, one(NA, NA_integer_, NA_real_, Inf, 2147483647L, 1e15, 1e308, FALSE)),
  VECTOR = alist(x, y, x, y, z, z, one(1:3, c(2, 0.5, -1), seq_along(x), s$v)),
  MATRIX = alist(m, m, w),
  COUNT = alist(n, n, i, 2L, 3, one(0, 1L, 4), length(x), one(nrow(m), ncol(m), length(z))),
  INDEX = alist(i, i, n, 1, 2L, 3, one(i + 1, i - 1L, n - i + 1, length(x), i %/% 2 + 1, n / 2)),
  TEST = alist(a > b, i < n, t > 1, i %% 2 == 0, is.na(a)),
  PICK = alist(1:2, c(3, 1), -1, INDEX, seq_len(n), 2:n),
  STEP = alist(t <- t + SCALAR, z[INDEX] <- SCALAR, VARIABLE <- SCALAR),
  VARIABLE = alist(a, b, t, t),
  WHOLE = alist(i, n, 1, -2, d[INDEX], d[INDEX], g[INDEX, INDEX], one(TEST, 2^31 - 1, ODD)),
  ARRAY = alist(x, y, z, z)
)

programForms <- list(
  SCALAR = alist(
    one(`+`, `-`, `*`)(SCALAR, SCALAR), one(`+`, `-`, `*`)(SCALAR, SCALAR),
    one(`/`, `^`, `%%`, `%/%`, min, max)(SCALAR, SCALAR), ARRAY[INDEX], VECTOR[INDEX],
    one(`-`, `+`, abs, sqrt, exp, log, floor, ceiling, trunc, round, sign, sin)(SCALAR),
    one(as.integer, as.numeric, as.logical)(SCALAR), TEST, VECTOR[[INDEX]], MATRIX[INDEX, INDEX],
    one(sum, prod, mean, min, max, var, length, which.max, which.min, median, NROW)(VECTOR),
    tail(VECTOR, 1), match(SCALAR, VECTOR), dnorm(SCALAR, SCALAR, SCALAR, log = TRUE),
    one(sum, prod, mean, min, max)(VECTOR, na.rm = TRUE), one(sum, max, nrow, ncol)(MATRIX),
    WHOLE, WHOLE, one(sum, max, mean, length)(one(d, g, d[PICK])),
    if (TEST) SCALAR else SCALAR, ifelse(TEST, SCALAR, SCALAR), s$k,
    switch(INDEX, SCALAR, SCALAR, SCALAR), one(runif(1), rnorm(1, SCALAR), sample(4, 1)),
    one(bump(SCALAR), either(TEST, SCALAR, SCALAR), either(TEST, SCALAR), down(COUNT, SCALAR)),
    one((t <- SCALAR), (z[INDEX] <- SCALAR), (if (TEST) abs else function(e) e + t)(SCALAR))
  ),
  VECTOR = alist(
    one(`+`, `-`, `*`, `/`)(VECTOR, VECTOR), one(`+`, `-`, `*`, `/`, `^`, `%%`)(VECTOR, SCALAR),
    one(`+`, `-`, `*`, `%/%`, pmin, pmax)(SCALAR, VECTOR), one(pmin, pmax, `%%`)(VECTOR, VECTOR),
    one(`-`, abs, sqrt, exp, floor, round, sign, as.integer, as.numeric)(VECTOR), MASK,
    one(rev, cumsum, cumprod, cummax, diff, sort, order, range)(VECTOR), VECTOR[PICK], ARRAY[PICK],
    c(SCALAR, SCALAR), c(VECTOR, SCALAR), c(SCALAR, SCALAR, SCALAR), COUNT:COUNT, which(MASK),
    one(numeric, integer, logical, seq_len, runif)(COUNT), rep(SCALAR, COUNT),
    one(seq(COUNT, COUNT), seq(1, COUNT, by = 2), seq(COUNT, 0L, by = -1L), rep(1:2, each = COUNT)),
    ifelse(MASK, VECTOR, one(VECTOR, SCALAR)), MATRIX[INDEX, ], MATRIX[, INDEX],
    one(rowSums, colSums, rowMeans, colMeans, as.vector, dim)(MATRIX), zeroed(VECTOR, INDEX),
    l[[INDEX]], one(head, tail)(VECTOR, one(COUNT, -1)),
    drop(MATRIX %*% VECTOR), append(VECTOR, SCALAR),
    sapply(VECTOR, function(e) e + SCALAR), vapply(VECTOR, function(e) e * SCALAR, numeric(1)),
    if (TEST) VECTOR else one(VECTOR, VECTOR, SCALAR, NULL), apply(MATRIX, one(1, 2), sum)
  ),
  WHOLE = alist(one(`+`, `-`, `*`, min, max, `%%`)(WHOLE, WHOLE), if (TEST) WHOLE else WHOLE),
  MASK = alist(
    one(`<`, `>=`, `==`, `!=`)(VECTOR, SCALAR), one(`>`, `<=`)(VECTOR, VECTOR), ARRAY > 1,
    VECTOR %in% VECTOR,
    one(is.na, is.finite, `!`)(VECTOR), one(`&`, `|`, xor)(ARRAY > 0, VECTOR)
  ),
  MATRIX = alist(
    one(`+`, `*`, `>`)(MATRIX, one(SCALAR, MATRIX, VECTOR)), t(MATRIX), abs(MATRIX),
    MATRIX[PICK, PICK], MATRIX[PICK, , drop = FALSE], matrix(SCALAR, COUNT, COUNT),
    matrix(VECTOR, one(1, 2), byrow = one(TRUE, FALSE)), m %*% t(m), MATRIX %*% MATRIX,
    cbind(m, y)
  ),
  TEST = alist(
    one(`<`, `>`, `<=`, `==`, `!=`)(SCALAR, SCALAR), one(`<`, `>=`)(SCALAR, SCALAR),
    one(`&&`, `||`, `&`, xor)(TEST, TEST), !TEST, one(any, all)(MASK), isTRUE(TEST),
    one(is.na, is.finite, is.integer)(SCALAR), one(is.null, is.matrix, is.double)(VECTOR)
  ),
  PICK = alist(
    COUNT:COUNT, -INDEX, -(1:2), -c(INDEX, INDEX), -which(MASK), c(INDEX, INDEX),
    MASK, which(MASK), rev(seq_len(COUNT)), seq_len(COUNT) + one(1, 1L, -1), order(ARRAY),
    one(TRUE, c(TRUE, FALSE), NA, 0)
  ),
  STEP = alist(
    VARIABLE <- SCALAR, t <- t + SCALAR, ARRAY <- VECTOR, ARRAY <- ARRAY, z <- c(z, SCALAR),
    one(z <- z[-1], z <- z[-length(z)], x <- x[-INDEX]),
    ARRAY[INDEX] <- SCALAR, ARRAY[INDEX] <- SCALAR, ARRAY[[INDEX]] <- SCALAR,
    ARRAY[PICK] <- one(SCALAR, VECTOR), one(x[1:2] <- x[2:1], z[2:n] <- z[1:(n - 1)] + SCALAR),
    w[INDEX, INDEX] <- SCALAR, one(w[INDEX, ] <- SCALAR, w[, INDEX] <- w[, INDEX] * SCALAR),
    one(w <- MATRIX, w[PICK, PICK] <- SCALAR, w[w > SCALAR] <- SCALAR, w[INDEX, ] <- VECTOR),
    one(s$k <- SCALAR, s$v[INDEX] <- SCALAR, s$v <- VECTOR, s[["more"]] <- VECTOR),
    one(l[[INDEX]] <- VECTOR, l[[INDEX]][INDEX] <- SCALAR, s$v <- l[[length(l)]]),
    d[INDEX] <- WHOLE, g[INDEX, INDEX] <- WHOLE,
    one(d[PICK] <- one(WHOLE, d[PICK], 1:2), g[INDEX, ] <- one(g[, INDEX], d), d <- rep(2, COUNT)),
    one(z[2:4] <- z[1:3] * SCALAR, z[n:1] <- z[1:n], w[-1 + 2:4, ] <- w[COUNT + 0:2, ] + SCALAR),
    if (TEST) STEP, if (TEST) STEP else STEP, LOOP, LOOP, LOOP,
    one(cat(SCALAR, "\n"), if (TEST) return(VECTOR), if (TEST) warning("odd"), bump(SCALAR))
  ),
  LOOP = alist(
    for (i in one(seq_len(n), 1:n, 2:n, n:1, seq_len(min(length(x), 5)))) BODY,
    for (i in seq_len(n)) STEP,
    for (b in one(c(a, t), m, s$first)) BODY,
    for (turn in 1:2) while ((i <- i + 1L) < 4 && (laps <- laps + 1L) < 20) BODY
  ),
  BODY = alist(
    `{`(STEP, STEP), `{`(STEP, STEP, STEP), `{`(STEP, if (TEST) one(break, next), STEP)
  )
)

pickOne <- function(choices) choices[[sample.int(length(choices), 1L)]]

expandForm <- function(form, depth) {
  if (is.name(form) && as.character(form) %in% c(names(programLeaves), names(programForms))) {
    leaves <- programLeaves[[as.character(form)]]
    forms <- programForms[[as.character(form)]]
    stops <- is.null(forms) || !is.null(leaves) && runif(1L) > depth / 2.5
    return(expandForm(pickOne(if (stops) leaves else forms), depth - !is.null(leaves)))
  }
  if (!is.call(form)) {
    return(form)
  }
  if (identical(form[[1L]], quote(one))) {
    return(expandForm(pickOne(as.list(form)[-1L]), depth))
  }
  expandPart <- function(part) if (missing(part)) part else expandForm(part, depth)
  as.call(lapply(as.list(form), expandPart))
}

programStart <- alist(
  laps <- 0L, i <- 1L, z <- x, w <- m, s <- list(k = b, v = y, first = y), l <- list(y, 1:2),
  d <- numeric(4), g <- matrix(1, 4, 4)
)
programHelpers <- alist(
  bump = function(by) t <<- t + by,
  either = function(test, yes, no = yes + 1L) if (test) yes else no,
  down = function(k, total) if (k <= 0 || k > 9) total else down(k - 1, total + k),
  zeroed = function(v, at) `{`(v[at] <- 0L, v)
)
programResults <- list(
  alist(a, b, i, t, x, y, z, w, s, l, d[seq_along(d)], g[, ]),
  alist(a, b, t, as.vector(z), as.vector(w), y, length(l), sum(d), g[2, ])
)

randomProgram <- function() {
  steps <- lapply(seq_len(sample(3L, 1L)), function(step) expandForm(quote(STEP), 3L))
  last <- expandForm(quote(one(SCALAR, VECTOR, MATRIX)), 2L)
  helpers <- programHelpers[names(programHelpers) %in% all.names(as.call(c(steps, last)))]
  shown <- pickOne(programResults)
  body <- as.call(c(
    quote(`{`), programStart, call("<-", quote(t), pickOne(list(0, 0L, 0.5))),
    unname(Map(function(name, helper) call("<-", as.name(name), helper), names(helpers), helpers)),
    steps, as.call(c(quote(list), last, shown))
  ))
  eval(call("function", formals(function(a, b, n, x, y, m) NULL), body), globalenv())
}

randomNumbers <- function(count, type, wild) {
  tame <- switch(type,
    logical = c(TRUE, FALSE),
    integer = -2:6,
    double = c(-2, 0, 1, 2, 3, 5, 0.5, -1.25, 0.1, 2.5)
  )
  extreme <- switch(type,
    logical = NA,
    integer = c(NA, NA, .Machine$integer.max, -.Machine$integer.max, 46341L),
    double = c(NA, NaN, Inf, -Inf, -0, 2^31, 2^52, -2^53, 1e308, 5e-324, 1e16)
  )
  numbers <- tame[sample.int(length(tame), count, replace = TRUE)]
  odd <- runif(count) < wild
  numbers[odd] <- extreme[sample.int(length(extreme), sum(odd), replace = TRUE)]
  numbers
}

# `types` are those of a, b, n, x, y and m. `wild` is the chance of each oddity.
randomInputs <- function(types, wild) {
  size <- function(usual) if (runif(1L) < wild) sample(0:7, 1L) else usual
  shape <- c(size(4L), size(4L))
  inputs <- list(
    a = randomNumbers(1L, types[[1L]], wild), b = randomNumbers(1L, types[[2L]], wild),
    n = as.vector(size(3L), if (types[[3L]] == "double") "double" else "integer"),
    x = randomNumbers(size(4L), types[[4L]], wild), y = randomNumbers(size(4L), types[[5L]], wild),
    m = matrix(randomNumbers(prod(shape), types[[6L]], wild), shape[[1L]], shape[[2L]])
  )
  if (runif(1L) < wild) names(inputs$x) <- letters[seq_along(inputs$x)]
  if (runif(1L) < wild) colnames(inputs$m) <- letters[seq_len(shape[[2L]])]
  inputs
}

# R does not say whether `NA` or `NaN` comes of arithmetic on both.
blurNaN <- function(seen) {
  seen$output <- gsub("NaN", "NA", seen$output, fixed = TRUE)
  rapply(seen, function(x) replace(x, is.na(x), NA), c("numeric", "matrix"), how = "replace")
}

# Describes how the program of this seed differs from R, if it does.
checkRandomProgram <- function(seed) {
  set.seed(seed)
  f <- randomProgram()
  types <- sample(c("double", "integer", "logical"), 6L, replace = TRUE, prob = c(6, 4, 1))
  trials <- lapply(sample(c(0, 0.1, 0.3)), randomInputs, types = types)
  compiled <- compileFunction(f)
  for (inputs in trials) {
    untouched <- unserialize(serialize(inputs, NULL))
    expected <- blurNaN(observe(f, inputs))
    actual <- blurNaN(observe(compiled, inputs))
    if (isTRUE(grepl("evaluated late assigns", actual$error))) break
    if (!identical(actual, expected, num.eq = FALSE) || !identical(inputs, untouched)) {
      return(paste(
        c(
          paste("seed", seed), deparse(f, 200L), deparse1(untouched),
          paste("gave", deparse1(actual)), paste("not ", deparse1(expected))
        ),
        collapse = "\n"
      ))
    }
  }
  character()
}

oddLeaves <- alist(x, x, y, y, k, 1, 2L, -1, NA, TRUE, NULL, "a", "", sum, function(k) k)

# Calls with any number of any arguments, most of which the parser could not have made.
oddCode <- function(depth) {
  if (runif(1L) > depth / 2.2) {
    return(pickOne(c(oddLeaves, list(1:2, list(1), NA_character_, quote(...)))))
  }
  heads <- c(
    "{", "(", "<-", "<-", "if", "for", "return", "switch", "&&", "$", "[", "[", "[[", "+", "-", "!",
    ":", "c", "list", "sum", "max", "length", "rep", "seq", "matrix", "ifelse", "sapply", "vapply",
    "Reduce", "Map", "stopifnot", "missing", "local", "runif", "sample", "dnorm", "round", "order",
    "[<-", "dim", "is.null", "invisible", "numeric", "suppressWarnings", "replicate", "k"
  )
  arguments <- lapply(seq_len(pickOne(c(0L, 1L, 1L, 2L, 2L, 2L, 3L, 3L, 4L))), function(at) {
    oddCode(depth - 1L)
  })
  arguments[runif(length(arguments)) < 0.05] <- alist(. = ) # nolint: spaces_inside_linter.
  if (runif(1L) < 0.2) {
    labels <- c("", "", "", "x", "a", "na.rm", "drop", "n", "each", "by")
    names(arguments) <- sample(labels, length(arguments), replace = TRUE)
  }
  as.call(c(as.name(pickOne(heads)), arguments))
}

# Code that R rejects need only be rejected, since R words that differently once it is byte code.
checkOddSyntax <- function(seed) {
  set.seed(seed)
  f <- eval(call("function", formals(function(x, y) NULL), oddCode(3L)), globalenv())
  inputs <- list(pickOne(list(2, 0L, NULL, NA)), c(3, 1, 2))
  expected <- observe(f, inputs)
  internal <- FALSE
  compiled <- function(x, y) {
    note <- function(error) internal <<- TRUE
    withCallingHandlers(compileFunction(f)(x, y), LLVMInternalError = note)
  }
  actual <- observe(compiled, inputs)
  rejected <- !is.null(actual$error) &&
    (!is.null(expected$error) || startsWith(actual$error, "cannot compile"))
  if (!internal && (rejected || identical(actual, expected))) {
    return(character())
  }
  paste(
    "seed", seed, deparse1(body(f)), "on", deparse1(inputs[[1L]]),
    "\ngave", deparse1(actual), "\nnot ", deparse1(expected)
  )
}
