# Random programs and inputs. A grammar gives, for each kind of code, the forms that it may take.
# In a form, the name of a kind stands for more code of that kind, and one() for any of its
# arguments. Lengths and assigned indices come only from small numbers, so no program needs much
# memory or time.

programLeaves <- list(
  SCALAR = alist(
    a, b, a, b, i, n, t, t, count, one(0, 1, 2, -1, 0.5, 3, 0L, 1L, 2L, -3L, TRUE), ODD
  ),
  ODD = alist(1, 2L, 7, 0.1, one(NA, NA_integer_, NA_real_, Inf, 2147483647L, 1e15, 1e308, FALSE)),
  VECTOR = alist(x, y, x, y, z, z, shared, one(1:3, c(2, 0.5, -1), seq_along(x), s$v)),
  MATRIX = alist(m, m, w),
  COUNT = alist(n, n, i, 2L, 3, one(0, 1L, 4), length(x), one(nrow(m), ncol(m), length(z))),
  INDEX = alist(i, i, i, n, 1, 2L, 3, one(i + 1, i - 1L, n - i + 1, length(x), i %/% 2 + 1, n / 2)),
  TEST = alist(a > b, i < n, t > 1, i %% 2 == 0, is.na(a), runif(1) < 0.5),
  PICK = alist(1:2, c(3, 1), -1, INDEX, seq_len(n), 2:n),
  STEP = alist(t <- t + SCALAR, z[INDEX] <- SCALAR, VARIABLE <- SCALAR),
  VARIABLE = alist(a, b, t, t, one(u, v)),
  WHOLE = alist(i, n, 1, -2, d[INDEX], d[INDEX], g[INDEX, INDEX], one(TEST, 2^31 - 1, ODD)),
  ARRAY = alist(x, y, z, z)
)

programForms <- list(
  SCALAR = alist(
    one(`+`, `-`, `*`)(SCALAR, SCALAR), one(`+`, `-`, `*`)(SCALAR, SCALAR),
    one(`/`, `^`, `%%`, `%/%`, min, max)(SCALAR, SCALAR), ARRAY[INDEX], VECTOR[INDEX],
    one(`-`, `+`, abs, sqrt, exp, log, floor, ceiling, trunc, round, sign, sin, lgamma)(SCALAR),
    one(as.integer, as.numeric, as.logical)(SCALAR), TEST, VECTOR[[INDEX]], MATRIX[INDEX, INDEX],
    one(sum, prod, mean, min, max, length, which.max, which.min)(VECTOR), sum(VECTOR * VECTOR),
    one(dnorm(SCALAR, SCALAR, log = TRUE), dpois(SCALAR, 2), bitwXor(SCALAR, n), median(VECTOR)),
    one(sum, prod, mean, min, max)(VECTOR, na.rm = TRUE), one(sum, max, nrow, ncol)(MATRIX),
    WHOLE, if (TEST) SCALAR else SCALAR, ifelse(TEST, SCALAR, SCALAR), one(s$k, u, .Random.seed[2]),
    one(switch(INDEX, SCALAR, SCALAR, SCALAR), switch(how, up = , down = SCALAR, SCALAR)),
    one(runif(1), rnorm(1, SCALAR), sample(4, 1), rpois(1, 2), round(rexp(1), 1), log(runif(1))),
    one(bump(SCALAR), either(TEST, SCALAR, SCALAR), either(TEST, SCALAR), down(COUNT, SCALAR)),
    one(step(SCALAR, INDEX), late(SCALAR), walk(COUNT, SCALAR), total(VECTOR), own(SCALAR, VECTOR)),
    one((t <- SCALAR), (z[INDEX] <- SCALAR), (count <<- SCALAR), twice(one(sqrt, bump), SCALAR))
  ),
  VECTOR = alist(
    one(`+`, `-`, `*`, `/`)(VECTOR, VECTOR), one(`+`, `-`, `*`, `/`, `^`, `%%`)(VECTOR, SCALAR),
    one(`+`, `-`, `*`, `%/%`, pmin, pmax)(SCALAR, VECTOR), one(pmin, pmax, `%%`)(VECTOR, VECTOR),
    one(`-`, abs, sqrt, log, exp, floor, round, sign, as.integer, as.numeric)(VECTOR), MASK,
    one(rev, cumsum, sample, sort)(VECTOR), VECTOR[PICK], ARRAY[PICK],
    c(SCALAR, SCALAR), c(VECTOR, SCALAR), c(SCALAR, SCALAR, SCALAR), COUNT:COUNT, which(MASK),
    one(numeric, integer, logical, seq_len, runif)(COUNT), rep(one(SCALAR, VECTOR), COUNT),
    one(seq(COUNT, COUNT), seq(1, COUNT, by = 2), seq(COUNT, 0L, by = -1L), rep(1:2, each = COUNT)),
    ifelse(MASK, VECTOR, one(VECTOR, SCALAR)), MATRIX[INDEX, ], MATRIX[, INDEX],
    one(rowSums, colSums, rowMeans, colMeans, as.numeric, dim)(MATRIX), zeroed(VECTOR, INDEX),
    one(halves(VECTOR), sample(VECTOR, COUNT, TRUE), sapply(VECTOR, function(e) e + SCALAR)),
    if (TEST) VECTOR else one(VECTOR, VECTOR, SCALAR, NULL)
  ),
  WHOLE = alist(one(`+`, `-`, `*`, min, max, `%%`)(WHOLE, WHOLE), if (TEST) WHOLE else WHOLE),
  MASK = alist(
    one(`<`, `>=`, `==`, `!=`)(VECTOR, SCALAR), one(`>`, `<=`)(VECTOR, VECTOR), ARRAY > 1,
    one(is.na, is.finite, is.nan, `!`)(VECTOR), one(`&`, `|`)(ARRAY > 0, VECTOR)
  ),
  MATRIX = alist(
    one(`+`, `*`, `>`)(MATRIX, one(SCALAR, MATRIX, VECTOR)), t(MATRIX), one(abs, sqrt)(MATRIX),
    MATRIX[PICK, PICK], MATRIX[PICK, , drop = FALSE], matrix(SCALAR, COUNT, COUNT),
    matrix(VECTOR, one(1, 2), byrow = one(TRUE, FALSE)),
    one(m %*% t(m), MATRIX %*% one(MATRIX, VECTOR))
  ),
  TEST = alist(
    one(`<`, `>`, `<=`, `==`, `!=`)(SCALAR, SCALAR), one(`<`, `>=`)(SCALAR, SCALAR),
    one(`&&`, `||`, `&`)(TEST, TEST), !TEST, one(any, all)(MASK), isTRUE(TEST),
    one(is.na, is.finite, is.integer)(SCALAR), one(is.null(grown), how == "up", missing(b))
  ),
  PICK = alist(
    COUNT:COUNT, -INDEX, -(1:2), c(INDEX, INDEX), MASK, which(MASK), rev(seq_len(COUNT)),
    seq_len(COUNT) + one(1, 1L, -1), one(TRUE, c(TRUE, FALSE), NA, 0, sample(3, 2))
  ),
  STEP = alist(
    VARIABLE <- SCALAR, t <- t + SCALAR, ARRAY <- VECTOR, ARRAY <- ARRAY, z <- c(z, SCALAR),
    one(z <- z[-1], x <- x[-INDEX], grown <- c(grown, SCALAR), grown[INDEX] <- SCALAR),
    ARRAY[INDEX] <- SCALAR, ARRAY[INDEX] <- SCALAR, one(ARRAY[[INDEX]], z[length(z) + 1]) <- SCALAR,
    ARRAY[PICK] <- one(SCALAR, VECTOR), one(x[1:2] <- x[2:1], z[2:n] <- z[1:(n - 1)] + SCALAR),
    one(z[2:n] <- z[one(2:n, n:2)] * 2, w[1:n, 2:3] <- w[1:n, one(2:3, 1:2)] + SCALAR),
    w[INDEX, INDEX] <- SCALAR, one(w[INDEX, ] <- SCALAR, w[, INDEX] <- w[, INDEX] * SCALAR),
    one(w <- MATRIX, w[PICK, PICK] <- SCALAR, w[w > SCALAR] <- SCALAR, w[INDEX, ] <- VECTOR),
    one(
      count <<- count + SCALAR, shared[INDEX] <<- SCALAR, shared <<- VECTOR, long[INDEX] <<- SCALAR
    ),
    one(d[INDEX] <- WHOLE, g[INDEX, INDEX] <- WHOLE, z[n:1] <- z[1:n], t <- sum(long + step(1, 1))),
    if (TEST) STEP, if (TEST) STEP else STEP, LOOP, LOOP, IN_R,
    one(if (TEST) return(VECTOR), if (TEST) stop("at ", i), bump(SCALAR), step(SCALAR, INDEX))
  ),
  IN_R = alist(
    cat(SCALAR, "\n"), if (TEST) warning("odd"), s$k <- SCALAR, s$v[INDEX] <- SCALAR,
    kept[[length(kept) + 1]] <- one(z, w, long, function() t), place$last <- VECTOR,
    t <- noisy[INDEX] + SCALAR, assign("t", SCALAR), one(names(z) <- NULL, dim(z) <- NULL, rm(u)),
    one(bump <- function(by) t <<- t - by, sum <- max, local(t <<- SCALAR), how <- "down"),
    t <- tryCatch(SCALAR, warning = function(w) -1), suppressWarnings(LOOP)
  ),
  LOOP = alist(
    for (i in one(seq_len(n), 1:n, 2:n, n:1, seq_len(min(length(x), 5)))) BODY,
    for (i in one(seq_len(n), n:1)) STEP,
    for (j in one(1:n, n:1, 2:3)) for (i in one(2:n, n:2))
      g[i, j] <- g[one(i, i - 1), one(j, j + 1)] + WHOLE,
    for (b in one(c(a, t), m, s$first, y, 3e9:(3e9 + 2))) BODY,
    while ((laps <- laps + 1L) < 12 && (i <- i + 1L) < 4) BODY,
    repeat `{`(if ((laps <- laps + 1L) > 4) break, STEP, STEP)
  ),
  BODY = alist(
    `{`(STEP, STEP), `{`(STEP, STEP, STEP), `{`(STEP, if (TEST) one(break, next), STEP)
  )
)

pickOne <- function(choices) choices[[sample.int(length(choices), 1L)]]

expandForm <- function(form, depth, grammar = list(leaves = programLeaves, forms = programForms)) {
  if (is.name(form) && as.character(form) %in% c(names(grammar$leaves), names(grammar$forms))) {
    leaves <- grammar$leaves[[as.character(form)]]
    forms <- grammar$forms[[as.character(form)]]
    stops <- is.null(forms) || !is.null(leaves) && runif(1L) > depth / 2.5
    return(expandForm(pickOne(if (stops) leaves else forms), depth - !is.null(leaves), grammar))
  }
  if (!is.call(form)) {
    return(form)
  }
  if (identical(form[[1L]], quote(one))) {
    return(expandForm(pickOne(as.list(form)[-1L]), depth, grammar))
  }
  expandPart <- function(part) if (missing(part)) part else expandForm(part, depth, grammar)
  as.call(lapply(as.list(form), expandPart))
}

programStart <- alist(
  laps <- 0L, i <- 1L, z <- x, w <- m, s <- list(k = b, v = y, first = y), grown <- NULL,
  d <- numeric(4), g <- matrix(1, 4, 4), kept <- list()
)

# The functions and the variables around a program. They are made afresh for each call.
programWorld <- compiler::compile(quote({
  count <- 0
  shared <- c(1, 2, 3, 4)
  long <- rep(0.5, 600)
  how <- "up"
  place <- new.env()
  noisy <- structure(1:4, class = "noisy")
  `[.noisy` <- function(x, i) `{`(count <<- count + 1, unclass(x)[i])
  bump <- function(by) count <<- count + by
  either <- function(test, yes, no = yes + 1L) if (test) yes else no
  down <- function(k, total) if (k <= 0 || k > 9) total else down(k - 1, total + k)
  zeroed <- function(v, at) `{`(v[at] <- 0L, v)
  twice <- function(f, value) f(f(value))
  late <- function(value) `{`(count <<- count + 1, value + count)
  halves <- function(v) if (length(v) <= 1) v else c(halves(v[-1]), v[1] / 2)
  step <- function(by, at) {
    drawn <- runif(1)
    shared[at] <<- shared[at] + drawn
    long[at] <<- drawn
    if (drawn > 0.9) warning("a large draw") else sqrt(by)
  }
  walk <- function(k, from) {
    if (k <= 0 || k > 9) return(from)
    count <<- count + rnorm(1)
    from + walk(k - 1, shared[k])
  }
  total <- function(v) {
    sum <- 0L
    for (item in v) if (item < 0) break else sum <- sum + item
    sum
  }
}))

# Some statements, after those that give a value to the variables that they use.
randomBody <- function(forms, depth) {
  steps <- lapply(forms, expandForm, depth)
  used <- all.names(as.call(c(quote(`{`), steps)))
  start <- Filter(function(step) as.character(step[[2L]]) %in% used, programStart)
  as.call(c(quote(`{`), start, call("<-", quote(t), pickOne(list(0, 0L, 0.5))), steps))
}

programOutline <- list(
  first = alist(LOOP, LOOP, LOOP, STEP),
  parameters = formals(function(a, b, n, x, y, m, keep = keepFrame()) NULL),
  helper = alist(STEP, SCALAR),
  renamedInHelper = alist(own = either, y = x, b = a, n = 3L, m = diag(4))
)

# A function, and the helper `own` if it calls that. Its frame is kept, to be looked at afterwards.
randomProgram <- function() {
  first <- pickOne(programOutline$first)
  forms <- c(first, if (runif(1L) < 0.3) quote(STEP), quote(one(t, t, SCALAR, VECTOR)))
  body <- randomBody(forms, 2.5)
  program <- list(f = call("function", programOutline$parameters, body))
  if ("own" %in% all.names(body)) {
    own <- randomBody(programOutline$helper, 2L)
    own <- do.call(substitute, list(own, programOutline$renamedInHelper))
    program$own <- call("function", formals(function(a, x) NULL), own)
  }
  if (runif(1L) < 0.8) program$f[[3L]] <- as.call(append(as.list(body), quote(keep), 1L))
  program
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
  # R holds these as ALTREP objects.
  if (runif(1L) < 0.2) inputs$y <- pickOne(list(1:4, 4:1, as.numeric(1:4), sort(c(inputs$y, 1))))
  inputs
}

# How the arguments are passed: as names, or as calls whose evaluation shows.
randomCall <- function() {
  pass <- function(name) if (runif(1L) < 0.2) call("noting", name, as.name(name)) else as.name(name)
  as.call(c(quote(f), lapply(c("a", "b", "n", "x", "y", "m"), pass)))
}

# R does not say whether `NA` or `NaN` comes of arithmetic on both.
blurNaN <- function(seen) {
  blur <- function(x) {
    switch(typeof(x), double = replace(x, is.na(x), NA), character = gsub("NaN", "NA", x), x)
  }
  rapply(seen, blur, how = "replace")
}

# The variables of a frame, in their order.
frameContents <- function(frame) {
  names <- setdiff(names(frame), "keep")
  plain <- function(value) {
    if (is.function(value) || is.environment(value)) {
      return(typeof(value))
    }
    if (is.list(value)) lapply(value, plain) else value
  }
  lapply(mget(names, frame), plain)
}

# All that can be seen of a call. `leavesAt` is the warning at which a handler ends it.
observeProgram <- function(f, own, trial) {
  world <- environment(f)
  eval(programWorld, world)
  events <- list()
  frame <- emptyenv()
  note <- function(...) events[[length(events) + 1L]] <<- list(..., world$count, world$shared)
  world$own <- own
  world$cat <- function(...) note(...)
  world$keepFrame <- function() frame <<- parent.frame()
  caller <- list2env(c(trial$inputs, f = f, noting = function(name, value) `{`(note(name), value)))
  noteCondition <- function(condition) note(conditionMessage(condition), conditionCall(condition))
  onWarning <- function(warning) {
    noteCondition(warning)
    if (length(events) == trial$leavesAt) stop("left by a handler", call. = FALSE)
    invokeRestart("muffleWarning")
  }
  set.seed(trial$seed)
  result <- tryCatch(
    withCallingHandlers(withVisible(eval(trial$call, caller)), warning = onWarning),
    error = noteCondition
  )
  untouched <- identical(mget(names(trial$inputs), caller), trial$copy)
  # A promise that is still unforced now gives this.
  list2env(lapply(trial$inputs, function(input) "late"), caller)
  variables <- frameContents(frame)
  globals <- mget(c("count", "shared", "long"), world)
  blurNaN(list(result, events, untouched, variables, globals, world$place$last, runif(1L)))
}

# Describes how the program of this seed differs from R's byte code, if it does.
checkRandomProgram <- function(seed, around = identity) {
  set.seed(seed)
  program <- randomProgram()
  types <- sample(c("double", "integer", "logical"), 6L, replace = TRUE, prob = c(6, 4, 1))
  trials <- lapply(sample(c(0, 0.03, 0.2)), function(wild) {
    inputs <- randomInputs(types, wild)
    list(
      inputs = inputs, copy = unserialize(serialize(inputs, NULL)), call = randomCall(),
      leavesAt = sample(4L, 1L), seed = sample(1000L, 1L)
    )
  })
  world <- new.env(parent = globalenv())
  eval(programWorld, world)
  f <- eval(program$f, world)
  own <- if (!is.null(program$own)) compiler::cmpfun(eval(program$own, world))
  plain <- compiler::cmpfun(f)
  compiled <- compileFunction(f)
  for (trial in trials) {
    expected <- observeProgram(plain, own, trial)
    actual <- around(observeProgram(compiled, own, trial))
    if (!identical(actual, expected, num.eq = FALSE) || length(faultsOf(compiled)) > 0L) {
      differs <- !mapply(identical, actual, expected, MoreArgs = list(num.eq = FALSE))
      return(paste(collapse = "\n", c(
        paste("seed", seed), unlist(lapply(program, deparse, 200L)),
        deparse1(trial[c("inputs", "call")]), faultsOf(compiled),
        paste("gave", deparse1(actual[differs])), paste("not ", deparse1(expected[differs]))
      )))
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

# Where R's compiler rejects the code, both sides interpret it.
checkOddSyntax <- function(seed) {
  set.seed(seed)
  f <- eval(call("function", formals(function(x, y) NULL), oddCode(3L)), globalenv())
  inputs <- list(pickOne(list(2, 0L, NULL, NA)), c(3, 1, 2))
  expected <- observe(tryCatch(compiler::cmpfun(f), error = function(error) f), inputs)
  compiled <- compileFunction(f)
  actual <- observe(compiled, inputs)
  if (identical(actual, expected, ignore.environment = TRUE) && length(faultsOf(compiled)) == 0L) {
    return(character())
  }
  paste(
    "seed", seed, deparse1(body(f)), "on", deparse1(inputs[[1L]]), faultsOf(compiled),
    "\ngave", deparse1(actual), "\nnot ", deparse1(expected)
  )
}
